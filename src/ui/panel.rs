//! The panels that can be docked.

use serde::{Deserialize, Serialize};

/// Saved layouts hold these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Panel {
    Source,
    Files,
    Stack,
    Breakpoints,
    Variables,
    Watch,
    Registers,
    Disassembly,
    Grid,
    Everyone,
    Lanes,
    Memory,
    MemoryMap,
    History,
    Terminal,
    Console,
    Problems,
    Tasks,
    Ranks,
    Dumps,
    Devices,
    Doctor,
}

impl Panel {
    pub const ALL: [Self; 22] = [
        Self::Source,
        Self::Files,
        Self::Stack,
        Self::Breakpoints,
        Self::Variables,
        Self::Watch,
        Self::Registers,
        Self::Disassembly,
        Self::Grid,
        Self::Everyone,
        Self::Lanes,
        Self::Memory,
        Self::MemoryMap,
        Self::History,
        Self::Terminal,
        Self::Console,
        Self::Problems,
        Self::Tasks,
        Self::Ranks,
        Self::Dumps,
        Self::Devices,
        Self::Doctor,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Source => "Source",
            Self::Files => "Files",
            Self::Stack => "Stack",
            Self::Breakpoints => "Breakpoints",
            Self::Variables => "Variables",
            Self::Watch => "Watch",
            Self::Registers => "Registers",
            Self::Disassembly => "SASS",
            Self::Grid => "Grid",
            Self::Everyone => "Where is everyone",
            Self::Lanes => "Lanes",
            Self::Memory => "Memory",
            Self::MemoryMap => "Memory map",
            Self::History => "History",
            Self::Terminal => "Terminal",
            Self::Console => "Console",
            Self::Problems => "Problems",
            Self::Tasks => "Tasks",
            Self::Ranks => "Ranks",
            Self::Dumps => "Dumps",
            Self::Devices => "Devices",
            Self::Doctor => "Doctor",
        }
    }

    /// The panels that a closed one opens beside, best first.
    pub fn neighbours(self) -> &'static [Self] {
        use Panel::*;
        match self {
            Files | Stack | Breakpoints => &[Stack, Files, Breakpoints, Variables],
            Variables | Watch | Registers => &[Variables, Watch, Registers, Stack],
            Grid | Everyone => &[Grid, Everyone, Lanes, Variables],
            Disassembly | Lanes | Memory | MemoryMap | Ranks => {
                &[Lanes, Memory, Disassembly, Terminal]
            }
            Terminal | Console | Problems | Tasks | History => {
                &[Terminal, Console, Problems, Lanes]
            }
            Source | Dumps | Devices | Doctor => &[Source],
        }
    }
}
