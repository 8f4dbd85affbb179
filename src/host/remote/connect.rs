//! Making a connection, once for each machine.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, TryLockError, Weak};
use std::time::{Duration, Instant};

use super::channel::{Broken, Shell};
use super::keeper::{self, Keeper};
use super::pipe::Pipe;
use super::ssh::{self, Ssh};
use super::{Remote, Transport};
use crate::host::asker::Asker;
use crate::host::askpass::Listener;
use crate::host::files::LocalFolder;
use crate::host::job::{POLL, lock};
use crate::host::shell::{portable_line, word};
use crate::host::{Cancel, HostError, Spawn};
use crate::model::{Machine, PipeTransport, SshLogin};

/// The time that the user takes over a question does not count, which is why this is not left to
/// ssh's `ConnectTimeout`: that runs on while a jump host asks for its password.
const SSH_LIMIT: Duration = Duration::from_secs(30);
/// A scheduler may be slow to start a step.
const PIPE_LIMIT: Duration = Duration::from_secs(60);
const PIPE_SILENCE: Duration = Duration::from_secs(20);

type Slot = Arc<Mutex<Weak<Remote>>>;

/// `None` for this machine.
pub fn connect(
    machine: &Machine,
    asker: &Asker,
    cancel: &Cancel,
) -> Result<Option<Arc<Remote>>, HostError> {
    let open: &dyn Fn() -> _ = match machine {
        Machine::Local => return Ok(None),
        Machine::Ssh(login) => &move || Attempt::new(machine, asker, cancel)?.ssh(login),
        Machine::Pipe(pipe) => &move || Attempt::new(machine, asker, cancel)?.pipe(pipe, None),
        Machine::Node(node) => &move || {
            let login = connect(&node.login, asker, cancel)?;
            Attempt::new(machine, asker, cancel)?.pipe(&node.pipe, login)
        },
    };
    let slot = slot_of(machine);
    // Whoever comes second waits for the first, so that the user is asked once.
    let mut known = loop {
        match slot.try_lock() {
            Ok(known) => break known,
            Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
            Err(_) if cancel.is_cancelled() => return Err(HostError::Cancelled),
            Err(_) => std::thread::sleep(POLL),
        }
    };
    if let Some(remote) = known.upgrade()
        && still_works(&remote, cancel)?
    {
        return Ok(Some(remote));
    }
    let remote = Arc::new(open()?);
    remote.warm_up();
    *known = Arc::downgrade(&remote);
    Ok(Some(remote))
}

fn still_works(remote: &Arc<Remote>, cancel: &Cancel) -> Result<bool, HostError> {
    let (sender, result) = std::sync::mpsc::channel();
    let remote = remote.clone();
    std::thread::spawn(move || sender.send(remote.check().is_ok()));
    while !cancel.is_cancelled() {
        if let Ok(works) = result.recv_timeout(POLL) {
            return Ok(works);
        }
    }
    Err(HostError::Cancelled)
}

fn slot_of(machine: &Machine) -> Slot {
    static SLOTS: Mutex<Vec<(Machine, Slot)>> = Mutex::new(Vec::new());
    let mut slots = lock(&SLOTS);
    if let Some((_, slot)) = slots.iter().find(|(known, _)| known == machine) {
        return slot.clone();
    }
    let slot = Slot::default();
    slots.push((machine.clone(), slot.clone()));
    slot
}

struct Attempt<'a> {
    label: String,
    askpass: Listener,
    sockets: LocalFolder,
    cancel: &'a Cancel,
}

enum Failure {
    Exited { code: Option<i32>, errors: String },
    Other(HostError),
}

impl<'a> Attempt<'a> {
    fn new(machine: &Machine, asker: &Asker, cancel: &'a Cancel) -> Result<Self, HostError> {
        // A socket's path is short, and ssh and rsync split or expand special characters in it.
        let is_fit = |folder: &PathBuf| {
            let text = word(folder);
            folder.is_dir() && text.starts_with('/') && text.len() < 50 && !text.contains('\'')
        };
        let parent = Some(std::env::temp_dir()).filter(is_fit);
        let sockets = LocalFolder::new_in(parent.as_deref().unwrap_or(Path::new("/tmp")))?;
        let label = machine.label();
        Ok(Self {
            askpass: Listener::start(sockets.path(), &label, asker)?,
            label,
            sockets,
            cancel,
        })
    }

