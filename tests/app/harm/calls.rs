//! Only what the user asks to be run may call or assign, and a call always comes to an end.

use super::*;
use crate::window;

fn run_once(engine: &mut Headless, expression: &str) -> Result<String, String> {
    engine.send(SessionAction::RunOnce(expression.into()));
    outcome(engine, expression)
}

fn outcome(engine: &mut Headless, expression: &str) -> Result<String, String> {
    engine.read(expression, |it| {
        it.evaluate(expression)
            .fresh()
            .filter(|it| it.ran_once())
            .map(drop)
    });
    engine.value(expression)
}

/// Attached, and stopped in `main`.
fn stopped_job(program: &Path) -> Option<(Running, Headless)> {
    let mut job = start_job(program, "wait");
    let [step, twice] = ["step", "twice"].map(|it| marked("job.c", it));
    let mut engine = attach(job.pid(), &["-b", &step, "-b", &twice])?;
    job.step();
    assert_eq!(engine.go(Motion::Continue), step);
    Some((job, engine))
}

#[track_caller]
fn assert_unharmed(job: Running, mut engine: Headless) {
    detach(&mut engine);
    wait_until_idle(&job);
    assert_eq!(job.finish(), "1 steps\n0 broken waits\n");
}

#[test]
fn watches_hovers_arrays_and_conditions_neither_call_nor_assign() {
    let (_folder, program) = build_job();
    let Some((job, mut engine)) = stopped_job(&program) else {
        return;
    };
    let cases = [
        ("twice(21)", "calls a function"),
        ("1 + *(&steps + twice(0))", "calls a function"),
        ("steps = 5", "assigns"),
        ("steps++", "assigns"),
        ("NEXT_STEP", "assigns"),
    ];
    for (expression, cause) in cases {
        let error = engine.value(expression).unwrap_err();
        assert!(error.contains(cause), "{expression}: {error}");
        let hovered = engine.read(expression, |it| {
            let fetched = it.hover_value(expression);
            let value = fetched.fresh().map(|it| format!("{:?}", it.value));
            value.or(fetched.fresh_error().map(str::to_owned))
        });
        assert!(hovered.contains(cause), "{expression}: {hovered}");
    }
    let mut typo = Breakpoint::new(Trigger::Line(line("job.c", "never")));
    typo.condition = Some("steps = 3".into());
    engine.send(Edit::SetBreakpoint(typo));
    let binding = engine.wait("the refusal", |engine| {
        let (id, _) = engine.sessions().breakpoints().all().last()?;
        Some(format!(
            "{:?}",
            engine.sessions().active()?.breakpoint_status(*id)?
        ))
    });
    assert!(binding.contains("To compare, write =="), "{binding}");
    assert_eq!(engine.value("steps + calls").as_deref(), Ok("0"));
    assert_unharmed(job, engine);
}

#[test]
fn a_watch_offers_to_run_once_and_every_value_is_read_again() {
    let (_folder, program) = build_job();
    let mut job = start_job(&program, "wait");
    let [step, twice] = ["step", "twice"].map(|it| marked("job.c", it));
    let mut window = window!["-b", step, "-b", twice, "--attach", job.pid().to_string()];
    window.wait_at(&marked("job.c", "read"));
    window.watch("calls", "0");
    window.watch("twice(21)", "not run: it calls a function");
    window.screenshot("watch-not-run");
    window.click("Run twice(21) once");
    window.wait_for_exactly("twice(21) = 42 (ran once)");
    window.wait_for_exactly("calls = 1");
    job.step();
    window.press(egui::Key::F5);
    window.wait_at(&step);
    window.wait_for_exactly("twice(21) = not run: it calls a function");
    window.wait_for_exactly("calls = 1");
}

#[test]
fn a_call_that_fails_hangs_or_meets_a_breakpoint_is_never_left_unfinished() {
    let (_folder, program) = build_job();
    let Some((job, mut engine)) = stopped_job(&program) else {
        return;
    };
    assert!(
        run_once(&mut engine, "crash()")
            .unwrap_err()
            .contains("The call was abandoned")
    );

    engine.send(SessionAction::RunOnce("forever()".into()));
    until_running(&mut engine);
    pause(&mut engine);
    assert!(
        outcome(&mut engine, "forever()")
            .unwrap_err()
            .contains("It was paused")
    );

    console(&mut engine, "print twice(4)", "= 8");
    // A command that is not known to call stops at the breakpoint, and is taken back from there.
    console(
        &mut engine,
        "with width 0 -- print twice(4)",
        "The call was abandoned",
    );
    assert_eq!(engine.value("calls").as_deref(), Ok("1"));
    assert_eq!(engine.stop(), marked("job.c", "step"));

    engine.send(SessionAction::Console("call forever()".into()));
    until_running(&mut engine);
    assert_unharmed(job, engine);
}

#[test]
fn a_call_in_another_thread_ends_by_itself_after_its_time() {
    let (_folder, program) = build_job();
    let Some((job, mut engine)) = stopped_job(&program) else {
        return;
    };
    console(&mut engine, "thread 3", "Switching to thread 3");
    console(
        &mut engine,
        "call forever()",
        "It did not return within 10 seconds",
    );
    assert_unharmed(job, engine);
}
