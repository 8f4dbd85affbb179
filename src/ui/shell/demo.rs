//! Opening the samples.

use std::io;

use egui::Ui;

use crate::engine::demo::{self, Sample};
use crate::engine::{Edit, Job, Sessions};
use crate::ui::action::Action;
use crate::ui::feature::{Cx, World};
use crate::ui::widgets::{self, Icon, Severity};

#[derive(Default)]
pub struct Demo {
    preparing: Option<Job<io::Result<Sample>>>,
    is_building: bool,
    /// Their files last as long as the window.
    opened: Vec<Sample>,
    checking: Option<Job<bool>>,
    pub can_run_live: bool,
}

impl Demo {
    pub fn open_dump(&mut self, sessions: &Sessions) {
        self.preparing = Some(demo::unpack_dump(sessions.wake.clone()));
    }

    pub fn update(&mut self, world: &World, is_on_offer: bool) {
        if is_on_offer || !self.opened.is_empty() {
            let start = || demo::can_run_live(world.sessions.wake.clone());
            self.can_run_live |= self.checking.get_or_insert_with(start).take() == Some(true);
        }
        let Some(prepared) = self.preparing.as_ref().and_then(Job::take) else {
            return;
        };
        self.is_building = false;
        match prepared {
            Ok(sample) => {
                if let Some(breakpoint) = sample.breakpoint.clone() {
                    world.actions.push(Edit::SetBreakpoint(breakpoint));
                }
                world
                    .actions
                    .push(Action::Debug(Box::new(sample.plan.clone())));
                self.opened.push(sample);
            }
            Err(error) => {
                let text = format!("The demo cannot be prepared: {error}");
                world.actions.push(Action::Notify(Severity::Error, text));
            }
        }
    }

    pub fn live_button(&mut self, ui: &mut Ui, cx: &Cx) {
        if self.is_building {
            ui.label("Building the sample with nvcc…");
        } else if widgets::text_button(ui, Icon::Play, "Run the live sample").clicked() {
            self.is_building = true;
            self.preparing = Some(demo::build_live(cx.sessions.wake.clone()));
        }
    }

    /// Offers the live sample while the demo's dump is on the screen.
    pub fn banner(&mut self, ui: &mut Ui, cx: &Cx) {
        let shown = cx.session().map(|session| &session.plan.target);
        let is_dump =
            |sample: &Sample| sample.breakpoint.is_none() && Some(&sample.plan.target) == shown;
        if self.can_run_live && self.opened.iter().any(is_dump) {
            let detail = "This machine has a GPU, so you can also step through a running kernel.";
            let title = "This is a recorded crash";
            widgets::banner_with(ui, Severity::Info, title, detail, |ui| {
                self.live_button(ui, cx)
            });
        }
    }
}
