//! Getting in over SSH, and each way in which that fails.

use std::io::Write;
use std::net::TcpListener;
use std::process::{Command, Stdio};

use egui::Key;
use serde_json::json;

use super::sshd::{HOST, PASSPHRASE, PASSWORD};
use super::{Far, LINE, Owned, far, text};
use crate::support::{Headless, Window, succeed, tool, wait_until, warpscope_binary};

const FIELD: &str = "Password or passphrase";

fn launch(far: &Far) -> Window {
    far.over_ssh(&["--break", LINE, text(&far.program)])
}

/// Neither in any process's command line or variables, nor in a file of ours.
fn check_is_nowhere(secret: &str, far: &Far, window: &Window) {
    assert!(!window.shows(secret));
    for process in procfs::process::all_processes().unwrap().flatten() {
        let (line, variables) = (process.cmdline(), process.environ());
        let is_ours = format!("{line:?}{variables:?}").contains(text(&far.sshd.path("")));
        assert!(!(is_ours && format!("{line:?}{variables:?}").contains(secret)));
    }
    let mut search = Command::new("grep");
    search.args(["-r", "-D", "skip", "-l", secret]);
    let found = search.args([far.sshd.path(""), far.path("")]).output();
    assert_eq!(String::from_utf8_lossy(&found.unwrap().stdout), "");
}

#[test]
fn a_password_is_asked_once_for_upload_server_and_restart() {
    let far = far!();
    far.sshd.configure_client("");
    let keys = json!({"logFile": far.path("debugger.log")});
    let mut window = far.autostart("linux-remote-upload", keys);
    window.submit(FIELD, "wrong");
    window.wait_for("That was not accepted");
    window.fill(FIELD, PASSWORD);
    window.screenshot("password");
    window.click("Log in");
    window.wait_at(LINE);
    check_is_nowhere(PASSWORD, &far, &window);

    window.click("Stop");
    window.click("Start");
    window.wait_at(LINE);
    assert_eq!(far.sshd.logins(), 1);
    far.close(window);
}

#[test]
fn an_encrypted_key_is_unlocked_in_the_window() {
    let far = far!();
    far.sshd.configure_client("");
    let key = far.path("my key 100%");
    std::fs::copy(far.sshd.path("locked-key"), &key).unwrap();
    let keys = json!({"autostart": {"sshKeyPath": key, "remoteExecutable": far.program}});
    let mut window = far.autostart("linux-remote", keys);
    window.wait_for("Enter passphrase for key");
    // With no click: the field must have the keyboard by itself.
    window.wait_until("the field", |it| it.focused() == FIELD);
    window.type_text(PASSPHRASE);
    window.press(Key::Enter);
    window.wait_at(LINE);
    check_is_nowhere(PASSPHRASE, &far, &window);
    assert!(far.sshd.read("log").contains("Accepted publickey"));
}

#[test]
fn an_unknown_host_key_is_shown_and_only_then_remembered() {
    let far = far!();
    far.sshd.write("known_hosts", "");
    let mut keygen = Command::new("ssh-keygen");
    let fingerprint = succeed(keygen.arg("-lf").arg(far.sshd.path("host-key.pub")));
    let mut window = launch(&far);
    window.wait_for(fingerprint.split(' ').nth(1).unwrap());
    window.screenshot("host-key");
    window.click("Cancel");
    window.wait_until("the dialog to close", |it| !it.shows("Trust and connect"));
    far.wait_until_tidy();
    assert_eq!(
        (far.sshd.read("known_hosts").len(), far.sshd.logins()),
        (0, 0)
    );

    window.click("Start");
    window.harness.ctx.set_theme(egui::Theme::Light);
    window.wait_for("Trust and connect");
    window.screenshot("host-key-light");
    window.wait_until("the safe button", |it| it.focused() == "Cancel");
    assert_eq!(window.tab_to("Trust and connect").len(), 1);
    window.press(Key::Enter);
    window.wait_at(LINE);
    assert!(far.sshd.read("known_hosts").contains("ssh-ed25519"));
}

#[test]
fn declining_a_password_tries_none() {
    let far = far!();
    far.sshd.configure_client("");
    let mut window = launch(&far);
    window.wait_for(FIELD);
    window.click("Cancel");
    window.wait_for_exactly("Ended");
    far.wait_until_tidy();
    assert!(!far.sshd.read("log").contains("Failed"));
}

