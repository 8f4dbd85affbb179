//! The picture of the GPU: first the bulk tables, then exceptions and callers, then barriers.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use super::details::{self, Placing, Unplaced};
use super::{QUERIES_IN_FLIGHT, barriers};
use crate::engine::{Fetched, Session};
use crate::model::{
    Dim3, Focus, GpuException, GpuState, Instruction, Kernel, Part, SeenBlocks, Site, StopReason,
    ThreadPositions, is_library,
};
use crate::source::gdb::Scope;
use crate::source::gdb::grid::{Faults, ResidentWarps};

const WARPS_PER_QUERY: usize = 8;

/// One for each session.
#[derive(Default)]
pub struct GridReader {
    /// As it was read. A new one means a new stop, or a write to the program.
    source: Option<Rc<GpuState>>,
    edition: u64,
    state: GpuState,
    positions: ThreadPositions,
    is_fresh: bool,
    error: Option<String>,
    /// The indices of the warps whose exceptions are not known yet.
    unchecked: VecDeque<Vec<usize>>,
    /// With the indices of their warps.
    unplaced: VecDeque<(Vec<usize>, Arc<[Unplaced]>)>,
    /// By the picture that read the warp: those that a step left alone are not asked again.
    known_places: HashMap<(Unplaced, u64), Option<Placing>>,
    earlier_places: HashMap<(Unplaced, u64), Option<Placing>>,
    /// The PCs that may be at a barrier, each with its kernel.
    code: Option<Vec<(u64, u64)>>,
    /// The next two hold from step to step, until the program runs freely.
    run: u64,
    functions: Vec<Vec<Instruction>>,
    /// The last picture whose barriers were all found.
    earlier: GpuState,
    site_numbers: HashMap<Site, usize>,
    seen_blocks: SeenBlocks,
}

impl GridReader {
    /// Call it in every frame that shows any of it.
    pub fn advance(&mut self, session: &Session) {
        let fetched = session.read(ResidentWarps, |gpu, _| Ok(GpuState::clone(&*gpu.state()?)));
        self.is_fresh = fetched.fresh().is_some();
        self.error = fetched.fresh_error().map(str::to_owned);
        let is_known = |it: &Rc<_>| {
            self.source
                .as_ref()
                .is_some_and(|known| Rc::ptr_eq(known, it))
        };
        if let Some(source) = fetched.value.filter(|it| self.is_fresh && !is_known(it)) {
            self.begin(source, session);
            self.positions = ThreadPositions::of(&self.state);
        }
    }

    /// Call it after [`Self::advance`], for the exceptions, callers and barriers.
    pub fn refine(&mut self, session: &Session) {
        if self.is_fresh
            && (self.take_exceptions(session) | self.take_places(session) | self.take_code(session))
        {
            self.positions = ThreadPositions::of(&self.state);
        }
    }

    pub fn state(&self) -> &GpuState {
        &self.state
    }

    pub fn positions(&self) -> &ThreadPositions {
        &self.positions
    }

    /// Changes whenever the set of warps may have.
    pub fn edition(&self) -> u64 {
        self.edition
    }

    /// False while [`Self::state`] is of an earlier stop, or of none.
    pub fn is_fresh(&self) -> bool {
        self.is_fresh
    }

