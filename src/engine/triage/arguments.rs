//! A kernel's arguments, with the names that the user's sources give them.

use crate::diagnosis::arguments;
use crate::engine::sources::Sources;
use crate::engine::{Fetched, Session, Sessions};
use crate::model::Argument;
use crate::source::GpuSource;
use crate::source::gdb::Scope;

impl Sessions {
    /// Of the focused thread's kernel. Without such a thread, of the kernel that faulted.
    pub fn arguments(&self, session: &Session) -> Fetched<Vec<Argument>> {
        let focused = session.last_view().and_then(|view| view.focus.gpu());
        let diagnosed = || {
            self.diagnosis(session.id)?
                .report
                .as_ref()?
                .as_ref()
                .ok()?
                .kernel
        };
        let kernel = focused.map(|thread| thread.kernel).or_else(diagnosed);
        kernel.map_or_else(Fetched::default, |it| session.arguments(it, &self.sources))
    }
}

impl Session {
    /// The ranges of global memory that the arguments can lead into.
    pub fn mapped(&self) -> Fetched<Vec<std::ops::Range<u64>>> {
        self.compute("mapped", Scope::Stop, |gpu| gpu.mapped())
    }

    pub(in crate::engine) fn arguments(
        &self,
        kernel: u64,
        sources: &Sources,
    ) -> Fetched<Vec<Argument>> {
        let Some(info) = self.info() else {
            return Fetched::default();
        };
        let source_text = sources.reader(&info.host);
        let read = move |gpu: &dyn GpuSource| arguments(gpu, kernel, &source_text);
        // A source that the user has located since gives them their names.
        self.compute(("arguments", kernel, sources.mappings()), Scope::Run, read)
    }
}
