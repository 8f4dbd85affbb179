//! The strip that holds the array against another, a file, or an earlier stop.

use std::sync::Arc;

use egui::{ComboBox, RichText, Ui, vec2};

use super::controls::{self, Controls};
use crate::engine::arrays::{
    ArrayReader, ArrayState, Comparer, Reading, Readings, load_npy, with_arguments,
};
use crate::engine::{Job, Session, Sessions, Wake};
use crate::model::{ArrayComparison, ArrayData, ArrayRequest, Element, LocatedArray, Tolerance};
use crate::text::named;
use crate::ui::theme::CONTROL_HEIGHT;
use crate::ui::widgets::{self, Browse};

named! {
    #[derive(Clone, Copy, Default, PartialEq)]
    enum Against {
        #[default]
        Array = "Another array",
        File = "A .npy file",
        Earlier = "An earlier stop",
    }
}

type Loaded = Result<Arc<ArrayData>, String>;

pub enum Outcome {
    /// There is nothing to compare with yet.
    Incomplete,
    Waiting,
    Failed(String),
    Done(Arc<ArrayComparison>),
}

#[derive(Default)]
pub struct Compare {
    pub readings: Readings,
    /// The views show each element's error in place of its value.
    pub shows_errors: bool,
    /// For the other array.
    pub reader: Option<ArrayReader>,
    against: Against,
    /// As it is being typed, and as it was entered.
    expression: [String; 2],
    path: String,
    loading: Option<Job<Loaded>>,
    file: Option<Loaded>,
    earlier: Option<Reading>,
    /// Absolute and relative. An empty one is that of `usual`.
    tolerances: [String; 2],
    usual: Tolerance,
    comparer: Option<Comparer>,
}

impl Compare {
    pub fn show(&mut self, ui: &mut Ui, session: Option<&Session>, shown: &str, wake: &Wake) {
        controls::strip(ui, |ui| {
            let number_width = if ui.available_width() < 500.0 {
                80.0
            } else {
                98.0
            };
            let list = ComboBox::from_id_salt("against").width(124.0);
            let list = list.selected_text(self.against.name()).show_ui(ui, |ui| {
                for against in Against::ALL {
                    ui.selectable_value(&mut self.against, against, against.name());
                }
            });
            list.response
                .accessible_name("Compare with")
                .on_hover_text("Compare with");
            let width =
                (ui.available_size_before_wrap().x - 2.0 * number_width - 72.0).clamp(96.0, 420.0);
            let size = vec2(width, CONTROL_HEIGHT);
            match self.against {
                Against::Array => {
                    let [typed, entered] = &mut self.expression;
                    if controls::field(ui, width, "Reference array", typed, "reference") {
                        *entered = typed.trim().to_owned();
                    }
                }
                Against::File => drop(ui.allocate_ui(size, |ui| self.file_field(ui, wake))),
                Against::Earlier => {
                    drop(ui.allocate_ui(size, |ui| self.stop_list(ui, session, shown)))
                }
            }
            let fields = [
                ("Absolute tolerance", "atol", self.usual.absolute),
                ("Relative tolerance", "rtol", self.usual.relative),
            ];
            for ((label, name, usual), text) in fields.into_iter().zip(&mut self.tolerances) {
                let hint = format!("{name} {}", Element::rounded(usual, 3).replace("e-0", "e-"));
                controls::field(ui, number_width, label, text, &hint);
            }
            let errors = ui.toggle_value(&mut self.shows_errors, "Error");
            errors.on_hover_text("Show |value − reference| in place of the values");
        });
    }

    fn file_field(&mut self, ui: &mut Ui, wake: &Wake) {
        let field = widgets::path_field(
            ui,
            "Reference file",
            &mut self.path,
            "expected.npy",
            Browse::File,
        );
        let is_browsed = field.changed() && field.gained_focus();
        if (widgets::submitted(&field) || is_browsed) && !self.path.trim().is_empty() {
            (self.loading, self.file) = (Some(load_npy(wake, self.path.trim())), None);
        }
    }

