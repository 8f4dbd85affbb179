//! What a start would run, in words that a user can say yes or no to.

use super::disk::text_of;
use super::{Launch, Step};
use crate::host::shell_quote;
use crate::model::{Arguments, EnvChange, Machine, Target};

impl Launch {
    /// Each command under a caption, in the order of running.
    pub fn commands(&self) -> Vec<(String, String)> {
        let plan = &self.plan;
        let mut commands: Vec<_> = [&self.configure, &self.before]
            .into_iter()
            .flat_map(|s| tasks(s))
            .collect();
        let mut add = |caption: &str, line: String| {
            if !line.is_empty() {
                commands.push((caption.to_owned(), line));
            }
        };
        if !self.configure.is_empty() {
            add(
                "Then",
                "cmake --build, for the target that you choose".to_owned(),
            );
        }
        if let Machine::Pipe(pipe) = &plan.machine {
            add(
                "Through",
                assignments(&pipe.environment) + &line(&pipe.program, &pipe.arguments),
            );
        }
        if plan.debugger.is_some() || !plan.debugger_arguments.is_empty() {
            let debugger = plan.debugger.as_ref().map_or("cuda-gdb".into(), text_of);
            add("Debugger", line(&debugger, &plan.debugger_arguments));
        }
        let setup = plan.early_commands.iter().chain(&plan.setup_commands);
        let mut sent: Vec<_> = setup.map(|c| c.text.clone()).collect();
        match &plan.target {
            Target::Server(server) => {
                if let Some(start) = &server.autostart {
                    let command =
                        assignments(&start.server_environment) + &shell_quote(&server.path);
                    add(&format!("Server on {}", server.host), command);
                    // It can name a ProxyCommand.
                    let file = start.login.config_file.iter().map(text_of).collect();
                    add("SSH configuration", file);
                }
                let to = match &server.target_parameters[..] {
                    [] => format!("{}:{}", server.host, server.port),
                    parameters => parameters.join(" "),
                };
                let kind = server.target_type.as_deref().unwrap_or("remote");
                sent.push(format!("target {kind} {to}"));
                sent.extend([&server.connect_commands[..], &server.pre_run_commands].concat());
            }
            Target::Attach(Some(pid)) => sent.push(format!("attach {pid}")),
            Target::Attach(None) => sent.push("attach to the process that you pick".to_owned()),
            Target::Launch | Target::Dump(_) => {}
        }
        add("Debugger commands", sent.join("\n"));
        add(
            "Environment",
            assignments(&plan.environment).trim_end().to_owned(),
        );
        add(
            "Log file, overwritten",
            plan.log_file.iter().map(text_of).collect(),
        );
        if let Some(program) = plan.program.as_ref().map(text_of) {
            add(
                "Program",
                match &plan.arguments {
                    Arguments::Literal(arguments) => line(&program, arguments),
                    Arguments::Shell(text) => format!("{} {text}", shell_quote(&program)),
                },
            );
        }
        commands.extend(self.members.iter().flat_map(Self::commands));
        commands.extend(tasks(&self.after));
        commands
    }
}

fn tasks(steps: &[Step]) -> impl Iterator<Item = (String, String)> {
    steps.iter().filter_map(|step| {
        let spawn = step.spawn.as_ref()?;
        let mut command = assignments(&spawn.environment);
        // A shell of the folder's choosing is part of what runs.
        command += &match step.has_own_shell {
            true => super::tasks::line_of(spawn),
            false => step.command_line.clone(),
        };
        Some((format!("Task \"{}\"", step.label), command))
    })
}

fn line(program: &str, arguments: &[String]) -> String {
    let words = [program]
        .into_iter()
        .chain(arguments.iter().map(String::as_str));
    words.map(shell_quote).collect::<Vec<_>>().join(" ")
}

/// With a space after each.
fn assignments(changes: &[EnvChange]) -> String {
    let set = |change: &EnvChange| {
        Some(format!(
            "{}={} ",
            change.name,
            shell_quote(change.value.as_ref()?)
        ))
    };
    changes.iter().filter_map(set).collect()
}
