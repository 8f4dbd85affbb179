//! Breakpoints for certain GPU threads.
//!
//! cuda-gdb evaluates a condition for every thread that arrives, one by one. Where a condition
//! only names coordinates, a plain breakpoint and a look at the warps is several times faster.

use std::collections::{HashMap, HashSet, hash_map};

use super::view::{self, Located};
use crate::model::{Dim3, Focus, FocusTarget, GpuThread, Kernel, Pin};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi::Fields;
use crate::source::gdb::queries::read_kernels;

/// The x, y and z that a position must have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Axes([Option<u32>; 3]);

impl Axes {
    fn admit(self, position: Dim3) -> bool {
        let mut pairs = self.0.into_iter().zip([position.x, position.y, position.z]);
        pairs.all(|(wanted, actual)| wanted.is_none_or(|wanted| wanted == actual))
    }

    /// The one position within `size` that they leave, if it is only one.
    fn single(self, size: Dim3) -> Option<Dim3> {
        let axis = |index: usize, extent| self.0[index].or((extent == 1).then_some(0));
        Some(Dim3::new(
            axis(0, size.x)?,
            axis(1, size.y)?,
            axis(2, size.z)?,
        ))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coordinates {
    block: Axes,
    thread: Axes,
}

impl From<Pin> for Coordinates {
    fn from(pin: Pin) -> Self {
        let axes = |at: Dim3| Axes([at.x, at.y, at.z].map(Some));
        Self {
            block: axes(pin.block),
            thread: axes(pin.thread),
        }
    }
}

pub struct WarpAt {
    /// Never empty.
    pub lanes: Vec<GpuThread>,
    pub address: u64,
    /// Whether all the live threads of its block stand there.
    pub has_whole_block: bool,
}

impl Coordinates {
    /// Reads a condition of nothing but `blockIdx.x == 3 && threadIdx.y == 7` and the like.
    pub fn of_condition(condition: &str) -> Option<Self> {
        let mut coordinates = Self::default();
        // With `&&` and `==` alone, parentheses around whole terms change nothing.
        if condition.matches('(').count() != condition.matches(')').count() {
            return None;
        }
        for term in condition.split("&&") {
            let term = term
                .trim_start_matches(['(', ' '])
                .trim_end_matches([')', ' ']);
            let (left, right) = term.split_once("==")?;
            let (name, number) = match left.contains('.') {
                true => (left.trim(), right.trim()),
                false => (right.trim(), left.trim()),
            };
            // A leading zero would make it octal.
            let value = number
                .parse()
                .ok()
                .filter(|_| number == "0" || !number.starts_with('0'))?;
            let (axes, axis) = match name.split_once('.')? {
                ("blockIdx", axis) => (&mut coordinates.block, axis),
                ("threadIdx", axis) => (&mut coordinates.thread, axis),
                _ => return None,
            };
            let index = ["x", "y", "z"].iter().position(|&name| name == axis)?;
            if axes.0[index].replace(value).is_some() {
                return None;
            }
        }
        Some(coordinates)
    }

    /// A thread with these coordinates that is about to run one of `addresses`, and that address.
    ///
    /// A lane that waits there while its warp runs another branch does not count: it has not
    /// arrived, and stops the GPU when it does.
    pub async fn find_at(self, gdb: &Gdb, addresses: &[u64]) -> Result<Option<(Located, u64)>> {
        let Some(WarpAt { lanes, address, .. }) = self.warps_at(gdb, addresses, 1).await?.pop()
        else {
            return Ok(None);
        };
        let located = view::switch_to(gdb, FocusTarget::Thread(Focus::Gpu(lanes[0]))).await?;
        Ok(Some((located, address)))
    }

    /// Such threads of up to `limit` warps.
    pub async fn warps_at(self, gdb: &Gdb, addresses: &[u64], limit: usize) -> Result<Vec<WarpAt>> {
        let mut found = Vec::new();
        if addresses.is_empty() {
            return Ok(found);
        }
        for kernel in read_kernels(gdb).await? {
            let block = self.block.single(kernel.grid);
            let block = block
                .map(|block| format!(" block {block}"))
                .unwrap_or_default();
            let (device, id) = (kernel.device, kernel.id);
            let query = format!("-cuda-info-warps device {device} sm any kernel {id}{block}");
            let warps = match gdb.send(query).await {
                Ok(warps) => warps.fields,
                // The block is not resident.
                Err(Error::Refused(_)) => continue,
                Err(other) => return Err(other),
            };
            // The table's address is only an offset in some versions, so each is tried once.
            let mut tried = HashMap::new();
            let scattered = scattered_blocks(&warps);
            for warp in warps.rows() {
                let lanes = self.active_lanes(warp, &kernel).unwrap_or_default();
                let pc = warp.address("active_physical_pc");
                let is_elsewhere = |pc| pc > u32::MAX.into() && !addresses.contains(&pc);
                let Some(&first) = lanes.first().filter(|_| !pc.is_some_and(is_elsewhere)) else {
                    continue;
                };
                if let hash_map::Entry::Vacant(unknown) = tried.entry(pc) {
                    let place = Focus::Gpu(first).at_frame(0);
                    let top = gdb.at(place, "-stack-info-frame").await?.fields;
                    unknown.insert(top.child("frame").and_then(|frame| frame.address("addr")));
                }
                let address = tried[&pc].filter(|it| addresses.contains(it));
                found.extend(address.map(|address| WarpAt {
                    lanes,
                    address,
                    has_whole_block: !scattered.contains(&warp.text("blockIdx")),
                }));
                if found.len() == limit {
                    return Ok(found);
                }
            }
        }
        Ok(found)
    }

    fn active_lanes(self, warp: &Fields, kernel: &Kernel) -> Option<Vec<GpuThread>> {
        let id = warp.parsed("kernel").filter(|&id| id == kernel.id)?;
        let block = warp
            .parsed("blockIdx")
            .filter(|&block| self.block.admit(block))?;
        let active = warp.address("active_lanes_mask")?;
        let first_rank = warp.parsed::<Dim3>("threadIdx")?.rank_in(kernel.block) / 32 * 32;
        let lanes = (0..32).filter(|lane| active >> lane & 1 == 1);
        let threads = lanes.map(|lane| Dim3::from_rank(first_rank + lane, kernel.block));
        let admitted = threads.filter(|&thread| self.thread.admit(thread));
        Some(Vec::from_iter(admitted.map(|thread| GpuThread {
            kernel: id,
            block,
            thread,
        })))
    }
}

/// The blocks whose threads stand at more than one address.
fn scattered_blocks(warps: &Fields) -> HashSet<Option<&str>> {
    let mut first_addresses = HashMap::new();
    let scattered = warps.rows().filter_map(|warp| {
        let (block, pc) = (warp.text("blockIdx"), warp.address("active_physical_pc"));
        let is_divergent = warp
            .address("divergent_lanes_mask")
            .is_some_and(|it| it != 0);
        (*first_addresses.entry(block).or_insert(pc) != pc || is_divergent).then_some(block)
    });
    scattered.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_coordinates_take_the_fast_way() {
        let expected = Coordinates {
            block: Axes([Some(3), None, None]),
            thread: Axes([None, Some(0), None]),
        };
        for condition in [
            "blockIdx.x==3&&threadIdx.y==0",
            "(threadIdx.y == 0) && (3 == blockIdx.x)",
        ] {
            assert_eq!(Coordinates::of_condition(condition), Some(expected));
        }
        for condition in [
            "blockIdx.x == 3 || threadIdx.y == 0",
            "blockIdx.x == 3 && index == 1",
            "!(blockIdx.x == 3)",
            "blockIdx.x == 3 + 1",
            "blockIdx.x == 010",
            "blockIdx.x == 1 && blockIdx.x == 2",
            "(blockIdx.x == 1 && blockIdx.y == 2) == 0",
            "blockIdx.x >= 3",
        ] {
            assert_eq!(Coordinates::of_condition(condition), None, "{condition}");
        }
    }
}
