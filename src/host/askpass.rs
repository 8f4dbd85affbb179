//! Both ends of `SSH_ASKPASS`. OpenSSH starts our own binary with its question, and that process
//! fetches the answer over a socket in a private folder. So a secret is never on a command line,
//! in the environment or in a file.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::asker::{Answer, Asker};
use super::job::lock;
use super::{Cancel, HostError, own_executable};
use crate::model::{EnvChange, SshQuestion, SshQuestionKind};

const SOCKET_VARIABLE: &str = "WARPSCOPE_ASKPASS";

/// A pipe program such as srun passes its environment on, and the far end must not ask us.
pub(super) const FORGET_SCRIPT: &str =
    r#"[ -z "$WARPSCOPE_ASKPASS" ] || unset WARPSCOPE_ASKPASS SSH_ASKPASS SSH_ASKPASS_REQUIRE"#;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// `Some` when OpenSSH started this process as its `SSH_ASKPASS`: exit with it.
pub fn askpass() -> Option<ExitCode> {
    let socket = std::env::var_os(SOCKET_VARIABLE)?;
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [text] = &arguments[..] else { return None };
    let hint = std::env::var("SSH_ASKPASS_PROMPT").unwrap_or_default();
    let fetch = || -> io::Result<ExitCode> {
        let mut stream = UnixStream::connect(socket)?;
        write!(stream, "{hint}\n{}\0", text.to_string_lossy())?;
        Ok(match io::copy(&mut stream, &mut io::stdout())? {
            0 => ExitCode::FAILURE,
            _ => ExitCode::SUCCESS,
        })
    };
    Some(fetch().unwrap_or(ExitCode::FAILURE))
}

/// Serves the questions of one connection.
pub(super) struct Listener {
    socket: PathBuf,
    shared: Arc<Shared>,
}

struct Shared {
    host: String,
    asker: Asker,
    closed: Cancel,
    open: AtomicUsize,
    last_text: Mutex<String>,
    refusal: Mutex<Option<HostError>>,
    is_connected: AtomicBool,
}

impl Listener {
    pub fn start(folder: &Path, host: &str, asker: &Asker) -> io::Result<Self> {
        let socket = folder.join("askpass");
        let listener = UnixListener::bind(&socket)?;
        let shared = Arc::new(Shared {
            host: host.to_owned(),
            asker: asker.clone(),
            closed: Cancel::default(),
            open: AtomicUsize::new(0),
            last_text: Mutex::default(),
            refusal: Mutex::default(),
            is_connected: AtomicBool::new(false),
        });
        let served = shared.clone();
        std::thread::spawn(move || {
            while let Ok((stream, _)) = listener.accept()
                && !served.closed.is_cancelled()
            {
                let served = served.clone();
                std::thread::spawn(move || served.serve(stream));
            }
        });
        Ok(Self { socket, shared })
    }

    pub fn environment(&self) -> io::Result<Vec<EnvChange>> {
        Ok(vec![
            EnvChange::set("SSH_ASKPASS", own_executable()?.to_string_lossy()),
            EnvChange::set("SSH_ASKPASS_REQUIRE", "force"),
            EnvChange::set(SOCKET_VARIABLE, self.socket.to_string_lossy()),
        ])
    }

    pub fn is_asking(&self) -> bool {
        self.shared.open.load(Ordering::Relaxed) > 0
    }

    /// Set once a question has gone unanswered.
    pub fn refusal(&self) -> Option<HostError> {
        lock(&self.shared.refusal).clone()
    }

    pub fn mark_connected(&self) {
        self.shared.is_connected.store(true, Ordering::Relaxed);
        lock(&self.shared.last_text).clear();
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.shared.closed.cancel();
        // Rouses the thread.
        UnixStream::connect(&self.socket).ok();
    }
}

impl Shared {
    fn serve(&self, mut stream: UnixStream) -> io::Result<()> {
        let mut request = Vec::new();
        BufReader::new((&stream).take(64 * 1024)).read_until(0, &mut request)?;
        let request = String::from_utf8_lossy(&request);
        let (hint, text) = request.split_once('\n').unwrap_or_default();
        let text = text.trim_end_matches('\0').trim();
        let kind = kind_of(hint, text);
        let previous = std::mem::replace(&mut *lock(&self.last_text), text.to_owned());
        let question = SshQuestion {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            host: self.host.clone(),
            kind,
            text: text.to_owned(),
            is_retry: kind == SshQuestionKind::Secret && previous == text,
        };

        stream.set_nonblocking(true)?;
        let is_wanted = || !self.closed.is_cancelled() && (&stream).read(&mut [0]).is_err();
        self.open.fetch_add(1, Ordering::Relaxed);
        let answer = self.asker.ask(question, is_wanted);
        self.open.fetch_sub(1, Ordering::Relaxed);

        *lock(&self.refusal) = Some(match answer {
            Answer::Text(text) => return writeln!(stream, "{text}"),
            Answer::Withdrawn => return Ok(()),
            Answer::Declined => HostError::Cancelled,
            Answer::NobodyToAsk => HostError::NobodyToAsk {
                host: self.host.clone(),
                question: text.to_owned(),
            },
        });
        // Released, ssh would try an empty password, and failed logins can lock an account.
        // So it is held until it has been killed.
        while is_wanted() && !self.is_connected.load(Ordering::Relaxed) {
            std::thread::sleep(super::job::POLL);
        }
        Ok(())
    }
}

fn kind_of(hint: &str, text: &str) -> SshQuestionKind {
    match hint {
        "none" => SshQuestionKind::Notice,
        "confirm" => SshQuestionKind::Confirm,
        _ if text.starts_with("The authenticity of host") => SshQuestionKind::HostKey,
        _ if text.contains("(yes/no") => SshQuestionKind::Confirm,
        _ => SshQuestionKind::Secret,
    }
}
