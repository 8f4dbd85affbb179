//! Saying what went wrong: of a stop, and of many dumps or processes.

mod arguments;
mod batch;
mod declarations;
mod folder;
mod origin;
mod samples;
mod stop;

pub(super) use batch::{Batch, Inputs, diagnose};
pub use declarations::Declarations;
pub use folder::dumps_in;
pub(super) use samples::Sampling;
pub use stop::Diagnosis;

use super::{Fetched, Session};
use crate::diagnosis::{self, Drawing, Report};
use crate::engine::sources::Sources;
use crate::model::{Dim3, Focus, StopReason, Variable};
use crate::source::GpuSource;
use crate::source::gdb::Scope;
use crate::source::gdb::queries::Locals;

impl Session {
    /// `reported` is the thread that the stop named. `None` for a stop that the user asked for by
    /// a breakpoint or a step, and for the host's own troubles.
    pub fn diagnosis(&self, reported: Focus) -> Option<Fetched<Report>> {
        let reason = self.reason()?;
        let is_about_gpu = match reason {
            StopReason::Exception(_)
            | StopReason::Paused
            | StopReason::Attached
            | StopReason::Snapshot => true,
            StopReason::Signal { .. } => reported.gpu().is_some(),
            _ => false,
        };
        let reason = reason.clone();
        let work = move |gpu: &dyn GpuSource| diagnosis::diagnose(gpu, &reason, reported);
        is_about_gpu.then(|| self.compute(("diagnosis", reported), Scope::Stop, work))
    }

    /// Gives a failed assertion its text, where the GPU's memory did not: from what the program
    /// printed, else from the source.
    pub fn quote_assertion(&self, report: &mut Report, source: Option<&str>) {
        if let Some(finding) = report.finding.as_mut().filter(|it| it.lacks_assertion()) {
            let output = self.screen().screen().contents();
            // The first threads' lines may have scrolled away.
            let mut threads = finding.culprits.iter().map(|culprit| culprit.thread);
            let printed = threads.find_map(|thread| diagnosis::printed_assertion(&output, thread));
            finding.assertion = printed.or_else(|| {
                crate::text::outline::assertion_at(source?, finding.line.as_ref()?.line)
            });
        }
    }

    /// Who waits for what in one block, or in its cluster.
    pub fn waits(&self, kernel: u64, block: Dim3, sources: &Sources) -> Fetched<Drawing> {
        let (Some(info), Some(source)) = (self.info(), self.source()) else {
            return Fetched::default();
        };
        let source_text = sources.reader(&info.host);
        let draw = move |_: &dyn GpuSource| {
            diagnosis::draw_block(source, (kernel, block), &source_text, &false.into())
        };
        self.compute(
            ("waits", kernel, block, sources.mappings()),
            Scope::Stop,
            draw,
        )
    }

    /// What the debugger has said of failed CUDA calls, in order.
    pub fn api_errors(&self) -> Vec<String> {
        let lines = self.console().lines().iter();
        lines
            .filter_map(|line| diagnosis::api_error(&line.text))
            .map(str::to_owned)
            .collect()
    }

    /// How many shared libraries the program has loaded, and the latest.
    pub fn libraries(&self) -> (u32, &str) {
        let latest = self.libraries.last().map_or("", String::as_str);
        (self.libraries.len() as u32, latest)
    }

    /// The locals, if a panel has asked for them.
    pub fn locals_if_shown(&self) -> Fetched<Vec<Variable>> {
        self.fetch_if(false, Locals)
    }
}
