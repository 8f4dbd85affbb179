//! The cuda-gdb beside a dump. It starts when it is first asked, and its end is not the session's.

use std::cell::RefCell;
use std::sync::Arc;

use super::open::OpenDump;
use super::view::DumpView;
use crate::model::{Ending, Place, Target};
use crate::source::gdb::{
    Answer, Backend, Error, Event, FindFrame, FoundFrame, Query, Request, Setup,
};

const NEEDS: &str = "Variables, expressions and the console need cuda-gdb.";

enum State {
    Unwanted,
    Starting(Backend),
    /// With the epoch of its one stop.
    Ready(Backend, u64),
    Unavailable(String),
}

pub struct Debugger {
    setup: Setup,
    dump: Arc<OpenDump>,
    state: RefCell<State>,
}

impl Debugger {
    pub fn new(setup: Setup, dump: Arc<OpenDump>) -> Self {
        Self {
            setup,
            dump,
            state: RefCell::new(State::Unwanted),
        }
    }

    fn start(&self) -> State {
        match self.dump.gpu.path_for_debugger() {
            Ok(path) => {
                let mut setup = self.setup.clone();
                setup.plan.target = Target::Dump(path);
                State::Starting(Backend::start(setup))
            }
            Err(cause) => State::Unavailable(format!("{NEEDS} {cause}")),
        }
    }

    /// `None` while it starts. Its events wake the caller, who then asks again.
    pub fn ask<Q: Query>(&self, query: Q, place: Place) -> Option<Answer<Q::Output>> {
        let mut state = self.state.borrow_mut();
        if matches!(*state, State::Unwanted) {
            *state = self.start();
        }
        match &*state {
            State::Unwanted | State::Starting(_) => None,
            State::Ready(backend, epoch) => Some(backend.ask(query, *epoch, place)),
            State::Unavailable(cause) => Some(self.refuse(cause)),
        }
    }

    /// Asks which of its frames is the selected one.
    pub fn find_frame(&self, shown: &DumpView) -> Option<Answer<FoundFrame>> {
        self.ask(
            FindFrame::of(&shown.view, shown.has_variables),
            shown.view.place(),
        )
    }

    pub fn refuse<T>(&self, cause: &str) -> Answer<T> {
        let (sender, answer) = tokio::sync::oneshot::channel();
        let _ = sender.send(Err(Error::refused(cause)));
        (self.setup.wake)();
        answer
    }

    pub fn request(&self, request: Request) {
        if let State::Ready(backend, epoch) = &*self.state.borrow() {
            backend.request(*epoch, request);
        }
    }

    pub fn next_event(&mut self) -> Option<Event> {
        let state = self.state.get_mut();
        let (State::Starting(backend) | State::Ready(backend, _)) = state else {
            return None;
        };
        let event = backend.next_event()?;
        *state = match (std::mem::replace(state, State::Unwanted), &event) {
            (State::Starting(backend), Event::Stopped { epoch, .. }) => {
                State::Ready(backend, *epoch)
            }
            (_, Event::Ended(Ending::Failed(cause))) => {
                State::Unavailable(format!("{NEEDS} {cause}"))
            }
            (_, Event::Ended(_)) => State::Unavailable(format!("{NEEDS} It has ended.")),
            (same, _) => same,
        };
        Some(event)
    }

    pub fn is_starting(&self) -> bool {
        matches!(*self.state.borrow(), State::Starting(_))
    }

    pub fn is_running(&self) -> bool {
        matches!(*self.state.borrow(), State::Starting(_) | State::Ready(..))
    }

    /// Why it gives no answers, once that is known.
    pub fn failure(&self) -> Option<String> {
        match &*self.state.borrow() {
            State::Unavailable(cause) => Some(cause.clone()),
            _ => None,
        }
    }

    pub fn end(&mut self) {
        if let State::Starting(backend) | State::Ready(backend, _) = self.state.get_mut() {
            backend.end();
        }
    }
}
