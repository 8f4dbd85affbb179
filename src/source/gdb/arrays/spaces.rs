//! Which memory an address lies in, and how to read it without getting zeros.
//!
//! The driver reserves the device's addresses in the host's process, with no rights. cuda-gdb
//! reads those pages whenever it has no better idea, and gets zeros. So every read names its
//! space, a read of the device is barred from the host, and a read of the host skips such pages.

use std::ops::Range;

use crate::model::{Focus, MemorySpace, Place};
use crate::source::gdb::connection::Reply;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi;

/// A GPU thread sees its shared and its local memory through a window of this many addresses
/// each. Shared memory is at its window's start, and the stack at the other's end.
pub const WINDOW: u64 = 1 << 24;

/// The way to one memory space.
pub struct Route<'a> {
    pub gdb: &'a Gdb,
    pub place: Place,
    space: MemorySpace,
    mark: &'static str,
}

impl<'a> Route<'a> {
    pub async fn to(
        gdb: &'a Gdb,
        mut place: Place,
        space: MemorySpace,
        address: u64,
    ) -> Result<Self> {
        let (name, is_on_gpu) = (space.name(), place.focus.gpu().is_some());
        let mark = match space {
            MemorySpace::Host => "",
            _ if !gdb.sees_gpu => {
                return Err(Error::Refused(format!(
                    "Only cuda-gdb reads {name} memory."
                )));
            }
            // Constant memory has global addresses.
            MemorySpace::Global | MemorySpace::Constant => "@global ",
            _ if !is_on_gpu => {
                let advice = "Move the focus to one.";
                return Err(Error::Refused(format!(
                    "Only a GPU thread has {name} memory. {advice}"
                )));
            }
            // A symbol of the program, such as Thrust's namespace, can hide this word. No mark
            // then does the same, except in the dumps of 13.2.
            _ if address >= WINDOW => match gdb.evaluate(place, "(@generic char*)0 == 0").await {
                Ok(_) => "@generic ",
                Err(_) => "",
            },
            MemorySpace::Shared => "@shared ",
            MemorySpace::Local => "@local ",
            MemorySpace::Parameter => "@parameter ",
        };
        if space == MemorySpace::Host && is_on_gpu {
            place = Focus::Host(1).at_frame(0);
        }
        let route = Self {
            gdb,
            place,
            space,
            mark,
        };
        // Until the program starts CUDA, all of the device reads as zeros, even its address 0.
        if space != MemorySpace::Host && !is_on_gpu && route.can_read(0).await? {
            return Err(Error::refused("The program has not started CUDA yet."));
        }
        Ok(route)
    }

    /// Sends `COMMAND VALUE` now, where the value is these bytes.
    pub fn send(
        &self,
        command: &str,
        part: Range<u64>,
    ) -> impl Future<Output = Result<Reply>> + use<> {
        let Range { start, end } = part;
        let value = format!(
            "*({}unsigned char(*)[{}]){start:#x}",
            self.mark,
            end - start
        );
        let command = format!("with max-value-size unlimited -- {command} {value}");
        // With a host thread's focus, `device_pages` has barred them already.
        let is_barred = self.place.focus.gpu().is_some();
        drop(self.gdb.select(self.place));
        if is_barred {
            drop(
                self.gdb
                    .send(mi::console(&format!("mem {start:#x} {end:#x} wo"))),
            );
        }
        let reply = self.gdb.at(self.place, mi::console(&command));
        if is_barred {
            self.gdb.clear_memory_regions();
        }
        reply
    }

    /// The bytes come as text.
    pub async fn read(&self, part: Range<u64>) -> Result<Vec<u8>> {
        let length = part.end - part.start;
        let command = "with print elements unlimited -- with print repeats unlimited -- output/x";
        let printed = self.send(command, part).await?.console;
        let words = printed.split(['{', '}', ',', ' ', '\n']);
        let bytes: Option<Vec<u8>> = (words.filter(|word| !word.is_empty()))
            .map(|word| u8::from_str_radix(word.strip_prefix("0x")?, 16).ok())
            .collect();
        let whole = bytes.filter(|bytes| bytes.len() as u64 == length);
        whole.ok_or(Error::Refused(printed))
    }

