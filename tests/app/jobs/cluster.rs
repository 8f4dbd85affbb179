//! A real Slurm of two nodes on this machine, with its own key, ports and state.

use std::ffi::OsStr;
use std::net::ToSocketAddrs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::Signal;
use tempfile::TempDir;

use super::{host_name, spare_port};
use crate::support::{script, succeed, tool, wait_until};

pub const NODES: [&str; 2] = ["node1", "node2"];

pub struct Cluster {
    /// Each ends its daemon when its input closes, however the test ends.
    daemons: Vec<Child>,
    folder: TempDir,
}

impl Cluster {
    pub fn start() -> Option<Self> {
        for name in ["munged", "slurmctld", "slurmd", "srun"] {
            tool(name)?;
        }
        let mut cluster = Self {
            daemons: Vec::new(),
            folder: TempDir::new().unwrap(),
        };
        cluster.configure();
        let munge = "munged --foreground --force --key-file=key --socket=munge --pid-file=munge.pid --seed-file=seed";
        cluster.daemon(munge);
        wait_until("munged listens", || cluster.path("munge").exists());
        cluster.daemon("slurmctld -D");
        wait_until("slurmctld answers", || {
            cluster
                .command("scontrol")
                .arg("ping")
                .output()
                .unwrap()
                .status
                .success()
        });
        NODES
            .iter()
            .for_each(|it| cluster.daemon(&format!("slurmd -D -N {it}")));
        wait_until("both nodes are up", || {
            cluster.run("sinfo", &["-h", "-o", "%D %t"]) == "2 idle"
        });
        Some(cluster)
    }

    fn configure(&self) {
        // The daemons listen on the address of the machine's name, and on no other.
        let host = host_name();
        let address = (&*host, 0)
            .to_socket_addrs()
            .unwrap()
            .find(|it| it.is_ipv4())
            .unwrap()
            .ip();
        let [own, first, second] = [(); 3].map(|()| spare_port());
        let (folder, short) = (
            self.folder.path().display(),
            host.split('.').next().unwrap(),
        );
        let user = succeed(Command::new("id").arg("-un"));
        let text = format!(
            "ClusterName=test\nSlurmctldHost={short}({address})\nSlurmctldPort={own}\n\
             SlurmUser={user}SlurmdUser={user}AuthInfo=socket={folder}/munge\n\
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nStateSaveLocation={folder}/state\n\
             SlurmdSpoolDir={folder}/%n\nSlurmctldPidFile={folder}/slurmctld.pid\nSlurmdPidFile={folder}/%n.pid\n\
             SlurmctldLogFile={folder}/slurmctld.log\nSlurmdLogFile={folder}/%n.log\n\
             ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nSlurmdParameters=config_overrides\n\
             SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSchedulerParameters=batch_sched_delay=0\n\
             MailProg=/bin/true\nKillWait=1\n\
             NodeName=node1 NodeHostname=node1 NodeAddr={address} Port={first} CPUs=16\n\
             NodeName=node2 NodeHostname=node2 NodeAddr={address} Port={second} CPUs=16\n\
             PartitionName=all Nodes=ALL Default=YES State=UP\n"
        );
        std::fs::write(self.path("slurm.conf"), text).unwrap();
        for name in ["state", NODES[0], NODES[1]] {
            std::fs::create_dir(self.path(name)).unwrap();
        }
        let key = Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(128));
        std::fs::write(self.path("key"), key).unwrap();
        std::fs::set_permissions(self.path("key"), PermissionsExt::from_mode(0o600)).unwrap();
    }

    fn daemon(&mut self, line: &str) {
        let script =
            format!("{line} >/dev/null 2>&1 & read -r _; kill -s KILL $! 2>/dev/null; wait");
        let mut shell = self.command("sh");
        shell.args(["-c", &script]).current_dir(self.folder.path());
        self.daemons
            .push(shell.stdin(Stdio::piped()).spawn().unwrap());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Makes a command talk to this cluster, whichever other one the machine belongs to.
    pub fn enter(&self, mut command: Command) -> Command {
        for (name, _) in
            std::env::vars_os().filter(|it| it.0.as_encoded_bytes().starts_with(b"SLURM_"))
        {
            command.env_remove(name);
        }
        command.env("SLURM_CONF", self.path("slurm.conf"));
        command
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.enter(Command::new(program))
    }

    pub fn run(&self, program: &str, arguments: &[&str]) -> String {
        succeed(self.command(program).args(arguments))
            .trim()
            .to_owned()
    }

    /// A folder for `PATH`, in which Slurm's programs talk to this cluster.
    pub fn programs(&self) -> PathBuf {
        let folder = self.path("bin");
        std::fs::create_dir(&folder).unwrap();
        for name in ["squeue", "scontrol", "srun"] {
            let (conf, real) = (self.path("slurm.conf"), tool(name).unwrap());
            script(
                &folder.join(name),
                &format!(
                    "SLURM_CONF={} exec {} \"$@\"",
                    conf.display(),
                    real.display()
                ),
            );
        }
        folder
    }

    /// Runs a batch script on both nodes, and returns the job's id.
    pub fn submit(&self, name: &str, tasks_per_node: usize, script: &str) -> String {
        let (tasks, log) = (
            format!("--ntasks-per-node={tasks_per_node}"),
            self.path("job.log"),
        );
        let options = [
            "--parsable",
            "--nodes=2",
            &tasks,
            "--output",
            log.to_str().unwrap(),
        ];
        self.run(
            "sbatch",
            &[&options[..], &["--job-name", name, "--wrap", script]].concat(),
        )
    }

    /// The ids of Warpscope's steps.
    pub fn own_steps(&self) -> Vec<String> {
        let steps = self.run("squeue", &["--steps", "-h", "-o", "%i %j"]);
        Vec::from_iter(
            steps
                .lines()
                .filter_map(|it| Some(it.strip_suffix(" warpscope")?.to_owned())),
        )
    }

    pub fn slurmd(&self, node: &str) -> u32 {
        std::fs::read_to_string(self.path(&format!("{node}.pid")))
            .unwrap()
            .trim()
            .parse()
            .unwrap()
    }

    /// Kills the processes of this cluster that have this variable, at one stroke.
    pub fn kill_where(&self, variable: &str) {
        let own = self.path("slurm.conf").into_os_string();
        let all = procfs::process::all_processes().unwrap().flatten();
        let found = Vec::from_iter(all.filter(|it| {
            it.environ().is_ok_and(|it| {
                it.get(OsStr::new("SLURM_CONF")) == Some(&own)
                    && it.contains_key(OsStr::new(variable))
            })
        }));
        for signal in [Signal::STOP, Signal::KILL] {
            found
                .iter()
                .for_each(|it| crate::support::signal(it.pid as u32, signal));
        }
    }

    /// Waits for its end, which must be a good one.
    pub fn check_completes(&self, job: &str) {
        let state = || self.run("squeue", &["-h", "--states=all", "-o", "%T", "--jobs", job]);
        wait_until("the job has ended", || !state().ends_with("ING"));
        assert_eq!(state(), "COMPLETED");
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for name in ["slurmctld.log", "node1.log", "node2.log", "job.log"] {
                let log = std::fs::read_to_string(self.path(name)).unwrap_or_default();
                eprintln!("{name}:\n{log}");
            }
        }
        for mut daemon in self.daemons.drain(..).rev() {
            daemon.wait().ok();
        }
        // What is left of jobs and their slurmstepds has this cluster in its environment.
        self.kill_where("SLURM_CONF");
    }
}
