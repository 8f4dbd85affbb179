//! The debugger's process, and the pairing of commands with their answers.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::os::unix::process::ExitStatusExt;
use std::pin::Pin;
use std::process::{Command, ExitStatus, Stdio};
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::spawn_local;
use tokio::time::{Instant, timeout};

use super::error::{Error, Result};
use super::messages::{Event, Reporter, Voice};
use super::transcript::Transcript;
use crate::mi::{self, Fields, Outcome, ParseError, Record, Stream};

/// Reading a large library's symbols takes long too, so silence is reported and never ends a session.
const SILENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub fields: Fields,
    /// What the command printed, unless it was sent aloud.
    pub console: String,
}

/// An asynchronous record. The class `aborted` is ours: an error after `^running`.
#[derive(Debug)]
pub struct Notice {
    pub class: String,
    pub fields: Fields,
    /// How gdb announced a stop. It goes to the console only if the user sees that stop.
    pub announcement: String,
}

pub type Notices = mpsc::UnboundedReceiver<Notice>;

/// Takes the text of `&` and `@` records, and returns whether it was the program's output.
pub type OutputFilter = Box<dyn Fn(Stream, &str) -> bool>;

/// Hears the text of every `&` record and of every error.
pub type Listener = Box<dyn Fn(&str)>;

/// The answer to a command that is already on its way, whether or not this is awaited.
pub struct Pending(oneshot::Receiver<Result<Reply>>);

impl Future for Pending {
    type Output = Result<Reply>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let answer = Pin::new(&mut self.0).poll(context);
        answer.map(|answer| answer.unwrap_or(Err(Error::Gone)))
    }
}

struct Sent {
    token: u64,
    command: String,
    /// `None` when its output goes to the console panel.
    printed: Option<String>,
    answer: oneshot::Sender<Result<Reply>>,
}

pub struct Connection {
    input: mpsc::UnboundedSender<String>,
    sent: RefCell<VecDeque<Sent>>,
    next_token: Cell<u64>,
    traffic: Notify,
    last_heard: Cell<Instant>,
    running: watch::Sender<bool>,
    /// Why the process ended, once it has.
    death: watch::Sender<Option<String>>,
    pid: Option<Pid>,
    transcript: RefCell<Transcript>,
    announcement: RefCell<String>,
    output_filter: RefCell<Option<OutputFilter>>,
    complaint_listener: RefCell<Option<Listener>>,
    reporter: Reporter,
}

impl Connection {
    pub fn open(
        command: Command,
        transcript: Transcript,
        reporter: Reporter,
    ) -> std::io::Result<(Rc<Self>, Notices)> {
        let mut child = tokio::process::Command::from(command)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            // Ctrl+C in the shell that started us is not for the debugger.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let (input, lines) = mpsc::unbounded_channel();
        let (notify, notices) = mpsc::unbounded_channel();
        let connection = Rc::new(Self {
            input,
            sent: RefCell::default(),
            next_token: Cell::new(1),
            traffic: Notify::new(),
            last_heard: Cell::new(Instant::now()),
            running: watch::Sender::new(false),
            death: watch::Sender::new(None),
            pid: child.id().and_then(|pid| Pid::from_raw(pid as i32)),
            transcript: RefCell::new(transcript),
            announcement: RefCell::default(),
            output_filter: RefCell::default(),
            complaint_listener: RefCell::default(),
            reporter,
        });
        spawn_local(write_lines(child.stdin.take(), lines));
        spawn_local(connection.clone().listen(child, notify));
        spawn_local(connection.clone().report_silence());
        Ok((connection, notices))
    }

    /// Sends a command now. Commands run in the order of these calls.
    pub fn send(&self, command: impl Into<String>) -> Pending {
        self.enqueue(command.into(), Some(String::new()))
    }

    /// The same, with what it prints going to the console panel.
    pub fn send_aloud(&self, command: impl Into<String>) -> Pending {
        self.enqueue(command.into(), None)
    }

    fn enqueue(&self, command: String, printed: Option<String>) -> Pending {
        let (answer, pending) = oneshot::channel();
        if command.contains(['\n', '\r', '\0']) {
            let _ = answer.send(Err(Error::refused("A command must be a single line.")));
        } else if self.death.borrow().is_none() {
            let token = self.next_token.replace(self.next_token.get() + 1);
            let line = format!("{token}{command}\n");
            self.transcript.borrow_mut().record('>', line.as_bytes());
            // A broken pipe shows as the process's end.
            let _ = self.input.send(line);
            let mut sent = self.sent.borrow_mut();
            if sent.is_empty() {
                self.last_heard.set(Instant::now());
                self.traffic.notify_waiters();
            }
            sent.push_back(Sent {
                token,
                command,
                printed,
                answer,
            });
        }
        Pending(pending)
    }

    pub fn filter_output(&self, filter: OutputFilter) {
        self.output_filter.replace(Some(filter));
    }

    pub fn on_complaint(&self, listener: Listener) {
        self.complaint_listener.replace(Some(listener));
    }

    /// Whether the program runs, as of the last line read: that can be ahead of the notices.
    pub fn is_running(&self) -> bool {
        *self.running.borrow()
    }

    pub async fn until_stopped(&self) {
        let _ = self.running.subscribe().wait_for(|running| !running).await;
    }

