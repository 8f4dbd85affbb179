//! The picture of many ranks, for the Job and Dumps panels: a sentence, a tree or a table, and a map.

mod look;
mod map;
mod table;
mod tree;
mod view;

pub use view::PictureView;
