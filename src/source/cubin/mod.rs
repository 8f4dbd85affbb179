//! A module's relocated ELF image: its functions, their parameters and their lines.
//!
//! The driver loads functions on first use. Those that it has not loaded stay at address 0, and are
//! left out here.

mod attributes;
mod entries;
mod lines;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use object::elf::{FileHeader64, STT_FUNC};
use object::read::elf::{ElfFile64, FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, ReadRef};

use crate::model::{Frame, Parameter, SourceLine};
use crate::text::{demangle, without_signature};
use entries::Entries;
use lines::{Bytes, Dwarf, LineTable};

/// `STO_CUDA_ENTRY`.
const KERNEL_ENTRY: u8 = 0x10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Mangled. An optimized kernel holds the functions that it calls, as `$KERNEL$FUNCTION`.
    pub symbol: String,
    pub range: Range<u64>,
    /// Whether it is a kernel, or one's own copy of a function.
    pub is_in_a_kernel: bool,
    /// The address of the section that holds it, and that section's place in the image.
    section: (u64, Range<usize>),
}

impl Function {
    /// Demangled, with its return type and parameters. The spelling is cuda-gdb's.
    pub fn signature(&self) -> String {
        let copy = self
            .symbol
            .strip_prefix("$_Z")
            .and_then(|_| self.symbol[1..].split_once('$'));
        match copy {
            Some((kernel, own)) => format!("{} [clone {}]", spell(own), spell(kernel)),
            None => spell(&self.symbol),
        }
    }

    pub fn name(&self) -> String {
        without_signature(&self.signature()).to_owned()
    }
}

pub struct Cubin {
    image: Arc<[u8]>,
    /// By address, and a function before those inside it.
    functions: Vec<Function>,
    sections: HashMap<Vec<u8>, Range<usize>>,
    debug: OnceLock<(LineTable, Entries)>,
}

impl Cubin {
    pub fn parse(image: Arc<[u8]>) -> Option<Self> {
        let file = ElfFile64::<LE>::parse(&*image).ok()?;
        let table = file.elf_section_table();
        let named = |section| {
            Some((
                table.section_name(LE, section).ok()?.to_vec(),
                place(section)?,
            ))
        };
        let sections = table.iter().filter_map(named).collect();
        let functions = functions_of(&file);
        Some(Self {
            image,
            functions,
            sections,
            debug: OnceLock::new(),
        })
    }

    /// Where an image has code, without reading the code.
    pub fn extents<'a>(image: impl ReadRef<'a>) -> Vec<Range<u64>> {
        let functions = ElfFile64::<LE, _>::parse(image).map(|file| functions_of(&file));
        let functions = functions.into_iter().flatten();
        functions.map(|function| function.range).collect()
    }

    pub fn image(&self) -> &Arc<[u8]> {
        &self.image
    }

    /// The innermost one, where a kernel holds others.
    pub fn function_at(&self, pc: u64) -> Option<&Function> {
        let before = &self.functions[..self.functions.partition_point(|it| it.range.start <= pc)];
        let section = before.last()?.section.0;
        let neighbours = before.iter().rev();
        (neighbours.take_while(|it| it.section.0 == section)).find(|it| it.range.contains(&pc))
    }

    /// The section that holds a function: its address and its instructions.
    pub fn code_around(&self, function: &Function) -> Option<(u64, &[u8])> {
        let (address, place) = function.section.clone();
        Some((address, self.image.get(place)?))
    }

    /// Such as 90 for sm_90. A GPU also runs code of an earlier minor version.
    pub fn architecture(&self) -> Option<u32> {
        let header = FileHeader64::<LE>::parse(&*self.image).ok()?;
        let [before_abi_8, since_abi_8, ..] = header.e_flags(LE).0.to_le_bytes();
        Some(match header.e_ident().abi_version {
            ..8 => before_abi_8.into(),
            8.. => since_abi_8.into(),
        })
    }

    /// Empty if there is none.
    pub fn section(&self, name: &str) -> &[u8] {
        let place = self.sections.get(name.as_bytes());
        (place.and_then(|place| self.image.get(place.clone()))).unwrap_or_default()
    }

    /// By ordinal. Empty where the image does not tell.
    pub fn parameters(&self, kernel_symbol: &str) -> Vec<Parameter> {
        attributes::parameters(self.section(&format!(".nv.info.{kernel_symbol}")))
    }

    /// Where the parameters start in constant bank 0.
    pub fn parameters_offset(&self, kernel_symbol: &str) -> Option<u32> {
        attributes::parameters_offset(self.section(&format!(".nv.info.{kernel_symbol}")))
    }

    /// The innermost line.
    pub fn line_at(&self, pc: u64) -> Option<SourceLine> {
        self.debug().0.line_at(pc)
    }

    /// The function and line at `pc`, then the calls that it was inlined through, with signatures.
    pub fn lines_at(&self, pc: u64) -> Vec<Frame> {
        let Some(function) = self.function_at(pc) else {
            return Vec::new();
        };
        let (table, entries) = self.debug();
        let mut source = table.line_at(pc);
        let mut calls = entries.calls_at(pc);
        let is_described = !calls.is_empty();
        if !is_described {
            calls = table.calls_at(pc, self.section(".debug_str"));
        }
        let frame = |function, source| Frame {
            address: pc,
            function,
            source,
            library: None,
        };
        let mut frames = Vec::new();
        for call in calls {
            // cuda-gdb has no spelling of those that only the line table names.
            let callee = call.callee.map(|name| match is_described {
                true => spell(&name),
                false => demangle(&name).into_owned(),
            });
            frames.push(frame(callee, std::mem::replace(&mut source, call.site)));
        }
        frames.push(frame(Some(function.signature()), source));
        frames
    }

    /// The same as part of a stack. There, as in cuda-gdb, a function with lines has its bare name.
    pub fn frames_at(&self, pc: u64) -> Vec<Frame> {
        let mut frames = self.lines_at(pc);
        for frame in frames.iter_mut().filter(|frame| frame.source.is_some()) {
            frame.function = (frame.function.as_deref()).map(|it| without_signature(it).to_owned());
        }
        frames
    }

    /// Whether it describes any, as `-G` does.
    pub fn has_variables(&self) -> bool {
        self.debug().1.has_variables
    }

    fn debug(&self) -> &(LineTable, Entries) {
        self.debug.get_or_init(|| {
            let section = |id: gimli::SectionId| {
                Ok::<_, std::convert::Infallible>(Bytes::new(
                    self.section(id.name()),
                    gimli::LittleEndian,
                ))
            };
            let Ok(dwarf) = Dwarf::load(section);
            let is_loaded = |pc| self.function_at(pc).is_some();
            (
                LineTable::read(&dwarf, &is_loaded),
                Entries::read(&dwarf, &is_loaded),
            )
        })
    }
}

