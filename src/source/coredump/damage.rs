//! What a damaged dump has lost.

use std::collections::BTreeMap;

use crate::text::counted;

#[derive(Default)]
pub struct Damage {
    /// For ("the registers of", "thread"), how many.
    counts: BTreeMap<(&'static str, &'static str), u64>,
    notes: Vec<String>,
}

impl Damage {
    pub fn lose(&mut self, what: &'static str, owner: &'static str) {
        *self.counts.entry((what, owner)).or_default() += 1;
    }

    pub fn note(&mut self, loss: impl Into<String>) {
        self.notes.push(loss.into());
    }

    /// Each completes "The dump has lost".
    pub fn into_losses(self) -> Vec<String> {
        let counts = self.counts.into_iter();
        let counts =
            counts.map(|((what, owner), count)| format!("{what} {}", counted(count, owner)));
        self.notes.into_iter().chain(counts).collect()
    }
}
