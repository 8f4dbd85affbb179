//! The command of a shell or process task.

use std::path::Path;

use super::Step;
use super::matcher::Matching;
use crate::host::{Spawn, shell_quote};
use crate::workspace::disk::{self, text_of};
use crate::workspace::fields::Fields;
use crate::workspace::jsonc::{FileResult, Node};
use crate::workspace::variables::{Resolver, falls_apart};

pub(super) fn read(fields: &Fields, task: &Node) -> FileResult<Step> {
    let resolver = fields.resolver;
    let command = fields.layers.node("command");
    let command = command.ok_or_else(|| task.error("this task has no \"command\""))?;
    let (first, rest) =
        (command.items().split_first()).ok_or_else(|| command.expected("a command"))?;
    let arguments: Vec<_> = rest.iter().chain(fields.layers.items("args")).collect();
    let program = resolver.text(value_of(first))?;
    let is_file = resolver.path(&program).is_file();
    let uses_shell = match fields.layers.keyword("type") {
        Some(kind) => kind != "process",
        // No program has a name like `make -j8`.
        None => program.contains(' ') && !is_file,
    };
    let folder = resolver.project.folder();
    let (spawn, command_line) = if uses_shell {
        let mut words = vec![match first.is_object() || is_file {
            true => shell_word(resolver, first)?,
            false => resolver.shell(first)?,
        }];
        for argument in arguments {
            words.push(shell_word(resolver, argument)?);
        }
        let line = words.join(" ");
        (
            with_options(shell(fields)?.arg(&line), fields, folder)?,
            line,
        )
    } else {
        let mut spawn = with_options(Spawn::new(&program), fields, folder)?;
        if let Some(cwd) = spawn.cwd.as_ref().filter(|_| program.contains('/')) {
            spawn.program = disk::absolute(cwd, &program);
        }
        for argument in arguments {
            spawn = spawn.arg(resolver.text(value_of(argument))?);
        }
        let line = line_of(&spawn);
        (spawn, line)
    };
    Ok(Step {
        command_line,
        spawn: Some(spawn),
        has_own_shell: fields.layers.node("options.shell").is_some(),
        is_background: fields.is_on("isBackground")?,
        matching: Matching::read(fields)?,
        ..Step::default()
    })
}

pub(super) fn with_options(
    mut spawn: Spawn,
    fields: &Fields,
    default_cwd: &Path,
) -> FileResult<Spawn> {
    spawn.cwd = fields
        .path("options.cwd")?
        .or_else(|| Some(default_cwd.to_owned()));
    for key in ["options.env", "options.environment"] {
        for node in fields.layers.all(key) {
            spawn.environment.extend(fields.environment_in(node)?);
        }
    }
    Ok(spawn)
}

pub(in crate::workspace) fn line_of(spawn: &Spawn) -> String {
    let words = [spawn.program.as_os_str()].into_iter();
    let words = words.chain(spawn.arguments.iter().map(AsRef::as_ref));
    let quote = |word: String| match word.starts_with('-') && !word.contains(['\'', ' ']) {
        // `-DNAME=value` reads better without quotes.
        true => word
            .split('=')
            .map(shell_quote)
            .collect::<Vec<_>>()
            .join("="),
        false => shell_quote(&word),
    };
    words.map(text_of).map(quote).collect::<Vec<_>>().join(" ")
}

fn shell(fields: &Fields) -> FileResult<Spawn> {
    let program = match fields.text("options.shell.executable")? {
        Some(program) => program.into(),
        None => which::which("bash").unwrap_or_else(|_| "/bin/sh".into()),
    };
    let mut arguments = fields.lines("options.shell.args")?;
    let takes_command = |a: &String| a.starts_with('-') && !a.starts_with("--") && a.ends_with('c');
    if !arguments.iter().any(takes_command) {
        arguments.push("-c".to_owned());
    }
    Ok(Spawn::new(program).args(arguments))
}

/// A word is a string, or `{value, quoting}`.
fn value_of(word: &Node) -> &Node {
    let value = word.entries().iter().rfind(|(key, _)| key == "value");
    value.map_or(word, |(_, value)| value)
}

/// As in VS Code, only a word with spaces is quoted: `&&`, `*.cu` and `$HOME` reach the shell.
fn shell_word(resolver: &Resolver, word: &Node) -> FileResult<String> {
    let node = value_of(word);
    let as_written = resolver.shell(node)?;
    Ok(match word.text_at("quoting") {
        Some("weak") => resolver.shell(&node.with_text(&format!(
            "\"{}\"",
            node.scalar().unwrap_or_default().replace('"', "\\\"")
        )))?,
        None if !falls_apart(&as_written) => as_written,
        _ => shell_quote(&resolver.text(node)?),
    })
}
