//! Values as a lazy tree: only what is open is read.

use std::collections::{HashMap, HashSet};

use egui::Ui;

use super::arguments::ArgumentRow;
use super::value_row::{Editing, ValueRow};
use crate::engine::{Fetched, Session};
use crate::model::{Page, ValuePath, Variable};
use crate::ui::feature::Cx;
use crate::ui::theme;
use crate::ui::widgets::{self, Row};

#[derive(Default)]
pub struct ValueTree {
    /// Each open value, with the number of its pages that are shown.
    open: HashMap<ValuePath, u64>,
    /// The kernel's arguments whose words are folded away.
    pub folded: HashSet<String>,
    editing: Option<Editing>,
}

pub enum Line {
    Value(ValueRow),
    /// Stands for members that are loading, or cannot be listed.
    Remark(usize, String),
    Argument(ArgumentRow),
    More(usize, ValuePath),
    Heading(&'static str, Option<bool>),
}

impl ValueTree {
    /// Adds a row, and the rows of whatever is open under it.
    pub fn add(&self, lines: &mut Vec<Line>, row: ValueRow, session: &Session) {
        let pages = self.open.get(&row.variable.path).copied();
        let pages = pages.filter(|_| row.is_expandable()).unwrap_or(0);
        let (parent, depth, is_stale) = (row.variable.clone(), row.depth + 1, row.is_stale);
        lines.push(Line::Value(ValueRow {
            is_open: pages > 0,
            ..row
        }));
        for page in 0..pages {
            let fetched = session.members(&parent, page * Page::SIZE);
            let Some(members) = &fetched.value else {
                let text = fetched.fresh_error().unwrap_or("…").to_owned();
                return lines.push(Line::Remark(depth, text));
            };
            if members.variables.is_empty() && page == 0 {
                lines.push(Line::Remark(depth, "empty".into()));
            }
            let before = fetched
                .previous
                .as_ref()
                .map_or(&[][..], |page| &page.variables);
            for member in &members.variables {
                let mut row = ValueRow::new(member.clone(), before, is_stale || fetched.is_stale);
                row.depth = depth;
                row.variable.may_be_stale = parent.may_be_stale;
                self.add(lines, row, session);
            }
            if !members.has_more {
                return;
            }
        }
        if pages > 0 {
            lines.push(Line::More(depth, parent.path));
        }
    }

    /// Adds an expression's row, whether or not it has a value here.
    pub fn add_expression(&self, lines: &mut Vec<Line>, expression: &str, session: &Session) {
        let Fetched {
            value,
            error,
            is_stale,
            previous,
        } = session.evaluate(expression);
        let variable = value
            .as_deref()
            .cloned()
            .unwrap_or_else(|| Variable::unreadable(expression, error.unwrap_or_default()));
        let before = previous.as_deref().map_or(&[][..], std::slice::from_ref);
        self.add(lines, ValueRow::new(variable, before, is_stale), session);
    }

    /// Returns the heading that was clicked.
    pub fn show(&mut self, ui: &mut Ui, lines: &[Line], cx: &Cx) -> Option<&'static str> {
        let palette = theme::palette(ui);
        let faint = |text: &str| egui::RichText::new(text).color(palette.faint);
        let mut clicked = None;
        widgets::rows(ui, "values", lines.len(), |ui, index| match &lines[index] {
            Line::Value(row) => {
                if row.show(ui, cx, &mut self.editing)
                    && self.open.remove(&row.variable.path).is_none()
                {
                    self.open.insert(row.variable.path.clone(), 1);
                }
            }
            Line::Remark(depth, text) => {
                let row = Row::new(text)
                    .depth(*depth)
                    .expanded(None)
                    .text(faint(text));
                row.show(ui).response.on_hover_text(text);
            }
            Line::Argument(row) => {
                if row.show(ui, cx, !self.folded.contains(&row.name))
                    && !self.folded.remove(&row.name)
                {
                    self.folded.insert(row.name.clone());
                }
            }
            Line::More(depth, path) => {
                let text = egui::RichText::new("Show more").color(palette.accent);
                let row = Row::new("Show more")
                    .depth(*depth)
                    .expanded(None)
                    .text(text);
                if row.show(ui).response.clicked() {
                    *self.open.entry(path.clone()).or_default() += 1;
                }
            }
            Line::Heading(title, is_open) => {
                let text = theme::strong(*title).color(palette.dim);
                let shown = Row::new(title).expanded(*is_open).text(text).show(ui);
                if shown.toggled || shown.response.clicked() {
                    clicked = Some(*title);
                }
            }
        });
        clicked
    }
}
