//! A fuzzy, keyboard-driven list over the window: quick open and the command palette.

use std::cmp::Reverse;

use egui::text::{LayoutJob, TextFormat};
use egui::{
    Align2, Color32, Context, Frame, Id, Key, Margin, Modal, Modifiers, RichText, ScrollArea,
    TextEdit, Ui, vec2,
};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use super::{Icon, Row, padded};
use crate::ui::theme::{self, GAP_LARGE, GAP_SMALL, ROW_HEIGHT, palette};

const VISIBLE_ROWS: usize = 14;

#[derive(Clone, Debug, Default)]
pub struct PickerItem {
    pub label: String,
    /// Dim, after the label: a file's folder. Searched too, as `detail/label`.
    pub detail: String,
    /// At the right end: a command's keys.
    pub trailing: String,
    pub icon: Option<(Icon, Color32)>,
    pub disabled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Picked {
    /// An index into the items.
    Item(usize),
    Dismissed,
}

/// Keep one for as long as it is open.
pub struct Picker {
    label: String,
    items: Vec<PickerItem>,
    query: String,
    /// What `matches` was ranked for.
    ranked: Option<String>,
    matches: Vec<usize>,
    cursor: usize,
    matcher: Matcher,
}

impl Picker {
    /// `label` is the field's hint and accessible name.
    pub fn new(label: &str, items: Vec<PickerItem>) -> Self {
        Self {
            label: label.to_owned(),
            items,
            query: String::new(),
            ranked: None,
            matches: Vec::new(),
            cursor: 0,
            matcher: Matcher::new(Config::DEFAULT.match_paths()),
        }
    }

    pub fn set_items(&mut self, items: Vec<PickerItem>) {
        self.items = items;
        self.ranked = None;
    }

    /// The number of a query such as `tiled.cu:33`.
    pub fn line(&self) -> Option<u32> {
        self.split_query().1.parse().ok()
    }

    fn split_query(&self) -> (&str, &str) {
        let parts = self.query.trim().rsplit_once(':');
        let parts = parts.filter(|(_, line)| line.bytes().all(|byte| byte.is_ascii_digit()));
        parts.unwrap_or((&self.query, ""))
    }

    /// `None` while the user is still choosing.
    pub fn show(&mut self, ctx: &Context) -> Option<Picked> {
        let id = Id::unique("picker");
        let area = Modal::default_area(id).anchor(Align2::CENTER_TOP, vec2(0.0, 72.0));
        let modal = Modal::new(id)
            .area(area)
            .backdrop_color(palette(ctx).backdrop.gamma_multiply(0.5))
            .frame(Frame::window(&ctx.global_style()).inner_margin(0));
        let shown = modal.show(ctx, |ui| {
            ui.set_width((ctx.content_rect().width() - 4.0 * GAP_LARGE).min(600.0));
            ui.spacing_mut().item_spacing.y = 0.0;
            self.contents(ui)
        });
        let dismissed = || shown.should_close().then_some(Picked::Dismissed);
        shown.inner.map(Picked::Item).or_else(dismissed)
    }

    fn contents(&mut self, ui: &mut Ui) -> Option<usize> {
        let take = |key| ui.input_mut(|i| i.count_and_consume_key(Modifiers::NONE, key)) as isize;
        let pages = take(Key::PageDown) - take(Key::PageUp);
        let steps = take(Key::ArrowDown) - take(Key::ArrowUp) + pages * VISIBLE_ROWS as isize;
        let entered = take(Key::Enter) > 0;

        self.query_field(ui);
        let reranked = self.rank();
        let last = self.matches.len().saturating_sub(1);
        self.cursor = self.cursor.saturating_add_signed(steps).min(last);

        ui.add(egui::Separator::default().spacing(1.0));
        ui.add_space(GAP_SMALL);
        let clicked = self.list(ui, reranked || steps != 0);
        ui.add_space(GAP_SMALL + 2.0);
        let at_cursor = self.matches.get(self.cursor).copied().filter(|_| entered);
        clicked
            .or(at_cursor)
            .filter(|&index| !self.items[index].disabled)
    }

