//! cuda-gdbserver: running, and started in each Linux mode.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use warpscope::testing::{Motion, SessionAction};

use super::{
    AWKWARD, Far, LINE, Owned, check_whole_run, far, merge, program_keys, text, wait_for_console,
};
use crate::support::{Window, build_with, is_alive, tool, wait_until};

const UPLOAD: &str = "linux-remote-upload";
const AT_LINE: (&str, &str) = ("wait", "breakpoint at far.c:9");

/// The TCP ports on which the servers of this test listen.
fn open_ports(far: &Far) -> usize {
    let listening: Vec<_> = [procfs::net::tcp(), procfs::net::tcp6()]
        .into_iter()
        .flat_map(Result::unwrap_or_default)
        .filter(|socket| socket.state == procfs::net::TcpState::Listen)
        .map(|socket| procfs::process::FDTarget::Socket(socket.inode))
        .map(|target| format!("{target:?}"))
        .collect();
    let servers: Vec<_> = (procfs::process::all_processes().unwrap().flatten())
        .filter(|it| it.exe().is_ok_and(|exe| exe.ends_with("cuda-gdbserver")))
        .filter(|it| it.cwd().is_ok_and(|cwd| cwd.starts_with(far.path(""))))
        .collect();
    assert_eq!(servers.len(), 1);
    let files = servers[0].fd().unwrap().flatten();
    files
        .filter(|file| listening.contains(&format!("{:?}", file.target)))
        .count()
}

fn check_mode(far: &Far, mode: &str, more: Value) {
    let mut keys = program_keys(far);
    merge(&mut keys, more);
    let mut window = far.autostart(mode, keys);
    window.wait_at(LINE);
    assert_eq!(open_ports(far), 0);
    check_whole_run(far, &mut window);
    far.close(window);
}

#[test]
fn local_mode_finds_the_server_beside_the_debugger() {
    check_mode(&far!(), "local", json!({"server": "", "sysroot": ""}));
}

#[test]
fn linux_remote_runs_the_program_that_is_there_and_fetches_its_libraries() {
    let far = far!();
    std::fs::copy(&far.program, far.sshd.path("home").join(AWKWARD)).unwrap();
    let there = format!("~/{AWKWARD}");
    let keys = json!({"sysroot": "", "autostart": {"remoteExecutable": there}});
    check_mode(&far, "linux-remote", keys);
}

#[test]
fn own_connect_commands_go_through_a_tunnel() {
    let far = far!();
    let target = json!({"port": 0, "connectCommands": ["target remote gpu-box:0"]});
    check_mode(&far, UPLOAD, json!({"target": target}));
}

#[test]
fn shell_text_in_args_works_on_the_target() {
    let far = far!();
    far.sshd.write("home/input", "from a file\n");
    let variables = json!([{"name": "GREETING", "value": "for the server"}]);
    let keys = json!({
        "args": "'a b' < ~/input", "env": {"ASK": "1"}, "stopAtEntry": true,
        "autostart": {"serverEnvironment": variables},
    });
    far.autostart_engine(UPLOAD, keys).check(&[
        ("wait", "entry at far.c:15"),
        ("continue", "breakpoint at far.c:9"),
        ("continue", "Exited with status 7"),
        (
            "output",
            "…argument [a b]…greeting [for the server]…read [from a file]…",
        ),
    ]);
}

/// Adds bytes that do not compress, so that an upload shows in the traffic.
fn fatten(far: &Far, megabytes: u64) {
    let mut program = std::fs::File::options().append(true).open(&far.program);
    let noise = std::fs::File::open("/dev/urandom").unwrap();
    let mut noise = std::io::Read::take(noise, megabytes << 20);
    std::io::copy(&mut noise, program.as_mut().unwrap()).unwrap();
}

fn restart(window: &mut Window) {
    window.click("Stop");
    window.click("Start");
    window.wait_at(LINE);
}

