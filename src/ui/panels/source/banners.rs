//! What must be said above the code.

use egui::{Margin, ScrollArea, Ui, UiBuilder};

use super::tabs::Tab;
use crate::engine::sources::{SourceFile, Sources};
use crate::engine::{Kind, Session, SessionId};
use crate::text::{file_name, shorten_name};
use crate::ui::action::Action;
use crate::ui::feature::{Cx, Slot};
use crate::ui::panel::Panel;
use crate::ui::theme::{GAP, GAP_SMALL, LINE_HEIGHT};
use crate::ui::widgets::{self, Icon, Severity};

const ROOM_FOR_CODE: f32 = 6.0 * LINE_HEIGHT;

#[derive(Default)]
pub struct Banners {
    dismissed: Vec<(SessionId, SourceFile)>,
}

impl Banners {
    /// Takes no room when there is nothing to say.
    pub fn show(&mut self, ui: &mut Ui, tab: Option<&Tab>, cx: &Cx) {
        let room = ui.available_rect_before_wrap() - Margin::same(GAP as i8);
        let mut inner = ui.new_child(UiBuilder::new().max_rect(room));
        inner.spacing_mut().item_spacing.y = GAP_SMALL;
        // In a low panel they scroll, so that some code stays in sight.
        let most = match tab {
            Some(_) => (room.height() - ROOM_FOR_CODE).max(room.height() / 2.0),
            None => room.height(),
        };
        let area = ScrollArea::vertical().id_salt("banners").max_height(most);
        area.min_scrolled_height(0.0).show(&mut inner, |ui| {
            cx.slot(ui, Slot::SourceBanner);
            if let Some(session) = cx.session().filter(|session| session.is_live()) {
                no_source(ui, session, cx);
                if let Some(tab) = tab {
                    self.outdated(ui, session, tab, cx);
                }
            }
        });
        let height = inner.min_rect().height();
        ui.add_space(if height > 0.0 {
            height + GAP + GAP_SMALL
        } else {
            0.0
        });
    }

    fn outdated(&mut self, ui: &mut Ui, session: &Session, tab: &Tab, cx: &Cx) {
        let key = (session.id, tab.file.clone());
        if self.dismissed.contains(&key)
            || is_outdated(session, tab, &cx.sessions.sources) != Some(true)
        {
            return;
        }
        let (what, remedy) = match session.kind() {
            Some(Kind::Dump) => (
                "dump",
                "If it was edited since, its lines may not be the ones that ran.",
            ),
            _ => (
                "program",
                "Its lines may not match the code that runs. Build again, and restart.",
            ),
        };
        let title = format!("{} is newer than the {what}", file_name(&tab.file.path));
        let dismiss = |ui: &mut Ui| widgets::icon_button(ui, Icon::X, "Dismiss warning");
        if widgets::banner_with(ui, Severity::Warning, &title, remedy, dismiss).clicked() {
            self.dismissed
                .retain(|(id, _)| cx.sessions.get(*id).is_some());
            self.dismissed.push(key);
        }
    }
}

fn is_outdated(session: &Session, tab: &Tab, sources: &Sources) -> Option<bool> {
    let document = tab
        .document(sources)
        .filter(|document| document.is_code())?;
    let info = session.info()?;
    let program = info.file.as_deref()?;
    // An interpreter's age says nothing about the code that it loads.
    Some(match file_name(program).starts_with("python") {
        true => sources.changed_since_start(&document, &info.host, program),
        false => sources.is_newer(&document, &info.host, program),
    })
}

fn no_source(ui: &mut Ui, session: &Session, cx: &Cx) {
    let Some(view) = session.last_view().filter(|view| view.line().is_none()) else {
        return;
    };
    let Some(frame) = view.frame() else { return };
    let place = frame.function.as_deref().map(shorten_name);
    let place = place.unwrap_or_else(|| format!("{:#x}", frame.address));
    let place = widgets::shorten(&place, 80);
    let (detail, button) = match view.focus.gpu() {
        Some(_) if view.frames.iter().any(|frame| frame.source.is_some()) => (
            "It came without lines, as CUDA's own functions do. Other frames of the stack have them.",
            "Show SASS",
        ),
        Some(_) => (
            "Its kernel was built without nvcc's -G or -lineinfo.",
            "Show SASS",
        ),
        None => (
            "It was built without debug information (-g).",
            "Show instructions",
        ),
    };
    let title = format!("No source for {place}");
    if widgets::banner_with(ui, Severity::Info, &title, detail, |ui| ui.button(button)).clicked() {
        cx.push(Action::Show(Panel::Disassembly));
    }
}
