//! What a stopped GPU tells of itself, beyond where its threads stand.

use std::collections::BTreeMap;

use super::{Dim3, GpuThread, WarpId};

/// The driver maps device memory in pages of this size.
pub const DEVICE_PAGE: u64 = 2 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GpuException {
    /// As cuda-gdb names it: see [`exception_name`](super::exception_name).
    pub name: String,
    /// The driver's own words, where it has any.
    pub detail: Option<String>,
    pub device: u32,
    pub sm: u32,
    /// The instruction that raised it, where the GPU recorded that.
    pub error_pc: Option<u64>,
    /// The warp and the lanes that carry it. `None` where the warp has exited.
    pub warp: Option<(WarpId, u32)>,
    /// The warp's. Without one, the kernel that `error_pc` belongs to, where that is certain.
    pub kernel: Option<u64>,
}

/// The start of constant bank 0 that [`grid_in_bank`] reads.
pub const LAUNCH_SIZE_BYTES: usize = 0x380;

/// The driver says of a cooperative launch that it has one block. The kernel's own `gridDim` is true.
pub fn grid_in_bank(bank: &[u8], block: Dim3) -> Option<Dim3> {
    let size = |at: usize| match bank.get(at..at + 12)?.as_chunks().0 {
        &[x, y, z] => Some(Dim3::new(
            u32::from_le_bytes(x),
            u32::from_le_bytes(y),
            u32::from_le_bytes(z),
        )),
        _ => None,
    };
    // Where `blockDim` and `gridDim` are: before Blackwell, and from then on.
    let (_, at) = [(0, 0xc), (0x360, 0x370)]
        .into_iter()
        .find(|it| size(it.0) == Some(block))?;
    // All its blocks are on the GPU at once.
    size(at).filter(|it| {
        [it.x, it.y, it.z]
            .iter()
            .all(|it| (1..=0xffff).contains(it))
    })
}

/// What tells two dumps of one process from those of two, and from copies of one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DumpOrigin {
    /// Each context's handle, and the host thread that owns it.
    pub contexts: Vec<(u64, u32)>,
    /// The driver's number of each launch that runs.
    pub launches: Vec<u64>,
    /// Since 1970.
    pub seconds: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelLayout {
    /// Mangled, as the cubin has it.
    pub symbol: String,
    pub entry: u64,
    /// Where the parameters start in constant bank 0.
    pub parameters_offset: Option<u32>,
    /// By ordinal. Empty where the cubin does not tell.
    pub parameters: Vec<Parameter>,
    /// The generic addresses at which shared and local memory appear.
    pub shared_window: Option<u64>,
    pub local_window: Option<u64>,
    /// What each block has: static, dynamic and reserved.
    pub shared_bytes: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// From the first parameter.
    pub offset: u32,
    pub size: u32,
}

/// Registers by number. One past the end of its list could not be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WarpRegisters {
    pub uniform: Vec<u32>,
    pub uniform_predicates: Vec<bool>,
    /// By lane, for those that have not exited.
    pub lanes: BTreeMap<u32, LaneRegisters>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaneRegisters {
    pub general: Vec<u32>,
    pub predicates: Vec<bool>,
}

/// A kind of memory, and whose it is. Addresses are those that its own instructions use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressSpace {
    /// With managed memory.
    Global,
    Shared {
        kernel: u64,
        block: Dim3,
    },
    Local(GpuThread),
    /// Shared or local inside their windows, and otherwise global.
    Generic(GpuThread),
    /// From 0 for the first parameter. Even a dump without memory has them.
    Parameters {
        kernel: u64,
    },
    /// `c[bank][address]`.
    Constant {
        kernel: u64,
        bank: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryRead {
    pub space: AddressSpace,
    pub address: u64,
    pub length: usize,
}
