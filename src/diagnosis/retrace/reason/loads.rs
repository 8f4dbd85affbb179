//! The loads behind a value, and which of them is to blame.

use rustc_hash::FxHashSet;

use crate::diagnosis::retrace::base::{Base, base_of, element_name};
use crate::diagnosis::retrace::code::op::Integer;
use crate::diagnosis::retrace::machine::trace::{Output, Place, Role, Writer};
use crate::diagnosis::retrace::machine::{Block, End, Replacement, Touch};
use crate::diagnosis::retrace::names::Names;
use crate::diagnosis::retrace::origins::{Origins, Use};
use crate::diagnosis::retrace::program::{USER_BANK, is_impossible};

/// Of those behind one value, nearest first.
const MOST_LOADS: usize = 1024;
/// Elements on each side.
const NEIGHBOURHOOD: u64 = 16;

/// A number that a thread read from global memory, or from a `__constant__` table.
#[derive(Clone, Debug)]
pub struct Load {
    pub by: Writer,
    /// Then `address` is an offset in its bank.
    pub is_constant: bool,
    pub address: u64,
    pub integer: Integer,
    pub value: i128,
    pub base: Option<Base>,
    /// What lies around it.
    pub neighbours: Vec<i128>,
    /// What the same instruction gave the warp's other lanes. Empty if they all got the same.
    pub lanes: Vec<i128>,
}

fn number(bits: u64, integer: Integer) -> i128 {
    let top = u128::from(bits) << (128 - integer.bits);
    match integer.signed {
        true => top.cast_signed() >> (128 - integer.bits),
        false => (top >> (128 - integer.bits)).cast_signed(),
    }
}

pub fn loads_among(origins: &mut Origins, names: Names, uses: &[Use]) -> Vec<Load> {
    let mut seen = FxHashSet::default();
    let known = uses.iter().filter(|it| it.input.value.known().is_some());
    let loads = known.filter_map(|it| match it.input.place {
        Place::Constant {
            bank: USER_BANK,
            offset,
        } => Load::of_constant(origins, it, offset),
        _ => Load::new(origins, names, it),
    });
    loads
        .filter(|load| seen.insert(load.address))
        .take(MOST_LOADS)
        .collect()
}

impl Load {
    fn new(origins: &mut Origins, names: Names, read: &Use) -> Option<Self> {
        let (program, address) = (origins.program, read.loaded_from()?);
        let (done, Role::Data(word)) = (origins.done(read.by)?, read.input.role) else {
            return None;
        };
        let base = base_of(origins, names, read.by);
        let first = base
            .map(|base| base.pointer)
            .filter(|&it| it <= address)
            .unwrap_or(0);
        let around = |address: u64, size: u64| {
            let places = (0..=2 * NEIGHBOURHOOD).filter(|&step| step != NEIGHBOURHOOD);
            let places =
                places.map(move |step| (address + step * size).wrapping_sub(NEIGHBOURHOOD * size));
            (places.filter(move |&at| at >= first))
                .filter_map(move |at| program.number_at(at, size as usize))
        };
        let declared = base.and_then(|base| names.element(base.field()?));
        // Without a type, a pair of words is one number if the upper ones around it are only signs.
        let looks_wide = || {
            let small =
                around(address & !7, 8).filter(|&it| i32::try_from(it.cast_signed()).is_ok());
            small.count() * 4 >= around(address & !7, 8).count() * 3
        };
        let loaded = done.op().integer;
        let bits = match (loaded.bits, declared.map(|it| it.bits)) {
            (bits @ ..=32, _) => bits,
            (_, Some(64)) => 64,
            (_, None) if looks_wide() => 64,
            _ => 32,
        };
        let signed = match (bits, declared) {
            (32.., Some(declared)) => declared.signed,
            (32.., None) => true,
            _ => loaded.signed,
        };
        let (integer, size) = (Integer { bits, signed }, u64::from(bits / 8));
        let address = address / size * size;
        let lanes_of = |word: u8| {
            let slot = done.op().results.get(usize::from(word)).copied().flatten();
            slot.and_then(|slot| done.trace.output(read.by.step as usize, slot))
        };
        let low = lanes_of(if bits == 64 { word & !1 } else { word });
        let high = lanes_of(word | 1).filter(|_| bits == 64);
        let count = [low, high]
            .iter()
            .flatten()
            .map(|it| it.lanes.len())
            .max()
            .unwrap_or(0);
        let lanes = (0..count).filter_map(|lane| {
            let half = |it: Option<&Output>| {
                it.map_or(Some(0), |it| {
                    it.lanes.get(lane).unwrap_or(&it.value).known()
                })
            };
            Some(number(
                u64::from(half(low)?) | u64::from(half(high)?) << 32,
                integer,
            ))
        });
        let value = number(program.number_at(address, size as usize)?, integer);
        Some(Self {
            by: read.by,
            is_constant: false,
            address,
            integer,
            value,
            base,
            neighbours: around(address, size)
                .map(|it| number(it, integer))
                .collect(),
            lanes: lanes.filter(|&it| it != value).collect(),
        })
    }

