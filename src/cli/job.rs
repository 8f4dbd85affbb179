//! Jobs on the command line: `triage --job`, and the part of it that runs on each node.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::output::{Interrupt, fail, is_closed, print, print_json, write};
use crate::diagnosis::job::Picture;
use crate::engine::jobs::{PROTOCOL, Ranks, serve};
use crate::engine::{Command, Engine, Options};
use crate::model::{JobId, JobRequest, JobTarget};
use crate::text::printable;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Look at every rank of this Slurm job, or of one step such as 4711.0
    #[arg(long, value_name = "ID", group = "ranks")]
    job: Option<JobId>,

    /// Look at every rank under this mpirun, torchrun or shell
    #[arg(long, value_name = "PID", group = "ranks")]
    launcher: Option<u32>,

    /// Read only the ranks' stacks, and attach cuda-gdb to none
    #[arg(long, requires = "ranks")]
    no_gpu: bool,

    /// Report what is known of the job after this long [default: 180]
    #[arg(long, value_name = "SECONDS", requires = "ranks", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

impl Args {
    pub fn request(&self) -> Option<JobRequest> {
        let target =
            (self.job.clone().map(JobTarget::Slurm)).or(self.launcher.map(JobTarget::Launcher))?;
        Some(JobRequest {
            reads_gpus: !self.no_gpu,
            limit: Duration::from_secs(self.timeout.unwrap_or(JobRequest::DEFAULT_SECONDS).into()),
            target,
        })
    }
}

pub fn triage(
    request: JobRequest,
    options: Options,
    as_json: bool,
    interrupt: &Interrupt,
) -> ExitCode {
    let mut engine = Engine::new(options);
    engine.send(Command::ReadJob(request));
    let outcome = loop {
        if let Some(outcome) = engine.wait(Duration::from_millis(100), |it| {
            it.job.state.outcome.clone()
        }) {
            break outcome;
        }
        if interrupt.has_come() || is_closed() {
            engine.send(Command::StopReadingJob);
        }
    };
    let picture = &engine.job.state.picture;
    let status = match outcome {
        _ if is_closed() => return ExitCode::SUCCESS,
        Err(error) => return fail(error),
        Ok(()) if as_json => {
            let line = |member| format!("{}\n", picture.to_json(member));
            print_json(&String::from_iter(picture.by_rank().into_iter().map(line)))
        }
        Ok(()) => print(&format!("{picture}{}", gpu_reports(picture))),
    };
    let is_whole = (picture.members.iter())
        .all(|it| it.report.error().is_none() && !matches!(it.report.gpu, Some(Err(_))));
    match interrupt.has_come() {
        true => fail("interrupted"),
        false if is_whole => status,
        false => ExitCode::FAILURE,
    }
}

/// One for each group that has work on its GPUs.
fn gpu_reports(picture: &Picture) -> String {
    let firsts = picture
        .groups
        .iter()
        .map(|it| &picture.members[it.members[0]]);
    String::from_iter(firsts.filter_map(|member| {
        let gpu = member.report.gpu().filter(|it| !it.place.is_empty())?;
        Some(format!(
            "\n{}: {}",
            printable(&member.name_and_host()),
            gpu.text
        ))
    }))
}

/// Without a job or a launcher, it only checks the protocol.
#[derive(clap::Args)]
pub struct NodeArgs {
    #[arg(long)]
    protocol: String,
    #[arg(long, default_value = "")]
    node: String,
    #[arg(long)]
    job: Option<u32>,
    #[arg(long)]
    step: Option<u32>,
    /// A rank whose debugger may have been killed with an earlier step. All nodes get all of them
    #[arg(long, value_name = "NODE:PID")]
    rescue: Vec<String>,
    #[arg(long)]
    launcher: Option<u32>,
}

pub fn on_node(args: NodeArgs, debugger: Option<PathBuf>) -> Result<ExitCode, String> {
    if args.protocol != PROTOCOL {
        return Err(format!("this is version {PROTOCOL}, not {}", args.protocol));
    }
    let of_job = args.job.map(|job| Ranks::OfJob(job, args.step));
    if let Some(ranks) = of_job.or(args.launcher.map(Ranks::Under)) {
        let interrupt = Interrupt::watch()?;
        let own = |it: &String| it.strip_prefix(&args.node)?.strip_prefix(':')?.parse().ok();
        serve(
            &args.node,
            ranks,
            args.rescue.iter().filter_map(own).collect(),
            debugger,
            || interrupt.has_come(),
            |text| _ = write(text),
        );
    }
    Ok(ExitCode::SUCCESS)
}
