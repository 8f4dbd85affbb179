//! This machine and a remote one must behave alike. The remote one here is behind a pipe; the
//! tests of the app reach one through a real sshd.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Instant;

use super::*;
use crate::model::{EnvChange, PipeTransport};

const PATIENCE: Duration = Duration::from_secs(90);
const AWKWARD: &str = "a 'b' \"c\" $d `e` \\f *\n%s é";

/// Each call makes a connection of its own.
fn pipe(words: &[&str], mut environment: Vec<EnvChange>) -> Result<Host, HostError> {
    let test = std::thread::current().name().unwrap().to_owned();
    environment.push(EnvChange::set("TEST", test));
    let machine = Machine::Pipe(PipeTransport {
        program: words[0].to_owned(),
        arguments: words[1..].iter().map(|&word| word.to_owned()).collect(),
        cwd: None,
        environment,
        quote_arguments: None,
    });
    Host::connect(&machine, &Prompts::default(), &Cancel::default())
}

/// Behind a login script that prints, as many do.
fn remote() -> Host {
    let chatty = r#"printf 'Welcome'; exec "$@""#;
    pipe(&["sh", "-c", chatty, "sh"], Vec::new()).unwrap()
}

fn both() -> [Host; 2] {
    [Host::local(), remote()]
}

fn shell(script: &str) -> Spawn {
    Spawn::new("sh").args(["-c", script, "sh"])
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(job::POLL);
    }
}

fn has_ended(pid: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
    stat.ok().is_none_or(|stat| stat.contains(") Z "))
}

#[test]
fn files_with_any_name_and_content() {
    for host in both() {
        let scratch = host.scratch().unwrap();
        let folder = scratch.path().to_owned();
        let paths = [OsStr::new(AWKWARD), OsStr::from_bytes(b"b\xff")].map(|it| folder.join(it));
        let all_bytes: Vec<u8> = (0..=255).cycle().take(40_000).collect();
        for (path, contents) in paths.iter().zip([&all_bytes[..], b".\n"]) {
            host.write(path, contents).unwrap();
            assert_eq!(host.read(path, 40_000).unwrap(), contents, "{host:?}");
            assert_eq!(host.read_head(path, 1).unwrap(), contents[..1]);
            assert_eq!(host.info(path).unwrap(), Host::local().info(path).unwrap());
        }
        assert_eq!(host.list(&folder).unwrap(), paths);
        assert_eq!(host.take(&paths[1], 9).unwrap(), b".\n");
        assert_eq!(host.list(&folder).unwrap(), paths[..1]);
        assert!(host.info(&folder).unwrap().is_folder);
        assert!(host.info("/bin/sh").unwrap().is_executable);
        drop(scratch);
        wait_until("the folder is removed", || !folder.exists());
    }
}

#[test]
fn file_errors_have_their_kinds() {
    for host in both() {
        let check = |result: io::Result<()>, kind| {
            assert_eq!(result.unwrap_err().kind(), kind, "{host:?}");
        };
        check(host.read("/no/such", 9).map(drop), ErrorKind::NotFound);
        check(host.info("/no/such").map(drop), ErrorKind::NotFound);
        check(host.list("/no/such").map(drop), ErrorKind::NotFound);
        check(host.write("/no/such", b""), ErrorKind::NotFound);
        check(host.write("/dev/full", b"x"), ErrorKind::StorageFull);
        check(host.read_head("/", 9).map(drop), ErrorKind::IsADirectory);
        check(host.read("/bin/sh", 9).map(drop), ErrorKind::FileTooLarge);
        check(host.read("/dev/zero", 9).map(drop), ErrorKind::FileTooLarge);
        check(host.info("a\0b").map(drop), ErrorKind::InvalidInput);
        let missing = host.output(&Spawn::new("no-such-program"), PATIENCE);
        check(missing.map(drop), ErrorKind::NotFound);
    }
}

#[test]
fn programs_get_their_arguments_folder_and_variables() {
    for host in both() {
        let script = r#"printf '%s|' "$1" "$PWD" "$A" "${HOME-unset}" "${PATH##*:}"
            printf oops >&2; exit 3"#;
        let unset = EnvChange {
            name: "HOME".into(),
            value: None,
        };
        let spawn = Spawn {
            cwd: Some("/usr".into()),
            environment: vec![EnvChange::set("A", AWKWARD), unset],
            path_folders: vec!["/my tools".into()],
            ..shell(script).arg(AWKWARD)
        };
        let mut command = host.command(&spawn);
        if !host.is_local() {
            assert_eq!(format!("{command:?}").matches("export A").count(), 0);
        }
        let expected = format!("{AWKWARD}|/usr|{AWKWARD}|unset|/my tools|");
        for output in [host.output(&spawn, PATIENCE), command.output()].map(Result::unwrap) {
            let text = String::from_utf8(output.stdout).unwrap();
            assert_eq!(text.trim_start_matches("Welcome"), expected, "{host:?}");
            assert_eq!(output.stderr, b"oops");
            assert_eq!(output.status.code(), Some(3));
        }
        assert_eq!(host.which("sh"), which::which("sh").ok());
        assert_eq!(host.which("no-such-program"), None);
        assert_eq!(host.env("PATH"), std::env::var("PATH").ok());
        assert_eq!(host.env("WARPSCOPE_ASKPASS"), None);
    }
}

