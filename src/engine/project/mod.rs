//! The open folder: its configurations, the way from Start to a plan, tasks, and what is saved.

mod actions;
mod folder;
mod goal;
mod saved;
mod start;
mod tasks;

pub use actions::ProjectAction;
pub use folder::{Folder, folder_for};
pub use start::{Launcher, Prompt};
pub use tasks::Tasks;
