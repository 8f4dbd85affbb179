//! Runs outside the debugger, for a dump or under compute-sanitizer, and the run to a finding.

mod outside;
mod to_finding;

use std::collections::BTreeMap;

pub use outside::{OutsideRun, RECIPE, RunEnd, RunKind, RunResult};
pub use to_finding::RunToFinding;

use super::{Command, Engine, Event, SessionAction};
use crate::model::{Pin, Plan, Problem, Target};

#[derive(Default)]
pub struct Runs {
    /// The latest one, until a session starts after its end.
    pub outside: Option<OutsideRun>,
    pub to_finding: Option<RunToFinding>,
    /// Of each tool's latest run.
    pub(super) findings: BTreeMap<&'static str, Vec<Problem>>,
    /// What the latest of those ran.
    sanitized: Option<Plan>,
}

impl Runs {
    pub(super) fn forget_ended(&mut self) {
        self.outside.take_if(|run| run.end.is_some());
    }
}

impl Engine {
    pub(super) fn run_outside(&mut self, kind: RunKind, plan: Plan) {
        self.runs.outside = Some(OutsideRun::start(kind, plan, &self.sessions));
    }

    pub(super) fn rerun(&mut self, kind: RunKind) {
        if let Some(plan) = self.sessions.active().map(|session| session.plan.clone()) {
            // After a fault it only holds the GPU.
            self.sessions.act_on_active(SessionAction::End);
            self.run_outside(kind, plan);
        }
    }

    pub(super) fn poll_run(&mut self) {
        let Some(run) = self.runs.outside.as_mut() else {
            return;
        };
        let Ok(end) = run.ends.try_recv() else { return };
        match run.end.insert(end).as_ref().map(|end| &end.result) {
            Ok(RunResult::Findings(tool, problems)) => {
                self.runs.findings.insert(tool.name(), problems.clone());
                self.runs.sanitized = Some(run.plan.clone());
                self.events.push(Event::Sanitized {
                    has_findings: !problems.is_empty(),
                });
            }
            Ok(RunResult::Dumps(_, dumps)) if let [dump] = dumps.as_slice() => {
                self.events.push(Event::Info(format!(
                    "The dump is kept in {}",
                    dump.display()
                )));
                let plan = Plan {
                    machine: run.plan.machine.clone(),
                    debugger: run.plan.debugger.clone(),
                    ..Plan::of(Target::Dump(dump.clone()))
                };
                self.start_session(plan);
            }
            Ok(RunResult::Dumps(folder, dumps)) if !dumps.is_empty() => {
                let triage = Command::TriageFolder(folder.clone());
                self.runs.outside = None;
                self.send(triage);
            }
            _ => {}
        }
    }

    pub(super) fn run_to_finding(&mut self, problem: &Problem) {
        let (Some(plan), Some(thread), Some(line)) = (
            self.runs.sanitized.clone(),
            &problem.gpu_thread,
            &problem.place,
        ) else {
            let text = "This finding has no line to run to. Build with -g -G, and run the sanitizer again.";
            return self.events.push(Event::Warning(text.to_owned()));
        };
        if let Some(earlier) = &self.runs.to_finding {
            self.sessions.act(earlier.session, SessionAction::End);
        }
        self.runs.to_finding = Some(RunToFinding {
            session: self.start_session(Plan {
                stop_at_entry: true,
                ..plan
            }),
            message: problem.message.clone(),
            line: line.clone(),
            pin: Pin {
                block: thread.block,
                thread: thread.thread,
            },
            has_arrived: false,
            has_left_entry: false,
        });
    }
}
