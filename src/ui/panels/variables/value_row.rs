//! One value: its text, the doubts about it, its menu, and its editor.

use egui::{RichText, Ui};

use crate::diagnosis::Doubt;
use crate::engine::sass_value::{Format, SassValue, Storage};
use crate::engine::{Edit, Session, SessionAction};
use crate::model::{Children, Reading, Trigger, ValuePath, Variable};
use crate::text::{name_bases, shorten_name};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, Slot};
use crate::ui::widgets::{self, Icon, IconButton, Row, shorten};
use crate::ui::{recorded, theme};

/// A row shows no more of a value than this, and its tooltip no more than ten times that.
const SHOWN_CHARACTERS: usize = 200;
/// Of the marks and the button at a row's right end.
const BUTTONS_WIDTH: f32 = 56.0;

/// About, in the monospace font.
fn width_of(text: &str) -> f32 {
    7.6 * text.chars().count() as f32
}

pub struct ValueRow {
    pub variable: Variable,
    pub depth: usize,
    pub is_open: bool,
    pub is_stale: bool,
    pub is_watch: bool,
    /// The line that declares it, where the thread has yet to run that line.
    pub declared_later: Option<u32>,
    /// Its value at the last stop, where that was another.
    pub before: Option<String>,
}

pub struct Editing {
    path: ValuePath,
    text: String,
    has_begun: bool,
    /// The watch expression itself is being edited, not its value.
    is_rename: bool,
}

impl ValueRow {
    pub fn new(variable: Variable, at_last_stop: &[Variable], is_stale: bool) -> Self {
        let is_same =
            |old: &&Variable| old.path == variable.path && old.is_shadowed == variable.is_shadowed;
        let before = at_last_stop
            .iter()
            .find(is_same)
            .and_then(|old| old.value.text());
        let before = before.filter(|&old| variable.value.text().is_some_and(|new| new != old));
        Self {
            before: before.map(str::to_owned),
            variable,
            depth: 0,
            is_open: false,
            is_stale,
            is_watch: false,
            declared_later: None,
        }
    }

    pub fn is_expandable(&self) -> bool {
        self.variable.children != Children::None && self.declared_later.is_none()
    }

    fn doubt(&self) -> Option<Doubt> {
        let variable = &self.variable;
        if let Some(declared) = self.declared_later {
            return Some(Doubt::NotYetInScope { declared });
        }
        Doubt::about(variable)
    }

    /// What stands where the value goes, and whether that is a value.
    fn text(&self, doubt: Option<Doubt>, hex: bool) -> (String, bool) {
        match (&self.variable.value, doubt) {
            (Reading::Value(_), None | Some(Doubt::PossiblyStale)) => (
                shorten(
                    &self.variable.text(hex).unwrap_or_default(),
                    SHOWN_CHARACTERS,
                ),
                true,
            ),
            (Reading::Unreadable(cause), Some(Doubt::Unreadable)) => {
                (shorten(cause, SHOWN_CHARACTERS), false)
            }
            (_, doubt) => (doubt.map_or("", Doubt::label).to_owned(), false),
        }
    }

