//! How a session gets an answer: from its debugger, or from its stop's [`GpuSource`].
//!
//! Each way gives the answer so far. Call it in every frame: a question that is no longer asked
//! is cancelled.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use super::{Session, Stop};
use crate::engine::backend::Backend;
use crate::engine::cache::{Fetched, Key, Moment};
use crate::engine::dump::DumpBackend;
use crate::model::View;
use crate::source::gdb::{Error, FAILED_INSIDE, FoundFrame, Query, Scope};
use crate::source::{GpuSource, SourceError, SourceResult};

/// While a typed command runs, every read fails at once. This keeps the window from spinning.
const BEFORE_ASKING_AGAIN: Duration = Duration::from_millis(200);

impl Session {
    /// What the GPU can be asked at this stop. Its calls block.
    pub fn source(&self) -> Option<Arc<dyn GpuSource>> {
        self.current_stop()?.source.clone()
    }

    /// Counts the writes and typed commands that reach that source. None reaches a dump.
    pub(in crate::engine) fn source_revision(&self) -> u64 {
        self.dump().map_or(self.revision, |_| 0)
    }

    /// Where the session reads a dump itself.
    pub(in crate::engine) fn dump(&self) -> Option<&DumpBackend> {
        match &self.backend {
            Backend::Dump(dump) => Some(dump),
            Backend::Debugger(..) => None,
        }
    }

    /// Whether some panel waits for an answer.
    pub fn is_reading(&self) -> bool {
        self.cache.is_waiting() || self.is_starting_debugger()
    }

    /// A dump's cuda-gdb starts when it is first asked.
    pub fn is_starting_debugger(&self) -> bool {
        (self.dump().and_then(DumpBackend::debugger)).is_some_and(|it| it.is_starting())
    }

    /// Asks the debugger.
    pub(in crate::engine) fn fetch<Q: Query>(&self, query: Q) -> Fetched<Q::Output> {
        self.fetch_if(true, query)
    }

    /// Like [`Self::fetch`], but starts nothing new unless `may_ask`.
    pub(in crate::engine) fn fetch_if<Q: Query>(
        &self,
        may_ask: bool,
        query: Q,
    ) -> Fetched<Q::Output> {
        let frame = may_ask.then(|| self.debuggers_frame()).flatten();
        let ask = |query, now: Moment| match &self.backend {
            Backend::Debugger(debugger, _) => {
                may_ask.then(|| debugger.ask(query, now.epoch, now.place))
            }
            Backend::Dump(dump) => {
                let frame = frame.as_ref()?;
                dump.ask(
                    query,
                    frame.fresh().map(Ok).or(frame.fresh_error().map(Err))?,
                )
            }
        };
        self.cache.fetch(query, Q::SCOPE, self.moment(), ask)
    }

    /// The selected frame of a dump, as its cuda-gdb knows it. This starts that cuda-gdb.
    pub(in crate::engine) fn debuggers_frame(&self) -> Option<Fetched<FoundFrame>> {
        let dump = self.dump()?;
        let find = |(), _| dump.find_frame();
        Some(self.cache.fetch((), Scope::Frame, self.moment(), find))
    }

    /// Asks the debugger, unless this is a dump that `from_dump` can read.
    pub(in crate::engine) fn read<Q: Query>(
        &self,
        query: Q,
        from_dump: impl FnOnce(&dyn GpuSource, &View) -> SourceResult<Q::Output> + Send + 'static,
    ) -> Fetched<Q::Output> {
        match self.dump() {
            Some(_) => self.compute_if(true, query, Q::SCOPE, from_dump),
            None => self.fetch(query),
        }
    }

    /// Does any work on the stop's GPU, on a thread of its own. `key` must hold all that the
    /// answer depends on, beyond its `scope`.
    pub(in crate::engine) fn compute<T: Send + 'static>(
        &self,
        key: impl Key,
        scope: Scope,
        work: impl FnOnce(&dyn GpuSource) -> SourceResult<T> + Send + 'static,
    ) -> Fetched<T> {
        self.compute_if(true, key, scope, |gpu, _| work(gpu))
    }

    /// Like [`Self::compute`], with the user's view. It starts nothing new unless `may_ask`.
    pub(in crate::engine) fn compute_if<T: Send + 'static>(
        &self,
        may_ask: bool,
        key: impl Key,
        scope: Scope,
        work: impl FnOnce(&dyn GpuSource, &View) -> SourceResult<T> + Send + 'static,
    ) -> Fetched<T> {
        let revision = self.source_revision();
        let moment = self.moment().map(|now| Moment { revision, ..now });
        self.cache.fetch(key, scope, moment, |_, _| {
            let (source, view) = (self.source().filter(|_| may_ask)?, self.view()?.clone());
            let (sender, answer) = tokio::sync::oneshot::channel();
            let wake = self.wake.clone();
            std::thread::spawn(move || {
                let work = std::panic::AssertUnwindSafe(|| work(&*source, &view));
                let result = match std::panic::catch_unwind(work) {
                    // The event that says why may have been drawn while this still ran, and
                    // then only another frame asks again.
                    Ok(Err(SourceError::Gone)) => {
                        drop(sender);
                        std::thread::sleep(BEFORE_ASKING_AGAIN);
                        return wake();
                    }
                    Ok(result) => result.map_err(Error::refused),
                    Err(_) => Err(Error::refused(FAILED_INSIDE)),
                };
                if sender.send(result).is_ok() {
                    wake();
                }
            });
            Some(answer)
        })
    }

    fn moment(&self) -> Option<Moment> {
        let Stop { epoch, view, .. } = self.current_stop()?;
        let depth = view.frames.len().saturating_sub(view.selected as usize);
        let call = (view.frame().map(|frame| &frame.function), depth);
        Some(Moment {
            run: self.runs,
            epoch: *epoch,
            revision: self.revision,
            place: view.place(),
            call: BuildHasherDefault::<DefaultHasher>::default().hash_one(call),
        })
    }
}
