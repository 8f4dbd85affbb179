//! Arrays straight from a dump: any array's bytes, and where one lies that is given in numbers.

use std::ops::Range;
use std::sync::Arc;

use crate::model::{
    AddressSpace, ArrayData, ArrayLayout, ArrayRequest, ArraySpan, Extent, Focus, GpuThread,
    LayoutOptions, LocatedArray, MemorySpace, RawMemory, split_list,
};
use crate::source::{GpuSource, SourceError, SourceResult};

/// A thread sees its shared and its local memory through a window of this many generic addresses.
/// A smaller address is an offset within its own space.
const WINDOW: u64 = 1 << 24;
/// It holds the program's `__constant__` variables.
const USERS_BANK: u32 = 3;
/// Where an array has holes, it is read in pieces no larger than this.
const PIECE: u64 = 64 << 10;

/// A request with no expression in it.
pub struct ByAddress {
    pointer: u64,
    space: Option<MemorySpace>,
    options: LayoutOptions,
}

impl ByAddress {
    pub fn of(request: &ArrayRequest) -> Option<Self> {
        let numbers =
            |text| -> Option<Vec<_>> { split_list(text).iter().map(|it| number(it)).collect() };
        Some(Self {
            pointer: number(&request.expression)?,
            space: request.space,
            options: LayoutOptions {
                element: request.element,
                shape: numbers(&request.shape)?,
                strides: numbers(&request.strides)?,
                first: match request.first.trim() {
                    "" => 0,
                    first => number(first)?,
                },
            },
        })
    }

    pub fn locate(self, gpu: &dyn GpuSource, focus: Focus) -> SourceResult<LocatedArray> {
        if self.pointer == 0 && self.space.is_none() {
            return Err(refused("It is a null pointer."));
        }
        let extent = Extent::of_bytes();
        let layout = ArrayLayout::new(&extent, self.options).map_err(refused)?;
        let address = layout.start_from(self.pointer).map_err(refused)?;
        let space = match (self.space, focus.gpu()) {
            (Some(space), _) => space,
            (None, Some(thread)) => space_of(gpu, thread, self.pointer)?,
            (None, None) => MemorySpace::Global,
        };
        let is_in_a_bank = space == MemorySpace::Constant && address < WINDOW;
        Ok(LocatedArray {
            span: ArraySpan {
                space,
                owner: (space.is_per_thread() || is_in_a_bank).then_some(focus),
                address,
                layout,
            },
            extent,
            may_be_placeholder: false,
            may_be_stale: false,
        })
    }
}

/// A leading 0 would be octal to the debugger, which is left to read that.
fn number(text: &str) -> Option<u64> {
    let text = text.trim();
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text
            .parse()
            .ok()
            .filter(|_| text == "0" || !text.starts_with('0')),
    }
}

fn refused(cause: impl ToString) -> SourceError {
    SourceError::Unavailable(cause.to_string())
}

fn space_of(gpu: &dyn GpuSource, thread: GpuThread, address: u64) -> SourceResult<MemorySpace> {
    let layout = gpu.layout(thread.kernel)?;
    let is_in = |window: Option<u64>| {
        (window.and_then(|start| address.checked_sub(start))).is_some_and(|offset| offset < WINDOW)
    };
    Ok(
        match (is_in(layout.shared_window), is_in(layout.local_window)) {
            (true, _) => MemorySpace::Shared,
            (_, true) => MemorySpace::Local,
            _ => MemorySpace::Global,
        },
    )
}

fn address_space(span: &ArraySpan) -> SourceResult<AddressSpace> {
    let thread = span.owner.and_then(Focus::gpu);
    Ok(match (span.space, thread) {
        (MemorySpace::Host, _) => return Err(refused("A GPU dump holds no memory of the host.")),
        // Constant memory has global addresses.
        (MemorySpace::Global, _) | (MemorySpace::Constant, None) => AddressSpace::Global,
        (space, None) => {
            let name = space.name();
            let cause = format!("Only a GPU thread has {name} memory. Move the focus to one.");
            return Err(refused(cause));
        }
        (_, Some(thread)) if span.address >= WINDOW => AddressSpace::Generic(thread),
        (MemorySpace::Shared, Some(GpuThread { kernel, block, .. })) => {
            AddressSpace::Shared { kernel, block }
        }
        (MemorySpace::Local, Some(thread)) => AddressSpace::Local(thread),
        (MemorySpace::Parameter, Some(GpuThread { kernel, .. })) => {
            AddressSpace::Constant { kernel, bank: 0 }
        }
        (MemorySpace::Constant, Some(GpuThread { kernel, .. })) => AddressSpace::Constant {
            kernel,
            bank: USERS_BANK,
        },
    })
}

pub fn read(gpu: &dyn GpuSource, span: ArraySpan) -> SourceResult<Arc<ArrayData>> {
    let (space, length) = (address_space(&span)?, span.layout.byte_length());
    let read = |part: Range<u64>| gpu.read(space, part.start, (part.end - part.start) as usize);
    let whole = span.address..span.address + length as u64;
    if let Ok(bytes) = read(whole.clone()) {
        return Ok(Arc::new(ArrayData::new(span, bytes.into())));
    }
    let mut memory = RawMemory::with_capacity(length);
    let mut parts = vec![whole];
    // One bad byte fails a whole read, so what fails is halved until it is all bad.
    while let Some(Range { start, end }) = parts.pop() {
        let cause = match read(start..end) {
            Ok(bytes) => {
                memory.push(&bytes);
                continue;
            }
            Err(SourceError::NotMapped) => "Nothing is allocated there.",
            Err(SourceError::NotSaved) => {
                "The dump does not hold it: it was saved without this memory."
            }
            Err(SourceError::MappedButNotSaved) => {
                "The driver leaves virtual and guarded memory out of dumps."
            }
            Err(other) => return Err(other),
        };
        let has_an_end = || read(start..start + 1).is_ok() || read(end - 1..end).is_ok();
        if end - start > PIECE || (end - start > 1 && has_an_end()) {
            let middle = start.midpoint(end);
            parts.extend([middle..end, start..middle]);
        } else {
            memory.push_gap((end - start) as usize, cause);
        }
    }
    Ok(Arc::new(ArrayData::new(span, memory)))
}
