//! The window. The only module that knows egui.

mod theme;
mod widgets;
