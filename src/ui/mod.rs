//! The window. The only module that knows egui.
//!
//! The [`App`] holds the engine, the dock, and one [`feature::Feature`] for each part of the
//! product. Features draw from a shared [`feature::Cx`] and change things by pushing actions.

mod action;
mod app;
mod banners;
mod command;
mod dialogs;
mod dock;
mod dock_view;
mod feature;
mod job_picture;
mod layout;
mod panel;
mod panels;
mod past;
mod recorded;
mod shell;
mod theme;
mod threads;
mod widgets;
mod window;

pub use app::App;
pub use theme::install as install_theme;
pub use window::run;
