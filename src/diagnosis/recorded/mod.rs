//! What the flight recorder adds to a diagnosis: whose memory it was, and who launched the kernel.

mod answer;
mod matching;
mod summary;

pub use answer::{Known, Recorded, add_to_json};
pub use matching::{Match, belongs, is_of_its_time, launch_site, launches_of};
pub use summary::summary;
