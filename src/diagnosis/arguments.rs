//! A kernel's arguments: sizes from its cubin, types from its mangled name, names from its source.

use std::path::Path;

use crate::model::{
    AddressSpace, Argument, ArgumentWord, Element, KernelLayout, MemoryRead, Pointer,
    PointerTarget, may_be_pooled,
};
use crate::source::{GpuSource, Optional, SourceError, SourceResult};
use crate::text::outline::{Side, function_at};
use crate::text::{demangle, is_word, parameter_types};

/// `source_text` finds a file by the path that the kernel was built with.
pub fn arguments(
    gpu: &dyn GpuSource,
    kernel: u64,
    source_text: &dyn Fn(&Path) -> Option<String>,
) -> SourceResult<Vec<Argument>> {
    let layout = gpu.layout(kernel)?;
    let (types, count) = (parameter_types(&layout.symbol), layout.parameters.len());
    if count == 0 && types.as_ref().is_none_or(|types| !types.is_empty()) {
        let cause = "The kernel's module lists no parameters for it.";
        return Err(SourceError::Unavailable(cause.into()));
    }
    let fitting = |list: Option<Vec<Option<String>>>| {
        let list = list.filter(|list| list.len() == count);
        list.unwrap_or_else(|| vec![None; count])
    };
    let types = fitting(types.map(|all| all.into_iter().map(Some).collect()));
    let names = fitting(names(gpu, kernel, &layout, source_text)?);
    let bytes = parameter_bytes(gpu, kernel, &layout)?;
    let mut all = Vec::new();
    for ((parameter, type_name), name) in layout.parameters.iter().zip(types).zip(names) {
        let mut argument = Argument {
            name,
            type_name,
            offset: parameter.offset,
            size: parameter.size,
            ..Argument::default()
        };
        let own = bytes.get(parameter.offset as usize..);
        if let Some(own) = own.and_then(|rest| rest.get(..parameter.size as usize)) {
            fill_in(gpu, &mut argument, own, layout.entry)?;
        }
        all.push(argument);
    }
    Ok(all)
}

/// `None` unless the kernel's first line is still in a kernel of its name.
fn names(
    gpu: &dyn GpuSource,
    kernel: u64,
    layout: &KernelLayout,
    source_text: &dyn Fn(&Path) -> Option<String>,
) -> SourceResult<Option<Vec<Option<String>>>> {
    let calls = gpu.lines(kernel, layout.entry).optional()?;
    let line = calls.and_then(|mut calls| calls.pop()?.source);
    let line = line.filter(|line| line.file.extension().is_none_or(|it| it != "py"));
    let function = line.and_then(|line| function_at(&source_text(&line.file)?, line.line));
    let name = demangle(&layout.symbol);
    let is_named = |own: &str| name.split(|it| !is_word(it)).any(|word| word == own);
    let function = function.filter(|it| it.side != Side::Device && is_named(&it.name));
    Ok(function.map(|function| function.parameters))
}

fn fill_in(
    gpu: &dyn GpuSource,
    argument: &mut Argument,
    bytes: &[u8],
    entry: u64,
) -> SourceResult<()> {
    let type_name = argument.type_name.as_deref();
    let is_pointer = type_name.is_some_and(|it| it.ends_with(['*', '&']) || it.contains(" (*)"));
    let element = type_name.and_then(|it| Element::of_type(it, bytes.len() as u64));
    argument.value = Some(match element {
        _ if is_pointer && bytes.len() == 8 => {
            argument.pointer = follow(gpu, &[number(bytes)])?.pop();
            hex(bytes)
        }
        _ if type_name == Some("bool") => (number(bytes) != 0).to_string(),
        Some(element) if element.size() == bytes.len() => element.text(bytes),
        _ => {
            let mut words = words(gpu, bytes, element, argument.offset, entry)?;
            // Without a type, eight bytes are most often one number.
            if bytes.len() <= 4 || (type_name.is_none() && bytes.len() == 8) {
                argument.pointer = words.pop().and_then(|word| word.pointer);
                hex(bytes)
            } else {
                let values: Vec<_> = words.iter().map(|word| word.value.as_str()).collect();
                let value = format!("{{{}}}", values.join(", "));
                argument.words = words;
                value
            }
        }
    });
    Ok(())
}

/// A vector's elements. Of any other struct, its pointers and the four-byte words between them.
fn words(
    gpu: &dyn GpuSource,
    bytes: &[u8],
    element: Option<Element>,
    offset: u32,
    entry: u64,
) -> SourceResult<Vec<ArgumentWord>> {
    // Nothing says which words are pointers, and unset members hold the host's. Those count that
    // lead into memory, or that look like a freed allocation: aligned as one, and near the code.
    let is_near = |address: u64| address.is_multiple_of(256) && address.abs_diff(entry) < 1 << 38;
    let may_point =
        |address: &u64| (entry >> 32).clamp(1, 256) <= address >> 32 && address >> 48 == 0;
    let is_aligned = element.is_none() && offset.is_multiple_of(8);
    let pairs = bytes.chunks_exact(8).filter(|_| is_aligned).map(number);
    let mut pointers = follow(gpu, &pairs.filter(may_point).collect::<Vec<_>>())?;
    pointers.retain(|it| it.target == PointerTarget::Mapped || is_near(it.address));
    let (mut words, mut at) = (Vec::new(), 0);
    while at < bytes.len() {
        let pair = bytes.get(at..at + 8).filter(|_| at % 8 == 0).map(number);
        let pointer = pointers.iter().find(|it| Some(it.address) == pair).copied();
        let size = if pointer.is_some() {
            8
        } else {
            element.map_or(4, Element::size)
        };
        let word = &bytes[at..bytes.len().min(at + size)];
        words.push(ArgumentWord {
            offset: at as u32,
            value: element.map_or_else(|| hex(word), |it| it.text(word)),
            pointer,
        });
        at += size;
    }
    Ok(words)
}

fn follow(gpu: &dyn GpuSource, addresses: &[u64]) -> SourceResult<Vec<Pointer>> {
    let first_byte = |&address| MemoryRead {
        space: AddressSpace::Global,
        address,
        length: 1,
    };
    let reads = gpu.read_many(&addresses.iter().map(first_byte).collect::<Vec<_>>());
    let pointer = |(&address, read)| {
        let target = match read {
            Err(SourceError::Gone) => return Err(SourceError::Gone),
            _ if address == 0 => PointerTarget::Null,
            Ok(_) | Err(SourceError::MappedButNotSaved) => PointerTarget::Mapped,
            Err(_) if may_be_pooled(address) && gpu.mapped().is_ok() => PointerTarget::Unknown,
            Err(SourceError::NotMapped) => PointerTarget::NotMapped,
            Err(_) => PointerTarget::Unknown,
        };
        Ok(Pointer { address, target })
    };
    addresses.iter().zip(reads).map(pointer).collect()
}

/// Empty where they cannot be read.
pub(super) fn parameter_bytes(
    gpu: &dyn GpuSource,
    kernel: u64,
    layout: &KernelLayout,
) -> SourceResult<Vec<u8>> {
    let ends = (layout.parameters.iter()).map(|it| it.offset as usize + it.size as usize);
    let bytes = gpu.read(
        AddressSpace::Parameters { kernel },
        0,
        ends.max().unwrap_or(0),
    );
    Ok(bytes.optional()?.unwrap_or_default())
}

/// Of up to eight bytes.
fn number(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |all, &byte| all << 8 | u64::from(byte))
}

fn hex(bytes: &[u8]) -> String {
    format!("{:#x}", number(bytes))
}