    /// Until the user chooses, it is the array's own last reading.
    fn stop_list(&mut self, ui: &mut Ui, session: Option<&Session>, shown: &str) {
        let now = session.and_then(|it| Some((it.id, it.epoch()?)));
        let earlier = || {
            self.readings
                .all()
                .filter(|it| Some(it.stop) != now || it.expression != shown)
        };
        if self.earlier.is_none() && now.is_some() {
            self.earlier = earlier().find(|it| it.expression == shown).cloned();
        }
        let name = self.earlier.as_ref().map_or("none yet", |it| &it.name);
        let list = ComboBox::from_id_salt("earlier")
            .width(ui.available_width())
            .truncate();
        let list = list.selected_text(name.to_owned()).show_ui(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            if earlier().next().is_none() {
                ui.label(
                    RichText::new("An array is kept at each stop where this panel shows it.")
                        .weak(),
                );
            }
            for reading in earlier() {
                let is_chosen =
                    (self.earlier.as_ref()).is_some_and(|it| Arc::ptr_eq(&it.data, &reading.data));
                if ui.selectable_label(is_chosen, &reading.name).clicked() {
                    self.earlier = Some(reading.clone());
                }
            }
        });
        list.response.accessible_name("Earlier reading");
    }

    /// It can hold hundreds of megabytes.
    pub fn rest(&mut self) {
        self.comparer = None;
    }

    pub fn outcome(
        &mut self,
        session: &Session,
        state: &ArrayState,
        controls: &mut Controls,
        sessions: &Sessions,
    ) -> Outcome {
        let wake = &sessions.wake;
        let Some((located, actual)) = state.located.as_ref().zip(state.data.as_ref()) else {
            return Outcome::Incomplete;
        };
        if let Some(file) = Job::finish(&mut self.loading) {
            // A pointer has no shape of its own, nor a bare address a type.
            let taken = file
                .as_ref()
                .ok()
                .filter(|_| located.extent.length.is_none());
            let is_reshaped = taken.is_some_and(|it| {
                let is_untyped =
                    located.extent.element.is_none() && actual.layout().element == Element::U8;
                controls.take_shape(it.layout(), is_untyped)
            });
            self.file = Some(file);
            if is_reshaped {
                wake();
                return Outcome::Waiting;
            }
        }
        let reference = match self.against {
            Against::Array if self.expression[1].is_empty() => return Outcome::Incomplete,
            Against::Array => self.other_array(session, sessions, located, controls),
            Against::File if self.loading.is_some() => None,
            Against::File if self.file.is_some() => self.file.clone(),
            Against::Earlier if self.earlier.is_some() => {
                self.earlier.clone().map(|it| Ok(it.data))
            }
            Against::File | Against::Earlier => return Outcome::Incomplete,
        };
        let reference = match reference {
            Some(Ok(reference)) if !state.is_stale => reference,
            Some(Err(cause)) => return Outcome::Failed(cause),
            _ => return Outcome::Waiting,
        };
        self.usual = match self.against {
            Against::Earlier => Tolerance::default(),
            _ => Tolerance::usual([actual, &reference].map(|it| it.layout().element)),
        };
        let Some(tolerance) = self.tolerance() else {
            return Outcome::Failed("A tolerance is a number from 0 up, such as 1e-5.".into());
        };
        let comparer = self.comparer.get_or_insert_with(|| Comparer::new(wake));
        match comparer.compare(actual, &reference, tolerance) {
            Some(Ok(comparison)) => Outcome::Done(comparison),
            Some(Err(cause)) => Outcome::Failed(cause),
            None => Outcome::Waiting,
        }
    }

    fn tolerance(&self) -> Option<Tolerance> {
        let read = |text: &str, usual: f64| match text.trim() {
            "" => Some(usual),
            text => text
                .parse()
                .ok()
                .filter(|it: &f64| it.is_finite() && *it >= 0.0),
        };
        Some(Tolerance {
            absolute: read(&self.tolerances[0], self.usual.absolute)?,
            relative: read(&self.tolerances[1], self.usual.relative)?,
        })
    }

    /// The same elements of it as of `actual`, unless it was shown with a layout of its own.
    fn other_array(
        &mut self,
        session: &Session,
        sessions: &Sessions,
        actual: &LocatedArray,
        controls: &Controls,
    ) -> Option<Loaded> {
        let (expression, layout) = (&self.expression[1], &actual.span.layout);
        let (asked, known) = (controls.request()?, controls.known(expression));
        let has_layout = |it: &&ArrayRequest| {
            !(it.shape.is_empty() && it.strides.is_empty() && it.first.is_empty())
        };
        let request = known.filter(has_layout).cloned().unwrap_or(ArrayRequest {
            expression: expression.clone(),
            element: known.and_then(|it| it.element),
            space: known.and_then(|it| it.space),
            shape: String::new(),
            ..asked.clone()
        });
        let mut request = with_arguments(&request, session, sessions)?;
        let reader = self.reader.as_mut()?;
        if request.shape.is_empty() {
            let own = reader.locate(session, &request);
            if own.is_stale {
                return None;
            }
            let extent = own.fresh().map(|it| &it.extent);
            // An array that has a length keeps it, so that a part of it does not pass for the whole.
            if !asked.shape.is_empty() || extent.is_none_or(|it| it.length.is_none()) {
                request.shape = layout.shape_text();
            }
            // Two `uint16_t *` are both `bf16` if one is, but a `float *` stays one.
            let declared = extent.and_then(|it| it.element);
            if declared.is_none() || declared == actual.extent.element {
                request.element.get_or_insert(layout.element);
            }
        }
        let state = reader.read(session, &request);
        let problem = match &state.located {
            Some(it) if it.reaches_past_the_end() => {
                Some(format!("It has fewer than {} elements.", layout.count()))
            }
            Some(it)
                if it.may_be_placeholder
                    && state
                        .data
                        .as_ref()
                        .is_some_and(|it| it.summary.range == Some([0.0; 2])) =>
            {
                Some("On the host it may be an empty placeholder. Focus a GPU thread.".into())
            }
            _ => state.error,
        };
        match problem {
            Some(cause) => Some(Err(format!("{expression}: {cause}"))),
            None => state.data.filter(|_| !state.is_stale).map(Ok),
        }
    }
}
