//! Questions that OpenSSH has for the user, on their way to the window.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};

use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use super::job::{POLL, lock};
use super::{Host, Wake};
use crate::model::{SshQuestion, SshQuestionKind};

/// Carries passwords, passphrases and host-key questions to the window. The default asks on the
/// terminal, where there is one.
#[derive(Clone, Default)]
pub struct Prompts {
    pub(super) asker: Asker,
    /// SSH connections stay open as long as the window, so that a restart asks nothing again.
    kept: Arc<Mutex<Vec<Host>>>,
}

#[derive(Clone, Default)]
pub(super) struct Asker(Option<Arc<Window>>);

struct Window {
    wake: Wake,
    open: Mutex<Vec<(SshQuestion, mpsc::Sender<Answer>)>>,
}

pub(super) enum Answer {
    Text(String),
    Declined,
    Withdrawn,
    NobodyToAsk,
}

impl Prompts {
    /// For a window, which shows [`Self::question`] whenever there is one.
    pub fn new(wake: Wake) -> Self {
        let open = Mutex::default();
        Self {
            asker: Asker(Some(Arc::new(Window { wake, open }))),
            kept: Arc::default(),
        }
    }

    /// The oldest open question.
    pub fn question(&self) -> Option<SshQuestion> {
        let open = lock(&self.asker.0.as_ref()?.open);
        open.first().map(|(question, _)| question.clone())
    }

    /// `None` declines, which gives up the connection.
    pub fn answer(&self, id: u64, text: Option<String>) {
        let Some(window) = &self.asker.0 else { return };
        if let Some(reply) = window.close(id) {
            reply.send(text.map_or(Answer::Declined, Answer::Text)).ok();
        }
    }

    pub(super) fn keep(&self, host: &Host) {
        let mut kept = lock(&self.kept);
        kept.retain(|other| other.lost().is_none() && !other.is_same(host));
        kept.push(host.clone());
    }
}

impl std::fmt::Debug for Prompts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Prompts")
    }
}

impl Asker {
    /// Waits for the answer for as long as it `is_wanted`.
    pub(super) fn ask(&self, question: SshQuestion, is_wanted: impl Fn() -> bool) -> Answer {
        let Some(window) = &self.0 else {
            return ask_on_terminal(&question).unwrap_or(Answer::NobodyToAsk);
        };
        let id = question.id;
        let (reply, answers) = mpsc::channel();
        lock(&window.open).push((question, reply));
        (window.wake)();
        loop {
            match answers.recv_timeout(POLL) {
                Ok(answer) => return answer,
                Err(RecvTimeoutError::Timeout) if is_wanted() => {}
                Err(_) => {
                    window.close(id);
                    (window.wake)();
                    return Answer::Withdrawn;
                }
            }
        }
    }
}

impl Window {
    fn close(&self, id: u64) -> Option<mpsc::Sender<Answer>> {
        let mut open = lock(&self.open);
        let index = open.iter().position(|(question, _)| question.id == id)?;
        Some(open.remove(index).1)
    }
}

fn ask_on_terminal(question: &SshQuestion) -> io::Result<Answer> {
    if !io::stdin().is_terminal() {
        return Ok(Answer::NobodyToAsk);
    }
    let mut terminal = File::options().read(true).write(true).open("/dev/tty")?;
    if question.kind == SshQuestionKind::Notice {
        writeln!(terminal, "{}", question.text)?;
        return Ok(Answer::Withdrawn);
    }
    let before = tcgetattr(&terminal)?;
    let mut during = before.clone();
    if question.kind == SshQuestionKind::Secret {
        during.local_modes.remove(LocalModes::ECHO);
        during.local_modes.insert(LocalModes::ECHONL);
    }
    tcsetattr(&terminal, OptionalActions::Now, &during)?;
    let line = write!(terminal, "{} ", question.text)
        .and_then(|()| BufReader::new(&terminal).lines().next().transpose());
    tcsetattr(&terminal, OptionalActions::Now, &before)?;
    Ok(line?.map_or(Answer::Declined, Answer::Text))
}
