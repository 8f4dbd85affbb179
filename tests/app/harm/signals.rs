//! Pausing, editing breakpoints and detaching are invisible, and the program's own signals arrive.

use super::*;
use crate::headless;

fn pause_edit_and_detach(engine: &mut Headless, job: &Running) {
    resume(engine, job);
    pause(engine);
    resume(engine, job);
    break_at(engine, "job.c", "never");
    engine.wait("the breakpoint", |engine| {
        let (id, _) = engine.sessions().breakpoints().all().first()?;
        engine.sessions().active()?.breakpoint_status(*id).map(drop)
    });
    detach(engine);
    wait_until_idle(job);
}

#[test]
fn a_program_that_waits_for_reads_or_blocks_sigint_notices_nothing() {
    let (_folder, program) = build_job();
    for mode in ["wait", "signalfd", "block"] {
        let job = start_job(&program, mode);
        let Some(mut engine) = attach(job.pid(), &[]) else {
            return;
        };
        pause_edit_and_detach(&mut engine, &job);
        assert!(
            threads(&job).iter().all(|it| it.sigpnd | it.shdpnd == 0),
            "{mode}"
        );
        assert_eq!(job.finish(), UNTOUCHED, "{mode}");
    }
}

#[test]
fn nor_does_it_over_ssh() {
    let (_folder, program) = build_job();
    let job = start_job(&program, "wait");
    let Some((_sshd, mut engine)) = attach_over_ssh(job.pid()) else {
        return;
    };
    pause_edit_and_detach(&mut engine, &job);
    assert_eq!(job.finish(), UNTOUCHED);
}

#[test]
fn a_launched_program_that_waits_for_sigint_pauses_too() {
    let (_folder, program) = build_job();
    let mut engine = headless![program, "wait"];
    engine.read("its start", |it| {
        it.screen()
            .screen()
            .contents()
            .contains("ready")
            .then_some(())
    });
    pause(&mut engine);
    assert_eq!(engine.value("seen[2] + 0").as_deref(), Ok("0"));
}

#[test]
fn its_own_signals_reach_it_and_do_not_hold_it_up() {
    let (_folder, program) = build_job();
    let mut job = start_job(&program, "wait");
    let Some(mut engine) = attach(job.pid(), &["-b", &marked("job.c", "step")]) else {
        return;
    };
    resume(&mut engine, &job);
    for number in [1, 10, 15, 23, 34] {
        signal(&job, number);
    }
    job.step();
    assert_eq!(engine.stop(), marked("job.c", "step"));
    detach(&mut engine);
    let expected = "1 steps, signal 1 x1, signal 10 x1, signal 15 x1, signal 23 x1, signal 34 x1";
    assert_eq!(job.finish().lines().next(), Some(expected));
}

#[test]
fn typed_commands_pause_and_leave_as_gently_as_the_buttons() {
    let (_folder, program) = build_job();
    let job = start_job(&program, "wait");
    let Some(mut engine) = attach(job.pid(), &[]) else {
        return;
    };
    console(&mut engine, "run", "would kill the attached process");
    console(&mut engine, "continue", "Continuing");
    until_running(&mut engine);
    console(&mut engine, "info threads", "Pause the program first");
    engine.send(SessionAction::Console("interrupt".into()));
    engine.stop();
    console(&mut engine, "continue", "Continuing");
    until_running(&mut engine);
    engine.send(SessionAction::Console("detach".into()));
    assert_eq!(engine.ending(), Ending::Detached);
    wait_until_idle(&job);
    assert_eq!(job.finish(), UNTOUCHED);
}

#[test]
fn a_stop_signal_that_came_too_late_does_not_freeze_the_free_process() {
    let (_folder, program) = build_job();
    let job = start_job(&program, "wait");
    let Some(mut engine) = attach(job.pid(), &[]) else {
        return;
    };
    signal(&job, 19);
    detach(&mut engine);
    wait_until_idle(&job);
    assert_eq!(job.finish(), UNTOUCHED);
}
