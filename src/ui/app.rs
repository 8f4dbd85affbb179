//! One frame: take in what happened, draw, then carry out what was asked for.

use std::cell::RefCell;
use std::sync::Arc;

use super::action::{Action, Actions};
use super::banners::Banners;
use super::command::Command;
use super::dock::Dock;
use super::feature::{Cx, Feature, Features, World};
use super::shell::Shell;
use super::{dialogs, panels, widgets};
use crate::engine::{Engine, Options, Sessions, Wake};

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
        let engine = Engine::with_wake(options, wake);
        let banners: Box<dyn Feature> = Box::new(Banners::default());
        let features = ([banners].into_iter().chain(dialogs::all())).chain(panels::all());
        let world = World {
            ctx: ctx.clone(),
            engine,
            dock: Dock::default(),
            actions: Actions::default(),
            past: None,
        };
        Self {
            shell: Shell::default(),
            world,
            features: features.map(RefCell::new).collect(),
        }
    }

    pub fn sessions(&self) -> &Sessions {
        self.world.sessions()
    }

    pub fn send(&mut self, command: crate::engine::Command) {
        self.world.engine.send(command);
    }

    /// Takes in what the debuggers and background jobs have sent. Call it before each frame.
    pub fn update(&mut self) {
        // The saved layout comes back after the opening folder has had its say, and before a start.
        self.carry_out();
        self.shell.update(&mut self.world);
        self.world.engine.poll();
        self.carry_out();
        for feature in &mut self.features {
            feature.get_mut().update(&mut self.world);
        }
        self.carry_out();
        self.shell.set_title(&self.world);
    }

    pub fn show(&mut self, ui: &mut egui::Ui) {
        let cx = Cx {
            engine: &self.world.engine,
            sessions: self.world.engine.sessions(),
            past: self.world.past.as_ref(),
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
        let next = |world: &mut World| {
            let event = world.engine.next_event().map(Action::Event);
            event.or_else(|| world.actions.pop())
        };
        while let Some(action) = next(&mut self.world) {
            self.shell.act(&action, &mut self.world);
            for feature in &mut self.features {
                feature.get_mut().act(&action, &mut self.world);
            }
            self.world.ctx.request_repaint();
        }
    }
}
