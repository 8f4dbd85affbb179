//! The debugger's process, and the pairing of commands with their answers.

mod reading;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::pin::Pin;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::spawn_local;
use tokio::time::Instant;

use super::error::{Error, Result};
use super::messages::{Event, Reporter};
use super::transcript::Transcript;
use crate::source::gdb::mi::{Fields, Stream};

/// Reading a large library's symbols takes long too, so silence is reported and never ends a session.
const SILENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub fields: Fields,
    /// What the command printed, unless it was sent aloud.
    pub console: String,
}

/// An asynchronous record. The classes `context-created` and `context-destroyed` are ours, and
/// so is `aborted`: an error after `^running`.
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

impl Pending {
    /// The answer to a command that is not sent.
    pub fn refused(cause: &str) -> Self {
        let (answer, pending) = oneshot::channel();
        let _ = answer.send(Err(Error::refused(cause)));
        Self(pending)
    }
}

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
    /// `None` once it is closed.
    input: RefCell<Option<mpsc::UnboundedSender<String>>>,
    sent: RefCell<VecDeque<Sent>>,
    next_token: Cell<u64>,
    traffic: Notify,
    last_heard: Cell<Instant>,
    running: watch::Sender<bool>,
    /// Why the process ended, once it has.
    death: watch::Sender<Option<String>>,
    has_exited_well: Cell<bool>,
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
            input: RefCell::new(Some(input)),
            sent: RefCell::default(),
            next_token: Cell::new(1),
            traffic: Notify::new(),
            last_heard: Cell::new(Instant::now()),
            running: watch::Sender::new(false),
            death: watch::Sender::new(None),
            has_exited_well: Cell::new(false),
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
        if command.contains(['\n', '\r', '\0']) {
            return Pending::refused("A command must be a single line.");
        }
        let (answer, pending) = oneshot::channel();
        if let Some(input) = self.input.borrow().as_ref().filter(|_| !self.is_dead()) {
            let token = self.next_token.replace(self.next_token.get() + 1);
            let line = format!("{token}{command}\n");
            self.transcript.borrow_mut().record('>', line.as_bytes());
            // A broken pipe shows as the process's end.
            let _ = input.send(line);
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

    /// What was sent still arrives.
    pub fn close_input(&self) {
        self.input.take();
    }

    pub fn is_dead(&self) -> bool {
        self.death.borrow().is_some()
    }

    pub fn has_exited_well(&self) -> bool {
        self.has_exited_well.get()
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
