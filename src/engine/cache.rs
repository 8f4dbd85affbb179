//! Answers to queries, each stamped with the stop and the place that it is true for.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use tokio::sync::oneshot::error::TryRecvError;

use crate::model::{Focus, Place};
use crate::source::gdb::{Answer, Scope};

/// What a panel gets for a query, at once.
#[derive(Debug)]
pub struct Fetched<T> {
    pub value: Option<Rc<T>>,
    pub error: Option<String>,
    /// The value or error is of an earlier stop or another place: show it dimmed, or not at all.
    pub is_stale: bool,
    /// The answer at the last stop before this one, for the same thread and function.
    pub previous: Option<Rc<T>>,
}

impl<T> Fetched<T> {
    /// The value, only if it is true here and now.
    pub fn fresh(&self) -> Option<&T> {
        self.value.as_deref().filter(|_| !self.is_stale)
    }

    pub fn fresh_error(&self) -> Option<&str> {
        self.error.as_deref().filter(|_| !self.is_stale)
    }
}

/// Nothing yet.
impl<T> Default for Fetched<T> {
    fn default() -> Self {
        Self {
            value: None,
            error: None,
            is_stale: true,
            previous: None,
        }
    }
}

impl<T> Clone for Fetched<T> {
    fn clone(&self) -> Self {
        Self {
            value: self.value.clone(),
            error: self.error.clone(),
            is_stale: self.is_stale,
            previous: self.previous.clone(),
        }
    }
}

/// The session's present, as far as answers depend on it.
#[derive(Clone, Copy)]
pub struct Moment {
    /// Counts the resumes that can load other code.
    pub run: u64,
    pub epoch: u64,
    /// Counts writes to the program within a stop.
    pub revision: u64,
    pub place: Place,
    /// Tells one function call from another: the same for the same function at the same depth.
    pub call: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Stamp {
    time: u64,
    revision: u64,
    frame: u32,
    subject: (Option<Focus>, u64),
}

impl Moment {
    fn stamp(self, scope: Scope) -> Stamp {
        let stop = Stamp {
            time: self.epoch,
            revision: self.revision,
            ..Stamp::default()
        };
        match scope {
            Scope::Run => Stamp {
                time: self.run,
                ..Stamp::default()
            },
            Scope::Stop => stop,
            Scope::Frame => Stamp {
                frame: self.place.frame,
                subject: (Some(self.place.focus), self.call),
                ..stop
            },
        }
    }
}

struct Entry<T> {
    fetched: Fetched<T>,
    stamp: Option<Stamp>,
    asked: Option<(Stamp, Answer<T>)>,
    /// The sweep in which it was last wanted.
    wanted: u64,
}

impl<T> Entry<T> {
    fn receive(&mut self) {
        let Some((stamp, answer)) = &mut self.asked else {
            return;
        };
        let result = match answer.try_recv() {
            Ok(result) => result,
            Err(TryRecvError::Empty) => return,
            Err(TryRecvError::Closed) => return self.asked = None,
        };
        let old = self.fetched.value.take();
        match self.stamp {
            Some(before) if before.subject != stamp.subject => self.fetched.previous = None,
            Some(before) if before.time != stamp.time => self.fetched.previous = old,
            _ => {}
        }
        self.fetched.error = result.as_ref().err().map(ToString::to_string);
        self.fetched.value = result.ok().map(Rc::new);
        self.stamp = Some(*stamp);
        self.asked = None;
    }
}

/// Names a question. Equal ones share one answer.
pub trait Key: Clone + Eq + Hash + 'static {}

impl<K: Clone + Eq + Hash + 'static> Key for K {}

/// The entries of one type of question.
trait Entries: Any {
    fn sweep(&mut self, cancel_before: u64, forget_before: u64);
    fn is_waiting(&self) -> bool;
}

impl<K: Key, T: 'static> Entries for HashMap<K, Entry<T>> {
    fn sweep(&mut self, cancel_before: u64, forget_before: u64) {
        self.retain(|_, entry| {
            entry.receive();
            if entry.wanted < cancel_before {
                entry.asked = None;
            }
            entry.wanted >= forget_before
        });
    }

    fn is_waiting(&self) -> bool {
        self.values().any(|entry| entry.asked.is_some())
    }
}

#[derive(Default)]
pub struct Cache {
    by_type: RefCell<HashMap<TypeId, Box<dyn Entries>>>,
    sweeps: u64,
    sweep_of_last_stop: u64,
}

