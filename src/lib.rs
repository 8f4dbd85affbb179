//! Warpscope, a native desktop debugger for CUDA programs. See `docs/architecture.md`.

mod backend;
mod cli;
mod cuda;
mod diagnosis;
mod host;
mod mi;
mod model;
mod session;
mod ui;
mod workspace;

pub use cli::run;
