//! What a panel says while it has nothing to show.

use egui::Ui;

use crate::engine::{Phase, Session};
use crate::model::View;
use crate::ui::feature::Cx;
use crate::ui::widgets::{self, Icon};

/// The session and its view; or `None`, with the panel saying when `contents` will be there.
pub fn stopped<'a>(
    ui: &mut Ui,
    cx: &Cx<'a>,
    icon: Icon,
    contents: &str,
) -> Option<(&'a Session, &'a View)> {
    let found = cx
        .session()
        .and_then(|session| Some((session, session.last_view()?)));
    if found.is_none() {
        let text = match cx.session().map(Session::phase) {
            Some(Phase::Running) => {
                format!("The program is running. Pause it (F6) to see {contents}.")
            }
            _ => format!("When the program stops, this shows {contents}."),
        };
        widgets::empty_state(ui, icon, &text);
    }
    found
}
