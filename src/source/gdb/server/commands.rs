//! The launch keys of a server configuration, as debugger commands.

use crate::model::{Arguments, EnvChange, ImageAndSymbols, Plan, Server};
use crate::source::gdb::control::run_user_line;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi;
use crate::source::gdb::program::text;

pub async fn console_lines(gdb: &Gdb, lines: &[String]) -> Result<()> {
    let replies: Vec<_> = lines.iter().map(|it| gdb.send(mi::console(it))).collect();
    futures_util::future::try_join_all(replies).await.map(drop)
}

pub async fn run_user_lines(gdb: &Gdb, lines: &[String]) -> Result<()> {
    for line in lines {
        let sent = run_user_line(gdb, line);
        let attempt = format!("The command \"{line}\" failed");
        sent.await.map_err(|error| error.during(attempt))?;
    }
    Ok(())
}

pub fn target_type(server: &Server) -> Result<&str> {
    let default = if server.qnx { "qnx" } else { "remote" };
    let kind = server.target_type.as_deref().unwrap_or(default);
    match kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        true => Ok(kind),
        false => Err(Error::Refused(format!(
            "target.type is {kind:?}. It takes one word, such as remote or extended-remote."
        ))),
    }
}

/// gdb would run a "host" that starts with `|` as a shell command.
pub fn address(server: &Server) -> Result<String> {
    let host = server.host.trim_matches(['[', ']']);
    let is_safe = |c: char| c.is_alphanumeric() || "._-:%".contains(c);
    if host.starts_with('-') || !host.chars().all(is_safe) {
        let host = &server.host;
        return Err(Error::Refused(format!("{host:?} is not a host name.")));
    }
    Ok(match host.contains(':') {
        true => format!("[{host}]:{}", server.port),
        false => format!("{host}:{}", server.port),
    })
}

pub fn has_arguments(plan: &Plan) -> bool {
    match &plan.arguments {
        Arguments::Literal(words) => !words.is_empty(),
        Arguments::Shell(text) => !text.trim().is_empty(),
    }
}

/// For a program that the debugger starts through the server. There gdb itself splits the
/// arguments, not a shell.
pub fn program_settings(plan: &Plan, cwd_setting: &str) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    if has_arguments(plan) {
        lines.push(match &plan.arguments {
            Arguments::Shell(text) => format!("set args {text}"),
            Arguments::Literal(words) => {
                let words: Vec<_> = words.iter().map(|word| mi::quote_word(word)).collect();
                format!("set args {}", words.join(" "))
            }
        });
    }
    if let Some(cwd) = &plan.cwd {
        lines.push(format!("set {cwd_setting} {}", text(cwd)?));
    }
    Ok(lines)
}

pub fn variable_setting(EnvChange { name, value }: &EnvChange) -> String {
    match value {
        Some(value) => format!("set environment {name}={value}"),
        None => format!("unset environment {name}"),
    }
}

pub async fn load_symbol_file(gdb: &Gdb, files: &ImageAndSymbols) -> Result<()> {
    let Some(file) = &files.symbol_file else {
        return Ok(());
    };
    let file = mi::quote_word(text(file)?);
    let line = match &files.symbol_offset {
        Some(offset) => format!("add-symbol-file {file} {offset}"),
        None => format!("symbol-file {file}"),
    };
    let loaded = console_lines(gdb, &[line]).await;
    loaded.map_err(|error| error.during("Cannot load symbolFileName"))
}

pub async fn load_image(gdb: &Gdb, files: &ImageAndSymbols) -> Result<()> {
    let Some(file) = &files.image_file else {
        return Ok(());
    };
    let offset = files.image_offset.as_deref().unwrap_or_default();
    let line = format!("load {} {offset}", mi::quote_word(text(file)?));
    let loaded = console_lines(gdb, &[line.trim_end().to_owned()]).await;
    loaded.map_err(|error| error.during("Cannot load imageFileName"))
}
