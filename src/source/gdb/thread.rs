//! One backend's life, from finding the debugger to its end.

use std::rc::Rc;
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::connection::Connection;
use super::control::Control;
use super::error::{Error, FAILED_INSIDE, Result};
use super::gpu_source::{Channel, GdbSource};
use super::messages::{Event, Kind, Reporter, Request, Setup};
use super::prepare::prepare;
use super::query::{self, Answer, Query, Read};
use super::server::Health;
use super::shutdown;
use super::start::Start;
use super::transcript::Transcript;
use crate::host::Cancel;
use crate::model::{Ending, Focus, Place, StopReason};

/// Dropping it ends the session, and waits until the debugger is gone.
pub struct Backend {
    requests: mpsc::UnboundedSender<(u64, Request)>,
    channel: Channel,
    events: std::sync::mpsc::Receiver<Event>,
    end: Option<oneshot::Sender<()>>,
    cancel: Cancel,
    thread: Option<JoinHandle<()>>,
}

struct Inbox {
    requests: mpsc::UnboundedReceiver<(u64, Request)>,
    reads: mpsc::UnboundedReceiver<Read>,
    end: oneshot::Receiver<()>,
    cancel: Cancel,
}

impl Backend {
    pub fn start(setup: Setup) -> Self {
        let (requests, requests_in) = mpsc::unbounded_channel();
        let (reads, reads_in) = mpsc::unbounded_channel();
        let (events_out, events) = std::sync::mpsc::channel();
        let (end, end_in) = oneshot::channel();
        let cancel = Cancel::default();
        let inbox = Inbox {
            requests: requests_in,
            reads: reads_in,
            end: end_in,
            cancel: cancel.clone(),
        };
        let reporter = Reporter {
            events: events_out,
            wake: setup.wake.clone(),
        };
        let thread = std::thread::spawn(move || {
            let work = std::panic::AssertUnwindSafe(|| run(setup, inbox, &reporter));
            let ending = match std::panic::catch_unwind(work) {
                Ok(Ok(ending)) => ending,
                Ok(Err(Error::Cancelled)) => Ending::Stopped,
                Ok(Err(error)) => Ending::Failed(error.to_string()),
                Err(_) => Ending::Failed(FAILED_INSIDE.into()),
            };
            reporter.send(Event::Ended(ending));
        });
        Self {
            requests,
            channel: Channel::new(reads),
            events,
            end: Some(end),
            cancel,
            thread: Some(thread),
        }
    }

    /// A backend that has ended takes no requests, and its last event says so.
    pub fn request(&self, epoch: u64, request: Request) {
        let _ = self.requests.send((epoch, request));
    }

    pub fn ask<Q: Query>(&self, query: Q, epoch: u64, place: Place) -> Answer<Q::Output> {
        let (read, answer) = Read::new(query, epoch, place);
        let _ = self.channel.reads.send(read);
        answer
    }

    /// The GPU at the stop of this epoch, which named the thread `reported`.
    pub fn source(&self, epoch: u64, reason: &StopReason, reported: Focus) -> GdbSource {
        GdbSource::new(self.channel.clone(), epoch, reason.clone(), reported)
    }

    pub fn next_event(&self) -> Option<Event> {
        self.events.try_recv().ok()
    }

    /// Ends a launched program, or detaches from an attached one.
    pub fn end(&mut self) {
        self.cancel.cancel();
        self.end = None;
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        self.end();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn run(setup: Setup, inbox: Inbox, reporter: &Reporter) -> Result<Ending> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let ending = tokio::task::LocalSet::new().block_on(&runtime, debug(setup, inbox, reporter));
    runtime.shutdown_timeout(Duration::from_secs(2));
    ending
}

async fn debug(setup: Setup, mut inbox: Inbox, reporter: &Reporter) -> Result<Ending> {
    let preparing = tokio::task::spawn_blocking({
        let (cancel, reporter) = (inbox.cancel.clone(), reporter.clone());
        move || prepare(setup, cancel, &reporter)
    });
    let prepared = tokio::select! {
        prepared = preparing => prepared.map_err(Error::refused)??,
        _ = &mut inbox.end => return Ok(Ending::Stopped),
    };
    let transcript = Transcript::new(&prepared.setup.plan, reporter);
    let (command, _running) = prepared.host.start(&prepared.debugger);
    let (connection, notices) =
        Connection::open(command, transcript, reporter.clone()).map_err(|error| {
            let debugger = prepared.debugger.program.display();
            Error::from(error).during(format_args!("Cannot start {debugger}"))
        })?;
    let (kind, host, repair) = (
        prepared.kind,
        prepared.host.clone(),
        prepared.repair.clone(),
    );
    let health = Health::of(&host, prepared.link.as_ref());
    let mut start = Start::new(prepared, reporter.clone());
    let mut control = None;
    // The debugger may then blame what it reads, say nothing, or crash.
    let has_lost_server = |it: &mut Control| kind == Kind::Server && it.has_lost_process();
    let session = async {
        let gdb = start.greet(Rc::clone(&connection)).await?;
        tokio::task::spawn_local(query::serve(gdb.clone(), inbox.reads));
        let control = control.insert(Control::new(
            gdb,
            notices,
            inbox.requests,
            start.processes(),
        ));
        start.begin(control).await?;
        match control.serve().await {
            Err(_) | Ok(Ending::Stopped) if has_lost_server(control) => Err(Error::ServerLost),
            ending => ending,
        }
    };
    let outcome = tokio::select! {
        outcome = session => outcome.map(Some),
        _ = &mut inbox.end => Ok(None),
        lost = health.until_lost() => Err(lost),
    };
    let outcome = match outcome {
        Err(Error::Gone) if control.as_mut().is_some_and(has_lost_server) => Err(Error::ServerLost),
        Err(Error::Gone) => Err(Error::Refused(connection.death().await)),
        other => other,
    };
    start.stop_reading();
    let mut outcome = health.blame(outcome, &connection).await;
    match (&repair, &mut control) {
        // Behind a link that is lost, the guard detaches by itself.
        (Some(repair), Some(control)) if host.lost().is_none() => {
            if let Err(verdict) = shutdown::detach(&connection, control, repair).await {
                outcome = Err(Error::Refused(verdict));
            }
        }
        _ => shutdown::end(&connection, control.as_mut(), kind == Kind::Server).await,
    }
    let outcome = outcome.map_err(|error| start.explain(error));
    start.finish();
    Ok(outcome?.unwrap_or(match kind {
        Kind::Attached => Ending::Detached,
        _ => Ending::Stopped,
    }))
}
