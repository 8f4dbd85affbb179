//! What the tests share: fixtures, real tools, and a driver for the window.

mod tools;

pub use tools::*;
