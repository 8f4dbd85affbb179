//! Every key of a configuration: for the warnings about unknown ones, and for the editor's form.

use crate::model::{AutostartMode, OnApiError};
use crate::workspace::Kind;
use crate::workspace::jsonc::{FileError, Node};
use crate::workspace::layers::{Layers, nearest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Text,
    Number,
    File,
    Folder,
    Flag,
    Choice(&'static [&'static str]),
    /// The label of a task.
    Task,
    List,
    /// Shell text or a list.
    Arguments,
    Environment,
    /// `[{text, description, ignoreFailures}]`
    Commands,
}

#[derive(Debug)]
pub struct Key {
    /// Keys joined by dots.
    pub path: &'static str,
    /// The initials of the kinds that have it: Launch, Attach, Server, QNX.
    kinds: &'static str,
    pub shape: Shape,
    pub label: &'static str,
    /// What applies while it is not set, or an example.
    pub hint: &'static str,
}

impl Key {
    pub fn applies_to(&self, kind: Kind) -> bool {
        self.kinds.contains(match kind {
            Kind::Launch => 'L',
            Kind::Attach => 'A',
            Kind::Server => 'S',
            Kind::Qnx => 'Q',
        })
    }
}

const fn key(
    path: &'static str,
    kinds: &'static str,
    shape: Shape,
    label: &'static str,
    hint: &'static str,
) -> Key {
    Key {
        path,
        kinds,
        shape,
        label,
        hint,
    }
}

use Shape::*;

/// Under the headings of the form.
#[rustfmt::skip]
pub const KEYS: &[(&str, &[Key])] = &[
    ("Program", &[
        key("name", "LASQ", Text, "Name", ""),
        key("program", "LASQ", File, "Program", "for example, build/app"),
        key("processId", "A", Number, "Process", "pick one at each start"),
        key("args", "LSQ", Arguments, "Arguments", ""),
        key("cwd", "LSQ", Folder, "Working folder", "the project's folder"),
        key("environment", "LASQ", Environment, "Environment", ""),
        key("envFile", "LSQ", File, "Environment file", ""),
        key("preLaunchTask", "LASQ", Task, "Task before", ""),
        key("postDebugTask", "LASQ", Task, "Task after", ""),
        key("stopAtEntry", "LSQ", Flag, "Stop at main", ""),
        key("breakOnLaunch", "LASQ", Flag, "Stop at every kernel", ""),
        key("onAPIError", "LASQ", Choice(OnApiError::NAMES), "On an API error", ""),
        key("record", "L", Flag, "Record calls to CUDA", "true"),
        key("guard", "L", Flag, "Guard pages", ""),
    ]),
    ("Target", &[
        key("target.host", "SQ", Text, "Host", "localhost"),
        key("target.port", "SQ", Number, "Port", "2345, or 2346 for QNX"),
        key("target.server", "SQ", Text, "Server", "cuda-gdbserver"),
        key("autostart.mode", "SQ", Choice(AutostartMode::NAMES), "Start the server", ""),
        key("autostart.sshUsername", "SQ", Text, "SSH user", "from your SSH configuration"),
        key("autostart.sshPort", "SQ", Number, "SSH port", "from your SSH configuration"),
        key("autostart.sshKeyPath", "SQ", File, "SSH key", "from your SSH configuration"),
        key("autostart.sshConfigFile", "SQ", File, "SSH configuration", "~/.ssh/config"),
        key("autostart.remoteExecutable", "S", Text, "Program on the target", ""),
        key("autostart.remoteUploadPath", "SQ", Text, "Upload folder", "TMPDIR, else /tmp"),
        key("autostart.localCudaGdbServerPath", "Q", File, "Server to upload", ""),
        key("executableUploadPath", "Q", Text, "Upload the program to", ""),
        key("autostart.serverEnvironment", "SQ", Environment, "Server environment", ""),
    ]),
    ("Connection", &[
        key("target.type", "SQ", Text, "Target type", "remote"),
        key("target.parameters", "SQ", List, "Target parameters", ""),
        key("target.connectCommands", "SQ", List, "Connect commands", ""),
        key("target.serverPortRegExp", "SQ", Text, "Server's ready line", ""),
        key("target.serverStartupDelay", "SQ", Number, "Startup limit (ms)", "15000"),
        key("preRunCommands", "SQ", List, "Commands before running", ""),
        key("imageAndSymbols.symbolFileName", "SQ", File, "Symbol file", ""),
        key("imageAndSymbols.symbolOffset", "SQ", Text, "Symbol offset", ""),
        key("imageAndSymbols.imageFileName", "SQ", File, "Image file", ""),
        key("imageAndSymbols.imageOffset", "SQ", Text, "Image offset", ""),
    ]),
    ("Debugger", &[
        key("miDebuggerPath", "LASQ", File, "Debugger", "found on PATH or in a toolkit"),
        key("miDebuggerArgs", "LASQ", Arguments, "Debugger arguments", ""),
        key("initCommands", "LASQ", List, "Initial commands", ""),
        key("setupCommands", "LASQ", Commands, "Setup commands", ""),
        key("sysroot", "LASQ", Folder, "Sysroot", ""),
        key("additionalSOLibSearchPath", "LASQ", Text, "Library folders", "joined by :"),
        key("logFile", "LASQ", File, "Log file", ""),
        key("verboseLogging", "LASQ", Flag, "Verbose log", ""),
    ]),
    ("Debugger behind a command", &[
        key("pipeTransport.pipeProgram", "LA", Text, "Command", "for example, docker"),
        key("pipeTransport.pipeArgs", "LA", List, "Command arguments", ""),
        key("pipeTransport.pipeCwd", "LA", Folder, "Command folder", ""),
        key("pipeTransport.pipeEnv", "LA", Environment, "Command environment", ""),
        key("pipeTransport.debuggerPath", "LA", Text, "Debugger there", "cuda-gdb"),
    ]),
];

