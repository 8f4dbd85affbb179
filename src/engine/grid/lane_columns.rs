//! Who answers for each column of the lanes: the debugger, or the stop's GPU without it.

use std::sync::Arc;

use crate::diagnosis::sass::Register;
use crate::engine::dump::built_ins::BuiltIn;
use crate::engine::dump::registers::outlives_a_call;
use crate::engine::sass_value::{SassValue, Storage};
use crate::engine::{Fetched, Session};
use crate::model::{LaneRow, LaneValue, WarpId, lanes_of};
use crate::source::gdb::Scope;
use crate::source::{GpuSource, SourceError, SourceResult};

#[derive(Default)]
pub struct Columns {
    /// What the debugger is asked.
    pub evaluated: Arc<[String]>,
    direct: Arc<[String]>,
    /// For each column: whether it is direct, and the register that the debugger gives the bits of.
    ways: Vec<(bool, Option<SassValue>)>,
}

impl Columns {
    pub fn new(session: &Session, expressions: &[String]) -> Self {
        let (mut evaluated, mut direct, mut ways) = (Vec::new(), Vec::new(), Vec::new());
        for expression in expressions {
            let value = SassValue::parse(expression);
            let is_direct = match (value, session.dump()) {
                (Some(SassValue(Storage::Constant { .. }, _)), _) | (Some(_), Some(_)) => true,
                _ => session.built_in(expression).is_some(),
            };
            match is_direct {
                true => direct.push(expression.clone()),
                false => evaluated.push(
                    value
                        .and_then(SassValue::for_debugger)
                        .unwrap_or(expression.clone()),
                ),
            }
            ways.push((is_direct, value));
        }
        Self {
            evaluated: evaluated.into(),
            direct: direct.into(),
            ways,
        }
    }

    /// The direct columns of these lanes, unless there are none.
    pub fn read_direct(
        &self,
        session: &Session,
        warp: WarpId,
        lanes: u32,
    ) -> Option<Fetched<Vec<LaneRow>>> {
        let view = session.view().filter(|_| !self.direct.is_empty())?;
        let (names, is_caller) = (self.direct.clone(), view.is_caller(view.selected));
        let key = (warp, lanes, names.clone(), is_caller);
        Some(session.compute(key, Scope::Stop, move |gpu| {
            let columns = names
                .iter()
                .map(|name| match read(gpu, warp, lanes, name, is_caller) {
                    Err(SourceError::Gone) => Err(SourceError::Gone),
                    Err(cause) => Ok(vec![
                        LaneValue::Absent(cause.to_string());
                        lanes.count_ones() as usize
                    ]),
                    read => read,
                });
            let columns: Vec<_> = columns.collect::<SourceResult<_>>()?;
            let row = |(at, lane): (usize, u32)| LaneRow {
                lane,
                caller_line: None,
                values: columns.iter().map(|column| column[at].clone()).collect(),
            };
            Ok(lanes_of(lanes).enumerate().map(row).collect())
        }))
    }

    /// A warp's rows, once both answers are in.
    pub fn merge(
        &self,
        lanes: u32,
        answers: [Option<Fetched<Vec<LaneRow>>>; 2],
    ) -> Option<Vec<LaneRow>> {
        if answers.iter().flatten().any(|it| it.is_stale) {
            return None;
        }
        let row = |(at, lane): (usize, u32)| {
            let rows = answers.each_ref().map(|it| it.as_ref()?.fresh()?.get(at));
            let mut values = rows.map(|row| row.into_iter().flat_map(|it| &it.values));
            let value = |&(is_direct, register): &(bool, Option<SassValue>)| {
                let from = usize::from(is_direct);
                let cause = || {
                    answers[from]
                        .as_ref()
                        .and_then(|it| it.error.clone())
                        .unwrap_or_default()
                };
                let value = values[from]
                    .next()
                    .cloned()
                    .unwrap_or_else(|| LaneValue::Absent(cause()));
                let register = register
                    .filter(|_| !is_direct)
                    .zip(SassValue::bits_in(value.text()));
                match register {
                    Some((register, bits)) => {
                        LaneValue::read(&register.text(bits), value.is_doubtful())
                    }
                    None => value,
                }
            };
            LaneRow {
                lane,
                caller_line: rows[0].and_then(|it| it.caller_line.clone()),
                values: self.ways.iter().map(value).collect(),
            }
        };
        Some(lanes_of(lanes).enumerate().map(row).collect())
    }
}

/// One value for each lane.
fn read(
    gpu: &dyn GpuSource,
    warp: WarpId,
    lanes: u32,
    name: &str,
    is_caller: bool,
) -> SourceResult<Vec<LaneValue>> {
    let Some(value) = SassValue::parse(name) else {
        let (state, built_in) = (gpu.state()?, BuiltIn::named(name));
        let read = |lane| {
            let variable = built_in
                .map(|it| it.read(name, &state, warp.thread(lane)))
                .transpose()?;
            let text = variable.and_then(|it| it.text(false)).unwrap_or_default();
            Ok(LaneValue::read(&text, false))
        };
        return lanes_of(lanes).map(read).collect();
    };
    if let Some(bits) = value.read_constant(gpu, warp.kernel) {
        return Ok(vec![
            LaneValue::read(&value.text(bits?), false);
            lanes.count_ones() as usize
        ]);
    }
    let registers = gpu.registers(warp)?;
    let is_kept = |register| match register {
        Register::General(number) => !is_caller || outlives_a_call(number.into()),
        _ => !is_caller,
    };
    let word = |lane, it: Register| {
        let is_there = registers.lanes.contains_key(&lane) && is_kept(it);
        it.value_in(&registers, lane).filter(|_| is_there)
    };
    let read = |lane| match value.join(|it| word(lane, it)) {
        Some(bits) => LaneValue::read(&value.text(bits), is_caller),
        None if is_caller => LaneValue::Absent("not saved in this frame".into()),
        None => LaneValue::Absent("no such register".into()),
    };
    Ok(lanes_of(lanes).map(read).collect())
}
