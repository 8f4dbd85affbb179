//! What a thread can have done between two instructions of one function.

use std::collections::VecDeque;

use super::sass::{Next, Register, Sass};
use crate::model::Instruction;

/// A function's instructions, and the ways between them.
pub struct Flow<'a> {
    code: &'a [Instruction],
    parsed: Vec<Sass<'a>>,
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
}

impl<'a> Flow<'a> {
    /// `code` is a whole function, in order. `None` if it jumps where it cannot be followed.
    pub fn new(code: &'a [Instruction]) -> Option<Self> {
        let parsed: Vec<_> = code.iter().map(|line| Sass::parse(&line.text)).collect();
        // cuda-gdb 12.4 gives targets as offsets. The branch to itself that ends a function shows that.
        let start = code.first()?.address;
        let mut jumps = code
            .iter()
            .zip(&parsed)
            .rev()
            .filter(|(_, sass)| sass.opcode == "BRA");
        let is_relative = jumps
            .next()
            .is_some_and(|(line, sass)| sass.next() == Next::Jump(line.address - start));
        let base = if is_relative { start } else { 0 };
        let find = |target: u64| {
            code.binary_search_by_key(&target.wrapping_add(base), |line| line.address)
                .ok()
        };
        let mut successors = Vec::with_capacity(code.len());
        for (index, sass) in parsed.iter().enumerate() {
            let following = Some(index + 1).filter(|&next| next < code.len());
            let (following, target) = match sass.next() {
                Next::Following => (following, sass.local_callee().and_then(find)),
                Next::Jump(target) => (None, Some(find(target)?)),
                Next::JumpOrFollowing(target) => (following, Some(find(target)?)),
                Next::Nowhere => (None, None),
                Next::Anywhere => return None,
            };
            successors.push(following.into_iter().chain(target).collect::<Vec<_>>());
        }
        let mut predecessors = vec![Vec::new(); code.len()];
        for (from, targets) in successors.iter().enumerate() {
            for &to in targets {
                predecessors[to].push(from);
            }
        }
        Some(Self {
            code,
            parsed,
            successors,
            predecessors,
        })
    }

    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.code
            .binary_search_by_key(&address, |line| line.address)
            .ok()
    }

    /// Whether a thread that ran `from` can come to `to`.
    pub fn leads(&self, from: usize, to: usize) -> bool {
        reach(&self.successors, &self.successors[from], None)[to]
    }

    pub fn only_predecessor(&self, index: usize) -> Option<usize> {
        match self.predecessors.get(index)?.as_slice() {
            &[only] => Some(only),
            _ => None,
        }
    }

    /// False for a kernel: a thread enters it only once.
    pub fn returns(&self) -> bool {
        self.parsed.iter().any(|sass| sass.opcode == "RET")
    }

    /// The instructions of the shortest loop through `index`. A recursion is none.
    pub fn tightest_loop(&self, index: usize) -> Option<Vec<&Sass<'a>>> {
        let mut came_from = vec![None; self.code.len()];
        let mut pending = VecDeque::from([index]);
        while came_from[index].is_none() {
            let from = pending.pop_front()?;
            for &to in &self.successors[from] {
                let is_call = self.parsed[from].opcode == "CALL" && to != from + 1;
                if came_from[to].is_none() && !is_call {
                    came_from[to] = Some(from);
                    pending.push_back(to);
                }
            }
        }
        let earlier = |&step: &usize| came_from[step].filter(|&from| from != index);
        let steps = std::iter::successors(Some(index), earlier);
        Some(steps.map(|step| &self.parsed[step]).collect())
    }

    pub fn is_in_loop(&self, index: usize) -> bool {
        self.leads(index, index)
    }

    /// Whether every thread that stands at `pc` has been through `index`.
    pub fn must_pass(&self, index: usize, pc: usize) -> bool {
        index != pc && self.leads(index, pc) && !reach(&self.successors, &[0], Some(index))[pc]
    }

    /// All that a thread can have run from its last run of `index`, which is the first, until it
    /// came to stand at `pc`.
    pub fn since(&self, index: usize, pc: usize) -> impl Iterator<Item = usize> + use<> {
        let after = reach(&self.successors, &self.successors[index], Some(index));
        let before = reach(&self.predecessors, &self.predecessors[pc], Some(index));
        let all = (index..self.code.len()).chain(0..index);
        all.filter(move |&step| step == index || (after[step] && before[step]))
    }

    /// The first of those that can have changed one of `registers`.
    pub fn overwriter(
        &self,
        index: usize,
        pc: usize,
        registers: &[Register],
    ) -> Option<&'a Instruction> {
        self.since(index, pc)
            .find(|&step| {
                registers
                    .iter()
                    .any(|&register| self.parsed[step].may_write(register))
            })
            .map(|step| &self.code[step])
    }
}

/// The instructions that `edges` lead to from `starts`, never entering `closed`.
fn reach(edges: &[Vec<usize>], starts: &[usize], closed: Option<usize>) -> Vec<bool> {
    let mut reached = vec![false; edges.len()];
    let mut pending = starts.to_vec();
    while let Some(index) = pending.pop() {
        if Some(index) != closed && !std::mem::replace(&mut reached[index], true) {
            pending.extend(&edges[index]);
        }
    }
    reached
}
