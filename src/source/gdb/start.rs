//! From a fresh debugger to a program that runs, is attached, or lies in a dump.

use std::rc::Rc;

use super::connection::Connection;
use super::control::{CANNOT_ATTACH, Control, run_early_commands, run_setup_commands};
use super::error::{Error, Result};
use super::focus::Gdb;
use super::messages::{Event, Info, Kind, Reporter};
use super::prepare::{ATTACH_SCRIPT, Prepared, STAGED_DUMP};
use super::process::{Location, Processes, signals};
use super::program::{load_symbols, shell_text, text};
use crate::host::shell_quote;
use crate::model::{OnApiError, Plan, Target, Version};
use crate::source::gdb::mi;

/// Each is refused by some version, which is harmless. They also undo a user's `.gdbinit`
/// where it would change what is parsed.
const SETTINGS: &[&str] = &[
    "-gdb-set mi-async on",
    // Non-stop mode reports no CUDA focus.
    "-gdb-set non-stop off",
    "-gdb-set confirm off",
    "-gdb-set pagination off",
    "-gdb-set width 0",
    "-gdb-set print pretty off",
    "-gdb-set print array off",
    "-gdb-set output-radix 10",
    "-gdb-set print object on",
    "-gdb-set print static-members off",
    "-gdb-set unwindonsignal on",
    "-gdb-set mem inaccessible-by-default off",
    "-gdb-set debuginfod enabled off",
    // Before 13.2 a pending breakpoint with a condition is otherwise dropped, with `^done`.
    "-gdb-set breakpoint conditional-pending on",
    // See `control::contexts`.
    "-gdb-set cuda context_events on",
    // See `process::signals`.
    r#"-interpreter-exec console "handle SIGSTOP stop print nopass""#,
    "-enable-pretty-printing",
    r#"-interpreter-exec console "maint set internal-error corefile no""#,
];

pub struct Start {
    prepared: Prepared,
    reporter: Reporter,
    /// It outlives the conversation: the debugger needs its folder until it has ended.
    gdb: Option<Rc<Gdb>>,
    /// Of cuda-gdb. Plain gdb has none.
    version: Option<Version>,
}

impl Start {
    pub fn new(prepared: Prepared, reporter: Reporter) -> Self {
        Self {
            prepared,
            reporter,
            gdb: None,
            version: None,
        }
    }

    /// Sets the debugger up, and learns which one it is.
    pub async fn greet(&mut self, connection: Rc<Connection>) -> Result<Rc<Gdb>> {
        for &setting in SETTINGS {
            drop(connection.send(setting));
        }
        let version = connection.send("-gdb-version");
        let probe = connection.send("-info-gdb-mi-command cuda-focus-query");
        let (version, probe) = (version.await?.console, probe.await?.fields);
        let sees_gpu = probe.child("command").and_then(|it| it.text("exists")) == Some("true");
        let Prepared {
            host, kind, setup, ..
        } = &self.prepared;
        let debugger = short_version(&version, sees_gpu);
        self.version = Version::find_in(&debugger).filter(|_| sees_gpu);
        if let Some(warning) = self.version.and_then(Version::debugger_warning) {
            self.reporter.note(warning);
        }
        if *kind == Kind::Dump && !sees_gpu && !setup.plan.is_host_core {
            return Err(Error::Refused(format!(
                "Only cuda-gdb opens GPU core dumps, and this is {debugger}. \
                 `warpscope doctor` says how to get it."
            )));
        }
        self.reporter.send(Event::Ready(Box::new(Info {
            host: host.clone(),
            kind: *kind,
            debugger,
            sees_gpu,
            file: match &setup.plan.target {
                Target::Dump(dump) if !setup.plan.is_host_core => Some(dump.clone()),
                _ => setup.plan.program.clone(),
            },
            terminal: self.prepared.terminal.clone(),
        })));
        let (host, reporter) = (host.clone(), self.reporter.clone());
        let scratch = self.prepared.scratch.take().ok_or(Error::Gone)?;
        let terminal = self.prepared.terminal.clone();
        let gdb = Gdb::new(connection, host, scratch, terminal, reporter, sees_gpu);
        Ok(self.gdb.insert(Rc::new(gdb)).clone())
    }

    pub fn processes(&self) -> Processes {
        let Prepared {
            host,
            link,
            setup,
            kind,
            ..
        } = &self.prepared;
        let location = match (&setup.plan.target, link.as_ref().and_then(|it| it.host())) {
            (Target::Launch | Target::Attach(_), _) => Location::BesideDebugger(host.clone()),
            (Target::Server(server), Some(target)) if !server.qnx => {
                Location::Target(target.clone())
            }
            _ => Location::OutOfReach,
        };
        Processes::new(location, *kind == Kind::Attached)
    }

