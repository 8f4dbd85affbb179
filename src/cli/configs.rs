//! `warpscope configs`: what a folder's configurations would run.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Map, Value, json};

use super::output::{columns, complain, print, print_json};
use crate::host::shell_quote;
use crate::model::Arguments;
use crate::text::printable;
use crate::workspace::{
    Configuration, Context, FileError, FolderState, Launch, Project, Saved, TaskError,
    default_state_folder,
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds .vscode/launch.json
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Print an array with an object for each supported configuration
    #[arg(long)]
    json: bool,
}

struct Entry<'a> {
    configuration: &'a Configuration,
    launch: Launch,
    error: Option<FileError>,
}

pub fn run(args: Args) -> ExitCode {
    if !args.folder.is_dir() {
        return complain(format_args!("{}: not a folder", args.folder.display()));
    }
    let project = Project::load(&args.folder);
    let mut errors: Vec<_> = project.errors().cloned().collect();
    if errors.is_empty() {
        let state_file = default_state_folder().map(|s| FolderState::file(&s, project.folder()));
        let state = state_file.and_then(|file| Saved::<FolderState>::peek(&file));
        let context = Context {
            remembered: state.unwrap_or_default().answers,
            ..Context::default()
        };
        let entries: Vec<_> = (project.configurations().iter())
            .filter(|configuration| configuration.can_start())
            .map(|configuration| Entry::new(&project, configuration, &context))
            .collect();
        let printed = match args.json {
            true => {
                let all: Value = entries.iter().map(Entry::to_json).collect();
                print_json(&format!("{all:#}\n"))
            }
            false => print(&table(&project, &entries)),
        };
        if printed != ExitCode::SUCCESS {
            return printed;
        }
        errors.extend(entries.into_iter().filter_map(|entry| entry.error));
        errors.extend(project.errors_of_workspaces().iter().cloned());
        errors.dedup();
    }
    for error in &errors {
        complain(error);
    }
    ExitCode::from(u8::from(!errors.is_empty()))
}

impl<'a> Entry<'a> {
    fn new(project: &Project, configuration: &'a Configuration, context: &Context) -> Self {
        let (mut launch, mut error) = match project.resolve(configuration, context) {
            Ok(mut launch) => {
                let error = launch.env_file_error.take();
                (launch, error)
            }
            Err(error) => (Launch::default(), Some(error)),
        };
        match launch.task_error.take() {
            Some(TaskError::File(broken)) => error = Some(broken),
            // An extension of VS Code may provide it, so the files need not be wrong.
            Some(missing) => launch.warnings.push(missing.to_string()),
            None => {}
        }
        for question in &launch.questions {
            let warning = format!(
                "${{{}}} is asked for at the start: {}",
                question.key, question.prompt
            );
            launch.warnings.push(warning);
        }
        if !launch.configure.is_empty() {
            let warning = "${command:cmake.launchTargetPath} and its relatives have no value \
                           until the first start has run CMake";
            launch.warnings.push(warning.to_owned());
        }
        Self {
            configuration,
            launch,
            error,
        }
    }

    fn to_json(&self) -> Value {
        let Launch { plan, .. } = &self.launch;
        let (mut environment, mut unset) = (Map::new(), std::collections::BTreeSet::new());
        for change in &plan.environment {
            if let Some(value) = &change.value {
                environment.insert(change.name.clone(), value.as_str().into());
                unset.remove(&change.name);
            } else {
                environment.shift_remove(&change.name);
                unset.insert(&change.name);
            }
        }
        let steps = self.launch.configure.iter().chain(&self.launch.before);
        let lines = steps
            .map(|step| &step.command_line)
            .filter(|line| !line.is_empty());
        let mut object = json!({
            "name": self.configuration.name,
            "type": self.configuration.debugger,
            "request": self.configuration.request,
            "program": plan.program.as_deref().map(Path::to_string_lossy),
            "args": match (&self.launch.listed_arguments, &plan.arguments) {
                (Some(words), _) | (_, Arguments::Literal(words)) => json!(words),
                (None, Arguments::Shell(text)) => json!(text),
            },
            "cwd": plan.cwd.as_deref().map(Path::to_string_lossy),
            "environment": environment,
            "unset": unset,
            "build": lines.collect::<Vec<_>>(),
            "warnings": self.launch.warnings,
            "error": self.error.as_ref().map(ToString::to_string),
        });
        if let (Some(_), Arguments::Shell(text)) = (&self.launch.listed_arguments, &plan.arguments)
        {
            object["shell_args"] = json!(text);
        }
        if !self.configuration.members.is_empty() {
            object["configurations"] = json!(self.configuration.members);
        }
        object
    }

    fn command(&self) -> String {
        if !self.configuration.members.is_empty() {
            return self.configuration.members.join(" + ");
        }
        let plan = &self.launch.plan;
        let program = plan.program.iter().map(|path| path.display().to_string());
        let arguments = match &plan.arguments {
            Arguments::Literal(arguments) => arguments.iter().map(|a| shell_quote(a)).collect(),
            Arguments::Shell(text) => vec![text.clone()],
        };
        program.chain(arguments).collect::<Vec<_>>().join(" ")
    }
}

fn table(project: &Project, entries: &[Entry]) -> String {
    if project.configurations().is_empty() {
        let file = printable(&project.launch_file().to_string_lossy());
        return format!("{file} has no configurations.\n");
    }
    let row = |c: &Configuration, last: String| {
        [c.name.clone(), c.debugger.clone(), c.request.clone(), last]
    };
    let supported = entries.iter().map(|entry| match entry.error {
        Some(_) => row(entry.configuration, "(cannot start)".to_owned()),
        None => row(entry.configuration, entry.command()),
    });
    let others = project.configurations().iter().filter(|c| !c.can_start());
    let mut rows = vec![["NAME", "TYPE", "REQUEST", "PROGRAM"].map(String::from)];
    rows.extend(supported.chain(others.map(|other| row(other, "(unsupported)".to_owned()))));
    let mut lines = columns(&rows);
    let mut text = lines.next().unwrap_or_default();
    for (entry, line) in entries.iter().zip(&mut lines) {
        text += &line;
        let warnings = entry.launch.warnings.iter();
        text.extend(warnings.map(|warning| format!("  warning: {}\n", printable(warning))));
    }
    text + &String::from_iter(lines)
}
