//! The debugged processes as the system sees them, and what keeps them from harm.

pub mod guard;
pub mod repair;
pub mod signals;

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use procfs::FromRead;
use procfs::process::Stat;

use super::focus::Gdb;
use super::mi::Fields;
use crate::host::Host;

/// Where the program runs, as far as Warpscope can get there.
#[derive(Clone)]
pub enum Location {
    BesideDebugger(Host),
    /// Under a server that Warpscope has started.
    Target(Host),
    /// In a dump, on QNX, or under somebody else's server.
    OutOfReach,
}

/// The program, and the children that the debugger has kept (`detach-on-fork off`).
pub struct Processes {
    pub location: Location,
    pub is_attached: bool,
    known: RefCell<Known>,
}

#[derive(Default)]
struct Known {
    program: Option<u32>,
    /// By the debugger's name for each, in the order of their start.
    alive: Vec<(String, u32)>,
    owners: HashMap<u32, String>,
    /// Of the process that ended last.
    lacks_status: bool,
}

impl Processes {
    pub fn new(location: Location, is_attached: bool) -> Self {
        Self {
            location,
            is_attached,
            known: RefCell::default(),
        }
    }

    pub fn hear(&self, class: &str, fields: &Fields) -> Option<()> {
        let known = &mut *self.known.borrow_mut();
        match class {
            "thread-group-started" => {
                let pid = fields.parsed("pid")?;
                if known.alive.is_empty() {
                    known.program = Some(pid);
                }
                known.alive.push((fields.string("id")?, pid));
            }
            "thread-group-exited" => {
                known.alive.retain(|it| fields.text("id") != Some(&it.0));
                known.lacks_status = fields.text("exit-code").is_none();
            }
            "thread-created" => {
                (known.owners).insert(fields.parsed("id")?, fields.string("group-id")?);
            }
            "thread-exited" => drop(known.owners.remove(&fields.parsed("id")?)),
            _ => {}
        }
        Some(())
    }

    pub fn host(&self) -> Option<&Host> {
        match &self.location {
            Location::BesideDebugger(host) | Location::Target(host) => Some(host),
            Location::OutOfReach => None,
        }
    }

    /// The oldest that is still debugged.
    pub fn oldest(&self) -> Option<u32> {
        self.known.borrow().alive.first().map(|it| it.1)
    }

    pub fn count(&self) -> usize {
        self.known.borrow().alive.len()
    }

    /// Whether none is left, and the last did not exit by itself.
    pub fn has_vanished(&self) -> bool {
        self.oldest().is_none() && self.known.borrow().lacks_status
    }

    /// The one that was launched or attached to, while it is debugged.
    pub fn program(&self) -> Option<u32> {
        self.oldest()
            .filter(|&it| Some(it) == self.known.borrow().program)
    }

    /// One that runs whenever any does: the others may be held.
    pub async fn current(&self, gdb: &Gdb) -> Option<u32> {
        if self.count() < 2 {
            return self.oldest();
        }
        let threads = gdb.send("-thread-list-ids").await.unwrap_or_default();
        let known = self.known.borrow();
        let thread = threads.fields.parsed("current-thread-id");
        let owner = thread.and_then(|it| known.owners.get(&it));
        let process = known.alive.iter().find(|it| Some(&it.0) == owner);
        process.or(known.alive.first()).map(|it| it.1)
    }

    /// A file of `/proc/ID`, for a process or a thread.
    pub async fn read<T: FromRead>(&self, id: u32, file: &str) -> Option<T> {
        T::from_read(self.read_bytes(id, file).await?.ok()?.as_slice()).ok()
    }

    async fn read_bytes(&self, id: u32, file: &str) -> Option<std::io::Result<Vec<u8>>> {
        let (host, path) = (self.host()?.clone(), format!("/proc/{id}/{file}"));
        let read = tokio::task::spawn_blocking(move || host.read_head(path, 1 << 14));
        read.await.ok()
    }

    /// For a process that is being attached to. A read that merely fails proves nothing.
    pub async fn until_gone(&self, pid: u32) {
        // A debugger in a container knows pids that are not to be seen here.
        if self.read::<Stat>(pid, "stat").await.is_none() {
            return std::future::pending().await;
        }
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            match self.read_bytes(pid, "stat").await {
                Some(Ok(bytes)) if Stat::from_read(&*bytes).is_ok_and(is_killed) => return,
                Some(Err(error)) if error.kind() == std::io::ErrorKind::NotFound => return,
                _ => {}
            }
        }
    }

    /// The debugger waits for no news of a stopped program, so it misses a SIGKILL.
    pub async fn until_killed(&self, gdb: &Gdb) {
        if self.host().is_none() {
            return std::future::pending().await;
        }
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            if let Some(pid) = self.oldest().filter(|_| !gdb.is_running())
                && self.read(pid, "stat").await.is_some_and(is_killed)
            {
                return;
            }
        }
    }
}

fn is_killed(stat: Stat) -> bool {
    (stat.state, stat.exit_code) == ('Z', Some(9))
}
