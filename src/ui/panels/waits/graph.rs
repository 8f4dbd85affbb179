//! Warps on the left, what they wait for on the right, and the arrows between them.

use egui::epaint::CubicBezierShape;
use egui::{
    Color32, Frame, Label, Margin, Pos2, Rect, RichText, Shape, Stroke, Ui, UiBuilder, pos2, vec2,
};

use crate::diagnosis::{Drawing, DrawnGroup, DrawnObject, Motion};
use crate::text::counted;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP, GAP_SMALL, RADIUS, palette};
use crate::ui::threads::{controls, focus_on};
use crate::ui::widgets;

const WIDEST: f32 = 760.0;
/// Of the width: the warps, the arrows, the objects.
const SHARES: [f32; 3] = [0.36, 0.18, 0.46];
/// Between the two arrows that can meet one card.
const APART: f32 = 7.0;
const HEAD: f32 = 7.0;

/// A block that only waits for another has no root.
pub fn show(ui: &mut Ui, cx: &Cx, drawing: &Drawing, has_root: bool, motion: Option<&Motion>) {
    let p = palette(ui);
    let [left, middle, right] = SHARES.map(|it| it * ui.available_width().min(WIDEST));
    let corner = ui.cursor().min;
    let is_in_cycle = |group: usize| {
        let mut objects = drawing.objects.iter();
        drawing.groups[group]
            .waits_for
            .is_some_and(|it| drawing.objects[it].is_in_cycle)
            && objects.any(|it| it.is_in_cycle && it.due.contains(&group))
    };
    let (mut groups, mut objects) = (
        vec![Rect::NOTHING; drawing.groups.len()],
        vec![Rect::NOTHING; drawing.objects.len()],
    );
    // An object starts level with the first of those that wait for it.
    let mut order = Vec::from_iter(0..groups.len());
    order.sort_by_key(|&it| {
        drawing.groups[it]
            .waits_for
            .map(|it| (!drawing.objects[it].is_root, it))
    });
    let mut top = corner.y;
    for row in order.chunk_by(|&a, &b| drawing.groups[a].waits_for == drawing.groups[b].waits_for) {
        let mut bottom = top;
        if let Some(index) = drawing.groups[row[0]].waits_for {
            let (at, own) = (pos2(corner.x + left + middle, top), &drawing.objects[index]);
            let is_root = has_root && own.is_root;
            objects[index] = card(ui, at, right, own.is_in_cycle || is_root, |ui| {
                object(ui, own, is_root)
            });
            bottom = objects[index].bottom() + GAP;
        }
        for &index in row {
            let content = |ui: &mut Ui| group(ui, cx, &drawing.groups[index], motion);
            groups[index] = card(ui, pos2(corner.x, top), left, is_in_cycle(index), content);
            top = groups[index].bottom() + GAP;
        }
        top = top.max(bottom);
    }
    ui.allocate_space(vec2(ui.available_width(), top - corner.y));
    let color = |is_marked| if is_marked { p.error } else { p.dim };
    let level = |card: Rect, shift: f32| card.top() + 20.0 + shift;
    for (index, own) in drawing.groups.iter().enumerate() {
        if let Some(target) = own.waits_for.map(|it| objects[it]) {
            let from = pos2(groups[index].right(), level(groups[index], -APART));
            arrow(
                ui,
                from,
                pos2(target.left(), level(target, -APART)),
                color(is_in_cycle(index)),
                false,
            );
        }
    }
    for (own, card) in drawing.objects.iter().zip(&objects) {
        for &due in &own.due {
            let (from, to) = (
                pos2(card.left(), level(*card, APART)),
                pos2(groups[due].right(), level(groups[due], APART)),
            );
            arrow(
                ui,
                from,
                to,
                color(own.is_in_cycle && is_in_cycle(due)),
                true,
            );
        }
    }
    ui.horizontal_wrapped(|ui| {
        key(ui, "waits for", p.dim, false);
        key(ui, "needs", p.dim, true);
        if drawing.objects.iter().any(|it| it.is_in_cycle) {
            key(ui, "the cycle", p.error, false);
        }
    });
}

fn key(ui: &mut Ui, text: &str, color: Color32, is_dashed: bool) {
    let (_, rect) = ui.allocate_space(vec2(26.0, controls::KEY_HEIGHT));
    arrow(
        ui,
        rect.left_center(),
        rect.right_center(),
        color,
        is_dashed,
    );
    controls::note(ui, text);
}

