//! The rows of the table: every thread of the warp or block, filtered and sorted.

use std::cmp::Ordering;

use crate::engine::grid::Sweep;
use crate::model::{
    ColumnSummary, Dim3, GpuThread, LaneFilter, LaneState, LaneValue, SourceLine, WarpId, lanes_of,
    launched_lanes, thread_at, warps_in,
};
use crate::ui::threads::StoppedGpu;

#[derive(Clone, Default, PartialEq)]
pub enum SortKey {
    #[default]
    Thread,
    State,
    Line,
    Column(String),
}

#[derive(Clone, Default, PartialEq)]
pub struct Order {
    pub key: SortKey,
    pub is_descending: bool,
}

impl Order {
    /// Up, then down, then as the threads come.
    pub fn cycle(&mut self, key: SortKey) {
        *self = match (self.key == key, self.is_descending) {
            (true, true) => Self::default(),
            (is_descending, _) => Self { key, is_descending },
        };
    }
}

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

pub struct Rows<'a> {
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

impl<'a> Rows<'a> {
    pub fn new(
        gpu: StoppedGpu<'a>,
        sweep: &'a Sweep,
        focused: usize,
        is_whole: bool,
        columns: &'a [String],
    ) -> Self {
        let state = gpu.survey.state();
        let id = state.warps[focused].id;
        let mut all = Vec::new();
        for index in (0..warps_in(id.block_size)).filter(|&it| is_whole || it == id.index) {
            let mut block = state.block_range(id.kernel, id.block);
            let warp = block.find(|&it| state.warps[it].id.index == index);
            all.extend(lanes_of(launched_lanes(id.block_size, index)).map(|lane| {
                let row = warp.and_then(|warp| sweep.row(warp, lane));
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
            summaries: sweep.summaries(),
            all,
            shown: Vec::new(),
            is_reading: sweep.is_running(),
        }
    }

    pub fn arrange(&mut self, filter: Option<&LaneFilter>, order: &Order) {
        let admits = |line: &Line| {
            filter.is_none_or(|it| it.admits(line.state, line.values, self.summaries))
        };
        self.shown = (0..self.all.len())
            .filter(|&it| admits(&self.all[it]))
            .collect();
        let is_key = |it: &String| matches!(&order.key, SortKey::Column(key) if key == it);
        let column = self.columns.iter().position(is_key);
        let turn = |ordering: Ordering| {
            if order.is_descending {
                ordering.reverse()
            } else {
                ordering
            }
        };
        self.shown.sort_by(|&first, &second| {
            let [a, b] = [first, second].map(|index| &self.all[index]);
            match (&order.key, column) {
                (SortKey::State, _) => turn(a.state.cmp(&b.state)),
                (SortKey::Line, _) => {
                    turn(a.source.map(|it| it.line).cmp(&b.source.map(|it| it.line)))
                }
                (_, Some(column)) => compare(a.values.get(column), b.values.get(column), turn),
                _ => turn(first.cmp(&second)),
            }
        });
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

/// Either way, numbers come first, then other values, then the lanes that have none.
fn compare(
    a: Option<&LaneValue>,
    b: Option<&LaneValue>,
    turn: impl Fn(Ordering) -> Ordering,
) -> Ordering {
    let class = |value: Option<&LaneValue>| match value {
        Some(LaneValue::Known { number, .. }) => u8::from(number.is_none()),
        _ => 2,
    };
    class(a).cmp(&class(b)).then_with(|| {
        match a
            .and_then(LaneValue::number)
            .zip(b.and_then(LaneValue::number))
        {
            Some((a, b)) => turn(a.order(&b)),
            None => turn(a.map(LaneValue::text).cmp(&b.map(LaneValue::text))),
        }
    })
}
