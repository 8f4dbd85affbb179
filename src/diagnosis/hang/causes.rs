//! Who should have come to an object, and did not.

use std::rc::Rc;

use super::analysis::Analysis;
use super::build::GraphBuilder;
use super::graph::{Object, Threads, WaitGroup};
use super::run::{BarrierId, Cell, Effect, Event, Lane, Space};
use super::words::{Words, capital, listed, short_place};
use crate::model::{Dim3, Frame, launched_lanes, warps_in};
use crate::text::{counted, thousands};

pub struct Causes<'a, 'b> {
    pub analysis: &'b Analysis<'a>,
    pub words: &'b Words<'b>,
    pub builder: &'b mut GraphBuilder,
}

impl Causes<'_, '_> {
    /// Sentences that name a cause. Empty where those who are missing only wait elsewhere.
    pub fn causes(&mut self, object: usize) -> Vec<String> {
        let awaited = &self.analysis.graph.objects[object];
        let cluster = &self.analysis.run;
        let has_past = self.analysis.events().is_some();
        match awaited.object {
            Object::Mbarrier { at, state, .. } if has_past => {
                let phase = cluster.mbarrier_phases.get(&at).copied().unwrap_or(0);
                let is_arrival = |it: Effect| matches!(it, Effect::Arrive(to, 1.., _) if to == at);
                match state.map(|it| it.pending) {
                    Some(0) => Vec::from_iter(self.bytes(at, phase)),
                    _ => self.absences(object, phase, &is_arrival),
                }
            }
            Object::Barrier { barrier_id, count } if has_past && count != Some(0) => {
                let phase = cluster.barrier_phases.get(&barrier_id).copied().unwrap_or(0);
                self.absences(object, phase, &|it| it == Effect::Meet(barrier_id))
            }
            Object::Flag { at, .. } if has_past => Vec::from_iter(self.last_store(at)),
            Object::Nothing => vec![
                "Nothing that it reads can end that loop. If it is to wait for a flag, the compiler has moved the load out of the loop: make it volatile or atomic.".to_owned(),
            ],
            _ => Vec::new(),
        }
    }

    fn calls(&mut self, event: &Event) -> Rc<[Frame]> {
        self.builder
            .calls(self.analysis.run.stopped, &event.location)
    }

