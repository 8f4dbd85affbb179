//! A result that follows its inputs, one computation at a time.

use std::sync::Arc;

use crate::host::{Job, Wake, background};

/// Up to this many elements take no time, and computing them at once saves a flicker.
const INSTANT: usize = 1 << 15;

/// Equal only to itself, so that comparing costs nothing.
pub struct ByIdentity<T>(pub Arc<T>);

impl<T> Clone for ByIdentity<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for ByIdentity<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

pub struct Computed<K, V> {
    wake: Wake,
    done: Option<(K, V)>,
    running: Option<Job<(K, V)>>,
}

pub struct Latest<'a, K, V> {
    pub key: &'a K,
    pub value: V,
    pub is_current: bool,
}

impl<K: Clone + PartialEq + Send + 'static, V: Clone + Send + 'static> Computed<K, V> {
    pub fn new(wake: &Wake) -> Self {
        Self {
            wake: wake.clone(),
            done: None,
            running: None,
        }
    }

    /// The newest result. Starts on the one for `key`, which covers this many `elements`.
    pub fn get(&mut self, key: K, elements: usize, make: fn(K) -> V) -> Option<Latest<'_, K, V>> {
        self.done = Job::finish(&mut self.running).or(self.done.take());
        if self.done.as_ref().is_none_or(|(done, _)| *done != key) {
            let key = key.clone();
            let work = move || (key.clone(), make(key));
            if elements <= INSTANT {
                (self.done, self.running) = (Some(work()), None);
            } else if self.running.is_none() {
                self.running = Some(background(self.wake.clone(), work));
            }
        }
        self.done.as_ref().map(|(done, value)| Latest {
            key: done,
            value: value.clone(),
            is_current: *done == key,
        })
    }
}
