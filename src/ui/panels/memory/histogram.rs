//! How often each value occurs.

use egui::{Align2, Rect, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::plot;
use super::shown::{Selection, Shown, axis_label, tooltip};
use crate::engine::arrays::ArrayReader;
use crate::model::Element;
use crate::ui::theme::{GAP_SMALL, palette};

/// A bin with one element in a million is still seen.
const SHORTEST_BAR: f32 = 2.0;

pub fn show(ui: &mut Ui, shown: &Shown, selection: &mut Selection, reader: &mut ArrayReader) {
    let Some(histogram) = reader.histogram(shown.data) else {
        return;
    };
    let (p, bins) = (palette(ui), histogram.counts.len());

    let most = histogram.counts.iter().max().copied().unwrap_or(0);
    let Some(frame) = plot::frame(ui, [0.0, most as f64], 1.0) else {
        return;
    };
    let width = frame.width() / bins as f32;
    let range = [histogram.bounds(0)[0], histogram.bounds(bins - 1)[1]];
    // A whole number stands under the middle of its share of the width.
    let (margin, least_step) = if shown.data.layout().element.is_float() {
        (0.0, 0.0)
    } else {
        (0.5, 1.0)
    };
    let range = [range[0] - margin, range[1] + margin];
    for (part, text) in plot::round_values(range, frame.width() / 80.0, least_step) {
        let at = pos2(
            frame.left() + part * frame.width(),
            frame.bottom() + GAP_SMALL,
        );
        axis_label(ui, at, Align2::CENTER_TOP, text);
    }
    for (bin, &count) in histogram.counts.iter().enumerate() {
        let corner = frame.min + vec2(bin as f32 * width, 0.0);
        let column = Rect::from_min_size(corner, vec2(width, frame.height()));
        let [low, high] = histogram.bounds(bin).map(|it| Element::rounded(it, 6));
        let description = match low == high {
            true => format!("{count} of {low}"),
            false => format!("{count} from {low} to {high}"),
        };
        let Some(example) = histogram.examples[bin] else {
            continue;
        };
        let response = ui.interact(column, ui.scope_id().with(("bin", bin)), Sense::CLICK);
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &description));
        let height = (frame.height() * count as f32 / most as f32).max(SHORTEST_BAR);
        let bar = column
            .with_min_y(frame.bottom() - height)
            .shrink2(vec2(0.5 + width / 16.0, 0.0));
        let color = if response.hovered() {
            p.strong
        } else {
            p.accent
        };
        ui.painter().rect_filled(bar, 1, color);
        if response.clicked() {
            selection.index = Some(example);
        }
        tooltip(&response, description);
    }
}
