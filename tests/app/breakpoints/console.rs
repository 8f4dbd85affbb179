//! What the console does to breakpoints shows in the list.

use warpscope::testing::*;

use crate::execution::{at, steps};
use crate::headless;
use crate::support::Headless;

/// Types `line`, and waits for this list.
#[track_caller]
fn check_list(engine: &mut Headless, line: &str, expected: &[&str]) {
    engine.send(SessionAction::Console(line.into()));
    let row = |(_, it): &(_, Breakpoint)| {
        let condition = it.condition.as_ref().map(|it| format!(" if {it}"));
        let state = if it.enabled { "" } else { " disabled" };
        let from = it.from_hit.map(|it| format!(" from hit {it}"));
        let rules = String::from_iter(condition.into_iter().chain(from));
        format!("{}{rules}{state}", it.trigger)
    };
    engine.wait(&format!("{expected:?} after {line}"), |engine| {
        let rows = engine.sessions().breakpoints().all().iter().map(row);
        rows.eq(expected.iter().copied()).then_some(())
    });
}

#[test]
fn they_are_listed_changed_and_deleted() {
    let (_folder, program) = steps();
    let (entry, after) = (at("entry"), at("after"));
    let mut engine = headless!["-b", entry, program];
    engine.stop();
    let (at_1, at_3) = (format!("{after} if i == 1"), format!("{after} if i == 3"));
    check_list(&mut engine, &format!("break {at_1}"), &[&entry, &at_1]);
    check_list(&mut engine, "condition 2 i == 3", &[&entry, &at_3]);
    check_list(&mut engine, "delete 1", &[&at_3]);
    check_list(&mut engine, "b steps.c:square", &[&at_3, "square"]);
    check_list(&mut engine, "disable 3", &[&at_3, "square disabled"]);
    engine.check(&[
        ("continue", &format!("breakpoint at {after}")),
        ("local i", "3"),
    ]);
    check_list(&mut engine, "enable 3", &[&at_3, "square"]);
    engine.check(&[
        ("continue", "breakpoint at …"),
        ("status square", "bound, 1 hits"),
    ]);
    check_list(
        &mut engine,
        "watch counter",
        &[&at_3, "square", "counter changes"],
    );
    let all = [&at_3, "square from hit 4", "counter changes"];
    check_list(&mut engine, "ignore 3 2", &all);
    check_list(&mut engine, "delete", &[]);
    check_list(&mut engine, "tbreak fflush", &["fflush"]);
    engine.check(&[("continue", "breakpoint at …")]);
    check_list(&mut engine, "echo", &[]);
}

#[test]
fn one_has_the_users_file_outlives_its_session_and_is_removed_from_the_list() {
    let (folder, program) = steps();
    let mut engine = headless!["-b", "main", program];
    engine.stop();
    let after = at("after");
    let line: u32 = after.rsplit(':').next().unwrap().parse().unwrap();
    check_list(&mut engine, &format!("b {line}"), &["main", &after]);
    let file = folder.path().canonicalize().unwrap().join("steps.c");
    let trigger = Trigger::Line(SourceLine { file, line });
    engine.send(Edit::RemoveBreakpoint(trigger));
    check_list(
        &mut engine,
        &format!("b {}", at("report")),
        &["main", &at("report")],
    );
    engine.check(&[("continue", &format!("breakpoint at {}", at("report")))]);
    engine.send(Edit::RemoveBreakpoint(Trigger::Function("main".into())));
    let first = engine.session().id;
    engine.send(Command::Restart);
    engine.read("a new session", |it| (it.id != first).then_some(()));
    assert_eq!(engine.stop(), at("report"));
}
