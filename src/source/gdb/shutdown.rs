//! Ending the debugger in bounded time: a launched program dies with it, an attached one lives.

use std::time::Duration;

use rustix::process::Signal;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::connection::Connection;
use super::control::Control;
use super::process::repair::Repair;
use crate::host::Family;

/// Killing the debugger puts an attached process in danger, so it gets long.
const DETACH_LIMIT: Duration = Duration::from_secs(30);
const EXIT_LIMIT: Duration = Duration::from_secs(3);

/// Stops the process and leaves the rest to the guard, which does the same when Warpscope dies.
/// The error says how the process stands, if the debugger did not let go of it.
pub async fn detach(
    connection: &Connection,
    control: &mut Control,
    repair: &Repair,
) -> Result<(), String> {
    let was_alive = !connection.is_dead();
    let mut is_stuck = control.is_deadlocked();
    if was_alive && !is_stuck {
        let _ = timeout(DETACH_LIMIT, control.halt()).await;
        is_stuck = control.is_deadlocked();
    }
    let circumstances = control.circumstances();
    if was_alive && !is_stuck {
        // Where no guard could start, cuda-gdb detaches by itself, and calls the driver for that.
        control.gdb().allow_calls(true);
        connection.close_input();
        is_stuck = timeout(DETACH_LIMIT, connection.death()).await.is_err();
    }
    if is_stuck {
        repair.remove_breakpoints();
        connection.signal(Signal::KILL);
        let _ = timeout(EXIT_LIMIT, connection.death()).await;
    }
    let Some(circumstances) = circumstances.filter(|_| !connection.has_exited_well()) else {
        return Ok(());
    };
    let (repair, (sender, verdict)) = (repair.clone(), oneshot::channel());
    std::thread::spawn(move || sender.send(repair.run(circumstances)));
    let cause = match is_stuck {
        true if control.is_deadlocked() => {
            "The debugger was stuck, and has been ended: a host thread \
            stopped while CUDA was creating a context. Set host breakpoints once CUDA has started."
                .to_owned()
        }
        true => "The debugger was stuck, and has been ended.".to_owned(),
        false => connection.death().await,
    };
    Err(format!("{cause}\n{}", verdict.await.unwrap_or_default()))
}

/// Ends the debugger, and with it a program that it or a server of ours has started.
pub async fn end(connection: &Connection, control: Option<&mut Control>, is_server: bool) {
    let mut family = None;
    if let Some(control) = control {
        // A server takes no order while its program runs, not even to let an attached one go.
        if is_server && !control.has_lost_process() {
            let _ = timeout(EXIT_LIMIT, control.halt()).await;
        }
        if let Some((host, pid, terminal)) = control.launched_program() {
            let found = spawn_blocking(move || Family::of(&host, pid, &terminal));
            family = found.await.ok().flatten();
        }
    }
    drop(connection.send("-gdb-exit"));
    for signal in [Signal::TERM, Signal::KILL] {
        if timeout(EXIT_LIMIT, connection.death()).await.is_ok() {
            break;
        }
        connection.signal(signal);
    }
    let _ = timeout(EXIT_LIMIT, connection.death()).await;
    if let Some(family) = family {
        let _ = spawn_blocking(|| family.kill()).await;
    }
}
