//! The registers and shared memory that a running kernel was given. cuda-gdb states neither.

use futures_util::future::join_all;

use crate::model::Place;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi;
use crate::source::gdb::query::{Query, Scope};

/// Shared memory is allocated in multiples of this.
const SHARED_RUN: u32 = 128;
/// Each round of the search narrows it this many times. Three reach 512 KiB.
const FAN: u32 = 16;

#[derive(Debug)]
pub struct KernelUse {
    pub registers_per_thread: Option<u32>,
    /// Static, dynamic, and what the driver reserves.
    pub shared_bytes: Option<u32>,
}

/// For the kernel with this id, which must be the one in focus.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KernelNeeds(pub u64);

impl Query for KernelNeeds {
    type Output = KernelUse;
    const SCOPE: Scope = Scope::Run;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<KernelUse> {
        let place = place.focus.at_frame(0);
        // This lists the registers that the thread has, and no others.
        let listed = gdb.at(place, mi::console("info registers")).await?.console;
        let number = |line: &str| {
            line.split(' ')
                .next()?
                .strip_prefix('R')?
                .parse::<u32>()
                .ok()
        };
        // cuda-gdb 12.4 lists all that a thread can have, which tells nothing.
        let last = listed
            .lines()
            .filter_map(number)
            .max()
            .filter(|&last| last < 254);
        Ok(KernelUse {
            // The count is rounded by version and mode. The hardware allocates in eights.
            registers_per_thread: last.map(|last| (last + 1).next_multiple_of(8)),
            shared_bytes: shared_extent(gdb, place).await?,
        })
    }
}

/// A read past a block's shared memory fails, so the first address that fails is its size.
async fn shared_extent(gdb: &Gdb, place: Place) -> Result<Option<u32>> {
    let mut extent = 0;
    for stride in [FAN * FAN, FAN, 1].map(|runs| runs * SHARED_RUN) {
        let last_bytes = (1..FAN).map(|step| extent + step * stride - 1);
        let reads = last_bytes.map(|at| gdb.evaluate(place, &format!("*(@shared char*){at}")));
        for read in join_all(reads).await {
            match read {
                Ok(_) => extent += stride,
                Err(Error::Refused(_)) => break,
                Err(other) => return Err(other),
            }
        }
    }
    // Nothing readable may mean a dump without memory; everything, a debugger that does not check.
    Ok(Some(extent).filter(|extent| (1..(FAN.pow(3) - 1) * SHARED_RUN).contains(extent)))
}
