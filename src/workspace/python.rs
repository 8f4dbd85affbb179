//! The Python environment of a project.

use std::path::{Path, PathBuf};

use super::disk;

/// An environment inside the folder, else the one that was active when Warpscope started.
///
/// Links are not followed: Python finds its environment from the path that it was started by.
pub(super) fn interpreter(folder: &Path) -> Option<PathBuf> {
    let usual = [".venv", "venv", "env", ".conda", ".pixi/envs/default"].map(|n| folder.join(n));
    let others = disk::list(folder)
        .into_iter()
        .filter(|dir| dir.join("pyvenv.cfg").exists() || dir.join("conda-meta").exists());
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(|name| std::env::var_os(name).filter(|value| !value.is_empty()));
    (usual
        .into_iter()
        .chain(others)
        .chain(active.map(Into::into)))
    .find_map(|environment| interpreter_in(&environment))
}

pub(super) fn interpreter_in(environment: &Path) -> Option<PathBuf> {
    let candidates = ["bin/python", "bin/python3"].map(|name| environment.join(name));
    candidates.into_iter().find(|file| file.is_file())
}
