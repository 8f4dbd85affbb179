//! A function, with each instruction's role and the ways through it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::roles::{Role, is_barrier};
use crate::diagnosis::retrace::code::Function;
use crate::diagnosis::retrace::code::op::{Control, Kind, Op, flag};
use crate::diagnosis::sass::Sass;

/// The compiler moves plain arithmetic between a `WARPSYNC` and what it is for.
const NEARBY: usize = 16;

pub struct Code {
    pub function: Arc<Function>,
    pub roles: Vec<Role>,
    /// Where the functions start that an optimized kernel holds.
    pub first_callee: usize,
    /// It has a `BAR.ARV`, or calls what may have one.
    pub has_passers: bool,
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    ways_back: RefCell<FxHashMap<usize, [Option<usize>; 2]>>,
    polls: RefCell<FxHashMap<usize, Option<bool>>>,
}

/// What a walk backwards from an instruction comes to.
#[derive(Default)]
pub struct Earlier {
    pub found: Vec<usize>,
    /// A call, in which anything can have happened.
    pub has_call: bool,
    /// The function's start.
    pub has_start: bool,
}

impl Code {
    pub fn new(function: Arc<Function>) -> Self {
        let both = function.instructions.iter().zip(&function.ops);
        let roles: Vec<_> = both.map(|(it, op)| Role::of(&it.text, op)).collect();
        let count = roles.len();
        let mut code = Self {
            function,
            roles,
            first_callee: count,
            has_passers: false,
            successors: Vec::new(),
            predecessors: vec![Vec::new(); count],
            ways_back: RefCell::default(),
            polls: RefCell::default(),
        };
        for from in 0..count {
            let after = code.after(from);
            after
                .iter()
                .for_each(|&to| code.predecessors[to].push(from));
            code.successors.push(after);
            let op = code.op(from);
            code.has_passers |= (is_barrier(op) && op.has(flag::ARRIVE))
                || (code.is_call(from) && !op.has(flag::RELATIVE));
            if let Some(callee) = code.target(from).filter(|_| code.is_call(from)) {
                code.first_callee = code.first_callee.min(callee);
            }
        }
        code
    }

    pub fn is_collective(&self, index: usize) -> bool {
        matches!(self.roles[index], Role::WarpSync { is_collective, .. } if is_collective)
    }

    pub fn op(&self, index: usize) -> &Op {
        &self.function.ops[index]
    }

    pub fn is_call(&self, index: usize) -> bool {
        self.op(index).kind == Kind::Control(Control::Call) && !self.function.is_jump(index)
    }

    pub fn target(&self, index: usize) -> Option<usize> {
        self.function.index_of(self.op(index).target?)
    }

    fn after(&self, index: usize) -> Vec<usize> {
        let op = self.op(index);
        let (jumps, goes_on) = match op.kind {
            Kind::Control(Control::Branch) => (true, op.is_conditional()),
            Kind::Control(Control::BranchIfDiverged(_) | Control::BranchIfAny) => (true, true),
            Kind::Control(Control::Call) => (!self.is_call(index), true),
            Kind::Control(Control::Exit | Control::Return | Control::Trap) => {
                (false, op.is_conditional())
            }
            _ => (false, true),
        };
        let next = Some(index + 1).filter(|&next| goes_on && next < self.roles.len());
        let target = self.target(index).filter(|_| jumps);
        next.into_iter().chain(target).collect()
    }

    /// The length of the shortest way back to a branch: if it is not taken, and if it is.
    pub fn ways_back(&self, branch: usize) -> [Option<usize>; 2] {
        let measure = |from: Option<usize>| {
            let mut seen = vec![false; self.roles.len()];
            let mut open = VecDeque::from([(from.filter(|&it| it < seen.len())?, 0)]);
            loop {
                let (index, length) = open.pop_front()?;
                if index == branch {
                    return Some(length);
                }
                if !std::mem::replace(&mut seen[index], true) {
                    open.extend(self.successors[index].iter().map(|&to| (to, length + 1)));
                }
            }
        };
        let target = self.target(branch).filter(|_| !self.is_call(branch));
        let mut known = self.ways_back.borrow_mut();
        *(known.entry(branch)).or_insert_with(|| [Some(branch + 1), target].map(measure))
    }

