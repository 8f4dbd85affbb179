//! Targets behind cuda-gdbserver, and the health of a session's links.

mod autostart;
mod commands;
mod health;
mod port;
mod qnx;

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use self::health::Health;

use self::autostart::{Autostarted, Route};
use self::commands::{address, console_lines, load_image, load_symbol_file, run_user_lines};
use self::port::Listening;
use super::control::{Control, run_setup_commands, user_command};
use super::error::{Error, Result};
use super::focus::Gdb;
use super::messages::{OnOutput, Reporter, Setup};
use super::program::{load_symbols, text};
use crate::host::{Cancel, Host, Spawn, Terminal};
use crate::model::{EnvChange, Server};
use crate::source::gdb::mi::Stream;

/// In the debugger's scratch folder: what it runs to get a server on stdio, and what that prints.
const SERVER_SCRIPT: &str = "server.sh";
const SERVER_LOG: &str = "server.log";
const OTHER_BUILD: &str = "The server's program is not the same build as \"program\". \
    Unless the console shows that its symbols were loaded instead, values will be wrong.";
const CONTINUE: &str = "-exec-continue";
const STDIO_READY: &str = "Remote debugging using stdio";

/// What a server session holds on to. It is dropped after the debugger has ended.
pub struct Link {
    started: Option<Autostarted>,
    /// A QNX sysroot's folders, which all may hold libraries.
    library_folders: Vec<PathBuf>,
    listening: OnceCell<Listening>,
    cancel: Cancel,
    /// Set when a server that was connected has gone.
    hung_up: Arc<AtomicBool>,
}

impl Link {
    /// The blocking work: reach the target, check it, and upload.
    pub fn prepare(
        host: &Host,
        setup: &Setup,
        server: &Server,
        debugger: &mut Spawn,
        cancel: &Cancel,
        reporter: &Reporter,
    ) -> Result<Self> {
        let plan = &setup.plan;
        let mut library_folders = Vec::new();
        if server.qnx {
            let sysroot = qnx::sysroot(plan)?;
            library_folders = qnx::library_folders(host, sysroot)?;
            if host.env("QNX_TARGET").is_none() {
                let change = EnvChange::set("QNX_TARGET", text(sysroot)?);
                debugger.environment.insert(0, change);
            }
        }
        let context = autostart::Context {
            here: host,
            setup,
            server,
            debugger: &debugger.program,
            cancel,
            reporter,
        };
        let started = server.autostart.as_ref().map(|it| context.prepare(it));
        Ok(Self {
            started: started.transpose()?,
            library_folders,
            listening: OnceCell::new(),
            cancel: cancel.clone(),
            hung_up: Arc::default(),
        })
    }

    /// The program's terminal, where we start the program.
    pub fn terminal(&self) -> Option<Arc<Terminal>> {
        self.started.as_ref()?.terminal.clone()
    }

    /// The machine of a server that we start.
    pub fn host(&self) -> Option<&Host> {
        Some(&self.started.as_ref()?.target)
    }

    pub async fn begin(&self, control: &mut Control, setup: &Setup, server: &Server) -> Result<()> {
        let gdb = &control.gdb();
        let plan = &setup.plan;
        let seconds = server.startup_limit.as_secs().max(1);
        let mut settings = vec![format!("set tcp connect-timeout {seconds}")];
        if let Some(started) = &self.started {
            // SSH notices a dead link. gdb's own two seconds are too few for a login or a GPU.
            settings.push("set remotetimeout 60".into());
            if started.is_beside_debugger && plan.sysroot.is_none() {
                settings.push("set sysroot /".into());
            }
        }
        console_lines(gdb, &settings).await?;
        let reporter = gdb.reporter.clone();
        gdb.on_complaint(Box::new(move |complaint| {
            if complaint.contains("Build ID mismatch") {
                reporter.note(OTHER_BUILD);
            }
        }));
        let start = match server.qnx {
            true => self.begin_qnx(gdb, setup, server).await?,
            false => self.begin_linux(gdb, setup, server).await?,
        };
        let hung_up = self.hung_up.clone();
        gdb.on_complaint(Box::new(move |complaint| {
            if is_hang_up(complaint) {
                hung_up.store(true, Ordering::Relaxed);
            }
        }));
        load_image(gdb, &server.image_and_symbols).await?;
        run_user_lines(gdb, &server.pre_run_commands).await?;
        route_output(gdb, server, setup.on_output.clone());
        gdb.reporter.progress("Starting the program");
        let stops = setup.stops.clone();
        match control.launch(stops, plan.stop_at_entry, start).await {
            // It was there when we connected.
            Err(_) if start == CONTINUE && control.has_lost_process() => Err(Error::ServerLost),
            launched => launched,
        }
    }

