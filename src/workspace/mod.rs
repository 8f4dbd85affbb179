//! A project folder: launch.json, tasks.json, saved state and file watching.

mod text;
mod watcher;

pub use text::decode_text;
pub use watcher::Watcher;