    /// Returns whether it was opened or closed.
    pub fn show(&self, ui: &mut Ui, cx: &Cx, editing: &mut Option<Editing>) -> bool {
        let (palette, variable) = (theme::palette(ui), &self.variable);
        let doubt = self.doubt();
        let (text, is_value) = self.text(doubt, cx.sessions.hex);
        let is_doubtful = doubt == Some(Doubt::PossiblyStale);
        let marks = [
            (variable.is_shadowed, "shadowed"),
            (is_doubtful, "possibly stale"),
            (self.is_watch && variable.ran_once(), "ran once"),
            (self.is_stale, "not current"),
        ];
        let marks: String = marks
            .iter()
            .filter(|it| it.0)
            .map(|it| format!(" ({})", it.1))
            .collect();
        let label = format!("{} = {text}{marks}", variable.name);
        let name_color = if variable.is_shadowed {
            palette.faint
        } else {
            palette.syntax.function
        };
        let color = match self.before {
            _ if self.is_stale || !is_value => palette.faint,
            _ if is_doubtful => palette.warning,
            Some(_) => palette.changed,
            None => palette.strong,
        };
        let mut row = Row::new(&label)
            .depth(self.depth)
            .reserve(width_of(&text) + BUTTONS_WIDTH)
            .expanded(self.is_expandable().then_some(self.is_open));
        let edit = editing
            .as_mut()
            .filter(|edit| edit.path == variable.path && !variable.is_shadowed);
        let is_renaming = edit.as_ref().is_some_and(|edit| edit.is_rename);
        let name = name_bases(if is_renaming { "" } else { &variable.name });
        row = row.text(
            RichText::new(name)
                .font(theme::mono_font())
                .color(name_color),
        );
        if let Some(edit) = edit {
            if row.show_with(ui, |ui| self.edit(ui, edit, cx)).inner {
                *editing = None;
            }
            return false;
        }
        let shown = row.show_with(ui, |ui| {
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                self.trailing(ui, cx, is_doubtful, &text);
                ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                    let text = RichText::new(&text).font(theme::mono_font()).color(color);
                    let text = if is_value { text } else { text.italics() };
                    ui.add(egui::Label::new(text).show_tooltip_when_elided(false));
                });
            });
        });
        let response = shown.response.on_hover_ui(|ui| self.tooltip(ui, doubt, cx));
        response.context_menu(|ui| self.menu(ui, cx, editing));
        let wants_edit = response.has_focus() && ui.input(|it| it.key_pressed(egui::Key::F2));
        if (response.double_clicked() || wants_edit) && self.is_editable(cx) {
            *editing = Some(self.begin_edit(false));
        }
        shown.toggled || (response.clicked() && self.is_expandable() && !self.is_editable(cx))
    }

    /// From the right: what fits beside the value, the most important first.
    fn trailing(&self, ui: &mut Ui, cx: &Cx, is_doubtful: bool, text: &str) {
        let (palette, variable) = (theme::palette(ui), &self.variable);
        let label = format!("Remove watch {}", variable.name);
        if self.is_watch && ui.add(IconButton::new(Icon::X, &label).small()).clicked() {
            replace_watch(cx, &variable.name, None);
        }
        if self.is_watch
            && variable.needs_asking()
            && !self.is_stale
            && cx.session().is_some_and(Session::can_resume)
        {
            let button = ui.small_button(if variable.ran_once() {
                "Run again"
            } else {
                "Run once"
            });
            let label = format!("Run {} once", variable.name);
            button.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Button, true, &label));
            let hint = "This changes the program. Its other threads run during a call, which gets 10 seconds.";
            if button.on_hover_text(hint).clicked() {
                cx.push(SessionAction::RunOnce(variable.name.clone()));
            }
        }
        // A value that is cut short anyway loses little to the badge.
        let spare = ui.available_width() - width_of(text);
        let has_room = spare >= 80.0 || (spare < 0.0 && ui.available_width() > 160.0);
        let place = (self.declared_later.is_none() && !self.is_stale)
            .then(|| recorded::target_of(cx, variable))
            .flatten();
        if is_doubtful {
            widgets::badge(ui, "possibly stale", palette.warning);
        } else if let Some(place) = place {
            recorded::badge(ui, &place);
        } else if let Some(storage) = variable.storage().filter(|_| self.depth == 0 && has_room) {
            widgets::badge(ui, storage, palette.dim);
        }
        if self.before.is_some() && !self.is_stale {
            let mark = widgets::icon(ui, Icon::Dot, palette.changed);
            let label = format!("{} changed", variable.name);
            mark.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, &label));
        }
        let type_name = shorten_name(&variable.type_name());
        let needed = width_of(text) + 6.2 * type_name.chars().count() as f32;
        if needed + theme::GAP_LARGE < ui.available_width() {
            ui.label(
                RichText::new(type_name)
                    .font(theme::small_font())
                    .color(palette.faint),
            );
        }
    }

    fn tooltip(&self, ui: &mut Ui, doubt: Option<Doubt>, cx: &Cx) {
        let (palette, variable) = (theme::palette(ui), &self.variable);
        ui.set_max_width(480.0);
        if self.is_watch {
            ui.label(
                RichText::new(&variable.name)
                    .monospace()
                    .color(palette.syntax.function),
            );
        }
        match &variable.value {
            Reading::Value(text) if doubt.is_none_or(Doubt::keeps_value) => {
                ui.monospace(shorten(text, 10 * SHOWN_CHARACTERS));
            }
            Reading::Unreadable(cause) => drop(ui.label(cause)),
            _ => {}
        }
        if !variable.raw_type.is_empty() {
            ui.colored_label(
                palette.dim,
                shorten(&variable.raw_type, 2 * SHOWN_CHARACTERS),
            );
        }
        if let Some(before) = &self.before {
            ui.colored_label(
                palette.changed,
                format!("At the last stop: {}", shorten(before, SHOWN_CHARACTERS)),
            );
        }
        if let Some(doubt) = doubt {
            ui.colored_label(palette.warning, doubt.explanation());
        }
        cx.slot(ui, Slot::VariableDetail(variable));
    }

    fn is_editable(&self, cx: &Cx) -> bool {
        let variable = &self.variable;
        cx.session().is_some_and(Session::can_resume)
            && !(self.is_stale || variable.is_shadowed || variable.ran_once())
            && variable.value.text().is_some()
            && SassValue::parse(&variable.path.root)
                .is_none_or(|it| matches!(it, SassValue(Storage::Register(_), Format::Integer)))
            && (variable.children == Children::None || variable.is_pointer())
    }

    fn begin_edit(&self, is_rename: bool) -> Editing {
        let variable = &self.variable;
        let text = if is_rename {
            Some(&*variable.name)
        } else {
            variable.value.text()
        };
        Editing {
            path: variable.path.clone(),
            text: text.unwrap_or_default().to_owned(),
            has_begun: false,
            is_rename,
        }
    }

    /// Returns whether the edit is over.
    fn edit(&self, ui: &mut Ui, edit: &mut Editing, cx: &Cx) -> bool {
        let label = if edit.is_rename {
            "New expression"
        } else {
            "New value"
        };
        let field = widgets::code_field(ui, label, &mut edit.text, "");
        if !std::mem::replace(&mut edit.has_begun, true) {
            widgets::focus::select_all(ui, field.id);
        }
        let text = edit.text.trim().to_owned();
        if widgets::submitted(&field) && !text.is_empty() {
            match edit.is_rename {
                true => replace_watch(cx, &self.variable.name, Some(text)),
                false => cx.push(SessionAction::Assign(edit.path.clone(), text)),
            }
        }
        field.lost_focus()
    }

    fn menu(&self, ui: &mut Ui, cx: &Cx, editing: &mut Option<Editing>) {
        let variable = &self.variable;
        if ui
            .add_enabled(self.is_editable(cx), egui::Button::new("Set Value…"))
            .clicked()
        {
            *editing = Some(self.begin_edit(false));
        }
        if self.is_watch && ui.button("Edit Expression…").clicked() {
            *editing = Some(self.begin_edit(true));
        }
        if let Some(text) = variable.value.text().filter(|_| !self.is_stale)
            && ui.button("Copy Value").clicked()
        {
            ui.copy_text(text.to_owned());
        }
        if let Some(expression) = variable.expression() {
            if ui.button("Copy Expression").clicked() {
                ui.copy_text(expression.to_owned());
            }
            if !self.is_watch && ui.button("Add to Watch").clicked() {
                cx.push(Edit::AddWatch(expression.to_owned()));
            }
            let view = cx
                .session()
                .filter(|it| it.can_resume())
                .and_then(Session::view);
            if view.is_some_and(|view| view.focus.gpu().is_none())
                && ui.button("Break When It Changes…").clicked()
            {
                cx.push(Action::EditBreakpoint(Trigger::Watch(
                    expression.to_owned(),
                )));
            }
        }
        if ui.button("Switch between Decimal and Hex").clicked() {
            cx.push(Command::ToggleHex);
        }
        cx.slot(ui, Slot::VariableMenu(variable));
    }
}

fn replace_watch(cx: &Cx, old: &str, new: Option<String>) {
    let watches = cx.sessions.watches().iter();
    let watches = watches.filter_map(|it| {
        if it == old {
            new.clone()
        } else {
            Some(it.clone())
        }
    });
    cx.push(Edit::SetAllWatches(watches.collect()));
}
