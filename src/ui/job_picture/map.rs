//! The nodes, with a square for each rank.

use egui::{
    Align2, Mesh, Rect, Role, ScrollArea, Sense, StrokeKind, Ui, Vec2, WidgetInfo, pos2, vec2,
};

use super::look::{action, color, tooltip};
use crate::diagnosis::job::Picture;
use crate::ui::theme::{self, GAP, GAP_SMALL, palette};
use crate::ui::widgets::shorten;

const NAME_HEIGHT: f32 = 16.0;
const NAME_WIDTH: f32 = 76.0;
const LETTER_WIDTH: f32 = 6.5;
/// A square with its gap, from the roomiest down. The first two leave room for the nodes' names.
const PITCHES: [f32; 7] = [16.0, 10.0, 8.0, 6.0, 4.0, 3.0, 2.0];
const NAMED_PITCHES: usize = 2;
const RANKS_IN_A_ROW: usize = 8;
/// So many ranks that stand out get a ring, and can be reached with the keyboard.
const MOST_MARKED: usize = 32;

/// Each node has a tile of the same size.
struct Tiles {
    pitch: f32,
    name_height: f32,
    ranks_across: usize,
    across: usize,
    size: Vec2,
}

impl Tiles {
    /// The largest that show all nodes in `room`, else the smallest.
    fn fit(picture: &Picture, room: Vec2) -> Self {
        let most = picture.nodes.iter().map(|it| it.1.len()).max().unwrap_or(1);
        let with = |level: usize| {
            let (pitch, is_named) = (PITCHES[level], level < NAMED_PITCHES);
            let (gap, name) = if is_named {
                (GAP, vec2(NAME_WIDTH, NAME_HEIGHT))
            } else {
                (pitch / 2.0, Vec2::ZERO)
            };
            let fitting = ((room.x - gap) / pitch).max(1.0) as usize;
            let ranks_across = most.min(RANKS_IN_A_ROW.max(2 * most.isqrt())).min(fitting);
            let squares = vec2(ranks_across as f32, most.div_ceil(ranks_across) as f32) * pitch;
            let size = vec2(squares.x.max(name.x), squares.y + name.y) + Vec2::splat(gap.floor());
            Self {
                across: (room.x / size.x).max(1.0) as usize,
                name_height: name.y,
                pitch,
                ranks_across,
                size,
            }
        };
        let fitting = (0..PITCHES.len())
            .map(with)
            .find(|it| it.height(picture) <= room.y);
        fitting.unwrap_or_else(|| with(PITCHES.len() - 1))
    }

    fn height(&self, picture: &Picture) -> f32 {
        picture.nodes.len().div_ceil(self.across) as f32 * self.size.y
    }

    fn corner(&self, node: usize) -> Vec2 {
        vec2((node % self.across) as f32, (node / self.across) as f32) * self.size
    }

    fn square(&self, node: usize, place: usize) -> Rect {
        let inside = vec2(
            (place % self.ranks_across) as f32,
            (place / self.ranks_across) as f32,
        );
        let corner = pos2(0.0, self.name_height) + self.corner(node) + inside * self.pitch;
        Rect::from_min_size(corner, Vec2::splat(self.pitch - (self.pitch / 8.0).floor()))
    }
}

/// Those that are not `lit` are pale. Returns the member that was clicked.
pub fn show(ui: &mut Ui, picture: &Picture, lit: impl Fn(usize) -> bool) -> Option<usize> {
    let room = ui.available_size() - Vec2::splat(GAP + GAP_SMALL);
    let tiles = Tiles::fit(picture, room);
    let area = ScrollArea::vertical().id_salt("map").auto_shrink(false);
    area.show(ui, |ui| draw(ui, picture, &tiles, lit)).inner
}

fn draw(
    ui: &mut Ui,
    picture: &Picture,
    tiles: &Tiles,
    lit: impl Fn(usize) -> bool,
) -> Option<usize> {
    let (p, size) = (
        palette(ui),
        vec2(ui.available_width(), tiles.height(picture) + GAP),
    );
    let (rect, response) = ui.allocate_exact_size(size, Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Map of nodes and ranks"));
    let origin = (rect.min + Vec2::splat(GAP)).round().to_vec2();
    let colors = Vec::from_iter((0..picture.groups.len()).map(|it| color(picture, it, p)));
    let (mut mesh, mut marked, mut hovered) = (Mesh::default(), Vec::new(), None);
    let pointer = response.hover_pos();
    for (node, (name, members)) in picture.nodes.iter().enumerate() {
        let tile = Rect::from_min_size((origin + tiles.corner(node)).to_pos2(), tiles.size);
        if !ui.is_rect_visible(tile) {
            continue;
        }
        if tiles.name_height > 0.0 {
            let name = if name.is_empty() {
                "no known node"
            } else {
                name
            };
            let name = shorten(name, ((tiles.size.x - GAP) / LETTER_WIDTH) as usize);
            ui.painter()
                .text(tile.min, Align2::LEFT_TOP, name, theme::small_font(), p.dim);
        }
        for (place, &index) in members.iter().enumerate() {
            let (square, member) = (
                tiles.square(node, place).translate(origin),
                &picture.members[index],
            );
            let fill = colors[member.group];
            mesh.add_colored_rect(
                square,
                if lit(index) {
                    fill
                } else {
                    fill.gamma_multiply(0.2)
                },
            );
            hovered = hovered.or(pointer
                .filter(|it| square.contains(*it))
                .map(|_| (index, square)));
            let is_rare = picture.groups[member.group].members.len() <= MOST_MARKED;
            if picture.is_odd(member) && is_rare && marked.len() < MOST_MARKED {
                marked.push((index, square));
            }
        }
    }
    ui.painter().add(mesh);
    let mut clicked = None;
    for (index, square) in marked {
        let member = &picture.members[index];
        // One of ten thousand is two pixels wide.
        let ring = square.union(Rect::from_center_size(square.center(), Vec2::splat(9.0)));
        ui.painter()
            .rect_stroke(ring, 1, (1.0, p.strong), StrokeKind::Outside);
        let own = ui.interact(ring, response.id.with(index), Sense::click());
        let label = || format!("Map: {}", action(member).unwrap_or(member.name_and_host()));
        own.widget_info(|| WidgetInfo::labeled(Role::Button, true, label()));
        clicked = clicked.or(own.clicked().then_some(index));
        hovered.take_if(|_| own.contains_pointer());
        own.on_hover_ui(|ui| tooltip(ui, picture, member));
    }
    if let Some((index, square)) = hovered {
        ui.painter()
            .rect_stroke(square, 1, (1.5, p.accent), StrokeKind::Outside);
        clicked = clicked.or(response.clicked().then_some(index));
        response.on_hover_ui_at_pointer(|ui| tooltip(ui, picture, &picture.members[index]));
    }
    clicked
}
