//! What the tests share: fixtures, real tools, and drivers for the engine and the window.

mod engine;
mod tools;
mod window;

pub use engine::Headless;
pub use tools::*;
pub use window::Window;
