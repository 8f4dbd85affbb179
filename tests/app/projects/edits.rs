//! Breakpoints follow their lines when a source is edited.

use warpscope::testing::*;

use super::{Project, RECORDER};
use crate::support::Headless;

/// Waits until the breakpoints are on these lines.
#[track_caller]
fn check_lines(engine: &mut Headless, expected: &[u32]) {
    engine.wait(&format!("lines {expected:?}"), |engine| {
        let all = engine.sessions().breakpoints().all().iter();
        let lines = all.filter_map(|(_, it)| Some(it.line()?.line));
        lines.eq(expected.iter().copied()).then_some(())
    });
}

/// With breakpoints on `fopen` and `fclose`, once it knows the source.
fn with_breakpoints(project: &Project, arguments: &[&str]) -> Option<Headless> {
    let [first, second] = [4, 7].map(|line| format!("{}/main.c:{line}", project.folder.display()));
    let mut engine = project.headless(&[&["-b", &first, "-b", &second], arguments].concat())?;
    engine.wait("the source's lines", |engine| {
        (!engine.folder().state.get().line_hashes.is_empty()).then_some(())
    });
    Some(engine)
}

#[test]
fn a_running_program_keeps_the_old_lines_and_the_next_has_the_new() {
    let project = Project::with_recorder("");
    let Some(mut engine) = with_breakpoints(&project, &["--config", "run"]) else {
        return;
    };
    assert_eq!(engine.stop(), "main.c:4");
    let edited = RECORDER.replace("    fclose", "    fflush(out);\n    fclose");
    project.write("main.c", &format!("// One\n// Two\n{edited}"));
    check_lines(&mut engine, &[6, 10]);
    // One that is set in the new text, and one that the console sets in the old.
    let file = project.folder.join("main.c");
    engine.send(Edit::ToggleBreakpoint(SourceLine { file, line: 8 }));
    engine.send(SessionAction::Console("break main.c:8".into()));
    check_lines(&mut engine, &[6, 10, 8, 11]);
    for line in [6, 7, 8] {
        assert_eq!(engine.go(Motion::Continue), format!("main.c:{line}"));
    }
    let (id, _) = engine.engine.sessions().breakpoints().all()[1];
    let binding = engine.session().breakpoint_status(id).unwrap().binding;
    assert_eq!(binding, Binding::Bound { line: Some(10) });
    engine.check(&[("continue", "Exited with status 0")]);

    engine.send(Command::Start);
    assert_eq!(engine.stop(), "main.c:6");
    for line in [8, 10, 11] {
        assert_eq!(engine.go(Motion::Continue), format!("main.c:{line}"));
    }
}

#[test]
fn edits_between_two_runs_count_once() {
    let project = Project::with_recorder("");
    let Some(engine) = with_breakpoints(&project, &[]) else {
        return;
    };
    drop(engine);
    project.write("main.c", &RECORDER.replace("int main", "\n\n\nint main"));
    for _ in 0..2 {
        check_lines(&mut project.headless(&[]).unwrap(), &[7, 10]);
    }
}

#[test]
fn one_whose_line_is_deleted_joins_the_next() {
    let project = Project::with_recorder("");
    let Some(mut engine) = with_breakpoints(&project, &[]) else {
        return;
    };
    let lines = Vec::from_iter(RECORDER.lines());
    project.write("main.c", &[&lines[..3], &lines[6..]].concat().join("\n"));
    check_lines(&mut engine, &[4]);
}
