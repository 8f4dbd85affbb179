//! A control for each key of a configuration.

use std::collections::{HashMap, HashSet};

use egui::{Align, ComboBox, Label, Layout, RichText, Ui, vec2};
use serde_json::{Value, json};

use crate::ui::theme::{self, CONTROL_HEIGHT, GAP, GAP_LARGE, GAP_SMALL};
use crate::ui::widgets::cells::line_from_right;
use crate::ui::widgets::{
    Browse, Icon, IconButton, Row, code_field, focus, icon_button, path_field, text_field,
};
use crate::workspace::{Draft, KEYS, Key, Project, Shape};

const LABEL_WIDTH: f32 = 170.0;

pub(super) struct Form {
    pub draft: Draft,
    opened_as: Draft,
    /// The sections that the user opened or closed.
    sections: HashMap<&'static str, bool>,
    /// Rows as they are typed: on the way to a name, two can be the same, or empty.
    environments: HashMap<&'static str, Vec<(String, Value)>>,
    /// Argument keys that are to be a list, and have no element yet.
    lists: HashSet<&'static str>,
}

impl Form {
    pub fn new(draft: Draft) -> Self {
        Self {
            opened_as: draft.clone(),
            draft,
            sections: HashMap::new(),
            environments: HashMap::new(),
            lists: HashSet::new(),
        }
    }

    pub fn is_changed(&self) -> bool {
        self.draft != self.opened_as
    }

    pub fn show(&mut self, ui: &mut Ui, project: &Project) {
        // Keeps the fields clear of the scroll bar.
        ui.set_width(ui.available_width() - GAP_LARGE);
        ui.spacing_mut().item_spacing = vec2(GAP_SMALL, GAP_SMALL);
        for (index, (title, keys)) in KEYS.iter().enumerate() {
            let keys: Vec<_> = keys
                .iter()
                .filter(|key| key.applies_to(self.draft.kind))
                .collect();
            if keys.is_empty() {
                continue;
            }
            let is_used = keys.iter().any(|key| !self.draft.get(key.path).is_null());
            let is_open = self.sections.entry(title).or_insert(index < 2 || is_used);
            let name = format!("{title} section");
            let header = Row::new(&name).text(theme::strong(*title));
            let header = header.expanded(Some(*is_open)).show(ui);
            *is_open ^= header.toggled || header.response.clicked();
            if *is_open {
                for key in keys {
                    ui.push_id(key.path, |ui| self.entry(ui, key, project));
                }
                ui.add_space(GAP);
            }
        }
        focus::scroll_along(ui);
    }

