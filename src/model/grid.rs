//! All that is on the GPUs at one stop, and the values of expressions across threads.

mod column;
mod filter;
mod places;
mod seen_blocks;
mod state;
mod values;

pub use column::*;
pub use filter::*;
pub use places::*;
pub use seen_blocks::*;
pub use state::*;
pub use values::*;
