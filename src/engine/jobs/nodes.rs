//! What each node has said so far.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::wire::Message;
use crate::diagnosis::job::{RankReport, Reading};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Stage {
    #[default]
    Unheard,
    /// Whether it has Warpscope.
    Greeted(bool),
    ReadingStacks,
    StacksRead,
    ReadingGpus,
    Done,
    Failed(String),
}

#[derive(Default)]
pub struct Node {
    pub name: String,
    pub stage: Stage,
    /// When its Warpscope last spoke.
    pub heard: Option<Instant>,
    /// Since when it has been reading its GPUs, until it says that it is done.
    pub debugs_since: Option<Instant>,
    /// The ranks that were left unread by a step that was killed meanwhile.
    pub to_rescue: Vec<u32>,
    /// When that was noticed. They can stand still until the next step reaches them.
    lost: Option<Instant>,
    /// By pid.
    ranks: BTreeMap<u32, Arc<RankReport>>,
}

impl Node {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Done | Stage::Failed(_))
    }

    /// Whether it has told which ranks it has.
    pub fn is_covered(&self) -> bool {
        self.stage == Stage::Done || !self.ranks.is_empty()
    }

    pub fn hear(&mut self, message: Message) {
        self.debugs_since
            .take_if(|_| matches!(message, Message::Done(_)));
        if let Message::Gpu(pid, _, time) = &message
            && let Some(report) = self.ranks.get_mut(pid)
        {
            Arc::make_mut(report).stopped += *time;
        }
        if self.is_over() {
            return;
        }
        if !matches!(message, Message::Hello(_)) {
            self.heard = Some(Instant::now());
        }
        match message {
            Message::Hello(has_it) if self.stage == Stage::Unheard => self.stage = Stage::Greeted(has_it),
            Message::Unfit(why) => self.fail(&format!(
                "It has no Warpscope of this version, and the copy that was sent does not run there: {why}. Put one that does on its PATH."
            )),
            Message::Named(name) if self.name == super::wire::UNNAMED => self.name = name,
            Message::Rank(report) if report.reading == Reading::Pending && self.ranks.contains_key(&report.process.pid) => {}
            Message::Rank(mut report) => {
                report.stopped += self.ranks.get(&report.process.pid).map_or(Duration::ZERO, |it| it.stopped);
                report.stopped += self.lost.map_or(Duration::ZERO, |it| it.elapsed());
                report.host = Some(self.name.clone());
                self.ranks.insert(report.process.pid, report.into());
            }
            Message::StacksRead => self.stage = Stage::StacksRead,
            Message::Gpu(pid, outcome, _) => {
                if let Some(report) = self.ranks.get_mut(&pid).map(Arc::make_mut) {
                    report.gpu = Some(outcome.map(|it| *it));
                }
            }
            Message::Done(Ok(())) => {
                self.fail("Warpscope was ended on its node.");
                self.stage = Stage::Done;
            }
            Message::Done(Err(why)) => self.fail(&why),
            Message::Hello(_) | Message::Named(_) | Message::Alive => {}
        }
    }

    /// Its step is gone. Returns the ranks that a debugger may have held until now.
    pub fn lose_debuggers(&mut self) -> Vec<u32> {
        let Some(since) = self.debugs_since.take() else {
            return Vec::new();
        };
        self.lost = Some(Instant::now());
        let unread = self.ranks.values_mut().filter(|it| it.awaits_gpu());
        Vec::from_iter(unread.map(|report| {
            Arc::make_mut(report).stopped += since.elapsed();
            report.process.pid
        }))
    }

    /// What has been read is kept, and the rest says why it was not.
    pub fn fail(&mut self, why: &str) {
        let risk = "A debugger was killed there, and can have left a GPU suspended: reading the job again resumes it.";
        let risk = (!self.to_rescue.is_empty()).then_some(risk);
        let why = &Vec::from_iter(why.lines().chain(risk)).join(" ");
        for report in self.ranks.values_mut() {
            if report.reading == Reading::Pending {
                Arc::make_mut(report).reading = Reading::Failed(why.to_owned());
            } else if report.awaits_gpu() {
                Arc::make_mut(report).gpu = Some(Err(format!("Its GPU was not read. {why}")));
            }
        }
        self.stage = Stage::Failed(why.to_owned());
    }

    /// A failed node with no ranks to speak for it has a row of its own.
    pub fn reports(&self) -> impl Iterator<Item = Arc<RankReport>> {
        let own = match &self.stage {
            Stage::Failed(why) if self.ranks.is_empty() => Some(Arc::new(RankReport {
                input: self.name.clone(),
                host: Some(self.name.clone()),
                reading: Reading::NodeFailed(why.clone()),
                ..RankReport::default()
            })),
            _ => None,
        };
        self.ranks.values().cloned().chain(own)
    }
}
