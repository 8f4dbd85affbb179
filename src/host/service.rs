//! A program that runs beside a session and says when it is ready, such as a server on a port.

use std::time::{Duration, Instant};

use super::remote::{Broken, Channel, Incoming, Role};
use super::{Cancel, Host, HostError, RemoteProgram, Spawn};

/// Dropping it ends the program, and no other.
pub struct Service {
    _channel: Channel,
    _running: RemoteProgram,
}

pub enum NotReady {
    /// With what it printed.
    Ended(String),
    TimedOut(String),
    Host(HostError),
}

impl Host {
    /// Starts `spawn` and waits until its output `is_ready`. Returns that output; all later
    /// output goes to `on_output`.
    pub fn start_service(
        &self,
        spawn: &Spawn,
        on_terminal: bool,
        is_ready: impl Fn(&str) -> bool,
        limit: Duration,
        cancel: &Cancel,
        mut on_output: impl FnMut(&[u8]) + Send + 'static,
    ) -> Result<(Service, String), NotReady> {
        let merged = Spawn {
            program: "/bin/sh".into(),
            arguments: Vec::new(),
            ..spawn.clone()
        };
        let merged = merged
            .args(["-c", r#"exec "$@" 2>&1 </dev/null"#, "sh"])
            .arg(&spawn.program)
            .args(&spawn.arguments);
        let role = match on_terminal {
            true => Role::ServerOnTerminal,
            false => Role::Server,
        };
        let (carrier, running) = self.carrier(&merged, role);
        let (channel, stdout) = Channel::open(&carrier).map_err(NotReady::Host)?;
        let mut incoming = Incoming::new(stdout);
        let start = Instant::now();
        let mut patience = |_| match self.lost() {
            Some(error) => Err(Broken::Interrupted(error)),
            None if cancel.is_cancelled() => Err(Broken::Interrupted(HostError::Cancelled)),
            None if start.elapsed() > limit => Err(Broken::TimedOut),
            None => Ok(()),
        };
        let is_complete = |bytes: &[u8]| is_ready(&String::from_utf8_lossy(bytes));
        let waited = incoming.wait(is_complete, &mut patience);
        let text = String::from_utf8_lossy(&std::mem::take(&mut incoming.bytes)).into_owned();
        match waited {
            Ok(()) => {}
            Err(Broken::Interrupted(error)) => return Err(NotReady::Host(error)),
            Err(Broken::TimedOut) => return Err(NotReady::TimedOut(text)),
            Err(Broken::Ended) => {
                self.check().map_err(NotReady::Host)?;
                return Err(NotReady::Ended(text + &channel.errors().last_words()));
            }
        }
        std::thread::spawn(move || incoming.rest().for_each(|bytes| on_output(&bytes)));
        let service = Service {
            _channel: channel,
            _running: running,
        };
        Ok((service, text))
    }
}
