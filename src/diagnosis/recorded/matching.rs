//! Which recorded launch a kernel on the GPU is, and so whether a record is a dump's at all.

use std::collections::HashSet;

use crate::diagnosis::arguments::parameter_bytes;
use crate::model::{Call, CallKind, HostStack, Kernel, Record, RecordedLaunch, RecordedProcess};
use crate::source::{GpuSource, Optional, SourceResult};
use crate::text::shorten_name;

/// A dump's time is in whole seconds, and the driver may take a while over it.
const SLACK_SECONDS: u64 = 600;
/// Enough of a dump's kernels to tell.
const MOST_KERNELS: usize = 8;

/// A kernel on the GPU, in the terms that a record has.
pub struct Resident {
    kernel: Kernel,
    symbol: String,
    arguments: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Match<'a> {
    /// The launch, or the graph's node.
    pub launch: &'a Call,
    /// What ran it: itself, or the graph's launch.
    pub cause: &'a Call,
}

impl Resident {
    pub fn read(gpu: &dyn GpuSource, kernel: &Kernel) -> SourceResult<Self> {
        let layout = gpu.layout(kernel.id).optional()?.unwrap_or_default();
        let arguments = parameter_bytes(gpu, kernel.id, &layout)?;
        Ok(Self {
            kernel: kernel.clone(),
            symbol: layout.symbol,
            arguments,
        })
    }

    fn has_name_and_shape(&self, launch: &RecordedLaunch) -> bool {
        let symbol = &launch.kernel.symbol;
        (symbol.is_empty() || self.symbol.is_empty() || *symbol == self.symbol)
            && (launch.grid, launch.block) == (self.kernel.grid, self.kernel.block)
    }

    /// What either side does not know is no difference. The padding between arguments is not copied.
    fn is(&self, launch: &RecordedLaunch) -> bool {
        let is_same = |range: std::ops::Range<usize>| {
            let both = launch
                .arguments
                .get(range.clone())
                .zip(self.arguments.get(range));
            both.is_none_or(|(recorded, own)| recorded == own)
        };
        let mut ranges = (launch.kernel.parameters.iter())
            .map(|it| it.offset as usize..it.offset as usize + it.size as usize);
        self.has_name_and_shape(launch) && ranges.all(is_same)
    }

    /// Whether an argument leads into memory that the record knows.
    fn points_into(&self, record: &Record) -> bool {
        let words = self.arguments.as_chunks().0.iter();
        words
            .map(|it| u64::from_le_bytes(*it))
            .any(|it| record.place(it).is_some())
    }

    fn among<'a>(
        &self,
        record: &'a Record,
        calls: impl Iterator<Item = &'a Call>,
    ) -> impl Iterator<Item = Match<'a>> {
        launches_of(record, calls).filter(|it| it.launch.launch().is_some_and(|it| self.is(it)))
    }

    /// The launches that were not seen to finish. Without any, the last that was.
    pub fn launches<'a>(&self, record: &'a Record) -> Vec<Match<'a>> {
        let open = Vec::from_iter(self.among(record, record.unfinished().into_iter()));
        if !open.is_empty() {
            return open;
        }
        let ran = record.calls.iter().rev().filter(|it| it.graph.is_none());
        Vec::from_iter(self.among(record, ran).next())
    }
}

/// The kernels that these calls ran, in order. A graph's later launches add nothing to its first.
pub fn launches_of<'a>(
    record: &'a Record,
    calls: impl Iterator<Item = &'a Call>,
) -> impl Iterator<Item = Match<'a>> {
    let mut graphs = HashSet::new();
    let calls = calls.filter(move |call| match call.kind {
        CallKind::GraphLaunch(graph) => graphs.insert(graph),
        _ => true,
    });
    calls.flat_map(|cause| {
        (record.launches_in(cause).into_iter()).map(move |launch| Match { launch, cause })
    })
}

/// Where a kernel was launched or captured, if its name and shape alone decide that. Reading its
/// arguments would cost each step of a live GPU a round trip.
pub fn launch_site(record: &Record, kernel: &Kernel) -> Option<HostStack> {
    let name = shorten_name(&kernel.name);
    let fits = |it: &RecordedLaunch| {
        (it.grid, it.block) == (kernel.grid, kernel.block)
            && it.kernel.short_name.split('<').next() == name.split('<').next()
    };
    let all = launches_of(record, record.unfinished().into_iter());
    let mut sites = all.filter(|it| it.launch.launch().is_some_and(fits));
    let first = &sites.next()?.launch.stack;
    sites
        .all(|it| it.launch.stack.users() == first.users())
        .then(|| first.clone())
}

/// Whether the process lived when the dump was taken.
pub fn is_of_its_time(gpu: &dyn GpuSource, process: &RecordedProcess) -> bool {
    let [started, last_call] = [process.started, process.last_call].map(|it| it / 1_000_000_000);
    (gpu.origin().map(|it| u64::from(it.seconds)))
        .is_none_or(|it| started <= it + 1 && last_call <= it + SLACK_SECONDS)
}

/// Whether a record is that of the process in a dump. `is_named` is whether their files' names agree.
pub fn belongs(gpu: &dyn GpuSource, record: &Record, is_named: bool) -> SourceResult<bool> {
    let state = gpu.state()?;
    let kernels = state.launches.iter().take(MOST_KERNELS);
    let kernels = kernels.map(|it| Resident::read(gpu, &it.kernel));
    let kernels: Vec<_> = kernels.collect::<SourceResult<_>>()?;
    let Some(origin) = gpu.origin() else {
        return Ok(kernels.iter().any(|kernel| {
            let mut launches = kernel
                .launches(record)
                .into_iter()
                .filter_map(|it| it.launch.launch());
            launches.any(|it| is_named || (!it.arguments.is_empty() && kernel.points_into(record)))
        }));
    };
    // A context's handle is an address on the heap, which differs from run to run.
    let has_context = |call: &Call| origin.contexts.iter().any(|it| it.0 == call.context);
    // The launch may have left the ring or the hooks, as a graph's update or a child kernel does.
    let fits = |it: &Resident| !it.launches(record).is_empty() || it.points_into(record);
    Ok(record.calls.iter().any(has_context) && (kernels.is_empty() || kernels.iter().any(fits)))
}
