//! The addresses that the driver writes into code when it loads it.
//!
//! The image that a debugger sees has the addresses in its symbols, but zeros in its instructions.

use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SymbolKind};

/// Functions of the driver, which are not followed.
const SYSTEM_CALLS: [&str; 5] = [
    "__assertfail",
    "vprintf",
    "malloc",
    "free",
    "__cuda_syscall",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patch {
    /// The instruction's number is this.
    Number(u64),
    /// Its number is not the one that is printed.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linkage {
    pub is_system_call: bool,
    /// By the instruction's address.
    pub patches: Vec<(u64, Patch)>,
}

/// What the image says of the function that holds `address`.
pub fn linkage(image: &[u8], address: u64) -> Option<Linkage> {
    let file = object::File::parse(image).ok()?;
    // Of those around the address, the first is the one that its section starts with.
    let functions = file.symbols().filter(|symbol| {
        let offset = address.checked_sub(symbol.address());
        symbol.kind() == SymbolKind::Text
            && symbol.address() != 0
            && offset.is_some_and(|offset| offset < symbol.size())
    });
    let function = functions.min_by_key(ObjectSymbol::address)?;
    let section = file.section_by_index(function.section_index()?).ok()?;
    let name = function.name().ok()?;
    let patches = section.relocations().map(|(offset, relocation)| {
        let symbol = match relocation.target() {
            RelocationTarget::Symbol(index) => file.symbol_by_index(index).ok(),
            _ => None,
        };
        let value = symbol
            .map(|symbol| symbol.address())
            .filter(|&address| address != 0)
            .map(|address| address.wrapping_add_signed(relocation.addend()));
        let kind = match relocation.flags() {
            RelocationFlags::Elf { r_type } => r_type.0,
            _ => 0,
        };
        let patch = match (kind, value) {
            (ABS32_LO_32, Some(value)) => Patch::Number(value & 0xffff_ffff),
            (ABS32_HI_32, Some(value)) => Patch::Number(value >> 32),
            (ABS47_34 | ABS55_16_34, Some(value)) => Patch::Number(value),
            _ => Patch::Unknown,
        };
        (function.address().wrapping_add(offset & !15), patch)
    });
    Some(Linkage {
        is_system_call: SYSTEM_CALLS[..4].contains(&name) || name.starts_with(SYSTEM_CALLS[4]),
        patches: patches.collect(),
    })
}

// The R_CUDA_ types, as `cuobjdump -elf` names them.
const ABS32_LO_32: u32 = 56;
const ABS32_HI_32: u32 = 57;
const ABS47_34: u32 = 58;
const ABS55_16_34: u32 = 75;
