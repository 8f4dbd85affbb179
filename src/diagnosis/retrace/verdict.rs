//! Which threads of a warp made the bad access, and what confirms it.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::machine::trace::Place;
use super::machine::{Block, End, Flaw, Plan, Thread, Touch, Watched, Word, mark};
use super::names::Names;
use super::origins::Origins;
use super::program::{PAGE, is_impossible};
use super::reason::FaultTrace;
use super::stops::Agreement;
use crate::model::DEVICE_PAGE;

/// A thread of the block, by its rank.
#[derive(Clone, Copy, Debug)]
pub struct Named {
    pub rank: u32,
    pub touch: Touch,
}

pub struct Verdict<'a> {
    pub culprits: Vec<Named>,
    pub suspects: Vec<Named>,
    pub evidence: Vec<String>,
    /// The run that the threads' steps are counted in.
    pub plan: Plan<'a>,
    /// What the block took from global memory.
    pub loaded: FxHashSet<Word>,
}

/// For the threads of `plan.warp`, or of the whole block, where the GPU says that one is at fault.
pub fn judge<'a>(names: Names<'a>, mut plan: Plan<'a>) -> Verdict<'a> {
    let mut block = Block::new(names.program);
    let is_settled = block.settle(&mut plan);
    let sound = Judge::new(names, &block, plan.clone()).verdict(is_settled);
    if !sound.culprits.is_empty() || plan.spoiled.is_empty() {
        return sound;
    }
    // The stores that spoil a load may not have happened yet. Only the registers can tell.
    plan.spoiled_as = mark::DOUBTED;
    plan.stops.values_mut().for_each(|stop| stop.arrival = None);
    let is_settled = block.settle(&mut plan);
    let hopeful = Judge::new(names, &block, plan).verdict(is_settled);
    match hopeful.culprits.is_empty() && hopeful.suspects.is_empty() {
        true => sound,
        false => hopeful,
    }
}

struct Judge<'a, 'b> {
    names: Names<'a>,
    threads: &'b [Thread],
    verdict: Verdict<'a>,
}

impl<'a, 'b> Judge<'a, 'b> {
    fn new(names: Names<'a>, block: &'b Block, plan: Plan<'a>) -> Self {
        Self {
            names,
            threads: plan.warp.map_or(&block.threads, |warp| block.warp(warp)),
            verdict: Verdict {
                culprits: Vec::new(),
                suspects: Vec::new(),
                evidence: Vec::new(),
                plan,
                loaded: block.memory.loads().collect(),
            },
        }
    }

    fn agreement(&self, thread: &Thread) -> Agreement {
        Agreement::of(thread, self.verdict.plan.stops.get(&thread.rank))
    }

    fn trace_back<T>(&self, named: Named, ask: impl FnOnce(&mut FaultTrace) -> T) -> T {
        let mut origins = Origins::new(self.names.program, self.verdict.plan.clone());
        ask(&mut FaultTrace::new(
            &mut origins,
            self.names,
            named.rank,
            named.touch,
        ))
    }

