//! Expressions over many warps, a few warps at a time. It holds nothing of an earlier stop.

use std::collections::HashMap;
use std::sync::Arc;

use super::lane_columns::Columns;
use super::{GridReader, QUERIES_IN_FLIGHT};
use crate::engine::{Session, SessionId};
use crate::model::{ColumnSummary, LaneRow};
use crate::source::gdb::grid::{FrameChoice, StaleNames, WarpValues};

/// All that the values depend on.
#[derive(PartialEq)]
struct Question {
    session: SessionId,
    /// Of the grid, and of what the console can change.
    edition: (u64, u64),
    frame: FrameChoice,
    expressions: Arc<[String]>,
}

/// Warps are named by their index in the grid's state.
#[derive(Default)]
pub struct LaneValuesReader {
    question: Option<Question>,
    rows: HashMap<usize, Vec<LaneRow>>,
    columns: Columns,
    summaries: Vec<ColumnSummary>,
    /// The warps that `summaries` are of.
    summed: Vec<usize>,
    progress: (usize, usize),
    is_cancelled: bool,
    stale: StaleNames,
}

impl LaneValuesReader {
    /// Call it in every frame that shows the values. `warps` are read in their order.
    pub fn advance(
        &mut self,
        session: &Session,
        grid: &GridReader,
        warps: &[usize],
        expressions: &[String],
    ) {
        let view = session.view().filter(|view| view.focus.gpu().is_some());
        let question = view.filter(|_| grid.is_fresh() && !expressions.is_empty());
        let question = question.map(|view| Question {
            session: session.id,
            edition: (grid.edition(), session.revision()),
            frame: FrameChoice {
                level: view.selected,
                function: view.frame().and_then(|frame| frame.function.clone()),
            },
            expressions: expressions.into(),
        });
        if self.question != question {
            *self = Self {
                question,
                columns: Columns::new(session, expressions),
                ..Self::default()
            };
        }
        let Some(question) = &self.question else {
            return;
        };
        let asks_debugger = !self.columns.evaluated.is_empty();
        let frame = match asks_debugger {
            true => as_debugger_has_it(session, &question.frame),
            false => Some(question.frame.clone()),
        };
        let mut asked = 0;
        for &index in warps {
            // The first warp goes alone, so that its rows wait for no other.
            let most = if self.rows.is_empty() {
                1
            } else {
                QUERIES_IN_FLIGHT
            };
            if self.is_cancelled || asked == most {
                break;
            } else if self.rows.contains_key(&index) {
                continue;
            }
            let Some(frame) = frame.clone() else { break };
            let warp = &grid.state().warps[index];
            let query = WarpValues {
                warp: warp.id,
                lanes: warp.live(),
                frame,
                expressions: self.columns.evaluated.clone(),
                stale: self.stale.clone(),
            };
            let evaluated = asks_debugger.then(|| session.fetch(query));
            let direct = self.columns.read_direct(session, warp.id, warp.live());
            match self.columns.merge(warp.live(), [evaluated, direct]) {
                Some(rows) => drop(self.rows.insert(index, rows)),
                None => asked += 1,
            }
        }
        self.sum_up(warps, expressions.len());
    }

    fn sum_up(&mut self, warps: &[usize], columns: usize) {
        let read = warps.iter().filter(|index| self.rows.contains_key(index));
        let mut read: Vec<_> = read.copied().collect();
        read.sort_unstable();
        self.progress = (read.len(), warps.len());
        // Sorting a whole GPU's values in every frame would be too slow.
        let can_wait =
            self.is_running() && read.len().abs_diff(self.summed.len()) < read.len() / 32;
        if (read == self.summed || can_wait) && self.summaries.len() == columns {
            return;
        }
        let summary = |column: usize| {
            let rows = read.iter().flat_map(|index| self.rows[index].iter());
            ColumnSummary::of(rows.filter_map(|row| row.values.get(column)))
        };
        self.summaries = (0..columns).map(summary).collect();
        self.summed = read;
    }

    /// A warp's live lanes, in order. Empty until they are read.
    pub fn rows(&self, warp: usize) -> &[LaneRow] {
        self.rows.get(&warp).map_or(&[], Vec::as_slice)
    }

    pub fn row(&self, warp: usize, lane: u32) -> Option<&LaneRow> {
        let rows = self.rows(warp);
        rows.get(rows.binary_search_by_key(&lane, |row| row.lane).ok()?)
    }

    /// One for each expression, or none at all.
    pub fn summaries(&self) -> &[ColumnSummary] {
        &self.summaries
    }

    /// The warps read and the warps wanted, while some are missing.
    pub fn progress(&self) -> Option<(usize, usize)> {
        Some(self.progress).filter(|(read, wanted)| read < wanted)
    }

    pub fn is_running(&self) -> bool {
        self.progress().is_some() && !self.is_cancelled
    }

    /// It lasts until the stop, the frame or the expressions change.
    pub fn set_cancelled(&mut self, is_cancelled: bool) {
        self.is_cancelled = is_cancelled;
    }
}

/// `None` until a dump's cuda-gdb has said how it counts and names the selected frame.
fn as_debugger_has_it(session: &Session, own: &FrameChoice) -> Option<FrameChoice> {
    let Some(fetched) = session.debuggers_frame() else {
        return Some(own.clone());
    };
    // If it cannot, the query that follows is refused with the cause.
    let found = fetched.fresh().map(|found| FrameChoice {
        level: found.place.frame,
        function: found.function.clone(),
    });
    (!fetched.is_stale).then(|| found.unwrap_or_else(|| own.clone()))
}
