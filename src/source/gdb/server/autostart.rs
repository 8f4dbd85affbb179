//! The blocking part of starting a server: reach the target, upload, and check the files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::host::{Cancel, Host, RemoteProgram, Spawn, Terminal, Uploaded, shell_quote};
use crate::model::{Autostart, AutostartMode, EnvChange, Machine, Server};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::messages::{ConsoleKind, Reporter, Setup};
use crate::source::gdb::program::{check_program, locate, shell_text, text};

/// A login without a terminal rarely has the toolkit on its `PATH`.
const TOOLKIT_FOLDER: &str = "/usr/local/cuda/bin";
const START_VARIABLE: &str = "WARPSCOPE_START";

pub struct Autostarted {
    pub target: Host,
    pub is_beside_debugger: bool,
    pub route: Route,
    pub terminal: Option<Arc<Terminal>>,
    /// Where the debugger uploads a QNX program.
    pub folder: Option<PathBuf>,
}

pub enum Route {
    /// The debugger runs this script, and talks to the server through it.
    Stdio {
        script: String,
        _running: RemoteProgram,
    },
    Port(Spawn),
}

pub struct Context<'a> {
    /// The debugger's machine.
    pub here: &'a Host,
    pub setup: &'a Setup,
    pub server: &'a Server,
    pub debugger: &'a Path,
    pub cancel: &'a Cancel,
    pub reporter: &'a Reporter,
}

