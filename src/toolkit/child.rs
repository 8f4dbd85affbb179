//! A child process that does not outlive this one.

#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Signal, set_parent_process_death_signal};

/// SIGKILL cannot be passed on in any other way. Start it from the main thread.
pub fn die_with_parent(command: &mut Command) -> &mut Command {
    // SAFETY: it is one system call, which takes no lock and allocates nothing.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) }
}