    pub async fn until_unanswered_below(&self, limit: usize) {
        while self.sent.borrow().len() >= limit {
            self.traffic.notified().await;
        }
    }

    /// Waits for the process to end, and says why it did.
    pub async fn death(&self) -> String {
        let mut death = self.death.subscribe();
        let cause = death.wait_for(Option::is_some).await;
        cause
            .ok()
            .and_then(|cause| cause.clone())
            .unwrap_or_default()
    }

    /// Signals the debugger with its helpers, such as NVIDIA's wrapper script and nvdisasm.
    pub fn signal(&self, signal: Signal) {
        if let (Some(pid), None) = (self.pid, &*self.death.borrow()) {
            let _ = rustix::process::kill_process_group(pid, signal);
        }
    }

    async fn listen(self: Rc<Self>, mut child: Child, notify: mpsc::UnboundedSender<Notice>) {
        let mut unfinished = Vec::new();
        let output = each_line(child.stdout.take(), |line| {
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
        let errors = each_line(child.stderr.take(), |line| {
            self.print(Voice::Warning, &String::from_utf8_lossy(line));
        });
        let reading = futures_util::future::join(output, errors);
        tokio::pin!(reading);
        let status = tokio::select! {
            _ = &mut reading => child.wait().await,
            status = child.wait() => {
                // A child of the debugger can hold the pipes open.
                let _ = timeout(Duration::from_millis(200), reading).await;
                status
            }
        };
        self.death.send_replace(Some(self.describe_death(status)));
        self.running.send_replace(false);
        self.sent.borrow_mut().clear();
        self.traffic.notify_waiters();
    }

    fn describe_death(&self, status: std::io::Result<ExitStatus>) -> String {
        let how = match status {
            Ok(status) if status.signal().is_some() => format!("crashed ({status})"),
            Ok(status) => format!("ended ({status})"),
            Err(error) => format!("was lost ({error})"),
        };
        let sent = self.sent.borrow();
        let during = sent.front().map(|sent| format!(" during {}", sent.command));
        let transcript = self.transcript.borrow();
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
            let announcement = (class == "stopped")
                .then(|| self.announcement.take())
                .unwrap_or_default();
            drop(notify.send(Notice {
                class,
                fields,
                announcement,
            }));
        };
        match record {
            Record::Prompt => {}
            Record::Stream(stream, text) => self.receive_text(stream, &text),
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
            None if stream == Stream::Log => self.print(Voice::Warning, text),
            None if is_announcing => {
                self.transcript.borrow_mut().overhear(text);
                self.announcement.borrow_mut().push_str(text);
            }
            None => self.print(Voice::Debugger, text),
        }
    }

    fn is_announcing(&self, text: &str) -> bool {
        let has_begun = text.starts_with('\n') || text.starts_with("[Switching");
        let is_answer = !self.sent.borrow().is_empty();
        self.is_running() && !is_answer && (has_begun || !self.announcement.borrow().is_empty())
    }

    /// Output of `shell` and the like, or an answer that cannot be read.
    fn receive_other(&self, line: &[u8], error: ParseError) {
        let text = String::from_utf8_lossy(line);
        let token = text
            .split_once('^')
            .and_then(|(token, _)| token.parse().ok());
        match self.take_sent(token) {
            Some(sent) => {
                let error = Error::refused(error).during("Cannot read the debugger's answer");
                let _ = sent.answer.send(Err(error));
            }
            None => self.print(Voice::Debugger, &text),
        }
    }

    fn print(&self, voice: Voice, text: &str) {
        self.transcript.borrow_mut().overhear(text);
        self.reporter.say(voice, text);
    }

    async fn report_silence(self: Rc<Self>) {
        let mut reported = false;
        loop {
            let oldest = self.sent.borrow().front().map(|sent| sent.command.clone());
            let is_waiting = oldest.is_some();
            let unanswered = oldest.filter(|_| self.last_heard.get().elapsed() >= SILENCE);
            if unanswered.is_some() != reported {
                reported = !reported;
                self.reporter.send(Event::Silent(unanswered));
            }
            match is_waiting {
                true => tokio::time::sleep(Duration::from_millis(250)).await,
                false => self.traffic.notified().await,
            }
        }
    }
}

fn answer(sent: Sent, outcome: Outcome, fields: Fields) {
    let result = match outcome {
        Outcome::Error => Err(Error::refused(
            fields.text("msg").unwrap_or("failed").trim(),
        )),
        _ => Ok(Reply {
            fields,
            console: sent.printed.unwrap_or_default(),
        }),
    };
    // Nobody waits for the answer to a query that was dropped.
    let _ = sent.answer.send(result);
}

async fn write_lines(input: Option<ChildStdin>, mut lines: mpsc::UnboundedReceiver<String>) {
    let Some(mut input) = input else { return };
    let mut batch = Vec::new();
    while lines.recv_many(&mut batch, 256).await > 0 {
        if input.write_all(batch.concat().as_bytes()).await.is_err() {
            return;
        }
        batch.clear();
    }
}

async fn each_line(source: Option<impl AsyncRead + Unpin>, mut take: impl FnMut(&[u8])) {
    let Some(source) = source else { return };
    let mut reader = BufReader::with_capacity(1 << 16, source);
    let mut line = Vec::new();
    while matches!(reader.read_until(b'\n', &mut line).await, Ok(1..)) {
        take(&line);
        line.clear();
    }
}
