//! The runs of tasks. They take turns, apart from background tasks that are ready.

use std::collections::VecDeque;

use crate::engine::Event;
use crate::engine::events::Events;
use crate::host::Wake;
use crate::model::{Problem, Severity};
use crate::workspace::{Outcome, Step, TaskRun};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct RunId(u64);

#[derive(Default)]
pub struct Tasks {
    last_id: u64,
    queue: VecDeque<(RunId, Vec<Step>)>,
    /// Since the latest start, oldest first.
    shown: Vec<Run>,
    /// Of earlier starts, with a background task that still runs.
    earlier: Vec<Run>,
    problems: Vec<Problem>,
}

struct Run {
    id: RunId,
    steps: Vec<Step>,
    task: TaskRun,
    /// As of the last poll, so that it never runs ahead of `problems`.
    outcome: Option<Outcome>,
}

impl Tasks {
    pub fn shown(&self) -> impl Iterator<Item = &TaskRun> {
        self.shown.iter().map(|run| &run.task)
    }

    /// The latest run's task, and how it ended.
    pub fn latest(&self) -> Option<(&str, Option<&Outcome>)> {
        let run = self.shown.last()?;
        Some((&run.steps.last()?.label, run.outcome.as_ref()))
    }

    /// Whether a start has to wait.
    pub fn is_busy(&self) -> bool {
        !self.queue.is_empty() || self.all().any(|run| run.outcome.is_none())
    }

    pub fn is_running(&self) -> bool {
        self.is_busy() || self.all().any(|run| run.task.is_running())
    }

    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    fn all(&self) -> impl Iterator<Item = &Run> {
        self.earlier.iter().chain(&self.shown)
    }

    pub(super) fn add(&mut self, steps: Vec<Step>) -> RunId {
        self.last_id += 1;
        self.queue.push_back((RunId(self.last_id), steps));
        RunId(self.last_id)
    }

    pub(super) fn outcome(&self, id: RunId) -> Option<&Outcome> {
        self.shown.iter().find(|run| run.id == id)?.outcome.as_ref()
    }

    /// Forgets the output and the problems so far.
    pub(super) fn clear(&mut self) {
        self.earlier.append(&mut self.shown);
        self.problems.clear();
    }

    pub(super) fn cancel(&mut self) {
        self.queue.clear();
        self.all().for_each(|run| run.task.cancel());
    }

    /// Returns whether a run has ended.
    pub(super) fn poll(&mut self, wake: &Wake, events: &mut Events) -> bool {
        for run in &mut self.earlier {
            run.outcome = run.task.outcome();
        }
        self.earlier.retain(|run| run.task.is_running());
        let (mut has_ended, mut has_failed) = (false, false);
        for run in self.shown.iter_mut().filter(|run| run.outcome.is_none()) {
            run.outcome = run.task.outcome();
            has_ended |= run.outcome.is_some();
            has_failed |= matches!(run.outcome, Some(Outcome::Failed(_)));
        }
        let count: usize = self.shown().map(|run| run.output().problems.len()).sum();
        if has_ended || count != self.problems.len() {
            self.problems = self
                .shown()
                .flat_map(|run| run.output().problems.clone())
                .collect();
            self.problems.sort_by_key(|problem| problem.severity);
        }
        if has_failed {
            let has_problems = self.problems.iter().any(|p| p.severity == Severity::Error);
            events.push(Event::TasksFailed { has_problems });
        }
        if self.may_start_next()
            && let Some((id, steps)) = self.queue.pop_front()
        {
            self.shown.push(Run {
                id,
                task: TaskRun::start(steps.clone(), wake.clone()),
                steps,
                outcome: None,
            });
        }
        has_ended
    }

    /// A background task that is to run again is ended first: it may hold a port.
    fn may_start_next(&self) -> bool {
        let Some((_, next)) = self.queue.front() else {
            return false;
        };
        let mut is_free = self.all().all(|run| run.outcome.is_some());
        let comes_again =
            |old: &Step| old.is_background && next.iter().any(|s| s.label == old.label);
        for run in self.all().filter(|run| run.task.is_running()) {
            if run.steps.iter().any(comes_again) {
                run.task.cancel();
                is_free = false;
            }
        }
        is_free
    }
}
