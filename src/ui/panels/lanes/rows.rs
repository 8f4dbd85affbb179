//! The rows of the table: every thread of the warp or block, and those that pass the filter.

use crate::engine::grid::LaneValuesReader;
use crate::model::{
    ColumnSummary, Dim3, FilteredLane, GpuThread, LaneFilter, LaneState, LaneValue, SourceLine,
    WarpId, lanes_of, launched_lanes, thread_at, warp_and_lane, warps_in,
};
use crate::ui::threads::StoppedGpu;

pub struct Line<'a> {
    pub thread: Dim3,
    pub lane: u32,
    /// An index into the state's warps, unless the whole warp has exited.
    pub warp: Option<usize>,
    pub state: LaneState,
    pub source: Option<&'a SourceLine>,
    /// Empty until they are read, and for a thread that has exited.
    pub values: &'a [LaneValue],
}

pub struct Threads<'a> {
    pub gpu: StoppedGpu<'a>,
    pub focused: WarpId,
    pub columns: &'a [String],
    pub summaries: &'a [ColumnSummary],
    /// In the threads' order.
    pub all: Vec<Line<'a>>,
    /// Indices into `all`.
    pub shown: Vec<usize>,
    pub is_reading: bool,
}

impl<'a> Threads<'a> {
    pub fn new(
        gpu: StoppedGpu<'a>,
        values: &'a LaneValuesReader,
        focused: usize,
        is_whole: bool,
        columns: &'a [String],
    ) -> Self {
        let state = gpu.grid.state();
        let id = state.warps[focused].id;
        let mut all = Vec::new();
        for index in (0..warps_in(id.block_size)).filter(|&it| is_whole || it == id.index) {
            let mut block = state.block_range(id.kernel, id.block);
            let warp = block.find(|&it| state.warps[it].id.index == index);
            all.extend(lanes_of(launched_lanes(id.block_size, index)).map(|lane| {
                let row = warp.and_then(|warp| values.row(warp, lane));
                let resident = warp.map(|warp| &state.warps[warp]);
                let own_line = resident.and_then(|it| state.site_of(it, lane)?.line.as_ref());
                Line {
                    thread: thread_at(index, lane, id.block_size),
                    lane,
                    warp,
                    state: resident.map_or(LaneState::Exited, |it| state.state_of(it, lane)),
                    source: row.and_then(|row| row.caller_line.as_ref()).or(own_line),
                    values: row.map_or(&[], |row| &row.values),
                }
            }));
        }
        Self {
            gpu,
            focused: id,
            columns,
            summaries: values.summaries(),
            all,
            shown: Vec::new(),
            is_reading: values.is_running(),
        }
    }

    pub fn filter(&mut self, filter: Option<&LaneFilter>) {
        let admits = |line: &Line| {
            let lane = FilteredLane {
                thread: self.thread_of(line),
                position: warp_and_lane(line.thread, self.focused.block_size),
                line: line.source.map(|it| it.line),
                state: line.state,
                values: line.values,
            };
            filter.is_none_or(|it| it.admits(lane, self.summaries))
        };
        self.shown = (0..self.all.len())
            .filter(|&it| admits(&self.all[it]))
            .collect();
    }

    pub fn thread_of(&self, line: &Line) -> GpuThread {
        GpuThread {
            kernel: self.focused.kernel,
            block: self.focused.block,
            thread: line.thread,
        }
    }

    pub fn has_focus(&self, line: &Line) -> bool {
        self.gpu.view.focus.gpu() == Some(self.thread_of(line))
    }
}
