//! The processes that a launched program has started. Closing its terminal hangs up on them, but
//! one can ignore that, or have a session of its own as torchrun's workers do.

use std::collections::HashSet;
use std::time::Duration;

use procfs::FromRead;
use procfs::process::Stat;

use super::{Host, Spawn, Terminal};

const LIMIT: Duration = Duration::from_secs(3);

pub struct Family {
    host: Host,
    session: i32,
    /// With their start times, which tell them from later processes with the same ids.
    members: HashSet<(i32, u64)>,
}

impl Family {
    /// Call it while the program lives. `None` unless `pid` leads the session of `terminal`: a pid
    /// that a debugger names can be another machine's.
    pub fn of(host: &Host, pid: u32, terminal: &Terminal) -> Option<Self> {
        let number: i32 = terminal.device().file_name()?.to_str()?.parse().ok()?;
        let all = processes(host);
        let program = all.iter().find(|it| it.pid as u32 == pid)?;
        let is_ours = program.session == program.pid && program.tty_nr() == (136, number);
        let mut family = is_ours.then(|| Self {
            host: host.clone(),
            session: program.session,
            members: HashSet::new(),
        })?;
        family.living(&all);
        Some(family)
    }

    fn living(&mut self, all: &[Stat]) -> Vec<i32> {
        let mut found: Vec<&Stat> = Vec::new();
        let mut others = Vec::from_iter(all);
        loop {
            let belongs = |it: &mut &Stat| {
                it.session == self.session
                    || self.members.contains(&(it.pid, it.starttime))
                    || found.iter().any(|parent| parent.pid == it.ppid)
            };
            let more: Vec<_> = others.extract_if(.., belongs).collect();
            if more.is_empty() {
                break;
            }
            found.extend(more);
        }
        (self.members).extend(found.iter().map(|it| (it.pid, it.starttime)));
        let living = found.iter().filter(|it| it.state != 'Z');
        living.map(|it| it.pid).collect()
    }

    pub fn kill(mut self) {
        // One of them may fork meanwhile.
        for _ in 0..3 {
            let pids = self.living(&processes(&self.host));
            if pids.is_empty() {
                return;
            }
            let kill = Spawn::new("/bin/sh").args(["-c", r#"kill -s KILL "$@""#, "sh"]);
            let _ = (self.host).output(&kill.args(pids.iter().map(i32::to_string)), LIMIT);
        }
    }
}

fn processes(host: &Host) -> Vec<Stat> {
    // With their paths: a line that a process forges through its own name then has none.
    let list = Spawn::new("/bin/sh").args(["-c", "grep -as '' /dev/null /proc/[0-9]*/stat"]);
    let text = host
        .output(&list, LIMIT)
        .map(|it| it.stdout)
        .unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let read = |line: &str| {
        let (pid, stat) = line.strip_prefix("/proc/")?.split_once("/stat:")?;
        let stat = Stat::from_read(stat.as_bytes()).ok()?;
        (pid.parse() == Ok(stat.pid)).then_some(stat)
    };
    text.lines().filter_map(read).collect()
}
