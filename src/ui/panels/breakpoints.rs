//! The list of breakpoints, and the stops that belong to no line.

use egui::{Align, Layout, RichText, Sense, Ui, vec2};

use crate::engine::{Edit, Kind};
use crate::model::{Binding, Breakpoint, BreakpointId, BreakpointStatus, Trigger};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::dialogs::breakpoint::BreakpointDialog;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::panel::Panel;
use crate::ui::theme::{self, ICON_SIZE};
use crate::ui::widgets::{self, Icon, IconButton, Marker, Row, paint_marker};

#[derive(Default)]
pub struct BreakpointsPanel {
    dialog: Option<BreakpointDialog>,
}

impl Feature for BreakpointsPanel {
    fn act(&mut self, action: &Action, world: &mut World) {
        let breakpoints = world.sessions().breakpoints();
        let mut open = |trigger: Trigger| {
            let existing = breakpoints.find(&trigger).map(|(_, it)| it.clone());
            self.dialog = Some(BreakpointDialog::new(trigger, existing));
        };
        let enable_all = |enabled| {
            let all = breakpoints.all().iter();
            let all = all.map(|(_, it)| Breakpoint {
                enabled,
                ..it.clone()
            });
            world.actions.push(Edit::SetAllBreakpoints(all.collect()));
        };
        match action {
            Action::EditBreakpoint(trigger) => open(trigger.clone()),
            Action::Command(command) => match command {
                Command::NewFunctionBreakpoint => open(Trigger::Function(String::new())),
                Command::NewWatchpoint => open(Trigger::Watch(String::new())),
                Command::EnableBreakpoints => enable_all(true),
                Command::DisableBreakpoints => enable_all(false),
                Command::RemoveBreakpoints => {
                    world.actions.push(Edit::SetAllBreakpoints(Vec::new()))
                }
                _ => {}
            },
            _ => {}
        }
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        if panel == Panel::Breakpoints {
            show(ui, cx);
        }
    }

    fn dialogs(&mut self, ctx: &egui::Context, cx: &Cx) {
        self.dialog.take_if(|dialog| dialog.show(ctx, cx));
    }
}

fn show(ui: &mut Ui, cx: &Cx) {
    widgets::toolbar(ui, |ui| {
        for (icon, command) in [
            (Icon::Plus, Command::NewFunctionBreakpoint),
            (Icon::Eye, Command::NewWatchpoint),
            (Icon::CircleOff, Command::DisableBreakpoints),
            (Icon::Trash2, Command::RemoveBreakpoints),
        ] {
            if widgets::icon_button(ui, icon, command.label().trim_end_matches('…')).clicked() {
                cx.push(command);
            }
        }
    });
    let all = cx.sessions.breakpoints().all();
    let mut catches = cx.sessions.catches();
    widgets::rows(
        ui,
        "breakpoints",
        2 + all.len().max(1),
        |ui, index| match index {
            0 => catch_row(ui, "Every kernel launch", &mut catches.kernel_launches),
            1 => catch_row(ui, "CUDA API errors", &mut catches.api_errors),
            _ => match all.get(index - 2) {
                Some((id, breakpoint)) => breakpoint_row(ui, *id, breakpoint, cx),
                None => {
                    let text = "Click left of a line to break there.";
                    Row::new(text)
                        .text(RichText::new(text).color(theme::palette(ui).faint))
                        .show(ui);
                }
            },
        },
    );
    if catches != cx.sessions.catches() {
        cx.push(Edit::SetCatches(catches));
    }
}

fn catch_row(ui: &mut Ui, label: &str, is_on: &mut bool) {
    let row = format!("Stop on: {label}");
    Row::new(&row).show_with(ui, |ui| ui.checkbox(is_on, label));
}