    fn ssh(self, login: &SshLogin) -> Result<Remote, HostError> {
        let ssh = Ssh::new(login, self.sockets.path(), self.askpass.environment()?)?;
        let spawn = ssh.master().arg(portable_line(&keeper::bootstrap()));
        let limit = ssh.connect_limit.unwrap_or_default().max(SSH_LIMIT);
        match self.greet(&spawn, limit, ssh.silence) {
            Ok(far_end) => Ok(self.finish(Transport::Ssh(ssh), far_end)),
            Err(Failure::Exited { errors, .. }) => Err(ssh::explain(&self.label, &errors)),
            Err(Failure::Other(error)) => Err(error),
        }
    }

    fn pipe(
        self,
        transport: &PipeTransport,
        login: Option<Arc<Remote>>,
    ) -> Result<Remote, HostError> {
        let mut transport = transport.clone();
        // The pipe program may be ssh, or run it.
        if login.is_none() {
            let askpass = self.askpass.environment()?;
            transport.environment.splice(..0, askpass);
        }
        let mut first_errors = None;
        for pipe in Pipe::candidates(&transport) {
            let spawn = Remote::through(login.as_deref(), pipe.spawn(&keeper::bootstrap()));
            match self.greet(&spawn, PIPE_LIMIT, PIPE_SILENCE) {
                Ok(far_end) => return Ok(self.finish(Transport::Pipe(pipe, login), far_end)),
                // ssh's own failure, where another try would only ask the user again.
                Err(Failure::Exited {
                    code: Some(255),
                    errors,
                }) => return Err(ssh::explain(&self.label, &errors)),
                Err(Failure::Exited { errors, .. }) => drop(first_errors.get_or_insert(errors)),
                Err(Failure::Other(error)) => return Err(error),
            }
        }
        let silent = "The pipe program ended at once. Does it pass its input on, as with -i?";
        let errors = first_errors.filter(|errors| !errors.is_empty());
        Err(HostError::NoShell {
            host: self.label,
            detail: errors.unwrap_or_else(|| silent.to_owned()),
        })
    }

    fn greet(
        &self,
        spawn: &Spawn,
        limit: Duration,
        silence: Duration,
    ) -> Result<(Keeper, PathBuf), Failure> {
        let mut shell = Shell::open(spawn).map_err(Failure::Other)?;
        let mut start = Instant::now();
        let mut patience = |_| {
            if self.askpass.is_asking() {
                start = Instant::now();
            }
            match self.askpass.refusal() {
                Some(error) => Err(Broken::Interrupted(error)),
                None if self.cancel.is_cancelled() => {
                    Err(Broken::Interrupted(HostError::Cancelled))
                }
                None if start.elapsed() > limit => Err(Broken::TimedOut),
                None => Ok(()),
            }
        };
        match keeper::greet(&mut shell, silence, &mut patience) {
            Ok(folder) => Ok((Keeper::new(&self.label, shell, silence), folder)),
            Err(Broken::Interrupted(error)) => Err(Failure::Other(error)),
            Err(Broken::TimedOut) => {
                let errors = shell.channel.errors().so_far();
                let detail = format!("It did not answer within {limit:?}.\n{errors}");
                Err(Failure::Other(HostError::Unreachable {
                    host: self.label.clone(),
                    detail: detail.trim_end().to_owned(),
                }))
            }
            Err(Broken::Ended) => {
                // Such as nologin's, which go to the output.
                let output = String::from_utf8_lossy(&shell.incoming.bytes);
                let output = output.lines().filter(|line| !line.contains("warpscope"));
                let errors = shell.channel.errors().last_words();
                let lines: Vec<_> = errors.lines().chain(output).collect();
                Err(Failure::Exited {
                    errors: lines.join("\n"),
                    code: shell.channel.exit_code(Duration::from_secs(1)),
                })
            }
        }
    }

    fn finish(self, transport: Transport, (keeper, folder): (Keeper, PathBuf)) -> Remote {
        self.askpass.mark_connected();
        Remote {
            label: self.label,
            transport,
            folder,
            keeper,
            workers: Default::default(),
            variables: Default::default(),
            next_id: Default::default(),
            askpass: self.askpass,
            sockets: self.sockets,
        }
    }
}