fn arrow(ui: &Ui, from: Pos2, to: Pos2, color: Color32, is_dashed: bool) {
    let (stroke, back) = (
        Stroke::new(1.5, color),
        vec2(HEAD.copysign(from.x - to.x), 0.0),
    );
    let (end, bend) = (to + back, vec2((to.x - from.x) / 2.0, 0.0));
    let curve = CubicBezierShape::from_points_stroke(
        [from, from + bend, end - bend, end],
        false,
        Color32::TRANSPARENT,
        stroke,
    );
    match is_dashed {
        true => ui.painter().extend(Shape::dashed_line(
            &curve.flatten(Some(0.2)),
            stroke,
            4.0,
            3.0,
        )),
        false => _ = ui.painter().add(curve),
    }
    let side = vec2(0.0, HEAD / 2.0);
    ui.painter().add(Shape::convex_polygon(
        vec![to, end + side, end - side],
        color,
        Stroke::NONE,
    ));
}

fn card(
    ui: &mut Ui,
    corner: Pos2,
    width: f32,
    is_marked: bool,
    content: impl FnOnce(&mut Ui),
) -> Rect {
    let p = palette(ui);
    let room = Rect::from_min_size(corner, vec2(width, 0.0));
    let mut ui = ui.new_child(UiBuilder::new().max_rect(room));
    ui.spacing_mut().interact_size.y = 16.0;
    ui.spacing_mut().item_spacing = vec2(GAP, 2.0);
    let frame = Frame::new()
        .fill(p.raised)
        .corner_radius(RADIUS)
        .inner_margin(Margin::symmetric(8, 5));
    let border = if is_marked {
        p.error.gamma_multiply(0.7)
    } else {
        p.border
    };
    let shown = frame.stroke((1.0, border)).show(&mut ui, |ui| {
        ui.set_width(ui.available_width());
        content(ui);
    });
    shown.response.rect
}

fn group(ui: &mut Ui, cx: &Cx, group: &DrawnGroup, motion: Option<&Motion>) {
    let p = palette(ui);
    ui.horizontal_wrapped(|ui| {
        let hint = format!(
            "Go to {}, the first of {}",
            group.first,
            counted(group.threads.into(), "thread")
        );
        if ui
            .link(theme::strong(&group.name))
            .on_hover_text(hint)
            .clicked()
        {
            cx.push(focus_on(group.first));
        }
        if group.waits_for.is_none() {
            widgets::badge(ui, "runs", p.success);
        }
        let Some(motion) = motion else {
            return;
        };
        let keys = || {
            group
                .warps
                .iter()
                .map(|&it| (group.first.kernel, group.first.block, it))
        };
        for (warps, text, color) in [
            (&motion.moved, "moved", p.success),
            (&motion.spinning, "spins", p.warning),
            (&motion.still, "still", p.dim),
        ] {
            let own = Vec::from_iter(
                keys()
                    .filter(|it| warps.contains(it))
                    .map(|it| it.2.to_string()),
            );
            match own.len() {
                0 => {}
                all if all == group.warps.len() => _ = widgets::badge(ui, text, color),
                _ => _ = widgets::badge(ui, &format!("{text}: {}", own.join(", ")), color),
            }
        }
    });
    ui.horizontal_wrapped(|ui| {
        for line in group.lines.iter().rev() {
            if ui
                .link(RichText::new(line.to_string()).font(theme::small_font()))
                .clicked()
            {
                cx.push(Action::OpenSource(line.clone()));
            }
        }
        if group.lines.is_empty() {
            controls::note(ui, "no line information");
        }
    });
}

fn object(ui: &mut Ui, object: &DrawnObject, is_root: bool) {
    let p = palette(ui);
    ui.horizontal_wrapped(|ui| {
        ui.label(theme::strong(&object.name));
        if is_root {
            widgets::badge(ui, "root", p.error);
        }
        if let Some(state) = &object.state {
            ui.add(Label::new(state).wrap());
        }
    });
    if let Some((come, all)) = object.progress.filter(|it| it.1 > 0) {
        let (_, bar) = ui.allocate_space(vec2(ui.available_width(), GAP_SMALL));
        ui.painter().rect_filled(bar, 2, p.control);
        ui.painter().rect_filled(
            bar.with_max_x(bar.left() + bar.width() * come as f32 / all as f32),
            2,
            p.accent,
        );
    }
    if let Some(detail) = &object.detail {
        controls::note(ui, detail);
    }
}
