//! The menus, the run buttons, and the switch between sessions.

use egui::containers::menu::{self, MenuButton};
use egui::{Button, ComboBox, Ui};

use super::configuration_list;
use super::status_bar::phase_text;
use crate::engine::{self, Kind};
use crate::ui::action::Action;
use crate::ui::command::{Command, MENUS};
use crate::ui::feature::Cx;
use crate::ui::panel::Panel;
use crate::ui::theme::{self, GAP_SMALL};
use crate::ui::widgets::{Icon, IconButton};

pub fn show(ui: &mut Ui, cx: &Cx) {
    ui.scope(|ui| {
        menu::menu_style(ui.style_mut());
        ui.spacing_mut().button_padding.x = 6.0;
        ui.spacing_mut().item_spacing.x = 0.0;
        for &(title, groups) in MENUS {
            let items = |ui: &mut Ui| menu_items(ui, title, groups, cx);
            MenuButton::new(title).ui(ui, |ui| within_window(ui, items));
        }
    });
    ui.separator();
    configuration_list::show(ui, cx);
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.x = GAP_SMALL / 2.0;
        run_buttons(ui, cx);
    });
    session_switch(ui, cx);
}

/// A menu scrolls where the window is lower than it.
fn within_window(ui: &mut Ui, items: impl FnOnce(&mut Ui)) {
    let room = ui.content_rect().height() - 2.0 * theme::BAR_HEIGHT;
    let area = egui::ScrollArea::vertical().max_height(room);
    area.min_scrolled_height(room).show(ui, items);
}

fn menu_items(ui: &mut Ui, title: &str, groups: &[&[Command]], cx: &Cx) {
    for (index, group) in groups.iter().enumerate() {
        if index > 0 {
            ui.separator();
        }
        for &command in *group {
            let button = Button::new(command.label()).shortcut_text(command.keys(ui));
            if ui.add_enabled(cx.can_run(command), button).clicked() {
                cx.push(command);
            }
        }
    }
    if title == "View" {
        ui.separator();
        ui.menu_button("Panels", |ui| within_window(ui, |ui| panel_items(ui, cx)));
    }
}

/// In two columns, since one is taller than a small window.
fn panel_items(ui: &mut Ui, cx: &Cx) {
    ui.set_width(280.0);
    let halves = Panel::ALL.chunks(Panel::ALL.len().div_ceil(2));
    ui.columns(2, |columns| {
        for (ui, panels) in columns.iter_mut().zip(halves) {
            for &panel in panels {
                if ui.button(panel.name()).clicked() {
                    cx.push(Action::Show(panel));
                }
            }
        }
    });
}

fn run_buttons(ui: &mut Ui, cx: &Cx) {
    let palette = theme::palette(ui);
    let live = cx.session().filter(|session| session.is_live());
    let start = if live.is_some() { "Continue" } else { "Start" };
    let (stop_icon, stop) = match live.and_then(|session| session.kind()) {
        Some(Kind::Attached) => (Icon::Unplug, "Detach"),
        _ => (Icon::Square, "Stop"),
    };
    for (command, icon, label, tint) in [
        (Command::Start, Icon::Play, start, palette.success),
        (Command::Pause, Icon::Pause, "Pause", palette.accent),
        (
            Command::StepOver,
            Icon::RedoDot,
            "Step over",
            palette.accent,
        ),
        (
            Command::StepInto,
            Icon::ArrowDownToDot,
            "Step into",
            palette.accent,
        ),
        (
            Command::StepOut,
            Icon::ArrowUpFromDot,
            "Step out",
            palette.accent,
        ),
        (
            Command::Restart,
            Icon::RotateCcw,
            "Restart",
            palette.success,
        ),
        (Command::Stop, stop_icon, stop, palette.error),
    ] {
        let button = IconButton::new(icon, label)
            .large()
            .tint(tint)
            .shortcut(command.keys(ui));
        if ui.add(button.enabled(cx.can_run(command))).clicked() {
            cx.push(command);
        }
    }
}

fn session_switch(ui: &mut Ui, cx: &Cx) {
    let (Some(active), [_, _, ..]) = (cx.session(), cx.sessions.all()) else {
        return;
    };
    ui.separator();
    let combo = ComboBox::from_id_salt("session").width(130.0).truncate();
    let entries = |ui: &mut Ui| {
        for session in cx.sessions.all() {
            let text = format!("{}  ·  {}", session.plan.name, phase_text(session));
            if ui.selectable_label(session.id == active.id, text).clicked() {
                cx.push(engine::Command::Activate(session.id));
            }
        }
    };
    let combo = combo.selected_text(&active.plan.name);
    let size = egui::vec2(150.0, theme::CONTROL_HEIGHT);
    let shown = ui.allocate_ui(size, |ui| combo.show_ui(ui, entries)).inner;
    shown
        .response
        .widget_info(|| egui::WidgetInfo::labeled(egui::Role::ComboBox, true, "Session"));
}
