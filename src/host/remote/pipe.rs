//! `pipeTransport`: any command that runs another one elsewhere.

use std::path::Path;

use crate::host::Spawn;
use crate::host::askpass::FORGET_SCRIPT;
use crate::host::shell::{portable_line, portable_words};
use crate::model::PipeTransport;

/// Where the command goes among the arguments, as in VS Code. Without it, it goes last.
const PLACEHOLDER: &str = "${debuggerCommand}";

#[derive(Clone)]
pub struct Pipe {
    transport: PipeTransport,
    /// Whether it takes one command line (`sh -c`, `ssh`) or a program and its arguments
    /// (`docker exec -i NAME`, `srun`).
    takes_line: bool,
}

impl Pipe {
    /// Both ways to pass a command, the likelier first.
    pub fn candidates(transport: &PipeTransport) -> [Self; 2] {
        let mut arguments = transport.arguments.iter().rev();
        let last = arguments.find(|argument| *argument != PLACEHOLDER);
        let is_shell = last.is_some_and(|last| matches!(last.as_str(), "-c" | "-lc" | "-ic"));
        let is_ssh = Path::new(&transport.program).ends_with("ssh");
        let guess = is_shell || is_ssh || transport.quote_arguments == Some(true);
        [guess, !guess].map(|takes_line| Self {
            transport: transport.clone(),
            takes_line,
        })
    }

    pub fn spawn(&self, script: &str) -> Spawn {
        let script = &format!("{FORGET_SCRIPT}\n{script}");
        let line = portable_line(script);
        let mut arguments = self.transport.arguments.clone();
        if !arguments.iter().any(|text| text.contains(PLACEHOLDER)) {
            arguments.push(PLACEHOLDER.to_owned());
        }
        let arguments = arguments.iter().flat_map(|argument| {
            match argument == PLACEHOLDER && !self.takes_line {
                true => portable_words(script).to_vec(),
                false => vec![argument.replace(PLACEHOLDER, &line)],
            }
        });
        Spawn {
            cwd: self.transport.cwd.clone(),
            environment: self.transport.environment.clone(),
            ..Spawn::new(&self.transport.program).args(arguments)
        }
    }
}