    /// Returns the command that lets the program go.
    async fn begin_linux(&self, gdb: &Gdb, setup: &Setup, server: &Server) -> Result<&'static str> {
        let plan = &setup.plan;
        // Without a local copy, gdb fetches the program from the server.
        if let Some(program) = &plan.program {
            let program = text(program)?;
            load_symbols(gdb, program).await?;
            console_lines(gdb, &[format!("set remote exec-file {program}")]).await?;
        }
        load_symbol_file(gdb, &server.image_and_symbols).await?;
        run_setup_commands(gdb, &plan.setup_commands).await?;
        self.connect(gdb, setup, server).await?;

        let groups = gdb.send("-list-thread-groups").await?.fields;
        let has_process = groups.items("groups").any(|it| it.text("pid").is_some());
        if self.started.is_none() && !has_pipe(server) {
            let notice = "The program's output goes to the terminal of its server.";
            (setup.on_output)(format!("\x1b[2m{notice}\x1b[0m\r\n").as_bytes());
        }
        if has_process {
            if self.started.is_none() && commands::has_arguments(plan) {
                gdb.reporter
                    .note("The server has started the program already, so \"args\" has no effect.");
            }
            return Ok(CONTINUE);
        }
        // A server started with `--multi` leaves the start to us.
        let mut lines = commands::program_settings(plan, "cwd")?;
        lines.extend(plan.environment.iter().map(commands::variable_setting));
        console_lines(gdb, &lines).await?;
        Ok("-exec-run")
    }

    async fn connect(&self, gdb: &Gdb, setup: &Setup, server: &Server) -> Result<()> {
        let kind = commands::target_type(server)?;
        let route = self.started.as_ref().map(|it| (&it.target, &it.route));
        let (wanted, actual) = match route {
            Some((_, Route::Stdio { script, .. })) => {
                return connect_to_stdio(gdb, server, kind, script).await;
            }
            Some((target, Route::Port(spawn))) => {
                gdb.reporter.progress("Starting the server");
                let listening = port::start(target, spawn, setup, &self.cancel, server).await?;
                let listening = self.listening.get_or_init(|| listening);
                let wanted = format!("{}:{}", server.host, server.port);
                (wanted, format!("127.0.0.1:{}", listening.port))
            }
            None => (address(server)?, address(server)?),
        };
        gdb.reporter.progress(format!("Connecting to {wanted}"));
        let redirect = |text: &String| port::redirect(text, server, &actual);
        let mut lines = Vec::new();
        if server.qnx || server.connect_commands.is_empty() {
            let parameters: Vec<_> = server.target_parameters.iter().map(redirect).collect();
            let parameters = Some(parameters.join(" ")).filter(|it| !it.is_empty());
            let parameters = parameters.as_ref().unwrap_or(&actual);
            lines.push(format!("-target-select {kind} {parameters}"));
        }
        lines.extend(server.connect_commands.iter().map(redirect));
        for line in lines {
            let sent = gdb.send_aloud(user_command(&line)?).await;
            sent.map_err(|error| self.explain(error, &wanted))?;
        }
        Ok(())
    }

    fn explain(&self, error: Error, address: &str) -> Error {
        let Error::Refused(cause) = &error else {
            return error;
        };
        let advice = if self.host().is_some_and(Host::forbids_tunnels) {
            "\nThe SSH server forbids tunnels: see AllowTcpForwarding in its sshd_config."
        } else if self.started.is_none() && !cause.contains("not compatible") {
            "\nCheck that the server is running there, and that no firewall is in the way."
        } else {
            ""
        };
        Error::Refused(format!("Cannot connect to {address}: {cause}{advice}"))
    }

    async fn begin_qnx(&self, gdb: &Gdb, setup: &Setup, server: &Server) -> Result<&'static str> {
        let plan = &setup.plan;
        let search_path = qnx::search_path(plan, &self.library_folders)?;
        console_lines(gdb, &[search_path]).await?;
        run_setup_commands(gdb, &plan.setup_commands).await?;
        self.connect(gdb, setup, server).await?;
        let folder = self.started.as_ref().and_then(|it| it.folder.as_deref());
        if self.started.is_none() && !plan.environment.is_empty() {
            let note = "A QNX program gets the environment of its server, not \"environment\".";
            gdb.reporter.note(note);
        }
        qnx::load_program(gdb, plan, server, folder).await?;
        Ok("-exec-run")
    }
}

