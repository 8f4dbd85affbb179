//! The panels that can be docked.

use serde::{Deserialize, Serialize};

use crate::text::named;

named! {
    /// Saved layouts hold the variants in snake case, not the names of their tabs.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum Panel {
        Source = "Source",
        Files = "Files",
        Stack = "Stack",
        Breakpoints = "Breakpoints",
        Variables = "Variables",
        Watch = "Watch",
        Registers = "Registers",
        Disassembly = "SASS",
        Grid = "Grid",
        Everyone = "Where is everyone",
        Lanes = "Lanes",
        Waits = "Waits",
        Memory = "Memory",
        MemoryMap = "Memory map",
        History = "History",
        Timeline = "Timeline",
        Allocations = "Allocations",
        Terminal = "Terminal",
        Console = "Console",
        Problems = "Problems",
        Tasks = "Tasks",
        Ranks = "Ranks",
        Job = "Job",
        Dumps = "Dumps",
        Devices = "Devices",
        Doctor = "Doctor",
    }
}

impl Panel {
    /// Whether it offers to fill the window, however large that is.
    pub fn wants_room(self) -> bool {
        use Panel::*;
        matches!(
            self,
            Grid | Lanes | Memory | History | Waits | Timeline | Allocations | Job | Dumps
        )
    }

    /// The panels that a closed one opens beside, best first.
    pub fn neighbours(self) -> &'static [Self] {
        use Panel::*;
        match self {
            Files | Stack | Breakpoints => &[Stack, Files, Breakpoints, Variables],
            Variables | Watch | Registers => &[Variables, Watch, Registers, Stack],
            Grid | Everyone => &[Grid, Everyone, Lanes, Variables],
            Disassembly | Lanes | Waits | Memory | MemoryMap | Ranks | Timeline | Allocations => {
                &[Lanes, Memory, Disassembly, Terminal]
            }
            Terminal | Console | Problems | Tasks | History => {
                &[Terminal, Console, Problems, Lanes]
            }
            Source | Job | Dumps | Devices | Doctor => &[Source],
        }
    }
}
