//! The line under the view: statistics that lead to their elements, and the selection.

use egui::{Align, Button, Color32, Frame, Layout, Margin, Response, RichText, Stroke, Ui, vec2};

use super::controls;
use super::shown::{Selection, Shown, alarm};
use super::viewer::Viewer;
use crate::model::{ArrayComparison, Element, LocatedArray, MemorySpace, byte_size};
use crate::text::thousands;
use crate::ui::theme::{self, GAP, GAP_SMALL, ROW_HEIGHT, palette};
use crate::ui::widgets::badge;

/// Draws at the bottom of the panel, and gives its own top.
pub fn show(ui: &mut Ui, shown: &Shown, located: &LocatedArray, viewer: &mut Viewer) -> f32 {
    // It wraps in a narrow panel, and how high that makes it is known only afterwards.
    let (whole, id) = (
        ui.available_rect_before_wrap(),
        ui.scope_id().with("status height"),
    );
    let height = ui
        .data(|data| data.get_temp(id))
        .unwrap_or(theme::BAR_HEIGHT);
    let rect = whole.with_min_y(whole.bottom() - height);
    let builder = egui::UiBuilder::new()
        .max_rect(rect)
        .layout(Layout::top_down(Align::Min));
    let frame = Frame::new().inner_margin(Margin::symmetric(GAP as i8, 2));
    let line = frame.show(&mut ui.new_child(builder), |ui| {
        ui.spacing_mut().item_spacing = vec2(GAP, 0.0);
        ui.spacing_mut().button_padding = vec2(GAP_SMALL, 0.0);
        ui.spacing_mut().interact_size.y = theme::CONTROL_HEIGHT;
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        ui.horizontal_wrapped(|ui| {
            identity(ui, shown, located);
            match shown.comparison {
                Some(comparison) => differences(ui, comparison, &mut viewer.selection),
                None => statistics(ui, shown, viewer),
            }
            selection(ui, shown, viewer);
        });
    });
    let taken = line.response.rect.height();
    if (taken - height).abs() > 0.5 {
        ui.data_mut(|data| data.insert_temp(id, taken));
        ui.request_repaint();
    }
    ui.painter().hline(
        rect.x_range(),
        rect.top(),
        Stroke::new(1.0, palette(ui).border),
    );
    rect.top()
}

fn identity(ui: &mut Ui, shown: &Shown, located: &LocatedArray) {
    let (p, span) = (palette(ui), &shown.array().span);
    let color = if span.space == MemorySpace::Host {
        p.host
    } else {
        p.gpu
    };
    let size = byte_size(span.layout.byte_length() as u64);
    let owner = span
        .owner
        .map(|it| format!(", as {it} sees it"))
        .unwrap_or_default();
    let (item, address) = (&located.extent.item_name, span.address);
    badge(
        ui,
        &format!("{} {}", span.space.name(), span.layout.shape_text()),
        color,
    )
    .on_hover_text(format!("{size} of {item} at {address:#x}{owner}"));
    let mut warn = |name, text: &str| drop(badge(ui, name, p.warning).on_hover_text(text));
    if located.reaches_past_the_end() {
        warn(
            "past its end",
            "This shape reaches beyond the array, into other memory.",
        );
    }
    if located.may_be_stale {
        let text = "It uses a register of a calling frame, which the callee may have reused.";
        warn("possibly stale", text);
    }
    if shown.data.summary.unreadable > 0 {
        let name = format!(
            "{} unreadable",
            thousands(shown.data.summary.unreadable as i64)
        );
        warn(&name, shown.data.memory.cause().unwrap_or_default());
    }
}

