//! What a step has left as it was.
//!
//! cuda-gdb steps one warp or one block, and the rest of the GPU stands still. Sometimes it
//! resumes the whole device instead, and MI does not tell the two apart. Its counts of calls to
//! the driver do, so only while they show no resume is any of the last picture used again.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::sites::Sites;
use crate::model::{Focus, GpuState, GpuThread, Kernel};
use crate::source::gdb::connection::Connection;
use crate::source::gdb::driver_calls::DriverCalls;

/// A device and one of its SMs.
pub type SmId = (u32, u32);

pub struct Picture {
    pub state: GpuState,
    pub sites: Sites,
    /// Which warp slots of each busy SM are taken.
    pub slots: HashMap<SmId, String>,
}

#[derive(Default)]
pub struct LastPicture {
    picture: RefCell<Option<Rc<Picture>>>,
    stepped: RefCell<HashSet<GpuThread>>,
    is_counting: Cell<bool>,
    /// Every live kernel has had a resume, so a table that never showed one proves nothing.
    has_seen_a_resume: Cell<bool>,
    taken: Cell<u64>,
}

impl LastPicture {
    /// Only for a process beside the debugger: a server's calls are not in the counts.
    pub fn start_counting(&self) {
        self.is_counting.set(true);
    }

    pub fn forget(&self) {
        self.picture.take();
        self.stepped.take();
    }

    pub fn on_step(&self, focus: Focus) {
        match focus.gpu() {
            Some(thread) => drop(self.stepped.borrow_mut().insert(thread)),
            None => self.forget(),
        }
    }

    /// A step that ends on another thread may have gone through more.
    pub fn on_stop(&self, focus: Focus) {
        if !(focus.gpu()).is_some_and(|it| self.stepped.borrow().contains(&it)) {
            self.forget();
        }
    }

    /// A number for the picture that is about to be taken.
    pub(super) fn next_number(&self) -> u64 {
        self.taken.update(|it| it + 1);
        self.taken.get()
    }

    /// The counts start anew with it.
    pub(super) fn keep(&self, gdb: &Connection, picture: impl FnOnce() -> Picture) {
        self.forget();
        if self.has_seen_a_resume.get() {
            DriverCalls::reset(gdb);
            self.picture.replace(Some(Rc::new(picture())));
        }
    }

    pub(super) async fn count_calls(&self, gdb: &Connection) -> Option<DriverCalls> {
        if !self.is_counting.get() {
            return None;
        }
        let calls = DriverCalls::read(gdb).await?;
        self.has_seen_a_resume
            .update(|it| it || calls.has_run_freely());
        Some(calls)
    }

    /// The last picture and the SMs that were stepped since, if nothing else can have moved.
    pub(super) fn if_still(
        &self,
        calls: Option<DriverCalls>,
        kernels: &[Kernel],
    ) -> Option<(Rc<Picture>, HashSet<SmId>)> {
        let picture = self.picture.borrow().clone()?;
        let GpuState {
            launches, warps, ..
        } = &picture.state;
        // The blocks of a cluster lie on several SMs, and are stepped over a barrier together.
        let is_still = !calls?.has_run_freely()
            && launches.iter().map(|it| &it.kernel).eq(kernels)
            && launches.iter().all(|it| it.cluster.is_none());
        let sm_of = |&thread: &GpuThread| {
            let slot = warps[picture.state.locate(thread)?.0].id.slot;
            Some((slot.device, slot.sm))
        };
        let stepped: Option<_> = self.stepped.borrow().iter().map(sm_of).collect();
        Some((picture.clone(), stepped?)).filter(|_| is_still)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Dim3, Launch, Slot, Warp, WarpId};

    const STEPPED: &str = "API name    Number of calls Average call time(usec)\n\
                           resume_warps_until_pc  5  38616  9000  65211  193080\n";
    const RESUMED: &str = "resume_device  1  9746  9746  9746  9746\n";

    fn kernel() -> Kernel {
        Kernel {
            id: 0,
            device: 0,
            name: "k".into(),
            grid: Dim3::new(4, 1, 1),
            block: Dim3::new(32, 1, 1),
            status: "Active".into(),
        }
    }

    fn warp(block: u32) -> Warp {
        let id = WarpId {
            block: Dim3::new(block, 0, 0),
            block_size: kernel().block,
            slot: Slot {
                sm: 10 + block,
                ..Slot::default()
            },
            ..WarpId::default()
        };
        Warp {
            id,
            ..Warp::default()
        }
    }

    fn thread(block: u32) -> Focus {
        Focus::Gpu(warp(block).id.thread(3))
    }

    /// The SMs to read again after a step, or `None` for all.
    fn after(step: [Focus; 2], table: Option<&str>, cluster: Option<Dim3>) -> Option<Vec<SmId>> {
        let last = LastPicture::default();
        let kernel = kernel();
        last.picture.replace(Some(Rc::new(Picture {
            state: GpuState {
                launches: vec![Launch {
                    kernel: kernel.clone(),
                    cluster,
                }],
                warps: vec![warp(0), warp(1)],
                ..GpuState::default()
            },
            sites: Sites::default(),
            slots: HashMap::new(),
        })));
        last.on_step(step[0]);
        last.on_stop(step[1]);
        let still = last.if_still(table.map(DriverCalls::parse), &[kernel]);
        still.map(|(_, stepped)| stepped.into_iter().collect())
    }

    #[test]
    fn only_a_step_that_provably_moved_one_sm_keeps_the_others() {
        let (step, table) = ([thread(1); 2], Some(STEPPED));
        assert_eq!(after(step, table, None), Some(vec![(0, 11)]));
        assert_eq!(after(step, Some(RESUMED), None), None);
        assert_eq!(after(step, None, None), None);
        assert_eq!(after(step, table, Some(Dim3::new(2, 1, 1))), None);
        assert_eq!(after([thread(1), thread(0)], table, None), None);
        assert_eq!(after([thread(3); 2], table, None), None);
        assert_eq!(after([Focus::Host(1); 2], table, None), None);
    }
}
