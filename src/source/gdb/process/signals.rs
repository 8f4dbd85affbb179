//! Stopping a program so that it cannot tell.
//!
//! `-exec-interrupt` sends SIGINT, which a program can block, or take through `sigwait` or
//! `signalfd` unseen by the debugger. SIGSTOP always reaches the debugger, which discards it.

use std::time::Duration;

use crate::host::{Host, Spawn};
use crate::model::{BROKEN_WAITS, EINTR, ERESTARTNOHAND};
use crate::source::gdb::mi;

/// The class of the notice that [`stop_command`] prints where it fails.
pub const STOP_NOT_SENT: &str = "stop-not-sent";

/// A job gets these in the course of its work. They must reach it, and must not hold it up.
const ORDINARY: &str =
    "SIGHUP SIGINT SIGQUIT SIGUSR1 SIGUSR2 SIGPIPE SIGTERM SIGCONT SIGXCPU SIGPWR";

pub fn pass_ordinary_command() -> String {
    let realtime: String = (34..=64).map(|number| format!(" SIG{number}")).collect();
    mi::console(&format!("handle {ORDINARY}{realtime} nostop noprint pass"))
}

/// cuda-gdb wakes itself by sending the program SIGURG, and would let each one through.
pub fn hide_wake_ups_command(has_cuda: bool) -> String {
    let policy = if has_cuda { "nopass" } else { "pass" };
    mi::console(&format!("handle SIGURG {policy}"))
}

/// Has the debugger send the signal: it has the rights, and can tell that the process is its own.
pub fn stop_command(pid: u32) -> String {
    mi::console(&format!(
        "shell grep -qs \"^TracerPid:.$PPID$\" /proc/{pid}/status && kill -s STOP {pid} \
         || echo ={STOP_NOT_SENT}"
    ))
}

/// For when the debugger reads no commands, or is on another machine. With a thread's id, that
/// thread takes the signal. Says whether it was sent.
pub async fn stop_from_outside(host: &Host, id: u32) -> bool {
    const SCRIPT: &str = r#"grep -qs '^TracerPid:.[1-9]' "/proc/$0/status" && kill -s STOP "$0""#;
    let spawn = Spawn::new("/bin/sh").args(["-c", SCRIPT, &id.to_string()]);
    let host = host.clone();
    let sent = tokio::task::spawn_blocking(move || host.output(&spawn, Duration::from_secs(10)));
    matches!(sent.await, Ok(Ok(output)) if output.status.success())
}

/// Takes back the EINTR of each thread in one of [`BROKEN_WAITS`]. On other processors it fails
/// in silence.
pub fn restart_waits_command() -> String {
    let calls = BROKEN_WAITS.map(|number| format!("$orig_rax == {number}"));
    mi::console(&format!(
        "with language c -- thread apply all -q -s \
         set $_ = $rax == {EINTR} && ({}) && ($rax = {ERESTARTNOHAND})",
        calls.join(" || ")
    ))
}
