//! The Memory panel: any pointer, array or container as a table, bytes, or a picture.

mod compare;
mod controls;
mod heat_map;
mod histogram;
mod plot;
mod sheet;
mod shown;
mod status;
mod tables;
mod viewer;
mod zoom;

use std::time::Duration;

use egui::{ProgressBar, Ui};

use self::compare::{Compare, Outcome};
use self::controls::Controls;
use self::shown::Shown;
use self::viewer::Viewer;
use crate::engine::arrays::{ArrayReader, ArrayState, with_arguments};
use crate::engine::{Session, SessionId};
use crate::model::{ArrayData, Children, byte_size};
use crate::ui::action::Action;
use crate::ui::feature::{Cx, Feature, Slot, World};
use crate::ui::panel::Panel;
use crate::ui::theme::{GAP, palette};
use crate::ui::widgets::{self, Icon, Severity};

/// A read that ends sooner shows no progress, so that stepping stays calm.
const PATIENCE: f64 = 0.25;

#[derive(Default)]
pub struct MemoryPanel {
    controls: Controls,
    viewer: Viewer,
    compare: Compare,
    reader: Option<(SessionId, ArrayReader)>,
    /// When the read that is under way began, by the window's clock.
    reading_since: Option<f64>,
}

impl MemoryPanel {
    fn read(&mut self, session: &Session, cx: &Cx) -> ArrayState {
        self.reader.take_if(|(id, _)| *id != session.id);
        let wake = &cx.sessions.wake;
        let (_, reader) = self.reader.get_or_insert_with(|| {
            let reader = ArrayReader::new(wake);
            self.compare.reader = Some(reader.beside(wake));
            (session.id, reader)
        });
        let Some(request) = self.controls.request() else {
            return ArrayState::default();
        };
        let resolved = with_arguments(request, session, cx.sessions);
        let state = resolved.map(|it| reader.read(session, &it));
        let state = reader.or_last(request, state.unwrap_or_default());
        if let Some(data) = state.data.as_ref().filter(|_| !state.is_stale) {
            self.compare
                .readings
                .keep(session, &request.expression, data);
        }
        state
    }

    fn progress(&mut self, ui: &mut Ui, state: &ArrayState) {
        let now = ui.input(|input| input.time);
        self.reading_since = state.progress.map(|_| self.reading_since.unwrap_or(now));
        let (Some(since), Some(progress)) = (self.reading_since, state.progress) else {
            return;
        };
        ui.request_repaint_after(Duration::from_millis(100));
        if now - since < PATIENCE {
            return;
        }
        let length = (state.located.as_ref()).map_or(0, |it| it.span.layout.byte_length());
        widgets::toolbar(ui, |ui| {
            ui.weak(format!("Reading {}", byte_size(length as u64)));
            ui.add_space(GAP);
            let bar = ProgressBar::new(progress).fill(palette(ui).accent);
            ui.add(bar.desired_width(160.0).desired_height(6.0));
            ui.add_space(GAP);
            self.controls.is_cancelled |= ui
                .button("Cancel")
                .accessible_name("Cancel reading")
                .clicked();
        });
    }

