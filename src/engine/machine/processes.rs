//! A process list that refreshes itself for as long as it is held, and waiting for a name.

use std::collections::HashSet;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::Connector;
use crate::host::{Cancel, Wake};
use crate::model::{Machine, ProcessInfo};
use crate::toolkit;

const BROWSING_PAUSE: Duration = Duration::from_secs(2);
/// Short, to catch a program soon after it starts.
const WAITING_PAUSE: Duration = Duration::from_millis(150);

pub struct ProcessList {
    pub machine: Machine,
    /// `None` until the first list has come.
    pub processes: Option<Vec<ProcessInfo>>,
    /// Why the list is not fresh.
    pub error: Option<String>,
    awaited: Option<Awaited>,
    lists: Receiver<Result<Vec<ProcessInfo>, String>>,
    /// Asks for a list now, and sets the pause between the later ones. Dropping it ends them.
    pace: Sender<Duration>,
    connecting: Cancel,
}

impl Drop for ProcessList {
    fn drop(&mut self) {
        self.connecting.cancel();
    }
}

struct Awaited {
    name: String,
    already_running: HashSet<u32>,
}

/// What a refresh brought.
#[derive(Debug, PartialEq, Eq)]
pub enum Refreshed {
    List,
    /// These have the awaited name. The wait is over.
    Found(Vec<ProcessInfo>),
}

impl ProcessList {
    pub fn start(connector: Connector, wake: Wake) -> Self {
        let (pace, paces) = mpsc::channel();
        // With room for one list, nothing piles up while the window is hidden.
        let (sender, lists) = mpsc::sync_channel(1);
        let (machine, connecting) = (connector.machine.clone(), Cancel::default());
        let cancel = connecting.clone();
        std::thread::spawn(move || {
            let (mut host, mut pause) = (None, BROWSING_PAUSE);
            loop {
                let connected = host.take().map_or_else(|| connector.connect(&cancel), Ok);
                let list = connected.and_then(|connected| {
                    let list =
                        toolkit::list_processes(&connected).map_err(|error| error.to_string())?;
                    host = Some(connected);
                    Ok(list)
                });
                if list.is_err() {
                    // Only the user asks for another try: each one may prompt for a password.
                    pause = paces.try_iter().last().unwrap_or(pause);
                }
                let wait = if list.is_ok() { pause } else { Duration::MAX };
                if sender.send(list).is_err() {
                    break;
                }
                wake();
                match paces.recv_timeout(wait) {
                    Ok(new) => pause = new,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
        });
        Self {
            machine,
            processes: None,
            error: None,
            awaited: None,
            lists,
            pace,
            connecting,
        }
    }

    pub fn all(&self) -> &[ProcessInfo] {
        self.processes.as_deref().unwrap_or_default()
    }

    pub fn awaited(&self) -> Option<&str> {
        Some(&self.awaited.as_ref()?.name)
    }

    /// Waits for a process of this name that is not in the list yet.
    pub fn wait_for(&mut self, name: &str) {
        let running = self.all().iter().filter(|process| process.is_named(name));
        self.awaited = Some(Awaited {
            name: name.to_owned(),
            already_running: running.map(|process| process.pid).collect(),
        });
        self.refresh();
    }

    pub fn stop_waiting(&mut self) {
        self.awaited = None;
        self.refresh();
    }

    pub fn refresh(&self) {
        let pause = self.awaited().map_or(BROWSING_PAUSE, |_| WAITING_PAUSE);
        self.pace.send(pause).ok();
    }

    pub fn poll(&mut self) -> Option<Refreshed> {
        match self.lists.try_iter().last()? {
            Ok(processes) => (self.processes, self.error) = (Some(processes), None),
            Err(error) => {
                self.error = Some(error);
                return None;
            }
        }
        let is_awaited = |process: &&ProcessInfo| {
            self.awaited.as_ref().is_some_and(|awaited| {
                // A child that has forked, but not yet become another program, has its parent's name.
                let known = &awaited.already_running;
                let is_old = known.contains(&process.pid) || known.contains(&process.parent);
                !is_old && process.is_named(&awaited.name)
            })
        };
        let found = Vec::from_iter(self.all().iter().filter(is_awaited).cloned());
        if found.is_empty() {
            return Some(Refreshed::List);
        }
        self.stop_waiting();
        Some(Refreshed::Found(found))
    }
}
