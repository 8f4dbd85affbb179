//! What the flight recorder adds to a diagnosis: whose memory it was, and who launched the kernel.

mod answer;
mod matching;
mod summary;

pub use answer::{Known, Recorded, add_to_json};
pub use matching::{belongs, is_of_its_time};
pub use summary::summary;
