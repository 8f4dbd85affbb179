//! The first shell of a connection. It proves that the link is alive, and runs `keeper.sh`,
//! which tidies the far end however the connection ends.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::channel::{Broken, Errors, Input, Patience, Shell, find, random_token};
use crate::host::HostError;
use crate::host::job::lock;

const READY: &str = "warpscope is ready\n";

/// What a transport runs to become the keeper.
pub fn bootstrap() -> String {
    let has_terminal = "echo 'The transport must not allocate a terminal: leave out -t.' >&2";
    let ready = READY.trim_end();
    format!("if [ -t 0 ]; then {has_terminal}; exit 1; fi; echo {ready}; exec /bin/sh -s")
}

/// Waits for [`bootstrap`], starts `keeper.sh`, and returns its folder.
pub fn greet(
    shell: &mut Shell,
    silence: Duration,
    patience: Patience<'_>,
) -> Result<PathBuf, Broken> {
    let is_ready = |bytes: &[u8]| find(bytes, READY).is_some();
    shell.incoming.wait(is_ready, patience)?;
    shell.channel.input().send(format!(
        "{}\nbegin warpscope-{} {}\n",
        include_str!("keeper.sh"),
        &random_token()[..12],
        3 * silence.as_secs(),
    ));
    let reply = shell.ask(r#"cd "$folder" && printf %s "$PWD""#, patience)?;
    Ok(OsString::from_vec(reply.output).into())
}

pub struct Keeper {
    link: Arc<Link>,
    input: Input,
    pub errors: Errors,
    /// Dropping it ends the heartbeat.
    _beating: mpsc::Sender<()>,
}

struct Link {
    host: String,
    shell: Mutex<Shell>,
    limit: Duration,
    lost: OnceLock<HostError>,
}

impl Keeper {
    /// `silence` is how long the transport itself puts up with a dead link.
    pub fn new(host: &str, shell: Shell, silence: Duration) -> Self {
        let input = shell.channel.input().clone();
        let errors = shell.channel.errors().clone();
        let link = Arc::new(Link {
            host: host.to_owned(),
            shell: Mutex::new(shell),
            limit: 2 * silence,
            lost: OnceLock::new(),
        });
        let (beating, ended) = mpsc::channel();
        let beaten = link.clone();
        std::thread::spawn(move || {
            while ended.recv_timeout(silence / 4) == Err(RecvTimeoutError::Timeout)
                && beaten.beat().is_ok()
            {}
            // Longer than keeper.sh can take to stop a program.
            lock(&beaten.shell).channel.close(Duration::from_secs(40));
        });
        Self {
            link,
            input,
            errors,
            _beating: beating,
        }
    }

    /// Sends a command that prints nothing. Does not block.
    pub fn tell(&self, command: &str) {
        self.input.send(format!("{command}\n"));
    }

    pub fn lost(&self) -> Option<HostError> {
        self.link.lost.get().cloned()
    }

    pub fn check(&self) -> Result<(), HostError> {
        self.link.beat()
    }
}

impl Link {
    fn beat(&self) -> Result<(), HostError> {
        let mut shell = lock(&self.shell);
        if let Some(error) = self.lost.get() {
            return Err(error.clone());
        }
        let mut patience = |quiet| match quiet < self.limit {
            true => Ok(()),
            false => Err(Broken::TimedOut),
        };
        let detail = match shell.ask("beat", &mut patience) {
            Ok(_) => return Ok(()),
            Err(Broken::TimedOut) => format!("It has not answered for {:?}.", self.limit),
            Err(_) => {
                let words = shell.channel.errors().last_words();
                words.lines().last().unwrap_or_default().to_owned()
            }
        };
        shell.channel.kill();
        let host = self.host.clone();
        let lost = self.lost.get_or_init(|| HostError::Lost { host, detail });
        Err(lost.clone())
    }
}
