//! A thread's history, retraced in the background.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Fetched, Session, SessionId, Sessions};
use crate::diagnosis::retrace::{History, Retracer};
use crate::host::{Job, background};
use crate::model::{GpuThread, Instruction};
use crate::source::GpuSource;
use crate::source::gdb::Scope;

type Outcome = Result<Rc<History>, String>;

/// Keeps one stop's code and memory, and the history that was last asked for.
#[derive(Default)]
pub struct HistoryReader {
    retracer: Option<((SessionId, u64, u64), Arc<Retracer>)>,
    run: Option<Run>,
}

struct Run {
    thread: GpuThread,
    job: Job<Result<History, String>>,
    is_cancelled: Arc<AtomicBool>,
    outcome: Option<Outcome>,
}

impl Drop for Run {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

impl HistoryReader {
    /// `None` until it is there. Asking for another thread cancels the work on this one.
    pub fn read(
        &mut self,
        sessions: &Sessions,
        session: &Session,
        thread: GpuThread,
    ) -> Option<Outcome> {
        // A typed command can have cut its reads short.
        let stop = (session.id, session.epoch()?, session.source_revision());
        if self
            .retracer
            .as_ref()
            .is_none_or(|(known, _)| *known != stop)
        {
            let Some(source) = session.source() else {
                return Some(Err("This debugger cannot read the GPU.".to_owned()));
            };
            (self.retracer, self.run) = (Some((stop, Arc::new(Retracer::new(source)))), None);
        }
        self.run.take_if(|run| run.thread != thread);
        if self.run.is_none() {
            let retracer = self.retracer.as_ref()?.1.clone();
            let arguments = session.arguments(thread.kernel, &sessions.sources);
            if arguments.is_stale {
                return None;
            }
            retracer.name_arguments(
                thread.kernel,
                arguments.fresh().cloned().unwrap_or_default(),
            );
            let is_cancelled = Arc::new(AtomicBool::new(false));
            let flag = is_cancelled.clone();
            let job = background(sessions.wake.clone(), move || {
                retracer.history(thread, &flag)
            });
            self.run = Some(Run {
                thread,
                job,
                is_cancelled,
                outcome: None,
            });
        }
        let run = self.run.as_mut()?;
        if let Some(result) = run.job.take() {
            run.outcome = Some(result.map(Rc::new));
        }
        run.outcome.clone()
    }
}

impl Session {
    /// The function around an address that a history leads to.
    pub fn code_at(&self, kernel: u64, address: u64) -> Fetched<Vec<Instruction>> {
        let read = move |gpu: &dyn GpuSource| Ok(gpu.code(kernel, address)?.to_vec());
        self.compute(("code", kernel, address), Scope::Stop, read)
    }
}
