//! Which diagnosis to show above the code: the active session's, or where every session's threads are.

use std::collections::HashSet;

use egui::Ui;

use super::diagnosis::{self, Click};
use super::hang;
use crate::diagnosis::{Hang, Report, Sanitizer};
use crate::engine::runs::RunKind;
use crate::engine::{Command, Session, SessionId};
use crate::model::StopReason;
use crate::ui::feature::Cx;

#[derive(Default)]
pub struct Banner {
    /// Until their next stop.
    dismissed: HashSet<SessionId>,
    shows_evidence: bool,
}

impl Banner {
    pub fn on_stop(&mut self, id: SessionId) {
        self.dismissed.remove(&id);
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let session = cx.session().filter(|it| !self.dismissed.contains(&it.id));
        let Some((session, stop)) =
            session.and_then(|it| Some((it, cx.sessions.diagnosis(it.id)?)))
        else {
            return;
        };
        let click = match (session.reason(), &stop.report) {
            (Some(StopReason::ApiError(message)), _) => {
                diagnosis::api_error(ui, message, stop.api_reason.as_deref(), session)
            }
            (_, Some(Ok(report))) if let Some(finding) = &report.finding => {
                diagnosis::finding(ui, report, finding, &mut self.shows_evidence, session, cx)
            }
            (Some(StopReason::Exception(name)), report) => {
                diagnosis::undiagnosed(ui, name, report.as_ref().and_then(|it| it.as_ref().err()))
            }
            (_, report) => {
                let all = with_work_on_gpu(cx);
                let report = report.as_ref().and_then(|it| it.as_ref().ok());
                // Two dumps of one process are one story.
                let is_alone =
                    |it: &Hang| all.len() == 1 || (it.motion.is_some() && !session.can_resume());
                let own = report.and_then(|it| Some((it, it.hang.as_ref()?)));
                match own.filter(|(_, it)| hang::has_news(it) && is_alone(it)) {
                    Some((report, own)) => {
                        hang::show(ui, (session, report), own, &mut self.shows_evidence, cx)
                    }
                    None if all.is_empty() => None,
                    None => hang::positions(ui, &all, cx),
                }
            }
        };
        match click {
            Some(Click::Dismiss) => drop(self.dismissed.insert(session.id)),
            Some(Click::Sanitize) => {
                cx.push(Command::Rerun(RunKind::Sanitize(Sanitizer::Memcheck)))
            }
            None => {}
        }
    }
}

fn with_work_on_gpu<'a>(cx: &Cx<'a>) -> Vec<(&'a Session, &'a Report)> {
    let report = |id| cx.sessions.diagnosis(id)?.report.as_ref()?.as_ref().ok();
    (cx.sessions.all().iter())
        .filter_map(|session| Some((session, report(session.id)?)))
        .filter(|(_, report)| {
            report.finding.is_some() || report.hang.is_some() || !report.groups.is_empty()
        })
        .collect()
}
