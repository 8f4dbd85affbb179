//! The ways to read a GPU.

pub mod gdb;
