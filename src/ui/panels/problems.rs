//! The Problems panel: what compilers and compute-sanitizer found.

use std::collections::HashSet;

use egui::{Align, Layout, RichText, Ui};

use crate::engine::Command;
use crate::model::{Problem, ProblemFrame, Severity, SourceLine};
use crate::ui::action::Action;
use crate::ui::feature::{Cx, Feature, LineNote};
use crate::ui::panel::Panel;
use crate::ui::theme::{self, palette};
use crate::ui::widgets::{self, Icon, IconButton, Row, empty_state, rows};

#[derive(Default)]
pub struct ProblemsPanel {
    closed_groups: HashSet<String>,
    opened: HashSet<Identity>,
    selected: Option<Identity>,
}

/// Stays with a problem while the list around it changes.
type Identity = (Option<SourceLine>, String);

fn identity(problem: &Problem) -> Identity {
    (problem.place.clone(), problem.message.clone())
}

enum Line<'a> {
    Group(&'a str, String),
    Problem(&'a Problem),
    Detail(&'a str),
    Frame(&'a ProblemFrame),
}

fn look_of(problem: &Problem) -> widgets::Severity {
    match problem.severity {
        Severity::Error => widgets::Severity::Error,
        Severity::Warning => widgets::Severity::Warning,
        Severity::Note => widgets::Severity::Info,
    }
}

impl Feature for ProblemsPanel {
    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        if panel == Panel::Problems {
            self.show(ui, &Vec::from_iter(cx.engine.problems()), cx);
        }
    }

    fn annotate(&mut self, notes: &mut Vec<LineNote>, cx: &Cx) {
        notes.extend(cx.engine.problems().filter_map(|problem| {
            Some(LineNote {
                line: problem.place.clone()?,
                text: problem.message.clone(),
                severity: Some(look_of(problem)),
                has_fault: false,
                on_click: Some(Action::Show(Panel::Problems)),
            })
        }));
    }
}

impl ProblemsPanel {
    fn show(&mut self, ui: &mut Ui, problems: &[&Problem], cx: &Cx) {
        if problems.is_empty() {
            let text =
                "No problems. Errors from builds and findings of compute-sanitizer appear here.";
            return empty_state(ui, Icon::CircleCheck, text);
        }
        let lines = self.lines(problems);
        rows(ui, "problems", lines.len(), |ui, index| {
            self.line(ui, &lines[index], cx);
        });
    }

    fn lines<'a>(&self, problems: &[&'a Problem]) -> Vec<Line<'a>> {
        let mut seen = HashSet::new();
        let groups = problems
            .iter()
            .map(|&p| p.group.as_str())
            .filter(|&group| seen.insert(group));
        let mut lines = Vec::new();
        for group in groups {
            let members: Vec<_> = problems
                .iter()
                .copied()
                .filter(|p| p.group == group)
                .collect();
            lines.push(Line::Group(group, counts(&members)));
            for problem in members
                .into_iter()
                .filter(|_| !self.closed_groups.contains(group))
            {
                lines.push(Line::Problem(problem));
                if !self.opened.is_empty() && self.opened.contains(&identity(problem)) {
                    lines.extend(problem.details.iter().map(|detail| Line::Detail(detail)));
                    lines.extend(problem.host_stack.iter().map(Line::Frame));
                }
            }
        }
        lines
    }

    fn line(&mut self, ui: &mut Ui, line: &Line, cx: &Cx) {
        let mono = |text: &str| RichText::new(text).font(theme::mono_font());
        match line {
            Line::Group(name, counts) => {
                let row = Row::new(name).expanded(Some(!self.closed_groups.contains(*name)));
                let row = row.text(theme::strong(*name)).detail(counts).show(ui);
                if (row.toggled || row.response.clicked()) && !self.closed_groups.remove(*name) {
                    self.closed_groups.insert((*name).to_owned());
                }
            }
            Line::Problem(problem) => self.problem(ui, problem, cx),
            Line::Detail(text) => _ = Row::new(text).depth(4).text(mono(text).weak()).show(ui),
            Line::Frame(frame) => {
                let place = frame.place.as_ref().map(ToString::to_string);
                let row = Row::new(&frame.function)
                    .depth(4)
                    .icon(Icon::Cpu, palette(ui).host);
                let row = row
                    .text(mono(&frame.function))
                    .detail(place.unwrap_or_default());
                if let (true, Some(place)) = (row.show(ui).response.clicked(), &frame.place) {
                    cx.push(Action::OpenSource(place.clone()));
                }
            }
        }
    }

    fn problem(&mut self, ui: &mut Ui, problem: &Problem, cx: &Cx) {
        let id = identity(problem);
        let look = look_of(problem);
        let has_more = !problem.details.is_empty() || !problem.host_stack.is_empty();
        let row = Row::new(&problem.message)
            .depth(1)
            .expanded(has_more.then(|| self.opened.contains(&id)))
            .selected(self.selected.as_ref() == Some(&id))
            .icon(look.icon(), look.color(palette(ui)));
        // From the right, so that a long message gives way to the rest.
        let row = row.show_with(ui, |ui| {
            let parts = ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let button = IconButton::new(Icon::BugPlay, "Debug this").small();
                let debug =
                    problem.gpu_thread.is_some() && ui.add(button.tint(palette(ui).gpu)).clicked();
                if let Some(place) = &problem.place {
                    ui.weak(place.to_string());
                }
                if problem.repeats > 0 {
                    widgets::badge(ui, &format!("{}×", problem.repeats + 1), palette(ui).dim);
                }
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    let message = ui.painter().layout_job(truncated(ui, &problem.message));
                    let (_, rect) = ui.allocate_space(message.size());
                    ui.painter().galley(rect.min, message, palette(ui).text);
                });
                debug
            });
            parts.inner
        });
        let clicked = row.response.on_hover_text(&problem.message).clicked();
        if (row.toggled || (clicked && problem.place.is_none())) && !self.opened.remove(&id) {
            self.opened.insert(id.clone());
        }
        if row.inner {
            cx.push(Command::RunToFinding(Box::new(problem.clone())));
        } else if clicked {
            self.selected = Some(id);
            if let Some(place) = &problem.place {
                cx.push(Action::OpenSource(place.clone()));
            }
        }
    }
}

/// Painted, not a label: the row already has this name.
fn truncated(ui: &Ui, text: &str) -> egui::text::LayoutJob {
    let mut job = egui::text::LayoutJob::simple_singleline(
        text.to_owned(),
        theme::body_font(),
        palette(ui).text,
    );
    job.wrap = egui::text::TextWrapping::truncate_at_width(ui.available_width());
    job
}

fn counts(problems: &[&Problem]) -> String {
    let count = |severity| match problems.iter().filter(|p| p.severity == severity).count() {
        0 => None,
        1 => Some(format!("1 {severity}")),
        count => Some(format!("{count} {severity}s")),
    };
    let severities = [Severity::Error, Severity::Warning, Severity::Note];
    severities
        .into_iter()
        .filter_map(count)
        .collect::<Vec<_>>()
        .join(", ")
}
