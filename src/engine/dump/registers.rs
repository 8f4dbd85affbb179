//! A frame's registers, from the dump.

use std::collections::BTreeMap;

use crate::model::{Register, RegisterGroup, View};
use crate::source::{GpuSource, SourceError, SourceResult};

pub type Groups = BTreeMap<RegisterGroup, Vec<Register>>;

/// In the selected frame.
pub fn read(gpu: &dyn GpuSource, view: &View) -> SourceResult<Groups> {
    let no_thread = || SourceError::Unavailable("No thread has the focus.".into());
    let state = gpu.state()?;
    let located = view.focus.gpu().and_then(|thread| state.locate(thread));
    let (index, lane) = located.ok_or_else(no_thread)?;
    let warp = gpu.registers(state.warps[index].id)?;
    let own = warp.lanes.get(&lane).ok_or_else(no_thread)?;
    let pc = view.frame().map(|frame| frame.address);
    let is_caller = view.is_caller(view.selected);
    let register = |name: String, value: Option<u64>| Register {
        name,
        value: value.map(|value| format!("{value:#x}")),
    };
    let numbered = |stem: &'static str, values: Vec<u64>| {
        values.into_iter().enumerate().map(move |(number, value)| {
            let is_known = !is_caller || (stem == "R" && outlives_a_call(number));
            register(format!("{stem}{number}"), is_known.then_some(value))
        })
    };
    let error_pc = view.fault.as_ref().filter(|_| !is_caller).and_then(|_| {
        let exceptions = gpu.exceptions().ok()?;
        let id = state.warps[index].id;
        let is_own = |warp: Option<(_, u32)>| warp.is_some_and(|(other, _)| other == id);
        exceptions.iter().find(|it| is_own(it.warp))?.error_pc
    });
    let error_pc = error_pc.map(|pc| register("errorpc".into(), Some(pc)));
    let uniform = numbered("UR", widen(&warp.uniform));
    let uniform = uniform.chain(numbered("UP", widen(&warp.uniform_predicates)));
    let special = std::iter::once(register("pc".into(), pc)).chain(error_pc);
    let mut groups = Groups::from([
        (
            RegisterGroup::General,
            numbered("R", widen(&own.general)).collect(),
        ),
        (
            RegisterGroup::Predicates,
            numbered("P", widen(&own.predicates)).collect(),
        ),
        (RegisterGroup::Uniform, uniform.collect()),
        (RegisterGroup::Special, special.collect()),
    ]);
    groups.retain(|_, members| !members.is_empty());
    Ok(groups)
}

fn widen<T: Copy + Into<u64>>(values: &[T]) -> Vec<u64> {
    values.iter().map(|&value| value.into()).collect()
}

/// The registers that a called function must give back as it got them. What the others held in
/// the caller is gone.
pub fn outlives_a_call(number: usize) -> bool {
    matches!(number, 1 | 2 | 16..32) || (number >= 32 && number % 8 >= 4)
}
