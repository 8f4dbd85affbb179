//! The engine with no window: commands in, events out.

use std::process::Command as Process;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use warpscope::testing::*;

use crate::attach::Running;
use crate::headless;
use crate::support::{
    PATIENCE, build, cuda_gdb, fixture, is_alive, marked, project_for_cuda_gdb, wait_until,
};

#[test]
fn a_program_is_launched_stepped_and_restarted_and_another_detached_from() {
    let folder = TempDir::new().unwrap();
    let at = |marker| marked("steps.c", marker);
    let mut engine = headless!["-b", at("loop"), build("steps.c", folder.path())];
    assert_eq!(engine.stop(), at("loop"));
    assert_eq!(engine.go(Motion::Continue), at("loop"));
    assert_eq!(engine.go(Motion::Into), at("square"));
    assert_eq!(engine.value("x").unwrap(), "1");

    let (first, pid) = (engine.session().id, engine.session().pid().unwrap());
    engine.send(Command::Restart);
    engine.event(
        "a second start",
        |it| matches!(it, Event::Started(id) if *id != first),
    );
    assert_eq!(engine.stop(), at("loop"));
    assert_eq!(engine.value("i").unwrap(), "0");
    assert!(!is_alive(pid));
    engine.send(Command::Stop);
    assert_eq!(engine.ending(), Ending::Stopped);

    let mut rank = Running::rank(&mut Process::new(build("rank.c", folder.path())));
    engine.send(Edit::SetBreakpoint(Breakpoint::new(Trigger::Function(
        "step".into(),
    ))));
    engine.send(Command::Debug(Box::new(Plan {
        target: Target::Attach(Some(rank.pid())),
        ..Plan::default()
    })));
    engine.stop();
    rank.step();
    assert_eq!(engine.go(Motion::Continue), "rank.c:7");
    engine.send(Command::Stop);
    assert_eq!(engine.ending(), Ending::Detached);
    rank.step();
    assert_eq!(rank.finish(), "2 steps\n");

    let lives = engine.engine.history().filter_map(|event| match event {
        Event::Started(_) => Some('('),
        Event::Stopped(_) => Some('.'),
        Event::Ended(_) => Some(')'),
        _ => None,
    });
    assert_eq!(String::from_iter(lives), "(...)(.)(..)");
}

#[test]
fn a_stop_is_diagnosed_unasked_and_the_focus_moves_to_its_culprit() {
    let mut engine = headless![fixture("dumps/address.nvcudmp.xz")];
    engine.event("the diagnosis", |it| matches!(it, Event::Diagnosed(_)));
    let report = engine.diagnosis().unwrap();
    assert_eq!(report["kind"], "fault");
    let culprit = "block (2,1,0) thread (5,3,0)";
    engine.read(culprit, |it| {
        (it.view()?.focus.to_string() == culprit).then_some(())
    });
}

#[test]
fn a_triage_of_many_dumps_tells_of_each_once_and_keeps_few() {
    let folder = TempDir::new().unwrap();
    let inputs = Vec::from_iter((0..300).map(|rank| match rank % 100 {
        7 => Target::Dump(fixture("dumps/address.nvcudmp.xz")),
        _ => Target::Dump(folder.path().join(format!("missing{rank}"))),
    }));
    let mut engine = headless![];
    engine.send(Command::Triage(inputs));
    let mut told = Vec::from_iter((0..300).map(|_| {
        match engine.event("a result", |it| matches!(it, Event::Triaged(..))) {
            Event::Triaged(index, outcome) => (index, outcome.is_ok()),
            _ => unreachable!(),
        }
    }));
    told.sort();
    assert_eq!(told, Vec::from_iter((0..300).map(|it| (it, it % 100 == 7))));
    assert!(engine.engine.history().count() < 300);
    assert!(engine.engine.sessions().all().is_empty());
}

/// A window draws only when it is woken, and asks only when it draws.
#[test]
fn a_read_that_a_typed_command_cuts_short_wakes_the_client_to_ask_again() {
    let Some(debugger) = cuda_gdb() else { return };
    let project = project_for_cuda_gdb(&fixture("dumps/address.nvcudmp.xz"));
    let folder = project.path();
    let arguments = [
        "--debugger".into(),
        debugger.into(),
        folder.into(),
        "--config=dump".into(),
    ];
    let mut options = options(&arguments, &folder.join("state")).unwrap();
    options.skips_diagnoses = true;
    let (wake, wakes) = std::sync::mpsc::channel();
    let mut engine = Engine::with_wake(options, Arc::new(move || _ = wake.send(())));
    let constant = |it: &Engine| it.sessions().active().unwrap().evaluate("c[0x0][0x0]");
    let is_stopped = |it: &mut Engine| it.sessions().active()?.view().map(drop);
    engine.wait(PATIENCE, is_stopped).unwrap();

    let busy = folder.join("busy");
    let hold = "touch \"$0\"; while [ -e \"$0\" ]; do sleep 0.05; done";
    let line = format!("shell sh -c '{hold}' {}", busy.display());
    engine.send(SessionAction::Console(line));
    wait_until("the command runs", || busy.exists());
    while wakes.recv_timeout(Duration::from_secs(1)).is_ok() {}
    assert!(constant(&engine).is_stale);
    // Sooner than the debugger's silence is reported, which wakes it too.
    let is_woken = wakes.recv_timeout(Duration::from_secs(6)).is_ok();
    std::fs::remove_file(busy).unwrap();
    assert!(is_woken);
    let read = engine.wait(PATIENCE, |it| Some(constant(it)).filter(|it| !it.is_stale));
    let read = read.unwrap();
    let block_width = read.fresh().and_then(|it| it.value.text());
    assert_eq!(block_width, Some("16"), "{read:?}");
}