    fn entry(&mut self, ui: &mut Ui, key: &'static Key, project: &Project) {
        ui.horizontal_top(|ui| {
            let size = vec2(LABEL_WIDTH, CONTROL_HEIGHT);
            ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), |ui| {
                ui.set_min_size(size);
                ui.add_space(GAP);
                let label = Label::new(RichText::new(key.label).weak()).selectable(false);
                ui.add(label).on_hover_text(key.path);
            });
            let value = self.draft.get(key.path).clone();
            if let Some(value) = ui
                .vertical(|ui| self.control(ui, key, &value, project))
                .inner
            {
                self.draft.set(key.path, value);
            }
        });
    }

    /// Returns the new value, if the user changed it.
    fn control(
        &mut self,
        ui: &mut Ui,
        key: &'static Key,
        value: &Value,
        project: &Project,
    ) -> Option<Value> {
        let mut text = text_of(value);
        match key.shape {
            Shape::Text | Shape::Number => {
                let field = text_field(ui, key.label, &mut text, key.hint);
                let is_number = |it: &u32| key.shape == Shape::Number && it.to_string() == text;
                let number = text.parse().ok().filter(is_number);
                (field.changed()).then(|| number.map_or(text.into(), Value::from))
            }
            Shape::File | Shape::Folder => path(ui, key, text, project),
            Shape::Flag => {
                let mut is_on = text == "true" || (text.is_empty() && key.hint == "true");
                let checkbox = |ui: &mut Ui| ui.add(egui::Checkbox::without_text(&mut is_on));
                let size = vec2(ui.available_width(), CONTROL_HEIGHT);
                let layout = Layout::left_to_right(Align::Center);
                let checkbox = ui.allocate_ui_with_layout(size, layout, checkbox).inner;
                (checkbox.accessible_name(key.label).changed()).then(|| is_on.into())
            }
            Shape::Choice(choices) => {
                choice(ui, key, &text, choices.iter().map(|c| (*c).to_owned()))
            }
            Shape::Task => choice(ui, key, &text, project.task_labels().into_iter()),
            Shape::List => strings(ui, key, value),
            Shape::Arguments => self.arguments(ui, key, value),
            Shape::Environment => self.environment(ui, key, value),
            Shape::Commands => commands(ui, key, value),
        }
    }

    fn arguments(&mut self, ui: &mut Ui, key: &'static Key, value: &Value) -> Option<Value> {
        let is_list = value.is_array() || self.lists.contains(key.path);
        let name = format!("{} as a list", key.label);
        let size = vec2(ui.available_width(), CONTROL_HEIGHT);
        let parts = ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Min), |ui| {
            let toggled = ui
                .add(IconButton::new(Icon::List, &name).on(is_list))
                .clicked();
            let mut text = text_of(value);
            let edited = ui.with_layout(Layout::top_down(Align::Min), |ui| match is_list {
                true => strings(ui, key, value),
                false => code_field(ui, key.label, &mut text, "as in a shell")
                    .changed()
                    .then(|| text.into()),
            });
            (toggled, edited.inner)
        });
        match (parts.inner, is_list) {
            ((false, edited), _) => edited,
            (_, true) => {
                self.lists.remove(key.path);
                let words: Vec<_> = items(value).iter().map(text_of).collect();
                shlex::try_join(words.iter().map(String::as_str))
                    .ok()
                    .map(Value::from)
            }
            (_, false) => {
                let words = shlex::split(&text_of(value))?;
                self.lists.insert(key.path);
                Some(words.into())
            }
        }
    }

    fn environment(&mut self, ui: &mut Ui, key: &'static Key, value: &Value) -> Option<Value> {
        let rows = self
            .environments
            .entry(key.path)
            .or_insert_with(|| variables(value));
        let new_row = (String::new(), "".into());
        let changed = list(ui, key, rows, new_row, |ui, name, (variable, value)| {
            let size = vec2(ui.available_width() * 0.58, CONTROL_HEIGHT);
            let hint = if value.is_null() { "unset" } else { "value" };
            let field =
                ui.allocate_ui(size, |ui| string(ui, &format!("{name} value"), value, hint));
            code_field(ui, &format!("{name} name"), variable, "NAME").changed() || field.inner
        });
        let named = rows.iter().filter(|(name, _)| !name.is_empty());
        // Each key keeps its shape, so that VS Code still reads it.
        let is_object =
            value.is_object() && value.get("name").is_none() || key.path.ends_with("pipeEnv");
        changed.then(|| match is_object {
            true => named.cloned().collect(),
            false => named
                .map(|(name, value)| json!({"name": name, "value": value}))
                .collect(),
        })
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join(":"),
        other => other.to_string(),
    }
}

fn items(value: &Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items.clone(),
        _ if text_of(value).is_empty() => Vec::new(),
        lone => vec![lone.clone()],
    }
}

fn variables(value: &Value) -> Vec<(String, Value)> {
    let of_item = |item: Value| match item {
        _ if item.get("name").is_some() && item.get("value").is_some() => {
            vec![(text_of(&item["name"]), item["value"].clone())]
        }
        Value::Object(entries) => entries.into_iter().collect(),
        other => {
            let text = text_of(&other);
            let (name, value) = text.split_once('=').unwrap_or((&text, ""));
            vec![(name.to_owned(), value.into())]
        }
    };
    items(value).into_iter().flat_map(of_item).collect()
}

