//! Expressions over the lanes of a warp.
//!
//! An expression runs even when the switch before it fails, and then gives a neighbour's value.
//! So a value counts only if the debugger has named the right thread and the right function.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::join_all;

use super::BACKLOG;
use crate::model::{Focus, Frame, GpuThread, LaneRow, LaneValue, Place, Slot, WarpId, lanes_of};
use crate::source::gdb::connection::{Pending, Reply};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::{Gdb, evaluate_command};
use crate::source::gdb::frames::read_frame;
use crate::source::gdb::queries::{LIST_LOCALS, mentions_any, read_stale_names, stale_names};
use crate::source::gdb::query::{Query, Scope};

/// The most that go out in one piece.
const BATCH: usize = 128;
const DEEPEST_FRAME: u32 = 200;

/// The frame that the user has selected. Another lane can have it at another level.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FrameChoice {
    pub level: u32,
    pub function: Option<String>,
}

/// The locals that may be stale in a calling frame, by its address. The queries of one table share
/// them, since listing them costs as much as three lanes. They are no part of a query's identity.
#[derive(Clone, Default)]
pub struct StaleNames(Arc<Mutex<HashMap<u64, Vec<String>>>>);

impl StaleNames {
    fn lock(&self) -> MutexGuard<'_, HashMap<u64, Vec<String>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PartialEq for StaleNames {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for StaleNames {}

impl Hash for StaleNames {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct WarpValues {
    pub warp: WarpId,
    pub lanes: u32,
    pub frame: FrameChoice,
    pub expressions: Arc<[String]>,
    pub stale: StaleNames,
}

/// What came back from one lane.
struct Visit {
    lane: u32,
    level: u32,
    /// `Ok(None)` if it has no frame at that level.
    frame: Result<Option<Frame>>,
    values: Vec<Result<Reply>>,
}

impl Query for WarpValues {
    type Output = Vec<LaneRow>;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, _: Place) -> Result<Self::Output> {
        let hoped: Vec<_> = (lanes_of(self.lanes).map(|lane| (lane, self.frame.level))).collect();
        let mut visits = self.visit(gdb, &hoped).await;
        let astray = (visits.iter()).filter(|it| it.frame.is_ok() && self.frame_of(it).is_none());
        let found = join_all(astray.map(|visit| self.find_level(gdb, visit.lane))).await;
        let found: Vec<_> = found.into_iter().flatten().collect();
        for again in self.visit(gdb, &found).await {
            if let Some(visit) = visits.iter_mut().find(|it| it.lane == again.lane) {
                *visit = again;
            }
        }
        let mut rows = Vec::new();
        for visit in &visits {
            if let Some(address) = self.caller_of(visit).map(|frame| frame.address)
                && !self.stale.lock().contains_key(&address)
            {
                let place = Focus::Gpu(self.warp.thread(visit.lane)).at_frame(visit.level);
                if let Ok(names) = stale_names(gdb, place).await {
                    self.stale.lock().insert(address, names);
                }
            }
            rows.push(self.row(visit, gdb.doubts_registers.get()));
        }
        Ok(rows)
    }
}

impl WarpValues {
    /// Evaluates in each `(lane, level)`.
    async fn visit(&self, gdb: &Gdb, lanes: &[(u32, u32)]) -> Vec<Visit> {
        let mut visits = Vec::new();
        for batch in lanes.chunks((BATCH / (self.expressions.len() + 3)).max(1)) {
            gdb.until_unanswered_below(BACKLOG).await;
            for (position, &(lane, level)) in batch.iter().enumerate() {
                visits.push(self.send(gdb, lane, level, position == 0));
            }
        }
        let mut answers = Vec::new();
        for visit in visits {
            answers.push(visit.await);
        }
        answers
    }

