//! What opens over the window.

pub mod breakpoint;
pub mod palette;
pub mod process_picker;
pub mod run_to_thread;
pub mod ssh;