impl Context<'_> {
    pub fn prepare(&self, autostart: &Autostart) -> Result<Autostarted> {
        let server = self.server;
        let is_local = autostart.mode == AutostartMode::Local;
        let has_own_connect =
            !server.connect_commands.is_empty() || !server.target_parameters.is_empty();
        if !self.here.is_local() && (!is_local || has_own_connect) {
            return Err(Error::refused(
                "With the debugger on another machine, a server can only be started there: in \
                 \"local\" mode, and without connect commands or parameters.",
            ));
        }
        let target = match is_local {
            true => self.here.clone(),
            false => {
                let host = &autostart.login.host;
                self.reporter.progress(format!("Connecting to {host}"));
                let machine = Machine::Ssh(autostart.login.clone());
                Host::connect(&machine, &self.setup.prompts, self.cancel)?
            }
        };
        match server.qnx {
            true => self.qnx(target, autostart),
            false => self.linux(target, autostart, has_own_connect),
        }
    }

    fn qnx(&self, target: Host, autostart: &Autostart) -> Result<Autostarted> {
        let folder = upload_folder(&target, autostart)?;
        let program = match autostart.mode {
            AutostartMode::QnxRemoteUpload => {
                let local = autostart.local_server_path.as_deref();
                let local = local.ok_or_else(|| needs("autostart.localCudaGdbServerPath"))?;
                self.upload(&target, local, &folder)?
            }
            _ => self.find_server(&target, &folder, autostart)?,
        };
        let spawn = Spawn {
            cwd: Some(folder.clone()),
            // The program inherits them.
            environment: [
                &self.setup.plan.environment[..],
                &autostart.server_environment,
            ]
            .concat(),
            ..Spawn::new(program).arg(self.server.port.to_string())
        };
        Ok(Autostarted {
            target,
            is_beside_debugger: false,
            route: Route::Port(spawn),
            terminal: None,
            folder: Some(folder),
        })
    }

    fn linux(&self, target: Host, autostart: &Autostart, on_port: bool) -> Result<Autostarted> {
        let is_beside_debugger = autostart.mode == AutostartMode::Local;
        let beside = match is_beside_debugger {
            true => self.debugger.parent(),
            false => None,
        };
        let first = beside.unwrap_or(Path::new(TOOLKIT_FOLDER));
        let server = self.find_server(&target, first, autostart)?;
        let cwd = self.working_directory(&target, is_beside_debugger)?;
        let program = self.place_program(&target, autostart, cwd.as_deref())?;
        let on_output = self.setup.on_output.clone();
        let terminal = target.open_terminal(move |bytes| on_output(bytes))?;

        // The server sees the program's variables too: both must agree on TMPDIR and the GPUs.
        let mut environment = vec![EnvChange::set("TERM", "xterm-256color")];
        environment.extend_from_slice(&self.setup.plan.environment);
        environment.extend_from_slice(&autostart.server_environment);
        let start = self.start_script(&target, &program, &terminal, &environment)?;
        environment.push(EnvChange::set("SHELL", "/bin/sh"));
        environment.push(EnvChange::set(START_VARIABLE, start));
        let comm = match on_port {
            true => format!("127.0.0.1:{}", self.server.port),
            false => "-".to_owned(),
        };
        // Without `--once`, a server whose debugger has gone spins for ever. The wrapper names
        // the program, so its path here is a dummy: the server would quote it wrongly.
        let wrapper = format!("\"${START_VARIABLE}\"");
        let spawn = Spawn {
            cwd,
            environment,
            ..Spawn::new(server)
                .args(["--once", "--wrapper", "/bin/sh", "-c", &wrapper, "--"])
                .args([&comm, "program"])
        };
        let route = if on_port {
            Route::Port(spawn)
        } else {
            let starter = if is_beside_debugger {
                &Host::local()
            } else {
                &target
            };
            let (script, _running) = starter.script(&spawn);
            Route::Stdio { script, _running }
        };
        Ok(Autostarted {
            target,
            is_beside_debugger,
            route,
            terminal: Some(Arc::new(terminal)),
            folder: None,
        })
    }

    /// The server runs this as its wrapper. Left to itself it gives the program no input, mixes
    /// the output with its own, and escapes shell text such as `< file`.
    fn start_script(
        &self,
        target: &Host,
        program: &Path,
        terminal: &Terminal,
        environment: &[EnvChange],
    ) -> Result<String> {
        let planned = environment.iter().rfind(|change| change.name == "SHELL");
        let shell = match planned.map_or_else(|| target.env("SHELL"), |it| it.value.clone()) {
            Some(shell) => format!("SHELL={}", shell_quote(&shell)),
            None => "unset SHELL".to_owned(),
        };
        let device = shell_quote(text(terminal.device())?);
        Ok(format!(
            "unset {START_VARIABLE}; {shell}; exec <>{device} >&0 2>&0\nexec {} {}",
            shell_quote(text(program)?),
            shell_text(&self.setup.plan.arguments),
        ))
    }

    /// A bare name is looked for in `folder` and on `PATH`. Beside the debugger, `folder` comes
    /// first, since the versions must match.
    fn find_server(&self, target: &Host, folder: &Path, autostart: &Autostart) -> Result<PathBuf> {
        let name = &self.server.path;
        let mut candidates = vec![name.clone()];
        if !name.contains('/') {
            let index = usize::from(autostart.mode != AutostartMode::Local);
            candidates.insert(index, text(&folder.join(name))?.to_owned());
        }
        if let Some(found) = candidates.iter().find_map(|name| target.which(name)) {
            return Ok(found);
        }
        // The server's own PATH may have it.
        let variables = &autostart.server_environment;
        if !name.contains('/') && variables.iter().any(|change| change.name == "PATH") {
            return Ok(name.into());
        }
        target.check()?;
        Err(Error::Refused(format!(
            "There is no {name} on {}. Install the one of cuda-gdb's version, or give its path \
             as \"server\".",
            target.label()
        )))
    }

    fn working_directory(&self, target: &Host, is_here: bool) -> Result<Option<PathBuf>> {
        let Some(cwd) = &self.setup.plan.cwd else {
            return Ok(None);
        };
        let cwd = target.absolute(cwd);
        let is_folder = |host: &Host| host.info(&cwd).is_ok_and(|info| info.is_folder);
        if is_folder(target) {
            return Ok(Some(cwd));
        }
        let problem = format!(
            "The working directory {} does not exist on {}",
            cwd.display(),
            target.label()
        );
        // Nsight ignores a remote `cwd`, so working files have `${workspaceFolder}` there.
        if is_here || !is_folder(self.here) {
            return Err(Error::Refused(format!("{problem}.")));
        }
        let note = format!("{problem}, so the program runs in the home folder.");
        self.reporter.note(note);
        Ok(None)
    }

    /// The program's full path on the target.
    fn place_program(
        &self,
        target: &Host,
        autostart: &Autostart,
        cwd: Option<&Path>,
    ) -> Result<PathBuf> {
        let local = || (self.setup.plan.program.as_deref()).ok_or_else(|| needs("program"));
        let named = match autostart.mode {
            AutostartMode::LinuxRemoteUpload => {
                // Before the upload, which can be long.
                check_architecture(self.here, local()?, target)?;
                self.upload(target, local()?, &upload_folder(target, autostart)?)?
            }
            AutostartMode::LinuxRemote => {
                let named = autostart.remote_executable.as_deref();
                let named = named.ok_or_else(|| needs("autostart.remoteExecutable"))?;
                PathBuf::from(named)
            }
            _ => local()?.to_owned(),
        };
        let program = locate(target, &named, cwd);
        let attempt = format!("Cannot run {} on {}", program.display(), target.label());
        check_program(target, &program).map_err(|error| error.during(attempt))?;
        if autostart.mode == AutostartMode::LinuxRemote {
            check_architecture(target, &program, target)?;
            if let Ok(local) = local() {
                check_same_build(self.here, local, target, &program)?;
            }
        }
        Ok(program)
    }

    fn upload(&self, target: &Host, source: &Path, folder: &Path) -> Result<PathBuf> {
        let name = source.file_name().unwrap_or_default().display();
        let attempt = format!("Cannot upload {}", source.display());
        let info = match self.here.info(source) {
            Ok(info) if info.is_folder => Err(Error::refused("it is a folder.")),
            other => other.map_err(Error::from),
        };
        let total = info.map_err(|error| error.during(attempt))?.len;
        let megabytes = total as f64 / 1e6;
        let mut shown = None;
        let mut progress = |bytes: u64| {
            let percent = (bytes * 100 / total.max(1)).min(100);
            if shown.replace(percent) != Some(percent) {
                let text = format!("Uploading {name}: {percent}% of {megabytes:.1} MB");
                self.reporter.progress(text);
            }
        };
        progress(0);
        let (path, how) = target.upload(source, folder, self.cancel, &mut progress)?;
        let place = format!("{}:{}", target.label(), path.display());
        let line = match how {
            Uploaded::Unchanged => format!("{place} is up to date.\n"),
            Uploaded::ByRsync => format!("Uploaded {place} with rsync.\n"),
            Uploaded::BySftp => format!("Uploaded {place} with SFTP.\n"),
        };
        self.reporter.say(ConsoleKind::Debugger, line);
        Ok(path)
    }
}

