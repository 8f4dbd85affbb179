//! Telling a dropped link from a failure of the debugger.

use std::time::Duration;

use rustix::process::Signal;
use tokio::time::{sleep, timeout};

use crate::backend::connection::Connection;
use crate::backend::error::{Error, Result};
use crate::host::Host;
use crate::model::Ending;

/// A closed link is known at once. A silent one is not worth waiting for here.
const CHECK_LIMIT: Duration = Duration::from_secs(3);

/// Resolves when the connection to one of `hosts` is lost. A debugger behind a silent link
/// would otherwise be waited for for ever.
pub async fn until_lost(hosts: &[Host]) -> Error {
    if hosts.iter().all(Host::is_local) {
        return std::future::pending().await;
    }
    loop {
        if let Some(error) = hosts.iter().find_map(Host::lost) {
            return Error::refused(error);
        }
        sleep(Duration::from_millis(500)).await;
    }
}

/// Puts the true cause in place of `outcome`, if the session has ended because a link did.
pub async fn blame_link(
    outcome: Result<Option<Ending>>,
    hosts: &[Host],
    connection: &Connection,
) -> Result<Option<Ending>> {
    if !matches!(outcome, Err(_) | Ok(Some(Ending::Stopped))) {
        return outcome;
    }
    for host in hosts.iter().filter(|host| !host.is_local()).cloned() {
        let checked = tokio::task::spawn_blocking(move || host.check());
        if let Ok(Ok(Err(error))) = timeout(CHECK_LIMIT, checked).await {
            // Nothing can be said to the far end any more. It tidies up by itself.
            connection.signal(Signal::KILL);
            return Err(Error::refused(error));
        }
    }
    outcome
}