    fn places<'e>(&mut self, events: impl Iterator<Item = &'e Event>) -> String {
        let mut places: Vec<_> = events.map(|it| short_place(&self.calls(it))).collect();
        places.sort();
        places.dedup();
        listed(&places)
    }

    fn bytes(&mut self, at: Cell, phase: u32) -> Option<String> {
        let events = self.words.events.iter().filter(|it| it.phase == phase);
        let told = events.clone().filter_map(|it| match it.effect {
            Effect::Arrive(to, _, bytes @ 1..) if to == at => Some((
                it,
                u64::from(bytes.unsigned_abs()) * u64::from(it.lanes.count_ones()),
            )),
            _ => None,
        });
        let copied = events.filter_map(|it| match it.effect {
            Effect::Copy(to, bytes) if to == at => {
                Some((it, u64::from(bytes) * u64::from(it.lanes.count_ones())))
            }
            _ => None,
        });
        let expected = counted(told.clone().map(|it| it.1).sum(), "byte");
        let told = match told.clone().next() {
            Some(_) => format!(
                "It was told {} to expect {expected}",
                self.places(told.map(|it| it.0))
            ),
            None => "It was told to expect no bytes".to_owned(),
        };
        let brought = thousands(copied.clone().map(|it| it.1).sum::<u64>());
        let places = self.places(copied.clone().map(|it| it.0));
        Some(match copied.count() {
            0 => format!("{told}, and no copy was started."),
            1 => format!("{told}, and the copy {places} brought {brought}."),
            _ => format!("{told}, and the copies {places} brought {brought}."),
        })
    }

    fn last_store(&mut self, at: Cell) -> Option<String> {
        let is_store =
            |it: &&Event| matches!(it.effect, Effect::Store(to, ..) if to.word(0) == at.word(0));
        let last = self.words.events.iter().rfind(is_store)?;
        Some(format!(
            "It was last changed {}.",
            short_place(&self.calls(last))
        ))
    }

    /// Compares a phase's arrivals with those of the phase before.
    fn absences(
        &mut self,
        object: usize,
        phase: u32,
        is_arrival: &dyn Fn(Effect) -> bool,
    ) -> Vec<String> {
        let arrivals: Vec<_> = self
            .words
            .events
            .iter()
            .filter(|it| is_arrival(it.effect))
            .collect();
        let threads_in = |phase: Option<u32>, block: Dim3| {
            let mut threads = Threads::of(block);
            let own = arrivals
                .iter()
                .filter(|it| (Some(it.phase), it.block) == (phase, block));
            own.for_each(|it| threads.add(it.warp, it.lanes));
            threads
        };
        let (graph, size) = (&self.analysis.graph, self.words.kernel.block);
        let mut sentences = Vec::new();
        for &block in &graph.blocks {
            let (now, before) = (
                threads_in(Some(phase), block),
                threads_in(phase.checked_sub(1), block),
            );
            let all = (0..warps_in(size)).map(|warp| (warp, launched_lanes(size, warp)));
            let absent = size.volume() as u32 - now.count();
            let is_for_all = now.count() > 0 && Some(absent) == graph.objects[object].pending;
            let usual = if phase == 0 && is_for_all {
                all.collect()
            } else {
                before.warps
            };
            let (mut exited, mut skipped, mut turn) =
                (Threads::of(block), Threads::of(block), None);
            for (warp, lanes) in usual {
                let missing = lanes & !now.lanes(warp);
                let real = self.analysis.run.warp(block, warp);
                let live = real.map_or(0, |it| it.live());
                exited.add(warp, missing & !live);
                let Some(real) = real.filter(|_| missing & live != 0) else {
                    continue;
                };
                // One that has never come there, and waits elsewhere, may have another part to play first.
                let is_there = |(_, it): (usize, &WaitGroup)| {
                    it.threads.block == block && it.threads.lanes(warp) & missing != 0
                };
                let is_late = phase > 0 || graph.waiting_for(object).any(is_there);
                let entered =
                    real.waits_passed + u32::from(is_late && real.lanes.iter().any(Lane::waits));
                if let Some(when) = self
                    .due_at(&arrivals, phase, (block, warp))
                    .filter(|it| entered > it.0)
                {
                    skipped.add(warp, missing & live);
                    turn = turn.or(Some(when.1));
                }
            }
            if let Some(turn) = turn {
                let subject = self.words.subject(&skipped);
                sentences.push(capital(&format!(
                    "{} skipped the arrival {turn}.",
                    subject.0
                )));
            }
            sentences.extend(self.have_exited(&exited, " without arriving"));
        }
        if sentences.is_empty() && phase == 0 {
            sentences.extend(self.miscount(object, &arrivals));
        }
        sentences
    }

    /// How many waits a warp had passed when it should have arrived, and where and when that was.
    fn due_at(
        &mut self,
        arrivals: &[&Event],
        phase: u32,
        warp: (Dim3, u32),
    ) -> Option<(u32, String)> {
        let own: Vec<_> = arrivals
            .iter()
            .filter(|it| (it.block, it.warp) == warp)
            .collect();
        let last = own.last().map(|it| self.calls(it));
        let mut peers = arrivals.iter().filter(|it| it.phase == phase);
        let peer = peers.find(|it| last.as_ref().is_none_or(|last| *last == self.calls(it)));
        let (passed, turn, model) = match (peer, &own[..]) {
            (Some(peer), _) => (peer.waits_passed, self.turn_of(peer), *peer),
            // Its first turns can have fewer waits, and then foretell nothing.
            (None, [.., earlier, last]) if self.is_steady(earlier, last) => {
                let next = |earlier: u32, last: u32| (2 * last).saturating_sub(earlier);
                let turn = next(self.turn_of(earlier), self.turn_of(last));
                (next(earlier.waits_passed, last.waits_passed), turn, **last)
            }
            _ => return None,
        };
        Some((
            passed,
            format!("{} in turn {turn}", short_place(&self.calls(model))),
        ))
    }

    /// Whether its warp passed as many waits between any two arrivals on that line, in this span.
    fn is_steady(&mut self, from: &Event, to: &Event) -> bool {
        let calls = self.calls(to);
        let span = self
            .words
            .events
            .iter()
            .skip_while(|it| !std::ptr::eq(*it, from));
        let span = span.take_while(|it| !std::ptr::eq(*it, to)).chain([to]);
        let own = span
            .filter(|it| (it.block, it.warp) == (to.block, to.warp) && it.lanes & to.lanes != 0);
        let passed = Vec::from_iter(
            own.filter(|it| self.calls(it) == calls)
                .map(|it| it.waits_passed),
        );
        let mut gaps = passed.windows(2).map(|it| it[1] - it[0]);
        gaps.next()
            .is_some_and(|first| first > 0 && gaps.all(|it| it == first))
    }

    /// How often its lanes had done the like on that line before. Unrolling does not change that.
    fn turn_of(&mut self, event: &Event) -> u32 {
        let (calls, lane) = (self.calls(event), 1 << event.lanes.trailing_zeros());
        let earlier = self
            .words
            .events
            .iter()
            .take_while(|it| !std::ptr::eq(*it, event));
        let own = earlier.filter(|it| {
            let is_like =
                std::mem::discriminant(&it.effect) == std::mem::discriminant(&event.effect);
            is_like && (it.block, it.warp) == (event.block, event.warp) && it.lanes & lane != 0
        });
        own.filter(|it| self.calls(it) == calls).count() as u32
    }

    /// In a barrier's first phase, with nobody left to come.
    fn miscount(&mut self, object: usize, arrivals: &[&Event]) -> Option<String> {
        let awaited = &self.analysis.graph.objects[object];
        let (expected, pending) = awaited.expected.zip(awaited.pending)?;
        let Object::Mbarrier { at, parity, .. } = awaited.object else {
            return None;
        };
        let has_any = self
            .words
            .events
            .iter()
            .any(|it| matches!(it.effect, Effect::Arrive(..)));
        if !has_any && !parity && self.analysis.graph.is_in_cycle(object) {
            let hint = "Nobody has arrived at any mbarrier yet. A wait that is to pass at the start is for parity 1, and this one is for 0.";
            return Some(hint.to_owned());
        }
        (awaited.due.is_empty() && !arrivals.is_empty()).then_some(())?;
        let mut events = self.words.events.iter();
        let setup =
            events.rfind(|it| matches!(it.effect, Effect::Initialize(to, _) if to == at))?;
        Some(format!(
            "It was set up {} for {}, and only {} came, {}.",
            short_place(&self.calls(setup)),
            counted(expected.into(), "arrival"),
            thousands(expected.saturating_sub(pending)),
            self.places(arrivals.iter().copied())
        ))
    }

    fn have_exited(&self, threads: &Threads, how: &str) -> Option<String> {
        let subject = (threads.count() > 0).then(|| self.words.subject(threads))?;
        Some(capital(&format!(
            "{} {} exited{how}.",
            subject.0,
            subject.verb("has", "have")
        )))
    }

    /// Where the past is not known, what can be seen of those who might have come.
    pub fn nobody(&self, object: usize) -> Vec<String> {
        let (cluster, size) = (&self.analysis.run, self.words.kernel.block);
        let awaited = &self.analysis.graph.objects[object];
        let verb = match awaited.object {
            Object::Flag { at, is_lock, .. } if at.space != Space::Global => {
                if is_lock {
                    "release"
                } else {
                    "write"
                }
            }
            Object::Mbarrier { .. } if awaited.pending != Some(0) => "arrive at",
            Object::Barrier {
                barrier_id: BarrierId::Barrier(..),
                count,
            } if count != Some(0) => "come to",
            _ => return Vec::new(),
        };
        let exited = cluster.blocks.iter().map(|&block| {
            let mut exited = Threads::of(block);
            for warp in 0..warps_in(size) {
                let real = cluster.warp(block, warp);
                exited.add(
                    warp,
                    launched_lanes(size, warp) & !real.map_or(0, |it| it.live()),
                );
            }
            exited
        });
        let exited: Vec<_> = exited.collect();
        let mut sentences = Vec::new();
        if awaited.due.is_empty() {
            sentences.push(format!(
                "No thread that is left is about to {verb} {}.",
                self.words.name(object)
            ));
        }
        // A warp often arrives once, for all its lanes.
        let counts = |it: &Threads| {
            [
                it.count(),
                it.warps.iter().filter(|it| it.1 == u32::MAX).count() as u32,
            ]
        };
        let fits = |it: &&Threads| {
            awaited.due.is_empty()
                || awaited
                    .pending
                    .is_some_and(|left| counts(it).contains(&left))
        };
        sentences.extend(
            exited
                .iter()
                .filter(fits)
                .filter_map(|it| self.have_exited(it, "")),
        );
        sentences
    }
}
