//! What a retrace is asked, and what it answers.

use super::reason::Reason;
use crate::model::{Access, AccessSpace, Dim3, Frame, GpuThread};
use crate::text::{counted, thousands};

/// What the GPU recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    Access {
        error_pc: Option<u64>,
        is_misaligned: bool,
        /// Each by its block and its number there. Empty where the warp has gone.
        warps: Vec<(Dim3, u32)>,
    },
    /// This thread failed an assertion, or ran a trap.
    Check(GpuThread),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Retraced {
    /// With their addresses.
    pub culprits: Vec<(GpuThread, u64)>,
    pub suspects: Vec<(GpuThread, u64)>,
    /// Of the grid and of a block.
    pub sizes: (Dim3, Dim3),
    /// `None` for a failed check.
    pub site: Option<Site>,
    /// The first culprit's.
    pub reason: Option<Reason>,
    /// Where its access went: "4 GiB past `table`".
    pub target: Option<String>,
    pub evidence: Vec<String>,
    pub would_fault: Option<WouldFault>,
}

/// The first culprit's access.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub instruction: String,
    /// Its function and line, then the calls that it was inlined through.
    pub calls: Vec<Frame>,
    pub access: Access,
    pub space: AccessSpace,
    pub is_unmapped: bool,
}

/// How far the fault extends over the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WouldFault {
    /// With the culprits.
    pub faulty: u64,
    pub retraced: u64,
    pub undecided: u64,
    pub grid: u64,
}

impl WouldFault {
    pub fn is_complete(self) -> bool {
        self.retraced == self.grid && self.undecided == 0
    }

    /// Of the threads beside the `named` ones.
    pub fn sentence(self, named: u64) -> Option<String> {
        let (all, decided) = (thousands(self.grid), self.retraced - self.undecided);
        let count = self.faulty.saturating_sub(named);
        let others = counted(count, "other thread");
        Some(match (count, self.is_complete()) {
            (0, true) => format!("No other of the grid's {all} threads would fault there."),
            (_, true) => format!("{others} of the grid's {all} would fault there too."),
            (0, false) if decided <= named => return None,
            (0, false) => format!(
                "No other thread would fault there, among the {} of the grid's {all} that could be decided.",
                thousands(decided)
            ),
            (_, false) => format!("At least {others} of the grid's {all} would fault there too."),
        })
    }
}
