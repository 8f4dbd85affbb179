//! What the tests share: fixtures, real tools, and drivers for the engine and the window.

mod check;
mod engine;
mod tools;
mod window;

pub use check::check;
pub use engine::Headless;
pub use tools::*;
pub use window::Window;
