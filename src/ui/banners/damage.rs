//! What a damaged dump has lost. It cannot be dismissed: all that is shown rests on it.

use egui::Ui;

use super::parts::inset;
use crate::ui::feature::Cx;
use crate::ui::widgets::{self, Severity};

pub fn show(ui: &mut Ui, cx: &Cx) {
    let source = cx.session().and_then(|session| session.source());
    let lost = source.as_ref().map_or(&[][..], |it| it.damage());
    if !lost.is_empty() {
        let detail = format!("It has lost {}. The rest is shown.", lost.join("; "));
        inset(ui, |ui| {
            widgets::banner(ui, Severity::Warning, "This dump is damaged", &detail)
        });
    }
}
