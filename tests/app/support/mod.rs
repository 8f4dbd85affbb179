//! What the tests share: fixtures, real tools, and drivers for the engine and the window.

mod check;
mod dumps;
mod engine;
mod tools;
mod window;

pub use check::check;
pub use dumps::{IS_THROUGH_CUDA_GDB, project_for_cuda_gdb};
pub use engine::Headless;
pub use tools::*;
pub use window::Window;
