//! Each stopped session's diagnosis, and the move of the focus to its culprit.

use std::collections::HashMap;

use egui::Ui;

use super::stop_banner::{self, Click};
use super::trials::Trials;
use crate::diagnosis::{Report, Sanitizer, drivers_reason};
use crate::engine::triage::whole_text;
use crate::engine::{Change, Session, SessionAction, SessionId, Sessions};
use crate::model::{Focus, FocusTarget, StopReason};
use crate::ui::action::Action;
use crate::ui::feature::{Cx, World};

#[derive(Default)]
pub struct Stops(HashMap<SessionId, Stop>);

struct Stop {
    epoch: u64,
    /// The thread that the debugger named.
    reported: Focus,
    outcome: Option<Result<Report, String>>,
    /// The driver's own words on a failed call.
    api_reason: Option<String>,
    is_dismissed: bool,
}

impl Stops {
    pub fn act(&mut self, action: &Action, sessions: &Sessions) {
        if let Action::Changed(Change::Stopped(id)) = action
            && let Some(session) = sessions.get(*id)
            && let Some((epoch, view)) = session.epoch().zip(session.view())
        {
            let is_api_error = matches!(session.reason(), Some(StopReason::ApiError(_)));
            let errors = if is_api_error {
                session.api_errors()
            } else {
                Vec::new()
            };
            let api_reason = drivers_reason(&errors).map(str::to_owned);
            self.0.insert(
                *id,
                Stop {
                    epoch,
                    reported: view.focus,
                    outcome: None,
                    api_reason,
                    is_dismissed: false,
                },
            );
        }
    }

    pub fn update(&mut self, world: &World) {
        self.0.retain(|&id, stop| {
            let session = world
                .sessions
                .get(id)
                .filter(|session| session.epoch() == Some(stop.epoch));
            session
                .inspect(|session| stop.update(session, world))
                .is_some()
        });
    }

    pub fn banner(&mut self, ui: &mut Ui, cx: &Cx, trials: &mut Trials) {
        let Some(session) = cx.session() else { return };
        let Some(stop) = self.0.get(&session.id).filter(|stop| !stop.is_dismissed) else {
            return;
        };
        let all: Vec<_> = (cx.sessions.all().iter())
            .filter_map(|session| {
                Some((
                    session,
                    self.0.get(&session.id)?.outcome.as_ref()?.as_ref().ok()?,
                ))
            })
            .filter(|(_, report)| report.finding.is_some() || !report.groups.is_empty())
            .collect();
        let click = match (session.reason(), &stop.outcome) {
            (Some(StopReason::ApiError(message)), _) => {
                stop_banner::api_error(ui, message, stop.api_reason.as_deref(), session)
            }
            (
                _,
                Some(Ok(
                    report @ Report {
                        finding: Some(finding),
                        ..
                    },
                )),
            ) => stop_banner::finding(ui, report, finding, session, cx),
            (Some(StopReason::Exception(name)), outcome) => stop_banner::undiagnosed(
                ui,
                name,
                outcome.as_ref().and_then(|it| it.as_ref().err()),
            ),
            _ if all.is_empty() => None,
            _ => stop_banner::positions(ui, &all, cx),
        };
        match click {
            Some(Click::Dismiss) => drop(
                self.0
                    .entry(session.id)
                    .and_modify(|stop| stop.is_dismissed = true),
            ),
            Some(Click::Sanitize) => trials.sanitize(Sanitizer::Memcheck, session, cx),
            None => {}
        }
    }
}

impl Stop {
    fn update(&mut self, session: &Session, world: &World) {
        if self.outcome.is_none()
            && let Some(fetched) = session.diagnosis(self.reported)
        {
            self.outcome = fetched
                .fresh()
                .cloned()
                .map(Ok)
                .or(fetched.fresh_error().map(|it| Err(it.to_owned())));
            let culprit = fetched
                .fresh()
                .and_then(|report| report.finding.as_ref()?.thread());
            let is_untouched = session
                .view()
                .is_some_and(|view| view.focus == self.reported);
            if let Some(culprit) = culprit
                .map(Focus::Gpu)
                .filter(|&it| is_untouched && it != self.reported)
            {
                let focus = SessionAction::Focus(FocusTarget::Thread(culprit));
                world.actions.push(Action::SessionOf(session.id, focus));
            }
        }
        if let Some(Ok(report)) = &mut self.outcome
            && let Some(finding) = report.finding.as_ref().filter(|it| it.lacks_assertion())
        {
            let document = finding
                .line
                .as_ref()
                .and_then(|line| world.sessions.document_of(session, line));
            session.quote_assertion(report, document.as_deref().map(whole_text));
        }
    }
}
