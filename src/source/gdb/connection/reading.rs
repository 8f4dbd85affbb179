//! The debugger's output: answers go to their commands, notices to the control task, and text
//! to the console.

use std::os::unix::process::ExitStatusExt;
use std::panic::AssertUnwindSafe;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Child;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::{Connection, Notice, Reply, Sent};
use crate::source::gdb::error::Error;
use crate::source::gdb::messages::ConsoleKind;
use crate::source::gdb::mi::{self, Fields, Outcome, ParseError, Record, Stream};
use crate::source::gdb::side_effects::reworded;

/// The disassembly of a kernel of 100,000 instructions is a sixth of this.
const LONGEST_LINE: usize = 128 << 20;

impl Connection {
    pub(super) async fn listen(
        self: Rc<Self>,
        child: Child,
        notify: mpsc::UnboundedSender<Notice>,
    ) {
        // Everything else waits on this task, so even its panic must end the session.
        let status = AssertUnwindSafe(self.read(child, notify))
            .catch_unwind()
            .await;
        let status =
            status.unwrap_or_else(|_| Err(std::io::Error::other("Warpscope failed inside")));
        (self.has_exited_well).set(status.as_ref().is_ok_and(ExitStatus::success));
        self.death.send_replace(Some(self.describe_death(status)));
        self.running.send_replace(false);
        self.sent.borrow_mut().clear();
        self.traffic.notify_waiters();
    }

    async fn read(
        &self,
        mut child: Child,
        notify: mpsc::UnboundedSender<Notice>,
    ) -> std::io::Result<ExitStatus> {
        let mut unfinished = Vec::new();
        let output = each_line(child.stdout.take(), LONGEST_LINE, |line| {
            if unfinished.len() + line.len() >= LONGEST_LINE {
                let start = if unfinished.is_empty() {
                    line
                } else {
                    &unfinished
                };
                self.receive_other(&start[..start.len().min(80)], "it is longer than 128 MiB");
                return unfinished.clear();
            }
            self.transcript.borrow_mut().record('<', line);
            unfinished.extend_from_slice(line);
            match mi::parse(&unfinished) {
                Ok(record) => self.receive(record, &notify),
                // Only an answer continues, and the prompt ends even one that is broken.
                Err(ParseError::OpenString)
                    if unfinished[0].is_ascii_digit() && !line.starts_with(b"(gdb)") =>
                {
                    return;
                }
                Err(error) => self.receive_other(&unfinished, error),
            }
            unfinished.clear();
        });
        let errors = each_line(child.stderr.take(), 64 << 10, |line| {
            // gdb ends its "Recursive internal problem." with the string's zero byte.
            let text = String::from_utf8_lossy(line);
            self.print(ConsoleKind::Warning, text.trim_matches('\0'));
        });
        let reading = futures_util::future::join(output, errors);
        tokio::pin!(reading);
        tokio::select! {
            _ = &mut reading => child.wait().await,
            status = child.wait() => {
                // A child of the debugger can hold the pipes open.
                let _ = timeout(Duration::from_millis(200), reading).await;
                status
            }
        }
    }

    fn describe_death(&self, status: std::io::Result<ExitStatus>) -> String {
        let how = match status {
            Ok(status) if status.signal().is_some() => format!("crashed ({status})"),
            Ok(status) => format!("ended ({status})"),
            Err(error) => format!("was lost ({error})"),
        };
        let sent = self.sent.borrow();
        let transcript = self.transcript.borrow();
        let during = match transcript.has_answered() {
            true => sent.front().map(|sent| format!(" during {}", sent.command)),
            false => Some(" as it started".to_owned()),
        };
        let words = transcript
            .last_words()
            .map(|words| format!(" It said: {words}"));
        format!(
            "The debugger {how}{}.{}",
            during.unwrap_or_default(),
            words.unwrap_or_default()
        )
    }

