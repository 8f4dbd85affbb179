//! What is said across the window, and above the code.

mod damage;
pub mod demo;
mod diagnosis;
mod finding;
mod hang;
mod links;
mod missed_breakpoints;
mod outside_run;
mod parts;
mod project;
mod python;
mod recorded;
mod session;
mod stop;

use egui::Ui;

use super::action::Action;
use super::feature::{Cx, Feature, LineNote, Slot, World};
use crate::engine::Event;

#[derive(Default)]
pub struct Banners {
    has_declined_offers: bool,
    missed_breakpoints: missed_breakpoints::Banner,
    stop: stop::Banner,
}

impl Feature for Banners {
    fn act(&mut self, action: &Action, _: &mut World) {
        match action {
            Action::Event(Event::FolderChosen) => self.has_declined_offers = false,
            Action::Event(Event::Stopped(id)) => self.stop.on_stop(*id),
            _ => {}
        }
    }

    fn slot(&mut self, slot: &Slot, ui: &mut Ui, cx: &Cx) {
        match slot {
            Slot::WindowBanner => {
                session::show(ui, cx);
                damage::show(ui, cx);
                demo::show(ui, cx);
                project::broken_file(ui, cx);
                project::offer(ui, &mut self.has_declined_offers, cx);
                outside_run::show(ui, cx);
                finding::show(ui, cx);
                python::show(ui, cx);
                self.missed_breakpoints.show(ui, cx);
            }
            Slot::SourceBanner => self.stop.show(ui, cx),
            _ => {}
        }
    }

    fn annotate(&mut self, notes: &mut Vec<LineNote>, cx: &Cx) {
        notes.extend(missed_breakpoints::notes(cx));
    }
}