    /// What the picture still lacks.
    pub fn refining(&self) -> Option<&'static str> {
        match self.unplaced.is_empty() {
            _ if !self.unchecked.is_empty() => Some("reading exceptions…"),
            false => Some("reading callers…"),
            true => self.code.as_ref().map(|_| "finding barriers…"),
        }
    }

    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    pub fn finished_blocks(&self, kernel: &Kernel) -> Vec<Dim3> {
        self.seen_blocks.finished(&self.state, kernel)
    }

    fn begin(&mut self, source: Rc<GpuState>, session: &Session) {
        let last = std::mem::replace(&mut self.state, GpuState::clone(&source));
        if std::mem::replace(&mut self.run, session.run()) != session.run() {
            (self.functions, self.earlier) = Default::default();
        } else if self.refining().is_none() {
            self.earlier = last;
        }
        self.source = Some(source);
        self.edition += 1;
        self.site_numbers.clear();
        self.seen_blocks.record(&self.state);
        self.code = barriers::code_to_read(&self.state);
        self.earlier_places = std::mem::take(&mut self.known_places);
        self.unplaced.clear();
        self.unchecked.clear();
        let focus = session.view().and_then(|view| view.focus.gpu());
        let focused = focus.map_or(0..0, |it| self.state.block_range(it.kernel, it.block));
        let others = (0..self.state.warps.len()).filter(|it| !focused.contains(it));
        let all: Vec<_> = focused.clone().chain(others).collect();
        match session.reason() {
            Some(StopReason::Exception(_)) => {
                self.unchecked = all.chunks(query_size(session)).map(Vec::from).collect();
            }
            Some(StopReason::Signal { name, .. }) if name == "SIGTRAP" => {
                self.unchecked.push_back(all)
            }
            _ => self.plan_places(session, &all, &[]),
        }
    }

    fn exceptions(&self, session: &Session, indices: &[usize]) -> Fetched<Vec<GpuException>> {
        if matches!(session.reason(), Some(StopReason::Exception(_))) {
            let warps = indices.iter().map(|&index| self.state.warps[index].id);
            return session.read(Faults(warps.collect()), |gpu, _| gpu.exceptions());
        }
        let reported = session.reported().and_then(Focus::gpu);
        session.compute("traps", Scope::Stop, move |gpu| {
            reported.map_or(Ok(Vec::new()), |thread| details::read_traps(gpu, thread))
        })
    }

    fn take_exceptions(&mut self, session: &Session) -> bool {
        let mut unchecked = std::mem::take(&mut self.unchecked);
        let answered = take_answered(&mut unchecked, |indices| self.exceptions(session, indices));
        self.unchecked = unchecked;
        for (indices, exceptions) in &answered {
            self.plan_places(session, indices, exceptions);
        }
        !answered.is_empty()
    }

    /// Marks these warps' faults, and lists the lanes whose own line is not the one to show.
    fn plan_places(&mut self, session: &Session, indices: &[usize], exceptions: &[GpuException]) {
        let mut raised: HashMap<_, Vec<_>> = HashMap::new();
        for exception in exceptions {
            if let Some((warp, lanes)) = exception.warp {
                raised.entry(warp).or_default().push((lanes, exception));
            }
        }
        let is_foreign = |site: &Site| site.line.as_ref().is_none_or(is_library);
        let is_foreign: Vec<_> = self.state.sites.iter().map(is_foreign).collect();
        let mut unplaced = Vec::new();
        for &index in indices {
            let warp = &mut self.state.warps[index];
            let own = raised.remove(&warp.id).unwrap_or_default();
            warp.faults = own
                .iter()
                .map(|(lanes, it)| (*lanes, it.name.clone()))
                .collect();
            for &Part { lanes, site } in &warp.parts {
                let exception = own.iter().find(|(faulted, _)| faulted & lanes != 0);
                let fault = exception.and_then(|(_, it)| it.error_pc);
                if is_foreign[site] || fault.is_some() {
                    unplaced.push((
                        index,
                        Unplaced {
                            warp: warp.id,
                            lanes,
                            fault,
                        },
                    ));
                }
            }
        }
        unplaced.retain(|&(index, part)| {
            let placing = self
                .earlier_places
                .remove(&(part, self.state.warps[index].read_in));
            placing.map(|it| self.apply(index, part, it)).is_none()
        });
        let query = |chunk: &[(usize, Unplaced)]| {
            let (indices, parts): (_, Vec<_>) = chunk.iter().copied().unzip();
            (indices, parts.into())
        };
        self.unplaced
            .extend(unplaced.chunks(query_size(session)).map(query));
    }

    fn take_places(&mut self, session: &Session) -> bool {
        let answered = take_answered(&mut self.unplaced, |(_, parts)| {
            let parts = parts.clone();
            session.compute(parts.clone(), Scope::Stop, move |gpu| {
                details::place(gpu, &parts)
            })
        });
        for ((indices, parts), placings) in &answered {
            for ((&index, &part), placing) in indices.iter().zip(&**parts).zip(&**placings) {
                self.apply(index, part, placing.clone());
            }
        }
        !answered.is_empty()
    }

    fn apply(&mut self, index: usize, part: Unplaced, placing: Option<Placing>) {
        let warp = &self.state.warps[index];
        let (site, read_in) = (
            self.state.site_of(warp, part.lanes.trailing_zeros()),
            warp.read_in,
        );
        if let Some((line, inside)) = placing.clone() {
            let pc = site.map_or(0, |site| site.pc);
            let site = Site {
                pc,
                line,
                inside,
                at_barrier: false,
            };
            self.place(index, part.lanes, site);
        }
        self.known_places.insert((part, read_in), placing);
    }

    fn take_code(&mut self, session: &Session) -> bool {
        let is_next = self.unchecked.is_empty() && self.unplaced.is_empty();
        let Some((pcs, reason)) = self.code.as_ref().filter(|_| is_next).zip(session.reason())
        else {
            return false;
        };
        let mut missing = pcs.clone();
        missing.retain(|&(pc, _)| !details::holds(&self.functions, pc));
        if !missing.is_empty() {
            // nvdisasm holds a debugger up for half a second, so everything else goes first.
            let may_ask = session.dump().is_some() || !session.cache.is_waiting();
            let fetched =
                session.compute_if(may_ask, missing.clone(), Scope::Stop, move |gpu, _| {
                    details::read_code(gpu, &missing)
                });
            if fetched.is_stale {
                return false;
            }
            self.functions
                .extend(fetched.fresh().into_iter().flatten().cloned());
        }
        self.code = None;
        for (index, lanes, site) in
            barriers::waiting([&self.earlier, &self.state], self.functions.clone(), reason)
        {
            self.place(index, lanes, site);
        }
        true
    }

    fn place(&mut self, index: usize, lanes: u32, site: Site) {
        let number = self.site_numbers.entry(site).or_insert_with_key(|site| {
            self.state.sites.push(site.clone());
            self.state.sites.len() - 1
        });
        self.state.warps[index].place(lanes, *number);
    }
}

/// A dump's file answers for a whole GPU at once.
fn query_size(session: &Session) -> usize {
    session.dump().map_or(WARPS_PER_QUERY, |_| usize::MAX)
}

/// Asks the first few `questions`, and takes out those that have an answer. A refusal is an empty one.
fn take_answered<Q, T>(
    questions: &mut VecDeque<Q>,
    ask: impl Fn(&Q) -> Fetched<Vec<T>>,
) -> Vec<(Q, Rc<Vec<T>>)> {
    let (mut answered, mut position) = (Vec::new(), 0);
    while position < questions.len().min(QUERIES_IN_FLIGHT) {
        let fetched = ask(&questions[position]);
        match fetched.is_stale {
            true => position += 1,
            false => answered.extend(
                questions
                    .remove(position)
                    .zip(Some(fetched.value.unwrap_or_default())),
            ),
        }
    }
    answered
}
