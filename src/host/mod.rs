//! A machine, local or remote: its programs, its files and a terminal on it.
//!
//! Everything here blocks and can be called from any thread. The window goes through
//! [`background`].

mod asker;
mod askpass;
mod conversation;
mod error;
mod family;
mod files;
mod job;
mod process;
mod prompts;
mod pty;
mod remote;
mod scratch;
mod service;
mod shell;
mod terminal;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;
use std::time::Duration;

pub use askpass::askpass;
pub use conversation::Conversation;
pub use error::HostError;
pub use family::Family;
pub use files::{FileInfo, expand_home};
pub use job::{Cancel, Job, Wake, background, lock};
pub use process::{Spawn, kill_running_programs, own_executable, set_own_executable};
pub use prompts::Prompts;
pub use remote::{RemoteProgram, Tunnel, Uploaded, random_token};
pub use scratch::Scratch;
pub use service::{NotReady, Service};
pub use shell::shell_quote;
pub use terminal::Terminal;

use crate::model::Machine;
use remote::{Remote, Role};

/// Clones share one connection, which closes with the last of them.
#[derive(Clone, Default)]
pub struct Host {
    remote: Option<Arc<Remote>>,
}

impl Host {
    pub fn local() -> Self {
        Self::default()
    }

    /// Reuses the machine's connection where it has a live one.
    pub fn connect(
        machine: &Machine,
        prompts: &Prompts,
        cancel: &Cancel,
    ) -> Result<Self, HostError> {
        let remote = remote::connect(machine, &prompts.asker, cancel)?;
        if let (Machine::Ssh(_), Some(remote)) = (machine, &remote) {
            prompts.keep(remote);
        }
        Ok(Self { remote })
    }

    pub fn is_local(&self) -> bool {
        self.remote.is_none()
    }

    pub fn label(&self) -> String {
        match &self.remote {
            Some(remote) => remote.label.clone(),
            None => Machine::Local.label(),
        }
    }

    /// Why the connection is gone, once that has been noticed. Does not block.
    pub fn lost(&self) -> Option<HostError> {
        self.remote.as_ref()?.lost()
    }

    /// Finds out whether the connection still works.
    pub fn check(&self) -> Result<(), HostError> {
        self.remote.as_ref().map_or(Ok(()), |remote| remote.check())
    }

    /// A command that runs `spawn` on this host. The caller sets its stdio, and nothing else.
    /// On a remote host, the program ends with the connection at the latest.
    pub fn command(&self, spawn: &Spawn) -> Command {
        let (command, running) = self.start(spawn);
        running.release();
        command
    }

    /// [`Self::command`], with a way to end the program itself: killing the command's child ends
    /// only the transport.
    pub fn start(&self, spawn: &Spawn) -> (Command, RemoteProgram) {
        let (carrier, running) = self.carrier(spawn, Role::Debugger);
        (carrier.local_command(), running)
    }

    /// [`Self::start`] as a shell script, for when another program is to do the starting.
    pub fn script(&self, spawn: &Spawn) -> (String, RemoteProgram) {
        let (carrier, running) = self.carrier(spawn, Role::Server);
        (carrier.script(), running)
    }

    fn carrier(&self, spawn: &Spawn, role: Role) -> (Spawn, RemoteProgram) {
        match &self.remote {
            Some(remote) => remote.wrap(spawn, role),
            None => (spawn.clone(), RemoteProgram::default()),
        }
    }

    /// Runs `spawn` to its end. Past `limit` it is killed, and the error is `TimedOut`.
    pub fn output(&self, spawn: &Spawn, limit: Duration) -> io::Result<Output> {
        match &self.remote {
            Some(remote) => remote.output(spawn, limit),
            None => process::output(spawn.local_command(), limit),
        }
    }

    pub fn which(&self, name: &str) -> Option<PathBuf> {
        match &self.remote {
            Some(remote) => remote.which(name),
            None => which::which(name).ok(),
        }
    }

    pub fn env(&self, name: &str) -> Option<String> {
        match &self.remote {
            Some(remote) => remote.env(name),
            None => std::env::var(name).ok(),
        }
    }

