//! The ways to read a GPU, and what each of them can be asked.

pub mod coredump;
pub mod cubin;
pub mod gdb;

use std::ops::Range;
use std::sync::Arc;

use crate::model::{
    AddressSpace, DumpOrigin, Frame, GpuException, GpuState, GpuThread, Instruction, KernelLayout,
    MemoryRead, WarpId, WarpRegisters,
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SourceError {
    /// The GPU itself could not have read there.
    #[error("nothing is mapped at this address")]
    NotMapped,
    /// The GPU may have had it, but the dump was saved without it.
    #[error("the dump was saved without it")]
    NotSaved,
    /// The flight recorder knows that it was mapped.
    #[error("the driver leaves virtual and guarded memory out of dumps")]
    MappedButNotSaved,
    /// Why this one thing cannot be told. Others still can.
    #[error("{0}")]
    Unavailable(String),
    /// The program has resumed or ended: nothing more can be asked.
    #[error("the program is no longer stopped there")]
    Gone,
}

pub type SourceResult<T> = Result<T, SourceError>;

pub trait Optional<T> {
    /// What cannot be told is only missing. The end of the stop is still an error.
    fn optional(self) -> SourceResult<Option<T>>;
}

impl<T> Optional<T> for SourceResult<T> {
    fn optional(self) -> SourceResult<Option<T>> {
        match self {
            Err(SourceError::Gone) => Err(SourceError::Gone),
            other => Ok(other.ok()),
        }
    }
}

/// One stop of a GPU, live or in a dump.
///
/// Calls block, so they belong on a background thread. They are coarse, because each can cost a
/// round trip to a debugger. A kernel is named by [`Kernel::id`](crate::model::Kernel). Code is
/// asked for by kernel, since two devices can have different code at one address.
pub trait GpuSource: Send + Sync {
    /// What a damaged dump has lost. Each completes "The dump has lost".
    fn damage(&self) -> &[String] {
        &[]
    }

    /// Whose dump it is, and of when. Known since driver 565.
    fn origin(&self) -> Option<DumpOrigin> {
        None
    }

    /// Devices, kernels, resident warps and each lane's PC. Sites have the innermost line.
    fn state(&self) -> SourceResult<Arc<GpuState>>;

    /// One for each warp that raised an exception, then one for each SM whose warp has gone.
    /// Where each warp costs a question, only some are asked.
    fn exceptions(&self) -> SourceResult<Vec<GpuException>>;

    /// A kernel's entry, parameters and memory windows.
    fn layout(&self, kernel: u64) -> SourceResult<KernelLayout>;

    fn registers(&self, warp: WarpId) -> SourceResult<WarpRegisters>;

    /// Of these lanes at least. Each lane can cost a round trip.
    fn registers_of(&self, warp: WarpId, _lanes: u32) -> SourceResult<WarpRegisters> {
        self.registers(warp)
    }

    /// A stack for each thread, innermost first, and empty where it cannot be read. A function
    /// that was inlined has its caller's address. A caller's address is the one returned to.
    fn stacks(&self, threads: &[GpuThread]) -> SourceResult<Vec<Vec<Frame>>>;

    /// All the bytes of a range, or why not.
    fn read(&self, space: AddressSpace, address: u64, length: usize) -> SourceResult<Vec<u8>>;

    /// Many reads in one round trip.
    fn read_many(&self, reads: &[MemoryRead]) -> Vec<SourceResult<Vec<u8>>> {
        let read = |it: &MemoryRead| self.read(it.space, it.address, it.length);
        reads.iter().map(read).collect()
    }

    /// The mapped pages of global and managed memory, in order. A live GPU cannot list them.
    fn mapped(&self) -> SourceResult<Vec<Range<u64>>>;

    /// The SASS of the whole function around an address, with each instruction's innermost line.
    fn code(&self, kernel: u64, address: u64) -> SourceResult<Arc<[Instruction]>>;

    /// The relocated ELF image (cubin) that holds an address.
    fn image(&self, kernel: u64, address: u64) -> SourceResult<Arc<[u8]>>;

    /// The function and line at an address, then the calls that it was inlined through.
    fn lines(&self, kernel: u64, address: u64) -> SourceResult<Vec<Frame>>;
}