/// Other names of a key, which lose to it in this order.
pub(super) const ALIASES: &[(&str, &str)] = &[
    ("debuggerPath", "miDebuggerPath"),
    ("gdb", "miDebuggerPath"),
    ("arguments", "args"),
    ("server", "target.server"),
    ("env", "environment"),
];

/// Known, and not in the form. Most only steer VS Code's own window.
const OTHERS: &[&str] = &[
    "type",
    "request",
    "linux",
    "osx",
    "windows",
    "presentation",
    "console",
    "externalConsole",
    "internalConsoleOptions",
    "serverReadyAction",
    "suppressMultipleSessionWarning",
    "logging",
    "MIMode",
    "launchCompleteCommand",
    "targetArchitecture",
    "miDebuggerServerAddress",
    "postRemoteConnectCommands",
    "avoidWindowsConsoleRedirection",
    "filterStdout",
    "filterStderr",
    "showDisplayString",
    "visualizerFile",
    "symbolSearchPath",
    "symbolLoadInfo",
    "unknownBreakpointHandling",
    "debugServer",
    "port",
    "address",
    "testMode",
    "coreDumpPath",
    "sourceFileMap",
    "pipeTransport.quoteArgs",
    "pipeTransport.linux",
    "pipeTransport.osx",
    "pipeTransport.windows",
];

/// cppdbg's, which would change what runs.
const UNSUPPORTED: &[&str] = &[
    "customLaunchSetupCommands",
    "debugServerPath",
    "debugServerArgs",
    "serverStarted",
    "serverLaunchTimeout",
    "deploySteps",
    "stopAtConnect",
    "hardwareBreakpoints",
    "useExtendedRemote",
];

/// Other debuggers' words, which are too far from ours for spelling to find them.
const SYNONYMS: &[(&str, &str)] = &[
    ("pid", "processId"),
    ("executable", "program"),
    ("exe", "program"),
    ("workingDirectory", "cwd"),
    ("workingDir", "cwd"),
];

fn keys() -> impl Iterator<Item = &'static Key> {
    KEYS.iter().flat_map(|(_, keys)| *keys)
}

/// The keys that can stand in the object at `prefix`.
fn names_under(prefix: &str) -> impl Iterator<Item = &'static str> {
    let aliases = ALIASES.iter().map(|(alias, _)| *alias);
    let paths = keys()
        .map(|key| key.path)
        .chain(aliases)
        .chain(OTHERS.iter().copied());
    paths.filter_map(move |path| path.strip_prefix(prefix)?.split('.').next())
}

pub(super) fn warnings(layers: &Layers, kind: Kind) -> Vec<FileError> {
    let mut warnings = Vec::new();
    for object in layers.objects() {
        check(object, "", kind, &mut warnings);
    }
    warnings
}

fn check(object: &Node, prefix: &str, kind: Kind, warnings: &mut Vec<FileError>) {
    const MAX_WARNINGS: usize = 100;
    for (name, value) in object.entries() {
        if name.starts_with("//") || warnings.len() >= MAX_WARNINGS {
            continue;
        }
        let path = format!("{prefix}{name}");
        let alias = ALIASES.iter().find(|(alias, _)| *alias == path);
        let main = alias.map_or(path.as_str(), |(_, main)| main);
        let inner = format!("{path}.");
        if let Some(key) = keys().find(|key| key.path == main) {
            let is_set = object.get(name).is_some() && !value.items().is_empty();
            if !key.applies_to(kind) && is_set && value.scalar() != Some("false") {
                let kind = kind.name();
                warnings
                    .push(value.error(format!("\"{path}\" has no effect in this kind ({kind})")));
            }
        } else if names_under(&inner).next().is_some() && !name.contains('.') {
            check(value, &inner, kind, warnings);
        } else if UNSUPPORTED.contains(&path.as_str()) {
            if !value.items().is_empty() && value.scalar() != Some("false") {
                warnings.push(value.error(format!("Warpscope does not follow \"{path}\"")));
            }
        } else if !names_under(prefix).any(|known| known == name) {
            let synonym = SYNONYMS.iter().find(|(w, _)| w.eq_ignore_ascii_case(&path));
            let near = (synonym.map(|(_, ours)| *ours))
                .or_else(|| nearest(name, names_under(prefix)))
                .map(|near| format!(": did you mean \"{prefix}{near}\"?"));
            let hint = near.unwrap_or_default();
            warnings.push(value.error(format!("unknown key \"{path}\"{hint}")));
        }
    }
}
