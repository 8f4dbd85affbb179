//! The guard beside an attached process's debugger. It is a shell script, since it must outlive
//! Warpscope and run on machines that lack it. Every detach goes through it: see `guard.sh`.

use std::path::Path;

use super::signals;
use crate::host::{Spawn, shell_quote};
use crate::model::EnvChange;
use crate::source::gdb::error::Result;
use crate::source::gdb::mi;
use crate::source::gdb::program::text;

/// `debugger` behind a guard, whose pipes lie in `folder`.
pub fn guarded(debugger: &Spawn, pid: u32, folder: &Path) -> Result<Spawn> {
    let mut spawn = Spawn {
        program: "/bin/sh".into(),
        arguments: Vec::new(),
        ..debugger.clone()
    };
    (spawn.environment).push(EnvChange::set("GUARD_FOLDER", text(folder)?));
    Ok(spawn
        .args(["-c", include_str!("guard.sh"), "guard", &pid.to_string()])
        .args([signals::stop_command(pid), signals::restart_waits_command()])
        .arg(&debugger.program)
        .args(&debugger.arguments))
}

/// Tells the guard that the attach is over, so that it may stop the process.
pub fn attached_command(folder: &Path) -> Result<String> {
    let marker = shell_quote(text(&folder.join("attached"))?);
    Ok(mi::console(&format!("shell echo >>{marker}")))
}
