//! Where a process's host thread stands, whatever the user has in focus.

use crate::model::{Focus, Place, StopReason, View};
use crate::source::gdb::control::read_view;
use crate::source::gdb::error::Result;
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::query::{Query, Scope};

/// Enough to get from inside the driver or an interpreter to the user's own call.
const FRAMES: u32 = 100;

/// The main thread's stack, with the innermost frame of the user's own code selected.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MainThread;

impl Query for MainThread {
    type Output = View;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, _: Place) -> Result<View> {
        read_view(gdb, Focus::Host(1), None, &StopReason::Paused, FRAMES).await
    }
}
