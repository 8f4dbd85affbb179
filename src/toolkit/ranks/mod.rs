//! Which processes of this machine are the ranks of a job.

mod choose;

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use procfs::FromRead;
use procfs::process::{Stat, StatFlags, Status};
use rustix::process::{Pid, Signal, kill_process};

use self::choose::{Member, choose};
use super::processes::RANK_VARIABLES;
use super::slurm;
use super::stacks::{Files, variables};
use crate::model::{Numbering, RankProcess};
use crate::text::file_name;

/// For each of [`RANK_VARIABLES`]: a rank's number on its machine, and how many are there.
const LOCAL_VARIABLES: [(&str, &str); RANK_VARIABLES.len()] = [
    ("LOCAL_RANK", "LOCAL_WORLD_SIZE"),
    ("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"),
    ("MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    ("", ""),
    ("SLURM_LOCALID", ""),
];

type Variables = HashMap<String, String>;

/// The ranks among a process's descendants.
pub fn ranks_under(launcher: u32, files: &Files) -> Result<Vec<RankProcess>, String> {
    let all = processes();
    if !all.contains_key(&launcher) {
        return Err(format!("There is no process {launcher}."));
    }
    let pids = with_descendants(HashSet::from([launcher]), &all);
    Ok(choose(members(pids, &all, files), Some(launcher)))
}

/// The ranks that a Slurm job has on the node where this step runs.
pub fn ranks_of_job(job: u32, step: Option<u32>, files: &Files) -> Vec<RankProcess> {
    let all = processes();
    let node = std::env::var("SLURMD_NODENAME").unwrap_or_default();
    let mut pids = slurm::pids_of(job, &node);
    // Slurm can lose track of a process whose parent has ended. One machine can be several nodes.
    let mut marks = vec![
        format!("SLURM_JOB_ID={job}"),
        format!("SLURMD_NODENAME={node}"),
    ];
    marks.extend(std::env::var("SLURM_CONF").map(|it| format!("SLURM_CONF={it}")));
    let user = rustix::process::getuid().as_raw();
    pids.extend(all.keys().filter(|pid| {
        let path = PathBuf::from(format!("/proc/{pid}/environ"));
        let is_own = path.metadata().is_ok_and(|it| it.uid() == user);
        let text = is_own
            .then(|| std::fs::read(path).ok())
            .flatten()
            .unwrap_or_default();
        (marks.iter()).all(|mark| text.split(|it| *it == 0).any(|it| it == mark.as_bytes()))
    }));
    let mut members = members(with_descendants(pids, &all), &all, files);
    members.retain(|it| step.is_none() || it.is_closed || it.process.step == step);
    choose(members, None)
}

/// One that the user has named, whatever it is.
pub fn process(pid: u32, files: &Files) -> Option<RankProcess> {
    Some(member(&living(pid)?, files)?.process)
}

pub fn is_traced(pid: u32) -> bool {
    Status::from_file(format!("/proc/{pid}/status")).is_ok_and(|it| it.tracerpid != 0)
}

/// By a signal, not by a debugger.
pub fn is_stopped(pid: u32) -> bool {
    living(pid).is_some_and(|it| it.state == 'T')
}

pub fn continue_if_stopped(pid: u32) {
    if let Some(process) = Pid::from_raw(pid as i32).filter(|_| is_stopped(pid)) {
        let _ = kill_process(process, Signal::CONT);
    }
}

pub fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

/// The living ones.
fn processes() -> HashMap<u32, Stat> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|it| it.file_name().to_str()?.parse().ok());
    pids.filter_map(|pid| Some((pid, living(pid)?))).collect()
}

/// One that is on its way out has no environment left, and would pass for one that hides it.
fn living(pid: u32) -> Option<Stat> {
    let stat = Stat::from_file(format!("/proc/{pid}/stat")).ok()?;
    let is_exiting = stat.flags & StatFlags::PF_EXITING.bits() != 0;
    (!"ZX".contains(stat.state) && !is_exiting).then_some(stat)
}

fn with_descendants(mut pids: HashSet<u32>, all: &HashMap<u32, Stat>) -> HashSet<u32> {
    loop {
        let is_new = |(pid, stat): &(&u32, &Stat)| {
            !pids.contains(*pid) && pids.contains(&(stat.ppid as u32))
        };
        let children = Vec::from_iter(all.iter().filter(is_new).map(|(pid, _)| *pid));
        if children.is_empty() {
            return pids;
        }
        pids.extend(children);
    }
}

