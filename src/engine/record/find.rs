//! Finding the record of a dump or a process.

use std::path::Path;
use std::sync::Arc;

use crate::diagnosis::recorded::{belongs, is_of_its_time};
use crate::host::Host;
use crate::model::Record;
use crate::recorder;
use crate::source::{GpuSource, SourceResult};
use crate::text::file_name;

const FOREIGN: &str = "it is of another process than the dump";

#[derive(Clone)]
pub enum Found {
    Nothing,
    /// With the reason.
    Refused(String),
    Record(Arc<Record>),
}

fn refusal(path: &Path, why: impl std::fmt::Display) -> Found {
    Found::Refused(format!(
        "The record {} is not used: {why}.",
        file_name(path)
    ))
}

pub fn of_process(host: &Host, pid: u32) -> Found {
    let Some(path) = recorder::of_process(host, pid) else {
        return Found::Nothing;
    };
    match recorder::read(host, &path) {
        Ok(record) => Found::Record(Arc::new(record)),
        Err(error) => refusal(&path, error),
    }
}

pub fn of_dump(host: &Host, dump: &Path, gpu: &dyn GpuSource) -> SourceResult<Found> {
    let (paths, is_named) = recorder::beside_dump(host, &host.absolute(dump));
    let (mut fitting, mut refused) = (Vec::new(), Found::Nothing);
    for path in paths {
        let is_timely = recorder::read_header(host, &path).map(|it| is_of_its_time(gpu, &it));
        match is_timely.and_then(|it| it.then(|| recorder::read(host, &path)).transpose()) {
            Ok(Some(record)) if belongs(gpu, &record, is_named)? => fitting.push(record),
            _ if !is_named => {}
            Ok(_) => refused = refusal(&path, FOREIGN),
            Err(error) => refused = refusal(&path, error),
        }
    }
    // A packed copy is the same record. A pid comes again, and the last run's dump replaces the others.
    fitting.sort_by_key(|it| it.process.started);
    fitting.dedup_by_key(|it| it.process.started);
    Ok(match fitting.pop() {
        Some(record) if is_named || fitting.is_empty() => Found::Record(Arc::new(record)),
        Some(record) => refusal(
            &record.path,
            "others fit the dump as well. Give it the dump's name",
        ),
        None => refused,
    })
}
