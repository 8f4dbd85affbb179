//! Slow work away from the window's thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How often a wait looks whether it should give up.
pub(super) const POLL: Duration = Duration::from_millis(25);

/// Asks the window to repaint.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

/// A flag that tells slow work to give up. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Work on a thread of its own. Dropping it discards the result, but does not stop the work.
#[derive(Debug)]
pub struct Job<T>(Arc<Mutex<Option<T>>>);

impl<T> Job<T> {
    /// The result, once.
    pub fn take(&self) -> Option<T> {
        lock(&self.0).take()
    }

    /// The result of the job in `slot`, which is empty from then on.
    pub fn finish(slot: &mut Option<Self>) -> Option<T> {
        slot.as_ref()?.take().inspect(|_| *slot = None)
    }
}

/// Starts `job`, and calls `wake` when its result can be taken.
pub fn background<T: Send + 'static>(
    wake: Wake,
    job: impl FnOnce() -> T + Send + 'static,
) -> Job<T> {
    let slot = Arc::new(Mutex::new(None));
    let handle = Job(slot.clone());
    std::thread::spawn(move || {
        let result = job();
        *lock(&slot) = Some(result);
        wake();
    });
    handle
}

/// For data that a panic cannot leave half changed.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
