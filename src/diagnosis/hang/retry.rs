//! Waits for an mbarrier that the compiler has split in two.
//!
//! It tries once in place, and on failure jumps to a loop at the function's end. That loop often
//! has no line of its own, and so seems to be on that of the loop before it.

use crate::diagnosis::sass::{Sass, number};
use crate::model::Instruction;

/// With a sleep and a few moves, no such loop is longer.
const LONGEST_LOOP: usize = 16;
/// The compiler moves other work between the first try and its branch.
const FARTHEST_TRY: usize = 64;

/// The first try, if `index` is in the loop that repeats it.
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
    let code = Vec::from_iter((0..).zip(texts).map(|(at, text)| Instruction {
        address: at * 0x10,
        text: text.to_owned(),
        offset: None,
        source: None,
    }));
    let found = [0, 4, 6, 8, 10, 11].map(|it| first_try(&code, it));
    assert_eq!(found, [None, None, Some(0), Some(0), Some(2), Some(2)]);
}
