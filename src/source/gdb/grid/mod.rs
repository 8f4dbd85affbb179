//! Questions about many GPU threads at once.

mod faults;
mod lane_positions;
mod last_picture;
mod residents;
mod sites;
mod warp_values;

pub use faults::{Faults, error_pc, exceptions_of};
pub use last_picture::LastPicture;
pub use residents::{ResidentWarps, read_residents};
pub use warp_values::{FrameChoice, StaleNames, WarpValues};

use super::error::{Error, Result};
use crate::model::Slot;
use crate::source::gdb::mi::Fields;

/// A step waits behind what was sent, so long work holds back while this many are unanswered.
const BACKLOG: usize = 32;

pub fn lanes_command(
    Slot {
        device, sm, warp, ..
    }: Slot,
) -> String {
    format!("-cuda-info-lanes device {device} sm {sm} warp {warp}")
}

fn mask(row: &Fields, name: &'static str) -> Result<u32> {
    let mask = row.address(name).and_then(|mask| mask.try_into().ok());
    mask.ok_or(Error::Missing(name))
}
