//! A file or a folder for each panel, named as its tab is.

pub mod attach;
pub mod breakpoints;
pub mod console;
pub mod devices;
pub mod doctor;
pub mod editor;
pub mod files;
pub mod grid;
pub mod lanes;
pub mod memory;
pub mod ranks;
pub mod registers;
pub mod sass;
pub mod source;
pub mod stack;
pub mod state;
pub mod terminal;
pub mod threads;
pub mod variables;
pub mod where_is_everyone;