    /// Only one that an index chose: a fixed constant is as good as an argument.
    fn of_constant(origins: &mut Origins, read: &Use, offset: u32) -> Option<Self> {
        let (program, done) = (origins.program, origins.done(read.by)?);
        done.input(Role::Address(0))?;
        let table = program.constant_variable(offset).map(|it| &it.1);
        let loaded = done.op().integer;
        let integer = Integer {
            bits: loaded.bits.min(64),
            signed: loaded.signed || loaded.bits >= 32,
        };
        let size = integer.bits / 8;
        let at = |offset: u32| {
            let word = |at| Some(u64::from(program.constant(USER_BANK, at)?));
            let high = if size == 8 { word(offset + 4)? } else { 0 };
            Some(number(
                (word(offset)? | high << 32) >> (offset % 4 * 8),
                integer,
            ))
        };
        let (offset, reach) = (offset / size * size, NEIGHBOURHOOD as u32 * size);
        let places = (offset.saturating_sub(reach)..=offset + reach).step_by(size as usize);
        let is_neighbour = |it: &u32| *it != offset && table.is_none_or(|all| all.contains(it));
        let value = at(offset)?;
        // A table of pointers holds no indices.
        let is_pointer = size == 8 && value >> 40 > 0 && !is_impossible(value as u64);
        (!is_pointer).then(|| Self {
            by: read.by,
            is_constant: true,
            address: offset.into(),
            integer,
            value,
            base: None,
            neighbours: places.filter(is_neighbour).filter_map(at).collect(),
            lanes: Vec::new(),
        })
    }

    /// Its address in global memory.
    pub fn loaded_from(&self) -> Option<u64> {
        Some(self.address).filter(|_| !self.is_constant)
    }

    /// Whether it is far from three quarters of `others`.
    fn stands_out_from(&self, others: &[i128]) -> bool {
        let is_far = |other: &&i128| {
            (self.value < 0 && **other >= 0) || self.value.abs() > 4 * (other.abs() + 16)
        };
        !others.is_empty() && others.iter().filter(is_far).count() * 4 >= others.len() * 3
    }

    pub fn is_odd_in_memory(&self) -> bool {
        self.stands_out_from(&self.neighbours)
    }

    pub fn is_odd_in_warp(&self) -> bool {
        self.stands_out_from(&self.lanes)
    }

    fn others(&self) -> &[i128] {
        // In an array of structs, what lies around it is other fields.
        let largest = |all: &[i128]| all.iter().map(|it| it.abs()).max().unwrap_or(0);
        let is_mixed = largest(&self.neighbours) > 4 * (largest(&self.lanes) + 16);
        match self.is_odd_in_warp() && (is_mixed || !self.is_odd_in_memory()) {
            true => &self.lanes,
            false => &self.neighbours,
        }
    }

    pub fn usual(&self) -> i128 {
        let mut others = self.others().to_vec();
        others.sort_unstable();
        others.get(others.len() / 2).copied().unwrap_or(0)
    }

    /// "its neighbours are below 61"
    pub fn contrast(&self) -> Option<String> {
        let (least, most) = (self.others().iter().min()?, self.others().iter().max()?);
        match self.value {
            value if least == most && value != *most => {
                Some(format!("its neighbours are all {most}"))
            }
            value if value > *most => Some(format!("its neighbours are below {}", most + 1)),
            value if value < *least => Some(format!("its neighbours are {least} to {most}")),
            _ => None,
        }
    }

    /// "`index[613]`", or its address.
    pub fn name(&self, origins: &mut Origins, names: Names) -> String {
        if self.is_constant {
            return format!("the number {}", names.in_constants(self.address as u32));
        }
        let name = element_name(origins, names, self.by, self.address, self.integer.bits / 8);
        match name {
            Some(name) if name.ends_with(']') => format!("`{name}`"),
            Some(name) => format!("the number at `{name}`"),
            None => format!("the number at {:#x}", self.address),
        }
    }

    /// Whether the thread gets past its fault with `value` in this one's place.
    pub fn is_cured_by(&self, value: i128, origins: &Origins, rank: u32, fault: &Touch) -> bool {
        let mut plan = origins.plan.clone();
        plan.replacement = Some(Replacement {
            is_constant: self.is_constant,
            address: self.address,
            bytes: self.integer.bits / 8,
            value: value as u64,
        });
        // The real thread's registers no longer apply, but it need not run any further than it did.
        plan.stops.clear();
        plan.most_steps = plan.most_steps.min((u64::from(fault.step) + 1000) * 2048);
        let mut block = Block::new(origins.program);
        block.run(&plan);
        let thread = &block.threads[rank as usize];
        let is_past = thread.steps > fault.step || thread.end() == Some(End::Exited);
        value != self.value && is_past && thread.touches.bad.is_none_or(|it| it.step > fault.step)
    }
}
