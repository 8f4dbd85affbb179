//! Buttons. Each takes a label, which is its accessible name.

use egui::{Button, Color32, Response, RichText, Role, Sense, Stroke, Ui, Vec2, WidgetInfo, vec2};

use super::{Icon, paint_icon};
use crate::ui::theme::{self, CONTROL_HEIGHT, ICON_SIZE, RADIUS, palette};

/// A frameless square button. Add it with `ui.add`, or use [`icon_button`].
#[must_use]
pub struct IconButton<'a> {
    icon: Icon,
    label: &'a str,
    shortcut: Option<String>,
    enabled: bool,
    tint: Option<Color32>,
    on: Option<bool>,
    side: f32,
}

impl<'a> IconButton<'a> {
    pub fn new(icon: Icon, label: &'a str) -> Self {
        Self {
            icon,
            label,
            shortcut: None,
            enabled: true,
            tint: None,
            on: None,
            side: CONTROL_HEIGHT,
        }
    }

    pub fn enabled(self, enabled: bool) -> Self {
        Self { enabled, ..self }
    }

    pub fn tint(mut self, color: Color32) -> Self {
        self.tint = Some(color);
        self
    }

    /// Shown in the tooltip, after the label.
    pub fn shortcut(mut self, keys: impl Into<String>) -> Self {
        self.shortcut = Some(keys.into());
        self
    }

    /// Makes it a toggle, in this state.
    pub fn on(mut self, on: bool) -> Self {
        self.on = Some(on);
        self
    }

    /// To fit in a [`super::Row`] or a tab.
    pub fn small(self) -> Self {
        Self { side: 18.0, ..self }
    }

    /// For the window's own toolbar.
    pub fn large(self) -> Self {
        Self { side: 28.0, ..self }
    }

    fn show(self, ui: &mut Ui) -> Response {
        let p = palette(ui);
        let (rect, response) = ui.allocate_exact_size(Vec2::splat(self.side), Sense::click());
        response.widget_info(|| WidgetInfo {
            selected: self.on,
            ..WidgetInfo::labeled(Role::Button, ui.is_enabled(), self.label)
        });
        let lit = response.hovered() || response.has_focus();
        let (fill, color) = match (self.on == Some(true), lit) {
            (true, _) => (p.selection, p.accent),
            (false, true) => (p.control, p.strong),
            (false, false) => (Color32::TRANSPARENT, p.dim),
        };
        let color = self.tint.filter(|_| ui.is_enabled()).unwrap_or(color);
        ui.painter().rect_filled(rect, RADIUS, fill);
        let size = ICON_SIZE + ((self.side - CONTROL_HEIGHT) / 3.0).ceil().min(2.0);
        paint_icon(ui.painter(), rect.center(), self.icon, size, color);

        let tooltip = |ui: &mut Ui| {
            let keys = self.shortcut.as_deref().map(|keys| format!("   {keys}"));
            let keys = RichText::new(keys.unwrap_or_default()).weak();
            ui.label(egui::WidgetText::concat(ui, [self.label.into(), keys]));
        };
        response.on_hover_ui(tooltip).on_disabled_hover_ui(tooltip)
    }
}

impl egui::Widget for IconButton<'_> {
    fn ui(self, ui: &mut Ui) -> Response {
        ui.add_enabled(self.enabled, |ui: &mut Ui| self.show(ui))
    }
}

/// For a tint, a shortcut or a disabled state, see [`IconButton`].
pub fn icon_button(ui: &mut Ui, icon: Icon, label: &str) -> Response {
    ui.add(IconButton::new(icon, label))
}

pub fn icon_toggle(ui: &mut Ui, icon: Icon, label: &str, on: &mut bool) -> Response {
    let mut response = ui.add(IconButton::new(icon, label).on(*on));
    if response.clicked() {
        *on = !*on;
        response.mark_changed();
    }
    response
}

/// The one button of a page or dialog that most users want.
pub fn primary_button(ui: &mut Ui, label: &str) -> Response {
    let p = palette(ui);
    let (fill, color) = match ui.is_enabled() {
        true => (p.accent, p.on_accent),
        false => (p.control, p.strong),
    };
    let button = Button::new(theme::strong(label).color(color))
        .fill(fill)
        .stroke(Stroke::new(1.0, fill))
        .min_size(vec2(72.0, CONTROL_HEIGHT));
    let response = ui.add(button);
    if response.hovered() || response.has_focus() {
        let glow = p.on_accent.gamma_multiply(0.12);
        ui.painter().rect_filled(response.rect, RADIUS, glow);
    }
    response
}

/// An ordinary button, with an icon before its label.
pub fn text_button(ui: &mut Ui, icon: Icon, label: &str) -> Response {
    let icon = RichText::new(icon.unicode()).font(theme::icon_font(ICON_SIZE));
    let button = Button::new((icon, label)).min_size(vec2(0.0, CONTROL_HEIGHT));
    ui.add(button).accessible_name(label)
}

/// An item of a context menu. `keys` may be empty. Returns whether it was chosen.
pub fn menu_item(ui: &mut Ui, enabled: bool, label: &str, keys: &str) -> bool {
    let button = Button::new(label).shortcut_text(keys);
    let response = ui.add_enabled(enabled, button);
    response.accessible_name(label).clicked()
}
