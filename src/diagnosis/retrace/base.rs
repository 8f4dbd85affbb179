//! The pointer that an address was made from.

use super::machine::trace::{Place, Writer};
use super::names::{Field, Names};
use super::origins::{Origins, Use};
use super::program::{USER_BANK, is_impossible};

#[derive(Clone, Copy, Debug)]
pub enum Holder {
    Argument(Field),
    /// A load of 8 bytes from this address.
    Memory(Use, u64),
    /// A `__constant__` variable, at this offset of its bank.
    Constant(Use, u32),
    /// The compiler's own constant: the address of a `__device__` variable.
    Compiler,
}

#[derive(Clone, Copy, Debug)]
pub struct Base {
    pub pointer: u64,
    pub holder: Holder,
}

impl Base {
    pub fn field(&self) -> Option<Field> {
        match self.holder {
            Holder::Argument(field) => Some(field),
            _ => None,
        }
    }
}

/// Of the 64-bit terms of an access's address, the one that is most like a pointer.
pub fn base_of(origins: &mut Origins, names: Names, access: Writer) -> Option<Base> {
    let program = origins.program;
    let address = origins.done(access)?.step().transfer?.address?;
    let terms = origins.address_terms(access);
    let bases = terms
        .into_iter()
        .filter_map(|term| match (term.input.place, term.loaded_from()) {
            (Place::Constant { bank, offset }, _) if offset % 8 == 0 => {
                let high = program.constant(bank, offset + 4)?;
                let pointer = u64::from(term.input.value.bits) | u64::from(high) << 32;
                let field = names.field(offset).filter(|_| bank == 0);
                let is_wide = field.is_none() || names.field(offset + 4)?.ordinal == field?.ordinal;
                let holder = match bank {
                    USER_BANK => Holder::Constant(term, offset),
                    _ => field.map_or(Holder::Compiler, Holder::Argument),
                };
                is_wide.then_some(Base { pointer, holder })
            }
            (_, Some(from)) if from % 8 == 0 && origins.done(term.by)?.op().bytes() >= 4 => {
                let pointer = program.number_at(from, 8)?;
                let done = origins.done(term.by)?;
                let is_wide = done.op().bytes() >= 8 || term.by == access;
                let holder = match term.by == access {
                    // A tensor map that was passed by value.
                    true => among_arguments(names, pointer).map(Holder::Argument),
                    false => None,
                };
                let holder = holder.unwrap_or(Holder::Memory(term, from));
                is_wide.then_some(Base { pointer, holder })
            }
            _ => None,
        });
    let bases: Vec<_> = bases.collect();
    let likeness = |base: &Base| {
        let declared = base.field().and_then(|field| names.is_pointer(field));
        let is_plausible = base.pointer >> 32 != 0 && !is_impossible(base.pointer);
        let is_near = base.pointer.abs_diff(address) >> 32 == 0;
        match base.holder {
            _ if declared == Some(false) && !is_plausible => None,
            _ if declared == Some(true) || program.is_mapped(base.pointer) == Some(true) => Some(4),
            _ if is_plausible => Some(3),
            // The real pointer may be in a register whose origin was not seen.
            _ if origins.plan.midway.is_some() => None,
            Holder::Memory(..) | Holder::Constant(..) if is_near => Some(2),
            Holder::Argument(_) if is_near && (base.pointer == 0 || bases.len() == 1) => Some(1),
            _ => None,
        }
    };
    let ranked = bases
        .iter()
        .filter_map(|base| Some((likeness(base)?, *base)));
    let best = ranked.max_by_key(|(rank, base)| (*rank, !base.pointer.abs_diff(address)));
    best.map(|(_, base)| base)
}

fn among_arguments(names: Names, pointer: u64) -> Option<Field> {
    let offsets = (names.program.layout.parameters_offset?..).step_by(8);
    let mut offsets = offsets.take_while(|&at| names.program.parameter_offset(at).is_some());
    names.field(offsets.find(|&at| names.program.wide_constant(at) == Some(pointer))?)
}

/// An element as C++ writes it, `index[613]`, where its pointer has a name and a plain type.
pub fn element_name(
    origins: &mut Origins,
    names: Names,
    access: Writer,
    address: u64,
    bytes: u32,
) -> Option<String> {
    let base = base_of(origins, names, access)?;
    let offset = address.wrapping_sub(base.pointer).cast_signed();
    let (name, element) = match base.holder {
        Holder::Argument(field @ Field { within: None, .. }) => {
            let is_untyped = names.is_pointer(field).is_none();
            let element = names.element(field).map(|it| it.bits / 8);
            (
                names.identifier(field),
                element.or(is_untyped.then_some(bytes)),
            )
        }
        _ => return None,
    };
    Some(
        match element.map(i64::from).filter(|size| offset % size == 0) {
            Some(size) => format!("{name}[{}]", offset / size),
            None => format!("{name} + {offset} bytes"),
        },
    )
}

/// Whether an access is to `float` or `double`, or else to integers. `None` for any other type.
pub fn holds_floats(origins: &mut Origins, names: Names, access: Writer) -> Option<bool> {
    names.points_at_floats(base_of(origins, names, access)?.field()?)
}
