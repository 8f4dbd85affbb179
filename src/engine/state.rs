//! What the state panels read from a session.

use std::collections::BTreeMap;

use super::{Fetched, Session};
use crate::model::{Gpu, HostThread, Instruction, Kernel, Page, Register, RegisterGroup, Variable};
use crate::source::gdb::queries::{
    Completions, Disassemble, Evaluate, Glance, Gpus, HostThreads, Kernels, Locals, Members,
    RegisterNames, RegisterValues,
};

impl Session {
    pub fn locals(&self) -> Fetched<Vec<Variable>> {
        self.fetch(Locals)
    }

    pub fn evaluate(&self, expression: &str) -> Fetched<Variable> {
        self.fetch(Evaluate(expression.to_owned()))
    }

    /// For hovering: it never calls a function of the program.
    pub fn glance(&self, expression: &str) -> Fetched<Variable> {
        self.fetch(Glance(expression.to_owned()))
    }

    pub fn members(&self, of: &Variable, from: u64) -> Fetched<Page> {
        self.fetch(Members {
            path: of.elements.as_ref().unwrap_or(&of.path).clone(),
            children: of.children,
            is_pointer: of.is_pointer() || of.elements.is_some(),
            from,
        })
    }

    pub fn host_threads(&self) -> Fetched<Vec<HostThread>> {
        self.fetch(HostThreads)
    }

    pub fn kernels(&self) -> Fetched<Vec<Kernel>> {
        self.fetch(Kernels)
    }

    pub fn gpus(&self) -> Fetched<Vec<Gpu>> {
        self.fetch(Gpus)
    }

    pub fn completions(&self, line: &str) -> Fetched<Vec<String>> {
        self.fetch(Completions(line.to_owned()))
    }

    pub fn register_groups(&self) -> Fetched<BTreeMap<RegisterGroup, Vec<(usize, String)>>> {
        let on_gpu = self
            .last_view()
            .is_some_and(|view| view.focus.gpu().is_some());
        self.fetch(RegisterNames { on_gpu })
    }

    pub fn registers(&self, group: &[(usize, String)]) -> Fetched<Vec<Register>> {
        self.fetch(RegisterValues(group.to_vec()))
    }

    /// The selected frame's function.
    pub fn instructions(&self) -> Fetched<Vec<Instruction>> {
        let Some(address) = self.last_view().and_then(|view| view.address()) else {
            return Fetched::default();
        };
        // nvdisasm holds the debugger up for half a second, so everything else goes first.
        let may_ask = !self.cache.is_waiting();
        let anchor = self.listed_address.get();
        let known = self.fetch_if(false, Disassemble(anchor));
        let listed = known.value.as_deref().map_or(&[][..], Vec::as_slice);
        if anchor != address && !listed.iter().any(|it| it.address == address) {
            self.listed_address.set(address);
        }
        self.fetch_if(may_ask, Disassemble(self.listed_address.get()))
    }
}