/// Demangles as cuda-gdb does, with `3ul` for a template's `(unsigned long)3`.
fn spell(symbol: &str) -> String {
    const SUFFIXES: [(&str, &str); 5] = [
        ("(unsigned int)", "u"),
        ("(long)", "l"),
        ("(unsigned long)", "ul"),
        ("(long long)", "ll"),
        ("(unsigned long long)", "ull"),
    ];
    let respell = |name: String, (cast, suffix): (&str, &str)| {
        let mut parts = name.split(cast);
        let mut spelled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let rest = part.trim_start_matches(|it: char| it == '-' || it.is_ascii_digit());
            spelled += &match &part[..part.len() - rest.len()] {
                "" => format!("{cast}{part}"),
                number => format!("{number}{suffix}{rest}"),
            };
        }
        spelled
    };
    SUFFIXES
        .into_iter()
        .fold(demangle(symbol).into_owned(), respell)
}

fn place(section: &object::elf::SectionHeader64<LE>) -> Option<Range<usize>> {
    let (offset, size) = section.file_range(LE)?;
    Some(offset.try_into().ok()?..offset.checked_add(size)?.try_into().ok()?)
}

fn functions_of<'a, R: ReadRef<'a>>(file: &ElfFile64<'a, LE, R>) -> Vec<Function> {
    let (sections, symbols) = (file.elf_section_table(), file.elf_symbol_table());
    let defined = || {
        let functions = symbols.enumerate();
        let functions = functions.filter(|(_, symbol)| symbol.st_type() == STT_FUNC);
        functions.filter_map(|(index, symbol)| {
            Some((symbols.symbol_section(LE, symbol, index).ok()??, symbol))
        })
    };
    // A section starts with a function, also where the driver has given only the symbols addresses.
    let mut starts = HashMap::new();
    for (section, symbol) in defined() {
        let start = starts.entry(section).or_insert(u64::MAX);
        *start = symbol.st_value(LE).min(*start);
    }
    let loaded = defined().filter_map(|(index, symbol)| {
        let section = sections.section(index).ok()?;
        let base = starts.get(&index).copied().filter(|&base| base != 0)?;
        let (start, place) = (symbol.st_value(LE), place(section)?);
        let end = start.checked_add(symbol.st_size(LE))?;
        let is_sound = [0, base].contains(&section.sh_addr(LE)) && end - base <= place.len() as u64;
        let name = symbols.symbol_name(LE, symbol).ok().filter(|_| is_sound)?;
        Some(Function {
            symbol: String::from_utf8_lossy(name).into_owned(),
            range: start..end,
            is_in_a_kernel: symbol.st_other().0 & KERNEL_ENTRY != 0 || start != base,
            section: (base, place),
        })
    });
    let mut functions: Vec<_> = loaded.collect();
    functions.sort_by_key(|it| (it.range.start, std::cmp::Reverse(it.range.end)));
    functions
}

#[test]
fn names_are_spelled_as_in_cuda_gdb() {
    let signature = spell("_Z1fILm3ELln2EZN1SclEvEUljE_Evl");
    assert_eq!(
        signature,
        "void f<3ul, -2l, S::operator()()::{lambda(unsigned int)#1}>(long)"
    );
    assert_eq!(
        without_signature(&signature),
        &signature[5..signature.len() - 6]
    );
}
