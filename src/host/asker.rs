//! Asks the user one of OpenSSH's questions, in the window or on the terminal.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};

use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use super::job::{POLL, Wake, lock};
use crate::model::{SshQuestion, SshQuestionKind};

#[derive(Clone, Default)]
pub(super) struct Asker(pub Option<Arc<Window>>);

pub(super) struct Window {
    pub wake: Wake,
    pub open: Mutex<Vec<(SshQuestion, mpsc::Sender<Answer>)>>,
}

pub(super) enum Answer {
    Text(String),
    Declined,
    Withdrawn,
    NobodyToAsk,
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
    pub fn close(&self, id: u64) -> Option<mpsc::Sender<Answer>> {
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
