//! What the engine tells its client, and the history of that.

use std::collections::VecDeque;
use std::sync::Arc;

use super::SessionId;
use crate::diagnosis::Report;
use crate::diagnosis::job::RankReport;
use crate::model::{Plan, Target};

const HISTORY: usize = 256;

#[derive(Clone, Debug)]
pub enum Event {
    /// Another folder has taken the open one's place, and is being read.
    FolderChosen,
    /// An attach lacks its process. With a pid or a name to look for.
    PickProcess(Box<Plan>, Option<String>),

    Started(SessionId),
    Stopped(SessionId),
    /// The diagnosis of its stop has a report, or a better one.
    Diagnosed(SessionId),
    Ended(SessionId),

    /// Not for a `postDebugTask`, which should leave the program's last words on the screen.
    TasksStarted,
    TasksFailed {
        has_problems: bool,
    },
    /// A configuration has passed its tasks, and starts now.
    Built,
    /// A run under compute-sanitizer is over.
    Sanitized {
        has_findings: bool,
    },

    /// What a triage is about to diagnose, with each folder replaced by its dumps.
    TriageListed(Result<Vec<Target>, String>),
    /// Where each of them comes from, in the same order.
    TriageOrigins(Arc<[RankReport]>),
    /// By its place in that list. They come in any order.
    Triaged(usize, Arc<Result<Report, String>>),

    /// A job is being read. `Engine::job` has what is known of it.
    JobChosen,

    Info(String),
    Warning(String),
    Error(String),
}

#[derive(Default)]
pub struct Events {
    list: VecDeque<Event>,
    /// How many at the end are new to the client.
    unread: usize,
}

impl Events {
    pub fn push(&mut self, event: Event) {
        self.list.push_back(event);
        self.unread += 1;
    }

    pub fn take(&mut self) -> Option<Event> {
        let event = self.list.get(self.list.len() - self.unread)?.clone();
        self.unread -= 1;
        Some(event)
    }

    pub fn history(&self) -> impl Iterator<Item = &Event> {
        self.list.range(self.list.len().saturating_sub(HISTORY)..)
    }

    /// Before each poll, so that a client who reads after every one loses nothing.
    pub fn forget_oldest(&mut self) {
        self.list.drain(..self.list.len().saturating_sub(HISTORY));
        self.unread = self.unread.min(self.list.len());
    }
}

#[test]
fn a_burst_is_read_whole_and_only_its_end_is_kept() {
    let mut events = Events::default();
    (0..1000).for_each(|number| events.push(Event::Info(number.to_string())));
    assert_eq!(std::iter::from_fn(|| events.take()).count(), 1000);
    events.forget_oldest();
    assert_eq!(events.list.len(), HISTORY);
    assert!(matches!(events.history().last(), Some(Event::Info(last)) if last == "999"));
    assert!(events.take().is_none());
}