#[test]
fn rsync_sends_a_program_only_when_it_has_changed() {
    let far = far!();
    let Some(_) = tool("rsync") else { return };
    fatten(&far, 2);
    let mut window = far.autostart(UPLOAD, json!({}));
    window.wait_at(LINE);
    wait_for_console(&mut window, "/tmp/far with rsync");
    let sent = far.sshd.bytes_up();
    restart(&mut window);
    window.wait_for("is up to date");
    assert!(sent > 2 << 20 && far.sshd.bytes_up() - sent < 1 << 20);

    // A rebuild that keeps the size and the time.
    let time = far.program.metadata().unwrap().modified().unwrap();
    let mut bytes = std::fs::read(&far.program).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(&far.program, &bytes).unwrap();
    let file = std::fs::File::open(&far.program).unwrap();
    file.set_modified(time).unwrap();
    restart(&mut window);
    assert!(std::fs::read(far.sshd.path("tmp/far")).unwrap() == bytes);
}

#[test]
fn any_name_is_uploaded_with_rsync_or_without() {
    for has_rsync in [true, false] {
        let far = far!();
        if !has_rsync {
            far.sshd.uninstall("rsync");
        }
        fatten(&far, 2);
        let (name, folder) = (
            format!("-{AWKWARD}:"),
            far.sshd.path(&format!("{AWKWARD}\n")),
        );
        std::fs::copy(&far.program, far.path(&name)).unwrap();
        let keys = json!({"program": far.path(&name), "autostart": {"remoteUploadPath": folder}});
        let mut engine = far.autostart_engine(UPLOAD, keys);
        let way = if has_rsync {
            "…with rsync…"
        } else {
            "…with SFTP…"
        };
        engine.check(&[AT_LINE, ("console", way)]);
        assert!(std::fs::read(folder.join(name)).unwrap() == std::fs::read(&far.program).unwrap());
        far.close(engine);
    }
}

#[test]
fn a_login_script_that_prints_does_not_break_an_upload() {
    let far = far!();
    let folders = "/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh";
    let lines =
        "Subsystem sftp sftp-server\nForceCommand echo Hello; eval \"$SSH_ORIGINAL_COMMAND\"";
    far.sshd
        .configure_server(lines, &format!("/usr/bin:/bin:{folders}"));
    far.autostart_engine(UPLOAD, json!({})).check(&[AT_LINE]);
}

#[test]
fn an_upload_shows_progress_and_can_be_stopped() {
    for has_rsync in [true, false] {
        let far = far!();
        if !has_rsync {
            far.sshd.uninstall("rsync");
        }
        fatten(&far, 30);
        far.sshd.write("tmp/far", "the earlier build");
        far.sshd.fall_silent_after(12 << 20);
        // rsync reports once a second.
        far.sshd
            .add_round_trip(std::time::Duration::from_millis(400));
        let mut window = far.autostart(UPLOAD, json!({}));
        window.wait_until("progress", |it| {
            it.shows("% of 31.5 MB") && !it.shows("Uploading far: 0%")
        });
        window.click("Stop");
        window.wait_for_exactly("Ended");
        far.sshd.add_round_trip(std::time::Duration::ZERO);
        far.sshd.set_silent(false);
        far.close(window);
        assert_eq!(far.sshd.read("tmp/far"), "the earlier build");
        assert_eq!(std::fs::read_dir(far.sshd.path("tmp")).unwrap().count(), 1);
    }
}

#[test]
fn a_full_disk_is_named() {
    for has_rsync in [true, false] {
        let far = far!();
        if !has_rsync {
            far.sshd.uninstall("rsync");
        }
        let folder = far.sshd.path("full-disk");
        let keys = json!({"autostart": {"remoteUploadPath": folder}});
        check_fails(&far, UPLOAD, keys, "The disk of gpu-box has no room");
        assert_eq!(std::fs::read_dir(folder).unwrap().count(), 0);
    }
}

fn check_fails(far: &Far, mode: &str, keys: Value, cause: &str) {
    let mut engine = far.autostart_engine(mode, keys);
    engine.check_fails(cause);
    far.close(engine);
}

