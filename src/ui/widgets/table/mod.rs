//! Every table of the window: columns that resize and sort, groups that fold, copy and export.

mod content;
mod export;

use std::collections::HashSet;

use egui::{Align, Id, Layout, Rect, Response, Role, Sense, Stroke, Ui, UiBuilder, vec2};
use egui::{RichText, ScrollArea, TextWrapMode, WidgetInfo};
use egui_extras::TableBuilder;

pub use self::content::{Cell, Column, Group, Rows};
use super::{Icon, Row, icon};
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP, GAP_SMALL, ROW_HEIGHT, palette};

const NARROWEST: f32 = 28.0;
const SLIVER: f32 = 110.0;
const FURTHER_LINE: f32 = 15.0;

#[derive(Default)]
pub struct Table {
    /// The column's title, and whether it is sorted the other way than at first.
    pub order: Option<(String, bool)>,
    /// The titles of the groups that are not as they started.
    toggled: HashSet<String>,
    /// The columns and the room that the widths were made for.
    fitted: (Vec<Column>, f32),
    /// A row to scroll to at the next drawing. A new order scrolls to the top.
    pub reveal: Option<usize>,
    pub reveal_column: Option<usize>,
    is_order_new: bool,
}

#[derive(Clone, Copy)]
enum Line<'a> {
    Title(&'a Group),
    Row(usize),
}

impl Table {
    pub fn is_open(&self, group: &Group) -> bool {
        group.starts_closed == self.toggled.contains(&group.title)
    }

    /// For a new search: the groups are as they started, and the first row is in view.
    pub fn start_over(&mut self) {
        self.toggled.clear();
        self.is_order_new = true;
    }

    /// Whether `column` is sorted downward, if the rows are sorted by it.
    fn direction(&self, column: &Column) -> Option<bool> {
        let (_, is_reversed) = self.order.as_ref().filter(|it| it.0 == column.title)?;
        Some(*is_reversed != column.sorts_largest_first)
    }

    pub fn sort(&self, rows: &impl Rows, indices: &mut Vec<usize>) {
        let mut columns = rows.columns().into_iter().enumerate();
        if let Some((column, down)) = columns.find_map(|(at, it)| Some((at, self.direction(&it)?)))
        {
            let mut cells =
                Vec::from_iter(indices.iter().map(|&row| (row, rows.cell(row, column))));
            cells.sort_by(|a, b| a.1.compare(&b.1, down));
            *indices = cells.into_iter().map(|(row, _)| row).collect();
        }
    }

    /// Fills the rest of `ui`, and returns the rows in view. `name` is that of an exported file.
    pub fn show<R: Rows>(
        &mut self,
        ui: &mut Ui,
        cx: &Cx,
        name: &str,
        rows: &mut R,
        mut groups: Vec<Group>,
    ) -> Vec<(usize, Response)> {
        for group in groups.iter_mut().filter(|it| !it.is_sorted) {
            self.sort(rows, &mut group.rows);
        }
        let mut lines = Vec::new();
        for group in &groups {
            lines.extend((!group.title.is_empty()).then_some(Line::Title(group)));
            let members = group.rows.iter().filter(|_| self.is_open(group));
            lines.extend(members.map(|&row| Line::Row(row)));
        }
        let view = ui.available_rect_before_wrap();
        let area = ScrollArea::horizontal().id_salt(name).auto_shrink(false);
        let shown = area.show(ui, |ui| self.draw(ui, view, rows, &lines)).inner;
        for (row, response) in &shown {
            let is_copy = |event: &egui::Event| *event == egui::Event::Copy;
            if response.has_focus() && ui.input(|input| input.events.iter().any(is_copy)) {
                ui.copy_text(export::row(rows, *row));
            }
            response.context_menu(|ui| {
                rows.menu(ui, *row);
                if ui.button("Copy Row").clicked() {
                    ui.copy_text(export::row(rows, *row));
                }
                if ui.button("Copy Table").clicked() {
                    ui.copy_text(export::whole(rows, &groups, b'\t'));
                }
                if ui.button("Export as CSV…").clicked() {
                    let text = export::whole(rows, &groups, b',');
                    cx.push(Action::ExportTable(name.to_owned(), text.into()));
                }
            });
        }
        shown
    }

