//! Looking at all the ranks of a job: one Warpscope on each node, and one picture here.

mod listing;
mod node;
mod nodes;
mod stack;
mod state;
mod steps;
mod wire;

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

pub use self::listing::JobList;
pub use self::node::{Ranks, serve};
pub(super) use self::stack::read_stack;
pub use self::state::JobState;
pub use self::wire::PROTOCOL;
use super::Sessions;
use super::machine::Connector;
use crate::diagnosis::job::{Coverage, Picture, RankReport};
use crate::host::{Cancel, lock};
use crate::model::{JobRequest, Machine, Plan, ProcessInfo, Target};
use crate::toolkit::slurm;

#[derive(Default)]
pub struct JobReader {
    pub request: Option<JobRequest>,
    pub state: JobState,
    news: Arc<Mutex<Option<JobState>>>,
    login: Machine,
    cancel: Cancel,
    thread: Option<JoinHandle<()>>,
}

/// The nodes detach by themselves, so nobody waits for them.
impl Drop for JobReader {
    fn drop(&mut self) {
        self.stop();
    }
}

impl JobReader {
    pub fn is_reading(&self) -> bool {
        self.thread.is_some() && self.state.outcome.is_none()
    }

    pub(super) fn start(&mut self, request: JobRequest, sessions: &Sessions) {
        let connector = Connector::of(&Machine::Local, sessions);
        let (debugger, asked) = (
            sessions.debugger_for(&connector.machine, None),
            request.clone(),
        );
        self.run(sessions, move |cancel, show| {
            let host = connector.connect(cancel)?;
            steps::read(&host, &asked, debugger.as_deref(), cancel, show)
        });
        self.request = Some(request);
    }

    pub(super) fn merge(&mut self, reports: Vec<Arc<RankReport>>, sessions: &Sessions) {
        self.run(sessions, |_, _| {
            Ok(JobState {
                picture: Arc::new(Picture::merge(reports, Coverage::WholeJob)),
                ..JobState::default()
            })
        });
        self.request = None;
    }

    fn run(
        &mut self,
        sessions: &Sessions,
        work: impl FnOnce(&Cancel, &dyn Fn(JobState)) -> Result<JobState, String> + Send + 'static,
    ) {
        self.stop();
        (self.state, self.news, self.cancel) = Default::default();
        self.login = sessions.machine.clone();
        let (news, cancel, wake) = (
            self.news.clone(),
            self.cancel.clone(),
            sessions.wake.clone(),
        );
        let earlier = self.thread.take();
        self.thread = Some(std::thread::spawn(move || {
            // A process can have one debugger.
            let _ = earlier.map(JoinHandle::join);
            let show = |state| {
                *lock(&news) = Some(state);
                wake();
            };
            let last = work(&cancel, &show);
            show(JobState {
                outcome: Some(last.as_ref().map(drop).map_err(String::clone)),
                ..last.unwrap_or_default()
            });
        }));
    }

    pub(super) fn stop(&self) {
        self.cancel.cancel();
    }

    pub(super) fn poll(&mut self) {
        if let Some(state) = lock(&self.news).take() {
            self.state = state;
        }
    }

    /// Where a debugger for a rank on this node runs.
    pub fn machine_of(&self, node: &str) -> Machine {
        match &self.state.slurm {
            Some(job) => slurm::node_of(job.number, node, &self.login),
            None => self.login.clone(),
        }
    }

    pub(super) fn attach_plan(&self, node: &str, pid: u32) -> Option<(Plan, ProcessInfo)> {
        let mut members = self
            .state
            .picture
            .members
            .iter()
            .filter(|_| self.request.is_some());
        let member = members
            .find(|it| it.report.process.pid == pid && it.report.host.as_deref() == Some(node))?;
        let plan = Plan {
            machine: self.machine_of(node),
            ..Plan::of(Target::Attach(None))
        };
        let process = ProcessInfo {
            name: member.report.process.name.clone(),
            rank: member.rank,
            pid,
            ..ProcessInfo::default()
        };
        Some((plan, process))
    }
}
