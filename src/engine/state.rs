//! What the state panels read from a session.

use std::collections::BTreeMap;

use super::dump::built_ins::BuiltIn;
use super::dump::{ANY_KERNEL, registers};
use super::{Fetched, Session};
use crate::model::{
    Focus, Gpu, GpuThread, HostThread, Instruction, Kernel, Page, Register, RegisterGroup, Variable,
};
use crate::source::SourceError;
use crate::source::gdb::Scope;
use crate::source::gdb::attach::{KernelNeeds, KernelUse};
use crate::source::gdb::queries::{
    Completions, Disassemble, Evaluate, Gpus, HostThreads, Hover, Kernels, Locals, Members,
    RegisterNames, RegisterValues,
};

const NO_THREAD: &str = "The dump holds no thread here, and so no variables.";
const NO_INSTRUCTION: &str = "The dump names no instruction here.";

impl Session {
    pub fn locals(&self) -> Fetched<Vec<Variable>> {
        match self.dump() {
            Some(dump) if !dump.has_variables() => self.read(Locals, |_, view| match view.focus {
                Focus::NoThread => Err(SourceError::Unavailable(NO_THREAD.into())),
                _ => Ok(Vec::new()),
            }),
            _ => self.fetch(Locals),
        }
    }

    pub fn evaluate(&self, expression: &str) -> Fetched<Variable> {
        let built_in = self
            .built_in_value(expression)
            .or_else(|| self.sass_value(expression));
        built_in.unwrap_or_else(|| self.fetch(Evaluate(expression.to_owned())))
    }

    /// For hovering: it never calls a function of the program.
    pub fn hover_value(&self, expression: &str) -> Fetched<Variable> {
        let built_in = self.built_in_value(expression);
        built_in.unwrap_or_else(|| self.fetch(Hover(expression.to_owned())))
    }

    pub fn members(&self, of: &Variable, from: u64) -> Fetched<Page> {
        let query = Members {
            path: of.elements.as_ref().unwrap_or(&of.path).clone(),
            children: of.children,
            is_pointer: of.is_pointer() || of.elements.is_some(),
            from,
        };
        match of.expression().and_then(|it| self.built_in(it)) {
            Some((built_in, thread)) => self.read(query, move |gpu, _| {
                built_in.members(&*gpu.state()?, thread)
            }),
            None => self.fetch(query),
        }
    }

    /// A dump's tables answer for the name, unless a variable that cuda-gdb can read may have it.
    pub(super) fn built_in(&self, expression: &str) -> Option<(BuiltIn, GpuThread)> {
        let dump = self.dump()?;
        let may_be_hidden = dump.has_variables() && dump.debugger()?.failure().is_none();
        let built_in = BuiltIn::named(expression).filter(|_| !may_be_hidden)?;
        Some((built_in, self.view()?.focus.gpu()?))
    }

    fn built_in_value(&self, expression: &str) -> Option<Fetched<Variable>> {
        let ((built_in, thread), name) = (self.built_in(expression)?, expression.to_owned());
        Some(self.compute_if(
            true,
            ("built-in", name.clone()),
            Scope::Frame,
            move |gpu, _| built_in.read(&name, &*gpu.state()?, thread),
        ))
    }

    pub fn host_threads(&self) -> Fetched<Vec<HostThread>> {
        self.read(HostThreads, |_, _| Ok(Vec::new()))
    }

    pub fn kernels(&self) -> Fetched<Vec<Kernel>> {
        self.read(Kernels, |gpu, _| {
            let state = gpu.state()?;
            Ok(state.launches.iter().map(|it| it.kernel.clone()).collect())
        })
    }

    pub fn gpus(&self) -> Fetched<Vec<Gpu>> {
        self.read(Gpus, |gpu, _| Ok(gpu.state()?.gpus.clone()))
    }

    /// Of the kernel in focus, which has this id.
    pub(super) fn kernel_use(&self, id: u64) -> Fetched<KernelUse> {
        self.read(KernelNeeds(id), move |gpu, view| {
            let general = registers::read(gpu, view)?.remove(&RegisterGroup::General);
            Ok(KernelUse {
                // A dump leaves out the last two, which are reserved. The hardware allocates in eights.
                registers_per_thread: general.map(|it| (it.len() as u32 + 2).next_multiple_of(8)),
                shared_bytes: gpu.layout(id)?.shared_bytes,
            })
        })
    }

    pub fn completions(&self, line: &str) -> Fetched<Vec<String>> {
        self.fetch(Completions(line.to_owned()))
    }

    pub fn register_groups(&self) -> Fetched<BTreeMap<RegisterGroup, Vec<(usize, String)>>> {
        let on_gpu = self
            .last_view()
            .is_some_and(|view| view.focus.gpu().is_some());
        if self.dump().is_none() {
            return self.fetch(RegisterNames { on_gpu });
        }
        // Each kernel of a dump has its own number of them.
        self.compute_if(true, "register names", Scope::Frame, |gpu, view| {
            let names = |members: Vec<Register>| members.into_iter().map(|it| it.name).enumerate();
            let groups = registers::read(gpu, view)?.into_iter();
            Ok(groups
                .map(|(group, members)| (group, names(members).collect()))
                .collect())
        })
    }

    pub fn registers(&self, group: &[(usize, String)]) -> Fetched<Vec<Register>> {
        let wanted = group.to_vec();
        self.read(RegisterValues(group.to_vec()), move |gpu, view| {
            let all = registers::read(gpu, view)?.into_values().flatten();
            Ok(all
                .filter(|it| wanted.iter().any(|(_, name)| *name == it.name))
                .collect())
        })
    }

    /// The selected frame's function.
    pub fn instructions(&self) -> Fetched<Vec<Instruction>> {
        let Some((focus, address)) = self
            .last_view()
            .and_then(|it| Some((it.focus, it.address()?)))
        else {
            return match self.dump() {
                Some(_) => self.read(Disassemble(0), |_, _| {
                    Err(SourceError::Unavailable(NO_INSTRUCTION.into()))
                }),
                None => Fetched::default(),
            };
        };
        let kernel = focus.gpu().map_or(ANY_KERNEL, |thread| thread.kernel);
        let list = |may_ask: bool, address| match self.dump() {
            Some(_) => self.compute_if(may_ask, (kernel, address), Scope::Run, move |gpu, _| {
                Ok(gpu.code(kernel, address)?.to_vec())
            }),
            // nvdisasm holds the debugger up for half a second, so everything else goes first.
            None => self.fetch_if(may_ask && !self.cache.is_waiting(), Disassemble(address)),
        };
        let anchor = self.listed_address.get();
        let known = list(false, anchor);
        let listed = known.value.as_deref().map_or(&[][..], Vec::as_slice);
        if anchor != address && !listed.iter().any(|it| it.address == address) {
            self.listed_address.set(address);
        }
        list(true, self.listed_address.get())
    }
}
