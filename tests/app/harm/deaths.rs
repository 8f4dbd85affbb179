//! Warpscope, the debugger or the program is killed.

use super::*;
use crate::headless;
use crate::support::{cuda_gdb, is_alive};

#[test]
fn killing_warpscope_leaves_no_trap_in_the_process_and_no_folder_behind() {
    if let Some(orders) = orders() {
        let (pid, last) = orders.split_once(' ').unwrap();
        let mut engine = attach(pid.parse().unwrap(), &["-b", &marked("job.c", "step")]).unwrap();
        console(&mut engine, "watch steps", "watchpoint");
        if last != "stay" {
            engine.send(SessionAction::Console(last.into()));
            until_running(&mut engine);
        }
        return die();
    }
    let Some(_) = cuda_gdb() else { return };
    let (_folder, program) = build_job();
    for last in ["stay", "-exec-continue", "continue", "call forever()"] {
        let (mut job, temporary) = (start_job(&program, "wait"), TempDir::new().unwrap());
        let before = code(&job);
        assert!(in_own_process(
            &format!("{} {last}", job.pid()),
            temporary.path()
        ));
        wait_until_idle(&job);
        assert!(code(&job) == before, "{last}");
        job.step();
        assert_eq!(job.finish(), "1 steps\n0 broken waits\n", "{last}");
        wait_until("Warpscope's folder is gone", || {
            let mut left = temporary.path().read_dir().unwrap();
            left.all(|it| {
                !it.unwrap()
                    .file_name()
                    .to_str()
                    .unwrap()
                    .starts_with("warpscope")
            })
        });
    }
}

fn kill_debugger(engine: &mut Headless, job: &Running) -> String {
    kill(job.status().tracerpid as u32);
    engine.ending().to_string()
}

#[test]
fn a_process_whose_debugger_is_killed_is_repaired() {
    let (_folder, program) = build_job();
    let mut job = start_job(&program, "wait");
    let before = code(&job);
    let Some(mut engine) = attach(job.pid(), &["-b", &marked("job.c", "step")]) else {
        return;
    };
    console(&mut engine, "watch steps", "watchpoint");
    resume(&mut engine, &job);
    assert!(code(&job) != before);
    // The proof of what the bytes were must not come from a new build.
    std::fs::remove_file(&program).unwrap();
    std::fs::write(&program, vec![0; 1 << 16]).unwrap();
    let said = kill_debugger(&mut engine, &job);
    let expected = format!(
        "Process {} runs on. Warpscope removed the breakpoints and watchpoints",
        job.pid()
    );
    assert!(
        said.starts_with("The debugger crashed") && said.contains(&expected),
        "{said}"
    );
    assert!(code(&job) == before);
    job.step();
    assert_eq!(job.finish(), "1 steps\n0 broken waits\n");
}

#[test]
fn one_that_cannot_be_repaired_is_said_to_be_in_danger() {
    let (_folder, program) = build_job();
    let job = start_job(&program, "wait");
    let Some((_sshd, mut engine)) = attach_over_ssh(job.pid()) else {
        return;
    };
    resume(&mut engine, &job);
    let said = kill_debugger(&mut engine, &job);
    assert!(
        said.contains("is in danger") && said.contains("SIGTRAP"),
        "{said}"
    );
}

/// As a watchdog does to a job that hangs.
#[test]
fn a_process_that_is_killed_during_the_attach_ends_its_session() {
    let (folder, program) = build_job();
    let job = start_job(&program, "wait");
    // The debugger runs this script when it has read the C library.
    let maps = std::fs::read_to_string(format!("/proc/{}/maps", job.pid())).unwrap();
    let libc = maps.split_whitespace().find(|it| it.contains("/libc.so"));
    let scripts = folder.path().display();
    let script = PathBuf::from(format!("{scripts}{}-gdb.gdb", libc.unwrap()));
    std::fs::create_dir_all(script.parent().unwrap()).unwrap();
    std::fs::write(script, format!("shell kill -KILL {}; sleep 0.2", job.pid())).unwrap();
    let setting = |name| testing::SetupCommand {
        text: format!("set auto-load {name} {scripts}"),
        ignore_failures: false,
    };
    let mut engine = headless![];
    engine.send(testing::Command::Debug(Box::new(Plan {
        target: Target::Attach(Some(job.pid())),
        setup_commands: ["safe-path", "scripts-directory"].map(setting).into(),
        ..Plan::default()
    })));
    engine.check_fails(&format!("Process {} is gone", job.pid()));
    assert_eq!(job.status().tracerpid, 0);
}

