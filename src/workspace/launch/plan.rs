//! The keys that all kinds of configuration share.

use std::path::PathBuf;

use super::{arguments, server};
use crate::host::Host;
use crate::model::{
    Arguments, AutostartMode, ELF_HEAD_BYTES, Machine, OnApiError, PipeTransport, Plan, Recording,
    SetupCommand, Target, is_host_core,
};
use crate::workspace::configuration::{DEBUGGER, Kind};
use crate::workspace::fields::Fields;
use crate::workspace::jsonc::{FileError, FileResult};
use crate::workspace::layers::whole_number;
use crate::workspace::{Question, Step, TaskError, decode_text, disk, env_file};

/// A configuration with its variables resolved, as far as they can be yet.
#[derive(Debug, Default)]
pub struct Launch {
    pub plan: Plan,
    /// A compound's, as they are before its own task has run. Each is resolved again to start it.
    pub members: Vec<Launch>,
    /// `args`, where it is a list, also one that goes to a shell.
    pub listed_arguments: Option<Vec<String>>,
    /// From `sourceFileMap`: a folder as the debugger names it, and the same one here.
    pub source_map: Vec<(PathBuf, PathBuf)>,
    pub warnings: Vec<String>,
    /// To answer before anything runs. Resolve again with the answers.
    pub questions: Vec<Question>,
    /// To run before CMake's variables have values. Resolve again afterwards.
    pub configure: Vec<Step>,
    pub before: Vec<Step>,
    pub after: Vec<Step>,
    /// Why `before` or `after` lacks its task. The user can still start without it.
    pub task_error: Option<TaskError>,
    /// Stops the start, unless `before` writes the file.
    pub env_file_error: Option<FileError>,
}

pub(super) fn read(fields: &Fields, kind: Kind, is_cppdbg: bool) -> FileResult<Launch> {
    let resolver = fields.resolver;
    fields.choice("request", &[("launch", ()), ("attach", ())])?;
    for key in [
        "linux",
        "target",
        "autostart",
        "imageAndSymbols",
        "pipeTransport",
    ] {
        if let Some(node) = fields.layers.node(key).filter(|node| !node.is_object()) {
            return Err(node.expected(&format!("an object for \"{key}\"")));
        }
    }
    let machine = machine(fields)?;
    let is_local = machine == Machine::Local;
    let path = |text: String| match is_local {
        true => resolver.path(&text),
        false => text.into(),
    };
    let target = match (kind, fields.text("coreDumpPath")?) {
        (Kind::Launch, Some(dump)) => Target::Dump(path(dump)),
        (Kind::Launch, None) => Target::Launch,
        (Kind::Attach, _) => Target::Attach(process_id(fields)?),
        _ => Target::Server(Box::new(server::read(fields, kind == Kind::Qnx)?)),
    };
    let runs_here = is_local
        && match &target {
            Target::Server(server) => {
                (server.autostart.as_ref()).is_some_and(|start| start.mode == AutostartMode::Local)
            }
            _ => true,
        };
    let starts = kind != Kind::Attach;
    let cwd = match runs_here {
        _ if !starts => None,
        true => (fields.path("cwd")?).or_else(|| Some(resolver.project.folder().to_owned())),
        false => fields.text("cwd")?.map(PathBuf::from),
    };
    let program = fields.text("program")?.map(|text| match is_local {
        true => find_program(fields, &text, cwd.as_ref()),
        false => text.into(),
    });
    if program.is_none() && starts && !matches!(target, Target::Dump(_)) {
        resolver.warn("\"program\" is not set".to_owned());
    }
    let debugger = (fields.text(DEBUGGER)?)
        .or_else(|| (kind == Kind::Qnx).then(|| "cuda-qnx-gdb".to_owned()))
        // A bare name is looked for on PATH.
        .map(|text| {
            if text.contains('/') {
                path(text)
            } else {
                text.into()
            }
        });
    let sysroot = fields.text("sysroot")?.map(|text| {
        match text.starts_with("target:") || text.starts_with("remote:") {
            true => text.into(),
            false => path(text),
        }
    });
    if kind == Kind::Qnx && sysroot.is_none() {
        resolver.warn("a QNX configuration needs \"sysroot\"".to_owned());
    }
    let libraries = fields.lines("additionalSOLibSearchPath")?;
    let libraries = libraries
        .iter()
        .flat_map(|text| match resolver.is_open(text) {
            true => vec![text.as_str()],
            false => text
                .split([':', ';'])
                .filter(|part| !part.is_empty())
                .collect(),
        });
    let on_api_error = OnApiError::ALL.map(|it| (it.name(), it));
    let head = match &target {
        Target::Dump(dump) if is_local => Host::local().read_head(dump, ELF_HEAD_BYTES).ok(),
        _ => None,
    };
    let is_host_core = head.is_some_and(|head| is_host_core(&head));
    if let Some(node) =
        (fields.layers.node("coreDumpPath")).filter(|_| is_host_core && program.is_none())
    {
        return Err(node.error("this is a core file of the host: set \"program\" to what wrote it"));
    }
    let (early, late): (&[_], &[_]) = match is_cppdbg {
        true => (&["setupCommands"], &["initCommands"]),
        false => (&[], &["initCommands", "setupCommands"]),
    };
    let plan = Plan {
        is_host_core,
        target,
        machine,
        program,
        arguments: match starts {
            true => arguments::read(fields, is_cppdbg)?,
            false => Arguments::default(),
        },
        cwd,
        environment: [
            fields.environment("environment")?,
            fields.environment("env")?,
        ]
        .concat(),
        debugger,
        debugger_arguments: fields.split_words("miDebuggerArgs")?,
        early_commands: setup_commands(fields, early)?,
        setup_commands: setup_commands(fields, late)?,
        stop_at_entry: starts && fields.is_on("stopAtEntry")?,
        break_on_launch: fields.is_on("breakOnLaunch")?,
        recording: match (fields.flag("record")?, fields.is_on("guard")?) {
            (Some(false), _) => Recording::Off,
            (_, true) => Recording::Guarded,
            _ => Recording::On,
        },
        on_api_error: fields.choice("onAPIError", &on_api_error)?,
        sysroot,
        library_search_path: libraries.map(|text| path(text.to_owned())).collect(),
        log_file: fields.path("logFile")?,
        verbose_logging: fields.is_on("verboseLogging")?,
        pre_launch_task: fields.text("preLaunchTask")?,
        post_debug_task: fields.text("postDebugTask")?,
        ..Plan::default()
    };
    let mut launch = Launch {
        plan,
        listed_arguments: starts
            .then(|| arguments::listed(fields))
            .transpose()?
            .flatten(),
        source_map: source_map(fields)?,
        ..Launch::default()
    };
    if starts {
        add_env_file(fields, &mut launch, is_cppdbg)?;
    }
    Ok(launch)
}

