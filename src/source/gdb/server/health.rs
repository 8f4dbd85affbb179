//! Noticing a dropped link, and telling it from a failure of the debugger.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::process::Signal;
use tokio::time::{sleep, timeout};

use super::Link;
use crate::host::Host;
use crate::model::Ending;
use crate::source::gdb::connection::Connection;
use crate::source::gdb::error::{Error, Result};

/// A closed link is known at once. A silent one is not worth waiting for here.
const CHECK_LIMIT: Duration = Duration::from_secs(3);

pub struct Health {
    remote_hosts: Vec<Host>,
    /// Of a session that has a server.
    hung_up: Option<Arc<AtomicBool>>,
}

impl Health {
    pub fn of(debuggers_host: &Host, link: Option<&Link>) -> Self {
        let hosts = link.and_then(|link| link.host()).into_iter();
        let hosts = hosts.chain([debuggers_host]).filter(|it| !it.is_local());
        Self {
            remote_hosts: hosts.cloned().collect(),
            hung_up: link.map(|link| link.hung_up.clone()),
        }
    }

    fn server_error(&self) -> Option<Error> {
        self.hung_up
            .as_ref()?
            .load(Ordering::Relaxed)
            .then_some(Error::ServerLost)
    }

    /// A debugger behind a silent link would otherwise be waited for for ever.
    pub async fn until_lost(&self) -> Error {
        if self.remote_hosts.is_empty() && self.hung_up.is_none() {
            return std::future::pending().await;
        }
        loop {
            let lost = self.remote_hosts.iter().find_map(Host::lost);
            if let Some(error) = lost.map(Error::refused).or_else(|| self.server_error()) {
                return error;
            }
            sleep(Duration::from_millis(500)).await;
        }
    }

    /// Puts the true cause in place of `outcome`, if the session has ended because a link did.
    pub async fn blame(
        &self,
        outcome: Result<Option<Ending>>,
        connection: &Connection,
    ) -> Result<Option<Ending>> {
        if !matches!(outcome, Err(_) | Ok(Some(Ending::Stopped))) {
            return outcome;
        }
        for host in self.remote_hosts.clone() {
            let checked = tokio::task::spawn_blocking(move || host.check());
            if let Ok(Ok(Err(error))) = timeout(CHECK_LIMIT, checked).await {
                // Nothing can be said to the far end any more. It tidies up by itself.
                connection.signal(Signal::KILL);
                return Err(Error::refused(error));
            }
        }
        if self.hung_up.is_some() && outcome.is_ok() {
            // The debugger reports the program's end before the reason.
            let _ = timeout(CHECK_LIMIT, connection.send("-list-features")).await;
        }
        self.server_error().map_or(outcome, Err)
    }
}