#[test]
fn a_program_that_is_killed_while_it_is_stopped_ends_its_session() {
    let (_folder, program) = build_job();
    let job = start_job(&program, "wait");
    let Some(attached) = attach(job.pid(), &[]) else {
        return;
    };
    let launched = headless!["-b", "main", program, "wait"];
    for mut engine in [attached, launched] {
        engine.stop();
        let pid = engine.session().pid().unwrap();
        kill(pid);
        assert_eq!(engine.ending(), Ending::Killed("SIGKILL".into()));
        // Its parent can now collect it.
        let status = procfs::process::Process::new(pid as i32).and_then(|it| it.status());
        assert!(!is_alive(pid) && status.ok().is_none_or(|it| it.tracerpid == 0));
    }
}

/// The debugger is frozen where cuda-gdb 13.0 deadlocks: at a hit, while a context is on its way.
#[test]
fn a_deadlock_while_a_context_is_created_is_noticed_and_the_process_is_freed() {
    for thread in ["cuda-EvtHandlr", "unknown"] {
        deadlock_beside(thread);
    }
}

/// cuda-gdb runs the driver's threads to attach, and on a busy GPU then waits as if deadlocked.
#[test]
fn a_slow_attach_is_not_taken_for_a_deadlock() {
    let Some(real) = crate::support::cuda_gdb() else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let program = crate::support::build("contexts.c", folder.path());
    let mut job = Running::start(Command::new(program).args(["libm.so.6", "cuda-EvtHandlr"]));
    job.step();
    let delayed = r#"while IFS= read -r line; do case $state$line in
        \*stopped*) stop=$line state=held;;
        held*^done*) state=over; printf '%s\n' "$line" '*running,thread-id="all"' \
            '=library-loaded,target-name="libcudadebugger.so.1"' '=thread-created,id="9"'
            sleep 3; printf '%s\n' "$stop";;
        *) printf '%s\n' "$line";; esac; done"#;
    let run = format!("'{}' \"$@\" | {delayed}", real.display());
    let debugger = crate::support::script(&folder.path().join("cuda-gdb"), &run);
    let pid = job.pid().to_string();
    let mut triage = Command::new(crate::support::warpscope_binary());
    triage.args(["triage", "--pid", &pid, "--debugger"]);
    let said = crate::support::succeed(triage.arg(debugger));
    assert!(said.contains("No kernel is running"), "{said}");
    assert!(!job.is_traced() && is_alive(job.pid()));
}

/// Only beside the driver's own thread is it certain enough to act unasked.
fn deadlock_beside(thread: &str) {
    let folder = TempDir::new().unwrap();
    let library = folder.path().join("libcudadebugger.so.1");
    crate::support::build_library("contexts.c", &library);
    let program = crate::support::build("contexts.c", folder.path());
    let mut job = Running::start(Command::new(program).arg(library).arg(thread));
    let before = code(&job);
    let script = folder.path().join("hang.gdb");
    std::fs::write(
        &script,
        "break created\ncondition $bpnum $_shell(\"exec sleep 100\")\n",
    )
    .unwrap();
    let mut window = crate::window!["--attach", job.pid().to_string()];
    window.wait_for("Stopped: attached");
    window.panel("Console");
    window.submit("Debugger command", &format!("source {}", script.display()));
    window.wait_for("Breakpoint 1 at");
    window.press(egui::Key::F5);
    job.step();
    if thread == "unknown" {
        window.wait_for("The debugger is deadlocked");
        window.screenshot("deadlocked");
        window.click("End the debugger");
    }
    window.wait_for("The debugger was stuck, and has been ended");
    assert!(!job.is_traced() && is_alive(job.pid()) && code(&job) == before);
}
