//! The picture's surface: its sheets, its camera, and what lies over them.

use egui::{
    Align, Layout, Painter, Rect, Response, Role, Sense, StrokeKind, Ui, UiBuilder, Vec2,
    WidgetInfo, pos2, vec2,
};

use super::camera::{Area, Camera};
use super::layout::{SheetLayout, TITLE_HEIGHT, rooms};
use super::paint::{SheetPainter, cell_rect, visible_cells};
use super::pointer::{self, Spot};
use super::sheet::{Arrangement, Sheet};
use crate::engine::SessionId;
use crate::model::{Dim3, GpuThread};
use crate::ui::dialogs::run_to_thread::RunTo;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP, RADIUS, palette};
use crate::ui::threads::colors::Colors;
use crate::ui::threads::quads::ring;
use crate::ui::threads::{StoppedGpu, controls};

/// With more cells in view than this, they are not offered to screen readers one by one.
const MOST_NAMED_CELLS: usize = 200;
/// The wheel's travel, in points, that doubles the zoom.
const WHEEL: f64 = 120.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Move {
    Home,
    ToFocus,
    Zoom(f64),
}

#[derive(Default)]
pub struct Canvas {
    made_for: Option<(SessionId, u64, Arrangement)>,
    sheets: Vec<Sheet>,
    /// Of the last frame.
    layouts: Vec<SheetLayout>,
    viewport: Option<Rect>,
    camera: Camera,
    request: Option<Move>,
    followed: Option<GpuThread>,
    /// What the context menu was opened on.
    menu: Option<Spot>,
}

impl Canvas {
    pub fn sheets(&self) -> &[Sheet] {
        &self.sheets
    }

    pub fn request(&mut self, request: Move) {
        self.request = Some(request);
    }

    /// The camera stays from stop to stop, for as long as the picture has the same shape.
    pub fn arrange(&mut self, gpu: StoppedGpu, arrangement: Arrangement) {
        let made_for = Some((gpu.session.id, gpu.grid.edition(), arrangement));
        if std::mem::replace(&mut self.made_for, made_for) == made_for {
            return;
        }
        let old = std::mem::replace(&mut self.sheets, Sheet::all(gpu.grid, arrangement));
        let shape = |sheet: &Sheet| (sheet.size, sheet.tiling);
        if !old.iter().map(shape).eq(self.sheets.iter().map(shape)) {
            self.camera = Camera::default();
            self.layouts.clear();
        }
        self.menu = None;
    }

    fn placed(&self) -> impl Iterator<Item = (&Sheet, &SheetLayout)> {
        self.sheets.iter().zip(&self.layouts)
    }

