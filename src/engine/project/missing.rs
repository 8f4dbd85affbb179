//! A configuration's program that is not there, and those that may have been meant.

use std::path::{Path, PathBuf};

use crate::host::{Job, Wake, background};
use crate::model::{Machine, Plan, Target};
use crate::workspace::programs_like;

pub struct MissingProgram {
    pub configuration: String,
    folder: PathBuf,
    program: PathBuf,
    /// `None` unless it is known to be missing.
    pub found: Option<Vec<PathBuf>>,
    search: Option<Job<Option<Vec<PathBuf>>>>,
}

impl MissingProgram {
    pub(super) fn check(plan: &Plan, folder: &Path, wake: &Wake) -> Option<Self> {
        let is_here = plan.target == Target::Launch && plan.machine == Machine::Local;
        let mut missing = Self {
            configuration: plan.name.clone(),
            folder: folder.to_owned(),
            program: plan.program.clone().filter(|_| is_here)?,
            found: None,
            search: None,
        };
        missing.search(wake);
        Some(missing)
    }

    /// Again after a build.
    pub(super) fn search(&mut self, wake: &Wake) {
        let (folder, program) = (self.folder.clone(), self.program.clone());
        let search = move || (!program.exists()).then(|| programs_like(&folder, &program));
        self.search = Some(background(wake.clone(), search));
    }

    pub(super) fn poll(&mut self) {
        if let Some(found) = Job::finish(&mut self.search) {
            self.found = found;
        }
    }

    /// As the project would name it.
    pub fn shorten<'a>(&self, program: &'a Path) -> &'a Path {
        program.strip_prefix(&self.folder).unwrap_or(program)
    }
}
