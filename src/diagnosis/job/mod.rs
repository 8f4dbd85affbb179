//! One picture of many ranks: who is where, and who differs. `docs/jobs.md` has the rules.

mod frames;
mod groups;
mod numbers;
mod output;
mod picture;
mod place;
mod rank;
mod tree;
mod words;

pub use frames::frame_label;
pub use groups::{Member, Standing};
pub use numbers::Coverage;
pub use picture::Picture;
pub use place::is_same_place;
pub use rank::{GpuReport, Input, RankReport, Reading};
pub use tree::TreeRow;
pub use words::{milliseconds, utc_time};
