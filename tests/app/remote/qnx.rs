//! The QNX modes. The upload and the start are real, over a Linux sshd; the debugger and the
//! server are stand-ins.

use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::sshd::HOST;
use super::{Far, Owned, far, merge, text};
use crate::support::{Window, fixture, is_alive};

fn start(far: &Far, keys: Value) -> Window {
    let debugger = far.path("cuda-qnx-gdb");
    std::os::unix::fs::symlink(fixture("remote/qnx-gdb.sh"), &debugger).ok();
    for library in ["lib/libc.so.5", "usr/lib/libcuda.so", "usr/include/cuda.h"] {
        let path = far.path("sysroot").join(library);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "").unwrap();
    }
    let mut all = json!({"debuggerPath": debugger, "sysroot": far.path("sysroot")});
    merge(&mut all, keys);
    far.start("cuda-qnx-gdbserver", all)
}

fn autostart(far: &Far, mode: &str, keys: Value) -> Window {
    let mut all = json!({
        "target": {"host": HOST, "port": 0},
        "autostart": {
            "mode": mode, "sshConfigFile": far.sshd.path("ssh_config"),
            "serverEnvironment": [{"name": "LEVEL", "value": "a 'b' $c"}],
        },
    });
    merge(&mut all, keys);
    start(far, all)
}

/// What the debugger was told for QNX's sake, with the test's folders shortened.
fn commands(far: &Far, window: &mut Window) -> Vec<String> {
    window.wait_for("Exited with status 7");
    let log = std::fs::read_to_string(far.path("commands")).unwrap();
    let log = log.replace(text(far.project.path()), "HERE");
    let log = log.replace(text(&far.sshd.path("")), "THERE/");
    let plain = |line: &str| match line.strip_prefix("-interpreter-exec console ") {
        Some(quoted) => serde_json::from_str(quoted).unwrap(),
        None => line.to_owned(),
    };
    let mut lines = log.lines().map(plain);
    let first = lines.next();
    let rest = lines.skip_while(|line| !line.starts_with("set sysroot"));
    let is_common = |line: &String| {
        let starts = [
            "-break",
            "-list-features",
            "-gdb",
            "set cuda",
            "set tcp",
            "set remotetimeout",
            "info source",
        ];
        starts.iter().any(|start| line.starts_with(start))
    };
    first
        .into_iter()
        .chain(rest.filter(|line| !is_common(line)))
        .collect()
}

#[test]
fn a_running_server_gets_the_exact_commands() {
    let far = far!();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || writeln!(listener.accept().unwrap().0, "hello"));
    let keys = json!({
        "target": {"host": "127.0.0.1", "port": port, "connectCommands": ["set nto-timeout 30"]},
        "executableUploadPath": "/data/my app", "args": ["a b", "say \"c\""], "cwd": "/data",
        "additionalSOLibSearchPath": "/first", "preRunCommands": ["echo ready"],
    });
    let mut window = start(&far, keys);
    let expected = [
        "QNX_TARGET=HERE/sysroot",
        "set sysroot HERE/sysroot",
        "set solib-search-path /first",
        "set solib-search-path /first:HERE/sysroot/lib:HERE/sysroot/usr/lib",
        &format!("-target-select qnx 127.0.0.1:{port}"),
        "The server says: hello",
        "set nto-timeout 30",
        r#"upload "HERE/far" "/data/my app""#,
        r#"file "HERE/far""#,
        r#"set args "a b" "say \"c\"""#,
        "set nto-cwd /data",
        "set nto-executable /data/my app",
        "echo ready",
        "-exec-run",
    ];
    assert_eq!(commands(&far, &mut window), expected);
    window.panel("Terminal");
    window.wait_for("printed on the target");
}

fn check_autostart(far: &Far, mut window: Window, server: &str, folder: &str) {
    let commands = commands(far, &mut window);
    let expected = [
        &format!("The server says: {server} 0 in {folder} with a 'b' $c"),
        &format!(r#"upload "HERE/far" "{folder}/far""#),
        r#"file "HERE/far""#,
        &format!("set nto-executable {folder}/far"),
        "-exec-run",
    ];
    assert!(
        commands[3].starts_with("-target-select qnx 127.0.0.1:"),
        "{commands:?}"
    );
    assert_eq!(commands[4..], expected);
    // With the window and its connection still open.
    let is_server = |line: &String| line.contains("qnx-server.pl");
    crate::support::wait_until("the server has ended", || {
        !far.sshd.processes().iter().any(is_server)
    });
    far.close(window);
}

fn server() -> PathBuf {
    fixture("remote/qnx-server.pl")
}

#[test]
fn qnx_remote_starts_the_server_that_is_there_and_stops_no_other() {
    let far = far!();
    let there = far.sshd.path("home/qnx-server.pl");
    std::fs::copy(server(), &there).unwrap();
    let other = Owned(Command::new("perl").arg(&there).arg("0").spawn().unwrap());
    let keys = json!({"target": {"server": "~/qnx-server.pl"}});
    let window = autostart(&far, "qnx-remote", keys);
    check_autostart(&far, window, "THERE/home/qnx-server.pl", "THERE/tmp");
    assert!(is_alive(other.id()));
}

#[test]
fn qnx_remote_upload_sends_the_server_first() {
    let far = far!();
    far.sshd.uninstall("rsync");
    let keys = json!({"localCudaGdbServerPath": server(), "remoteUploadPath": "~/new folder"});
    let window = autostart(&far, "qnx-remote-upload", json!({"autostart": keys}));
    let folder = "THERE/home/new folder";
    check_autostart(&far, window, &format!("{folder}/qnx-server.pl"), folder);
}

#[test]
fn a_missing_sysroot_or_a_busy_port_is_named() {
    let far = far!();
    autostart(&far, "qnx-remote", json!({"sysroot": "/no/such"})).wait_for("is not a folder");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let keys = json!({"target": {"port": port, "server": server()}});
    autostart(&far, "qnx-remote", keys).wait_for(&format!("Port {port} of gpu-box is busy"));
    far.wait_until_tidy();
}
