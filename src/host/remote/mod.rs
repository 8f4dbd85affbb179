//! Another machine, reached through SSH or a pipe program. All it needs there is a POSIX shell.

mod channel;
mod connect;
mod files;
mod keeper;
mod pipe;
mod sftp;
mod ssh;
mod terminal;
mod upload;
mod workers;

use std::collections::HashMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use channel::random_token;
pub(super) use channel::{Broken, Channel, Incoming};
pub(super) use connect::connect;
pub use ssh::Tunnel;
pub use upload::Uploaded;

use super::shell::{portable_line, word};
use super::{HostError, Spawn, askpass};
use workers::Limit;

/// What a program is for, which decides how it is connected and how it is stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Debugger,
    Server,
    /// A server that may hold its output back unless that is a terminal.
    ServerOnTerminal,
}

impl Role {
    /// The time that the program gets to end by itself. A debugger that has lost its input quits,
    /// and detaches as it does: a signal could cut that short.
    fn grace(self) -> Duration {
        Duration::from_secs(if self == Self::Debugger { 10 } else { 1 })
    }
}

pub(super) struct Remote {
    pub label: String,
    transport: Transport,
    /// The connection's private folder at the far end.
    folder: PathBuf,
    keeper: keeper::Keeper,
    workers: workers::Workers,
    variables: Mutex<HashMap<String, Option<String>>>,
    next_id: AtomicU64,
    askpass: askpass::Listener,
    /// The connection's private folder at this end.
    sockets: super::files::LocalFolder,
}

enum Transport {
    Ssh(ssh::Ssh),
    /// With the machine that the pipe program runs on, unless that is this one.
    Pipe(pipe::Pipe, Option<Arc<Remote>>),
}

/// Ends a remote program when dropped, and holds its connection open until then.
#[derive(Default)]
pub struct RemoteProgram(Option<(Arc<Remote>, u64)>);

impl RemoteProgram {
    pub(super) fn release(mut self) {
        self.0 = None;
    }
}

impl Drop for RemoteProgram {
    fn drop(&mut self) {
        if let Some((remote, id)) = &self.0 {
            remote.stop_later(*id);
        }
    }
}

impl Remote {
    pub fn lost(&self) -> Option<HostError> {
        self.keeper.lost()
    }

    pub fn check(&self) -> Result<(), HostError> {
        self.keeper.check()
    }

    /// Whether the transport has printed this, such as why a tunnel does not work.
    pub fn transport_has_said(&self, words: &str) -> bool {
        self.keeper.errors.has(words)
    }

    fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// A word for a file in the connection's folder.
    fn file(&self, id: u64, extension: &str) -> String {
        word(self.folder.join(format!("{id}.{extension}")))
    }

    fn stop_later(&self, id: u64) {
        self.keeper.tell(&format!("stop_later {id}"));
    }

    pub fn remove_later(&self, folder: &Path) {
        let folder = word(folder);
        self.keeper
            .tell(&format!("rm -rf {folder} >/dev/null 2>&1 &"));
    }

    /// Script that tells `keeper.sh` of the shell that runs it, and so of the program it becomes.
    fn record(&self, id: u64, grace: Duration) -> String {
        let folder = word(&self.folder);
        let elsewhere = "Each run of the pipe program must reach the same machine or container.";
        format!(
            "[ -d {folder} ] || {{ echo '{elsewhere}' >&2; exit 125; }}\n\
             {{ echo $$ {}; cat /proc/$$/stat 2>/dev/null; }} >{}\n",
            grace.as_secs(),
            self.file(id, "pid"),
        )
    }

    /// A local command that runs `script` at the far end.
    fn carry(&self, script: &str) -> Spawn {
        match &self.transport {
            Transport::Ssh(ssh) => ssh.client().arg(portable_line(script)),
            Transport::Pipe(pipe, login) => Self::through(login.as_deref(), pipe.spawn(script)),
        }
    }

