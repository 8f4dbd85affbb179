//! One frame: take in what happened, draw, then carry out what was asked for.

use std::cell::RefCell;
use std::sync::Arc;

use super::action::{Action, Actions};
use super::command::Command;
use super::dock::Dock;
use super::feature::{Cx, Feature, Features, World};
use super::layout::Layout;
use super::project::ProjectFeature;
use super::shell::Shell;
use super::triage::TriageFeature;
use super::{dialogs, panels, widgets};
use crate::engine::{Options, Sessions, Wake};

pub struct App {
    world: World,
    shell: Shell,
    features: Features,
}

impl App {
    /// The theme must be installed in `ctx` already.
    pub(crate) fn new(ctx: &egui::Context, options: Options) -> Self {
        ctx.options_mut(|it| it.zoom_with_keyboard = false);
        let wake: Wake = Arc::new({
            let ctx = ctx.clone();
            move || ctx.request_repaint()
        });
        let mut sessions = Sessions::new(&options, wake);
        let features: [Box<dyn Feature>; _] = [
            Box::new(ProjectFeature::new(&options, &sessions)),
            Box::new(TriageFeature::new(&options, &mut sessions)),
        ];
        let features = (features.into_iter().chain(dialogs::all())).chain(panels::all(&sessions));
        let world = World {
            ctx: ctx.clone(),
            sessions,
            dock: Dock::new(&Layout::default()),
            actions: Actions::default(),
        };
        Self {
            shell: Shell::new(options, &world),
            world,
            features: features.map(RefCell::new).collect(),
        }
    }

    pub fn sessions(&self) -> &Sessions {
        &self.world.sessions
    }

    /// Takes in what the debuggers and background jobs have sent. Call it before each frame.
    pub fn update(&mut self) {
        for change in self.world.sessions.poll() {
            self.world.actions.push(Action::Changed(change));
        }
        self.carry_out();
        for feature in &mut self.features {
            feature.get_mut().update(&mut self.world);
        }
        self.carry_out();
        let is_loading = self.features.iter_mut().any(|it| it.get_mut().is_loading());
        self.shell.update(&mut self.world, is_loading);
        self.carry_out();
    }

    pub fn show(&mut self, ui: &mut egui::Ui) {
        let cx = Cx {
            sessions: &self.world.sessions,
            actions: &self.world.actions,
            features: &self.features,
        };
        widgets::focus::tab_in_reading_order(ui);
        if ui.memory(|memory| memory.top_modal_layer().is_none()) {
            for command in Command::take_pressed(ui, widgets::terminal_has_focus(ui)) {
                if cx.can_run(command) {
                    cx.push(command);
                }
            }
        }
        self.shell.show(ui, &mut self.world.dock, &cx);
        cx.each_feature(|feature| feature.dialogs(ui, &cx));
        widgets::focus::paint_ring(ui);
        self.carry_out();
    }

    fn carry_out(&mut self) {
        while let Some(action) = self.world.actions.pop() {
            self.shell.act(&action, &mut self.world);
            for feature in &mut self.features {
                feature.get_mut().act(&action, &mut self.world);
            }
            self.world.ctx.request_repaint();
        }
    }
}
