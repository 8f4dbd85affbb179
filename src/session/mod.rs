//! Sessions: each one's state machine and cache.

pub mod sources;
pub mod project;
pub mod grid;
pub mod arrays;
pub mod triage;
pub mod attach;
