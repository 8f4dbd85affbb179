//! One instruction, for the lanes of a warp that stand at it.

use super::access::Turn;
use super::barriers::value_of;
use super::cluster::{Cluster, Mode};
use super::code::Code;
use super::control::Branch;
use super::lane::{POLLED, Rest};
use super::roles::{CopySize, Role};
use super::watch::Place;
use crate::diagnosis::retrace::code::op::{
    Address, Control, Kind, MemoryOp, Op, Slot, Source, WarpOp,
};
use crate::diagnosis::retrace::machine::{Operands, Value, across, compute};
use crate::model::{AccessSpace, INSTRUCTION_BYTES, lanes_of};

const MOST_OPERANDS: usize = 12;

impl Cluster<'_> {
    pub fn step(&mut self, warp: usize, group: u32, code: &Code, index: usize) {
        let (op, role) = (code.op(index), &code.roles[index]);
        let (mut running, mut unsure) = (0, 0);
        for at in lanes_of(group) {
            let runs = self.prepare(warp, at as usize, op, role).known();
            running |= u32::from(runs != Some(0)) << at;
            unsure |= u32::from(runs.is_none()) << at;
        }
        let stopped = match (role, op.kind) {
            (_, Kind::Control(Control::BranchIfAny)) => {
                let target = code.target(index).filter(|_| running != 0);
                let target = code.function.address_of(target.unwrap_or(index + 1));
                self.each(warp, group, |lane| lane.thread.pc = target);
                return self.lose(warp, unsure);
            }
            (_, Kind::Control(control))
                if !matches!(control, Control::Converge | Control::Barrier) =>
            {
                return self.branch(warp, group, code, index, control);
            }
            _ if running == 0 => 0,
            (_, kind)
                if unsure != 0 && (role.synchronizes() || matches!(kind, Kind::Control(_))) =>
            {
                return self.lose(warp, group);
            }
            _ => self.execute(warp, group, running, op, role),
        };
        self.each(warp, group & !stopped, |it| {
            it.thread.pc += INSTRUCTION_BYTES
        });
    }

    /// Keeps the lane's watch, and gives its guard.
    fn prepare(&mut self, warp: usize, at: usize, op: &Op, role: &Role) -> Value {
        let context = self.context(warp);
        let lane = &mut self.warps[warp].lanes[at];
        if (lane.cycle.as_ref()).is_some_and(|it| !it.addresses.contains(&lane.thread.pc)) {
            lane.leave_cycle();
        }
        if lane.cycle.is_none() {
            self.activity += 1;
            self.has_released |= lane.was_waiting;
        }
        let thread = &mut lane.thread;
        thread.steps += 1;
        if let Some(visited) = &mut lane.visited {
            visited.insert(thread.pc);
        }
        if *role == Role::Clock {
            lane.clock_read = Some(thread.steps);
        }
        if let Some(since) = &mut lane.watch.since {
            since.addresses.insert(thread.pc);
            since.reads_clock |= *role == Role::Clock;
            since.yields |= *role == Role::Yield;
            since.is_unmodelled |= *role == Role::Unmodelled;
            since.meets |=
                matches!(role, Role::WarpSync { .. }) || matches!(op.kind, Kind::Warp(_));
            let is_polled =
                |source| matches!(source, Source::Register(it) if thread.peek(it).has(POLLED));
            let compares = op.arguments.iter().any(|it| is_polled(it.source));
            if compares || matches!(role, Role::Atomic(_)) {
                for argument in 0..op.arguments.len() {
                    let mut operands = Operands::new(op, thread, context);
                    let bits = operands.raw(argument, 0);
                    let known = operands.take(bits).known();
                    let is_new = |it: &u32| !since.operands.contains(it);
                    let known =
                        known.filter(|it| is_new(it) && since.operands.len() < MOST_OPERANDS);
                    since.operands.extend(known);
                }
            }
            for &slot in &op.writes {
                (lane.watch).before_write(Place::Register(slot), || thread.peek(slot));
            }
        }
        thread.guard(op)
    }

    fn branch(&mut self, warp: usize, group: u32, code: &Code, index: usize, control: Control) {
        let own = &self.warps[warp];
        let absent = match control {
            Control::BranchIfDiverged(_) => own.live() & !own.lanes_in(group),
            _ => 0,
        };
        for at in lanes_of(group).map(|at| at as usize) {
            let branch = Branch {
                code,
                index,
                warp,
                at,
                absent,
            };
            self.steer(branch, control);
        }
    }

    /// Returns the lanes that do not simply go on to the next instruction.
    fn execute(&mut self, warp: usize, group: u32, running: u32, op: &Op, role: &Role) -> u32 {
        let context = self.context(warp);
        let turn = |at: u32| Turn {
            op,
            warp,
            at: at as usize,
            runs: Value::exact(1),
        };
        match (role, op.kind) {
            (Role::Join, _) => self.each(warp, running, |lane| lane.rest = Rest::Joining),
            (&Role::WarpSync { mask, .. }, _) => self.each(warp, running, |lane| {
                let mask = mask.map_or(Some(u32::MAX), |it| value_of(it, &lane.thread));
                lane.rest = mask.map_or(Rest::Lost, Rest::Gathering);
            }),
            (_, Kind::Control(_)) => self.meet(warp, running, op),
            (Role::ClusterArrive, _) => self.meet_cluster(warp, running, false),
            (Role::ClusterWait, _) => self.meet_cluster(warp, running, true),
            (Role::TryWait { .. }, _) => {
                let (mut has_passed, mut lost) = (false, 0);
                for at in lanes_of(running) {
                    let is_over = self.try_wait(turn(at), role);
                    has_passed |= is_over == Some(true);
                    lost |= u32::from(is_over.is_none()) << at;
                }
                self.warps[warp].waits_passed += u32::from(has_passed);
                self.lose(warp, lost);
                return lost;
            }
            (&Role::ToUniform { to, from, others }, _) => {
                self.make_uniform(warp, group, running, [to, from], others);
                return 0;
            }
            (Role::IsInCluster(address, answer), _) => {
                lanes_of(running).for_each(|at| {
                    self.query(turn(at), address, AccessSpace::Shared, Some(*answer))
                });
                return 0;
            }
            (role, _) if role.synchronizes() => {
                if !self.may_act(warp, running) {
                    return running;
                }
                // What takes only uniform registers runs once for the warp.
                let is_each = matches!(
                    role,
                    Role::Arrive { .. }
                        | Role::Copy {
                            size: CopySize::EachLane(_),
                            ..
                        }
                );
                let mut lanes = lanes_of(running).take(if is_each { 32 } else { 1 });
                if lanes.all(|at| self.signal(turn(at), role).is_some()) {
                    return 0;
                }
                self.lose(warp, running);
            }
            (_, Kind::Memory(MemoryOp::Plain(access, space))) => {
                let mut stopped = 0;
                for at in lanes_of(running) {
                    let runs = self.warps[warp].lanes[at as usize].thread.guard(op);
                    let turn = Turn { runs, ..turn(at) };
                    stopped |= u32::from(!self.access(turn, role, access, space)) << at;
                }
                return stopped;
            }
            (_, Kind::Memory(MemoryOp::IsIn(space))) => {
                lanes_of(running)
                    .for_each(|at| self.query(turn(at), &op.addresses[0], space, op.predicates[0]));
                return 0;
            }
            (_, Kind::Warp(kind)) => {
                self.across(warp, group, op, kind);
                return 0;
            }
            (Role::Work, _) | (_, Kind::Memory(_)) if !self.may_act(warp, running) => {}
            (_, Kind::Memory(_) | Kind::Nothing) => return 0,
            _ => {
                self.each(warp, running, |it| compute(op, &mut it.thread, context));
                return 0;
            }
        }
        running
    }

    fn make_uniform(
        &mut self,
        warp: usize,
        group: u32,
        running: u32,
        [to, from]: [Slot; 2],
        others: Option<Slot>,
    ) {
        let taken = self.leader(warp, running).thread.peek(from);
        self.each(warp, group, |lane| lane.thread.write(to, taken));
        if let Some(others) = others {
            self.each(warp, running, |lane| {
                let both = lane.thread.peek(from).known().zip(taken.known());
                let differs = both.map(|(own, taken)| (own != taken).into());
                lane.thread.write(others, Value::of(differs));
            });
        }
    }

    /// `QSPC`
    fn query(&mut self, turn: Turn, address: &Address, space: AccessSpace, answer: Option<Slot>) {
        let thread = &self.warps[turn.warp].lanes[turn.at].thread;
        let cell = self.resolve(turn.warp, thread, address, AccessSpace::Generic);
        let is_in = Value::of(cell.map(|it| (it.space.kind() == space).into()));
        for slot in answer
            .into_iter()
            .chain(turn.op.results.iter().flatten().copied())
        {
            let is_answer = answer == Some(slot);
            let value = if is_answer { is_in } else { Value::UNKNOWN };
            (self.warps[turn.warp].lanes[turn.at].thread).write(slot, value);
        }
    }

    fn across(&mut self, warp: usize, group: u32, op: &Op, kind: WarpOp) {
        let context = self.context(warp);
        let own = &mut self.warps[warp];
        let is_partial = own.lanes_in(group).count_ones() != group.count_ones();
        self.needs_every_lane |= is_partial && self.mode == Mode::Look;
        let mut threads = self.stopped.spare_threads.borrow_mut();
        let places: Vec<_> = lanes_of(group)
            .map(|at| (at as usize, own.lanes[at as usize].number() as usize))
            .collect();
        let mut swap = |threads: &mut [_]| {
            for &(at, number) in &places {
                std::mem::swap(&mut own.lanes[at].thread, &mut threads[number]);
            }
        };
        swap(&mut threads);
        let numbers = places
            .iter()
            .fold(0, |mask, (_, number)| mask | 1 << number);
        across::run(kind, op, &mut threads, numbers, true, context);
        swap(&mut threads);
    }
}
