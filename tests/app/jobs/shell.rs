//! Ranks of `waits.c` that a shell has started.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::support::{build, is_alive, wait_until};

pub struct Shell {
    child: Child,
    pub pids: Vec<u32>,
    _folder: TempDir,
}

impl Shell {
    /// Each line starts a rank, with `./waits` as the program. They share their input.
    pub fn start(lines: &[impl AsRef<str>]) -> Self {
        let folder = TempDir::new().unwrap();
        build("waits.c", folder.path());
        let starts = lines
            .iter()
            .map(|it| format!("{} <&3 & all=\"$all $!\"\n", it.as_ref()));
        let script = format!(
            "exec 3<&0\n{}for it in $all; do wait $it || exit; done",
            String::from_iter(starts)
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).current_dir(folder.path());
        let mut child = shell
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let printed = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .take(lines.len());
        let pids = Vec::from_iter(printed.map(|it| it.unwrap().parse().unwrap()));
        let has_settled = |&pid: &u32| {
            let stat = procfs::process::Process::new(pid as i32)
                .unwrap()
                .stat()
                .unwrap();
            stat.state == 'S' || stat.utime > 1
        };
        wait_until("all ranks wait", || pids.iter().all(has_settled));
        Self {
            child,
            pids,
            _folder: folder,
        }
    }

    /// Numbered ranks, each with its way to wait.
    pub fn ranks(ways: &[&str]) -> Self {
        let line = |(rank, way)| format!("RANK={rank} WORLD_SIZE={} ./waits {way}", ways.len());
        Self::start(&Vec::from_iter(ways.iter().enumerate().map(line)))
    }

    pub fn pid(&self) -> String {
        self.child.id().to_string()
    }

    /// No rank's wait may have been cut short.
    pub fn finish(mut self) {
        self.child.stdin.take();
        wait_until("the ranks have ended", || !is_alive(self.child.id()));
        assert!(self.child.wait().unwrap().success());
    }
}
