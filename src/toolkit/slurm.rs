//! Slurm, through its own programs.

use std::collections::HashSet;
use std::io;

use super::script;
use crate::host::{Host, Spawn, random_token};
use crate::model::{JobId, JobNode, Machine, PipeTransport, SlurmJob};

/// In the environment of all that Warpscope starts beside a job, so that none passes for a rank.
pub const OWN_STEP: &str = "WARPSCOPE_STEP";

fn program(arguments: impl IntoIterator<Item = impl Into<std::ffi::OsString>>) -> Spawn {
    script::spawn(include_str!("scripts/slurm.sh"), arguments)
}

fn output(host: &Host, spawn: &Spawn) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&script::output(host, spawn)?).into_owned())
}

fn user_id(host: &Host) -> io::Result<u32> {
    let text = output(host, &Spawn::new("id").arg("-u"))?;
    text.trim().parse().map_err(io::Error::other)
}

fn queue(host: &Host, choice: &[String]) -> io::Result<Vec<SlurmJob>> {
    // A job's name can hold anything, also a line that looks like another job.
    let mark = random_token();
    let format = format!("--format={mark}%A|%i|%U|%T|%M|%N|%j");
    let squeue = program(["squeue", "--noheader", "--all", &format]).args(choice);
    let job = |row: &str| {
        let mut fields = row.strip_suffix('\n').unwrap_or(row).splitn(7, '|');
        let mut next = || fields.next().map(str::to_owned);
        Some(SlurmJob {
            number: next()?.parse().ok()?,
            id: next()?,
            uid: next()?.parse().ok()?,
            state: next()?.to_lowercase(),
            elapsed: next()?,
            nodes: next()?,
            name: next()?,
        })
    };
    Ok(output(host, &squeue)?
        .split(&mark)
        .skip(1)
        .filter_map(job)
        .collect())
}

/// The user's own. A machine without Slurm has none.
pub fn running_jobs(host: &Host) -> io::Result<Vec<SlurmJob>> {
    if host.which("squeue").is_none() {
        return Ok(Vec::new());
    }
    let user = format!("--user={}", user_id(host)?);
    queue(host, &[user, "--states=RUNNING".to_owned()])
}

/// One of the user's running jobs, with the names of its nodes.
pub fn find_job(host: &Host, id: &JobId) -> Result<(SlurmJob, Vec<String>), String> {
    let name = &id.job;
    let unknown = || format!("Slurm knows no job {name} that is still in its queue.");
    let mut jobs = match queue(host, &[format!("--jobs={name}")]) {
        Err(error) if error.to_string().contains("Invalid job id") => return Err(unknown()),
        other => other.map_err(|error| format!("Cannot ask for job {name}: {error}"))?,
    };
    if jobs.len() > 1 && !jobs.iter().any(|it| it.id == *name) {
        let example = &jobs[jobs.len() - 1].id;
        return Err(format!(
            "Job {name} has several parts. Name one, such as {example}."
        ));
    }
    let job = (jobs.iter().position(|it| it.id == *name)).or((!jobs.is_empty()).then_some(0));
    let job = jobs.swap_remove(job.ok_or_else(unknown)?);
    if job.uid != user_id(host).map_err(|error| error.to_string())? {
        return Err(format!(
            "Job {name} is another user's. Warpscope looks only at your own."
        ));
    }
    if job.state != "running" {
        return Err(format!("Job {name} is {}, not running.", job.state));
    }
    let mut list = job.nodes.clone();
    if let Some(step) = id.step {
        let step = format!("--steps={}.{step}", job.number);
        let nodes = output(
            host,
            &program(["squeue", "--noheader", "--format=%N", &step]),
        );
        list = nodes.unwrap_or_default().trim().to_owned();
        if list.is_empty() {
            return Err(format!("Job {name} runs no step {id}."));
        }
    }
    let nodes = output(host, &program(["scontrol", "show", "hostnames", &list]));
    let nodes = nodes.map_err(|error| format!("Cannot list the nodes {list}: {error}"))?;
    Ok((job, nodes.split_whitespace().map(str::to_owned).collect()))
}

/// Runs a command, whose words are to be added, once on each node and beside the job's own steps.
pub fn step(job: u32, nodes: &[String]) -> Spawn {
    let count = nodes.len();
    program(["srun"]).args([
        &format!("--jobid={job}"),
        &format!("--nodelist={}", nodes.join(",")),
        &format!("--nodes={count}"),
        &format!("--ntasks={count}"),
        "--ntasks-per-node=1",
        "--overlap",
        "--mem=0",
        "--job-name=warpscope",
        &format!("--export=ALL,{OWN_STEP}=1"),
        "--chdir=/",
        "--mpi=none",
        "--cpu-bind=none",
        "--quiet",
        // One node's end or failure is not the others'.
        "--no-kill",
        "--kill-on-bad-exit=0",
        "--wait=0",
    ])
}

/// For a debugger on one node of a job.
pub fn node_of(job: u32, name: &str, login: &Machine) -> Machine {
    let step = step(job, &[name.to_owned()]);
    let arguments = step
        .arguments
        .iter()
        .map(|it| it.to_string_lossy().into_owned());
    Machine::Node(Box::new(JobNode {
        name: name.to_owned(),
        login: login.clone(),
        pipe: PipeTransport {
            program: step.program.display().to_string(),
            arguments: arguments.collect(),
            ..PipeTransport::default()
        },
    }))
}

/// The processes that Slurm counts to a job on this machine's node.
pub(super) fn pids_of(job: u32, node: &str) -> HashSet<u32> {
    let list = program(["scontrol", "listpids", &job.to_string(), node]);
    let text = output(&Host::local(), &list).unwrap_or_default();
    let pid = |line: &str| line.split_whitespace().next()?.parse().ok();
    text.lines().filter_map(pid).collect()
}