#[test]
fn the_users_configuration_applies_with_its_jump_host() {
    let far = far!();
    let port = far.sshd.port;
    far.sshd.configure_client(&format!(
        "Host {HOST}\nProxyJump gate\nIdentityFile {{}}/key\nRequestTTY force\n\
         RemoteCommand tmux attach\nControlMaster auto\nControlPersist 600\n\
         LocalForward 127.0.0.1:{port} 127.0.0.1:{port}\nExitOnForwardFailure yes"
    ));
    far.sshd
        .write("home/.bashrc", "printf 'Welcome to the cluster'\n");
    let mut window = launch(&far);
    window.submit(FIELD, PASSWORD);
    window.wait_at(LINE);
    assert_eq!(far.sshd.logins(), 2);
    far.close(window);
}

fn check_fails(far: &Far, cause: &str) -> Headless {
    let mut engine = far.engine_over_ssh(&[text(&far.program)]);
    engine.check_fails(cause);
    far.wait_until_tidy();
    engine
}

#[test]
fn a_changed_host_key_is_refused_without_a_question() {
    let far = far!();
    far.sshd.trust(&far.sshd.new_key("earlier-key", ""));
    let known = far.sshd.read("known_hosts");
    let mut window = launch(&far);
    window.wait_for("The host key of gpu-box has changed");
    window.screenshot("changed-key");
    far.wait_until_tidy();
    assert_eq!(
        (far.sshd.read("known_hosts"), far.sshd.logins()),
        (known, 0)
    );
}

#[test]
fn a_refused_login_is_named() {
    let far = far!();
    far.sshd.write("authorized_keys", "");
    far.sshd
        .configure_server("PasswordAuthentication no", "/bin");
    check_fails(&far, "gpu-box refused the login");
}

#[test]
fn a_closed_or_silent_port_is_unreachable() {
    let far = far!();
    // A connected socket holds its port, and nothing listens there.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let closed = holder.local_addr().unwrap().port();
    far.sshd.configure_client(&format!("Port {closed}"));
    check_fails(&far, "Cannot reach gpu-box").check_fails("Connection refused");

    far.sshd.configure_client("ConnectTimeout 1");
    far.sshd.set_silent(true);
    check_fails(&far, "Cannot reach gpu-box").check_fails("timed out");
}

#[test]
fn connecting_can_be_stopped() {
    let far = far!();
    far.sshd.configure_client("ConnectTimeout 600");
    far.sshd.set_silent(true);
    let mut window = launch(&far);
    window.wait_for("Connecting");
    let is_master = |line: &String| line.contains("ControlMaster=yes");
    wait_until("ssh runs", || far.sshd.processes().iter().any(is_master));
    window.click("Stop");
    window.wait_for_exactly("Ended");
    far.wait_until_tidy();
}

#[test]
fn a_name_that_is_no_host_name_is_refused() {
    let far = far!();
    for keys in [
        json!({"target": {"host": "-V"}}),
        json!({"target": {"host": "gpu box; true"}}),
        json!({"autostart": {"sshUsername": "$(true)"}}),
    ] {
        far.autostart_engine("linux-remote-upload", keys)
            .check_fails("is not a valid SSH");
    }
    assert_eq!(far.sshd.read("log"), "");
}

#[test]
fn a_subcommand_without_a_terminal_says_what_it_would_ask() {
    let far = far!();
    far.sshd.configure_client("");
    for words in [&["processes"][..], &["triage", "core"]] {
        let mut command = Command::new(warpscope_binary());
        command.args(words).args(far.ssh_arguments());
        let output = command.stdin(Stdio::null()).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success());
        assert!(
            errors.contains("no terminal to ask") && errors.contains("password"),
            "{errors}"
        );
    }
}

#[test]
fn a_subcommand_asks_on_its_terminal_without_echo() {
    let far = far!();
    let Some(script) = tool("script") else { return };
    far.sshd.configure_client("");
    let words = [text(&warpscope_binary()).to_owned(), "processes".into()];
    let words = [&words[..], &far.ssh_arguments()].concat();
    let line = shlex::try_join(words.iter().map(String::as_str)).unwrap();
    let mut command = Command::new(script);
    command
        .args(["-qec", &line, "/dev/null"])
        .stdin(Stdio::piped());
    let screen = std::fs::File::create(far.path("screen")).unwrap();
    let mut child = Owned(command.stdout(screen).spawn().unwrap());
    let screen = || std::fs::read_to_string(far.path("screen")).unwrap();
    wait_until("it asks", || screen().contains("password:"));
    writeln!(child.0.stdin.as_mut().unwrap(), "{PASSWORD}").unwrap();
    wait_until("it has ended", || child.0.try_wait().unwrap().is_some());
    assert!(child.0.wait().unwrap().success(), "{}", screen());
    assert!(!screen().contains(PASSWORD));
}
