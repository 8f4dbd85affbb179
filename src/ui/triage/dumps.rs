//! A folder of dumps, one for each rank, as one table grouped by what went wrong.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use egui::{Label, RichText, Ui};

use super::trials::dump_plan;
use crate::diagnosis::{Activity, Report, counted, file_name};
use crate::engine::triage::{Batch, Cancel, Examiner, Outcome, RECIPE, background, dumps_in};
use crate::engine::{Job, Kind, Opening, Options, SessionAction, Sessions};
use crate::model::Target;
use crate::ui::action::Action;
use crate::ui::feature::{Cx, World};
use crate::ui::panel::Panel;
use crate::ui::theme::{self, GAP, palette};
use crate::ui::widgets::{self, Browse, Icon, Row, Severity};

#[derive(Default)]
pub struct DumpsPanel {
    typed: String,
    listing: Option<Job<Result<Vec<PathBuf>, String>>>,
    /// The folder came from the command line, and may be a project like any other.
    is_guess: bool,
    problem: Option<String>,
    dumps: Vec<PathBuf>,
    batch: Option<Batch>,
    closed: HashSet<String>,
}

struct Group<'a> {
    title: String,
    severity: Severity,
    members: Vec<(&'a PathBuf, Option<&'a Outcome>)>,
}

impl DumpsPanel {
    pub fn new(options: &Options, sessions: &Sessions) -> Self {
        let mut panel = Self::default();
        if let Opening::Folder {
            folder,
            configuration: None,
        } = &options.opening
        {
            panel.is_guess = true;
            panel.list(folder.clone(), sessions);
        }
        panel
    }

    pub fn open(&mut self, folder: PathBuf, sessions: &Sessions) {
        self.is_guess = false;
        self.list(folder, sessions);
    }

    fn list(&mut self, folder: PathBuf, sessions: &Sessions) {
        self.typed = folder.display().to_string();
        let (examiner, is_guess, earlier) =
            (Examiner::like(sessions), self.is_guess, self.batch.take());
        (self.dumps, self.problem) = (Vec::new(), None);
        self.listing = Some(background(sessions.wake.clone(), move || {
            drop(earlier);
            if is_guess
                && (examiner.machine != Default::default() || folder.join(".vscode").exists())
            {
                return Ok(Vec::new());
            }
            let host = examiner.connect(&Cancel::default())?;
            dumps_in(&host, &folder).map_err(|error| format!("{}: {error}", folder.display()))
        }));
    }

    pub fn update(&mut self, world: &World) {
        let Some(listed) = self.listing.as_ref().and_then(Job::take) else {
            return;
        };
        self.listing = None;
        match listed {
            Ok(dumps) if !dumps.is_empty() => {
                let targets = dumps.iter().cloned().map(Target::Dump).collect();
                self.batch = Some(Batch::start(
                    &Examiner::like(&world.sessions),
                    targets,
                    &world.sessions.wake,
                ));
                self.dumps = dumps;
                world.actions.push(Action::Show(Panel::Dumps));
            }
            _ if self.is_guess => self.typed.clear(),
            Ok(_) => self.problem = Some(format!("{} holds no GPU core dump.", self.typed)),
            Err(error) => self.problem = Some(error),
        }
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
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
                    self.open(self.typed.trim().into(), cx.sessions);
                }
            });
        });
        if let Some(problem) = &self.problem {
            super::inset(ui, |ui| widgets::banner(ui, Severity::Warning, problem, ""));
        }
        match &self.batch {
            Some(batch) => table(ui, &grouped(&self.dumps, batch), &mut self.closed, cx),
            None if self.listing.is_some() => {
                widgets::empty_state(ui, Icon::FolderSearch, "Looking for dumps…")
            }
            None => recipe(ui),
        }
    }
}

/// Faults come first, and of those the rarest: the rank that differs is usually the cause.
fn grouped<'a>(dumps: &'a [PathBuf], batch: &'a Batch) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    for member in dumps.iter().zip(batch.outcomes()) {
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
        // Each open dump holds a debugger and its memory.
        for session in cx
            .sessions
            .all()
            .iter()
            .filter(|it| it.kind() == Some(Kind::Dump))
        {
            cx.push(Action::SessionOf(session.id, SessionAction::End));
        }
        cx.push(Action::Debug(Box::new(dump_plan(dump.to_owned()))));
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
