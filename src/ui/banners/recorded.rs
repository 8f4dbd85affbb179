//! What the flight recorder adds to a banner.

use egui::Ui;

use crate::diagnosis::Report;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::panel::Panel;
use crate::ui::theme::GAP;

/// The answer, and what limits it.
pub fn paragraphs(report: &Report) -> [Option<String>; 2] {
    let Some(recorded) = &report.recorded else {
        return [None, None];
    };
    [&recorded.sentences, &recorded.notes].map(|it| (!it.is_empty()).then(|| it.join(" ")))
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