#[test]
fn a_missing_file_is_named() {
    let far = far!();
    let check = |keys, cause| check_fails(&far, UPLOAD, keys, cause);
    check(
        json!({"server": "no-server"}),
        "There is no no-server on gpu-box",
    );
    check(
        json!({"cwd": "/no/such"}),
        "/no/such does not exist on gpu-box",
    );
    check(json!({"program": "/no/such"}), "Cannot upload /no/such");
    let keys = json!({"autostart": {"remoteExecutable": "/no/such"}});
    check_fails(&far, "linux-remote", keys, "Cannot run /no/such on gpu-box");
}

#[test]
fn a_program_for_another_processor_is_not_uploaded() {
    let far = far!();
    let mut bytes = std::fs::read(&far.program).unwrap();
    bytes[18] = if bytes[18] == 62 { 183 } else { 62 };
    std::fs::write(&far.program, bytes).unwrap();
    check_fails(&far, UPLOAD, json!({}), "Build it for the target");
    assert!(!far.sshd.path("tmp/far").exists());
}

#[test]
fn another_build_on_the_target_is_never_read_with_our_symbols() {
    let far = far!();
    let flags = [
        "-g",
        "-O0",
        "-falign-functions=512",
        "-finstrument-functions",
    ];
    let other = build_with("far.c", &far.sshd.path("home"), &flags);
    let keys = json!({"autostart": {"remoteExecutable": other}});
    check_fails(&far, "linux-remote", keys, "is not the same build");

    let server = Running::start(&far, &["--once"], &[text(&other)]);
    let mut window = server.connect(&far, json!({}));
    window.wait_for("is not the same build");
    window.wait_at(LINE);
    window.wait_for_exactly("number = 21");
}

#[test]
fn a_server_that_fails_or_hangs_is_named() {
    let far = far!();
    let check = |script: &str, cause| {
        let server = far.script("server", script);
        let keys = json!({"server": server, "target": {"serverStartupDelay": 3000}});
        check_fails(&far, UPLOAD, keys, cause);
    };
    check(
        "echo 'libcuda.so.1 is missing' >&2; exit 1",
        "libcuda.so.1 is missing",
    );
    check("exec sleep 600", "The server was not ready within 3s");
}

#[test]
fn waiting_for_a_server_on_a_port_can_be_stopped() {
    let far = far!();
    let server = far.script("server", "exec sleep 600");
    let target = json!({"parameters": ["gpu-box:2345"], "serverStartupDelay": 600_000});
    let mut window = far.autostart(UPLOAD, json!({"server": server, "target": target}));
    let is_server = |line: &String| line.contains("sleep 600");
    window.wait_until("the server runs", |_| {
        far.sshd.processes().iter().any(is_server)
    });
    window.click("Stop");
    window.wait_for_exactly("Ended");
    far.close(window);
}

#[test]
fn a_server_of_another_version_is_named() {
    let far = far!();
    // Swapping two digits keeps the packet's checksum.
    let swap = r"$|=1; while (sysread STDIN, $_, 65536) { s/(CUDAVersion=)(.)(.)/$1$3$2/; print }";
    let script = format!("'{}' \"$@\" | perl -e '{swap}'", text(&far.server()));
    let keys = json!({"server": far.script("server", &script)});
    check_fails(
        &far,
        UPLOAD,
        keys,
        "is not compatible with cuda-gdbserver version",
    );
}

#[test]
fn a_busy_port_or_a_forbidden_tunnel_is_named() {
    let far = far!();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let keys = |port| json!({"target": {"port": port, "parameters": [format!("gpu-box:{port}")]}});
    let port = taken.local_addr().unwrap().port();
    check_fails(
        &far,
        UPLOAD,
        keys(port),
        &format!("Port {port} of gpu-box is busy"),
    );
    far.sshd
        .configure_server("AllowTcpForwarding no", "/usr/bin:/bin");
    check_fails(&far, UPLOAD, keys(0), "The SSH server forbids tunnels");
}