/// A relative program is in the project, else in the working folder, else on PATH.
fn find_program(fields: &Fields, text: &str, cwd: Option<&PathBuf>) -> PathBuf {
    let in_project = fields.resolver.path(text);
    if in_project.is_file() {
        return in_project;
    }
    let in_cwd = cwd
        .map(|cwd| disk::absolute(cwd, text))
        .filter(|file| file.is_file());
    // A program that is not built yet can have the name of a system's, such as `sort`.
    let may_be_built = fields.layers.node("preLaunchTask").is_some() && !text.starts_with("python");
    let on_path = || (!may_be_built && !text.contains('/')).then(|| which::which(text).ok())?;
    in_cwd.or_else(on_path).unwrap_or(in_project)
}

fn process_id(fields: &Fields) -> FileResult<Option<u32>> {
    let is_picker = |text: &str| {
        let text = text.trim();
        text.starts_with("${command:") && text.contains("pick") && text.ends_with("Process}")
    };
    if fields.layers.raw("processId").is_some_and(is_picker) {
        return Ok(None);
    }
    fields.parsed("processId", "a process id", |text| {
        let number = text.split(':').next()?;
        whole_number::<i32>(number)?
            .try_into()
            .ok()
            .filter(|&pid| pid > 0)
    })
}

fn machine(fields: &Fields) -> FileResult<Machine> {
    let pipe = Fields::of(fields.layers.all("pipeTransport"), fields.resolver);
    let Some(program) = pipe.text("pipeProgram")? else {
        // Running here what was meant for a container would be a bad surprise.
        return match pipe.layers.items("pipeArgs").first() {
            Some(node) => Err(node.error("\"pipeTransport\" has no \"pipeProgram\"")),
            None => Ok(Machine::Local),
        };
    };
    let folder = fields.resolver.project.folder();
    Ok(Machine::Pipe(PipeTransport {
        program,
        arguments: pipe.words("pipeArgs")?,
        cwd: pipe.path("pipeCwd")?.or_else(|| Some(folder.to_owned())),
        environment: pipe.environment("pipeEnv")?,
        quote_arguments: pipe.flag("quoteArgs")?,
    }))
}

fn setup_commands(fields: &Fields, keys: &[&str]) -> FileResult<Vec<SetupCommand>> {
    let mut commands = Vec::new();
    for item in keys.iter().flat_map(|key| fields.layers.items(key)) {
        let command = Fields::of([item], fields.resolver);
        let text = match item.is_object() {
            true => command.text("text")?.unwrap_or_default(),
            false => fields.resolver.text(item)?,
        };
        if !text.trim().is_empty() {
            commands.push(SetupCommand {
                text,
                ignore_failures: command.is_on("ignoreFailures")?,
            });
        }
    }
    Ok(commands)
}

fn source_map(fields: &Fields) -> FileResult<Vec<(PathBuf, PathBuf)>> {
    let entries = fields
        .layers
        .node("sourceFileMap")
        .map_or(&[][..], |map| map.entries());
    let mut pairs = Vec::new();
    for (key, value) in entries {
        let there = fields.resolver.text(&value.with_text(key))?;
        let here = fields
            .resolver
            .text(value.get("editorPath").unwrap_or(value))?;
        pairs.push((there.into(), fields.resolver.path(&here)));
    }
    Ok(pairs)
}

fn add_env_file(fields: &Fields, launch: &mut Launch, is_cppdbg: bool) -> FileResult<()> {
    let (Some(node), Some(file)) = (fields.layers.node("envFile"), fields.path("envFile")?) else {
        return Ok(());
    };
    let name = disk::text_of(&file);
    if fields.resolver.is_open(&name) {
        return Ok(());
    }
    let cause = match disk::read(&file) {
        Ok(Some(bytes)) => {
            let (changes, bad_lines) = env_file::parse(&decode_text(&bytes), is_cppdbg);
            launch.plan.environment.extend(changes);
            for line in bad_lines.iter().take(100) {
                let warning =
                    format!("{name}:{line}: ignored: expected NAME=value or unset NAME, in UTF-8");
                fields.resolver.warn(warning);
            }
            return Ok(());
        }
        Ok(None) => format!("the envFile {name} does not exist: create it, or remove the key"),
        Err(error) => format!("cannot read the envFile {name}: {error}"),
    };
    launch.env_file_error = Some(node.error(cause));
    Ok(())
}
