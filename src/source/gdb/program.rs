//! The program to debug: finding it, checking it, and naming it to the debugger.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::error::{Error, Result};
use super::focus::Gdb;
use super::mi;
use crate::host::{Host, shell_quote};
use crate::model::Arguments;

pub fn locate(host: &Host, named: &Path, cwd: Option<&Path>) -> PathBuf {
    let cwd = cwd.filter(|_| !named.starts_with("~"));
    let beside = host.absolute(&cwd.map_or_else(|| named.to_owned(), |cwd| cwd.join(named)));
    let bare_name = named.to_str().filter(|name| !name.contains('/'));
    bare_name
        .filter(|_| host.info(&beside).is_err())
        .and_then(|name| host.which(name))
        .unwrap_or(beside)
}

pub fn check_program(host: &Host, program: &Path) -> Result<()> {
    let info = host.info(program).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::refused("it does not exist. Build it, or correct the path."),
        _ => error.into(),
    })?;
    if info.is_folder {
        return Err(Error::refused("it is a folder."));
    }
    let problem = match host.read_head(program, 18)?.as_slice() {
        [b'#', b'!', ..] => {
            "it is a script. Debug its interpreter, with the script as an argument."
        }
        [0x7f, b'E', b'L', b'F', .., 4, 0] => {
            "it is a core dump of the host, not of a GPU. Name it as the coreDumpPath of its \
             program's configuration."
        }
        [0x7f, b'E', b'L', b'F', .., 2 | 3, 0] if info.is_executable => return Ok(()),
        [0x7f, b'E', b'L', b'F', .., 2 | 3, 0] => "it lacks execute permission (chmod +x).",
        _ => "it is neither an executable nor a GPU core dump.",
    };
    Err(Error::refused(problem))
}

/// `-file-exec-and-symbols` cannot take a newline in a path, and `file` can.
pub async fn load_symbols(gdb: &Gdb, program: &str) -> Result<()> {
    gdb.reporter.progress("Reading symbols");
    let loaded = gdb
        .send(mi::console(&format!("file {}", mi::quote_word(program))))
        .await;
    loaded
        .map(drop)
        .map_err(|error| error.during(format_args!("Cannot load {program}")))
}

pub fn shell_text(arguments: &Arguments) -> String {
    match arguments {
        Arguments::Shell(text) => text.clone(),
        Arguments::Literal(words) => {
            let words: Vec<_> = words.iter().map(|word| shell_quote(word)).collect();
            words.join(" ")
        }
    }
}

pub fn text(path: &Path) -> Result<&str> {
    let problem = || Error::Refused(format!("The path {} is not UTF-8.", path.display()));
    path.to_str().ok_or_else(problem)
}
