//! The open folder: its configurations, the way from Start to a plan, tasks, and what is saved.

mod actions;
mod edits;
mod folder;
mod goal;
mod missing;
mod saved;
mod stage;
mod start;
mod tasks;

pub use actions::ProjectAction;
pub use folder::{Folder, folder_for};
pub use missing::MissingProgram;
pub use stage::Prompt;
pub use start::Launcher;
pub use tasks::Tasks;
