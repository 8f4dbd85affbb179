//! Jobs of many ranks: how one is named, and what is read off its processes.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::SourceLine;

/// One look at all the ranks of a job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobRequest {
    pub target: JobTarget,
    /// Also attach cuda-gdb to each rank that uses a GPU.
    pub reads_gpus: bool,
    pub limit: Duration,
}

impl JobRequest {
    /// Attaching to a large PyTorch program takes a good part of it.
    pub const DEFAULT_SECONDS: u32 = 180;

    pub fn of(target: JobTarget) -> Self {
        Self {
            target,
            reads_gpus: true,
            limit: Duration::from_secs(Self::DEFAULT_SECONDS.into()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobTarget {
    Slurm(JobId),
    /// The pid of an mpirun, a torchrun or a shell.
    Launcher(u32),
}

impl fmt::Display for JobTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Slurm(id) => write!(f, "Job {id}"),
            Self::Launcher(pid) => write!(f, "Launcher {pid}"),
        }
    }
}

/// `4711`, an array's `4711_3` or a component's `4711+1`, and perhaps a step: `4711.0`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobId {
    pub job: String,
    pub step: Option<u32>,
}

impl std::str::FromStr for JobId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_number = |it: &str| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit());
        let (job, step) = match text.split_once('.') {
            Some((job, step)) => (job, Some(step)),
            None => (text, None),
        };
        let number = step
            .filter(|it| is_number(it))
            .and_then(|it| it.parse().ok());
        match job.splitn(2, ['_', '+']).all(is_number) && number.is_some() == step.is_some() {
            true => Ok(Self {
                job: job.to_owned(),
                step: number,
            }),
            false => Err("a Slurm job is named like 4711, 4711_3 or, for one step, 4711.0".into()),
        }
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.job)?;
        self.step.map_or(Ok(()), |step| write!(f, ".{step}"))
    }
}

/// A row of `squeue`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlurmJob {
    /// What `srun --jobid` takes. Each task of an array has its own.
    pub number: u32,
    /// As `squeue` shows it.
    pub id: String,
    pub uid: u32,
    pub state: String,
    pub elapsed: String,
    /// Such as `node[1-64]`.
    pub nodes: String,
    pub name: String,
}

/// A process's number according to one launcher. Launchers nest, so it can have several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Numbering {
    /// Which launcher's variables gave it. The lower, the further inside.
    pub launcher: u8,
    pub rank: u32,
    pub size: Option<u32>,
    /// Among the ranks of its machine.
    pub local_rank: Option<u32>,
    pub local_size: Option<u32>,
}

impl Numbering {
    pub fn alone(rank: u32) -> Self {
        Self {
            launcher: 0,
            rank,
            size: None,
            local_rank: None,
            local_size: None,
        }
    }
}

/// A process of a job that is one of its ranks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RankProcess {
    pub pid: u32,
    pub name: String,
    /// Its step of a Slurm job.
    pub step: Option<u32>,
    /// The innermost launcher's first.
    pub numberings: Vec<Numbering>,
    /// Nothing marks it as a rank. It counts only in a job that has no better ones.
    pub is_guess: bool,
    pub uses_gpu: bool,
}

/// A frame of a host thread, native or Python's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HostFrame {
    pub function: Option<String>,
    pub source: Option<SourceLine>,
    pub code: FrameCode,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FrameCode {
    /// With the address in the file, which is the same in every process.
    Program(u64),
    /// With the file's name.
    Library(String, u64),
    Python,
    /// Compiled at run time, or on a GPU.
    #[default]
    Other,
}

impl HostFrame {
    /// Whether it is where the C library calls `main`.
    pub fn is_start(&self) -> bool {
        (self.function.as_deref()).is_some_and(|it| it.starts_with("__libc_start"))
    }

    pub fn library(&self) -> Option<&str> {
        match &self.code {
            FrameCode::Library(name, _) => Some(name),
            _ => None,
        }
    }
}

#[test]
fn only_what_slurm_calls_a_job_is_one() {
    for text in ["4711", "4711_3", "4711+1", "4711.0", "4711_3.12"] {
        assert_eq!(text.parse::<JobId>().unwrap().to_string(), text);
    }
    for text in [
        "", "-1", "1,2", "1_", "1.", "1.+2", "1.batch", "1_2_3", "$(id)",
    ] {
        assert!(text.parse::<JobId>().is_err(), "{text}");
    }
}
