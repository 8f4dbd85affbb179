//! The step of a thread's history that the source, the SASS and the registers show.

use std::rc::Rc;

use egui::{RichText, Ui};

use super::theme::{self, palette};
use crate::diagnosis::retrace::History;
use crate::model::{Instruction, SourceLine};

/// How far back the loads and stores beside the source go.
const RECENT_TRANSFERS: usize = 512;

pub struct Past {
    pub history: Rc<History>,
    /// Values are those after it.
    pub step: usize,
    /// What each instruction last loaded or stored, the latest first.
    pub transfers: Vec<(SourceLine, String)>,
}

impl Past {
    pub fn new(history: Rc<History>, step: usize) -> Self {
        let done = &history.transfers()[..history.transfers().partition_point(|&it| it <= step)];
        let mut seen = std::collections::HashSet::new();
        let describe = |&step: &usize| {
            let instruction = history.step(step).instruction;
            let line = (instruction.source.clone()).filter(|_| seen.insert(instruction.address))?;
            Some((line, transfer(&history, step)?))
        };
        let recent = done.iter().rev().take(RECENT_TRANSFERS);
        let transfers = Vec::from_iter(recent.filter_map(describe));
        Self {
            history,
            step,
            transfers,
        }
    }

    pub fn instruction(&self) -> &Instruction {
        self.history.step(self.step).instruction
    }

    /// "step 14 of block (2,0,0) thread (101,0,0)"
    pub fn title(&self) -> String {
        format!("step {} of {}", self.step + 1, self.history.thread)
    }
}

/// What a step loaded or stored, short enough to stand beside a line.
pub fn transfer(history: &History, step: usize) -> Option<String> {
    let text = history.describe(step)?;
    Some(
        match text
            .rsplit_once(": ")
            .filter(|_| history.fault == Some(step))
        {
            Some((place, _)) => format!("{place} faults"),
            None => text,
        },
    )
}

/// How whatever was recomputed looks, and nothing else does.
pub fn recomputed(ui: &Ui, text: impl Into<String>) -> RichText {
    let text = RichText::new(text).font(theme::mono_font());
    text.italics().color(palette(ui).recomputed)
}