fn breakpoint_row(ui: &mut Ui, id: BreakpointId, breakpoint: &Breakpoint, cx: &Cx) {
    let palette = theme::palette(ui);
    let session = cx
        .session()
        .filter(|it| it.is_live() && it.kind() != Some(Kind::Dump));
    let status = session
        .and_then(|it| it.breakpoint_status(id))
        .filter(|_| breakpoint.enabled);
    let status = status.as_ref();
    let (title, state) = (breakpoint.trigger.to_string(), describe(breakpoint, status));
    let label = format!("Breakpoint {title}: {state}");
    let shown = Row::new(&label).show_with(ui, |ui| {
        let mut enabled = breakpoint.enabled;
        if ui
            .checkbox(&mut enabled, "")
            .accessible_name(format!("Enable {title}"))
            .changed()
        {
            cx.push(Edit::SetBreakpoint(Breakpoint {
                enabled,
                ..breakpoint.clone()
            }));
        }
        let (rect, _) = ui.allocate_exact_size(vec2(ICON_SIZE, ICON_SIZE), Sense::hover());
        paint_marker(
            ui.painter(),
            rect.center(),
            Marker::of(breakpoint, status.map(|it| &it.binding)),
        );
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if ui
                .add(IconButton::new(Icon::X, &format!("Remove {title}")).small())
                .clicked()
            {
                cx.push(Edit::RemoveBreakpoint(breakpoint.trigger.clone()));
            }
            if let Some(hits @ 1..) = status.map(|status| status.hits) {
                widgets::badge(ui, &hits.to_string(), palette.dim);
            }
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                let plain = |text: RichText| egui::Label::new(text).show_tooltip_when_elided(false);
                ui.add(plain(title.as_str().into()));
                match status.map(|status| &status.binding) {
                    Some(Binding::Refused(cause)) => {
                        ui.add(plain(RichText::new(cause).color(palette.warning)))
                    }
                    _ => ui.add(plain(
                        RichText::new(rules(breakpoint).join(", ")).color(palette.dim),
                    )),
                };
            });
        });
    });
    let response = shown.response.on_hover_ui(|ui| {
        if let Some(line) = breakpoint.line() {
            ui.label(format!("{}:{}", line.file.display(), line.line));
        }
        rules(breakpoint)
            .into_iter()
            .for_each(|rule| drop(ui.monospace(rule)));
        ui.colored_label(palette.dim, state);
    });
    let mut wants_dialog = response.double_clicked();
    response.context_menu(|ui| wants_dialog |= ui.button("Edit…").clicked());
    match &breakpoint.trigger {
        trigger if wants_dialog => cx.push(Action::EditBreakpoint(trigger.clone())),
        Trigger::Line(line) if response.clicked() => cx.push(Action::OpenSource(line.clone())),
        _ => {}
    }
}

fn rules(breakpoint: &Breakpoint) -> Vec<String> {
    let rules = [
        breakpoint
            .condition
            .as_ref()
            .map(|condition| format!("if {condition}")),
        breakpoint.from_hit.map(|hit| format!("from hit {hit}")),
        breakpoint
            .log_message
            .as_ref()
            .map(|message| format!("logs {message}")),
    ];
    rules.into_iter().flatten().collect()
}

fn describe(breakpoint: &Breakpoint, status: Option<&BreakpointStatus>) -> String {
    let Some(BreakpointStatus { binding, hits }) = status else {
        return if breakpoint.enabled {
            "set"
        } else {
            "disabled"
        }
        .to_owned();
    };
    let asked = breakpoint.line().map(|line| line.line);
    let state = match binding {
        Binding::Refused(cause) => return format!("refused. {cause}"),
        Binding::Pending => "pending until its code loads".to_owned(),
        Binding::Bound { line: Some(line) } if asked != Some(*line) => {
            format!("bound at line {line}")
        }
        Binding::Bound { .. } => "bound".to_owned(),
    };
    match hits {
        0 => state,
        1 => format!("{state}, hit once"),
        _ => format!("{state}, hit {hits} times"),
    }
}
