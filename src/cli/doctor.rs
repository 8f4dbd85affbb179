//! `warpscope doctor`: whether a machine is ready for GPU debugging.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::output::print;
use crate::host::Host;
use crate::model::Health;
use crate::text::printable;
use crate::toolkit;
use crate::workspace::{GlobalState, Saved, default_state_folder};

/// Without `debugger`, it examines the one that the window would use.
pub fn run(host: &Host, debugger: Option<&Path>) -> ExitCode {
    let preferred = preferred_debugger().filter(|_| host.is_local());
    let mut checkup = toolkit::examine(host, debugger.or(preferred.as_deref()));
    for check in &mut checkup.checks {
        for text in std::iter::once(&mut check.finding).chain(&mut check.fix) {
            *text = printable(text);
        }
    }
    let printed = print(&checkup.to_string());
    match checkup.worst() {
        Health::Broken => ExitCode::FAILURE,
        Health::Good | Health::Limited => printed,
    }
}

/// The choice made on the doctor's page.
fn preferred_debugger() -> Option<PathBuf> {
    let state = Saved::<GlobalState>::peek(&GlobalState::file(&default_state_folder()?))?;
    Some(state.settings.get("debugger")?.as_str()?.into())
}