    fn receive(&self, record: Record, notify: &mpsc::UnboundedSender<Notice>) {
        self.last_heard.set(Instant::now());
        let complaint = match &record {
            Record::Stream(Stream::Log, text) => Some(text.as_str()),
            Record::Result { fields, .. } => fields.text("msg"),
            _ => None,
        };
        if let (Some(text), Some(listen)) = (complaint, &*self.complaint_listener.borrow()) {
            listen(text);
        }
        let pass_on = |class: String, fields| {
            let announcement = match class.as_str() {
                "stopped" => self.announcement.take(),
                _ => String::new(),
            };
            drop(notify.send(Notice {
                class,
                fields,
                announcement,
            }));
        };
        match record {
            Record::Prompt => {}
            Record::Stream(stream, text) => match context_event(&text) {
                Some(class) => pass_on(class.into(), Fields::default()),
                None => self.receive_text(stream, &text),
            },
            Record::Notice { class, fields } => {
                match class.as_str() {
                    "running" if fields.text("thread-id") == Some("all") => {
                        self.running.send_replace(true);
                    }
                    "stopped" => drop(self.running.send_replace(false)),
                    _ => {}
                }
                pass_on(class, fields);
            }
            Record::Result {
                token,
                outcome,
                fields,
            } => {
                if outcome == Outcome::Running {
                    self.running.send_replace(true);
                }
                match self.take_sent(token) {
                    Some(sent) => answer(sent, outcome, fields),
                    None if outcome == Outcome::Error => {
                        self.running.send_replace(false);
                        pass_on("aborted".into(), fields);
                    }
                    None => {}
                }
            }
        }
    }

    fn take_sent(&self, token: Option<u64>) -> Option<Sent> {
        let mut sent = self.sent.borrow_mut();
        let position = sent.iter().position(|sent| Some(sent.token) == token)?;
        // Commands run in order, so the earlier ones will never be answered.
        for skipped in sent.drain(..position) {
            let _ = skipped.answer.send(Err(Error::Missing("result")));
        }
        self.transcript.borrow_mut().forget_overheard();
        self.traffic.notify_waiters();
        sent.pop_front()
    }

    fn receive_text(&self, stream: Stream, text: &str) {
        let filter = self.output_filter.borrow();
        if stream != Stream::Console && filter.as_ref().is_some_and(|take| take(stream, text)) {
            return;
        }
        let is_announcing = self.is_announcing(text);
        let mut sent = self.sent.borrow_mut();
        match sent.front_mut().and_then(|sent| sent.printed.as_mut()) {
            Some(printed) => {
                self.transcript.borrow_mut().overhear(text);
                if stream == Stream::Console {
                    printed.push_str(text);
                }
            }
            None if stream == Stream::Log => self.print(ConsoleKind::Warning, text),
            None if is_announcing => {
                self.transcript.borrow_mut().overhear(text);
                self.announcement.borrow_mut().push_str(text);
            }
            None => self.print(ConsoleKind::Debugger, text),
        }
    }

    fn is_announcing(&self, text: &str) -> bool {
        let has_begun = text.starts_with('\n') || text.starts_with("[Switching");
        let is_answer = !self.sent.borrow().is_empty();
        self.is_running() && !is_answer && (has_begun || !self.announcement.borrow().is_empty())
    }

    /// Output of `shell` and the like, or an answer that cannot be read.
    fn receive_other(&self, line: &[u8], error: impl ToString) {
        let text = String::from_utf8_lossy(line);
        let token = text
            .split_once('^')
            .and_then(|(token, _)| token.parse().ok());
        match self.take_sent(token) {
            Some(sent) => {
                let error = Error::refused(error).during("Cannot read the debugger's answer");
                let _ = sent.answer.send(Err(error));
            }
            None => self.print(ConsoleKind::Debugger, &text),
        }
    }

    fn print(&self, kind: ConsoleKind, text: &str) {
        self.transcript.borrow_mut().overhear(text);
        self.reporter.say(kind, text);
    }
}

/// cuda-gdb has only prose for these.
fn context_event(text: &str) -> Option<&'static str> {
    match text
        .strip_prefix("[Context ")?
        .split_once(" of context ")?
        .0
    {
        "Create" => Some("context-created"),
        "Destroy" => Some("context-destroyed"),
        _ => None,
    }
}

fn answer(sent: Sent, outcome: Outcome, fields: Fields) {
    let result = match outcome {
        Outcome::Error => Err(Error::refused(reworded(
            fields.text("msg").unwrap_or("failed").trim(),
        ))),
        _ => Ok(Reply {
            fields,
            console: sent.printed.unwrap_or_default(),
        }),
    };
    // Nobody waits for the answer to a query that was dropped.
    let _ = sent.answer.send(result);
}

/// Of a line past `limit`, only that many bytes are kept.
async fn each_line(
    source: Option<impl AsyncRead + Unpin>,
    limit: usize,
    mut take: impl FnMut(&[u8]),
) {
    let Some(source) = source else { return };
    let mut reader = BufReader::with_capacity(1 << 16, source);
    let (mut line, mut is_the_rest) = (Vec::new(), false);
    while let Ok(1..) = (&mut reader)
        .take(limit as u64)
        .read_until(b'\n', &mut line)
        .await
    {
        if !is_the_rest {
            take(&line);
        }
        is_the_rest = !line.ends_with(b"\n");
        line.clear();
    }
}
