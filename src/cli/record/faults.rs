//! Finding the processes of a run that have faulted, and saying why on standard error.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::cli::output::{Log, fail};
use crate::diagnosis::Report;
use crate::diagnosis::recorded::summary;
use crate::engine::{Command, Engine, Event, Options};
use crate::host::Host;
use crate::model::{RecordedProcess, Target};
use crate::recorder;
use crate::text::printable;
use crate::toolkit::ranks::host_name;

/// A file's time is coarser than the clock, and may be another machine's.
const CLOCK_SLACK: Duration = Duration::from_secs(2);
const UNTOLD: &str =
    "No call returned this fault to the program, so its output and status may not show it.";
const GUARD_LIMITS: &str = "--guard cannot catch an overrun that stays within the alignment or leaps \
    past the guard page, an access just before an allocation, or one inside a pool of the program's own";

pub struct Faults {
    folder: PathBuf,
    run: String,
    started: SystemTime,
    options: Options,
    /// Those of this run, by their records.
    own: BTreeMap<PathBuf, RecordedProcess>,
    /// Other runs' records.
    others: HashSet<PathBuf>,
    /// Records and dumps.
    explained: HashSet<PathBuf>,
    has_told: bool,
}

impl Faults {
    pub fn new(folder: &Path, run: String, started: SystemTime, options: Options) -> Self {
        Self {
            folder: folder.to_owned(),
            run,
            started,
            options,
            own: BTreeMap::new(),
            others: HashSet::new(),
            explained: HashSet::new(),
            has_told: false,
        }
    }

    fn read_headers(&mut self) {
        let host = Host::local();
        for path in recorder::records_in(&host, &self.folder) {
            if !self.others.contains(&path) {
                match recorder::read_header(&host, &path) {
                    Ok(process) if process.run == self.run => _ = self.own.insert(path, process),
                    Ok(_) => _ = self.others.insert(path),
                    // It may be being made.
                    Err(_) => {}
                }
            }
        }
    }

    /// A job whose other ranks wait for the dead one may only end by SIGKILL.
    pub fn look_while_running(&mut self) {
        self.read_headers();
        for (path, process) in self.own.clone() {
            let has_dump = || self.dump_of(&process).is_some();
            if process.is_dump_over || (has_ended(&process) && (process.has_faulted || has_dump()))
            {
                self.explain(&path, &process);
            }
        }
    }

    /// `pid` is the program's own.
    pub fn look_at_the_end(&mut self, pid: u32, status: Option<&ExitStatus>, is_guarded: bool) {
        self.read_headers();
        for (path, process) in self.own.clone() {
            if process.host != host_name() || has_ended(&process) {
                let stored = recorder::store_symbols(&path);
                let _ = stored.inspect_err(|error| tracing::info!("no symbols: {error}"));
            }
            self.explain(&path, &process);
        }
        // The driver writes a dump even where the recorder could not start.
        let program = RecordedProcess {
            host: host_name(),
            pid,
            ..RecordedProcess::default()
        };
        if let Some(dump) = self.new_dump(&program, self.started) {
            self.tell_dump(&dump, &program);
        }
        let killed = self
            .own
            .iter()
            .rfind(|it| it.1.pid == pid && status.is_some_and(|it| it.signal().is_some()));
        match killed {
            _ if self.has_told => {}
            Some((path, _)) => say(&format!(
                "warpscope: the program was killed. For its last calls to CUDA: warpscope triage {}",
                path.display()
            )),
            None if self.own.is_empty() => {
                say("warpscope: nothing was recorded: no process that calls CUDA has left a record")
            }
            None if is_guarded => say(&format!("warpscope: no kernel faulted. {GUARD_LIMITS}")),
            None => {}
        }
        let gaps = self
            .own
            .values()
            .flat_map(|it| &it.gaps)
            .filter(|_| !self.has_told);
        for gap in std::collections::BTreeSet::from_iter(gaps) {
            say(&format!("warpscope: {gap}"));
        }
    }

    fn new_dump(&self, process: &RecordedProcess, since: SystemTime) -> Option<PathBuf> {
        let dump = recorder::dump_of(process, &self.folder);
        let written = dump.metadata().ok()?.modified().ok()?;
        (written + CLOCK_SLACK >= since && !self.explained.contains(&dump)).then_some(dump)
    }

    fn dump_of(&self, process: &RecordedProcess) -> Option<PathBuf> {
        self.new_dump(process, UNIX_EPOCH + Duration::from_nanos(process.started))
    }

    fn explain(&mut self, path: &Path, process: &RecordedProcess) {
        let dump = self.dump_of(process);
        if (dump.is_none() && !process.has_faulted) || !self.explained.insert(path.to_owned()) {
            return;
        }
        if dump.is_none_or(|dump| !self.tell_dump(&dump, process)) {
            self.has_told = true;
            say(&format!(
                "warpscope: {} left no dump that can be read. Its record says:",
                describe(process)
            ));
            match recorder::read(&Host::local(), path) {
                Ok(record) => say(&summary(&record).to_text()),
                Err(error) => _ = fail(format_args!("{}: {error}", path.display())),
            }
        }
    }

    /// Returns whether the dump had an answer.
    fn tell_dump(&mut self, dump: &Path, process: &RecordedProcess) -> bool {
        self.explained.insert(dump.to_owned());
        self.has_told = true;
        match &*diagnose(dump, self.options.clone()) {
            Ok(report) => {
                say(&format!("warpscope: {}: {report}", describe(process)));
                if report.finding.is_some() && !process.has_faulted {
                    say(&format!("  {:<12} {UNTOLD}", "note"));
                }
                say(&format!(
                    "  {:<12} warpscope {}",
                    "to look",
                    shlex::try_quote(&dump.to_string_lossy()).unwrap_or_default()
                ));
                report.finding.is_some() || (report.kernel.is_some() && !process.has_faulted)
            }
            Err(error) => {
                fail(error);
                false
            }
        }
    }
}

fn diagnose(dump: &Path, options: Options) -> std::sync::Arc<Result<Report, String>> {
    let mut engine = Engine::new(options);
    engine.send(Command::Triage(vec![Target::Dump(dump.to_owned())]));
    loop {
        match engine.wait_for_event(Duration::from_secs(1)) {
            Some(Event::TriageListed(Err(error))) => return Err(error).into(),
            Some(Event::Triaged(_, outcome)) => return outcome,
            _ => {}
        }
    }
}

fn describe(process: &RecordedProcess) -> String {
    let rank = process
        .rank
        .map_or(String::new(), |it| format!("rank {it}, "));
    format!("{rank}pid {} on {}", process.pid, printable(&process.host))
}

/// Of a process on another machine, it is not known.
fn has_ended(process: &RecordedProcess) -> bool {
    let stat = || procfs::process::Process::new(process.pid as i32)?.stat();
    process.host == host_name() && !stat().is_ok_and(|it| it.state != 'Z')
}

fn say(text: &str) {
    text.lines()
        .for_each(|line| _ = Log.write_all(line.as_bytes()));
}
