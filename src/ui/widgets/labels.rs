//! What only shows: icons, badges, banners, headers and frames.

use egui::text::LayoutJob;
use egui::{
    Align, Align2, Color32, FontSelection, Frame, Label, Layout, Margin, Painter, Pos2, Response,
    RichText, Role, Sense, Stroke, Ui, Vec2, WidgetInfo, WidgetText, vec2,
};

use super::Icon;
use crate::ui::theme::{
    self, BAR_HEIGHT, GAP, GAP_LARGE, GAP_SMALL, ICON_SIZE, Palette, RADIUS, RADIUS_LARGE,
    ROW_HEIGHT, palette,
};

/// The worst is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Info,
    Success,
    Warning,
    Error,
}

impl Severity {
    pub fn color(self, palette: &Palette) -> Color32 {
        match self {
            Self::Info => palette.accent,
            Self::Success => palette.success,
            Self::Warning => palette.warning,
            Self::Error => palette.error,
        }
    }

    pub fn icon(self) -> Icon {
        match self {
            Self::Info => Icon::Info,
            Self::Success => Icon::CircleCheck,
            Self::Warning => Icon::TriangleAlert,
            Self::Error => Icon::CircleX,
        }
    }
}

pub fn paint_icon(painter: &Painter, center: Pos2, icon: Icon, size: f32, color: Color32) {
    let font = theme::icon_font(size);
    painter.text(center, Align2::CENTER_CENTER, icon.unicode(), font, color);
}

/// An icon as decoration: it has no accessible name.
pub fn icon(ui: &mut Ui, icon: Icon, color: Color32) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(ICON_SIZE, 16.0), Sense::hover());
    paint_icon(ui.painter(), rect.center(), icon, ICON_SIZE, color);
    response
}

/// An icon in `color`, then `text`.
pub fn icon_label(
    ui: &mut Ui,
    symbol: Icon,
    color: Color32,
    text: impl Into<WidgetText>,
) -> Response {
    let backwards = ui.layout().prefer_right_to_left();
    let line = ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 6.0;
        if backwards {
            return ui.label(text) | icon(ui, symbol, color);
        }
        let symbol = icon(ui, symbol, color);
        ui.label(text) | symbol
    });
    line.inner
}

/// A word or a count in a tinted pill.
pub fn badge(ui: &mut Ui, text: &str, color: Color32) -> Response {
    let font = theme::small_font();
    let galley = ui.painter().layout_no_wrap(text.to_owned(), font, color);
    let size = vec2(galley.size().x + 10.0, 16.0);
    let (rect, response) = ui.allocate_exact_size(size, Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
    let painter = ui.painter();
    painter.rect_filled(rect, RADIUS, palette(ui).tint(color));
    painter.galley(rect.center() - galley.size() / 2.0, galley, color);
    response
}

/// A full-width notice. `detail` may be empty.
pub fn banner(ui: &mut Ui, severity: Severity, title: &str, detail: &str) {
    banner_with(ui, severity, title, detail, |_| ());
}

/// A [`banner`] with buttons at its right end. The first one added is the rightmost.
pub fn banner_with<R>(
    ui: &mut Ui,
    severity: Severity,
    title: &str,
    detail: &str,
    buttons: impl FnOnce(&mut Ui) -> R,
) -> R {
    let body = |ui: &mut Ui| {
        if !detail.is_empty() {
            ui.add(Label::new(detail).wrap());
        }
    };
    banner_around(ui, severity, title, body, buttons)
}

/// A [`banner_with`] that has `body` under its title, or in its place if that is empty.
pub fn banner_around<R>(
    ui: &mut Ui,
    severity: Severity,
    title: &str,
    body: impl FnOnce(&mut Ui),
    buttons: impl FnOnce(&mut Ui) -> R,
) -> R {
    let p = palette(ui);
    let color = severity.color(p);
    let frame = Frame::new()
        .fill(color.gamma_multiply(0.09))
        .stroke(Stroke::new(1.0, color.gamma_multiply(0.3)))
        .corner_radius(RADIUS + 2)
        .inner_margin(Margin::symmetric(10, 5));
    // Centres the first line of text on a button beside it.
    let drop = 4.0;
    let words = |ui: &mut Ui| {
        ui.vertical(|ui| {
            ui.add_space(drop);
            icon(ui, severity.icon(), color);
        });
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            ui.add_space(drop);
            if !title.is_empty() {
                sentence(ui, title, |words| theme::strong(words));
            }
            body(ui);
            ui.add_space(2.0);
        });
    };
    let shown = frame.show(ui, |ui| {
        ui.spacing_mut().item_spacing.x = GAP;
        let size = vec2(ui.available_width(), 0.0);
        let line = ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Min), |ui| {
            let result = buttons(ui);
            ui.with_layout(Layout::left_to_right(Align::Min), words);
            result
        });
        line.inner
    });
    shown.inner
}

