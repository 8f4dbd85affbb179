//! What went wrong, in the window: banners, the table of dumps, and runs outside the debugger.

mod advice;
mod dumps;
mod errand;
mod last_seen;
mod python;
mod stop_banner;
mod stops;
mod trials;

use egui::{Frame, Ui};

use super::action::Action;
use super::command::Command;
use super::feature::{Cx, Feature, LineNote, Slot, World};
use super::panel::Panel;
use super::theme::GAP_SMALL;
use super::widgets::{Icon, icon_button};
use crate::engine::{Options, Sessions};

pub struct TriageFeature {
    stops: stops::Stops,
    advice: advice::Advisor,
    python: python::Python,
    trials: trials::Trials,
    errand: errand::Errand,
    dumps: dumps::DumpsPanel,
    last_seen: last_seen::LastSeen,
}

impl TriageFeature {
    pub fn new(options: &Options, sessions: &mut Sessions) -> Self {
        Self {
            stops: stops::Stops::default(),
            advice: advice::Advisor::default(),
            python: python::Python::default(),
            trials: trials::Trials::default(),
            errand: errand::Errand::default(),
            dumps: dumps::DumpsPanel::new(options, sessions),
            last_seen: last_seen::LastSeen::default(),
        }
    }
}

impl Feature for TriageFeature {
    fn update(&mut self, world: &mut World) {
        self.stops.update(world);
        self.advice.update(&world.sessions);
        self.python.update(world);
        if let Some(folder) = self.trials.update(world) {
            self.dumps.open(folder, &world.sessions);
        }
        self.dumps.update(world);
        self.last_seen.update(&world.sessions);
    }

    fn act(&mut self, action: &Action, world: &mut World) {
        self.stops.act(action, &world.sessions);
        self.python.act(action, world);
        self.trials.act(action, world);
        self.errand.act(action, self.trials.sanitized_plan(), world);
        if let Action::Command(Command::OpenDumps) = action {
            world.actions.push(Action::Show(Panel::Dumps));
        }
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        if panel == Panel::Dumps {
            self.dumps.show(ui, cx);
        }
    }

    fn slot(&mut self, slot: &Slot, ui: &mut Ui, cx: &Cx) {
        match slot {
            Slot::WindowBanner => {
                self.trials.banner(ui);
                self.errand.banner(ui, cx);
                self.python.banner(ui, cx);
                self.advice.banner(ui, cx);
            }
            Slot::SourceBanner => self.stops.banner(ui, cx, &mut self.trials),
            Slot::StatusBar => self.python.progress(ui, cx),
            Slot::VariableDetail(variable) => self.last_seen.show(ui, variable, cx),
            _ => {}
        }
    }

    fn dialogs(&mut self, ctx: &egui::Context, cx: &Cx) {
        self.trials.picker(ctx, cx);
    }

    fn annotate(&mut self, notes: &mut Vec<LineNote>, _: &Cx) {
        notes.extend(self.advice.notes());
    }

    fn can_run(&self, command: Command, _: &Sessions) -> Option<bool> {
        matches!(command, Command::CatchDump | Command::Sanitize).then(|| !self.trials.is_running())
    }
}

/// Keeps a banner off the edges and off its neighbours.
fn inset<R>(ui: &mut Ui, banner: impl FnOnce(&mut Ui) -> R) -> R {
    Frame::new().inner_margin(GAP_SMALL).show(ui, banner).inner
}

fn dismissed(ui: &mut Ui, what: &str) -> bool {
    icon_button(ui, Icon::X, &format!("Dismiss {what}")).clicked()
}
