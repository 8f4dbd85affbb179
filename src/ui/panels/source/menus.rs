//! What can be done to a line, by key, click or context menu.

use egui::Ui;

use super::marks::breakpoints_in;
use super::tabs::Tab;
use crate::engine::sources::Document;
use crate::engine::{Edit, SessionAction, Sessions};
use crate::model::{Breakpoint, Motion, Trigger};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, Slot};
use crate::ui::panel::Panel;
use crate::ui::widgets::menu_item;

fn breakpoint_on<'a>(tab: &Tab, line: u32, sessions: &'a Sessions) -> Option<&'a Breakpoint> {
    breakpoints_in(tab, sessions).find_map(|(at, _, breakpoint)| (at == line).then_some(breakpoint))
}

pub fn action_on_line(
    command: Command,
    tab: &Tab,
    line: u32,
    sessions: &Sessions,
) -> Option<Action> {
    // It may know its file by another path, as one from the command line does.
    let existing = || breakpoint_on(tab, line, sessions).map(|it| it.trigger.clone());
    let here = tab.line(line);
    Some(match command {
        Command::ToggleBreakpoint => existing()
            .map_or(Edit::ToggleBreakpoint(here), Edit::RemoveBreakpoint)
            .into(),
        Command::EditBreakpoint => {
            Action::EditBreakpoint(existing().unwrap_or(Trigger::Line(here)))
        }
        Command::RunToCursor => SessionAction::Resume(Motion::RunTo(here, None)).into(),
        _ => return None,
    })
}

pub fn line_items(ui: &mut Ui, tab: &Tab, line: u32, cx: &Cx) {
    let item = |ui: &mut Ui, command: Command, label: &str| {
        if menu_item(ui, command.fits(cx.engine), label, &command.keys(ui))
            && let Some(action) = action_on_line(command, tab, line, cx.sessions)
        {
            cx.push(action);
        }
    };
    if let Some(breakpoint) = breakpoint_on(tab, line, cx.sessions) {
        item(ui, Command::ToggleBreakpoint, "Remove Breakpoint");
        item(ui, Command::EditBreakpoint, "Edit Breakpoint…");
        let enabled = !breakpoint.enabled;
        let label = if enabled {
            "Enable Breakpoint"
        } else {
            "Disable Breakpoint"
        };
        if menu_item(ui, true, label, "") {
            cx.push(Edit::SetBreakpoint(Breakpoint {
                enabled,
                ..breakpoint.clone()
            }));
        }
    } else {
        item(ui, Command::ToggleBreakpoint, "Add Breakpoint");
        item(ui, Command::EditBreakpoint, "Add Condition or Log Message…");
    }
    ui.separator();
    item(ui, Command::RunToCursor, "Run to This Line");
    cx.slot(ui, Slot::LineMenu(&tab.line(line)));
}

/// For the selection, or else the expression at the cursor.
pub fn text_items(ui: &mut Ui, tab: &Tab, document: &Document, cx: &Cx) {
    let selection = tab.view.selection();
    let selected = document.slice(selection.clone());
    if menu_item(ui, !selected.is_empty(), "Copy", "Ctrl+C") {
        ui.copy_text(selected.to_owned());
    }
    let expression = match selected.trim() {
        "" => document.expression_at(selection.start).map(|it| it.text),
        text => Some(text.to_owned()).filter(|text| !text.contains('\n')),
    };
    if menu_item(ui, expression.is_some(), "Add to Watch", "")
        && let Some(expression) = expression
    {
        watch(expression, cx);
    }
    ui.separator();
}

pub fn watch(expression: String, cx: &Cx) {
    cx.push(Edit::AddWatch(expression));
    cx.push(Action::Show(Panel::Watch));
}