    fn draw<R: Rows>(
        &mut self,
        ui: &mut Ui,
        view: Rect,
        rows: &mut R,
        lines: &[Line],
    ) -> Vec<(usize, Response)> {
        let (p, columns) = (palette(ui), rows.columns());
        let style = ui.style_mut();
        style.spacing.item_spacing = vec2(0.0, 0.0);
        // The header has its own, shorter lines between the columns.
        style.visuals.widgets.noninteractive.bg_stroke = Stroke::NONE;
        let mut behind = ui.new_child(UiBuilder::new());
        let mut builder = TableBuilder::new(ui)
            .resizable(true)
            .auto_shrink([true, false])
            .min_scrolled_height(0.0)
            .animate_scrolling(false);
        for width in fit(&columns, view.width() - 1.0) {
            let column = egui_extras::Column::initial(width);
            builder = builder.column(column.at_least(NARROWEST).clip(true));
        }
        let fitted = (columns.clone(), view.width());
        if std::mem::replace(&mut self.fitted, fitted) != self.fitted {
            builder.reset();
        }
        let place = |row| (lines.iter()).position(|it| matches!(*it, Line::Row(it) if it == row));
        let top = std::mem::take(&mut self.is_order_new).then_some(0);
        if let Some(line) = self.reveal.take().and_then(place).or(top) {
            builder = builder.scroll_to_row(line, None);
        }

        let mut edges = Vec::new();
        let header_height = ROW_HEIGHT + rows.subtitle_height() + 2.0;
        let table = builder.header(header_height, |mut header| {
            for (index, column) in columns.iter().enumerate() {
                header.col(|ui| {
                    edges.push(ui.max_rect());
                    let cell = pinned(ui, view, edges[0].width(), index);
                    let (title, below) = cell.split_top_bottom_at_y(cell.top() + ROW_HEIGHT);
                    self.title(ui, title, column, |ui| rows.show_before_title(ui, index));
                    rows.show_subtitle(&mut inside(ui, below, Layout::top_down(Align::Min)), index);
                    let edge = cell.y_range().shrink(GAP_SMALL);
                    ui.painter()
                        .vline(cell.right() - 0.5, edge, (1.0, p.border));
                });
            }
        });
        let rule = view.top() + header_height - 0.5;
        behind
            .painter()
            .hline(view.x_range(), rule, (1.0, p.border));
        behind.shrink_clip_rect(Rect::everything_below(rule + 0.5));

        let mut shown = Vec::new();
        let height = ROW_HEIGHT + FURTHER_LINE * (R::LINES - 1) as f32;
        table.body(|mut body| {
            let (top, first_width) = (body.ui_mut().max_rect().top(), body.widths()[0]);
            body.rows(height, lines.len(), |mut cells| {
                let top = top + cells.index() as f32 * height;
                let rect = Rect::from_x_y_ranges(view.x_range(), top..=top + height);
                let row = match lines[cells.index()] {
                    Line::Row(row) => row,
                    Line::Title(group) => {
                        let id = behind.scope_id().with(&group.title);
                        let place = UiBuilder::new().max_rect(rect).scope_id(id);
                        cells.col(|_| ());
                        return self.group_title(&mut behind.new_child(place), group);
                    }
                };
                shown.push((row, background(&behind, rect, rows, row)));
                for (index, column) in columns.iter().enumerate() {
                    cells.col(|ui| {
                        let cell = pinned(ui, view, first_width, index);
                        // The end of a number that has scrolled under the first column could pass for all of it.
                        let is_sliver = index > 0
                            && cell.left() < ui.clip_rect().left() - GAP
                            && cell.right() < ui.clip_rect().left() + SLIVER;
                        if ui.is_rect_visible(cell) && !is_sliver {
                            rows.show_cell(&mut inside(ui, cell, layout_of(column)), row, index);
                        }
                    });
                }
            });
        });
        if let Some(cell) = self.reveal_column.take().and_then(|it| edges.get(it)) {
            let target = cell.with_min_x(cell.left() - edges[0].width());
            ui.scroll_to_rect_animation(target, None, egui::style::ScrollAnimation::none());
        }
        shown
    }

