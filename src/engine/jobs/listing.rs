//! The user's Slurm jobs, for the picker.

use crate::engine::machine::Connector;
use crate::host::{Cancel, Job, Wake, background};
use crate::model::SlurmJob;
use crate::toolkit::slurm;

/// It asks Slurm only when told to: a cluster's controller must not be polled.
pub struct JobList {
    /// Empty on a machine without Slurm.
    pub jobs: Result<Vec<SlurmJob>, String>,
    asking: Option<Job<Result<Vec<SlurmJob>, String>>>,
    connector: Connector,
    wake: Wake,
    cancel: Cancel,
}

impl Drop for JobList {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

impl JobList {
    pub fn new(connector: Connector, wake: Wake) -> Self {
        Self {
            jobs: Ok(Vec::new()),
            asking: None,
            cancel: Cancel::default(),
            connector,
            wake,
        }
    }

    pub fn refresh(&mut self) {
        let (connector, cancel) = (self.connector.clone(), self.cancel.clone());
        self.asking = Some(background(self.wake.clone(), move || {
            slurm::running_jobs(&connector.connect(&cancel)?).map_err(|error| error.to_string())
        }));
    }

    pub fn poll(&mut self) {
        if let Some(jobs) = Job::finish(&mut self.asking) {
            self.jobs = jobs;
        }
    }
}