fn needs(key: &str) -> Error {
    Error::Refused(format!("This autostart mode needs \"{key}\"."))
}

fn upload_folder(target: &Host, autostart: &Autostart) -> Result<PathBuf> {
    let wanted = autostart.remote_upload_path.as_deref();
    Ok(target.upload_folder(wanted)?)
}

/// Building for the desk and running on a Jetson is an easy slip, and its own error is obscure.
fn check_architecture(owner: &Host, program: &Path, target: &Host) -> Result<()> {
    let architecture = |host: &Host, path: &Path| match host.read_head(path, 20).ok()?[..] {
        [0x7f, b'E', b'L', b'F', .., 62, 0] => Some("x86-64"),
        [0x7f, b'E', b'L', b'F', .., 183, 0] => Some("aarch64"),
        _ => None,
    };
    let shell = Path::new("/bin/sh");
    match (architecture(owner, program), architecture(target, shell)) {
        (Some(built), Some(wanted)) if built != wanted => Err(Error::Refused(format!(
            "{} is built for {built}, and {} is {wanted}. Build it for the target.",
            program.display(),
            target.label()
        ))),
        _ => Ok(()),
    }
}

/// With the symbols of another build, every value would be wrong.
fn check_same_build(here: &Host, local: &Path, target: &Host, remote: &Path) -> Result<()> {
    // The header of a build id's note, after the lengths. Linkers put it in the first page.
    const NOTE: &[u8] = b"\x03\0\0\0GNU\0";
    let build_id = |host: &Host, path| {
        let head = host.read_head(path, 4096).ok()?;
        let start = head.windows(NOTE.len()).position(|bytes| bytes == NOTE)? + NOTE.len();
        head[start..].first_chunk::<8>().copied()
    };
    match (build_id(here, local), build_id(target, remote)) {
        (Some(ours), Some(theirs)) if ours != theirs => Err(Error::Refused(format!(
            "{} on {} is not the same build as {}. Copy it again, or use the mode \
             linux-remote-upload.",
            remote.display(),
            target.label(),
            local.display()
        ))),
        _ => Ok(()),
    }
}
