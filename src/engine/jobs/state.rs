//! What is known of a job so far.

use std::sync::Arc;

use crate::diagnosis::job::Picture;
use crate::model::SlurmJob;

#[derive(Clone, Default)]
pub struct JobState {
    pub slurm: Option<SlurmJob>,
    pub picture: Arc<Picture>,
    /// How many nodes have been dealt with, and how many there are.
    pub nodes: (usize, usize),
    /// `None` while it is being read.
    pub outcome: Option<Result<(), String>>,
}
