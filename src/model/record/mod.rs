//! What the flight recorder saw a process do.

mod allocation;
mod call;
mod stack;

use std::ops::Range;
use std::path::PathBuf;

use super::DEVICE_PAGE;
pub use allocation::*;
pub use call::*;
pub use stack::*;

/// A record's header. Times are nanoseconds since 1970, by the clock of its machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordedProcess {
    pub host: String,
    pub pid: u32,
    pub rank: Option<u32>,
    pub command: Vec<String>,
    pub folder: PathBuf,
    /// The `warpscope record` that it ran under.
    pub run: String,
    pub started: u64,
    pub last_call: u64,
    /// Of kernels and of graphs, also those that the record no longer holds.
    pub launches: u64,
    /// NCCL's kernels among them, with those inside graphs.
    pub collectives: u64,
    /// The driver has told it of a kernel's fault.
    pub has_faulted: bool,
    /// The driver has written that fault's dump, or never will.
    pub is_dump_over: bool,
    /// PyTorch, if it has that, cuts its tensors from larger blocks.
    pub are_tensors_cached: bool,
    /// What the recorder could not do, in sentences.
    pub gaps: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Record {
    pub path: PathBuf,
    pub process: RecordedProcess,
    /// In order, with the nodes of graphs. The oldest may have been overwritten.
    pub calls: Vec<Call>,
    /// By address.
    pub live: Vec<Allocation>,
    /// In the order of their frees.
    pub freed: Vec<Allocation>,
    pub host_memory: Vec<Range<u64>>,
    /// The process's, and what could not be read.
    pub gaps: Vec<String>,
}

impl Record {
    /// The live allocation that holds an address, else the one that held it last.
    pub fn holder(&self, address: u64) -> Option<&Allocation> {
        let before = self.live[..self.live.partition_point(|it| it.base <= address)].last();
        let mut candidates = before.into_iter().chain(self.freed.iter().rev());
        candidates.find(|it| it.holds(address))
    }

    /// The allocation that held an address when the call with this serial was made.
    pub fn holder_at(&self, address: u64, serial: u64) -> Option<&Allocation> {
        let earlier = self.freed.iter().filter(|it| it.holds(address));
        earlier
            .chain(self.holder(address))
            .find(|it| it.was_live_at(serial))
    }

    /// `None` for an address that the record knows nothing of, such as a `__device__` variable's.
    pub fn place(&self, address: u64) -> Option<MemoryPlace> {
        let is_hosts = || self.host_memory.iter().any(|it| it.contains(&address));
        let holder = self.holder(address);
        // The host can have been given the addresses of a freed allocation.
        if holder.is_none_or(|it| it.freed.is_some()) && is_hosts() {
            return Some(MemoryPlace::Host);
        }
        let next = self.live.partition_point(|it| it.base <= address);
        let neighbours = self.live[next.saturating_sub(1)..].iter().take(2);
        // An address within a page of an allocation has run out of it.
        let near = neighbours.filter(|it| it.distance(address) < DEVICE_PAGE);
        // Under the guard an overrun lands in the page behind, which the next allocation follows.
        let near = near.min_by_key(|it| (it.base > address && it.is_guarded, it.distance(address)));
        Some(MemoryPlace::Near(holder.or(near)?.clone(), address))
    }

    /// Up to the start of the last call. One that has met a fault returns only after the dump.
    pub fn time_since(&self, time: u64) -> u64 {
        self.calls
            .last()
            .map_or(0, |it| it.time.saturating_sub(time))
    }

    /// Makes the allocations those of when the call with this serial was made.
    pub fn rewind_to(&mut self, serial: u64) {
        let later = self.freed.extract_if(.., |it| {
            it.freed.as_ref().is_some_and(|it| it.serial > serial)
        });
        self.live
            .extend(later.map(|it| Allocation { freed: None, ..it }));
        self.live.retain(|it| it.allocated.serial < serial);
        self.live.sort_by_key(|it| it.base);
    }

    /// The pages that were mapped at the call with this serial, and that a dump may lack. In order.
    pub fn unsaved_memory(&self, serial: u64) -> Vec<Range<u64>> {
        let all = self.live.iter().chain(&self.freed);
        let unsaved = all.filter(|it| {
            let is_mapping = matches!(it.kind, MemoryKind::Virtual | MemoryKind::StreamOrdered);
            (it.is_guarded || is_mapping || it.freed.is_some()) && it.was_live_at(serial)
        });
        let pages = |it: &Allocation| {
            Some(
                it.base / DEVICE_PAGE * DEVICE_PAGE
                    ..it.end().checked_next_multiple_of(DEVICE_PAGE)?,
            )
        };
        let mut ranges = Vec::from_iter(unsaved.filter_map(pages));
        ranges.sort_by_key(|it| it.start);
        ranges.dedup_by(|next, last| {
            let overlaps = next.start < last.end;
            last.end = last.end.max(if overlaps { next.end } else { 0 });
            overlaps
        });
        ranges
    }

    /// The launches that a call stands for: itself, or the kernel nodes of the graph that it ran.
    pub fn launches_in<'a>(&'a self, call: &'a Call) -> Vec<&'a Call> {
        let mut graphs = match call.kind {
            CallKind::GraphLaunch(graph) => vec![graph],
            CallKind::Launch(_) => return vec![call],
            _ => return Vec::new(),
        };
        let (mut nodes, mut done) = (Vec::new(), 0);
        while let Some(&graph) = graphs.get(done) {
            let earlier = self.calls.iter().take_while(|it| it.serial < call.serial);
            for node in earlier.filter(|it| it.graph == Some(graph)) {
                match node.kind {
                    CallKind::Launch(_) => nodes.push(node),
                    CallKind::GraphLaunch(child) if !graphs.contains(&child) => graphs.push(child),
                    _ => {}
                }
            }
            done += 1;
        }
        nodes
    }

    /// The first call that the driver answered with a kernel's fault.
    pub fn fault(&self) -> Option<&Call> {
        self.calls.iter().find(|it| it.outcome.is_fault())
    }

    /// The calls that gave the GPU work that it was not seen to finish, in order.
    pub fn unfinished(&self) -> Vec<&Call> {
        let end = self.fault().map_or(u64::MAX, |it| it.serial);
        let (mut contexts, mut streams, mut open) = (Vec::new(), Vec::new(), Vec::new());
        let ran = self
            .calls
            .iter()
            .filter(|it| it.graph.is_none() && it.serial <= end);
        for call in ran.rev() {
            let stream = (call.context, call.stream);
            match (&call.kind, &call.outcome) {
                (CallKind::Wait(Waited::Device) | CallKind::Free { .. }, Outcome::Finished) => {
                    push_new(&mut contexts, call.context);
                }
                (CallKind::Wait(Waited::Stream) | CallKind::Copy { .. }, Outcome::Finished) => {
                    push_new(&mut streams, stream);
                }
                (
                    _,
                    Outcome::Failed {
                        is_fault: false, ..
                    },
                ) => {}
                _ if contexts.contains(&call.context) || streams.contains(&stream) => {}
                (CallKind::Launch(_) | CallKind::GraphLaunch(_), _) => open.push(call),
                _ => {}
            }
        }
        open.reverse();
        open
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
