//! Memory of each space, by the routes that keep cuda-gdb from giving the host's zeros.

use std::ops::Range;

use super::GdbSource;
use crate::model::{AddressSpace, MemorySpace, Place};
use crate::source::gdb::arrays::{Route, WINDOW};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi;
use crate::source::gdb::query::Answer;
use crate::source::{GpuSource, Optional, SourceError, SourceResult};

/// It comes as text, and a step waits for it.
const LONGEST_READ: usize = 64 << 10;

type Bytes = SourceResult<Vec<u8>>;

impl GdbSource {
    pub(super) fn start_read(
        &self,
        space: AddressSpace,
        mut address: u64,
        length: usize,
    ) -> SourceResult<Answer<Bytes>> {
        let refuse = |cause: &str| SourceError::Unavailable(cause.to_owned());
        if length > LONGEST_READ {
            return Err(refuse("That is too much to read at once."));
        }
        let place = match space {
            AddressSpace::Global => {
                (self.place_in(|_| true).optional()?).unwrap_or(self.reported.at_frame(0))
            }
            AddressSpace::Shared { kernel, block } => {
                self.place_in(|warp| (warp.id.kernel, warp.id.block) == (kernel, block))?
            }
            AddressSpace::Local(thread) | AddressSpace::Generic(thread) => Self::top_of(thread),
            AddressSpace::Parameters { kernel } | AddressSpace::Constant { kernel, .. } => {
                self.place_in(|warp| warp.id.kernel == kernel)?
            }
        };
        if let AddressSpace::Parameters { kernel } = space {
            let offset = self.layout(kernel)?.parameters_offset;
            let offset =
                offset.ok_or_else(|| refuse("The module does not place its parameters."))?;
            address = address.saturating_add(offset.into());
        }
        let end = address.checked_add(length as u64);
        let range = address..end.ok_or(SourceError::NotMapped)?;
        Ok(self.start(async move |gdb| read(gdb, place, space, range).await))
    }
}

async fn read(gdb: &Gdb, place: Place, space: AddressSpace, range: Range<u64>) -> Result<Bytes> {
    use MemorySpace::{Global, Local, Parameter, Shared};
    let length = range.end - range.start;
    let from = async |space, start: u64| {
        let route = Route::to(gdb, place, space, start).await?;
        sort_out(route.read(start..start.saturating_add(length)).await)
    };
    let address = range.start;
    match space {
        _ if length == 0 => Ok(Ok(Vec::new())),
        AddressSpace::Global => from(Global, address).await,
        AddressSpace::Shared { .. } | AddressSpace::Local(_) if range.end > WINDOW => {
            Ok(Err(SourceError::NotMapped))
        }
        AddressSpace::Shared { .. } => from(Shared, address).await,
        AddressSpace::Local(_) => from(Local, address).await,
        AddressSpace::Parameters { .. } => from(Parameter, address).await,
        AddressSpace::Constant { bank, .. } => {
            let start = format!("(unsigned long)$_cuda_const_bank({bank}, {address})");
            let start = gdb.evaluate(place, &start).await?;
            let start = start.parse().ok().or_else(|| mi::parse_address(&start));
            from(Global, start.ok_or(Error::Missing("address"))?).await
        }
        AddressSpace::Generic(_) => match from(Global, address).await? {
            // In a live program a generic read also succeeds far outside a block's shared memory.
            Err(_) if address >= WINDOW && from(Shared, address).await?.is_ok() => {
                let is_stack = address % WINDOW >= WINDOW / 2;
                from(if is_stack { Local } else { Shared }, address % WINDOW).await
            }
            global => Ok(global),
        },
    }
}

/// Of global memory in a dump, cuda-gdb does not tell what was not mapped from what was not saved.
fn sort_out(answer: Result<Vec<u8>>) -> Result<Bytes> {
    let says = |words: [&str; 2]| matches!(&answer, Err(Error::Refused(cause)) if words.iter().any(|it| cause.contains(it)));
    if says(["MISSING_DATA", "not available in"]) {
        Ok(Err(SourceError::NotSaved))
    } else if says(["INVALID_MEMORY_ACCESS", "Cannot access memory"]) {
        Ok(Err(SourceError::NotMapped))
    } else {
        answer.map(Ok)
    }
}