    pub async fn begin(&mut self, control: &mut Control) -> Result<()> {
        let gdb = &control.gdb();
        configure(gdb, &self.prepared.setup.plan).await?;
        let plan = &mut self.prepared.setup.plan;
        let later = run_early_commands(gdb, &plan.early_commands).await?;
        plan.setup_commands.splice(..0, later);
        let (plan, stops) = (&self.prepared.setup.plan, &self.prepared.setup.stops);
        control.set_quiet_api_errors(plan.on_api_error.filter(|&it| it != OnApiError::Stop));
        if matches!(plan.target, Target::Launch | Target::Attach(_)) {
            gdb.last_picture.start_counting();
        }
        match &plan.target {
            Target::Launch => {
                self.load_program(gdb).await?;
                run_setup_commands(gdb, &plan.setup_commands).await?;
                self.reporter.progress("Starting the program");
                let entry = plan.stop_at_entry;
                control.launch(stops.clone(), entry, "-exec-run").await
            }
            Target::Attach(pid) => {
                let pid = pid.ok_or(Error::Missing("process"))?;
                drop(gdb.send(signals::pass_ordinary_command()));
                run_setup_commands(gdb, &plan.setup_commands).await?;
                self.reporter.progress("Attaching");
                // `-target-attach` and a typed `attach` crash cuda-gdb 13.0, and the process
                // dies with it. The same command read from a file works.
                let script = gdb.scratch.path().join(ATTACH_SCRIPT);
                let source = mi::console(&format!("source {}", text(&script)?));
                // From 13.2 on it is the file that never returns, unless the process uses CUDA.
                let command = match self.version >= Some(Version(13, 2)) {
                    true => format!("-target-attach {pid}"),
                    false => source,
                };
                control.attach(pid, stops.clone(), command).await
            }
            Target::Dump(_) if plan.is_host_core => {
                if let Some(program) = &plan.program {
                    load_symbols(gdb, text(program)?).await?;
                }
                run_setup_commands(gdb, &plan.setup_commands).await?;
                self.reporter.progress("Reading the core file");
                let opened = gdb.send(format!("-target-select core {STAGED_DUMP}")).await;
                let opened = opened.map_err(|error| error.during("Cannot read the core file"));
                control.show_host_core(&opened?).await
            }
            Target::Dump(_) => {
                run_setup_commands(gdb, &plan.setup_commands).await?;
                self.reporter.progress("Reading the dump");
                let opened = gdb
                    .send(format!("-target-select cudacore {STAGED_DUMP}"))
                    .await;
                let opened = opened.map_err(|error| error.during("cuda-gdb cannot read the dump"));
                control.show_dump(&opened?).await
            }
            Target::Server(settings) => {
                let link = self
                    .prepared
                    .link
                    .as_ref()
                    .ok_or(Error::Missing("server"))?;
                link.begin(control, &self.prepared.setup, settings).await
            }
        }
    }

    async fn load_program(&self, gdb: &Gdb) -> Result<()> {
        let plan = &self.prepared.setup.plan;
        let program = text(plan.program.as_deref().ok_or(Error::Missing("program"))?)?;
        load_symbols(gdb, program).await?;
        let arguments = shell_text(&plan.arguments);
        let mut lines = vec![match gdb_leaves_unquoted(program) {
            // The comment sign hides gdb's own spelling of the path from the shell.
            true => format!(
                r#"set exec-wrapper /bin/sh -c 'exec "$0" "$@"' {} {arguments} #"#,
                shell_quote(program)
            ),
            false => format!("set args {arguments}"),
        }];
        // They may have set the arguments.
        lines.retain(|line| line != "set args " || plan.early_commands.is_empty());
        if let Some(terminal) = &self.prepared.terminal {
            lines.push(format!("set inferior-tty {}", text(terminal.device())?));
        }
        if let Some(shell) = &self.prepared.replaced_shell {
            lines.push(format!("set environment SHELL={shell}"));
        }
        // gdb describes its own terminal in these, and the program has another.
        let is_planned = |name| plan.environment.iter().any(|change| change.name == name);
        for name in ["LINES", "COLUMNS"]
            .into_iter()
            .filter(|&it| !is_planned(it))
        {
            lines.push(format!("unset environment {name}"));
        }
        if !is_planned("TERM") {
            lines.push("set environment TERM=xterm-256color".into());
        }
        let replies: Vec<_> = lines
            .iter()
            .map(|line| gdb.send(mi::console(line)))
            .collect();
        futures_util::future::try_join_all(replies).await.map(drop)
    }

    /// Adds the remedy to a failed attach. The debugger must have ended, or it is the tracer found.
    pub fn explain(&self, error: Error) -> Error {
        let Prepared { host, setup, .. } = &self.prepared;
        let message = error.to_string();
        let is_refusal = message.starts_with(CANNOT_ATTACH);
        let explained = is_refusal.then(|| (setup.explain_refusal)(host, &setup.plan, &message));
        explained.flatten().map_or(error, Error::Refused)
    }

    pub fn stop_reading(&self) {
        if let Some(gdb) = &self.gdb {
            gdb.stop.set(None);
        }
    }

    /// Called once the debugger has ended.
    pub fn finish(self) {
        if let Some(terminal) = &self.prepared.terminal {
            terminal.drain();
        }
    }
}

/// gdb quotes the program's path for the shell only if it holds one of a few characters,
/// and a backquote or a `|` is not among them.
fn gdb_leaves_unquoted(program: &str) -> bool {
    !program.contains(|c| "'!\"()$&;<> \n\t".contains(c))
        && program.contains(|c| "`|\\*?[{".contains(c))
}

async fn configure(gdb: &Gdb, plan: &Plan) -> Result<()> {
    if let Some(sysroot) = &plan.sysroot {
        gdb.send(mi::console(&format!("set sysroot {}", text(sysroot)?)))
            .await?;
    }
    if !plan.library_search_path.is_empty() {
        let folders: Result<Vec<_>> = plan.library_search_path.iter().map(|it| text(it)).collect();
        let line = format!("set solib-search-path {}", folders?.join(":"));
        gdb.send(mi::console(&line)).await?;
    }
    Ok(())
}

/// "cuda-gdb 13.2" or "gdb 13.1", from the banner.
fn short_version(banner: &str, sees_gpu: bool) -> String {
    let is_number = |word: &&str| word.contains('.') && word.starts_with(|c: char| c.is_numeric());
    let mut lines = banner.lines();
    let number = lines.find_map(|line| line.split_whitespace().rfind(is_number));
    let name = if sees_gpu { "cuda-gdb" } else { "gdb" };
    format!("{name} {}", number.unwrap_or_default())
        .trim_end()
        .to_owned()
}