/// Wrapped words, with those between backticks drawn as code.
pub fn sentence(ui: &mut Ui, text: &str, style: impl Fn(&str) -> RichText) {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    let mut job = LayoutJob::default();
    for (at, words) in text.split(|it| it == '`' && is_paired).enumerate() {
        let styled = match at % 2 {
            0 => style(words),
            _ => style(words).font(theme::mono_font()),
        };
        styled.append_to(&mut job, ui.style(), FontSelection::Default, Align::Center);
    }
    let shown = ui.add(Label::new(job).wrap());
    shown.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
}

/// Fills an empty panel: `text` says what would be there.
pub fn empty_state(ui: &mut Ui, icon: Icon, text: &str) {
    let p = palette(ui);
    let height = ui.available_height().min(ui.clip_rect().height());
    ui.vertical_centered(|ui| {
        ui.set_max_width((ui.available_width() - 2.0 * GAP_LARGE).clamp(40.0, 340.0));
        ui.add_space((height * 0.45 - 40.0).max(GAP));
        if height > 90.0 {
            let (_, rect) = ui.allocate_space(Vec2::splat(30.0));
            paint_icon(ui.painter(), rect.center(), icon, 22.0, p.faint);
        }
        let label = Label::new(RichText::new(text).color(p.dim));
        ui.add(label.wrap().selectable(false));
    });
}

/// A small title over a group. One [`ROW_HEIGHT`] high.
pub fn section_header(ui: &mut Ui, title: &str) -> Response {
    let text = RichText::new(title)
        .font(theme::strong_font(11.5))
        .color(palette(ui).dim);
    let size = vec2(ui.available_width(), ROW_HEIGHT);
    let line = ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), |ui| {
        ui.set_min_height(ROW_HEIGHT);
        ui.add(Label::new(text).selectable(false).truncate())
    });
    line.inner
}

/// A panel's own strip of controls, with a line under it.
pub fn toolbar<R>(ui: &mut Ui, controls: impl FnOnce(&mut Ui) -> R) -> R {
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), BAR_HEIGHT + GAP_SMALL));
    let line = Stroke::new(1.0, palette(ui).border);
    ui.painter()
        .hline(rect.x_range(), rect.bottom() - 0.5, line);
    let builder = egui::UiBuilder::new()
        .max_rect(rect.shrink2(vec2(GAP, 0.0)))
        .layout(Layout::left_to_right(Align::Center));
    let mut inner = ui.new_child(builder);
    inner.shrink_clip_rect(rect);
    inner.spacing_mut().item_spacing.x = GAP_SMALL;
    controls(&mut inner)
}

/// Keeps `content` off the panel's edges. Rows and toolbars need none.
pub fn padded<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    Frame::new().inner_margin(GAP).show(ui, content).inner
}

/// A full-width raised box.
pub fn card<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    let p = palette(ui);
    let frame = Frame::new()
        .fill(p.raised)
        .stroke(Stroke::new(1.0, p.border))
        .corner_radius(RADIUS_LARGE)
        .inner_margin(12);
    let shown = frame.show(ui, |ui| {
        ui.take_available_width();
        content(ui)
    });
    shown.inner
}

/// At most `limit` characters of `text`, and an ellipsis if there were more.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
