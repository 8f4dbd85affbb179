//! A project's tasks and saved breakpoints, with no window.

use std::ffi::OsStr;

use warpscope::testing::*;

use super::Project;
use crate::support::Headless;

fn open(project: &Project, arguments: &[&str]) -> Option<Headless> {
    let arguments = arguments.iter().map(OsStr::new);
    let all = Vec::from_iter(arguments.chain([project.folder.as_os_str()]));
    Headless::with_cuda_gdb(&all, Some(&project.state()))
}

#[test]
fn tasks_run_before_and_after_each_session_and_a_restart_builds_again() {
    let project = Project::with_recorder(r#""postDebugTask": "tidy", "stopAtEntry": true"#);
    let Some(mut engine) = open(&project, &["--config", "run"]) else {
        return;
    };
    assert_eq!(engine.stop(), "main.c:4");
    assert_eq!(project.read("builds"), "built\n");
    assert!(!project.has("tidied"));
    let first = engine.session().id;
    engine.send(Command::Restart);
    engine.event(
        "a second start",
        |it| matches!(it, Event::Started(id) if *id != first),
    );
    assert_eq!(project.read("builds"), "built\nbuilt\n");
    std::fs::remove_file(project.folder.join("tidied")).unwrap();
    engine.stop();
    engine.send(SessionAction::Resume(Motion::Continue));
    assert_eq!(engine.ending(), Ending::Exited(0));
    engine.wait("the task after", |_| project.has("tidied").then_some(()));
}

#[test]
fn breakpoints_come_back_with_their_folder_before_its_program_starts() {
    let project = Project::with_recorder("");
    let Some(mut engine) = open(&project, &[]) else {
        return;
    };
    engine.wait("the folder", |it| it.folder().project().map(drop));
    let file = project.folder.join("main.c");
    engine.send(Edit::ToggleBreakpoint(SourceLine { file, line: 7 }));
    engine.send(Edit::AddWatch("argc".into()));
    engine.send(Command::OpenFolder(project.root.path().into()));
    assert!(engine.engine.sessions().breakpoints().all().is_empty());
    drop(engine);

    let mut engine = open(&project, &["--config", "run"]).unwrap();
    assert_eq!(engine.stop(), "main.c:7");
    assert_eq!(engine.engine.sessions().watches(), ["argc"]);
}
