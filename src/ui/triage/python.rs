//! Python programs: the settings that their frameworks need, and their slow start.

use std::path::Path;
use std::time::{Duration, Instant};

use egui::{Label, RichText, Ui};

use super::{dismissed, inset};
use crate::diagnosis::file_name;
use crate::diagnosis::python::Framework;
use crate::engine::triage::{Preparation, prepare_python};
use crate::engine::{Change, Job, Phase, SessionAction, SessionId};
use crate::model::{EnvChange, Plan};
use crate::ui::action::Action;
use crate::ui::feature::{Cx, World};
use crate::ui::theme::{self, palette};
use crate::ui::widgets::{self, Severity};

/// A program that has loaded no library for this long is taken to have started.
const QUIET: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Python {
    /// The session that the rest is about.
    session: Option<SessionId>,
    job: Option<Job<Preparation>>,
    lacking: Vec<&'static Framework>,
    start: Option<Start>,
    /// To be started once its session has ended.
    restart: Option<(SessionId, Box<Plan>)>,
}

struct Start {
    began: Instant,
    libraries: u32,
    last_library: Instant,
}

impl Python {
    pub fn update(&mut self, world: &mut World) {
        let Some(session) = world.sessions.active() else {
            return;
        };
        let Some(info) = session.info() else { return };
        let now = Instant::now();
        if self.session.replace(session.id) != Some(session.id) {
            self.job = prepare_python(session, &world.sessions);
            self.lacking.clear();
            self.start = self.job.as_ref().map(|_| Start {
                began: now,
                libraries: 0,
                last_library: now,
            });
        }
        let is_starting = matches!(session.phase(), Phase::Starting(_) | Phase::Running);
        self.start.take_if(|start| {
            if std::mem::replace(&mut start.libraries, session.libraries().0) != start.libraries {
                start.last_library = now;
            }
            !is_starting || now - start.last_library > QUIET
        });
        if let Some(preparation) = self.job.as_ref().and_then(Job::take) {
            (self.lacking, self.job) = (preparation.lacking, None);
            // The cached kernels are the program, and their sources lie beside them.
            if let Some(cache) = preparation.kernel_cache {
                let host = info.host.clone();
                world
                    .sessions
                    .sources
                    .note_program(&host, &cache.join("kernels"));
            }
        }
    }

    pub fn act(&mut self, action: &Action, world: &World) {
        if let Action::Changed(Change::Ended(ended)) = action
            && let Some((_, plan)) = self.restart.take_if(|(id, _)| id == ended)
        {
            world.actions.push(Action::Debug(plan));
        }
    }

    pub fn banner(&mut self, ui: &mut Ui, cx: &Cx) {
        let session = cx
            .session()
            .filter(|session| Some(session.id) == self.session);
        let Some(session) = session.filter(|_| !self.lacking.is_empty()) else {
            return;
        };
        let names: Vec<_> = self
            .lacking
            .iter()
            .map(|framework| framework.name)
            .collect();
        let title = format!(
            "Settings for debugging {} kernels are missing",
            names.join(" and ")
        );
        let body = |ui: &mut Ui| {
            for framework in &self.lacking {
                let settings: Vec<_> = framework.settings().map(assignment).collect();
                ui.add(
                    Label::new(RichText::new(settings.join(" ")).font(theme::mono_font())).wrap(),
                );
                let effect = format!("With these, {} {}.", framework.name, framework.effect);
                ui.add(Label::new(RichText::new(effect).color(palette(ui).dim)).wrap());
            }
        };
        let buttons = |ui: &mut Ui| {
            (
                dismissed(ui, "settings"),
                ui.button("Restart with them").clicked(),
            )
        };
        let (is_read, is_taken) = inset(ui, |ui| {
            widgets::banner_around(ui, Severity::Info, &title, body, buttons)
        });
        if is_taken {
            let mut plan = Box::new(session.plan.clone());
            plan.environment.extend(
                self.lacking
                    .iter()
                    .flat_map(|framework| framework.settings()),
            );
            match session.is_live() {
                true => {
                    self.restart = Some((session.id, plan));
                    cx.push(SessionAction::End);
                }
                false => cx.push(Action::Debug(plan)),
            }
        }
        if is_read || is_taken {
            self.lacking.clear();
        }
    }

    /// Under cuda-gdb, importing PyTorch alone takes ten seconds or more.
    pub fn progress(&self, ui: &mut Ui, cx: &Cx) {
        if let Some((start, session)) = self.start.as_ref().zip(cx.session()) {
            let (count, latest) = session.libraries();
            let seconds = start.began.elapsed().as_secs();
            let latest = file_name(Path::new(latest));
            let text =
                format!("Python has run for {seconds} s and loaded {count} libraries  {latest}");
            ui.colored_label(palette(ui).dim, text);
            ui.request_repaint_after(Duration::from_secs(1));
        }
    }
}

fn assignment(EnvChange { name, value }: EnvChange) -> String {
    match value.unwrap_or_default() {
        value if value.contains(' ') => format!("{name}=\"{value}\""),
        value => format!("{name}={value}"),
    }
}
