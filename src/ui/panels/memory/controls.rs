//! The strip that says what to read, and how to show it.

use std::sync::Arc;

use egui::{Button, ComboBox, Frame, Margin, Popup, RichText, Stroke, Ui, vec2};

use super::viewer::ViewKind;
use crate::engine::arrays::ArrayState;
use crate::model::{ArrayData, ArrayLayout, ArrayRequest, ArraySpan, Element, MemorySpace};
use crate::ui::theme::{self, CONTROL_HEIGHT, GAP, GAP_SMALL, palette};
use crate::ui::widgets::{self, Icon, IconButton};

const HISTORY: usize = 12;
const BUTTON_WIDTH: f32 = CONTROL_HEIGHT + GAP_SMALL;
const BUTTONS_WIDTH: f32 = 8.0 * BUTTON_WIDTH + GAP;
const LOW: f32 = 160.0;

#[derive(Default)]
pub struct Controls {
    typed: ArrayRequest,
    /// The first is in force. Each keeps its shape and type for when its expression comes back.
    history: Vec<ArrayRequest>,
    pub view: ViewKind,
    pub is_cancelled: bool,
    pub is_comparing: bool,
    /// In a low panel, where its row would leave no room for the array.
    shows_layout: bool,
}

impl Controls {
    pub fn expression(&self) -> &str {
        self.history.first().map_or("", |it| &it.expression)
    }

    pub fn request(&self) -> Option<&ArrayRequest> {
        let is_wanted = !self.is_cancelled && !self.expression().is_empty();
        self.history.first().filter(|_| is_wanted)
    }

    /// What it was last shown with.
    pub fn known(&self, expression: &str) -> Option<&ArrayRequest> {
        self.history.iter().find(|it| it.expression == expression)
    }

    /// Unless the user has given one. Returns whether it did.
    pub fn take_shape(&mut self, of: &ArrayLayout, with_type: bool) -> bool {
        let Some(mut request) = self.request().filter(|it| it.shape.is_empty()).cloned() else {
            return false;
        };
        request.shape = of.shape_text();
        request.element = request.element.or(with_type.then_some(of.element));
        self.ask(request);
        true
    }

    pub fn open(&mut self, expression: &str) {
        self.typed = self
            .known(expression)
            .cloned()
            .unwrap_or_else(|| ArrayRequest {
                expression: expression.to_owned(),
                ..ArrayRequest::default()
            });
        self.apply();
    }

    pub fn ask(&mut self, request: ArrayRequest) {
        self.typed = request;
        self.apply();
    }

    fn apply(&mut self) {
        self.typed.expression = self.typed.expression.trim().to_owned();
        let is_other = |it: &ArrayRequest| it.expression != self.typed.expression;
        self.history
            .retain(|it| is_other(it) && !it.expression.is_empty());
        self.history.insert(0, self.typed.clone());
        self.history.truncate(HISTORY);
        self.is_cancelled = false;
    }

    /// Gives the data that the user wants to export.
    pub fn show(&mut self, ui: &mut Ui, state: &ArrayState) -> Option<Arc<ArrayData>> {
        let span = state.located.as_ref().map(|it| &it.span);
        let data = state.data.as_ref().filter(|_| !state.is_stale);
        let is_low = ui.available_height() < LOW;
        let wants_export = strip(ui, |ui| {
            let width = ui.available_width();
            self.source(ui, width - if is_low { BUTTON_WIDTH } else { 0.0 });
            if is_low {
                let label = "Type, shape and stride";
                widgets::icon_toggle(ui, Icon::SlidersHorizontal, label, &mut self.shows_layout);
            }
            let wants_export = self.buttons(ui, data);
            if self.shows_layout || !is_low {
                self.layout(ui, span, ((width - 220.0) / 310.0).clamp(0.6, 1.0));
            }
            wants_export
        });
        data.filter(|_| wants_export).cloned()
    }

    fn source(&mut self, ui: &mut Ui, room: f32) {
        // The layout's controls go on the same line only if it is this long.
        const ONE_LINE: f32 = 968.0;
        let width = match room {
            room if room < ONE_LINE => room - BUTTONS_WIDTH - CONTROL_HEIGHT - 2.0 * GAP,
            room => (room - ONE_LINE + 170.0).min(360.0),
        };
        let text = &mut self.typed.expression;
        if field(
            ui,
            width.max(100.0),
            "Array expression",
            text,
            "pointer or array",
        ) {
            // A new expression has its own shape, unless one was typed along with it.
            let in_force = self.history.first().cloned().unwrap_or_default();
            let expression = self.typed.expression.trim().to_owned();
            let unchanged = ArrayRequest {
                expression: self.typed.expression.clone(),
                ..in_force.clone()
            };
            match self.typed == unchanged && !in_force.expression.is_empty() {
                true => self.open(&expression),
                false => self.apply(),
            }
        }
        let button = IconButton::new(Icon::History, "Earlier arrays");
        let button = ui.add(button.enabled(self.history.len() > 1));
        Popup::menu(&button).show(|ui| {
            let earlier: Vec<_> = self.history.iter().skip(1).cloned().collect();
            for ArrayRequest { expression, .. } in earlier {
                let text = RichText::new(&expression).font(theme::mono_font());
                if ui.add(Button::new(text)).clicked() {
                    self.open(&expression);
                }
            }
        });
    }