    /// As indices into the state's warps.
    pub fn visible_warps(&self) -> impl Iterator<Item = usize> {
        let viewport = self.viewport.unwrap_or(Rect::NOTHING);
        let cells = (self.placed())
            .flat_map(move |(sheet, layout)| visible_cells(&self.camera, sheet, layout, viewport));
        cells.flat_map(|(cell, _)| cell.warps.iter().flatten().copied())
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &Cx,
        gpu: StoppedGpu,
        colors: &Colors,
        run_to: &mut RunTo,
    ) {
        let size = ui.available_size().max(Vec2::splat(1.0));
        let (viewport, response) = ui.allocate_exact_size(size, Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Picture of the GPU"));
        let (extent, rooms) = rooms(self.sheets.len(), size);
        let layout = |(sheet, room): (&Sheet, _)| {
            SheetLayout::new(sheet.size, sheet.cluster, sheet.tiling, room)
        };
        self.layouts = self.sheets.iter().zip(rooms).map(layout).collect();
        self.viewport = Some(viewport);
        let focus = gpu.focus().and_then(|(warp, lane)| {
            let find = |(sheet, it): (usize, &Sheet)| Some((sheet, it.find(warp)?));
            let (sheet, (cell, slot)) = self.sheets.iter().enumerate().find_map(find)?;
            Some(Spot {
                sheet,
                cell,
                slot: Some(slot),
                lane: Some(lane),
            })
        });
        let most_zoom = self
            .layouts
            .iter()
            .map(SheetLayout::most_zoom)
            .fold(1.0, f64::max);
        let has_moved =
            std::mem::replace(&mut self.followed, gpu.view.focus.gpu()) != self.followed;
        self.steer(ui, &response, focus, has_moved, most_zoom);
        if self
            .camera
            .settle(viewport, extent, most_zoom, ui.input(|input| input.time))
        {
            ui.request_repaint();
        }

        let painter = ui.painter_at(viewport);
        for (sheet, layout) in self.placed() {
            if viewport.intersects(self.camera.rect_of(layout.room)) {
                let sheet_painter = SheetPainter {
                    painter: &painter,
                    palette: colors.palette,
                    camera: &self.camera,
                    state: gpu.grid.state(),
                    colors,
                    sheet,
                    layout,
                };
                sheet_painter.paint();
            }
        }
        if let Some(focus) = focus {
            self.outline_warp(&painter, focus, colors.palette.strong);
            ring(&painter, colors.palette, self.rect_of(&painter, focus));
        }
        let titles = self.titles(ui, viewport);
        self.name_cells(ui, &response);

        let is_free = |at: &egui::Pos2| !titles.iter().any(|title| title.contains(*at));
        let pointed = response
            .hover_pos()
            .filter(|at| is_free(at) && !response.dragged());
        let spot = pointed.and_then(|at| {
            pointer::spot_at(&self.camera, self.placed(), at, ui.pixels_per_point())
        });
        if let Some(spot) = spot {
            let (sheet, stroke) = (&self.sheets[spot.sheet], (1.0, colors.palette.accent));
            self.outline_warp(&painter, spot, stroke.1);
            painter.rect_stroke(self.rect_of(&painter, spot), 2, stroke, StrokeKind::Outside);
            (response.clone()).on_hover_ui_at_pointer(|ui| spot.describe(ui, sheet, colors));
            if response.double_clicked() {
                self.fly_to(spot.sheet, spot.cell);
            } else if response.clicked() {
                spot.focus(cx, sheet, gpu);
            }
        }
        if response.secondary_clicked() {
            self.menu = spot;
        }
        if let Some(spot) = self.menu {
            response.context_menu(|ui| {
                spot.menu(ui, cx, &self.sheets[spot.sheet], gpu, run_to);
                if ui.button("Zoom to It").clicked() {
                    self.fly_to(spot.sheet, spot.cell);
                }
            });
        }
    }

    fn steer(
        &mut self,
        ui: &Ui,
        response: &Response,
        focus: Option<Spot>,
        has_moved: bool,
        most_zoom: f64,
    ) {
        if response.dragged() {
            self.camera.pan(response.drag_delta());
        }
        if let Some(pointer) = response.hover_pos() {
            let (wheel, pinch) = ui.input(|it| (it.smooth_scroll_delta, it.zoom_delta()));
            if wheel != Vec2::ZERO || pinch != 1.0 {
                self.camera.pan(vec2(wheel.x, 0.0));
                let factor = f64::from(pinch) * (f64::from(wheel.y) / WHEEL).exp2();
                self.camera.zoom_at(pointer, factor, most_zoom);
            }
        }
        let area = focus.map(|spot| self.layouts[spot.sheet].cell(spot.cell));
        let on_screen = area.map(|area| self.camera.rect_of(area).intersect(response.rect));
        let on_screen = on_screen.filter(|rect| !rect.is_negative());
        match (self.request.take(), focus.zip(area)) {
            (Some(Move::Home), _) => self.camera.fly_home(),
            (Some(Move::ToFocus), Some((spot, _))) => self.fly_to(spot.sheet, spot.cell),
            (Some(Move::Zoom(factor)), _) => {
                let anchor = on_screen.unwrap_or(response.rect).center();
                self.camera.zoom_at(anchor, factor, most_zoom);
            }
            (_, Some((_, area))) if has_moved && on_screen.is_none() => {
                self.camera.fly_to(area.center(), self.camera.zoom());
            }
            _ => {}
        }
    }

    fn fly_to(&mut self, sheet: usize, cell: Dim3) {
        let layout = &self.layouts[sheet];
        let area = layout.cell(cell);
        let zoom = self.camera.zoom_to_fit(area).min(layout.most_zoom() / 2.0);
        self.camera.fly_to(area.center(), zoom.max(1.0));
    }

    /// In a block that keeps its shape, nothing else says which threads share a warp.
    fn outline_warp(&self, painter: &Painter, spot: Spot, color: egui::Color32) {
        let (sheet, layout) = (&self.sheets[spot.sheet], &self.layouts[spot.sheet]);
        let cell = cell_rect(&self.camera, layout, spot.cell);
        let inside = layout.interior(cell, painter.pixels_per_point());
        let inside = inside.filter(|it| it.lane.min_elem() >= 3.0 && !sheet.tiling.is_by_warp());
        if let Some((inside, slot)) = inside.zip(spot.slot) {
            for edge in inside.outline(slot, sheet.lanes_in(slot)) {
                painter.line_segment(edge.map(|it| it - Vec2::splat(0.5)), (1.0, color));
            }
        }
    }

    /// Of the smallest part of `spot` that can be seen.
    fn rect_of(&self, painter: &Painter, spot: Spot) -> Rect {
        let cell = cell_rect(&self.camera, &self.layouts[spot.sheet], spot.cell);
        let inside = self.layouts[spot.sheet].interior(cell, painter.pixels_per_point());
        match (inside, spot.slot, spot.lane) {
            (Some(inside), Some(slot), Some(lane)) if inside.shows_lanes() => {
                inside.lane(slot, lane)
            }
            (Some(inside), Some(slot), _) => inside.warp(slot),
            _ => cell.expand(1.0),
        }
    }

    /// A title stays at the top for as long as its sheet is in view. Returns where they are.
    fn titles(&self, ui: &mut Ui, viewport: Rect) -> Vec<Rect> {
        let mut covered = Vec::new();
        for (sheet, layout) in self.placed() {
            let room = self.camera.rect_of(layout.room);
            let content = self.camera.rect_of(Area {
                min: [layout.room.min[0], layout.room.min[1] + TITLE_HEIGHT],
                ..layout.room
            });
            let top = (content.top() - TITLE_HEIGHT as f32).max(viewport.top() + 2.0);
            let left = room.left().max(viewport.left() + GAP);
            let corner = pos2(
                room.right().min(viewport.right() - GAP),
                top + TITLE_HEIGHT as f32 - 4.0,
            );
            let place = Rect::from_min_max(pos2(left, top), corner);
            if place.width() < 60.0 || place.bottom() > room.bottom() || top > viewport.bottom() {
                continue;
            }
            let mut title = ui.new_child(
                UiBuilder::new()
                    .max_rect(place)
                    .layout(Layout::top_down(Align::Min)),
            );
            title.shrink_clip_rect(viewport);
            title.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            title.style_mut().interaction.selectable_labels = false;
            let backing = title.painter().add(egui::Shape::Noop);
            title.label(theme::strong(&sheet.title));
            controls::note(&mut title, &sheet.detail);
            let rect = title.min_rect().expand2(vec2(6.0, 1.0));
            let fill = palette(ui).panel;
            (title.painter()).set(backing, egui::Shape::rect_filled(rect, RADIUS, fill));
            covered.push(rect);
        }
        covered
    }

    fn name_cells(&self, ui: &Ui, canvas: &Response) {
        // There is no tree unless a screen reader has asked for it.
        if ui.accesskit_node_builder(canvas.id, |_| ()).is_none() {
            return;
        }
        for (number, (sheet, layout)) in self.placed().enumerate() {
            let cells = || visible_cells(&self.camera, sheet, layout, canvas.rect);
            if cells().nth(MOST_NAMED_CELLS).is_some() {
                continue;
            }
            for (cell, rect) in cells() {
                let id = canvas.id.with((number, cell.index));
                let name = || format!("{} of {}", sheet.name_of(cell.index), sheet.title);
                let cell = ui.interact(rect.intersect(canvas.rect), id, Sense::empty());
                cell.widget_info(|| WidgetInfo::labeled(Role::Image, true, name()));
            }
        }
    }
}
