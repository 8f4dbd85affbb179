//! A machine, local or remote: its programs, its files and a terminal on it.
//!
//! Everything here blocks and can be called from any thread. The window goes through
//! [`background`].

mod error;
mod files;
mod job;
mod process;
mod prompts;
mod shell;
mod terminal;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

pub use error::HostError;
pub use files::{FileInfo, Scratch};
pub use job::{Cancel, Job, Wake, background};
pub use process::{Spawn, own_executable, set_own_executable};
pub use prompts::{Prompts, askpass};
pub use shell::shell_quote;
pub use terminal::Terminal;

use crate::model::Machine;

#[derive(Clone, Debug, Default)]
pub struct Host {}

impl Host {
    pub fn local() -> Self {
        Self::default()
    }

    pub fn connect(machine: &Machine, _: &Prompts, _: &Cancel) -> Result<Self, HostError> {
        match machine {
            Machine::Local => Ok(Self::local()),
            _ => Err(io::Error::from(io::ErrorKind::Unsupported).into()),
        }
    }

    pub fn is_local(&self) -> bool {
        true
    }

    pub fn label(&self) -> String {
        "this machine".to_owned()
    }

    /// A command that runs `spawn` on this host. The caller sets its stdio, and nothing else.
    pub fn command(&self, spawn: &Spawn) -> Command {
        spawn.local_command()
    }

    /// Runs `spawn` to its end. Past `limit` it is killed, and the error is `TimedOut`.
    pub fn output(&self, spawn: &Spawn, limit: Duration) -> io::Result<Output> {
        process::output(self.command(spawn), limit)
    }

    pub fn which(&self, name: &str) -> Option<PathBuf> {
        which::which(name).ok()
    }

    pub fn env(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }

    /// A whole file. One that is longer than `max_bytes` is a `FileTooLarge` error.
    pub fn read(&self, path: impl AsRef<Path>, max_bytes: u64) -> io::Result<Vec<u8>> {
        files::read(path.as_ref(), max_bytes)
    }

    /// The first `count` bytes of a file, or all of a shorter one.
    pub fn read_head(&self, path: impl AsRef<Path>, count: usize) -> io::Result<Vec<u8>> {
        files::read_head(path.as_ref(), count as u64)
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: &[u8]) -> io::Result<()> {
        std::fs::write(path, contents)
    }

    /// The full paths of a folder's entries, sorted.
    pub fn list(&self, folder: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
        files::list(folder.as_ref())
    }

    /// Follows symbolic links.
    pub fn info(&self, path: impl AsRef<Path>) -> io::Result<FileInfo> {
        files::info(path.as_ref())
    }

    pub fn scratch(&self) -> io::Result<Scratch> {
        Scratch::local()
    }

    /// A terminal for a debugged program. `on_output` is called on another thread.
    pub fn open_terminal(
        &self,
        on_output: impl FnMut(&[u8]) + Send + 'static,
    ) -> io::Result<Terminal> {
        Terminal::local(Box::new(on_output))
    }
}
