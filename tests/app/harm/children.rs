//! Programs that fork.

use super::*;
use crate::headless;
use crate::support::{build, is_alive};

#[test]
fn a_kept_childs_exit_is_not_the_programs() {
    let folder = TempDir::new().unwrap();
    let waited = marked("forks.c", "waited");
    let mut engine = headless![
        "-b",
        "main",
        "-b",
        waited,
        build("forks.c", folder.path()),
        "once"
    ];
    engine.stop();
    let pid = engine.session().pid();
    for setting in ["set detach-on-fork off", "set schedule-multiple on"] {
        engine.send(SessionAction::Console(setting.into()));
    }
    assert_eq!(engine.go(Motion::Continue), waited);
    assert_eq!(engine.session().pid(), pid);
    // The child's exit may not have been reported yet. If that came first, it could hold the program.
    engine.send(SessionAction::Console("set schedule-multiple off".into()));
    engine.send(SessionAction::Resume(Motion::Continue));
    assert_eq!(engine.ending(), Ending::Exited(7));
}

/// The debugger tells nothing of that death. A child's exit status must not stand in for it.
#[test]
fn a_process_that_died_while_it_was_held_does_not_fail_the_session() {
    let folder = TempDir::new().unwrap();
    let program = build("forks.c", folder.path());
    for (case, follow, ending) in [
        ("kills", "parent", Ending::Exited(7)),
        ("killed", "child", Ending::Stopped),
    ] {
        let mut engine = headless!["-b", "main", program, case];
        engine.stop();
        for setting in ["detach-on-fork off", &format!("follow-fork-mode {follow}")] {
            engine.send(SessionAction::Console(format!("set {setting}")));
        }
        engine.send(SessionAction::Resume(Motion::Continue));
        assert_eq!(engine.ending(), ending, "{case}");
    }
}

#[test]
fn stop_ends_children_that_ignore_a_hang_up_or_have_a_session_of_their_own() {
    let folder = TempDir::new().unwrap();
    let forked = marked("forks.c", "forked");
    let mut engine = headless!["-b", forked, build("forks.c", folder.path()), "stubborn"];
    engine.stop();
    let children = ["deaf", "apart"].map(|it| engine.value(it).unwrap().parse().unwrap());
    assert!(children.into_iter().all(is_alive));
    engine.send(SessionAction::End);
    assert_eq!(engine.ending(), Ending::Stopped);
    wait_until("they are gone", || !children.into_iter().any(is_alive));
}
