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
    engine.send(SessionAction::Resume(Motion::Continue));
    assert_eq!(engine.ending(), Ending::Exited(7));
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