    fn query_field(&mut self, ui: &mut Ui) {
        let id = Id::unique(("picker field", &self.label));
        if !ui.memory(|memory| memory.has_focus(id)) {
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let field = TextEdit::singleline(&mut self.query)
            .id(id)
            .hint_text(self.label.clone())
            .frame(Frame::new().inner_margin(Margin::symmetric(10, 11)))
            .desired_width(f32::INFINITY);
        ui.add(field).accessible_name(&self.label);
    }

    fn list(&mut self, ui: &mut Ui, follow_cursor: bool) -> Option<usize> {
        let p = palette(ui);
        if self.matches.is_empty() {
            padded(ui, |ui| ui.weak("Nothing matches."));
            return None;
        }
        let pattern = pattern(self.split_query().0);
        let mut clicked = None;
        let height = self.matches.len().min(VISIBLE_ROWS) as f32 * ROW_HEIGHT;
        let mut area = ScrollArea::vertical()
            .max_height(height)
            .min_scrolled_height(height);
        if follow_cursor {
            let last_page = self.matches.len().saturating_sub(VISIBLE_ROWS);
            let first = self.cursor.saturating_sub(VISIBLE_ROWS / 2).min(last_page);
            area = area.vertical_scroll_offset(first as f32 * ROW_HEIGHT);
        }
        area.show_rows(ui, ROW_HEIGHT, self.matches.len(), |ui, visible| {
            for position in visible {
                let index = self.matches[position];
                let item = &self.items[index];
                let colors = match item.disabled {
                    true => [p.faint, p.dim],
                    false => [p.text, p.accent],
                };
                let name = item.path();
                let mut row = Row::new(&name)
                    .selected(position == self.cursor)
                    .text(marked(&item.label, &pattern, &mut self.matcher, colors))
                    .detail(RichText::new(&item.detail).small())
                    .trailing(RichText::new(&item.trailing).small());
                if let Some((icon, color)) = item.icon {
                    row = row.icon(icon, color);
                }
                if row.show(ui).response.clicked() {
                    clicked = Some(index);
                }
            }
        });
        clicked
    }

    /// Returns whether the matches are new.
    fn rank(&mut self) -> bool {
        if self.ranked.as_ref() == Some(&self.query) {
            return false;
        }
        let pattern = pattern(self.split_query().0);
        let mut buffer = Vec::new();
        let mut score =
            |text: &str| pattern.score(Utf32Str::new(text, &mut buffer), &mut self.matcher);
        let mut ranks = Vec::new();
        for (index, item) in self.items.iter().enumerate() {
            // A match in the name beats one that needs the folder.
            let in_label = score(&item.label).map(|score| (true, score));
            let found = in_label.or_else(|| score(&item.path()).map(|score| (false, score)));
            let length = if pattern.atoms.is_empty() {
                0
            } else {
                item.label.len()
            };
            ranks.extend(found.map(|found| (item.disabled, Reverse(found), length, index)));
        }
        ranks.sort_unstable();
        self.matches = ranks.into_iter().map(|(.., index)| index).collect();
        self.ranked = Some(self.query.clone());
        self.cursor = 0;
        true
    }
}

impl PickerItem {
    fn path(&self) -> String {
        match self.detail.is_empty() {
            true => self.label.clone(),
            false => format!("{}/{}", self.detail, self.label),
        }
    }
}

fn pattern(query: &str) -> Pattern {
    Pattern::new(
        query,
        CaseMatching::Ignore,
        Normalization::Smart,
        AtomKind::Fuzzy,
    )
}

/// `text` in the first colour, with the letters that matched in the second.
fn marked(text: &str, pattern: &Pattern, matcher: &mut Matcher, colors: [Color32; 2]) -> LayoutJob {
    let letters: Vec<char> = text.chars().collect();
    let mut hits = Vec::new();
    let haystack = match text.is_ascii() {
        true => Utf32Str::Ascii(text.as_bytes()),
        false => Utf32Str::Unicode(&letters),
    };
    pattern.indices(haystack, matcher, &mut hits);
    let mut job = LayoutJob::default();
    for (index, letter) in letters.iter().enumerate() {
        let color = colors[usize::from(hits.contains(&(index as u32)))];
        let format = TextFormat::simple(theme::body_font(), color);
        job.append(letter.encode_utf8(&mut [0; 4]), 0.0, format);
    }
    job
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(query: &str, expected: &[&str]) {
        let files = [
            ("scan", "notes.md"),
            ("src", "scan_test.cu"),
            ("src", "scan.cu"),
            ("", "a$.h"),
        ];
        let items = files.map(|(detail, label)| PickerItem {
            label: label.into(),
            detail: detail.into(),
            ..PickerItem::default()
        });
        let mut picker = Picker::new("Files", items.into());
        picker.query = query.into();
        picker.rank();
        let found: Vec<_> = picker.matches.iter().map(|&index| files[index].1).collect();
        assert_eq!(found, expected, "{query}");
    }

    #[test]
    fn names_rank_before_folders_and_short_before_long() {
        check("", &["notes.md", "scan_test.cu", "scan.cu", "a$.h"]);
        check("SCAN", &["scan.cu", "scan_test.cu", "notes.md"]);
        check("src/stest", &["scan_test.cu"]);
        check("a$", &["a$.h"]);
        check("notes:12", &["notes.md"]);
        check("zzz", &[]);
    }
}
