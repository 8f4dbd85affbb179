//! QNX targets, where the debugger uploads the program and starts it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::commands::{console_lines, load_symbol_file, program_settings};
use crate::host::{Host, Spawn};
use crate::model::{Plan, Server};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi;
use crate::source::gdb::program::{load_symbols, text};

const SEARCH_LIMIT: Duration = Duration::from_secs(60);

pub fn sysroot(plan: &Plan) -> Result<&Path> {
    plan.sysroot.as_deref().ok_or_else(|| {
        Error::refused(
            "A QNX configuration needs \"sysroot\": a folder with copies of the target's libraries.",
        )
    })
}

/// The folders under `sysroot` that hold a shared library.
pub fn library_folders(host: &Host, sysroot: &Path) -> Result<Vec<PathBuf>> {
    if !host.info(sysroot).is_ok_and(|info| info.is_folder) {
        let sysroot = sysroot.display();
        return Err(Error::Refused(format!(
            "The sysroot {sysroot} is not a folder."
        )));
    }
    let find = Spawn {
        cwd: Some(sysroot.to_owned()),
        ..Spawn::new("find").args([".", "-name", "*.so*", "!", "-type", "d", "-print0"])
    };
    let found = host.output(&find, SEARCH_LIMIT);
    let found = found.map_err(|error| Error::from(error).during("Cannot search the sysroot"))?;
    let found = String::from_utf8_lossy(&found.stdout);
    let folder_of = |file: &str| Some(sysroot.join(Path::new(file).parent()?).iter().collect());
    let mut folders: Vec<PathBuf> = found.split('\0').filter_map(folder_of).collect();
    folders.sort();
    folders.dedup();
    Ok(folders)
}

/// The user's own folders come first.
pub fn search_path(plan: &Plan, library_folders: &[PathBuf]) -> Result<String> {
    let folders = plan.library_search_path.iter().chain(library_folders);
    let folders: Result<Vec<_>> = folders.map(|folder| text(folder)).collect();
    Ok(format!("set solib-search-path {}", folders?.join(":")))
}

/// `folder` is the upload folder of an autostart mode.
pub async fn load_program(
    gdb: &Gdb,
    plan: &Plan,
    server: &Server,
    folder: Option<&Path>,
) -> Result<()> {
    let program = plan.program.as_deref();
    let program = program.ok_or_else(|| Error::refused("The configuration names no program."))?;
    let name = program.file_name().unwrap_or_default();
    let remote = match &server.executable_upload_path {
        Some(path) if path.ends_with('/') => Some(Path::new(path).join(name)),
        Some(path) => Some(path.into()),
        None => folder.map(|folder| folder.join(name)),
    };
    let (program, remote) = (text(program)?, remote.as_deref().map(text).transpose()?);
    if let Some(remote) = remote {
        gdb.reporter
            .progress(format!("Uploading {}", name.display()));
        let [from, to] = [program, remote].map(mi::quote_word);
        let uploaded = console_lines(gdb, &[format!("upload {from} {to}")]).await;
        uploaded.map_err(|error| error.during(format_args!("Cannot upload to {remote}")))?;
    }
    load_symbols(gdb, program).await?;
    load_symbol_file(gdb, &server.image_and_symbols).await?;
    let mut lines = program_settings(plan, "nto-cwd")?;
    lines.extend(remote.map(|remote| format!("set nto-executable {remote}")));
    console_lines(gdb, &lines).await
}
