//! Runs a block, or a cluster, with all that makes its warps wait for each other.
//!
//! The arithmetic is the retrace's. A run starts where the real threads stand, with their
//! registers, or else at the kernel's entry.

mod access;
mod barriers;
mod cluster;
mod code;
mod control;
mod doubts;
mod kernel;
mod lane;
mod location;
mod mbarriers;
mod memory;
mod roles;
mod schedule;
mod start;
mod step;
mod watch;

pub use cluster::{BarrierId, Cluster, Effect, Event, Mode, Stored, Warp};
pub use kernel::{SourceText, StoppedKernel};
pub use lane::{Barrier, Lane, Rest};
pub use location::Location;
pub use memory::{Cell, Space};
pub use watch::{Cycle, Poll, PollKind};
