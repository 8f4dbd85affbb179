//! The picture of the GPU: first the bulk tables, then exceptions and callers, then barriers.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use super::{QUERIES_IN_FLIGHT, barriers};
use crate::diagnosis::is_library;
use crate::engine::Session;
use crate::model::{
    Dim3, GpuState, Instruction, Kernel, Sightings, Site, StopReason, ThreadPositions, Warp,
};
use crate::source::gdb::grid::{Code, Detail, Details, Residents, Wanted};

const WARPS_PER_QUERY: usize = 8;

/// One for each session.
#[derive(Default)]
pub struct GridReader {
    /// As the debugger gave it. A new one means a new stop, or a write to the program.
    source: Option<Rc<GpuState>>,
    edition: u64,
    state: GpuState,
    positions: ThreadPositions,
    is_fresh: bool,
    error: Option<String>,
    /// With the indices of their warps.
    details: VecDeque<(Vec<usize>, Details)>,
    /// By the picture that read the warp: those that a step left alone are not asked again.
    known_details: HashMap<(Wanted, u64), Detail>,
    code: Option<Code>,
    /// The next two hold from step to step, until the program runs freely.
    run: u64,
    functions: Vec<Vec<Instruction>>,
    /// The last picture whose barriers were all found.
    earlier: GpuState,
    site_numbers: HashMap<Site, usize>,
    sightings: Sightings,
}

impl GridReader {
    /// Call it in every frame that shows any of it.
    pub fn advance(&mut self, session: &Session) {
        let fetched = session.fetch(Residents);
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
        if self.is_fresh && (self.take_details(session) | self.take_code(session)) {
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
        match self.details.front() {
            Some((_, Details(next))) if next[0].may_have_faulted => Some("reading exceptions…"),
            Some(_) => Some("reading callers…"),
            None => self.code.as_ref().map(|_| "finding barriers…"),
        }
    }

    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    pub fn finished_blocks(&self, kernel: &Kernel) -> Vec<Dim3> {
        self.sightings.finished(&self.state, kernel)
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
        self.sightings.record(&self.state);
        let may_have_faulted = matches!(session.reason(), Some(StopReason::Exception(_)));
        let is_foreign = |site: &Site| site.line.as_ref().is_none_or(is_library);
        let is_foreign: Vec<_> = self.state.sites.iter().map(is_foreign).collect();
        let want = |(index, warp): (usize, &Warp)| {
            let parts = warp.parts.iter().map(|it| (it.lanes, is_foreign[it.site]));
            let parts: Vec<_> = parts.collect();
            let is_wanted = may_have_faulted || parts.iter().any(|part| part.1);
            let wanted = Wanted {
                warp: warp.id,
                may_have_faulted,
                parts,
            };
            is_wanted.then_some((index, wanted))
        };
        let mut wanted: Vec<_> = self
            .state
            .warps
            .iter()
            .enumerate()
            .filter_map(want)
            .collect();
        let mut known = std::mem::take(&mut self.known_details);
        wanted.retain(|(index, wanted)| {
            let key = (wanted.clone(), self.state.warps[*index].read_in);
            let detail = known.remove(&key);
            detail.map(|it| self.apply(*index, key.0, it)).is_none()
        });
        let focus = session.view().and_then(|view| view.focus.gpu());
        let focused = focus.map(|it| self.state.block_range(it.kernel, it.block));
        wanted.sort_by_key(|(index, _)| !focused.as_ref().is_some_and(|it| it.contains(index)));
        let query = |chunk: &[(usize, Wanted)]| {
            let (indices, wanted) = chunk.iter().cloned().unzip();
            (indices, Details(wanted))
        };
        self.details = wanted.chunks(WARPS_PER_QUERY).map(query).collect();
        self.code = barriers::code_to_read(&self.state);
    }

    fn take_details(&mut self, session: &Session) -> bool {
        let before = self.details.len();
        let mut position = 0;
        while position < self.details.len().min(QUERIES_IN_FLIGHT) {
            let fetched = session.fetch(self.details[position].1.clone());
            if fetched.is_stale {
                position += 1;
            } else if let Some((indices, Details(wanted))) = self.details.remove(position) {
                let details = fetched.fresh().into_iter().flatten();
                for ((index, wanted), detail) in indices.into_iter().zip(wanted).zip(details) {
                    self.apply(index, wanted, detail.clone());
                }
            }
        }
        self.details.len() < before
    }

    fn apply(&mut self, index: usize, wanted: Wanted, detail: Detail) {
        self.state.warps[index].faults.clone_from(&detail.faults);
        for (lanes, line, inside) in &detail.places {
            let site = self
                .state
                .site_of(&self.state.warps[index], lanes.trailing_zeros());
            let site = Site {
                line: line.clone(),
                inside: inside.clone(),
                ..site.cloned().unwrap_or_default()
            };
            self.place(index, *lanes, site);
        }
        let read_in = self.state.warps[index].read_in;
        self.known_details.insert((wanted, read_in), detail);
    }

    fn take_code(&mut self, session: &Session) -> bool {
        let code = self.code.as_ref().filter(|_| self.details.is_empty());
        let Some((code, reason)) = code.zip(session.reason()) else {
            return false;
        };
        let missing = code.outside(&self.functions);
        if !missing.0.is_empty() {
            // nvdisasm holds the debugger up for half a second, so everything else goes first.
            let fetched = session.fetch_if(!session.cache.is_waiting(), missing);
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
