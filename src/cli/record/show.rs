//! `warpscope triage` for records that have no dump.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::cli::output::{fail, print, print_json};
use crate::diagnosis::job::{Coverage, Picture, RankReport};
use crate::diagnosis::recorded::summary;
use crate::host::Host;
use crate::recorder;
use crate::text::printable;

pub fn show(paths: &[PathBuf], host: &Host, as_json: bool) -> ExitCode {
    if paths.len() > 1 && !as_json {
        let report = |path: &PathBuf| {
            let process = recorder::read_header(host, path).ok()?;
            Some(RankReport::of_record(path.display().to_string(), &process).into())
        };
        let picture = Picture::merge(paths.iter().filter_map(report).collect(), Coverage::Some);
        print(&format!("{picture}\n"));
    }
    let statuses = paths.iter().map(|path| show_one(path, host, as_json));
    statuses.fold(ExitCode::SUCCESS, |all, it| {
        if it == ExitCode::SUCCESS { all } else { it }
    })
}

fn show_one(path: &Path, host: &Host, as_json: bool) -> ExitCode {
    let name = path.display().to_string();
    match (recorder::read(host, path).map(|it| summary(&it)), as_json) {
        (Ok(summary), true) => print_json(&format!("{}\n", summary.to_json(&name))),
        (Ok(summary), false) => print(&format!("{}: {}", printable(&name), summary.to_text())),
        (Err(error), _) => {
            if as_json {
                let object =
                    serde_json::json!({"input": name, "kind": null, "error": error.to_string()});
                print_json(&format!("{object}\n"));
            }
            fail(format_args!("{name}: {error}"))
        }
    }
}
