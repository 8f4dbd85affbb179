//! A folder of dumps, one for each rank, as one table grouped by what went wrong.

use std::path::PathBuf;
use std::sync::Arc;

use egui::{Label, RichText, Ui};

use crate::diagnosis::{Activity, Report};
use crate::engine::runs::RECIPE;
use crate::engine::{Command, Event};
use crate::model::Target;
use crate::text::{counted, file_name};
use crate::ui::action::Action;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::panel::Panel;
use crate::ui::theme::{self, GAP, GAP_SMALL, Palette, palette};
use crate::ui::widgets::table::{Cell, Column, Group, Rows, Table};
use crate::ui::widgets::{self, Browse, Icon, Severity};

/// Without an outcome while it is being read.
type Dump = (PathBuf, Option<Arc<Result<Report, String>>>);

#[derive(Default)]
pub struct DumpsPanel {
    typed: String,
    is_listing: bool,
    problem: Option<String>,
    dumps: Vec<Dump>,
    table: Table,
}

impl Feature for DumpsPanel {
    fn act(&mut self, action: &Action, _: &mut World) {
        match action {
            Action::Event(Event::TriageListed(listed)) => {
                let dump = |target: &Target| match target {
                    Target::Dump(path) => Some((path.clone(), None)),
                    _ => None,
                };
                self.dumps = listed.iter().flatten().filter_map(dump).collect();
                self.problem = listed.as_ref().err().map(|cause| format!("{cause}."));
                self.is_listing = false;
                if let Some(folder) = self.dumps.first().and_then(|(path, _)| path.parent()) {
                    self.typed = folder.display().to_string();
                }
            }
            Action::Event(Event::Triaged(index, outcome)) => {
                if let Some((_, known)) = self.dumps.get_mut(*index) {
                    *known = Some(outcome.clone());
                }
            }
            _ => {}
        }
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
                    (self.dumps, self.problem, self.is_listing) = (Vec::new(), None, true);
                }
            });
        });
        if let Some(problem) = &self.problem {
            let inset = egui::Frame::new().inner_margin(GAP_SMALL);
            inset.show(ui, |ui| widgets::banner(ui, Severity::Warning, problem, ""));
        }
        match self.dumps.as_slice() {
            [] if self.is_listing => {
                widgets::empty_state(ui, Icon::FolderSearch, "Looking for dumps…")
            }
            [] => recipe(ui),
            dumps => show(ui, &mut self.table, dumps, cx),
        }
    }
}

/// Faults come first, and of those the rarest: the rank that differs is usually the cause.
fn grouped(dumps: &[Dump], p: &Palette) -> Vec<Group> {
    let mut groups: Vec<(u8, Group)> = Vec::new();
    for (row, (_, outcome)) in dumps.iter().enumerate() {
        let (title, severity, rank) = match outcome.as_deref() {
            None => ("Still being read".to_owned(), Severity::Info, 3),
            Some(Err(_)) => ("Cannot be read".to_owned(), Severity::Warning, 2),
            Some(Ok(it)) => (
                it.signature(),
                severity_of(it),
                u8::from(it.finding.is_none()),
            ),
        };
        if let Some((_, group)) = groups.iter_mut().find(|it| it.1.title == title) {
            group.rows.push(row);
            continue;
        }
        let kernels = outcome
            .as_deref()
            .into_iter()
            .flatten()
            .flat_map(Report::kernels);
        let group = Group {
            title,
            icon: Some((severity.icon(), severity.color(p))),
            tooltip: Vec::from_iter(kernels.map(|it| it[0].kernel.as_str())).join("\n"),
            ..Group::of([row])
        };
        groups.push((rank, group));
    }
    groups.sort_by_key(|(rank, group)| (*rank, group.rows.len()));
    let count = |(_, group): (_, Group)| Group {
        detail: counted(group.rows.len() as u64, "dump"),
        ..group
    };
    groups.into_iter().map(count).collect()
}

fn severity_of(report: &Report) -> Severity {
    match report.finding {
        Some(_) => Severity::Error,
        None if report
            .groups
            .iter()
            .any(|group| group.activity == Activity::Spinning) =>
        {
            Severity::Warning
        }
        None => Severity::Info,
    }
}

fn show(ui: &mut Ui, table: &mut Table, dumps: &[Dump], cx: &Cx) {
    let mut rows = Dumps {
        dumps,
        open: cx.session().map(|session| &session.plan.target),
    };
    for (row, response) in table.show(ui, cx, "dumps", &mut rows, grouped(dumps, palette(ui))) {
        let (path, outcome) = &dumps[row];
        if response.clicked() {
            cx.push(Command::OpenDump(path.clone()));
            cx.push(Action::Show(Panel::Source));
        }
        response.on_hover_ui(|ui| {
            match outcome.as_deref() {
                Some(Ok(report)) => ui.monospace(report.to_string().trim_end()),
                _ => ui.label(path.display().to_string()),
            };
        });
    }
}

struct Dumps<'a> {
    dumps: &'a [Dump],
    open: Option<&'a Target>,
}

impl Rows for Dumps<'_> {
    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Dump", 180.0).up_to(260.0),
            Column::new("Finding", 300.0).wide(),
        ]
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (path, outcome) = &self.dumps[row];
        Cell::new(match outcome.as_deref() {
            _ if column == 0 => file_name(path),
            None => String::new(),
            Some(Err(error)) => error.clone(),
            Some(Ok(Report {
                finding: Some(finding),
                ..
            })) => match finding.culprits.as_slice() {
                [only] => only.to_string(),
                _ => finding.who(),
            },
            Some(Ok(report)) => report.headline(),
        })
    }

    fn label(&self, row: usize) -> String {
        format!("{}: {}", self.cell(row, 0).text, self.cell(row, 1).text)
    }

    fn is_selected(&self, row: usize) -> bool {
        matches!(self.open, Some(Target::Dump(path)) if *path == self.dumps[row].0)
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
