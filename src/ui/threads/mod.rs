//! What the panels that show many GPU threads at once have in common.

pub mod colors;
pub mod controls;
pub mod quads;
pub mod words;

use crate::engine::grid::GridReader;
use crate::engine::{Session, SessionAction};
use crate::model::{Focus, FocusTarget, GpuThread, View};
use crate::ui::action::Action;

/// A stopped program, as the panels draw it. During a step it is the last stop.
#[derive(Clone, Copy)]
pub struct StoppedGpu<'a> {
    pub session: &'a Session,
    pub view: &'a View,
    pub grid: &'a GridReader,
}

impl StoppedGpu<'_> {
    /// The focused thread's warp, as an index into the state's warps, and its lane.
    pub fn focus(&self) -> Option<(usize, u32)> {
        self.grid.state().locate(self.view.focus.gpu()?)
    }
}

pub fn focus_on(thread: GpuThread) -> Action {
    SessionAction::Focus(FocusTarget::Thread(Focus::Gpu(thread))).into()
}
