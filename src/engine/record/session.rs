//! The record of a session's stop.

use std::sync::Arc;

use super::find::{Found, of_dump, of_process};
use crate::diagnosis::Report;
use crate::diagnosis::recorded::{Known, Recorded, launch_site};
use crate::engine::{Fetched, Kind, Session};
use crate::model::{HostStack, Kernel, Record};
use crate::source::GpuSource;
use crate::source::gdb::Scope;

impl Session {
    /// The record as of this stop.
    pub fn find_record(&self) -> Fetched<Found> {
        let place = self
            .info()
            .map(|it| (it.host.clone(), it.kind, it.file.clone()));
        let (pid, opened) = (self.pid(), self.dump().and_then(|it| it.record().cloned()));
        self.compute("record", Scope::Stop, move |gpu| match (place, pid) {
            _ if let Some(found) = opened => Ok(found),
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

    pub fn launch_site(&self, kernel: &Kernel) -> Option<HostStack> {
        let (record, kernel) = (self.record()?, kernel.clone());
        let key = ("launch site", kernel.id);
        let work = move |_: &dyn GpuSource| Ok(launch_site(&record, &kernel));
        self.compute(key, Scope::Stop, work).fresh()?.clone()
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
