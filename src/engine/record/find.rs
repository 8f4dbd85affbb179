//! Finding the record of a stop.

use std::path::Path;
use std::sync::Arc;

use crate::diagnosis::Report;
use crate::diagnosis::recorded::{Known, Recorded, belongs, is_of_its_time};
use crate::engine::{Fetched, Kind, Session};
use crate::host::Host;
use crate::model::Record;
use crate::recorder;
use crate::source::gdb::Scope;
use crate::source::{GpuSource, SourceResult};
use crate::text::file_name;

#[derive(Clone)]
pub enum Found {
    Nothing,
    /// With the reason.
    Refused(String),
    Record(Arc<Record>),
}

impl Session {
    /// The record as of this stop.
    pub fn find_record(&self) -> Fetched<Found> {
        let place = self
            .info()
            .map(|it| (it.host.clone(), it.kind, it.file.clone()));
        let pid = self.pid();
        self.compute("record", Scope::Stop, move |gpu| match (place, pid) {
            (Some((host, Kind::Dump, Some(dump))), _) => of_dump(&host, &dump, gpu),
            // A launch elsewhere is not recorded, and a look would cost each step a round trip.
            (Some((host, Kind::Launched, _)), Some(pid)) if host.is_local() => {
                Ok(of_process(&host, pid))
            }
            (Some((host, Kind::Attached, _)), Some(pid)) => Ok(of_process(&host, pid)),
            _ => Ok(Found::Nothing),
        })
    }

    pub fn record(&self) -> Option<Arc<Record>> {
        match self.find_record().fresh()? {
            Found::Record(record) => Some(record.clone()),
            _ => None,
        }
    }

    /// Gives a report that is otherwise whole what the record knows. Returns whether that is done.
    pub(in crate::engine) fn add_record_to(&self, report: &mut Report) -> bool {
        let found = self.find_record();
        report.recorded = match found.fresh() {
            None => return found.fresh_error().is_some(),
            Some(Found::Nothing) => None,
            Some(Found::Refused(why)) => Some(Recorded::refused(why.clone())),
            Some(Found::Record(record)) => {
                let (record, known) = (
                    record.clone(),
                    Known {
                        finding: report.finding.clone(),
                        kernel: report.kernel,
                        arguments: report.arguments.clone().unwrap_or_default(),
                    },
                );
                let work = move |gpu: &dyn GpuSource| Recorded::new(gpu, &record, &known);
                let answer = self.compute("recorded", Scope::Stop, work);
                match answer.fresh() {
                    None => return answer.fresh_error().is_some(),
                    answer => answer.cloned(),
                }
            }
        };
        if let (Some(recorded), Some(finding)) = (&report.recorded, &mut report.finding) {
            recorded.replace_guess(finding);
        }
        true
    }
}

fn refusal(path: &Path, why: impl std::fmt::Display) -> Found {
    Found::Refused(format!(
        "The record {} is not used: {why}.",
        file_name(path)
    ))
}

fn of_process(host: &Host, pid: u32) -> Found {
    let Some(path) = recorder::of_process(host, pid) else {
        return Found::Nothing;
    };
    match recorder::read(host, &path) {
        Ok(record) => Found::Record(Arc::new(record)),
        Err(error) => refusal(&path, error),
    }
}

fn of_dump(host: &Host, dump: &Path, gpu: &dyn GpuSource) -> SourceResult<Found> {
    const FOREIGN: &str = "it is of another process than the dump";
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
