//! Arguments, elements and coordinates, as the user's source calls them.

use super::code::op::{Integer, Special};
use super::program::{Program, USER_BANK};
use crate::model::Argument;

/// A place among the kernel's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub ordinal: usize,
    /// Its offset inside a struct.
    pub within: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub program: &'a Program,
    pub arguments: &'a [Argument],
}

impl Names<'_> {
    /// At `c[0][offset]`.
    pub fn field(&self, offset: u32) -> Option<Field> {
        let offset = self.program.parameter_offset(offset)?;
        let mut parameters = self.program.layout.parameters.iter().enumerate();
        parameters.find_map(|(ordinal, it)| {
            let within = offset.checked_sub(it.offset).filter(|&at| at < it.size)?;
            let within = (it.size > 8).then_some(within);
            Some(Field { ordinal, within })
        })
    }

    fn type_of(&self, field: Field) -> Option<&str> {
        let argument = self.arguments.get(field.ordinal)?;
        argument
            .type_name
            .as_deref()
            .filter(|_| field.within.is_none())
    }

    /// `None` where its type is not known.
    pub fn is_pointer(&self, field: Field) -> Option<bool> {
        self.type_of(field).map(|name| name.contains('*'))
    }

    /// The type that a pointer points at, if it is a plain number or another pointer.
    pub fn element(&self, field: Field) -> Option<Integer> {
        let (element, _) = self.type_of(field)?.rsplit_once('*')?;
        let has = |word| element.split(' ').any(|it| it == word);
        let bits = match () {
            () if element.contains('*') || has("long") || has("double") => 64,
            () if element.contains('<') => return None,
            () if has("short") || has("__half") || has("__nv_bfloat16") => 16,
            () if has("char") || has("bool") => 8,
            () if has("int") || has("float") => 32,
            () => return None,
        };
        let signed = !has("unsigned");
        Some(Integer { bits, signed })
    }

    pub fn points_at_floats(&self, field: Field) -> Option<bool> {
        let (element, _) = self.type_of(field)?.rsplit_once('*')?;
        let is_float = element
            .split(' ')
            .any(|it| matches!(it, "float" | "double"));
        let is_plain = self.element(field).is_some() && !element.contains(['*', '_']);
        is_plain.then_some(is_float)
    }

    /// Without one from the source, `arg2`.
    pub fn identifier(&self, field: Field) -> String {
        let name = (self.arguments.get(field.ordinal)).and_then(|it| it.name.clone());
        name.unwrap_or_else(|| format!("arg{}", field.ordinal))
    }

    /// "`table`", "argument 2", "the pointer at byte 16 of `params`".
    pub fn pointer(&self, field: Field) -> String {
        let name = (self.arguments.get(field.ordinal)).and_then(|it| it.name.as_ref());
        let whole = name.map_or(format!("argument {}", field.ordinal), |it| {
            format!("`{it}`")
        });
        match field.within {
            Some(within) => format!("the pointer at byte {within} of {whole}"),
            None => whole,
        }
    }

    /// "at byte 76 of `shifts`"
    pub fn in_constants(&self, offset: u32) -> String {
        match self.program.constant_variable(offset) {
            Some((name, all)) => format!("at byte {} of `{name}`", offset - all.start),
            None => format!("at `{}`", self.constant(USER_BANK, offset)),
        }
    }

    pub fn constant(&self, bank: u32, offset: u32) -> String {
        let field = self.field(offset).filter(|_| bank == 0);
        match (
            field,
            self.program.launch_size_at(offset).filter(|_| bank == 0),
        ) {
            (Some(field), _) => {
                let is_upper = self.field(offset.wrapping_sub(4)) == Some(field);
                match field.within {
                    Some(within) => format!("byte {within} of {}", self.identifier(field)),
                    None if is_upper => format!("upper half of {}", self.identifier(field)),
                    None => self.identifier(field),
                }
            }
            (_, Some(index @ 0..3)) => format!("blockDim.{}", AXES[index]),
            (_, Some(index)) => format!("gridDim.{}", AXES[index - 3]),
            _ => format!("c[{bank:#x}][{offset:#x}]"),
        }
    }
}

const AXES: [char; 3] = ['x', 'y', 'z'];

pub fn special(special: Special) -> String {
    match special {
        Special::Thread(axis) => format!("threadIdx.{}", AXES[axis]),
        Special::Block(axis) => format!("blockIdx.{}", AXES[axis]),
        Special::Lane => "the lane's number".to_owned(),
        Special::RankInCluster => "the block's rank in its cluster".to_owned(),
        Special::SharedWindowHigh => "the address of shared memory".to_owned(),
        Special::Lanes(_) => "a mask of lanes".to_owned(),
    }
}

/// "8 bytes", "1.5 MiB", "4 GiB".
pub fn distance(bytes: u64) -> String {
    let units = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let Some(power) = (bytes.max(1).ilog2() as usize / 10)
        .checked_sub(1)
        .filter(|_| bytes >= 10_000)
    else {
        return crate::text::counted(bytes, "byte");
    };
    let number = format!("{:.1}", bytes as f64 / (1u64 << (10 * (power + 1))) as f64);
    format!("{} {}", number.trim_end_matches(".0"), units[power])
}