/// A server on stdio opens no port. One on a port listens on every interface, with no login.
async fn connect_to_stdio(gdb: &Gdb, server: &Server, kind: &str, script: &str) -> Result<()> {
    gdb.reporter.progress("Starting the server");
    let [path, log] = [SERVER_SCRIPT, SERVER_LOG].map(|name| gdb.scratch.path().join(name));
    let quoted = |path| text(path).map(crate::host::shell_quote);
    // gdb stops reading the server's stderr at times, and drops it when the server fails.
    let script = format!("exec 2>{}\n{script}\n", quoted(&log)?);
    gdb.host.write(&path, script.as_bytes())?;
    let said = || {
        let bytes = gdb.host.read_head(&log, 4096).unwrap_or_default();
        String::from_utf8_lossy(&bytes).trim().to_owned()
    };
    let connected = gdb.send_aloud(format!(
        "-target-select {kind} | exec /bin/sh {}",
        quoted(&path)?
    ));
    // Once the server is up, fetching libraries from it may take any time.
    let never_ready = async {
        tokio::time::sleep(server.startup_limit).await;
        if said().contains(STDIO_READY) {
            std::future::pending::<()>().await;
        }
    };
    tokio::select! {
        connected = connected => match connected {
            Err(Error::Refused(cause)) if !cause.contains("not compatible") => {
                Err(Error::Refused(format!("The server did not start: {cause}\n{}", said())))
            }
            other => other.map(drop),
        },
        () = never_ready => Err(port::too_slow(server, &said())),
    }
}

/// Whether the user's own commands start a server on stdio.
fn has_pipe(server: &Server) -> bool {
    let mut texts = (server.connect_commands.iter()).chain(&server.target_parameters);
    texts.any(|text| text.contains('|'))
}

/// Where the program has no terminal of ours, its output can come through the debugger.
fn route_output(gdb: &Rc<Gdb>, server: &Server, on_output: OnOutput) {
    let (weak, has_pipe) = (Rc::downgrade(gdb), has_pipe(server));
    gdb.filter_output(Box::new(move |stream, text| {
        let is_running = weak.upgrade().is_some_and(|gdb| gdb.is_running());
        let is_output =
            stream == Stream::Target || (has_pipe && is_running && !text.starts_with("warning: "));
        if is_output {
            on_output(text.replace('\n', "\r\n").as_bytes());
        }
        is_output
    }));
}

/// Whether the debugger is saying that its server has gone.
fn is_hang_up(complaint: &str) -> bool {
    let starts = ["Remote connection closed", "Remote communication error"];
    starts.iter().any(|start| complaint.starts_with(start))
}
