//! The parts together, and the filter that they share.

use std::sync::Arc;

use egui::{Align, Layout, RichText, ScrollArea, Theme, Ui, UiBuilder};

use super::look::{severity, tooltip};
use super::map;
use super::table::{self, Members};
use super::tree::Tree;
use crate::diagnosis::job::{Member, Picture};
use crate::ui::feature::Cx;
use crate::ui::theme::{GAP_SMALL, palette};
use crate::ui::widgets::table::{Group, Table};
use crate::ui::widgets::{self, Icon, Severity};

const MAP_SHARE: f32 = 0.28;
const NARROWEST_WITH_MAP: f32 = 400.0;
/// For a few ranks, and for more.
const WIDEST_MAPS: [f32; 2] = [150.0, 420.0];
const FEW_RANKS: usize = 64;
/// Of the panel's height.
const BANNER_SHARE: f32 = 0.35;

type Order = (Option<(String, bool)>, Theme);

#[derive(Default)]
pub struct PictureView {
    picture: Arc<Picture>,
    layout: table::Layout,
    filter: String,
    /// For each member, and for each group.
    matches: (Vec<bool>, Vec<bool>),
    shows_table: bool,
    hides_map: bool,
    table: Table,
    /// The table's rows, with the order and the theme that they were made for.
    sorted: Option<(Order, Vec<Group>)>,
    tree: Tree,
}

impl PictureView {
    /// Fills the rest of `ui`, and returns the member to open. `name` is that of an exported table.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &Cx,
        name: &str,
        picture: &Arc<Picture>,
        is_open: &dyn Fn(&Member) -> bool,
    ) -> Option<usize> {
        if !Arc::ptr_eq(picture, &self.picture) {
            (self.picture, self.layout) = (picture.clone(), table::Layout::of(picture));
            self.apply_filter();
        }
        let has_stacks = picture.members.iter().any(|it| !it.report.stack.is_empty());
        let has_room = ui.available_width() >= NARROWEST_WITH_MAP;
        let has_nodes = has_room && picture.nodes.iter().any(|it| !it.0.is_empty());
        ui.spacing_mut().item_spacing.y = 0.0;
        banner(ui, picture);
        widgets::toolbar(ui, |ui| self.controls(ui, has_stacks, has_nodes));
        let room = ui.available_rect_before_wrap();
        let shows_map = has_nodes && !self.hides_map;
        let widest_map = WIDEST_MAPS[usize::from(picture.members.len() > FEW_RANKS)];
        let map_width = if shows_map {
            (room.width() * MAP_SHARE).min(widest_map)
        } else {
            0.0
        };
        let (left, right) = room.split_left_right_at_x((room.right() - map_width).round());
        let mut part = |rect| {
            let mut part = ui.new_child(UiBuilder::new().max_rect(rect));
            part.shrink_clip_rect(rect);
            part
        };
        let (mut left, mut right) = (part(left), part(right));
        let mut clicked = match has_stacks && !self.shows_table {
            true => self.tree.show(&mut left, cx, picture, &self.matches.1),
            false => self.show_table(&mut left, cx, name, is_open),
        };
        if shows_map {
            let edge = right.max_rect();
            ui.painter()
                .vline(edge.left(), edge.y_range(), (1.0, palette(ui).border));
            let hovered = self.tree.hovered.take();
            let lit = |it: usize| {
                self.matches.0[it] && hovered.is_none_or(|group| picture.members[it].group == group)
            };
            clicked = clicked.or(map::show(&mut right, picture, lit));
        }
        ui.advance_cursor_after_rect(room);
        clicked
    }

    fn controls(&mut self, ui: &mut Ui, has_stacks: bool, has_nodes: bool) {
        if has_stacks {
            ui.selectable_value(&mut self.shows_table, false, "Stacks");
            ui.selectable_value(&mut self.shows_table, true, "Table");
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if has_nodes {
                let mut is_shown = !self.hides_map;
                widgets::icon_toggle(ui, Icon::LayoutGrid, "Show the map", &mut is_shown);
                self.hides_map = !is_shown;
            }
            if widgets::search_field(ui, "Filter by rank, host or place", &mut self.filter)
                .changed()
            {
                self.apply_filter();
                self.table.start_over();
            }
        });
    }

    fn apply_filter(&mut self) {
        let members = self.picture.matching(&self.filter);
        let groups = self
            .picture
            .groups
            .iter()
            .map(|it| it.members.iter().any(|&it| members[it]));
        let groups = groups.collect();
        (self.matches, self.sorted) = ((members, groups), None);
    }

    fn show_table(
        &mut self,
        ui: &mut Ui,
        cx: &Cx,
        name: &str,
        is_open: &dyn Fn(&Member) -> bool,
    ) -> Option<usize> {
        let (picture, layout) = (&*self.picture, &self.layout);
        let mut rows = Members {
            picture,
            layout,
            is_open,
        };
        let order = (self.table.order.clone(), ui.ctx().theme());
        self.sorted.take_if(|it| it.0 != order);
        let (_, groups) = self.sorted.get_or_insert_with(|| {
            let mut groups = layout.groups(picture, &self.matches.0, palette(ui));
            for group in &mut groups {
                self.table.sort(&rows, &mut group.rows);
                group.is_sorted = true;
            }
            (order, groups)
        });
        if groups.is_empty() {
            widgets::empty_state(ui, Icon::Search, "Nothing matches the filter.");
            return None;
        }
        let mut clicked = None;
        for (row, response) in self.table.show(ui, cx, name, &mut rows, groups.clone()) {
            clicked = clicked.or(response.clicked().then_some(row));
            response.on_hover_ui(|ui| tooltip(ui, picture, &picture.members[row]));
        }
        clicked
    }
}

fn banner(ui: &mut Ui, picture: &Picture) {
    let severity = picture
        .groups
        .first()
        .map_or(Severity::Info, |_| severity(picture, 0));
    let body = |ui: &mut Ui| {
        for line in picture.gpu_findings().chain(picture.notes.iter().cloned()) {
            widgets::sentence(ui, &line, |words| words.into());
        }
        if !picture.cost.is_empty() {
            ui.label(RichText::new(&picture.cost).color(palette(ui).dim));
        }
    };
    let copy = |ui: &mut Ui| {
        if widgets::icon_button(ui, Icon::Copy, "Copy the summary").clicked() {
            ui.copy_text(picture.to_string());
        }
    };
    let area = ScrollArea::vertical()
        .id_salt("summary")
        .min_scrolled_height(0.0)
        .max_height(ui.available_height() * BANNER_SHARE);
    area.show(ui, |ui| {
        let inset = egui::Frame::new().inner_margin(GAP_SMALL);
        inset.show(ui, |ui| {
            widgets::banner_around(ui, severity, &picture.headline, body, copy)
        });
    });
}