fn path(ui: &mut Ui, key: &Key, mut text: String, project: &Project) -> Option<Value> {
    let browse = match key.shape {
        Shape::Folder => Browse::Folder,
        _ if key.path == "logFile" => Browse::Save,
        _ => Browse::File,
    };
    let length = text.chars().count();
    if !path_field(ui, key.label, &mut text, key.hint, browse).changed() {
        return None;
    }
    // A path that was picked or pasted, not typed, is made to work in any checkout.
    let inside = text.strip_prefix(&*project.folder().to_string_lossy());
    Some(
        match inside.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) if text.chars().count().abs_diff(length) > 1 => {
                format!("${{workspaceFolder}}{rest}").into()
            }
            _ => text.into(),
        },
    )
}

fn choice(
    ui: &mut Ui,
    key: &Key,
    now: &str,
    choices: impl Iterator<Item = String>,
) -> Option<Value> {
    let shown = |text: &str| match text {
        "" => RichText::new("not set").weak(),
        text => RichText::new(text),
    };
    let mut picked = None;
    let list = ComboBox::from_id_salt(key.path)
        .selected_text(shown(now))
        .width(220.0);
    let list = list.truncate().show_ui(ui, |ui| {
        for choice in [String::new()].into_iter().chain(choices) {
            if ui.selectable_label(choice == now, shown(&choice)).clicked() {
                picked = Some(choice.into());
            }
        }
    });
    list.response.accessible_name(key.label);
    picked
}

fn strings(ui: &mut Ui, key: &Key, value: &Value) -> Option<Value> {
    let mut rows = items(value);
    let changed = list(ui, key, &mut rows, "".into(), |ui, name, row| {
        string(ui, name, row, "")
    });
    changed.then(|| rows.into())
}

fn string(ui: &mut Ui, name: &str, value: &mut Value, hint: &str) -> bool {
    let mut text = text_of(value);
    let changed = code_field(ui, name, &mut text, hint).changed();
    if changed {
        *value = text.into();
    }
    changed
}

fn commands(ui: &mut Ui, key: &Key, value: &Value) -> Option<Value> {
    let whole = |row: Value| {
        if row.is_object() {
            row
        } else {
            json!({"text": row})
        }
    };
    let mut rows: Vec<_> = items(value).into_iter().map(whole).collect();
    let changed = list(ui, key, &mut rows, json!({"text": ""}), |ui, name, row| {
        let mut may_fail = row
            .get("ignoreFailures")
            .is_some_and(|flag| text_of(flag) == "true");
        let toggled = ui.checkbox(&mut may_fail, "may fail").changed();
        if toggled {
            row["ignoreFailures"] = may_fail.into();
        }
        string(ui, name, &mut row["text"], "") || toggled
    });
    changed.then(|| rows.into())
}

/// Rows that can be added and removed. `row` lays its controls out from the right.
fn list<T>(
    ui: &mut Ui,
    key: &Key,
    rows: &mut Vec<T>,
    new_row: T,
    mut row: impl FnMut(&mut Ui, &str, &mut T) -> bool,
) -> bool {
    let (mut changed, mut removed) = (false, None);
    for (index, item) in rows.iter_mut().enumerate() {
        let name = format!("{} {}", key.label, index + 1);
        line_from_right(ui, |ui| {
            if icon_button(ui, Icon::X, &format!("Remove {name}")).clicked() {
                removed = Some(index);
            }
            changed |= row(ui, &name, item);
        });
    }
    if let Some(index) = removed {
        rows.remove(index);
    }
    let added = icon_button(ui, Icon::Plus, &format!("Add to {}", key.label)).clicked();
    rows.extend(added.then_some(new_row));
    changed || added || removed.is_some()
}
