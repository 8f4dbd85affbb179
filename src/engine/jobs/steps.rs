//! The login node's part: starting Warpscope on the nodes, and hearing them out.
//!
//! srun gives up a whole step for one node that it cannot reach, and kills the rest. So no node
//! touches a rank before all of its step have said hello, and those that have not get new steps.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::nodes::{Node, Stage};
use super::state::JobState;
use super::wire::{Message, PROTOCOL, Pieces, UNNAMED};
use crate::diagnosis::job::{Coverage, Picture};
use crate::host::{Cancel, Conversation, Host, Spawn, own_executable};
use crate::model::{JobRequest, JobTarget, SlurmJob};
use crate::toolkit::slurm;

const POLL: Duration = Duration::from_millis(50);
/// For a node to say hello.
const START_LIMIT: Duration = Duration::from_secs(40);
/// After a step's latest hello, for the next. The first gets four times as long.
const HELLO_PATIENCE: Duration = Duration::from_secs(3);
/// A node's Warpscope speaks every two seconds.
const SILENCE_LIMIT: Duration = Duration::from_secs(20);
/// A debugger holds its rank's peers up, so a step's GPUs wait for all of its stacks: this long.
const STACKS_PATIENCE: Duration = Duration::from_secs(10);
/// For the nodes to detach, before they are left to it.
const DETACH_PATIENCE: Duration = Duration::from_secs(20);
/// The silent nodes of a step are shared among so many new ones.
const SPLIT: usize = 8;
/// Each is a burden on Slurm's controller.
const MOST_STEPS: usize = 64;
const LEAST_REDRAW_PAUSE: Duration = Duration::from_millis(200);

/// A node and its message, or the end of a step's output.
type Heard = (usize, Option<(String, Message)>);

struct Step {
    conversation: Conversation,
    nodes: Vec<usize>,
    /// When it began, or when its last node got further.
    progress: Instant,
    has_begun: bool,
    has_ended: bool,
}

struct Reader<'a> {
    host: &'a Host,
    request: &'a JobRequest,
    job: Option<SlurmJob>,
    /// `node.sh` and its arguments.
    command: Vec<String>,
    nodes: Vec<Node>,
    by_name: HashMap<String, usize>,
    /// `None` once given up.
    steps: Vec<Option<Step>>,
    sender: Sender<Heard>,
    endings: Vec<JoinHandle<()>>,
    start: Instant,
    has_news: bool,
}

/// `show` gets the picture as it grows.
pub fn read(
    host: &Host,
    request: &JobRequest,
    debugger: Option<&Path>,
    cancel: &Cancel,
    show: &dyn Fn(JobState),
) -> Result<JobState, String> {
    let (job, names, ranks) = match &request.target {
        JobTarget::Launcher(pid) => (
            None,
            vec![UNNAMED.to_owned()],
            vec!["--launcher".to_owned(), pid.to_string()],
        ),
        JobTarget::Slurm(id) => {
            let (job, names) = slurm::find_job(host, id)?;
            let step = id.step.map(|it| format!("--step={it}"));
            let ranks = Vec::from_iter([format!("--job={}", job.number)].into_iter().chain(step));
            (Some(job), names, ranks)
        }
    };
    // On a node, a path into /proc would name some other program.
    let own = own_executable()
        .ok()
        .filter(|it| !it.starts_with("/proc"))
        .unwrap_or_default();
    let script = [
        "-c",
        include_str!("node.sh"),
        "warpscope",
        &own.to_string_lossy(),
        PROTOCOL,
    ]
    .map(str::to_owned);
    let debugger = debugger.map(|it| format!("--debugger={}", it.display()));
    let (sender, heard) = mpsc::channel();
    let mut reader = Reader {
        command: script.into_iter().chain(ranks).chain(debugger).collect(),
        nodes: names.iter().map(|it| Node::named(it)).collect(),
        by_name: names.into_iter().zip(0..).collect(),
        steps: Vec::new(),
        endings: Vec::new(),
        start: Instant::now(),
        has_news: true,
        host,
        request,
        job,
        sender,
    };
    reader.start_step(Vec::from_iter(0..reader.nodes.len()));
    let (mut next_redraw, mut ending) = (Instant::now(), None);
    while !reader.nodes.iter().all(Node::is_over) {
        if reader.has_news && Instant::now() >= next_redraw {
            let start = Instant::now();
            show(reader.state());
            next_redraw = Instant::now() + LEAST_REDRAW_PAUSE.max(4 * start.elapsed());
        }
        let first = heard.recv_timeout(POLL).ok();
        first
            .into_iter()
            .chain(heard.try_iter())
            .for_each(|it| reader.hear(it));
        // A step also ends with the connection, and sooner than that is noticed.
        let lost = match reader.steps.iter().flatten().any(|it| it.has_ended) {
            true => host.check().err(),
            false => host.lost(),
        };
        if lost.is_none() {
            (0..reader.steps.len()).for_each(|it| reader.advance(it));
        }
        ending = match lost {
            Some(error) => Some(error.to_string()),
            None if cancel.is_cancelled() => Some("The reading was stopped.".to_owned()),
            None if reader.start.elapsed() > request.limit => Some(format!(
                "It did not finish within {} s.",
                request.limit.as_secs()
            )),
            None => None,
        };
        if ending.is_some() {
            break;
        }
    }
    reader.finish(&ending.unwrap_or_default(), &heard)
}

