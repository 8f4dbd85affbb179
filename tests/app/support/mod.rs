//! What the tests share: fixtures, real tools, and a driver for the window.

mod tools;
mod window;

pub use tools::*;
pub use window::Window;
