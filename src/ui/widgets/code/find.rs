//! The find bar of a code view.

use std::ops::Range;
use std::sync::{Arc, Weak};

use egui::{Key, Modifiers, RichText, Ui, vec2};

use super::CodeView;
use crate::engine::sources::{Document, Position};
use crate::ui::theme::{CONTROL_HEIGHT, palette};
use crate::ui::widgets::{
    Icon, IconButton, icon_button, icon_toggle, search_field, submitted, toolbar,
};

const MAX_MATCHES: usize = 100_000;

#[derive(Default)]
pub struct Find {
    is_open: bool,
    wants_focus: bool,
    query: String,
    match_case: bool,
    matches: Vec<Range<Position>>,
    /// What `matches` is of.
    searched: Weak<Document>,
}

impl Find {
    /// Starts from the view's selection, if that is within a line.
    pub fn open(&mut self, view: &CodeView, document: &Document) {
        let selected = document.slice(view.selection());
        if !selected.is_empty() && !selected.contains('\n') {
            self.query = selected.to_owned();
        }
        (self.is_open, self.wants_focus, self.searched) = (true, true, Weak::new());
    }

    pub fn matches(&self) -> &[Range<Position>] {
        if self.is_open { &self.matches } else { &[] }
    }

    /// Selects the next or previous match, going round at the end.
    pub fn step(&mut self, view: &mut CodeView, document: &Arc<Document>, forward: bool) {
        self.is_open = true;
        self.search(document);
        let selection = view.selection();
        match forward {
            true => self.select_from(view, selection.end),
            false => {
                let before = self
                    .matches
                    .iter()
                    .rfind(|found| found.start < selection.start);
                if let Some(found) = before.or(self.matches.last()) {
                    view.select(found.clone());
                }
            }
        }
    }

    fn select_from(&self, view: &mut CodeView, start: Position) {
        let next = self.matches.partition_point(|found| found.start < start);
        if let Some(found) = self.matches.get(next).or(self.matches.first()) {
            view.select(found.clone());
        }
    }

    fn search(&mut self, document: &Arc<Document>) {
        if self.searched.as_ptr() != Arc::as_ptr(document) {
            self.matches = document.find(&self.query, self.match_case, MAX_MATCHES);
            self.searched = Arc::downgrade(document);
        }
    }

    /// Draws nothing while it is closed.
    pub fn show(&mut self, ui: &mut Ui, view: &mut CodeView, document: &Arc<Document>) {
        if self.is_open {
            toolbar(ui, |ui| self.controls(ui, view, document));
        }
    }

    fn controls(&mut self, ui: &mut Ui, view: &mut CodeView, document: &Arc<Document>) {
        let size = vec2(
            (ui.available_width() - 200.0).clamp(80.0, 280.0),
            CONTROL_HEIGHT,
        );
        let field = ui.allocate_ui(size, |ui| search_field(ui, "Find in file", &mut self.query));
        let field = field.inner;
        if std::mem::take(&mut self.wants_focus) {
            crate::ui::widgets::focus::select_all(ui, field.id);
        }
        let case = icon_toggle(ui, Icon::CaseSensitive, "Match case", &mut self.match_case);
        if field.changed() || case.changed() {
            self.searched = Weak::new();
            self.search(document);
            self.select_from(view, view.selection().start);
        }
        self.search(document);
        if submitted(&field) {
            self.step(view, document, !ui.input(|input| input.modifiers.shift));
            field.request_focus();
        }
        for (icon, label, keys, forward) in [
            (Icon::ArrowUp, "Previous match", "Shift+Enter", false),
            (Icon::ArrowDown, "Next match", "Enter", true),
        ] {
            let button = IconButton::new(icon, label).shortcut(keys);
            if ui.add(button.enabled(!self.matches.is_empty())).clicked() {
                self.step(view, document, forward);
            }
        }
        self.count(ui, view);

        let layout = egui::Layout::right_to_left(egui::Align::Center);
        let close = ui.with_layout(layout, |ui| icon_button(ui, Icon::X, "Close find"));
        let is_free =
            ui.memory(|memory| memory.top_modal_layer().is_none()) && !ui.any_popup_open();
        if close.inner.clicked()
            || (is_free && ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Escape)))
        {
            self.is_open = false;
            view.focus();
        }
    }

    fn count(&self, ui: &mut Ui, view: &CodeView) {
        let (p, total) = (palette(ui), self.matches.len());
        let more = if total == MAX_MATCHES { "+" } else { "" };
        let selection = view.selection();
        let at = self
            .matches
            .binary_search_by_key(&selection.start, |found| found.start);
        let (text, color) = match at {
            _ if self.query.is_empty() => return,
            _ if total == 0 => ("No matches".to_owned(), p.warning),
            Ok(at) => (format!("{} of {total}{more}", at + 1), p.dim),
            Err(_) => (format!("{total}{more} found"), p.dim),
        };
        ui.label(RichText::new(text).color(color));
    }
}