    fn through(login: Option<&Self>, spawn: Spawn) -> Spawn {
        match login {
            Some(login) => login.carry(&spawn.script()),
            None => spawn,
        }
    }

    /// When the link drops, gdb would die of SIGPIPE at its next word, with its breakpoints still
    /// in an attached process. This script puts a listener in between that never hangs up.
    fn keep_listening(&self, id: u64, stream: u8) -> String {
        let fifo = self.file(id, &stream.to_string());
        let listen = "trap : TERM HUP; cat; trap '' TERM HUP; exec cat >/dev/null";
        format!(
            "if mkfifo {fifo} 2>/dev/null; then\n\
             ({listen}) <{fifo} >&{stream} 2>/dev/null &\nexec {stream}>{fifo}\nfi\n"
        )
    }

    /// A local command that runs `spawn` at the far end.
    pub fn wrap(self: &Arc<Self>, spawn: &Spawn, role: Role) -> (Spawn, RemoteProgram) {
        let id = self.new_id();
        let staged = self.file(id, "sh");
        let mut script = self.record(id, role.grace());
        if role == Role::Debugger {
            script.extend([1, 2].map(|stream| self.keep_listening(id, stream)));
        }
        // Other users can read a command line, and variables may hold secrets.
        let ready = match spawn.environment.is_empty() {
            true => {
                script += &spawn.script();
                self.lost().map_or(Ok(()), |error| Err(error.into()))
            }
            false => {
                script += &format!(". {staged}");
                let text = format!("rm -f {staged}\n{}", spawn.script());
                self.write(&self.folder.join(format!("{id}.sh")), text.as_bytes())
            }
        };
        let carrier = match &self.transport {
            Transport::Ssh(ssh) if role == Role::ServerOnTerminal => {
                ssh.client_with_terminal().arg(portable_line(&script))
            }
            _ => self.carry(&script),
        };
        match ready {
            Ok(()) => (carrier, RemoteProgram(Some((self.clone(), id)))),
            Err(error) => {
                let complain = r#"printf '%s\n' "$0" >&2; exit 125"#;
                let spawn = Spawn::new("/bin/sh").args(["-c", complain, &error.to_string()]);
                (spawn, RemoteProgram::default())
            }
        }
    }

    pub fn output(&self, spawn: &Spawn, limit: Duration) -> io::Result<Output> {
        let id = self.new_id();
        // A shell of its own, since a subshell does not know its process id. The script goes in
        // through its input, to stay off the command line.
        let inner = format!(
            "{{\n{}{}\n}} </dev/null",
            self.record(id, Duration::ZERO),
            spawn.script()
        );
        let script = format!(
            "if command -v setsid >/dev/null; then set -- setsid; else set --; fi\n\
             printf '%s\\n' {} | \"$@\" /bin/sh -s; set -- $?; rm -f {}; exit $1",
            word(inner),
            self.file(id, "pid"),
        );
        let reply = self.ask(&script, Limit::Total(limit));
        let reply = reply.inspect_err(|_| self.stop_later(id))?;
        // Where this machine would have failed to spawn.
        if matches!(reply.code, 126 | 127) && reply.errors.starts_with("/bin/sh: ") {
            return Err(files::error_from(&reply.errors));
        }
        Ok(Output {
            status: ExitStatus::from_raw(reply.code << 8),
            stdout: reply.output,
            stderr: reply.errors.into_bytes(),
        })
    }

    fn ssh(&self) -> Result<&ssh::Ssh, HostError> {
        match &self.transport {
            Transport::Ssh(ssh) => Ok(ssh),
            Transport::Pipe(..) => Err(HostError::NeedsSsh),
        }
    }

    pub fn tunnel(&self, port: u16) -> Result<Tunnel, HostError> {
        self.ssh()?.tunnel(port)
    }

    /// Why a program's output ended early: the link's loss, or else `words`.
    fn ended(&self, words: String) -> HostError {
        self.check().err().unwrap_or(HostError::Other(words))
    }
}
