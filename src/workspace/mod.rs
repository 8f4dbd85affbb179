//! A project folder: launch.json, tasks.json, saved state and file watching.
//!
//! Reading and resolving run nothing from the folder. Only a [`TaskRun`] does.

mod built;
mod cmake;
mod configuration;
mod disk;
mod edit;
mod env_file;
mod fields;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod jsonc;
mod launch;
mod layers;
mod lines;
mod loading;
mod offers;
mod presets;
mod project;
mod python;
mod state;
mod store;
mod tasks;
#[cfg(test)]
mod testing;
mod trust;
mod variables;
mod watcher;

pub use built::programs_like;
pub use configuration::{Configuration, Kind};
pub use disk::decode_text;
pub use jsonc::FileError;
pub use launch::{Draft, KEYS, Key, Launch, Shape};
pub use lines::LineHashes;
pub use loading::is_workspace_file;
pub use offers::Offer;
pub use project::Project;
pub use state::{FolderState, GlobalState, OpenFile, default_state_folder};
pub use store::Saved;
pub use tasks::{LineKind, Outcome, Output, Step, TaskError, TaskRun};
pub use variables::{Context, Question};
pub use watcher::Watcher;
