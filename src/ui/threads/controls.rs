//! Small controls that the grid's panels share.

use egui::{Button, Color32, Rect, RichText, Role, Sense, Ui, Vec2, WidgetInfo, vec2};

use super::colors;
use super::quads::Quads;
use crate::engine::grid::{GridReader, LaneValuesReader};
use crate::model::ColumnSummary;
use crate::text::thousands;
use crate::ui::theme::{self, CONTROL_HEIGHT, GAP, GAP_SMALL, RADIUS, palette};
use crate::ui::widgets::{self, Icon};

const SWATCH: f32 = 9.0;
pub const KEY_HEIGHT: f32 = 16.0;

/// Buttons side by side, of which one is on.
pub fn choice<T: Copy + PartialEq>(ui: &mut Ui, chosen: &mut T, options: &[(T, &str)]) {
    let p = palette(ui);
    for &(option, label) in options {
        let is_on = *chosen == option;
        let text = RichText::new(label).color(if is_on { p.strong } else { p.dim });
        let button = Button::selectable(is_on, text).stroke(egui::Stroke::NONE);
        if ui.add(button.min_size(vec2(0.0, CONTROL_HEIGHT))).clicked() {
            *chosen = option;
        }
    }
}

pub fn swatch(ui: &mut Ui, color: Color32) {
    let (_, rect) = ui.allocate_space(Vec2::splat(SWATCH));
    ui.painter().rect_filled(rect, 2, color);
}

/// One entry of a legend. It wraps as a whole.
pub fn key(ui: &mut Ui, color: Color32, text: &str) -> Rect {
    let font = theme::small_font();
    let galley = (ui.painter()).layout_no_wrap(text.to_owned(), font, palette(ui).dim);
    let size = vec2(SWATCH + GAP_SMALL + galley.size().x, KEY_HEIGHT);
    let (rect, response) = ui.allocate_exact_size(size, Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
    let square = rect.with_max_x(rect.left() + SWATCH);
    let square = Rect::from_center_size(square.center(), Vec2::splat(SWATCH));
    ui.painter().rect_filled(square, 2, color);
    let corner = square.right_center() + vec2(GAP_SMALL, -galley.size().y / 2.0);
    ui.painter().galley(corner, galley, color);
    square
}

pub fn note(ui: &mut Ui, text: impl Into<String>) {
    let text = RichText::new(text).font(theme::small_font()).weak();
    ui.add(egui::Label::new(text).selectable(false));
}

/// The colour ramp between its two ends.
pub fn ramp_key(ui: &mut Ui, low: String, high: String) {
    const STEPS: usize = 24;
    note(ui, low);
    let (_, rect) = ui.allocate_space(vec2(2.0 * STEPS as f32, SWATCH));
    let mut quads = Quads::new(ui.painter());
    for step in 0..STEPS {
        let stripe = rect.with_min_x(rect.left() + 2.0 * step as f32);
        quads.add(stripe, colors::shade(step as f32 / (STEPS - 1) as f32));
    }
    quads.paint(ui.painter());
    note(ui, high);
}

pub fn value_keys(ui: &mut Ui, column: &ColumnSummary) {
    let p = palette(ui);
    match column.usual {
        _ if !column.few.is_empty() => {
            for &value in &column.few {
                key(
                    ui,
                    colors::shade(column.fraction(value)),
                    &value.to_string(),
                );
            }
        }
        Some((low, high)) if low == high => {
            let (least, most) = column.range.unwrap_or((low, high));
            let keys = [
                (least < low, 0.0, "< "),
                (true, 0.5, ""),
                (most > low, 1.0, "> "),
            ];
            for (_, share, sign) in keys.into_iter().filter(|it| it.0) {
                key(ui, colors::shade(share), &format!("{sign}{low}"));
            }
        }
        Some((low, high)) => {
            let (least, most) = column.range.unwrap_or((low, high));
            let low = format!("{}{}", if least < low { "≤ " } else { "" }, low.rounded());
            let high = format!("{}{}", if most > high { "≥ " } else { "" }, high.rounded());
            ramp_key(ui, low, high);
        }
        None => {}
    }
    let odd = [
        (column.nans, "NaN", colors::nan(p)),
        (column.infinities, "Inf", colors::infinite(p)),
    ];
    for (count, name, color) in odd.into_iter().filter(|it| it.0 > 0) {
        key(ui, color, &format!("{} {name}", thousands(count as u64)));
    }
}

/// While a values has warps left: how far it is, and a button to stop it or go on.
pub fn progress(ui: &mut Ui, values: &mut LaneValuesReader) {
    let Some((read, wanted)) = values.progress().filter(|(_, wanted)| *wanted > 1) else {
        return;
    };
    let (icon, label) = match values.is_running() {
        true => (Icon::CircleStop, "Stop reading"),
        false => (Icon::RotateCw, "Read the rest"),
    };
    if widgets::icon_button(ui, icon, label).clicked() {
        values.set_cancelled(values.is_running());
    }
    let (rect, response) = ui.allocate_exact_size(vec2(6.0 * GAP, 4.0), Sense::hover());
    let text = format!("{read} of {wanted} warps read");
    response.widget_info(|| WidgetInfo::labeled(Role::ProgressIndicator, true, &text));
    response.on_hover_text(text);
    let done = rect.with_max_x(rect.left() + rect.width() * read as f32 / wanted as f32);
    ui.painter().rect_filled(rect, RADIUS, palette(ui).control);
    ui.painter().rect_filled(done, RADIUS, palette(ui).accent);
}

/// Fills the panel and returns true, if there is no GPU state to show. `what` would be there.
pub fn explains_absence(ui: &mut Ui, icon: Icon, what: &str, grid: Option<&GridReader>) -> bool {
    let text = match grid.map(|grid| (grid, grid.error())) {
        None => format!("When a program stops in a kernel, {what}."),
        Some((_, Some(error))) => format!("Cannot read the GPU's state: {error}"),
        Some((grid, _)) if !grid.state().launches.is_empty() => return false,
        Some((grid, _)) if !grid.is_fresh() && grid.edition() == 0 => "Reading the GPU…".into(),
        Some(_) => format!("No kernel is running. When the program stops in one, {what}."),
    };
    widgets::empty_state(ui, icon, &text);
    true
}
