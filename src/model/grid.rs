//! All that is on the GPUs at one stop, and the values of expressions across threads.

mod column;
mod filter;
mod places;
mod sightings;
mod state;
mod values;

pub use column::*;
pub use filter::*;
pub use places::*;
pub use sightings::*;
pub use state::*;
pub use values::*;
