//! A start that is under way, and where it stands.

use std::collections::BTreeMap;

use super::goal::Goal;
use super::tasks::RunId;
use crate::host::{Job, shell_quote};
use crate::workspace::{Launch, Question};

#[derive(Clone, Debug, PartialEq)]
pub enum Prompt {
    /// The folder has no configuration.
    Offers,
    Tasks(Vec<String>),
    Question(Question),
    /// The commands that would run, under their captions.
    Trust(Vec<(String, String)>),
    TaskFailed(String),
}

pub struct Start {
    pub goal: Goal,
    pub stage: Stage,
    pub answers: BTreeMap<String, String>,
    /// The answers that must not be shown.
    pub secrets: Vec<String>,
    pub has_configured: bool,
    pub has_built: bool,
    pub compound: Option<Compound>,
}

/// The one whose members are being started.
pub struct Compound {
    pub name: String,
    pub stops_all: bool,
    /// Those that are still to come, the next one last.
    pub members: Vec<String>,
}

impl Start {
    pub fn new(goal: Goal) -> Self {
        Self {
            goal,
            stage: Stage::Waiting,
            answers: BTreeMap::new(),
            secrets: Vec::new(),
            has_configured: false,
            has_built: false,
            compound: None,
        }
    }

    /// What is answered for one member holds for the others.
    pub fn next_member(self) -> Option<Self> {
        let mut compound = self.compound?;
        let goal = Goal::Debug(Some(compound.members.pop()?));
        Some(Self {
            answers: self.answers,
            secrets: self.secrets,
            compound: Some(compound),
            ..Self::new(goal)
        })
    }

    pub fn hide_secrets<'a>(&self, lines: impl Iterator<Item = &'a mut String>) {
        for line in lines {
            for secret in &self.secrets {
                *line = line
                    .replace(&shell_quote(secret), "•••")
                    .replace(secret, "•••");
            }
        }
    }
}

pub enum Stage {
    /// For the folder to be read, or for other tasks to end.
    Waiting,
    Resolving(Job<Result<Launch, String>>),
    Prompting(Prompt),
    /// What runs after a yes is exactly what was shown.
    AskingTrust(Prompt, Box<Launch>),
    Trusted(Box<Launch>),
    Running(RunId),
    Ready(Box<Launch>),
}
