//! Values against their index.

use egui::{Align2, Pos2, Rangef, Rect, Sense, Stroke, Ui, lerp, pos2, vec2};

use super::shown::{Selection, Shown, alarm, axis_label, hatch, name_picture, tooltip};
use super::zoom::{Steering, Zoom};
use crate::engine::arrays::ArrayReader;
use crate::model::{ArrayWindow, Element};
use crate::ui::theme::{GAP, GAP_LARGE, GAP_SMALL, palette};

/// Multiples of 1, 2 or 5 times a power of ten, about `wanted` of them, each with where it lies
/// between `low` (0) and `high` (1).
pub fn round_values([low, high]: [f64; 2], wanted: f32, least_step: f64) -> Vec<(f32, String)> {
    let half = high / 2.0 - low / 2.0;
    let rough = (half / f64::from(wanted.max(2.5)) * 2.0).max(least_step);
    let power = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|it| it * power)
        .into_iter()
        .find(|&it| it >= rough);
    let step = step.unwrap_or(10.0 * power);
    if !(half > 0.0 && (low / step).is_finite()) {
        return vec![(0.5, Element::rounded(low, 6))];
    }
    let values = (0..=wanted.max(2.5) as u8 + 1)
        .map(|it| ((low / step).ceil() + f64::from(it)) * step + 0.0);
    let label = |value: f64| {
        (
            ((value / 2.0 - low / 2.0) / half) as f32,
            Element::rounded(value, 9),
        )
    };
    values.filter(|&value| value <= high).map(label).collect()
}

/// Draws level lines for `range`, and gives the room that it spans. `None` if that is tiny.
pub fn frame(ui: &Ui, range: [f64; 2], least_step: f64) -> Option<Rect> {
    let whole = ui.available_rect_before_wrap();
    let levels = round_values(range, whole.height() / 32.0, least_step);
    let longest = levels.iter().map(|it| it.1.len()).max().unwrap_or(0);
    let corner = whole.min + vec2(7.0 * longest.max(3) as f32 + GAP_LARGE, 14.0);
    let frame = Rect::from_min_max(corner, whole.max - vec2(GAP_LARGE, 22.0));
    for (part, text) in levels.into_iter().filter(|_| frame.is_positive()) {
        let y = lerp(frame.bottom()..=frame.top(), part);
        ui.painter()
            .hline(frame.x_range(), y, Stroke::new(1.0, palette(ui).border));
        axis_label(ui, pos2(frame.left() - GAP, y), Align2::RIGHT_CENTER, text);
    }
    frame.is_positive().then_some(frame)
}

pub fn show(
    ui: &mut Ui,
    zoom: &mut Zoom,
    shown: &Shown,
    selection: &mut Selection,
    reader: &mut ArrayReader,
) {
    let (p, data) = (palette(ui), shown.data);
    let range = data.summary.range.unwrap_or_default();
    let Some(frame) = frame(
        ui,
        range,
        if data.layout().element.is_float() {
            0.0
        } else {
            1.0
        },
    ) else {
        return;
    };
    let response = ui.interact(frame, ui.scope_id().with("plot"), Sense::click_and_drag());
    let count = data.layout().count();
    let steering = Steering::of(ui, &response, 0, count as f64 / 8.0, selection.to_reveal());
    let x = zoom.steer(
        &steering,
        frame.x_range(),
        count,
        f64::from(frame.width()) / count as f64,
    );
    let y = |value: f64| lerp(frame.bottom()..=frame.top(), data.fraction(value) as f32);
    for (index, at) in x.ticks(80.0, data.layout().columns().unwrap_or(1)) {
        let text = shown.layout().subscript(index, usize::MAX);
        axis_label(
            ui,
            pos2(at, frame.bottom() + GAP_SMALL),
            Align2::CENTER_TOP,
            text,
        );
    }
    let window = ArrayWindow {
        width: count,
        rows: 0..1,
        columns: x.in_sight(),
        step: [x.step(), 1],
    };
    let Some(picture) = reader.picture(data, shown.changes, window) else {
        return;
    };
    name_picture(&response, &format!("Plot of {count} elements"));
    let painter = ui
        .painter()
        .with_clip_rect(frame.expand2(vec2(0.0, GAP_SMALL)));
    let (step, line) = (picture.window.step[0], Stroke::new(1.25, p.accent));
    let mut last: Option<Pos2> = None;
    let (mut gaps, mut alarms) = (Vec::<Rangef>::new(), Vec::new());
    for (start, cell) in (picture.window.columns.start..)
        .step_by(step)
        .zip(picture.cells())
    {
        let across = x.points_of(start..start + step);
        let at = across.center();
        match gaps.last_mut() {
            _ if !cell.has_unreadable => {}
            Some(gap) if gap.max == across.min => gap.max = across.max,
            _ => gaps.push(across),
        }
        if cell.has_nan || cell.has_infinity {
            alarms.push((at, alarm(p, cell.has_nan)));
        }
        // The line breaks where there is no number.
        let Some([low, high]) = cell.bounds().map(|it| it.map(y)) else {
            last = None;
            continue;
        };
        let middle = pos2(at, (low + high) / 2.0);
        if let Some(last) = last.replace(middle) {
            painter.line_segment([last, middle], line);
        }
        let color = if cell.has_changed {
            p.changed
        } else {
            p.accent
        };
        if step == 1 && (x.scale >= 5.0 || cell.has_changed) || cell.has_changed && low - high < 4.0
        {
            painter.circle_filled(middle, 2.25, color);
        } else {
            let width = if step == 1 {
                1.0
            } else {
                across.span().max(1.0) + 0.5
            };
            painter.vline(at, high - 0.5..=low + 0.5, Stroke::new(width, color));
        }
    }
    for (at, color) in alarms {
        painter.vline(at, frame.y_range(), Stroke::new(1.5, color));
    }
    for gap in gaps {
        hatch(ui, &painter, Rect::from_x_y_ranges(gap, frame.y_range()));
    }
    let hovered = response.hover_pos().and_then(|at| x.index_at(at.x));
    if let Some(index) = hovered {
        tooltip(&response, shown.describe(index));
        if response.clicked() {
            selection.index = hovered;
        }
    }
    for (index, color) in [(hovered, p.faint), (selection.index, p.strong)] {
        let Some(index) = index else { continue };
        let (at, line) = (x.point_of(index as f64 + 0.5), Stroke::new(1.0, color));
        painter.vline(at, frame.y_range(), Stroke::new(1.0, p.faint));
        if let Some(value) = data.value(index).filter(|it| it.is_finite()) {
            painter.circle_stroke(pos2(at, y(value)), 4.0, line);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_are_round_for_any_range() {
        for (range, least_step, expected) in [
            ([-0.99, 0.99], 0.0, "-0.5 0 0.5"),
            ([0.0, 1.0], 1.0, "0 1"),
            ([0.1, 0.4], 0.0, "0.1 0.2 0.3 0.4"),
            ([7.0, 7.0], 1.0, "7"),
            ([f64::MIN, f64::MAX], 0.0, "-1e+308 0 1e+308"),
            ([0.0, 5e-324], 0.0, "0"),
        ] {
            let labels = round_values(range, 4.0, least_step)
                .into_iter()
                .map(|it| it.1);
            assert_eq!(labels.collect::<Vec<_>>().join(" "), expected);
        }
    }
}
