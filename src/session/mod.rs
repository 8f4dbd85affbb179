//! Sessions: each one's state machine and cache.

pub mod sources;