#[test]
fn a_program_past_its_limit_is_ended_and_the_host_still_works() {
    for host in both() {
        let scratch = host.scratch().unwrap();
        let file = scratch.path().join("pid");
        let spawn = shell(r#"echo $$ >"$1"; exec sleep 600"#).arg(&file);
        wait_until("the program got as far as to name itself", || {
            let error = host.output(&spawn, Duration::from_secs(1)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::TimedOut);
            host.info(&file).is_ok_and(|info| info.len > 0)
        });
        let pid = String::from_utf8(host.read(&file, 99).unwrap()).unwrap();
        wait_until("it has ended", || has_ended(&pid));
    }
}

#[test]
fn closing_a_connection_ends_its_programs_and_removes_its_folder() {
    let host = remote();
    let folder = host.scratch().unwrap().path().parent().unwrap().to_owned();
    let stubborn = shell("trap '' TERM; echo; echo $$; exec sleep 600");
    let (carrier, running) = host.carrier(&stubborn, Role::Server);
    running.release();
    let mut command = carrier.local_command();
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let pid = lines.nth(1).unwrap().unwrap();
    assert!(!has_ended(&pid));
    drop(host);
    wait_until("all is gone", || has_ended(&pid) && !folder.exists());
    child.wait().unwrap();
}

#[test]
fn a_debugger_can_still_write_after_its_link_has_dropped() {
    let host = remote();
    let scratch = host.scratch().unwrap();
    let file = scratch.path().join("detached");
    let spawn = shell(r#"read -r _; seq 200000 && seq 200000 >&2 && : >"$1""#).arg(&file);
    let mut command = host.command(&spawn);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.fill_buf().unwrap();
    drop((output, child.stderr.take()));
    writeln!(child.stdin.take().unwrap()).unwrap();
    assert!(child.wait().unwrap().success());
    assert!(file.exists());
}

fn check_terminal(host: &Host) {
    let screen = Arc::new(Mutex::new(Vec::<u8>::new()));
    let written = screen.clone();
    let terminal = host.open_terminal(move |bytes| written.lock().unwrap().extend(bytes));
    let terminal = terminal.unwrap();
    terminal.resize(31, 97);
    terminal.write("héllo\n".as_bytes());
    let script = r#"exec <>"$1" >&0; read -r line; stty size; seq 20000; printf '<%s>' "$line""#;
    let output = Host::local().output(&shell(script).arg(terminal.device()), PATIENCE);
    assert!(output.unwrap().status.success());
    terminal.drain();
    let numbers: String = (1..=20_000).map(|number| format!("{number}\r\n")).collect();
    let expected = format!("héllo\r\n31 97\r\n{numbers}<héllo>");
    assert!(*screen.lock().unwrap() == expected.as_bytes(), "{host:?}");
    drop(terminal);
    wait_until("its thread has ended", || Arc::strong_count(&screen) == 1);
}

#[test]
fn a_terminal_takes_input_and_loses_no_output() {
    both().iter().for_each(check_terminal);
}

#[test]
fn a_terminal_needs_perl_or_python() {
    let tools = tempfile::tempdir().unwrap();
    for name in "cat cut env grep mkdir rm sed sleep".split(' ') {
        symlink(which::which(name).unwrap(), tools.path().join(name)).unwrap();
    }
    let path = EnvChange::set("PATH", tools.path().to_str().unwrap());
    let host = pipe(&["env"], vec![path]).unwrap();
    if !Path::new("/usr/libexec/platform-python").exists() {
        let error = host.open_terminal(|_| {}).unwrap_err().to_string();
        assert!(error.contains("needs perl or python3"), "{error}");
    }
    let ask = Spawn::new("python3").args(["-c", "import sys; print(end=sys.executable)"]);
    let python = Host::local().output(&ask, PATIENCE).expect("python3");
    let python = OsStr::from_bytes(&python.stdout);
    symlink(python, tools.path().join("python3")).unwrap();
    check_terminal(&host);
}

#[test]
fn pipe_programs_take_a_line_or_words() {
    let works = |words: &[&str]| {
        let host = pipe(words, Vec::new()).unwrap();
        let output = host.output(&Spawn::new("printf").args(["%s", AWKWARD]), PATIENCE);
        assert_eq!(output.unwrap().stdout, AWKWARD.as_bytes(), "{words:?}");
    };
    works(&["env"]);
    works(&["sh", "-c"]);
    works(&["env", "${debuggerCommand}"]);
    works(&["sh", "-c", "cd / && ${debuggerCommand}"]);
    // Joins its arguments for a shell, as a script around ssh does.
    works(&["sh", "-c", r#"exec sh -c "$*""#, "joiner"]);

    let fails = |words: &[&str], cause: &str| {
        let error = pipe(words, Vec::new()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    };
    fails(&["no-such-program"], "Cannot run no-such-program");
    fails(
        &["sh", "-c", "echo No such container >&2", "sh"],
        "No such container",
    );
    fails(
        &["sh", "-c", r#""$@" </dev/null"#, "sh"],
        "pass its input on",
    );
}