impl Reader<'_> {
    fn start_step(&mut self, nodes: Vec<usize>) {
        nodes
            .iter()
            .for_each(|&it| (self.nodes[it].stage, self.nodes[it].heard) = (Stage::Unheard, None));
        let rescue = nodes.iter().flat_map(|&it| {
            let node = &self.nodes[it];
            // A launcher's machine has told its name by now, but does not know itself by it.
            let name = self.job.as_ref().map_or(UNNAMED, |_| &node.name);
            (node.to_rescue.iter()).map(move |pid| format!("--rescue={name}:{pid}"))
        });
        let names = Vec::from_iter(nodes.iter().map(|&it| self.nodes[it].name.clone()));
        let spawn = match &self.job {
            Some(job) => slurm::step(job.number, &names).arg("/bin/sh"),
            None => Spawn::new("/usr/bin/env").args([&format!("{}=1", slurm::OWN_STEP), "/bin/sh"]),
        };
        let (index, sender, mut pieces) =
            (self.steps.len(), self.sender.clone(), Pieces::default());
        let hear = move |line: Option<&str>| match line.map(|it| pieces.add(it)) {
            Some(None) => {}
            heard => drop(sender.send((
                index,
                heard.flatten().map(|(node, it)| (node.to_owned(), it)),
            ))),
        };
        match Conversation::start(self.host, &spawn.args(&self.command).args(rescue), hear) {
            Ok(conversation) => self.steps.push(Some(Step {
                progress: Instant::now(),
                has_begun: false,
                has_ended: false,
                conversation,
                nodes,
            })),
            Err(error) => self.fail(&nodes, &error.to_string()),
        }
    }

    fn fail(&mut self, nodes: &[usize], why: &str) {
        for &node in nodes {
            if !self.nodes[node].is_over() {
                self.nodes[node].fail(why);
                self.has_news = true;
            }
        }
    }

    fn hear(&mut self, (step, heard): Heard) {
        let Some(step) = &mut self.steps[step] else {
            return;
        };
        let Some((name, message)) = heard else {
            return step.has_ended = true;
        };
        if matches!(message, Message::Hello(_) | Message::StacksRead) {
            step.progress = Instant::now();
        }
        self.has_news |= message != Message::Alive;
        if let Some(&node) = self.by_name.get(&name) {
            self.nodes[node].hear(message);
        }
    }

    fn advance(&mut self, index: usize) {
        match &self.steps[index] {
            Some(step) if step.has_begun => self.follow(index),
            Some(_) => self.begin(index),
            None => {}
        }
    }

    fn begin(&mut self, index: usize) {
        let Some(step) = &mut self.steps[index] else {
            return;
        };
        let is_silent = |it: &usize| self.nodes[*it].stage == Stage::Unheard;
        let (silent, greeted): (Vec<_>, Vec<_>) = step.nodes.iter().copied().partition(is_silent);
        if silent.is_empty() && !step.has_ended {
            let is_lacking = greeted
                .iter()
                .any(|&it| self.nodes[it].stage == Stage::Greeted(false));
            let program = match is_lacking {
                true => own_executable().and_then(std::fs::read).unwrap_or_default(),
                false => Vec::new(),
            };
            step.conversation.say(format!("{}\n", program.len()));
            step.conversation.say(program);
            step.has_begun = true;
            return greeted
                .iter()
                .for_each(|&it| self.nodes[it].stage = Stage::ReadingStacks);
        }
        // If none of a later step answers, the trouble is not one node's.
        let can_split =
            step.nodes.len() > 1 && !silent.is_empty() && (index == 0 || !greeted.is_empty());
        let patience = HELLO_PATIENCE * if greeted.is_empty() { 4 } else { 1 };
        let is_late = self.start.elapsed() > START_LIMIT && step.progress.elapsed() > patience;
        if !(step.has_ended || is_late || (can_split && step.progress.elapsed() > patience)) {
            return;
        }
        let why = match step.has_ended {
            true => explain_end(&step.conversation),
            false => format!(
                "It did not answer within {} s.",
                self.start.elapsed().as_secs()
            ),
        };
        self.end(index, Duration::ZERO);
        if !can_split {
            return self.fail(&[silent, greeted].concat(), &why);
        }
        if !greeted.is_empty() {
            self.start_step(greeted);
        }
        for part in silent.chunks(silent.len().div_ceil(SPLIT)) {
            match is_late || self.steps.len() >= MOST_STEPS {
                true => self.fail(part, &why),
                false => self.start_step(part.to_vec()),
            }
        }
    }

    fn follow(&mut self, index: usize) {
        let Some(step) = &self.steps[index] else {
            return;
        };
        let nodes = step.nodes.clone();
        let at = |stage: Stage| {
            Vec::from_iter(
                nodes
                    .iter()
                    .copied()
                    .filter(|&it| self.nodes[it].stage == stage),
            )
        };
        let waiting = at(Stage::StacksRead);
        let are_stacks_read =
            at(Stage::ReadingStacks).is_empty() || step.progress.elapsed() > STACKS_PATIENCE;
        if step.has_ended {
            let why = explain_end(&step.conversation);
            self.end(index, Duration::ZERO);
            // A killed cuda-gdb leaves its GPU suspended, until another one attaches and detaches.
            let mut can_rescue = |&it: &usize| {
                let node = &mut self.nodes[it];
                let unread = node.lose_debuggers();
                let is_first_time = node.to_rescue.is_empty();
                node.to_rescue.extend(unread);
                is_first_time && !node.to_rescue.is_empty() && !node.is_over()
            };
            let (harmed, rest): (Vec<_>, Vec<_>) = nodes.iter().copied().partition(&mut can_rescue);
            if !harmed.is_empty() {
                self.start_step(harmed);
            }
            return self.fail(&rest, &why);
        } else if !self.request.reads_gpus {
            waiting
                .iter()
                .for_each(|&it| self.nodes[it].stage = Stage::Done);
        } else if !waiting.is_empty() && are_stacks_read {
            step.conversation.say("\n");
            waiting
                .iter()
                .for_each(|&it| self.nodes[it].stage = Stage::ReadingGpus);
            // All of them get the line, also one that is late.
            for &node in &nodes {
                if self.nodes[node].stage != Stage::Done {
                    self.nodes[node]
                        .debugs_since
                        .get_or_insert_with(Instant::now);
                }
            }
        }
        let is_silent = |it: &usize| {
            self.nodes[*it]
                .heard
                .is_some_and(|it| it.elapsed() > SILENCE_LIMIT)
        };
        let silent = Vec::from_iter(nodes.iter().copied().filter(is_silent));
        self.fail(
            &silent,
            &format!(
                "Its node has been silent for {} s.",
                SILENCE_LIMIT.as_secs()
            ),
        );
    }

    fn end(&mut self, index: usize, patience: Duration) {
        if let Some(step) = self.steps[index].take() {
            self.endings
                .push(std::thread::spawn(move || step.conversation.end(patience)));
        }
    }

    /// Returns once the ranks are free, unless a node takes too long over that.
    fn finish(mut self, why: &str, heard: &mpsc::Receiver<Heard>) -> Result<JobState, String> {
        let may_debug = |step: &Step, nodes: &[Node]| {
            !step.has_ended
                && step
                    .nodes
                    .iter()
                    .any(|&it| nodes[it].debugs_since.is_some())
        };
        self.fail(&Vec::from_iter(0..self.nodes.len()), why);
        self.steps
            .iter()
            .flatten()
            .for_each(|it| it.conversation.close_input());
        let end = Instant::now() + DETACH_PATIENCE;
        while self
            .steps
            .iter()
            .flatten()
            .any(|it| may_debug(it, &self.nodes))
            && let Some(left) = end.checked_duration_since(Instant::now())
            && let Ok(news) = heard.recv_timeout(left)
        {
            self.hear(news);
        }
        for index in 0..self.steps.len() {
            match self.steps[index].take_if(|it| may_debug(it, &self.nodes)) {
                Some(step) => step.conversation.leave(),
                None => self.end(index, Duration::from_secs(1)),
            }
        }
        self.endings.drain(..).for_each(|it| drop(it.join()));
        let state = self.state();
        match (&self.nodes[..], &self.request.target) {
            ([node], JobTarget::Launcher(_))
                if let Stage::Failed(why) = &node.stage
                    && !node.is_covered() =>
            {
                Err(why.clone())
            }
            _ if !state.picture.members.is_empty() => Ok(state),
            (_, JobTarget::Launcher(pid)) => Err(format!(
                "Process {pid} has no ranks under it. Those of an srun are not its children: name their job with --job."
            )),
            (_, target) => Err(format!("{target} runs no process on its nodes.")),
        }
    }

    fn state(&mut self) -> JobState {
        self.has_news = false;
        let coverage = match self.job {
            _ if !self.nodes.iter().all(Node::is_covered) => Coverage::Some,
            Some(_) => Coverage::WholeJob,
            None => Coverage::OneMachine,
        };
        let reports = self.nodes.iter().flat_map(Node::reports).collect();
        JobState {
            slurm: self.job.clone(),
            picture: Arc::new(Picture::merge(reports, coverage)),
            nodes: (
                self.nodes.iter().filter(|it| it.is_over()).count(),
                self.nodes.len(),
            ),
            outcome: None,
        }
    }
}

/// srun's first complaint is the cause, and the later ones follow from it.
fn explain_end(conversation: &Conversation) -> String {
    let words = conversation.last_words();
    let line = words
        .lines()
        .find(|it| it.contains("error"))
        .or(words.lines().last());
    match line {
        Some(line) => format!(
            "Warpscope could not finish there: {}.",
            line.trim_end_matches('.')
        ),
        None => "Warpscope was ended there.".to_owned(),
    }
}
