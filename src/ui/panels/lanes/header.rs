//! The table's header: each column's name, which sorts, and its summary.

use egui::{Align2, Rect, Response, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::rows::{Order, Rows, SortKey};
use super::table::{Columns, DOUBT, FIXED_WIDTHS, Request, text};
use crate::diagnosis::counted;
use crate::model::ColumnSummary;
use crate::ui::theme::{self, GAP, GAP_SMALL, ROW_HEIGHT, palette};
use crate::ui::widgets::{self, Icon, IconButton};

pub fn show(
    ui: &mut Ui,
    rows: &Rows,
    columns: Columns,
    order: &Order,
    chosen: Option<usize>,
) -> Option<Request> {
    let p = palette(ui);
    let rect = ui.max_rect();
    let top = rect.with_max_y(rect.top() + ROW_HEIGHT + 2.0);
    (ui.painter()).hline(rect.x_range(), rect.bottom() - 0.5, (1.0, p.border));
    let fixed = [
        (SortKey::Thread, "thread"),
        (SortKey::State, "state"),
        (SortKey::Line, "line"),
    ];
    let named = (rows.columns.iter()).map(|it| (SortKey::Column(it.clone()), it.as_str()));
    let below = rect
        .with_min_y(top.bottom() - GAP_SMALL)
        .with_max_y(rect.bottom() - 2.0);
    if !rows.columns.is_empty() {
        let count = match counted(rows.all.len() as u64, "thread") {
            all if rows.shown.len() == rows.all.len() => all,
            all => format!("{} of {all}", rows.shown.len()),
        };
        let place = below.with_min_x(columns.cell(below, 0).left());
        let place = text(
            ui,
            place,
            Align2::LEFT_BOTTOM,
            &count,
            theme::small_font(),
            p.faint,
        );
        let label = ui.interact(place, ui.scope_id().with("count"), Sense::hover());
        label.widget_info(|| WidgetInfo::labeled(Role::Label, true, &count));
    }
    let mut request = None;
    for (index, (key, name)) in fixed.into_iter().chain(named).enumerate() {
        let (cell, is_fixed) = (columns.cell(top, index), index < FIXED_WIDTHS.len());
        let button = ui.interact(cell, ui.scope_id().with(("sort", index)), Sense::click());
        button.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Sort by {name}")));
        let (font, color) = match is_fixed {
            true => (
                theme::small_font(),
                if button.hovered() { p.strong } else { p.dim },
            ),
            false => (theme::mono_font(), p.strong),
        };
        let room = cell.with_max_x(cell.right() - if is_fixed { 0.0 } else { 28.0 });
        let written = text(ui, room, Align2::LEFT_CENTER, name, font, color);
        if order.key == key && (key != SortKey::Thread || order.is_descending) {
            let arrow = if order.is_descending {
                Icon::ArrowDown
            } else {
                Icon::ArrowUp
            };
            widgets::paint_icon(
                ui.painter(),
                written.right_center() + vec2(GAP, 0.0),
                arrow,
                11.0,
                p.accent,
            );
        }
        if button.clicked() {
            request = Some(Request::Sort(key));
        }
        columns.clip_to_the_rest(ui);
    }
    for (column, name) in rows.columns.iter().enumerate() {
        let cell = columns.value(rect, column);
        ui.painter()
            .vline(cell.left(), cell.y_range(), (1.0, p.border));
        if chosen == Some(column) && rows.columns.len() > 1 {
            ui.painter()
                .hline(cell.x_range(), cell.bottom() - 1.0, (2.0, p.accent));
        }
        let label = format!("Remove the column {name}");
        let place =
            Rect::from_center_size(pos2(cell.right() - 13.0, top.center().y), vec2(18.0, 18.0));
        if ui
            .place(place, IconButton::new(Icon::X, &label).small())
            .clicked()
        {
            request = Some(Request::Remove(name.clone()));
        }
        if let Some(it) = rows.summaries.get(column)
            && summary(ui, columns.value(below, column), name, it).clicked()
        {
            request = Some(Request::Choose(name.clone()));
        }
    }
    if rows.columns.is_empty() {
        let rest = top.with_min_x(columns.value(top, 0).left());
        let hint = "Add an expression or a watch to see it in every lane.";
        text(
            ui,
            rest,
            Align2::LEFT_CENTER,
            hint,
            theme::small_font(),
            p.faint,
        );
    }
    request
}

fn summary(ui: &Ui, cell: Rect, name: &str, column: &ColumnSummary) -> Response {
    let p = palette(ui);
    let range = column.range.map(|(low, high)| match low == high {
        true => format!("always {low}"),
        false => format!("{low} to {high}"),
    });
    let short = column.range.filter(|(low, high)| low != high);
    let short = short.map(|(low, high)| format!("{} to {}", low.rounded(), high.rounded()));
    let counts = [
        (column.nans, format!("{} NaN", column.nans), p.error),
        (
            column.infinities,
            format!("{} Inf", column.infinities),
            p.error,
        ),
        (
            column.outliers,
            counted(column.outliers as u64, "outlier"),
            p.warning,
        ),
        (column.doubtful, "possibly stale".into(), p.dim),
    ];
    let (upper, mut lower) = cell.split_top_bottom_at_fraction(0.5);
    let mut words: Vec<_> = range.into_iter().collect();
    if let Some(range) = short.as_ref().or(words.first()) {
        text(
            ui,
            upper,
            Align2::LEFT_CENTER,
            range,
            theme::small_font(),
            p.dim,
        );
    }
    for (_, count, color) in counts.into_iter().filter(|it| it.0 > 0) {
        if lower.width() > 7.0 * GAP {
            lower.min.x = text(
                ui,
                lower,
                Align2::LEFT_CENTER,
                &count,
                theme::small_font(),
                color,
            )
            .right()
                - 2.0;
        }
        words.push(count);
    }
    let words = match words.is_empty() {
        true => format!("{name}: no numbers"),
        false => format!("{name}: {}", words.join(", ")),
    };
    let response = ui.interact(cell, ui.scope_id().with(("summary", name)), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &words));
    response.on_hover_ui(|ui| {
        ui.label(&words);
        if column.doubtful > 0 {
            ui.weak(DOUBT);
        }
        ui.weak("Click to show it in the heat map.");
    })
}