    fn layout(&mut self, ui: &mut Ui, span: Option<&ArraySpan>, scale: f32) {
        let typed = &mut self.typed;
        let found = span.map_or("type", |it| it.layout.element.name());
        let elements = Element::ALL.map(|it| (it, it.name()));
        let mut is_new = choice(ui, "Element type", &mut typed.element, found, &elements);
        let found = span.map_or("space", |it| it.space.name());
        let spaces = MemorySpace::ALL.map(|it| (it, it.name()));
        is_new |= choice(ui, "Memory space", &mut typed.space, found, &spaces);
        is_new |= field(ui, 130.0 * scale, "Shape", &mut typed.shape, "shape");
        is_new |= field(ui, 90.0 * scale, "Stride", &mut typed.strides, "stride");
        is_new |= field(ui, 90.0 * scale, "First element", &mut typed.first, "from");
        if is_new {
            self.apply();
        }
    }

    /// Whether Export was pressed.
    fn buttons(&mut self, ui: &mut Ui, data: Option<&Arc<ArrayData>>) -> bool {
        let size = vec2(BUTTONS_WIDTH, CONTROL_HEIGHT);
        let group = ui.allocate_ui(size, |ui| {
            for view in ViewKind::ALL {
                let button = IconButton::new(view.icon(), view.name()).on(self.view == view);
                if ui.add(button).clicked() {
                    self.view = view;
                }
            }
            ui.add_space(GAP);
            widgets::icon_toggle(
                ui,
                Icon::Diff,
                "Compare with another array",
                &mut self.is_comparing,
            );
            let pin = IconButton::new(Icon::Pin, "Keep to this address");
            if let (true, Some(data)) = (ui.add(pin.enabled(data.is_some())).clicked(), data) {
                self.typed = by_address(&data.span);
                self.apply();
            }
            let export = IconButton::new(Icon::Download, "Export array");
            ui.add(export.enabled(data.is_some())).clicked()
        });
        group.inner
    }
}

/// Controls that wrap, with a line under them.
pub fn strip<R>(ui: &mut Ui, controls: impl FnOnce(&mut Ui) -> R) -> R {
    let frame = Frame::new().inner_margin(Margin::symmetric(GAP as i8, GAP_SMALL as i8));
    let strip = frame.show(ui, |ui| {
        ui.take_available_width();
        ui.spacing_mut().item_spacing = vec2(GAP_SMALL, GAP_SMALL);
        ui.spacing_mut().interact_size.y = CONTROL_HEIGHT;
        ui.horizontal_wrapped(controls).inner
    });
    let (rect, line) = (strip.response.rect, Stroke::new(1.0, palette(ui).border));
    ui.painter()
        .hline(rect.x_range(), rect.bottom() - 0.5, line);
    strip.inner
}

/// The same elements with no name in them, so that they stay when the name goes out of scope.
fn by_address(span: &ArraySpan) -> ArrayRequest {
    let layout = &span.layout;
    let list = |numbers: &[usize], between| {
        let numbers: Vec<_> = numbers.iter().map(usize::to_string).collect();
        numbers.join(between)
    };
    ArrayRequest {
        expression: format!("{:#x}", span.address),
        space: Some(span.space),
        element: Some(layout.element),
        shape: list(layout.shape(), "x"),
        strides: match layout.is_packed() {
            true => String::new(),
            false => list(layout.strides(), ","),
        },
        first: String::new(),
    }
}

/// Whether Enter was pressed in it.
pub fn field(ui: &mut Ui, width: f32, label: &str, text: &mut String, hint: &str) -> bool {
    let size = vec2(width, CONTROL_HEIGHT);
    let field = ui.allocate_ui(size, |ui| widgets::code_field(ui, label, text, hint));
    let help = match label {
        "Shape" => "Lengths, outermost first: 64x64, or rows, n + 1",
        "Stride" => "Elements from one row to the next, or one step for each dimension",
        "First element" => "How many elements to skip",
        "Absolute tolerance" | "Relative tolerance" => {
            "An element may be off by atol + rtol × |reference|"
        }
        _ => label,
    };
    widgets::submitted(&field.inner.on_hover_text(help))
}

/// Whether the choice changed. With none, it shows what was `found`.
fn choice<T: Copy + PartialEq>(
    ui: &mut Ui,
    label: &str,
    chosen: &mut Option<T>,
    found: &str,
    choices: &[(T, &str)],
) -> bool {
    const WIDTH: f32 = 96.0;
    let before = *chosen;
    let text = match choices.iter().find(|it| Some(it.0) == before) {
        Some(&(_, name)) => RichText::new(name),
        None => RichText::new(found).weak(),
    };
    let list = ComboBox::from_id_salt(label).selected_text(text);
    ui.allocate_ui(vec2(WIDTH, CONTROL_HEIGHT), |ui| {
        let shown = list
            .width(WIDTH)
            .height(420.0)
            .truncate()
            .show_ui(ui, |ui| {
                ui.selectable_value(chosen, None, "automatic");
                for &(value, name) in choices {
                    ui.selectable_value(chosen, Some(value), name);
                }
            });
        shown.response.accessible_name(label).on_hover_text(label);
    });
    *chosen != before
}