fn statistics(ui: &mut Ui, shown: &Shown, viewer: &mut Viewer) {
    let (p, data, selection) = (palette(ui), shown.data, &mut viewer.selection);
    let summary = &data.summary;
    let mut lead = |ui: &mut Ui, text, color, help, to: &dyn Fn(Option<usize>) -> Option<usize>| {
        if link(ui, text, color).on_hover_text(help).clicked()
            && let Some(index) = to(selection.index)
        {
            selection.go_to(index);
        }
    };
    let extremes = summary.extremes.into_iter().flatten();
    for (name, index) in ["min", "max"].into_iter().zip(extremes) {
        let text = format!("{name} {}", data.text(index).unwrap_or_default());
        lead(ui, text, p.dim, "Go to it", &|_| Some(index));
    }
    if let Some(mean) = summary.mean {
        let text = RichText::new(format!("mean {}", Element::rounded(mean, 6))).color(p.dim);
        ui.label(text).on_hover_text("Of the finite elements");
    }
    let odd = [(summary.nans, "NaN"), (summary.infinities, "Inf")];
    let odd: Vec<_> = (odd.iter().filter(|it| it.0 > 0))
        .map(|(n, name)| format!("{} {name}", thousands(*n as i64)))
        .collect();
    if !odd.is_empty() {
        // The first press finds the first, wherever the selection is.
        let next = |at: Option<usize>| {
            data.next_not_finite(at.filter(|&it| data.value(it).is_some_and(|it| !it.is_finite())))
        };
        let help = "Go to the first NaN or Inf, and then to the next";
        lead(ui, odd.join(", "), alarm(p, true), help, &next);
    } else if data.layout().element.is_float() && summary.unreadable == 0 {
        ui.label(RichText::new("all finite").color(p.dim));
    }
    if let Some(changes) = shown.changes.filter(|it| it.count > 0) {
        let next = |at: Option<usize>| changes.next(at.filter(|&it| changes.has(it)));
        let help = "Go to the first change since the last stop, and then to the next";
        lead(
            ui,
            format!("{} changed", thousands(changes.count as i64)),
            p.changed,
            help,
            &next,
        );
    }
}

fn differences(ui: &mut Ui, comparison: &ArrayComparison, selection: &mut Selection) {
    let (p, differences, errors) = (palette(ui), &comparison.differences, &comparison.errors);
    let name = |index| comparison.actual.layout().subscript(index, usize::MAX);
    let compared = thousands((errors.layout().count() - errors.summary.unreadable) as i64);
    let at = selection.index;
    let mut lead = |ui: &mut Ui, text, color, help, to: &dyn Fn() -> Option<usize>| {
        if link(ui, text, color).on_hover_text(help).clicked()
            && let Some(index) = to()
        {
            selection.go_to(index);
        }
    };
    if let Some(first) = comparison.first {
        let text = format!(
            "{} of {compared} differ",
            thousands(differences.count as i64)
        );
        let next = || differences.next(at.filter(|&it| differences.has(it)));
        lead(
            ui,
            text,
            p.changed,
            "Go to the first, and then to the next",
            &next,
        );
        lead(
            ui,
            format!("first {}", name(first)),
            p.text,
            "Go to it",
            &|| Some(first),
        );
    } else {
        let is_equal = comparison.largest().is_none();
        let verdict = if is_equal {
            "equal"
        } else {
            "within tolerance"
        };
        match errors.summary.unreadable {
            0 => ui.colored_label(p.success, format!("all {compared} {verdict}")),
            _ => ui.colored_label(
                p.warning,
                format!("{compared} {verdict}, the rest unreadable"),
            ),
        };
    }
    if let Some((index, error)) = comparison.largest() {
        let text = format!("largest {} at {}", Element::rounded(error, 3), name(index));
        lead(
            ui,
            text,
            p.text,
            "Go to the largest finite difference",
            &|| Some(index),
        );
    }
    if let odd @ 1.. = errors.summary.nans + errors.summary.infinities {
        let is_odd = |&it: &usize| errors.value(it).is_some_and(|it| !it.is_finite());
        let (text, help) = (
            format!("{} NaN or Inf", thousands(odd as i64)),
            "In one of the two only. Go to the next",
        );
        lead(ui, text, alarm(p, true), help, &|| {
            errors.next_not_finite(at.filter(is_odd))
        });
    }
}

fn link(ui: &mut Ui, text: String, color: Color32) -> Response {
    let button = Button::new(RichText::new(text).color(color)).frame_when_inactive(false);
    ui.add(button.min_size(vec2(0.0, ROW_HEIGHT)))
}

fn selection(ui: &mut Ui, shown: &Shown, viewer: &mut Viewer) {
    let p = palette(ui);
    let is_entered = controls::field(ui, 76.0, "Go to element", &mut viewer.destination, "go to");
    match shown.layout().index_of(&viewer.destination) {
        Some(index) if is_entered => {
            viewer.selection.go_to(index);
            viewer.destination.clear();
        }
        None if !viewer.destination.is_empty() => {
            return drop(ui.colored_label(p.warning, "No such element"));
        }
        _ => {}
    }
    if let Some(index) = viewer.selection.index {
        let text = RichText::new(shown.describe(index)).font(theme::mono_font());
        let address = shown.data.span.address + shown.layout().byte_offset(index) as u64;
        let label = ui.label(text.color(p.strong));
        label
            .accessible_name(format!("Selected: {}", shown.describe(index)))
            .on_hover_text(format!("At {address:#x}"));
    }
}
