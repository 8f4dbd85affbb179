//! Lines of output that wrap as a terminal's do. Only those in sight are laid out.

use std::ops::Range;

use egui::text::{LayoutJob, TextFormat};
use egui::{Align, Color32, Label, Rect, ScrollArea, Ui, UiBuilder, vec2};

use crate::ui::theme::{self, GAP, LINE_HEIGHT};

/// Is told every line, in order, and then shown.
pub struct Log {
    character: f32,
    columns: usize,
    /// The row after each line's last.
    ends: Vec<usize>,
}

impl Log {
    pub fn new(ui: &Ui) -> Self {
        let character = ui.fonts_mut(|fonts| fonts.glyph_width(&theme::mono_font(), '0'));
        Self {
            character,
            columns: (((ui.available_width() - 3.0 * GAP) / character) as usize).max(8),
            ends: Vec::new(),
        }
    }

    pub fn measure(&mut self, prefix: &str, text: &str) {
        // Chinese, Japanese and Korean begin there, and take up to two columns.
        let columns = |it: char| if it < '\u{2e80}' { 1 } else { 2 };
        let width = match text.len() < self.columns || text.is_ascii() {
            true => text.len(),
            false => text.chars().map(columns).sum(),
        };
        let rows = (prefix.len() + width).div_ceil(self.columns).max(1);
        self.ends.push(self.ends.last().unwrap_or(&0) + rows);
    }

    /// `lines` gives those in sight, by their numbers.
    pub fn show(
        self,
        ui: &mut Ui,
        id: &str,
        lines: impl FnOnce(Range<usize>) -> Vec<(String, Color32)>,
    ) {
        let area = ScrollArea::vertical().id_salt(id).auto_shrink(false);
        area.stick_to_bottom(true).show_viewport(ui, |ui, sight| {
            let origin = ui.max_rect().min;
            ui.set_min_height(*self.ends.last().unwrap_or(&0) as f32 * LINE_HEIGHT);
            let line_at = |y: f32| {
                self.ends
                    .partition_point(|&end| end as f32 * LINE_HEIGHT <= y)
            };
            let visible = line_at(sight.top())..self.ends.len().min(line_at(sight.bottom()) + 1);
            let width = (self.columns as f32 + 0.5) * self.character;
            for (index, (text, color)) in visible.clone().zip(lines(visible)) {
                let format = TextFormat {
                    line_height: Some(LINE_HEIGHT),
                    valign: Align::Center,
                    ..TextFormat::simple(theme::mono_font(), color)
                };
                let mut job = LayoutJob::single_section(text, format);
                (job.wrap.max_width, job.wrap.break_anywhere) = (width, true);
                let galley = ui.painter().layout_job(job);
                let row = index.checked_sub(1).map_or(0, |above| self.ends[above]);
                let corner = origin + vec2(GAP, row as f32 * LINE_HEIGHT);
                let place = UiBuilder::new().max_rect(Rect::from_min_size(corner, galley.size()));
                let place = place.scope_id(ui.scope_id().with(index));
                ui.new_child(place).add(Label::new(galley));
            }
        });
    }
}