    /// A click sorts one way, then the other, then as the rows come.
    fn title(&mut self, ui: &mut Ui, rect: Rect, column: &Column, before: impl FnOnce(&mut Ui)) {
        let (p, title) = (palette(ui), &column.title);
        let button = ui.interact(rect, ui.scope_id().with("sort"), Sense::click());
        button.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Sort by {title}")));
        let direction = self.direction(column);
        let is_lit = direction.is_some() || button.hovered();
        let mut ui = inside(ui, rect, layout_of(column));
        before(&mut ui);
        if let Some(is_down) = direction {
            let arrow = if is_down {
                Icon::ArrowDown
            } else {
                Icon::ArrowUp
            };
            icon(&mut ui, arrow, p.accent);
        }
        let text = RichText::new(title).font(theme::strong_font(11.5));
        ui.label(text.color(if is_lit { p.strong } else { p.dim }));
        if button.clicked() {
            self.order = match self.order.take().filter(|it| it.0 == *title) {
                Some((_, true)) => None,
                before => Some((title.clone(), before.is_some())),
            };
            self.is_order_new = true;
            ui.request_repaint();
        }
    }

    fn group_title(&mut self, ui: &mut Ui, group: &Group) {
        let Group { title, detail, .. } = group;
        let label = format!(
            "{title}{}{detail}",
            if detail.is_empty() { "" } else { ": " }
        );
        let mut row = Row::new(&label).expanded(Some(self.is_open(group)));
        if let Some((icon, color)) = group.icon {
            row = row.icon(icon, color);
        }
        let row = row.text(theme::strong(title)).trailing(detail).show(ui);
        if (row.toggled || row.response.clicked()) && !self.toggled.remove(title) {
            self.toggled.insert(title.clone());
        }
        if !group.tooltip.is_empty() {
            row.response.on_hover_text(&group.tooltip);
        }
    }
}

/// One control for the whole row, under its cells.
fn background(ui: &Ui, rect: Rect, rows: &impl Rows, row: usize) -> Response {
    let (p, is_selected) = (palette(ui), rows.is_selected(row));
    let id: Id = ui.scope_id().with(rows.id(row));
    let response = ui.interact(rect, id, Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, is_selected, rows.label(row)));
    if is_selected {
        ui.painter().rect_filled(rect, 0, p.selection);
    } else if response.contains_pointer() || response.has_focus() {
        ui.painter().rect_filled(rect, 0, p.hover);
    }
    response
}

/// The place of the cell that `ui` is for. The first column stays in view while the others scroll.
fn pinned(ui: &mut Ui, view: Rect, first_width: f32, column: usize) -> Rect {
    let (cell, edge) = (ui.max_rect(), view.left() + first_width);
    if column > 0 {
        ui.shrink_clip_rect(Rect::everything_right_of(edge));
        return cell;
    }
    ui.set_clip_rect(
        ui.clip_rect()
            .with_min_x(view.left())
            .with_max_x(edge.min(view.right())),
    );
    cell.with_min_x(view.left()).with_max_x(edge)
}

fn inside(ui: &mut Ui, cell: Rect, layout: Layout) -> Ui {
    let rect = cell.shrink2(vec2(GAP, 0.0));
    let mut ui = ui.new_child(UiBuilder::new().max_rect(rect).layout(layout));
    let style = ui.style_mut();
    style.wrap_mode = Some(TextWrapMode::Truncate);
    style.interaction.selectable_labels = false;
    style.spacing.item_spacing.x = GAP_SMALL;
    style.spacing.interact_size.y = 14.0;
    ui
}

fn layout_of(column: &Column) -> Layout {
    match column.is_right_aligned {
        true => Layout::right_to_left(Align::Center),
        false => Layout::left_to_right(Align::Center),
    }
}

/// Shares the spare room among the columns that can take it.
fn fit(columns: &[Column], room: f32) -> Vec<f32> {
    let mut widths = Vec::from_iter(columns.iter().map(|it| it.widths[0]));
    let mut spare = (room - widths.iter().sum::<f32>()).max(0.0);
    let give = |index: &usize| columns[*index].widths[1] - columns[*index].widths[0];
    let mut order = Vec::from_iter(0..columns.len());
    order.sort_by(|a, b| give(a).total_cmp(&give(b)));
    for (done, index) in order.into_iter().enumerate() {
        let share = (spare / (columns.len() - done) as f32)
            .min(give(&index))
            .floor();
        widths[index] += share;
        spare -= share;
    }
    widths
}
