//! A log message for each of the GPU's threads at a breakpoint.
//!
//! cuda-gdb names one of them, and the next resume takes the others past.

use std::collections::{HashMap, HashSet};

use futures_util::future::join_all;

use super::log_message;
use super::pinned::{Coordinates, WarpAt};
use crate::model::{Dim3, Focus, GpuThread, INSTRUCTION_BYTES, WARP_SIZE};
use crate::source::gdb::error::Result;
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::ConsoleKind;

/// Of one launch. A grid can have millions, and each line takes a round trip.
const MOST_THREADS: usize = 256;
/// How many threads have their condition tested at one stop.
const MOST_TESTS: usize = 2048;

/// A stop at which threads may have reached a breakpoint.
pub struct Arrival<'a> {
    pub addresses: Vec<u64>,
    /// Stands in for the condition.
    pub pinned: Option<Coordinates>,
    pub condition: Option<&'a str>,
    /// The thread that the stop names.
    pub stopped: Option<GpuThread>,
    /// Whether that is at this breakpoint.
    pub was_hit: bool,
    /// In a step the other warps have not moved.
    pub others_ran: bool,
}

#[derive(Default)]
pub struct KernelLog {
    /// By kernel.
    launches: HashMap<u64, Launch>,
    /// Whether an address follows a block's barrier.
    barriers: HashMap<u64, bool>,
}

#[derive(Default)]
struct Launch {
    /// Those that came first. They print each time that they come again.
    threads: HashSet<GpuThread>,
    is_cut_short: bool,
}

impl KernelLog {
    pub async fn print(&mut self, gdb: &Gdb, message: &str, arrival: &Arrival<'_>) -> Result<()> {
        let is_tested = arrival.pinned.is_none();
        // cuda-gdb has tested this one.
        let named = (arrival.stopped).filter(|_| arrival.was_hit && is_tested);
        let mut arrived = self.arrived(gdb, arrival).await?;
        arrived.extend(named.filter(|it| !arrived.contains(it)));
        let order = |at: Dim3| (at.z, at.y, at.x);
        arrived.sort_by_key(|it| (it.kernel, order(it.block), order(it.thread)));

        let (mut tests, mut left_out) = (0, None);
        for warp in arrived.chunks(WARP_SIZE as usize) {
            let mut candidates = Vec::new();
            for &thread in warp {
                let test = (arrival.condition).filter(|_| is_tested && Some(thread) != named);
                if self.has_room(thread) && (test.is_none() || tests < MOST_TESTS) {
                    tests += usize::from(test.is_some());
                    candidates.push(meeting(gdb, thread, test));
                } else {
                    left_out.get_or_insert(thread);
                }
            }
            let mut lines = Vec::new();
            for thread in join_all(candidates).await.into_iter().flatten() {
                if self.has_room(thread) {
                    self.launch(thread).threads.insert(thread);
                    lines.push(log_message::line(gdb, Focus::Gpu(thread), message));
                } else {
                    left_out.get_or_insert(thread);
                }
            }
            if !lines.is_empty() {
                (gdb.reporter).say(ConsoleKind::Log, join_all(lines).await.concat());
            }
        }
        if let Some(thread) = left_out {
            self.launch(thread).tell_limit(gdb);
        }
        Ok(())
    }

    async fn arrived(&mut self, gdb: &Gdb, arrival: &Arrival<'_>) -> Result<Vec<GpuThread>> {
        let wanted = arrival.pinned.unwrap_or_default();
        let mut arrived = Vec::new();
        for warp in wanted.warps_at(gdb, &arrival.addresses, usize::MAX).await? {
            let has_moved =
                arrival.others_ran || arrival.stopped.is_some_and(|it| warp.lanes.contains(&it));
            if has_moved && !self.waits_at_barrier(gdb, &warp, arrival).await {
                arrived.extend(warp.lanes);
            }
        }
        Ok(arrived)
    }

    /// Such a warp already points past the barrier. It arrives later, with other values.
    async fn waits_at_barrier(&mut self, gdb: &Gdb, warp: &WarpAt, arrival: &Arrival<'_>) -> bool {
        let first = warp.lanes[0];
        let is_its_block = |it: GpuThread| (it.kernel, it.block) == (first.kernel, first.block);
        if warp.has_whole_block || arrival.was_hit && arrival.stopped.is_some_and(is_its_block) {
            return false;
        }
        if let Some(&known) = self.barriers.get(&warp.address) {
            return known;
        }
        let (start, end) = (warp.address.wrapping_sub(INSTRUCTION_BYTES), warp.address);
        let command = format!("-data-disassemble -s {start:#x} -e {end:#x} -- 0");
        let reply = gdb.at(Focus::Gpu(first).at_frame(0), command).await;
        let code = reply.unwrap_or_default().fields;
        // With a second operand, only some of the block's threads take part.
        let is_barrier = |text: &str| text.contains("BAR.SYNC") && !text.contains(',');
        let found = (code.items("asm_insns")).any(|it| it.text("inst").is_some_and(is_barrier));
        self.barriers.insert(warp.address, found);
        found
    }

    fn launch(&mut self, thread: GpuThread) -> &mut Launch {
        self.launches.entry(thread.kernel).or_default()
    }

    fn has_room(&mut self, thread: GpuThread) -> bool {
        let threads = &self.launch(thread).threads;
        threads.len() < MOST_THREADS || threads.contains(&thread)
    }
}

impl Launch {
    fn tell_limit(&mut self, gdb: &Gdb) {
        if std::mem::replace(&mut self.is_cut_short, true) {
            return;
        }
        let limit = match self.threads.len() {
            MOST_THREADS => format!("is printed for {MOST_THREADS} threads of a launch"),
            _ => format!("has its condition tested for {MOST_TESTS} threads at a time"),
        };
        let note = format!(
            "The log message {limit}, and more arrived. Choose them with a condition such as \
             blockIdx.x == 3.\n"
        );
        gdb.reporter.say(ConsoleKind::Warning, note);
    }
}

/// `thread`, if it meets `condition`.
async fn meeting(gdb: &Gdb, thread: GpuThread, condition: Option<&str>) -> Option<GpuThread> {
    if let Some(condition) = condition {
        let test = format!("({condition}) ? 1 : 0");
        let value = gdb.evaluate(Focus::Gpu(thread).at_frame(0), &test).await;
        return value.is_ok_and(|it| it.ends_with('1')).then_some(thread);
    }
    Some(thread)
}
