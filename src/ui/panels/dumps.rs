//! A folder of dumps, one for each rank, as one table grouped by what went wrong.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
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
use crate::ui::theme::{self, GAP, GAP_SMALL, palette};
use crate::ui::widgets::{self, Browse, Icon, Row, Severity};

type Outcome = Result<Report, String>;

#[derive(Default)]
pub struct DumpsPanel {
    typed: String,
    is_listing: bool,
    problem: Option<String>,
    /// Without an outcome while it is being read.
    dumps: Vec<(PathBuf, Option<Arc<Outcome>>)>,
    closed: HashSet<String>,
}

struct Group<'a> {
    title: String,
    severity: Severity,
    members: Vec<(&'a PathBuf, Option<&'a Outcome>)>,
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
            dumps => table(ui, &grouped(dumps), &mut self.closed, cx),
        }
    }
}

/// Faults come first, and of those the rarest: the rank that differs is usually the cause.
fn grouped(dumps: &[(PathBuf, Option<Arc<Outcome>>)]) -> Vec<Group<'_>> {
    let mut groups: Vec<Group> = Vec::new();
    for member in dumps.iter().map(|(path, it)| (path, it.as_deref())) {
        let (title, severity) = match member.1 {
            None => ("Still being read".to_owned(), Severity::Info),
            Some(Err(_)) => ("Cannot be read".to_owned(), Severity::Warning),
            Some(Ok(report)) => (report.signature(), severity_of(report)),
        };
        match groups.iter_mut().find(|group| group.title == title) {
            Some(group) => group.members.push(member),
            None => groups.push(Group {
                title,
                severity,
                members: vec![member],
            }),
        }
    }
    groups.sort_by_key(|group| {
        let first = group.members[0].1;
        (
            first.is_none(),
            first.is_some_and(Result::is_err),
            group.severity != Severity::Error,
            group.members.len(),
        )
    });
    groups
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

fn table(ui: &mut Ui, groups: &[Group], closed: &mut HashSet<String>, cx: &Cx) {
    let mut lines = Vec::new();
    for group in groups {
        lines.push((group, None));
        let members = group
            .members
            .iter()
            .filter(|_| !closed.contains(&group.title));
        lines.extend(members.map(|member| (group, Some(member))));
    }
    widgets::rows(ui, "dumps", lines.len(), |ui, index| match lines[index] {
        (group, None) => {
            let count = counted(group.members.len() as u64, "dump");
            let label = format!("{}: {count}", group.title);
            let row = Row::new(&label)
                .expanded(Some(!closed.contains(&group.title)))
                .icon(group.severity.icon(), group.severity.color(palette(ui)))
                .text(theme::strong(&group.title))
                .trailing(count)
                .show(ui);
            if (row.toggled || row.response.clicked()) && !closed.remove(&group.title) {
                closed.insert(group.title.clone());
            }
            if let Some(Ok(report)) = group.members[0].1 {
                let kernels: Vec<_> = report
                    .kernels()
                    .map(|groups| groups[0].kernel.as_str())
                    .collect();
                row.response.on_hover_text(kernels.join("\n"));
            }
        }
        (_, Some(&(dump, outcome))) => dump_row(ui, dump, outcome, cx),
    });
}

fn dump_row(ui: &mut Ui, dump: &Path, outcome: Option<&Outcome>, cx: &Cx) {
    let detail = match outcome {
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
    };
    let name = file_name(dump);
    let label = format!("{name}: {detail}");
    let is_open = cx
        .session()
        .is_some_and(|session| session.plan.target == Target::Dump(dump.to_owned()));
    let row = Row::new(&label)
        .depth(2)
        .selected(is_open)
        .text(name)
        .detail(&detail)
        .show(ui);
    let response = row.response.on_hover_ui(|ui| match outcome {
        Some(Ok(report)) => drop(
            ui.add(
                Label::new(RichText::new(report.to_string().trim_end()).font(theme::mono_font()))
                    .wrap(),
            ),
        ),
        _ => drop(ui.label(dump.display().to_string())),
    });
    if response.clicked() {
        cx.push(Command::OpenDump(dump.to_owned()));
        cx.push(Action::Show(Panel::Source));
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