impl Cache {
    /// Without a moment the program is not stopped, and whatever is known is stale.
    pub fn fetch<K: Key, T: 'static>(
        &self,
        query: K,
        scope: Scope,
        moment: Option<Moment>,
        ask: impl FnOnce(K, Moment) -> Option<Answer<T>>,
    ) -> Fetched<T> {
        let mut by_type = self.by_type.borrow_mut();
        let new_entries = || Box::new(HashMap::<K, Entry<T>>::new()) as Box<dyn Entries>;
        let entries: &mut dyn Any = by_type
            .entry(TypeId::of::<(K, T)>())
            .or_insert_with(new_entries)
            .as_mut();
        let Some(entries) = entries.downcast_mut::<HashMap<K, Entry<T>>>() else {
            unreachable!("entries are found by their type");
        };
        let entry = entries.entry(query.clone()).or_insert_with(|| Entry {
            fetched: Fetched::default(),
            stamp: None,
            asked: None,
            wanted: 0,
        });
        entry.wanted = self.sweeps;
        entry.receive();
        let now = moment.map(|moment| moment.stamp(scope));
        entry.fetched.is_stale = now.is_none() || entry.stamp != now;
        if !entry.fetched.is_stale {
            entry.asked = None;
        } else if let Some((moment, now)) = moment.zip(now)
            && entry.asked.as_ref().is_none_or(|(asked, _)| *asked != now)
        {
            entry.asked = ask(query, moment).map(|answer| (now, answer));
        }
        entry.fetched.clone()
    }

    /// Drops this type's other answers now, for those that are too large to wait for a stop.
    pub fn retain<K: Key, T: 'static>(&self, keep: impl Fn(&K) -> bool) {
        let mut by_type = self.by_type.borrow_mut();
        let entries = by_type
            .get_mut(&TypeId::of::<(K, T)>())
            .map(|it| it.as_mut() as &mut dyn Any);
        if let Some(entries) = entries.and_then(|it| it.downcast_mut::<HashMap<K, Entry<T>>>()) {
            entries.retain(|query, _| keep(query));
        }
    }

    /// Once a frame: takes the answers in, and cancels what the last frames did not ask for.
    pub fn sweep(&mut self) {
        self.sweeps += 1;
        self.sweep_entries(0);
    }

    /// Forgets what nothing asked for during the whole last stop.
    pub fn on_stop(&mut self) {
        self.sweep_entries(self.sweep_of_last_stop);
        self.sweep_of_last_stop = self.sweeps;
    }

    fn sweep_entries(&mut self, forget_before: u64) {
        for entries in self.by_type.get_mut().values_mut() {
            entries.sweep(self.sweeps.saturating_sub(2), forget_before);
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.by_type
            .borrow()
            .values()
            .any(|entries| entries.is_waiting())
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    fn moment(epoch: u64, thread: u32) -> Moment {
        Moment {
            run: 0,
            epoch,
            revision: 0,
            place: Focus::Host(thread).at_frame(0),
            call: 0,
        }
    }

    type Reply = oneshot::Sender<Result<Vec<String>, crate::source::gdb::Error>>;

    fn fetch(cache: &Cache, moment: Moment) -> (Fetched<Vec<String>>, Option<Reply>) {
        let mut reply = None;
        let fetched = cache.fetch((), Scope::Frame, Some(moment), |_, _| {
            let (sender, answer) = oneshot::channel();
            reply = Some(sender);
            Some(answer)
        });
        (fetched, reply)
    }

    fn answer(cache: &Cache, moment: Moment, text: &str) -> Fetched<Vec<String>> {
        fetch(cache, moment)
            .1
            .unwrap()
            .send(Ok(vec![text.into()]))
            .unwrap();
        fetch(cache, moment).0
    }

    #[test]
    fn an_answer_is_fresh_only_for_the_place_it_was_asked_at() {
        let cache = Cache::default();
        let (_, late) = fetch(&cache, moment(1, 1));
        late.unwrap().send(Ok(vec!["thread 1".into()])).unwrap();
        let (other_thread, asked_again) = fetch(&cache, moment(1, 2));
        assert!(other_thread.value.is_some() && other_thread.fresh().is_none());
        assert!(asked_again.is_some());
    }

    #[test]
    fn changes_are_measured_against_the_same_thread_only() {
        let cache = Cache::default();
        answer(&cache, moment(1, 1), "a");
        assert_eq!(*answer(&cache, moment(2, 1), "b").previous.unwrap(), ["a"]);
        assert!(answer(&cache, moment(3, 2), "c").previous.is_none());
    }

    #[test]
    fn a_query_that_is_no_longer_wanted_is_cancelled() {
        let mut cache = Cache::default();
        let reply = fetch(&cache, moment(1, 1)).1.unwrap();
        cache.sweep();
        assert!(!reply.is_closed());
        cache.sweep();
        cache.sweep();
        assert!(reply.is_closed());
    }
}