    fn verdict(mut self, is_settled: bool) -> Verdict<'a> {
        let mut objections = Vec::new();
        for thread in self.threads {
            let Some(touch) = thread.touches.bad else {
                continue;
            };
            let named = Named {
                rank: thread.rank,
                touch,
            };
            match self.objection(thread, touch, is_settled) {
                None => self.verdict.culprits.push(named),
                Some(objection) => {
                    objections.push(objection);
                    self.verdict.suspects.push(named);
                }
            }
        }
        self.spare_hosts_memory();
        let is_from_entry = self.verdict.plan.midway.is_none();
        if self.verdict.culprits.is_empty() && objections.is_empty() && is_settled && is_from_entry
        {
            self.without_a_map();
        }
        match self.verdict.culprits.first() {
            Some(first) => {
                let mut threads = self.threads.iter();
                // Most registers of a start midway are the real ones, which proves nothing.
                let thread = threads.find(|thread| thread.rank == first.rank && is_from_entry);
                let agreement = thread.and_then(|thread| self.agreement(thread).sentence());
                self.verdict.evidence.extend(agreement);
                self.verdict.suspects.clear();
            }
            None => {
                let why = objections
                    .into_iter()
                    .next()
                    .or_else(|| self.why_undecided());
                self.verdict.evidence.extend(why);
            }
        }
        self.verdict
    }

    fn objection(&self, thread: &Thread, touch: Touch, is_settled: bool) -> Option<String> {
        let agreement = self.agreement(thread);
        let is_resident = self.verdict.plan.stops.contains_key(&thread.rank);
        let rests_on_memory = touch.marks & mark::RESTS_ON != 0;
        let why = match agreement.objection(touch.marks) {
            Some(why) => why,
            None if touch.marks & mark::UNKNOWN != 0 && !is_resident => {
                "it may have exited before, on a condition that is not known"
            }
            None if touch.marks & mark::LATE != 0 && !matches!(agreement, Agreement::Equal(_)) => {
                "that is after another thread's fault, and nothing shows that it got so far"
            }
            None if touch.marks & mark::DOUBTED != 0 && !self.has_witness(thread, touch) => {
                "the kernel also writes the memory that this rests on, and no register shows what it held"
            }
            None if rests_on_memory && !is_settled => {
                "the kernel overwrites the memory that this rests on"
            }
            None => return None,
        };
        Some(format!("Retraced, a thread makes a bad access, but {why}."))
    }

    /// Whether a real register still holds a telling value on the way from the doubted memory to
    /// the address.
    fn has_witness(&self, thread: &Thread, touch: Touch) -> bool {
        let Some(stop) = self.verdict.plan.stops.get(&thread.rank) else {
            return false;
        };
        let named = Named {
            rank: thread.rank,
            touch,
        };
        let ingredients = self.trace_back(named, |fault_trace| fault_trace.ingredients());
        // The upper half of an address is often the same for good threads and bad.
        let is_own = |slot| {
            let mut innocent = self.threads.iter().filter(|it| it.touches.bad.is_none());
            innocent.all(|other| {
                let other = self.verdict.plan.stops.get(&other.rank);
                other.is_none_or(|other| other.register(slot) != stop.register(slot))
            })
        };
        thread.end() == Some(End::Stopped) && ingredients.iter().any(|it| {
            let value = it.input.value;
            matches!(it.input.place, Place::Register(slot) if stop.register(slot) == value.shown() && is_own(slot))
                && value.has(mark::DOUBTED)
                && value
                    .shown()
                    .is_some_and(|bits| !matches!(bits, 0 | 1 | u32::MAX))
        })
    }

    /// No dump holds the host's pinned memory, so a good access to it looks bad. If the pointer
    /// itself leads nowhere, it is either freed or pinned: only the farthest page is bad in both.
    fn spare_hosts_memory(&mut self) {
        let is_unmapped = |it: &&Named| it.touch.flaw == Flaw::NotMapped;
        let Some(&first) = self.verdict.culprits.iter().find(is_unmapped) else {
            return;
        };
        let mut all = Vec::new();
        for thread in self.threads {
            let touches = [thread.touches.bad, thread.touches.farthest]
                .into_iter()
                .flatten();
            let rank = thread.rank;
            all.extend(touches.map(|touch| Named { rank, touch }));
        }
        let pages: BTreeSet<_> = all
            .iter()
            .map(|it| it.touch.address / DEVICE_PAGE)
            .collect();
        // The real fault must be among these accesses, not at another or an unknown one.
        let may_hide = |it: &Thread| it.touches.has_unknown || it.end() == Some(End::TooLong);
        let is_among = *self.verdict.plan.watched != Watched::All
            && self.verdict.plan.midway.is_none()
            && !self.threads.iter().any(may_hide);
        if (pages.len() == 1 && is_among) || all.iter().all(|it| is_impossible(it.touch.address)) {
            return;
        }
        let base = self.trace_back(first, |fault_trace| {
            fault_trace.base.map(|base| base.pointer)
        });
        let is_device = match base {
            Some(base) => !self.names.program.may_be_pinned(base),
            None => self.threads.iter().any(|thread| thread.touches.has_good),
        };
        if is_device {
            return;
        }
        let from = base.unwrap_or(first.touch.address);
        all.retain(|named| self.verdict.culprits.iter().any(|it| it.rank == named.rank));
        let farthest = pages
            .into_iter()
            .max_by_key(|page| page.abs_diff(from / DEVICE_PAGE));
        all.retain(|it| {
            Some(it.touch.address / DEVICE_PAGE) == farthest && base.is_some() && is_among
        });
        all.dedup_by_key(|it| it.rank);
        self.verdict.suspects = std::mem::replace(&mut self.verdict.culprits, all);
        self.verdict.evidence.push(
            "None of the addresses is in device memory. They may be in the host's pinned memory, which no dump holds, so at most the farthest are certain to be bad.".to_owned(),
        );
    }

    /// Where the addresses are known, but not what is mapped there.
    fn without_a_map(&mut self) {
        let is_open = |thread: &&Thread| {
            let is_followed = matches!(thread.end(), Some(End::Exited | End::Stopped));
            let is_contradicted = self.agreement(thread).objection(mark::RESTS_ON).is_some();
            let touches = thread.touches;
            touches.doubtful.is_some() || touches.has_unknown || !is_followed || is_contradicted
        };
        let open: Vec<_> = self.threads.iter().filter(is_open).collect();
        let believed = |thread: &&Thread| {
            let touch = thread.touches.doubtful?;
            let rank = thread.rank;
            self.objection(thread, touch, true)
                .is_none()
                .then_some(Named { rank, touch })
        };
        let known: Vec<_> = open.iter().filter_map(believed).collect();
        let is_closed = known.len() == open.len()
            && self.verdict.plan.warp.is_some()
            && open.iter().all(|it| {
                let is_followed = matches!(it.end(), Some(End::Exited | End::Stopped));
                is_followed && it.touches.doubtful_count == 1 && !it.touches.has_unknown
            });
        let has_wrapped = |named: &&Named| {
            let wraps = |it: &mut FaultTrace| {
                let ingredients = it.ingredients();
                it.overflow(&ingredients).is_some()
                    && it.base.is_some_and(|it| named.touch.address < it.pointer)
            };
            named.touch.flaw == Flaw::NotMapped && self.trace_back(**named, wraps)
        };
        let wrapped: Vec<_> = known.iter().take(32).filter(has_wrapped).copied().collect();
        let is_one_page = |first: &Named| {
            let page = |it: &Named| (it.touch.flaw, it.touch.address / PAGE);
            first.touch.flaw == Flaw::NotMapped && known.iter().all(|it| page(it) == page(first))
        };
        let (culprits, why) = match known.as_slice() {
            _ if !wrapped.is_empty() => (
                wrapped,
                "The dump does not say what was mapped, but these addresses have wrapped around to before their array.",
            ),
            [_] if is_closed => (
                known,
                "No other thread of the warp can have run the instruction with a bad address.",
            ),
            [first, ..] if is_closed && is_one_page(first) => (
                known,
                "The warp's addresses are all in one page, so all are bad.",
            ),
            _ => return,
        };
        self.verdict.culprits = culprits;
        self.verdict.evidence.push(why.to_owned());
    }

    fn why_undecided(&self) -> Option<String> {
        let any = |is: &dyn Fn(&Thread) -> bool| self.threads.iter().any(is);
        let contradiction = self.threads.iter().map(|thread| self.agreement(thread));
        let mut contradiction = contradiction
            .filter(|it| it.objection(mark::RESTS_ON).is_some() && it.sentence().is_some());
        let is_open = |it: &Thread| it.touches.has_unknown || it.touches.doubtful.is_some();
        let text = match contradiction.next() {
            _ if !self.verdict.suspects.is_empty() => return None,
            Some(agreement) => return agreement.sentence(),
            None if !self.names.program.holds_memory && any(&is_open) => LACKS_MEMORY,
            None if any(&|it| it.end() == Some(End::TooLong)) => {
                "The threads ran too long to be retraced from the kernel's entry."
            }
            None if any(&|it| it.end() == Some(End::Lost)) => {
                "The retrace came to a branch whose condition is not known."
            }
            None if any(&is_open) && !self.verdict.plan.spoiled.is_empty() => {
                "The address cannot be retraced: it rests on memory that the kernel has overwritten."
            }
            None if any(&is_open) && self.names.program.lacks_a_pool() => {
                "The address cannot be retraced. An argument seems to be from cudaMallocAsync, whose memory the driver leaves out of dumps. A live stop has it."
            }
            None if any(&is_open) => {
                "The address cannot be retraced: it rests on something that is not known, such as an atomic's result, a clock or the host's memory."
            }
            None => {
                "Retraced on memory as it is now, no thread of the warp makes a bad access: memory has changed since, or is read-only."
            }
        };
        Some(text.to_owned())
    }
}

pub const LACKS_MEMORY: &str = "The dump was saved without global memory, so the values that the threads loaded cannot be retraced. To keep it, leave CUDA_ENABLE_LIGHTWEIGHT_COREDUMP unset and skip_global_memory out of CUDA_COREDUMP_GENERATION_FLAGS.";