    fn body(&mut self, ui: &mut Ui, state: &ArrayState, outcome: &Outcome) {
        let (Some(data), Some(located), Some((_, reader))) =
            (&state.data, &state.located, &mut self.reader)
        else {
            return;
        };
        if let Some(text) = nothing_to_show(data) {
            return widgets::empty_state(ui, Icon::EyeOff, &text);
        }
        if located.may_be_placeholder && data.summary.range == Some([0.0; 2]) {
            let title = "These zeros may not be the device's values";
            let detail = "On the host, a __device__ or __constant__ variable is an empty \
                          placeholder. To see the real one, move the focus to a GPU thread.";
            widgets::padded(ui, |ui| {
                widgets::banner(ui, Severity::Warning, title, detail)
            });
        }
        let comparison = match outcome {
            Outcome::Done(comparison) => Some(&**comparison),
            Outcome::Failed(cause) => {
                let text = format!("Not compared. {cause}");
                widgets::padded(ui, |ui| ui.colored_label(palette(ui).warning, text));
                None
            }
            Outcome::Incomplete | Outcome::Waiting => None,
        };
        if state.is_stale || matches!(outcome, Outcome::Waiting) {
            ui.multiply_opacity(0.45);
        }
        let errors = comparison
            .filter(|_| self.compare.shows_errors)
            .map(|it| &it.errors);
        let shown = Shown {
            data: errors.unwrap_or(data),
            changes: comparison
                .map(|it| &it.differences)
                .or(state.changes.as_ref()),
            comparison,
        };
        self.viewer
            .follow(self.controls.expression(), data.layout());
        let whole = ui.available_rect_before_wrap();
        let footer = status::show(ui, &shown, located, &mut self.viewer);
        let rect = whole.with_max_y(footer.max(whole.top()));
        let mut ui = ui.new_child(egui::UiBuilder::new().max_rect(rect));
        ui.shrink_clip_rect(rect);
        self.viewer
            .show(&mut ui, self.controls.view, &shown, reader);
    }
}

fn nothing_to_show(data: &ArrayData) -> Option<String> {
    let (space, address) = (data.span.space.name(), data.span.address);
    let cause = data.memory.cause().unwrap_or_default();
    match data.layout().count() {
        0 => Some("It has no elements.".into()),
        count if count == data.summary.unreadable => Some(format!(
            "The {space} memory at {address:#x} cannot be read. {cause}"
        )),
        _ => None,
    }
}

impl Feature for MemoryPanel {
    fn update(&mut self, world: &mut World) {
        // A reader holds on to arrays, which can be large.
        let is_live = |id| world.sessions().get(id).is_some_and(Session::is_live);
        if self.reader.take_if(|(id, _)| !is_live(*id)).is_some() {
            self.compare.reader = None;
            self.compare.rest();
        }
    }

    fn act(&mut self, action: &Action, world: &mut World) {
        match action {
            Action::ViewArray(expression) => self.controls.open(expression),
            Action::ViewMemory(request) => self.controls.ask(request.clone()),
            _ => return,
        }
        world.actions.push(Action::Show(Panel::Memory));
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        if panel != Panel::Memory {
            return;
        }
        let session = cx.session().filter(|it| it.last_view().is_some());
        let state = session.map(|it| self.read(it, cx)).unwrap_or_default();
        ui.spacing_mut().item_spacing.y = 0.0;
        if let Some(data) = self.controls.show(ui, &state) {
            cx.push(Action::ExportArray(
                self.controls.expression().to_owned(),
                data,
            ));
        }
        let (wake, mut outcome) = (&cx.sessions.wake, Outcome::Incomplete);
        if self.controls.is_comparing {
            self.compare
                .show(ui, session, self.controls.expression(), wake);
            if let Some(session) = session {
                outcome = self
                    .compare
                    .outcome(session, &state, &mut self.controls, cx.sessions);
            }
        } else {
            self.compare.rest();
        }
        self.progress(ui, &state);
        let empty = match session {
            _ if self.controls.expression().is_empty() => {
                "Type a pointer, an array, a vector or an address to see its memory."
            }
            None => "Memory is read while the program is stopped.",
            _ if self.controls.is_cancelled => {
                "Reading was cancelled. Press Enter in a field to read again."
            }
            _ => match &state.error {
                Some(error) => {
                    let title = format!("Cannot show {}", self.controls.expression());
                    let banner =
                        |ui: &mut Ui| widgets::banner(ui, Severity::Warning, &title, error);
                    return widgets::padded(ui, banner);
                }
                None => return self.body(ui, &state, &outcome),
            },
        };
        widgets::empty_state(ui, Icon::MemoryStick, empty);
    }

    fn slot(&mut self, slot: &Slot, ui: &mut Ui, cx: &Cx) {
        if let Slot::VariableMenu(variable) = slot
            && let Some(expression) = variable.expression()
            && (variable.is_pointer() || variable.children != Children::None)
            && ui.button("View as Array").clicked()
        {
            cx.push(crate::ui::recorded::view_array(cx, variable, expression));
        }
    }
}