    /// Resolves `~`, and a relative path against the folder in which programs start.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        let under = |name, rest| Some(Path::new(&self.env(name)?).join(rest));
        let full = match path.strip_prefix("~") {
            Ok(rest) => under("HOME", rest),
            Err(_) if self.is_local() || path.is_absolute() => None,
            Err(_) => under("PWD", path),
        };
        let full = full.as_deref().unwrap_or(path);
        std::path::absolute(full).unwrap_or_else(|_| full.to_owned())
    }

    /// A whole file. One that is longer than `max_bytes` is a `FileTooLarge` error.
    pub fn read(&self, path: impl AsRef<Path>, max_bytes: u64) -> io::Result<Vec<u8>> {
        match &self.remote {
            Some(remote) => remote.read(path.as_ref(), max_bytes, false),
            None => files::read(path.as_ref(), max_bytes),
        }
    }

    /// Reads a file and removes it, in one round trip.
    pub fn take(&self, path: impl AsRef<Path>, max_bytes: u64) -> io::Result<Vec<u8>> {
        let path = path.as_ref();
        match &self.remote {
            Some(remote) => remote.read(path, max_bytes, true),
            None => {
                let bytes = files::read(path, max_bytes);
                std::fs::remove_file(path).ok();
                bytes
            }
        }
    }

    /// The first `count` bytes of a file, or all of a shorter one.
    pub fn read_head(&self, path: impl AsRef<Path>, count: usize) -> io::Result<Vec<u8>> {
        match &self.remote {
            Some(remote) => remote.read_head(path.as_ref(), count as u64),
            None => files::read_head(path.as_ref(), count as u64),
        }
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: &[u8]) -> io::Result<()> {
        match &self.remote {
            Some(remote) => remote.write(path.as_ref(), contents),
            None => std::fs::write(path, contents),
        }
    }

    /// The full paths of a folder's entries, sorted.
    pub fn list(&self, folder: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
        let mut paths = match &self.remote {
            Some(remote) => remote.list(folder.as_ref()),
            None => files::list(folder.as_ref()),
        }?;
        paths.sort();
        Ok(paths)
    }

    /// Follows symbolic links.
    pub fn info(&self, path: impl AsRef<Path>) -> io::Result<FileInfo> {
        match &self.remote {
            Some(remote) => remote.info(path.as_ref()),
            None => files::info(path.as_ref()),
        }
    }

    pub fn scratch(&self) -> io::Result<Scratch> {
        Scratch::on(self.remote.as_ref())
    }

    /// A terminal for a debugged program. `on_output` is called on another thread.
    pub fn open_terminal(
        &self,
        on_output: impl FnMut(&[u8]) + Send + 'static,
    ) -> io::Result<Terminal> {
        match &self.remote {
            Some(remote) => remote.open_terminal(Box::new(on_output)),
            None => pty::open(Box::new(on_output)),
        }
    }
}

/// What only an SSH host can do.
impl Host {
    fn far_end(&self) -> Result<&Remote, HostError> {
        self.remote.as_deref().ok_or(HostError::NeedsSsh)
    }

    /// Creates `wanted`, or else `TMPDIR` or `/tmp`, and returns its full path.
    pub fn upload_folder(&self, wanted: Option<&str>) -> Result<PathBuf, HostError> {
        self.far_end()?.upload_folder(wanted)
    }

    /// Puts the local file `source` into `folder`, as an executable of the same name. `progress`
    /// gets the number of bytes so far. After a failure, the file that was there is intact.
    pub fn upload(
        &self,
        source: &Path,
        folder: &Path,
        cancel: &Cancel,
        progress: &mut dyn FnMut(u64),
    ) -> Result<(PathBuf, Uploaded), HostError> {
        self.far_end()?.upload(source, folder, cancel, progress)
    }

    /// Forwards a free port of this machine's loopback to `port` of the host's.
    pub fn tunnel(&self, port: u16) -> Result<Tunnel, HostError> {
        self.far_end()?.tunnel(port)
    }

    /// Whether the host has turned a tunnel's connection down.
    pub fn forbids_tunnels(&self) -> bool {
        // The round trip gives ssh's words time to arrive.
        self.check().ok();
        (self.far_end()).is_ok_and(|it| it.transport_has_said("administratively prohibited"))
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Host").field(&self.label()).finish()
    }
}
