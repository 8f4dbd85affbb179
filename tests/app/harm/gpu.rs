//! The same promises while kernels run.

use super::*;
use crate::support::build;

fn start(source: &str, arguments: &[&str]) -> (TempDir, Running) {
    let folder = TempDir::new().unwrap();
    let job = Running::start(Command::new(build(source, folder.path())).args(arguments));
    (folder, job)
}

/// At each attach the driver starts a helper inside the process, whose end raises SIGCHLD.
#[track_caller]
fn assert_unharmed(job: Running, attaches: usize) {
    assert_eq!(
        job.finish(),
        format!("signal 17: {attaches} times\n0 wrong\n")
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_server_with_kernels_sees_nothing_of_100_attaches() {
    let (_folder, job) = start("server.cu", &[]);
    let mut in_kernel = 0;
    for _ in 0..100 {
        let mut engine = attach(job.pid(), &[]).unwrap();
        resume(&mut engine, &job);
        pause(&mut engine);
        in_kernel += usize::from(engine.session().view().unwrap().focus.gpu().is_some());
        detach(&mut engine);
    }
    println!("{in_kernel} pauses were in the kernel");
    assert!(in_kernel > 50);
    assert_unharmed(job, 100);
}

#[test]
#[ignore = "needs a GPU"]
fn a_step_that_spins_is_paused_and_left_without_a_signal() {
    let (_folder, job) = start("server.cu", &["20000000000"]);
    let mut engine = attach(job.pid(), &[]).unwrap();
    resume(&mut engine, &job);
    pause(&mut engine);
    for leaves in [false, true] {
        assert_eq!(engine.stop(), marked("server.cu", "spin"));
        engine.send(SessionAction::Resume(Motion::Over));
        std::thread::sleep(std::time::Duration::from_millis(500));
        match leaves {
            false => pause(&mut engine),
            true => detach(&mut engine),
        }
    }
    assert_unharmed(job, 1);
}

#[test]
#[ignore = "needs a GPU"]
fn killing_warpscope_at_a_kernels_breakpoint_lets_the_kernels_go_on() {
    if let Some(pid) = orders() {
        let mut engine = attach(pid.parse().unwrap(), &["-b", "count"]).unwrap();
        engine.go(Motion::Continue);
        return die();
    }
    let (_folder, job) = start("server.cu", &[]);
    assert!(in_own_process(
        &job.pid().to_string(),
        &std::env::temp_dir()
    ));
    wait_until("it is free", || !job.is_traced());
    assert_unharmed(job, 1);
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_that_a_killed_debugger_left_suspended_is_resumed_as_advised() {
    let (_folder, job) = start("server.cu", &[]);
    let mut engine = attach(job.pid(), &[]).unwrap();
    kill(job.status().tracerpid as u32);
    let said = engine.ending().to_string();
    assert!(
        said.contains("is in danger") && said.contains("attach again and detach"),
        "{said}"
    );
    detach(&mut attach(job.pid(), &[]).unwrap());
    assert!(job.finish().ends_with("\n0 wrong\n"));
}

#[test]
#[ignore = "needs a GPU"]
fn a_breakpoint_that_deadlocks_a_new_context_has_a_way_out() {
    let (_folder, mut job) = start("late_context.cu", &[]);
    let mut engine = attach(job.pid(), &[]).unwrap();
    let mut never = Breakpoint::new(Trigger::Line(line("late_context.cu", "tick")));
    never.condition = Some("ticks < 0".into());
    engine.send(Edit::SetBreakpoint(never));
    resume(&mut engine, &job);
    job.step();
    let said = engine.ending().to_string();
    if !said.contains("has been ended") {
        crate::support::skip("this cuda-gdb did not deadlock");
    }
    println!("{said}");
    assert_eq!(job.finish(), "cudaSuccess\n");
}
