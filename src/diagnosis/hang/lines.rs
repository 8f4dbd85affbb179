//! Waits that the compiler leaves without a line, so that they seem to be on the one before.

use crate::diagnosis::sass::{Sass, number};
use crate::model::Instruction;

/// With a sleep and a few moves, no such loop is longer.
const LONGEST_LOOP: usize = 16;
/// The compiler moves other work between the first try and its branch.
const FARTHEST_TRY: usize = 64;

/// Unrolling can leave a barrier on the line of another. This finds a copy of it that has its own.
pub fn twin_barrier<T: PartialEq>(
    code: &[Instruction],
    index: usize,
    place: impl Fn(usize) -> T,
) -> Option<usize> {
    // Without its guard, and only where its numbers tell it from others.
    let barrier =
        |at: usize| Some(code[at].text.split_once("BAR.")?.1).filter(|it| it.contains(" 0x"));
    let is_borrowed = |at: usize| {
        let own = place(at);
        let mut same_line = (0..at).rev().take_while(|&it| place(it) == own);
        same_line.any(|it| barrier(it).is_some_and(|other| Some(other) != barrier(at)))
    };
    let own = barrier(index).filter(|_| is_borrowed(index))?;
    let mut twins = (0..code.len()).filter(|&it| barrier(it) == Some(own) && !is_borrowed(it));
    let first = twins.next()?;
    twins.all(|it| place(it) == place(first)).then_some(first)
}

/// The first try at an mbarrier, if `index` is in the loop at the function's end that repeats it.
pub fn first_try(code: &[Instruction], index: usize) -> Option<usize> {
    let sass = |at: usize| Sass::parse(&code[at].text);
    let is_try = |&at: &usize| sass(at).has("TRYWAIT");
    let leaves = |at: usize| {
        let own = sass(at);
        matches!(own.opcode, "BRA" | "EXIT" | "RET")
            && own.guard.is_none()
            && own.operands.len() < 2
    };
    let start = (index.saturating_sub(LONGEST_LOOP)..index).rfind(|&it| leaves(it))? + 1;
    let end = (index..code.len().min(start + LONGEST_LOOP)).find(|&it| leaves(it))?;
    let again = (start..end).find(is_try)?;
    let jumps_there = |at: usize| {
        let target = || Some(number(sass(at).operands.last()?)?.cast_unsigned());
        // Some tools print targets as offsets.
        let places = [code[start].address, code[start].address - code[0].address];
        code[at].text.contains("BRA") && target().is_some_and(|it| places.contains(&it))
    };
    let mut entries = (0..start).filter(|&it| jumps_there(it));
    let branch = entries.next().filter(|_| entries.next().is_none())?;
    let first = (branch.saturating_sub(FARTHEST_TRY)..branch).rfind(|it| {
        let operands = |at: usize| code[at].text.split_once("TRYWAIT").map(|it| it.1);
        is_try(it) && operands(*it) == operands(again)
    })?;
    (again..end).any(jumps_there).then_some(first)
}

#[cfg(test)]
fn listing(texts: &[&str]) -> Vec<Instruction> {
    Vec::from_iter((0..).zip(texts).map(|(at, text)| Instruction {
        address: at * 0x10,
        text: (*text).to_owned(),
        offset: None,
        source: None,
    }))
}

#[test]
fn a_retry_loop_leads_back_to_its_own_first_try() {
    let texts = [
        "SYNCS.PHASECHK.TRANS64.TRYWAIT P0,[R9+URZ+0x20],R6",
        "@!P0 BRA 0x60",
        "SYNCS.PHASECHK.TRANS64.TRYWAIT P1,[R9+URZ],R8",
        "IADD3 R2,R2,0x1,RZ",
        "@!P1 BRA 0xa0",
        "EXIT",
        "YIELD",
        "SYNCS.PHASECHK.TRANS64.TRYWAIT P0,[R9+URZ+0x20],R6",
        "@!P0 BRA 0x60",
        "BRA 0x20",
        "SYNCS.PHASECHK.TRANS64.TRYWAIT P1,[R9+URZ],R8",
        "@!P1 BRA 0xa0",
        "BRA 0x50",
    ];
    let code = listing(&texts);
    let found = [0, 4, 6, 8, 10, 11].map(|it| first_try(&code, it));
    assert_eq!(found, [None, None, Some(0), Some(0), Some(2), Some(2)]);
}

#[test]
fn a_barrier_on_anothers_line_takes_that_of_its_copy() {
    let (one, two) = ("@P1 BAR.SYNC 0x1,0x60", "BAR.SYNC 0x2,0x60");
    let (code, lines) = (
        listing(&[one, two, "WARPSYNC.ALL", one, "NOP", two]),
        [12, 10, 10, 10, 8, 10],
    );
    let found = [0, 1, 3, 5].map(|it| twin_barrier(&code, it, |at| lines[at]));
    assert_eq!(found, [None, None, Some(0), None]);
}
