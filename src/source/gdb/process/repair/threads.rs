//! Holding a process's threads while its code is mended. One that meets a breakpoint meanwhile
//! then stops for us, instead of ending the process.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::sys::ptrace;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::model::{BROKEN_WAITS, EINTR, ERESTARTNOHAND};

const PATIENCE: Duration = Duration::from_secs(3);
/// DR7 switches the hardware watchpoints on.
const DEBUG_CONTROL: usize = std::mem::offset_of!(libc::user, u_debugreg) + 7 * 8;

/// Each thread, with the signal that it was about to get.
pub struct Held(HashMap<Pid, Option<Signal>>);

impl Held {
    pub fn all_of(pid: u32) -> io::Result<Self> {
        let (mut held, mut tried) = (Self(HashMap::new()), Vec::new());
        // A thread that still runs can start another.
        loop {
            let tasks = std::fs::read_dir(format!("/proc/{pid}/task"))?.flatten();
            let tasks = tasks.filter_map(|it| it.file_name().to_str()?.parse().ok());
            let new: Vec<_> = tasks
                .map(Pid::from_raw)
                .filter(|it| !tried.contains(it))
                .collect();
            if new.is_empty() {
                return Ok(held);
            }
            tried.extend(&new);
            let mut seized = Vec::new();
            for thread in new {
                match ptrace::seize(thread, ptrace::Options::empty())
                    .and_then(|()| ptrace::interrupt(thread))
                {
                    Ok(()) => seized.push(thread),
                    Err(Errno::ESRCH) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            for thread in seized {
                held.wait_for(thread)?;
            }
        }
    }

    fn wait_for(&mut self, thread: Pid) -> io::Result<()> {
        let start = Instant::now();
        let signal = loop {
            match waitpid(thread, Some(WaitPidFlag::__WALL | WaitPidFlag::WNOHANG))? {
                WaitStatus::StillAlive if start.elapsed() > PATIENCE => {
                    return Err(io::Error::other(format!(
                        "its thread {thread} does not stop"
                    )));
                }
                WaitStatus::StillAlive => std::thread::sleep(Duration::from_millis(1)),
                WaitStatus::Stopped(_, signal)
                | WaitStatus::PtraceEvent(_, signal @ Signal::SIGSTOP, _) => break Some(signal),
                WaitStatus::PtraceEvent(..) => break None,
                _ => return Ok(()),
            }
        };
        self.0.insert(thread, signal);
        Ok(())
    }

    /// Clears the watchpoints, and says whether there were any. `removed` are the breakpoints.
    pub fn release(mut self, removed: &[u64], was_stopped: bool) -> io::Result<bool> {
        let mut had_watchpoints = false;
        for (&thread, signal) in &mut self.0 {
            let is_watching = ptrace::read_user(thread, DEBUG_CONTROL as _)? & 0xff != 0;
            if is_watching {
                ptrace::write_user(thread, DEBUG_CONTROL as _, 0)?;
                had_watchpoints = true;
            }
            // One of the debugger's, which it did not live to collect.
            if *signal == Some(Signal::SIGSTOP) && !was_stopped {
                *signal = None;
                kill(thread, Signal::SIGCONT)?;
            }
            let mut registers = ptrace::getregs(thread)?;
            if *signal == Some(Signal::SIGTRAP) {
                let code = ptrace::getsiginfo(thread)?.si_code;
                if code == libc::SI_KERNEL && removed.contains(&registers.rip.wrapping_sub(1)) {
                    (registers.rip, *signal) = (registers.rip - 1, None);
                } else if code == libc::TRAP_HWBKPT {
                    *signal = None;
                }
            }
            if registers.rax as i64 == EINTR && BROKEN_WAITS.contains(&registers.orig_rax) {
                registers.rax = ERESTARTNOHAND as u64;
            }
            ptrace::setregs(thread, registers)?;
        }
        Ok(had_watchpoints)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        for (&thread, &signal) in &self.0 {
            let _ = ptrace::detach(thread, signal);
        }
    }
}