fn members(pids: HashSet<u32>, all: &HashMap<u32, Stat>, files: &Files) -> Vec<Member> {
    let stats = Vec::from_iter(pids.iter().filter_map(|pid| all.get(pid)));
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let mut members: Vec<Member> = std::thread::scope(|scope| {
        let shares = stats.chunks(stats.len().div_ceil(threads).max(1));
        let read =
            |share: &[&Stat]| Vec::from_iter(share.iter().filter_map(|it| member(it, files)));
        let readers = Vec::from_iter(shares.map(|share| scope.spawn(move || read(share))));
        readers
            .into_iter()
            .flat_map(|it| it.join())
            .flatten()
            .collect()
    });
    members.sort_by_key(|it| it.process.pid);
    members
}

/// `None` for a process of Warpscope's own, and for one that has ended.
fn member(stat: &Stat, files: &Files) -> Option<Member> {
    let (pid, folder) = (
        stat.pid as u32,
        PathBuf::from(format!("/proc/{}", stat.pid)),
    );
    let text = |name| {
        let bytes = std::fs::read(folder.join(name)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let is_wanted = |name: &str| {
        let mut pairs = RANK_VARIABLES.iter().chain(&LOCAL_VARIABLES);
        name.starts_with("SLURM_")
            || name == slurm::OWN_STEP
            || pairs.any(|it| name == it.0 || name == it.1)
    };
    let found = variables(pid, files, is_wanted);
    let (is_closed, found) = (found.is_none(), found.unwrap_or_default());
    if found.contains_key(slurm::OWN_STEP) || living(pid).is_none() {
        return None;
    }
    let maps = text("maps");
    let open = std::fs::read_dir(folder.join("fd")).into_iter().flatten();
    let mut open = open.filter_map(|it| it.ok()?.path().read_link().ok());
    let is_gpu = |path: PathBuf| {
        // Then Jetson's two, and WSL's.
        let devices = ["/nvidia-uvm", "/dev/nvgpu", "/dev/nvhost", "/dev/dxg"];
        devices.iter().any(|it| path.to_string_lossy().contains(it))
    };
    let program = folder.join("exe").read_link();
    Some(Member {
        parent: stat.ppid as u32,
        program: program.map_or(stat.comm.clone(), |it| file_name(&it)),
        command: text("cmdline").replace('\0', " "),
        communicates: ["/libmpi", "/libnccl", "/libtorch"]
            .iter()
            .any(|it| maps.contains(it)),
        is_closed,
        process: RankProcess {
            pid,
            name: stat.comm.clone(),
            step: step_of(&found),
            numberings: numberings(&found),
            is_guess: false,
            uses_gpu: maps.contains("/libcuda.so") && open.any(is_gpu),
        },
    })
}

/// The batch script and an interactive shell have none, though Slurm calls each task 0.
fn step_of(found: &Variables) -> Option<u32> {
    let step = found.get("SLURM_STEP_ID")?.parse().ok()?;
    (step < 0xffff_fff0 && !found.contains_key("SLURM_PTY_PORT")).then_some(step)
}

fn numberings(found: &Variables) -> Vec<Numbering> {
    let number = |name: &str| found.get(name)?.trim().parse().ok();
    let is_no_task = found.contains_key("SLURM_JOB_ID") && step_of(found).is_none();
    let numbering = |launcher: usize| {
        let ((rank, size), local) = (RANK_VARIABLES[launcher], LOCAL_VARIABLES[launcher]);
        let size = match (rank, size) {
            ("SLURM_PROCID", _) if is_no_task => return None,
            // Under mpirun, Slurm's tasks are its daemons.
            ("PMIX_RANK", _) if number(rank) != number("SLURM_PROCID") => None,
            (_, "SLURM_NTASKS") => number("SLURM_STEP_NUM_TASKS").or(number(size)),
            _ => number(size),
        };
        Some(Numbering {
            launcher: launcher as u8,
            rank: number(rank)?,
            size,
            local_rank: number(local.0),
            local_size: number(local.1),
        })
    };
    (0..RANK_VARIABLES.len()).filter_map(numbering).collect()
}