    pub fn can_read(&self, address: u64) -> impl Future<Output = Result<bool>> + use<> {
        let arrival = self.gdb.select(self.place);
        let byte = self.send("output/x", address..address.saturating_add(1));
        async move {
            arrival.await?;
            match byte.await {
                Err(Error::Refused(_)) => Ok(false),
                other => other.map(|reply| reply.console.starts_with("{0x")),
            }
        }
    }

    /// The parts of `addresses` that may be asked for, in order.
    pub async fn open_parts(&self, addresses: Range<u64>) -> Result<Vec<Range<u64>>> {
        let pages = match self.space {
            MemorySpace::Host => host_pages(self.gdb, self.place).await?,
            _ => None,
        };
        let pages = pages
            .unwrap_or_else(|| Vec::from([0..u64::MAX; 1]))
            .into_iter();
        let parts = pages.map(|it| it.start.max(addresses.start)..it.end.min(addresses.end));
        Ok(parts.filter(|part| !part.is_empty()).collect())
    }
}

/// Where a pointer whose type does not say leads. If nowhere, the space that it was meant for.
pub async fn find(gdb: &Gdb, place: Place, address: u64) -> Result<MemorySpace> {
    let is_in = async |space| match Route::to(gdb, place, space, address).await {
        Ok(route) => route.can_read(address).await,
        Err(Error::Refused(_)) => Ok(false),
        Err(other) => Err(other),
    };
    if place.focus.gpu().is_some() {
        let windowed = match address % WINDOW < WINDOW / 2 {
            true => MemorySpace::Shared,
            false => MemorySpace::Local,
        };
        let is_global = address < WINDOW || is_in(MemorySpace::Global).await?;
        let is_windowed = !is_global && is_in(windowed).await?;
        return Ok(if is_windowed {
            windowed
        } else {
            MemorySpace::Global
        });
    }
    let pages = host_pages(gdb, place).await?.unwrap_or_default();
    let is_global =
        !pages.iter().any(|it| it.contains(&address)) && is_in(MemorySpace::Global).await?;
    Ok(if is_global {
        MemorySpace::Global
    } else {
        MemorySpace::Host
    })
}

/// Whether this can be the host's empty twin of a `__device__` or `__constant__` variable.
/// Without its source, nothing tells a twin from any other static variable.
pub async fn may_be_placeholder(gdb: &Gdb, place: Place, address: u64) -> bool {
    let symbol = gdb.at(place, mi::console(&format!("info symbol {address:#x}")));
    symbol
        .await
        .is_ok_and(|it| it.console.contains(" in section .bss"))
        && (gdb
            .at(place, mi::console("info address __cudaRegisterVar"))
            .await)
            .is_ok()
}

/// `None` where the target has no such list: a dump, or QNX.
async fn host_pages(gdb: &Gdb, place: Place) -> Result<Option<Vec<Range<u64>>>> {
    match gdb.at(place, mi::console("info proc mappings")).await {
        Ok(reply) => Ok(Some(read_mappings(&reply.console)).filter(|it| !it.is_empty())),
        Err(Error::Refused(_)) => Ok(None),
        Err(other) => Err(other),
    }
}

fn read_mappings(text: &str) -> Vec<Range<u64>> {
    let read = |line: &str| {
        let mut words = line.split_whitespace();
        let mut address = || mi::parse_address(words.next()?);
        let range = address()?..address()?;
        // gdb before 12 does not list the rights.
        let is_closed = words.nth(2).is_some_and(|rights| rights.starts_with('-'));
        // Managed memory, which is read through the device wherever its pages are.
        (!is_closed && !line.contains("/dev/nvidia-uvm")).then_some(range)
    };
    text.lines().filter_map(read).collect()
}

/// Whether a read failed for its address, and not for a full disk or the like.
pub fn is_about_memory(cause: &str) -> bool {
    cause.contains("memory") || cause.contains("CUDBG_ERROR")
}

pub fn explain(cause: &str) -> String {
    match cause {
        _ if cause.contains("CUDBG_ERROR_MISSING_DATA") => {
            "The dump does not hold it: it was saved without this memory, or nothing is there."
        }
        _ if cause.contains("CUDBG_ERROR_INVALID_MEMORY") || cause.contains("Cannot access") => {
            "Nothing is allocated there."
        }
        _ => cause,
    }
    .to_owned()
}
