//! A job in which one rank stays away from a collective until the test releases it.

use std::path::Path;
use std::process::{Child, Command};

use tempfile::TempDir;

use crate::support::{fixture, is_alive, marked, succeed, tool, wait_until};

/// Over loopback alone. The ranks poll, so they must leave the cores to the other tests.
pub const MPIRUN: &str = "nice -n 10 mpirun --allow-run-as-root --oversubscribe --bind-to none \
    --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo \
    --mca mpi_yield_when_idle 1";

pub struct HeldBack {
    folder: TempDir,
    size: u32,
    /// The program and its arguments, for a launcher.
    pub command: String,
    launcher: Option<Child>,
}

impl HeldBack {
    pub fn of(size: u32, held: u32, program: impl FnOnce(&Path) -> String) -> Self {
        let folder = TempDir::new().unwrap();
        succeed(Command::new("mkfifo").arg(folder.path().join("release")));
        Self {
            command: format!(
                "{} {held} {}",
                program(folder.path()),
                folder.path().display()
            ),
            launcher: None,
            folder,
            size,
        }
    }

    pub fn mpi(size: u32, held: u32) -> Option<Self> {
        let compiler = tool("mpirun").and(tool("mpicc"))?;
        Some(Self::of(size, held, |folder| {
            let (source, program) = (fixture("programs/held_back.c"), folder.join("held_back"));
            succeed(
                Command::new(compiler)
                    .args(["-g", "-O0", "-fPIE", "-pie", "-o"])
                    .arg(&program)
                    .arg(source),
            );
            program.display().to_string()
        }))
    }

    /// Returns the launcher's pid.
    pub fn mpirun(&mut self) -> String {
        let line = format!("exec {MPIRUN} -n {} {} </dev/null", self.size, self.command);
        let launcher = self
            .launcher
            .insert(Command::new("sh").args(["-c", &line]).spawn().unwrap());
        launcher.id().to_string()
    }

    /// Waits until each rank has left this file, and gives what they hold.
    fn collect(&self, name: &str) -> Vec<u32> {
        let read = |rank| {
            let text = std::fs::read_to_string(self.folder.path().join(format!("{name}.{rank}")));
            text.ok()?.trim().parse().ok()
        };
        let all = || (0..self.size).map(read).collect::<Option<_>>();
        wait_until(&format!("all ranks are {name}"), || all().is_some());
        all().unwrap()
    }

    /// By rank, once all have come to the collective or stayed away.
    pub fn pids(&self) -> Vec<u32> {
        self.collect("ready")
    }

    /// Every rank must then get the right sum.
    pub fn release(&mut self) {
        let fifo = std::fs::File::options()
            .read(true)
            .write(true)
            .open(self.folder.path().join("release"));
        std::io::Write::write_all(&mut fifo.as_ref().unwrap(), b".").unwrap();
        assert_eq!(
            self.collect("done"),
            vec![(0..self.size).sum::<u32>(); self.size as usize]
        );
        if let Some(mut launcher) = self.launcher.take() {
            wait_until("the launcher has ended", || !is_alive(launcher.id()));
            assert!(launcher.wait().unwrap().success());
        }
    }
}

impl Drop for HeldBack {
    fn drop(&mut self) {
        if let Some(mut launcher) = self.launcher.take() {
            crate::support::signal(launcher.id(), rustix::process::Signal::TERM);
            launcher.wait().ok();
        }
    }
}

/// What is to be said of `held_back.c`.
pub fn mpi_headline(size: u32, held: u32, node: &str) -> String {
    let [waiting, reading] = ["waiting", "held"].map(|it| marked("held_back.c", it));
    format!(
        "{} ranks wait in `MPI_Allreduce` at {waiting}; rank {held} on {node} is in `read` at {reading}",
        size - 1
    )
}
