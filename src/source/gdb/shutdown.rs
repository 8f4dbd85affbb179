//! Ending the debugger in bounded time: a launched program dies with it, an attached one lives.

use std::time::Duration;

use rustix::process::Signal;
use tokio::time::timeout;

use super::connection::Connection;
use super::messages::Kind;
use crate::model::Ending;

/// Killing the debugger can leave breakpoints in an attached process, so it gets long.
const DETACH_LIMIT: Duration = Duration::from_secs(30);
const EXIT_LIMIT: Duration = Duration::from_secs(3);

pub async fn shut_down(connection: &Connection, kind: Kind) -> Ending {
    let mut ending = Ending::Stopped;
    if kind == Kind::Attached {
        ending = match timeout(DETACH_LIMIT, detach(connection)).await {
            Ok(()) => Ending::Detached,
            Err(_) => Ending::Failed(
                "The debugger did not detach in time and was ended. Check on the process.".into(),
            ),
        };
    }
    // A server takes no order while its program runs, not even to let an attached one go.
    if kind == Kind::Server {
        let _ = timeout(EXIT_LIMIT, halt(connection)).await;
    }
    drop(connection.send("-gdb-exit"));
    for signal in [Signal::TERM, Signal::KILL] {
        if timeout(EXIT_LIMIT, connection.death()).await.is_ok() {
            return ending;
        }
        connection.signal(signal);
    }
    let _ = timeout(EXIT_LIMIT, connection.death()).await;
    ending
}

/// Errors are ignored: the process may never have been attached, or be gone.
async fn detach(connection: &Connection) {
    halt(connection).await;
    let _ = connection.send("-target-detach").await;
}

async fn halt(connection: &Connection) {
    // Waits out an attach or a resume that is still on its way.
    let _ = connection.send("-list-features").await;
    if connection.is_running() {
        let _ = connection.send("-exec-interrupt").await;
        connection.until_stopped().await;
    }
}
