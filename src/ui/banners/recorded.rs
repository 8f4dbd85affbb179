//! What the flight recorder adds to a banner.

use egui::Ui;

use crate::diagnosis::Report;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::panel::Panel;
use crate::ui::theme::GAP;

/// The first sentence of the answer; then the rest, and what limits it.
pub fn paragraphs(report: &Report) -> [Option<String>; 2] {
    let Some(recorded) = &report.recorded else {
        return [None, None];
    };
    let mut sentences = recorded.sentences.iter().cloned();
    let first = sentences.next();
    let rest = Vec::from_iter(sentences.chain(recorded.notes.iter().cloned())).join(" ");
    [first, Some(rest).filter(|it| !it.is_empty())]
}

pub fn panel_links(ui: &mut Ui, cx: &Cx) {
    for (text, panel) in [
        ("Show the timeline", Panel::Timeline),
        ("Show the allocations", Panel::Allocations),
    ] {
        if ui.link(text).clicked() {
            cx.push(Action::Show(panel));
        }
        ui.add_space(GAP);
    }
}
