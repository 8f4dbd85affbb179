//! Passing messages, in a corner.

use std::time::{Duration, Instant};

use egui::{Align2, Area, Frame, Id, Order, Ui, vec2};

use crate::ui::theme::{self, BAR_HEIGHT, GAP_LARGE};
use crate::ui::widgets::{self, Icon, Severity};

/// An error stays until it is dismissed.
const LIFETIME: Duration = Duration::from_secs(12);
const MOST: usize = 4;
const WIDTH: f32 = 400.0;

#[derive(Default)]
pub struct Notices(Vec<Notice>);

struct Notice {
    severity: Severity,
    text: String,
    expiry: Option<Instant>,
}

impl Notices {
    pub fn add(&mut self, severity: Severity, text: &str) {
        self.0.retain(|notice| notice.text != text);
        if self.0.len() == MOST {
            self.0.remove(0);
        }
        self.0.push(Notice {
            severity,
            text: text.to_owned(),
            expiry: (severity != Severity::Error).then(|| Instant::now() + LIFETIME),
        });
    }

    pub fn show(&mut self, ctx: &egui::Context) {
        let now = Instant::now();
        self.0
            .retain(|notice| notice.expiry.is_none_or(|expiry| expiry > now));
        if let Some(next) = self.0.iter().filter_map(|notice| notice.expiry).min() {
            ctx.request_repaint_after(next - now);
        }
        if self.0.is_empty() {
            return;
        }
        let corner = -vec2(GAP_LARGE, GAP_LARGE + BAR_HEIGHT);
        let area = Area::new(Id::unique("notices")).order(Order::Foreground);
        area.anchor(Align2::RIGHT_BOTTOM, corner).show(ctx, |ui| {
            ui.set_width(WIDTH);
            self.0.retain(|notice| {
                !Frame::popup(ui.style())
                    .show(ui, |ui| notice.show(ui))
                    .inner
            });
        });
    }
}

impl Notice {
    /// Returns whether it was dismissed.
    fn show(&self, ui: &mut Ui) -> bool {
        let row = ui.horizontal_top(|ui| {
            widgets::icon(
                ui,
                self.severity.icon(),
                self.severity.color(theme::palette(ui)),
            );
            ui.vertical(|ui| {
                ui.set_width(WIDTH - 72.0);
                ui.label(&self.text);
            });
            ui.add(widgets::IconButton::new(Icon::X, "Dismiss message").small())
                .clicked()
        });
        row.inner
    }
}
