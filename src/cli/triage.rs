//! `warpscope triage`: the diagnosis with no window.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use super::job;
use super::output::{Interrupt, fail, is_closed, print, print_json};
use crate::diagnosis::job::{Coverage, Input, Member, Picture, RankReport, Reading};
use crate::diagnosis::{Hang, Report};
use crate::engine::{Command, Engine, Event, Options};
use crate::model::Target;
use crate::recorder::is_record;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// GPU core dumps, plain or compressed, or folders of them; or records without dumps
    #[arg(value_name = "DUMP", required_unless_present_any = ["pid", "ranks"], conflicts_with = "ranks")]
    pub dumps: Vec<PathBuf>,

    /// Attach to this process, and detach afterwards; may be repeated
    #[arg(long, conflicts_with_all = ["dumps", "ranks"])]
    pid: Vec<u32>,

    #[command(flatten)]
    job: job::Args,

    /// Print an object for each input, a line each
    #[arg(long)]
    pub json: bool,
}

impl Args {
    pub fn is_for_records(&self) -> bool {
        !self.dumps.is_empty() && self.dumps.iter().all(|it| is_record(it))
    }
}

pub fn run(args: Args, options: Options) -> ExitCode {
    // An interrupt must still let go of the process, and remove unpacked dumps.
    let interrupt = match Interrupt::watch() {
        Ok(interrupt) => interrupt,
        Err(error) => return fail(error),
    };
    if let Some(request) = args.job.request() {
        return job::triage(request, options, args.json, &interrupt);
    }
    let processes = args.pid.into_iter().map(|pid| Target::Attach(Some(pid)));
    // `gpu-dumps/*` has the records too, and each dump finds its own.
    let dumps = args.dumps.into_iter().filter(|it| !is_record(it));
    let targets = processes.chain(dumps.map(Target::Dump));
    let mut engine = Engine::new(options);
    engine.send(Command::Triage(targets.collect()));
    let (mut reports, mut done) = (Vec::<RankReport>::new(), 0);
    let (mut complaints, mut running) = (Vec::new(), Vec::new());
    while (reports.is_empty() || done < reports.len()) && !interrupt.has_come() {
        if is_closed() {
            return ExitCode::SUCCESS;
        }
        match engine.wait_for_event(Duration::from_millis(100)) {
            Some(Event::TriageListed(Err(error))) => return fail(error),
            Some(Event::TriageOrigins(origins)) => {
                reports = origins.to_vec();
                done = reports
                    .iter()
                    .filter(|it| it.reading == Reading::Done)
                    .count();
            }
            Some(Event::Triaged(index, outcome)) => {
                let report = &mut reports[index];
                let complaint = match &*outcome {
                    Ok(report) if report.damage.is_empty() => None,
                    Ok(_) => Some("it is damaged, and was read in part"),
                    Err(error) => Some(error.as_str()),
                };
                complaints.extend(complaint.map(|it| (index, format!("{}: {it}", report.input))));
                report.add(&outcome);
                done += 1;
                let report = Arc::unwrap_or_clone(outcome)
                    .ok()
                    .filter(|it| it.hang.is_some());
                running.extend(report.map(|it| (index, it)));
            }
            _ => {}
        }
    }
    compare(running, &mut reports);
    complaints.sort();
    let failure = complaints
        .into_iter()
        .map(|(_, it)| fail(it))
        .fold(None, |_, it| Some(it));
    let status = show(reports, args.json);
    match interrupt.has_come() {
        true => fail("interrupted"),
        false => failure.unwrap_or(status),
    }
}

/// Each dump of running kernels with the one that its process left before it.
fn compare(mut running: Vec<(usize, Report)>, reports: &mut [RankReport]) {
    running.sort_by_key(|(index, report)| (report.written, *index));
    let mut earlier: Vec<Hang> = Vec::new();
    for (index, mut report) in running {
        let Some(hang) = &mut report.hang else {
            continue;
        };
        let other = earlier.iter().rfind(|it| hang.is_comparable(it));
        let is_changed = other.map(|it| hang.compare(it)).is_some();
        earlier.push(hang.clone());
        if is_changed {
            reports[index].add(&Ok(report));
        }
    }
}

/// Those that an interrupt has left unread are only counted.
fn show(reports: Vec<RankReport>, as_json: bool) -> ExitCode {
    let picture = Picture::merge(reports.into_iter().map(Arc::new).collect(), Coverage::Some);
    let read = picture
        .members
        .iter()
        .filter(|it| it.report.reading != Reading::Pending);
    let is_record = |it: &Member| matches!(it.report.kind, Input::Record { .. });
    if as_json {
        // A record stands in for its dump only where there are no dumps at all.
        let has_inputs = !picture.members.iter().all(is_record);
        let read = read.filter(|it| !has_inputs || !is_record(it));
        return print_json(&String::from_iter(
            read.map(|it| format!("{}\n", picture.to_json(it))),
        ));
    }
    let summary = (picture.members.len() > 1 || picture.members.iter().any(is_record))
        .then(|| picture.to_string());
    let texts = read.filter_map(|it| {
        Some(format!(
            "{}: {}",
            printable(&it.report.input),
            it.report.gpu()?.text
        ))
    });
    print(&Vec::from_iter(summary.into_iter().chain(texts)).join("\n"))
}
