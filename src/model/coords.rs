//! Where a thread is: in the grid, on the hardware, and on its stack.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A CUDA `dim3`: a position, or the size of a grid or a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

impl Dim3 {
    pub const fn new(x: u32, y: u32, z: u32) -> Self {
        Self { x, y, z }
    }

    /// The number of positions in a grid or block of this size.
    pub fn volume(self) -> u64 {
        (u64::from(self.x) * u64::from(self.y)).saturating_mul(u64::from(self.z))
    }

    /// This position's rank within `size`, x first: the order in which threads fill warps.
    pub fn rank_in(self, size: Self) -> u64 {
        (u64::from(self.z) * u64::from(size.y) + u64::from(self.y))
            .saturating_mul(u64::from(size.x))
            .saturating_add(u64::from(self.x))
    }

    /// The inverse of [`Self::rank_in`].
    pub fn from_rank(rank: u64, size: Self) -> Self {
        let (width, height) = (u64::from(size.x.max(1)), u64::from(size.y.max(1)));
        Self::new(
            (rank % width) as u32,
            (rank / width % height) as u32,
            (rank / width / height) as u32,
        )
    }

    pub fn is_inside(self, size: Self) -> bool {
        self.x < size.x && self.y < size.y && self.z < size.z
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({},{},{})", self.x, self.y, self.z)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("\"{0}\" is not a coordinate: write x, x,y or x,y,z")]
pub struct BadCoordinate(String);

/// Reads `5`, `5,3`, `5 3` or `(5,3,0)`. What is left out is 0.
impl FromStr for Dim3 {
    type Err = BadCoordinate;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts: Result<Vec<u32>, _> = text
            .trim()
            .trim_start_matches(['(', '['])
            .trim_end_matches([')', ']'])
            .split(',')
            .flat_map(|part| match part.trim() {
                "" => vec![""],
                part => part.split_whitespace().collect(),
            })
            .map(str::parse)
            .collect();
        match parts.as_deref() {
            Ok(&[x]) => Ok(Self::new(x, 0, 0)),
            Ok(&[x, y]) => Ok(Self::new(x, y, 0)),
            Ok(&[x, y, z]) => Ok(Self::new(x, y, z)),
            _ => Err(BadCoordinate(text.to_owned())),
        }
    }
}

/// A GPU thread by its logical coordinates, which hold for its whole life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GpuThread {
    pub kernel: u64,
    pub block: Dim3,
    pub thread: Dim3,
}

impl fmt::Display for GpuThread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block {} thread {}", self.block, self.thread)
    }
}

/// The hardware that runs a GPU thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slot {
    pub device: u32,
    pub sm: u32,
    pub warp: u32,
    pub lane: u32,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            device,
            sm,
            warp,
            lane,
        } = self;
        write!(f, "device {device} sm {sm} warp {warp} lane {lane}")
    }
}

/// The thread that a question or a step is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Focus {
    /// A host thread, by the debugger's number for it.
    Host(u32),
    Gpu(GpuThread),
    /// In a dump whose faulting warp has exited, or that has no thread at all.
    NoThread,
}

impl Focus {
    pub fn gpu(self) -> Option<GpuThread> {
        match self {
            Self::Gpu(thread) => Some(thread),
            Self::Host(_) | Self::NoThread => None,
        }
    }

    pub fn at_frame(self, frame: u32) -> Place {
        Place { focus: self, frame }
    }
}

impl fmt::Display for Focus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(id) => write!(f, "host thread {id}"),
            Self::Gpu(thread) => thread.fmt(f),
            Self::NoThread => f.write_str("no thread"),
        }
    }
}

/// One frame of one thread: all that an expression's value depends on, within a stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub focus: Focus,
    pub frame: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coordinates_read_as_people_type_them() {
        for text in ["5,3", "(5,3,0)", " 5 , 3 ", "5 3", "[5, 3, 0]"] {
            assert_eq!(text.parse(), Ok(Dim3::new(5, 3, 0)), "{text}");
        }
        for text in ["", "5,,3", "1,2,3,4", "-1", "(invalid,invalid,invalid)"] {
            assert!(text.parse::<Dim3>().is_err(), "{text}");
        }
    }

    #[test]
    fn ranks_run_along_x_first_and_fit_the_largest_grid() {
        let size = Dim3::new(5, 4, 3);
        assert_eq!(Dim3::new(2, 1, 2).rank_in(size), 47);
        assert_eq!(Dim3::from_rank(47, size), Dim3::new(2, 1, 2));
        let largest = Dim3::new(i32::MAX as u32, 65535, 65535);
        let last = Dim3::new(largest.x - 1, 65534, 65534);
        assert_eq!(last.rank_in(largest), largest.volume() - 1);
        assert_eq!(Dim3::from_rank(largest.volume() - 1, largest), last);
    }
}
