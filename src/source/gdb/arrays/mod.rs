//! Memory as arrays: [`LocateArray`] turns an expression into addresses, and [`ReadArray`] reads them.

mod locate;
mod read;
mod spaces;
mod types;

pub use locate::LocateArray;
pub use read::{ReadArray, ReadProgress};
pub use spaces::{Route, WINDOW};
