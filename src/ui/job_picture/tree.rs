//! The tree of stacks.

use std::collections::HashSet;

use egui::{RichText, Ui};

use super::look::{action, color, tooltip};
use crate::diagnosis::job::{Picture, TreeRow};
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, palette};
use crate::ui::widgets::{self, Icon, IconButton, Row};

#[derive(Default)]
pub struct Tree {
    /// By their first row, so that they stay folded while the picture grows.
    folded: HashSet<(usize, String)>,
    /// The group under the pointer.
    pub hovered: Option<usize>,
}

impl Tree {
    /// Returns the member whose button was clicked. `has_match` is asked about groups.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &Cx,
        picture: &Picture,
        has_match: &[bool],
    ) -> Option<usize> {
        let (rows, p) = (self.visible(picture, has_match), palette(ui));
        let mut clicked = None;
        self.hovered = None;
        widgets::rows(ui, "stacks", rows.len(), |ui, at| {
            let (row, is_open) = rows[at];
            let label =
                (row.who.as_ref()).map_or(row.text.clone(), |who| format!("{}: {who}", row.text));
            let text = RichText::new(&row.text).font(theme::mono_font());
            let mut line = Row::new(&label).depth(row.depth).expanded(is_open);
            line = line.text(text.color(if row.is_own { p.strong } else { p.dim }));
            line = match (&row.who, row.group) {
                (Some(who), Some(group)) => line
                    .trailing(who)
                    .icon(Icon::CircleDot, color(picture, group, p)),
                (Some(who), None) => line.trailing(who).icon(Icon::GitFork, p.dim),
                (None, _) => line.icon(Icon::CornerDownRight, p.faint),
            };
            let first = row.group.map(|it| picture.groups[it].members[0]);
            let verb = first
                .filter(|_| row.who.is_some())
                .and_then(|it| action(&picture.members[it]));
            let shown = line.show_with(ui, |ui| {
                verb.is_some_and(|verb| {
                    ui.add(IconButton::new(Icon::Plug, &verb).small()).clicked()
                })
            });
            clicked = clicked.or(first.filter(|_| shown.inner));
            if shown.toggled && !self.folded.remove(&key(row)) {
                self.folded.insert(key(row));
            }
            if let Some(line) = row.line.as_ref().filter(|_| shown.response.clicked()) {
                cx.push(Action::OpenSource(line.clone()));
            }
            self.hovered = self
                .hovered
                .or(row.group.filter(|_| shown.response.contains_pointer()));
            if let Some(first) = first {
                shown
                    .response
                    .on_hover_ui(|ui| tooltip(ui, picture, &picture.members[first]));
            }
        });
        clicked
    }

    /// With whether it is open, for a row that can be folded.
    fn visible<'a>(
        &self,
        picture: &'a Picture,
        has_match: &[bool],
    ) -> Vec<(&'a TreeRow, Option<bool>)> {
        let is_inside = |head: &TreeRow, row: &TreeRow| row.depth > head.depth || row.who.is_none();
        let (mut rows, mut shown) = (picture.tree.iter().peekable(), Vec::new());
        while let Some(row) = rows.next() {
            let can_fold = row.who.is_some() && rows.peek().is_some_and(|it| is_inside(row, it));
            let is_open = !can_fold || self.folded.is_empty() || !self.folded.contains(&key(row));
            while !is_open && rows.next_if(|it| is_inside(row, it)).is_some() {}
            if row.group.is_none_or(|it| has_match[it]) {
                shown.push((row, can_fold.then_some(is_open)));
            }
        }
        shown
    }
}

fn key(row: &TreeRow) -> (usize, String) {
    (row.depth, row.text.clone())
}