    /// The shortest way from an instruction back to itself.
    fn tightest_loop(&self, start: usize) -> Option<Vec<usize>> {
        let mut came_from = vec![None; self.roles.len()];
        let mut open = VecDeque::from([start]);
        while came_from[start].is_none() {
            let from = open.pop_front()?;
            for &to in &self.successors[from] {
                if came_from[to].is_none() {
                    came_from[to] = Some(from);
                    open.push_back(to);
                }
            }
        }
        let earlier = |&it: &usize| came_from[it].filter(|&from| from != start);
        Some(std::iter::successors(Some(start), earlier).collect())
    }

    /// Whether the tightest loop around an instruction can be one that waits. `None` outside loops.
    pub fn loop_may_poll(&self, index: usize) -> Option<bool> {
        let measure = || {
            let body = self.tightest_loop(index)?;
            Some(body.iter().any(|&at| {
                match self.roles[at] {
                    Role::StrongLoad | Role::Clock => true,
                    Role::Atomic(_) => self.op(at).results.iter().any(Option::is_some),
                    // A pipeline's main loop has its waits in loops of their own.
                    Role::TryWait { .. } => self
                        .tightest_loop(at)
                        .is_none_or(|own| own.len() * 2 > body.len()),
                    _ => self.is_call(at),
                }
            }))
        };
        *self.polls.borrow_mut().entry(index).or_insert_with(measure)
    }

    pub fn skips_trap(&self, branch: usize) -> bool {
        self.target(branch) == Some(branch + 2)
            && self.op(branch + 1).kind == Kind::Control(Control::Trap)
    }

    /// Whether the code from here on polls before it branches.
    pub fn polls_first(&self, from: usize) -> bool {
        let mut straight =
            (from..self.roles.len()).take_while(|&it| self.successors[it] == [it + 1]);
        straight.any(|it| self.roles[it] == Role::StrongLoad && self.is_in_loop(it))
    }

    pub fn is_jumped_to(&self, index: usize) -> bool {
        self.predecessors[index]
            .iter()
            .any(|from| from + 1 != index)
    }

    pub fn is_in_loop(&self, index: usize) -> bool {
        self.ways_back(index).iter().any(Option::is_some)
    }

    /// The instructions of a kind that can be the last that a thread at `index` has run.
    pub fn earlier(&self, index: usize, is_wanted: impl Fn(usize) -> bool) -> Earlier {
        let (mut earlier, mut seen) = (Earlier::default(), vec![false; self.roles.len()]);
        let mut open = vec![index];
        while let Some(index) = open.pop() {
            let is_start = index == 0 || index >= self.first_callee;
            earlier.has_start |= is_start && self.predecessors[index].is_empty();
            for &from in &self.predecessors[index] {
                if std::mem::replace(&mut seen[from], true) {
                    continue;
                }
                earlier.has_call |= self.is_call(from);
                let is_found = is_wanted(from);
                earlier.found.extend(is_found.then_some(from));
                open.extend((!is_found || self.op(from).guard.is_some()).then_some(from));
            }
        }
        earlier
    }

    /// The barrier, shuffle or vote that a `WARPSYNC` gathers the lanes for.
    pub fn gathered_for(&self, sync: usize) -> Option<usize> {
        let ahead = sync + 1..self.roles.len().min(sync + NEARBY);
        let mut ahead = ahead.take_while(|&index| {
            let op = self.op(index);
            is_barrier(op) || !matches!(op.kind, Kind::Control(_))
        });
        ahead.find(|&index| {
            let op = self.op(index);
            is_barrier(op)
                || matches!(op.kind, Kind::Warp(_))
                || matches!(self.roles[index], Role::ClusterArrive | Role::ClusterWait)
        })
    }

    pub fn opcode(&self, index: usize) -> &str {
        Sass::parse(&self.function.instructions[index].text).opcode
    }
}