    fn send(
        &self,
        gdb: &Gdb,
        lane: u32,
        level: u32,
        is_first: bool,
    ) -> impl Future<Output = Visit> {
        let Slot {
            device, sm, warp, ..
        } = self.warp.slot;
        // `lane N` alone is the fastest switch by far.
        let switched = gdb.send(match is_first {
            true => format!("-cuda-focus-switch device {device} sm {sm} warp {warp} lane {lane}"),
            false => format!("-cuda-focus-switch lane {lane}"),
        });
        // A switch selects and names frame 0, unless the focus was there already.
        let selected = (is_first || level > 0).then(|| {
            let selected = gdb.send(format!("-stack-select-frame {level}"));
            (selected, gdb.send("-stack-info-frame"))
        });
        let evaluate = |expression: &String| gdb.send(evaluate_command(expression));
        let values: Vec<Pending> = self.expressions.iter().map(evaluate).collect();
        // Asked here, it needs no switch of its own.
        let lacks_names = is_first && level > 0 && self.stale.lock().is_empty();
        let locals = lacks_names.then(|| gdb.send(LIST_LOCALS));
        let thread = self.warp.thread(lane);
        async move {
            let frame = async {
                let mut reply = switched.await?;
                check_arrival(&reply, thread, is_first)?;
                if let Some((selected, described)) = selected {
                    if selected.await.is_err() {
                        return Ok(None);
                    }
                    reply = described.await?;
                }
                let frame = reply.fields.child("frame").ok_or(Error::Missing("frame"))?;
                Ok(Some(read_frame(frame)))
            };
            let frame = frame.await;
            if let (Ok(Some(frame)), Some(locals)) = (&frame, locals)
                && let Ok(locals) = locals.await
            {
                let names = read_stale_names(&locals.fields);
                self.stale.lock().insert(frame.address, names);
            }
            Visit {
                lane,
                level,
                frame,
                values: join_all(values).await,
            }
        }
    }

    fn frame_of<'a>(&self, visit: &'a Visit) -> Option<&'a Frame> {
        let frame = visit.frame.as_ref().ok()?.as_ref();
        frame.filter(|frame| frame.function == self.frame.function)
    }

    fn caller_of<'a>(&self, visit: &'a Visit) -> Option<&'a Frame> {
        self.frame_of(visit).filter(|_| visit.level > 0)
    }

    /// The innermost frame of the chosen function in a lane's stack.
    async fn find_level(&self, gdb: &Gdb, lane: u32) -> Option<(u32, u32)> {
        let wanted = self.frame.function.as_deref()?;
        gdb.until_unanswered_below(BACKLOG).await;
        let place = Focus::Gpu(self.warp.thread(lane)).at_frame(0);
        let stack = gdb.at(place, format!("-stack-list-frames 0 {DEEPEST_FRAME}"));
        let stack = stack.await.ok()?.fields;
        let frame = (stack.items("stack")).find(|frame| frame.text("func") == Some(wanted))?;
        Some((lane, frame.parsed("level")?))
    }

    fn row(&self, visit: &Visit, doubts_all: bool) -> LaneRow {
        let (frame, caller) = (self.frame_of(visit), self.caller_of(visit));
        let stale = self.stale.lock();
        let function = self.frame.function.as_deref().unwrap_or("this frame");
        let value = |(expression, answer): (&String, _)| match (&visit.frame, frame) {
            (Err(error), _) => LaneValue::Absent(error.to_string()),
            (_, None) => LaneValue::Absent(format!("not in {function}")),
            _ => {
                let uses = |names: &Vec<String>| mentions_any(expression, names);
                let may_be_stale = caller.is_some_and(|it| stale.get(&it.address).is_none_or(uses));
                read_value(answer, may_be_stale || doubts_all)
            }
        };
        let answers = self.expressions.iter().zip(&visit.values);
        LaneRow {
            lane: visit.lane,
            caller_line: caller.and_then(|frame| frame.source.clone()),
            values: answers.map(value).collect(),
        }
    }
}

fn check_arrival(switched: &Reply, thread: GpuThread, was_named_in_full: bool) -> Result<()> {
    let is_there = match switched.fields.child("CudaFocus") {
        Some(focus) => {
            focus.parsed("kernel") == Some(thread.kernel)
                && focus.parsed("blockIdx") == Some(thread.block)
                && focus.parsed("threadIdx") == Some(thread.thread)
        }
        // cuda-gdb 12.4 only says "CUDA focus unchanged."
        None => was_named_in_full,
    };
    match is_there {
        true => Ok(()),
        false => Err(Error::refused("the debugger went to another thread")),
    }
}

fn read_value(answer: &Result<Reply>, may_be_stale: bool) -> LaneValue {
    let text = match answer {
        Ok(reply) => reply.fields.text("value").unwrap_or("<unavailable>"),
        Err(error) => match error.to_string() {
            cause if cause.starts_with("No symbol") => return absent("not in scope"),
            cause if cause.contains("optimized out") => return absent("optimized out"),
            cause => return LaneValue::Absent(cause),
        },
    };
    match text.strip_prefix('<').and_then(|it| it.strip_suffix('>')) {
        Some(cause) => absent(cause),
        // A local that is not in scope, such as `index`, can resolve to a libc function.
        None if text.starts_with("{<text") => absent("not in scope"),
        None => LaneValue::read(text, may_be_stale),
    }
}

fn absent(cause: &str) -> LaneValue {
    LaneValue::Absent(cause.to_owned())
}
