//! A folder of dumps, one for each rank, as one picture grouped by what went wrong.

use std::path::Path;
use std::sync::Arc;

use egui::{Label, RichText, Ui};

use crate::diagnosis::job::{Coverage, Member, Picture, RankReport};
use crate::engine::runs::RECIPE;
use crate::engine::{Command, Event};
use crate::model::Target;
use crate::ui::action::Action;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::job_picture::PictureView;
use crate::ui::panel::Panel;
use crate::ui::theme::{self, GAP, GAP_SMALL, palette};
use crate::ui::widgets::{self, Browse, Icon, Severity};

#[derive(Default)]
pub struct DumpsPanel {
    typed: String,
    is_listing: bool,
    problem: Option<String>,
    dumps: Vec<Target>,
    /// One for each dump, and then for each record that has none.
    reports: Vec<Arc<RankReport>>,
    /// Merged when it is next shown.
    picture: Option<Arc<Picture>>,
    view: PictureView,
}

impl Feature for DumpsPanel {
    fn act(&mut self, action: &Action, _: &mut World) {
        match action {
            Action::Event(Event::TriageListed(listed)) => {
                self.dumps = listed.clone().unwrap_or_default();
                self.problem = listed.as_ref().err().map(|cause| format!("{cause}."));
                self.is_listing = false;
            }
            Action::Event(Event::TriageOrigins(origins)) => {
                self.reports = origins.iter().cloned().map(Arc::new).collect();
                if let Some(folder) = origins.first().and_then(|it| Path::new(&it.input).parent()) {
                    self.typed = folder.display().to_string();
                }
            }
            Action::Event(Event::Triaged(index, outcome)) if *index < self.reports.len() => {
                Arc::make_mut(&mut self.reports[*index]).add(outcome);
            }
            _ => return,
        }
        self.picture = None;
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        if panel != Panel::Dumps {
            return;
        }
        widgets::toolbar(ui, |ui| {
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                if widgets::icon_button(ui, Icon::Copy, "Copy the recipe for batch jobs").clicked()
                {
                    ui.copy_text(RECIPE.to_owned());
                }
                let wants_reading = ui.button("Read dumps").clicked();
                let field =
                    ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                        widgets::path_field(
                            ui,
                            "Folder of dumps",
                            &mut self.typed,
                            "a folder with a dump for each rank",
                            Browse::Folder,
                        )
                    });
                if (wants_reading || widgets::submitted(&field.inner))
                    && !self.typed.trim().is_empty()
                {
                    cx.push(Command::TriageFolder(self.typed.trim().into()));
                    (self.reports, self.problem, self.is_listing) = (Vec::new(), None, true);
                }
            });
        });
        if let Some(problem) = &self.problem {
            let inset = egui::Frame::new().inner_margin(GAP_SMALL);
            inset.show(ui, |ui| widgets::banner(ui, Severity::Warning, problem, ""));
        }
        match self.reports.as_slice() {
            [] if self.is_listing => {
                widgets::empty_state(ui, Icon::FolderSearch, "Looking for dumps…")
            }
            [] => recipe(ui),
            _ => self.show(ui, cx),
        }
    }
}

impl DumpsPanel {
    fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let merge = || Arc::new(Picture::merge(self.reports.clone(), Coverage::Some));
        let picture = self.picture.get_or_insert_with(merge);
        let open = cx.session().map(|session| &session.plan.target);
        let is_open = |member: &Member| matches!(open, Some(Target::Dump(path)) if path.to_string_lossy() == member.report.input);
        if let Some(clicked) = self.view.show(ui, cx, "dumps", picture, &is_open)
            && let Some(Target::Dump(path)) = self.dumps.get(clicked)
        {
            cx.push(Command::OpenDump(path.clone()));
            cx.push(Action::Show(Panel::Source));
        }
    }
}

fn recipe(ui: &mut Ui) {
    egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        widgets::padded(ui, |ui| {
            let text = "Open a folder of dumps, and they are listed here, grouped by what went wrong. To have a batch job leave some, put this in its script:";
            ui.add(Label::new(RichText::new(text).color(palette(ui).dim)).wrap());
            ui.add_space(GAP);
            widgets::card(ui, |ui| ui.add(Label::new(RichText::new(RECIPE.trim_end()).font(theme::mono_font())).wrap()));
            ui.add_space(GAP);
            if widgets::text_button(ui, Icon::Copy, "Copy recipe").clicked() {
                ui.copy_text(RECIPE.to_owned());
            }
        });
    });
}