#[test]
fn a_link_that_drops_while_the_program_runs_leaves_nothing() {
    let far = far!();
    let mut engine = far.autostart_engine(UPLOAD, json!({"args": ["spin"]}));
    engine.check(&[AT_LINE, ("finish", "… at far.c:20")]);
    engine.send(SessionAction::Resume(Motion::Over));
    far.sshd.cut();
    engine.check_fails("The connection to gpu-box was lost");
    far.wait_until_tidy();
}

/// A server that the user started.
pub(super) struct Running {
    process: Owned,
    pub port: u16,
}

impl Running {
    fn start(far: &Far, options: &[&str], arguments: &[&str]) -> Self {
        let mut command = Command::new(far.server());
        command.args(options).arg("127.0.0.1:0").args(arguments);
        let output = std::fs::File::create(far.path("output")).unwrap();
        let mut child = command
            .stdout(output)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let port = lines.find_map(|line| line.strip_prefix("Listening on port ")?.parse().ok());
        std::thread::spawn(move || lines.count());
        Self {
            process: Owned(child),
            port: port.unwrap(),
        }
    }

    pub fn spinning(far: &Far) -> Self {
        Self::start(far, &["--once"], &[text(&far.program), "spin"])
    }

    fn connect(&self, far: &Far, keys: Value) -> Window {
        far.start("cuda-gdbserver", with_address(self.port, keys))
    }
}

pub(super) fn with_address(port: u16, mut keys: Value) -> Value {
    let target = json!({"host": "127.0.0.1", "port": port.to_string()});
    merge(&mut keys, json!({"sysroot": "/", "target": target}));
    keys
}

#[test]
fn a_running_server_is_connected_to_and_its_death_is_named() {
    let far = far!();
    let mut server = Running::spinning(&far);
    let keys = json!({"preRunCommands": ["echo about to run\\n"]});
    let mut window = server.connect(&far, keys);
    window.wait_at(LINE);
    window.wait_for_exactly("number = 21");
    wait_for_console(&mut window, "about to run");
    window.submit("Debugger command", "delete");
    window.click("Continue");
    window.wait_for_exactly("Running");
    server.process.0.kill().unwrap();
    window.wait_for("The connection to the server was lost");
}

#[test]
fn a_running_server_without_a_program_gets_ours_and_outlives_the_session() {
    let far = far!();
    let server = Running::start(&far, &["--multi"], &[]);
    let keys = json!({
        "target": {"type": "extended-remote"},
        "args": [AWKWARD], "cwd": "/usr", "env": {"GREETING": "hello"},
    });
    let mut window = server.connect(&far, keys);
    window.wait_at(LINE);
    window.click("Continue");
    window.wait_for("Exited with status 7");
    drop(window);
    let output = std::fs::read_to_string(far.path("output")).unwrap();
    let expected = format!("argument [{AWKWARD}]\nfolder [/usr]\ngreeting [hello]");
    assert!(output.contains(&expected), "{output}");
    assert!(is_alive(server.process.id()));
}

#[test]
fn a_process_that_a_running_server_attached_to_survives_stop() {
    let far = far!();
    let spinner = super::debugger::Spinner::start(&far);
    let server = Running::start(
        &far,
        &["--once", "--attach"],
        &[&spinner.0.id().to_string()],
    );
    let mut window = server.connect(&far, json!({}));
    window.wait_for_exactly("number = 5000");
    super::debugger::run_past_breakpoint(&mut window);
    window.click("Stop");
    spinner.check_runs_free();
    wait_until("the server is done", || !is_alive(server.process.id()));
}

#[test]
fn no_server_at_the_address_is_named() {
    let far = far!();
    let check = |target, cause| {
        let keys = json!({"target": target});
        far.start_engine("cuda-gdbserver", keys).check_fails(cause);
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let closed = holder.local_addr().unwrap().port();
    let target = json!({"host": "127.0.0.1", "port": closed, "serverStartupDelay": 1000});
    check(target, "Check that the server is running");
    check(json!({"host": "| true"}), "is not a host name");
}
