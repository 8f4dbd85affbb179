//! Asks a dump everything but its SASS. The fuzzer uses this too.

use std::collections::BTreeMap;
use std::fmt::Debug;

use super::{AddressSpace, CoreDump, GpuSource, GpuThread, lanes_of};

/// By what was asked. What the dump would not tell is left out.
#[derive(Debug, Default, PartialEq)]
pub struct Answers(pub BTreeMap<String, String>);

impl Answers {
    pub fn of(dump: &CoreDump) -> Self {
        let mut answers = Self::default();
        let Ok(state) = dump.state() else {
            return answers;
        };
        dump.stop();
        for exception in dump.exceptions().unwrap_or_default() {
            let (device, sm) = (exception.device, exception.sm);
            let lines = (exception.kernel.zip(exception.error_pc))
                .and_then(|(kernel, pc)| dump.lines(kernel, pc).ok());
            answers.add(
                format!("exception of {device} {sm}"),
                Some((exception.name, exception.error_pc)),
            );
            answers.add(format!("lines of {device} {sm}"), lines);
        }
        for launch in &state.launches {
            let kernel = launch.kernel.id;
            let layout = dump.layout(kernel).ok().filter(|it| !it.symbol.is_empty());
            answers.add(
                format!("layout of {kernel}"),
                layout.map(|it| (it.symbol, it.entry, it.parameters)),
            );
            answers.read(dump, AddressSpace::Parameters { kernel }, 0);
            for bank in 0..8 {
                answers.read(dump, AddressSpace::Constant { kernel, bank }, 0);
            }
        }
        for range in dump.mapped().unwrap_or_default() {
            answers.read(dump, AddressSpace::Global, range.start);
        }
        for warp in &state.warps {
            let registers = dump.registers(warp.id).unwrap_or_default();
            let GpuThread { kernel, block, .. } = warp.id.thread(0);
            let name = format!("warp {} of {kernel} {block}", warp.id.index);
            answers.add(
                name.clone(),
                Some((warp.id.slot, warp.active, state.states(warp)[4])),
            );
            answers.add_each(format!("uniform register of {name}"), &registers.uniform);
            answers.read(dump, AddressSpace::Shared { kernel, block }, 0x3f8);
            for lane in lanes_of(warp.live()) {
                let thread = warp.id.thread(lane);
                let stack = dump.stacks(&[thread]).unwrap_or_default().concat();
                let addresses: Vec<_> = stack.iter().map(|frame| frame.address).collect();
                answers.add(format!("top of {kernel} {thread}"), addresses.first());
                answers.add(format!("bottom of {kernel} {thread}"), addresses.last());
                let own = registers.lanes.get(&lane).cloned().unwrap_or_default();
                answers.add_each(format!("register of {kernel} {thread}"), &own.general);
                answers.add_each(format!("predicate of {kernel} {thread}"), &own.predicates);
                let pointer = own.general.get(1).copied().unwrap_or_default();
                answers.read(dump, AddressSpace::Local(thread), pointer.into());
                let window = dump.layout(kernel).ok().and_then(|it| it.shared_window);
                answers.read(
                    dump,
                    AddressSpace::Generic(thread),
                    window.unwrap_or(u64::MAX),
                );
            }
        }
        answers
    }

    fn add(&mut self, question: String, answer: Option<impl Debug>) {
        self.0
            .extend(answer.map(|answer| (question, format!("{answer:?}"))));
    }

    fn add_each(&mut self, question: String, values: &[impl Debug]) {
        for (number, value) in values.iter().enumerate().take(12) {
            self.add(format!("{question}: {number}"), Some(value));
        }
    }

    fn read(&mut self, dump: &CoreDump, space: AddressSpace, address: u64) {
        self.add(
            format!("{space:?} at {address:#x}"),
            dump.read(space, address, 8).ok(),
        );
    }
}
