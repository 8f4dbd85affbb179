//! Holding a thread for a moment, so that it cannot tell.
//!
//! `PTRACE_INTERRUPT` sends no signal and nothing is written to the code. If Warpscope is killed
//! meanwhile, the kernel lets the thread run on.
#![allow(unsafe_code)]

use std::io;
use std::time::{Duration, Instant};

use nix::libc;
use nix::sys::ptrace;
use nix::unistd::Pid;
use procfs::FromRead;
use procfs::process::Status;
use rustix::process::{WaitId, WaitIdOptions, waitid};

/// On a crowded machine a thread must get a core before it can stop.
const PATIENCE: Duration = Duration::from_secs(10);
/// With part of their bytes sent, a stop would make these return early.
const SENDING: [libc::c_long; 5] = [
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_splice,
];

#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    /// Zero where it is not known.
    pub fp: u64,
    #[cfg(target_arch = "aarch64")]
    pub lr: u64,
}

/// A thread that does not run, as /proc shows it without stopping it.
#[derive(Clone, Copy)]
pub struct Sleep {
    pid: u32,
    /// Its state, and how often it has been switched out.
    mark: (char, u64),
    /// Without the frame pointer.
    pub registers: Option<Registers>,
    /// It cannot stop, as on a dead file system, or it would notice, or a debugger has it.
    pub forbids_stop: bool,
}

impl Sleep {
    pub fn of(pid: u32) -> Option<Self> {
        let mark = mark_of(pid)?;
        let call = system_call(pid);
        let is_partway = call.as_ref().is_some_and(|(number, words)| {
            let flags = |at: usize| words.get(at).copied().unwrap_or(0);
            let wants_all = |at| flags(at) & libc::MSG_WAITALL as u64 != 0;
            SENDING.contains(number)
                || (*number == libc::SYS_recvfrom && wants_all(3))
                || (*number == libc::SYS_recvmsg && wants_all(2))
        });
        let pointers = call.and_then(|(_, words)| words.last_chunk().copied());
        Some(Self {
            registers: pointers.map(|[sp, pc]| Registers {
                pc,
                sp,
                ..Registers::default()
            }),
            forbids_stop: "Dt".contains(mark.0) || is_partway,
            pid,
            mark,
        })
    }

    /// Whether it has not woken since.
    pub fn lasts(&self) -> bool {
        mark_of(self.pid) == Some(self.mark)
    }
}

fn mark_of(pid: u32) -> Option<(char, u64)> {
    let status = Status::from_file(format!("/proc/{pid}/status")).ok()?;
    let state = status
        .state
        .chars()
        .next()
        .filter(|it| "SDTt".contains(*it))?;
    let switches = status.voluntary_ctxt_switches? + status.nonvoluntary_ctxt_switches?;
    Some((state, switches))
}

/// Its number, then its arguments, the stack pointer and the program counter.
fn system_call(pid: u32) -> Option<(libc::c_long, Vec<u64>)> {
    let text = std::fs::read_to_string(format!("/proc/{pid}/syscall")).ok()?;
    let mut words = text.split_whitespace();
    let number = words.next()?.parse().ok()?;
    let words = words.map(|it| u64::from_str_radix(it.trim_start_matches("0x"), 16).ok());
    Some((number, words.collect::<Option<_>>()?))
}

/// Calls `read` while the process's main thread is stopped, and says for how long that was. Its
/// other threads run on.
pub fn while_stopped<T: Send>(
    pid: u32,
    read: impl FnOnce(Registers) -> T + Send,
) -> io::Result<(T, Duration)> {
    // A thread that has not stopped cannot be detached from, but its tracer's end frees it.
    let held = std::thread::scope(|scope| scope.spawn(|| hold(pid, read)).join());
    held.map_err(|_| io::Error::other("reading it failed"))?
}

fn hold<T>(pid: u32, read: impl FnOnce(Registers) -> T) -> io::Result<(T, Duration)> {
    let thread = Pid::from_raw(pid.try_into().map_err(io::Error::other)?);
    ptrace::seize(thread, ptrace::Options::empty())?;
    let start = Instant::now();
    ptrace::interrupt(thread)?;
    let (status, start) = wait_for_stop(thread, start)?;
    let (signal, is_event) = (status & 0xff, status >> 8 != 0);
    // Somebody else has stopped it, and it stays so.
    let was_stopped = is_event && signal != libc::SIGTRAP;
    let registers = take_registers(thread, !was_stopped)?;
    let read = read(registers);
    let on_its_way = libc::c_long::from(if is_event { 0 } else { signal });
    // SAFETY: no pointer is passed. nix's own `detach` cannot name a real-time signal.
    unsafe { libc::ptrace(libc::PTRACE_DETACH, thread.as_raw(), 0_usize, on_its_way) };
    Ok((read, start.elapsed()))
}

/// The stop is not collected: a signal that caused it then survives even Warpscope's death.
/// Also returns when the thread was last known not to have stopped.
fn wait_for_stop(thread: Pid, start: Instant) -> io::Result<(i32, Instant)> {
    let gone = || io::Error::other("it has ended");
    let id = rustix::process::Pid::from_raw(thread.as_raw()).ok_or_else(gone)?;
    let options = WaitIdOptions::STOPPED
        | WaitIdOptions::EXITED
        | WaitIdOptions::NOHANG
        | WaitIdOptions::NOWAIT;
    let mut still_free = start;
    while start.elapsed() < PATIENCE {
        let now = Instant::now();
        match waitid(WaitId::Pid(id), options)? {
            Some(status) => return Ok((status.trapping_signal().ok_or_else(gone)?, still_free)),
            None => std::thread::sleep(Duration::from_micros(50) + start.elapsed() / 256),
        }
        still_free = now;
    }
    let cause = "its main thread is busy inside the kernel, and does not stop";
    Err(io::Error::other(cause))
}

#[cfg(target_arch = "x86_64")]
fn take_registers(thread: Pid, restarts_wait: bool) -> io::Result<Registers> {
    use crate::model::{BROKEN_WAITS, EINTR, ERESTARTNOHAND};
    let mut all = ptrace::getregs(thread)?;
    if restarts_wait && all.rax as i64 == EINTR && BROKEN_WAITS.contains(&all.orig_rax) {
        all.rax = ERESTARTNOHAND as u64;
        ptrace::setregs(thread, all)?;
    }
    Ok(Registers {
        pc: all.rip,
        sp: all.rsp,
        fp: all.rbp,
    })
}

#[cfg(target_arch = "aarch64")]
fn take_registers(thread: Pid, _: bool) -> io::Result<Registers> {
    let all = ptrace::getregs(thread)?;
    Ok(Registers {
        pc: all.pc,
        sp: all.sp,
        fp: all.regs[29],
        lr: all.regs[30],
    })
}
