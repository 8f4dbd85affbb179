//! Draws the dock: its tabs, and the panels behind them.

use egui::{Color32, Id, Rect, Response, Role, Sense, Stroke, Ui, Visuals, WidgetInfo, vec2};
use egui_tiles::{
    Behavior, Container, SimplificationOptions, TabState, Tabs, TileId, Tiles, UiResponse,
};

use super::action::Action;
use super::dock::Dock;
use super::feature::Cx;
use super::panel::Panel;
use super::theme::{self, BAR_HEIGHT, GAP, Palette};
use crate::model::{Focus, Severity};

impl Dock {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        self.set_visibility();
        let tiles = &self.tree.tiles;
        let source_group = tiles
            .find_pane(&Panel::Source)
            .and_then(|it| tiles.parent_of(it));
        let is_alone = |&group: &TileId| matches!(tiles.get_container(group), Some(Container::Tabs(tabs)) if tabs.children.len() == 1);
        let mut look = Look {
            cx,
            palette: theme::palette(ui),
            entering: &mut self.entering,
            enlarged: &mut self.enlarged,
            left_out: Vec::new(),
            is_small: self.is_small,
            lone_source: source_group.filter(is_alone),
        };
        self.tree.ui(&mut look, ui);
    }
}

struct Look<'a> {
    cx: &'a Cx<'a>,
    palette: &'static Palette,
    entering: &'a mut Option<Panel>,
    enlarged: &'a mut Option<Panel>,
    /// The panels whose tabs do not fit their bar.
    left_out: Vec<Panel>,
    is_small: bool,
    /// The source has tabs of its own, and needs none above them.
    lone_source: Option<TileId>,
}

impl Look<'_> {
    fn title(&self, panel: Panel) -> &'static str {
        let view = self.cx.session().and_then(|it| it.last_view());
        match panel {
            Panel::Disassembly if view.is_none_or(|it| matches!(it.focus, Focus::Host(_))) => {
                "Disassembly"
            }
            _ => panel.name(),
        }
    }

    fn counted_title(&self, panel: Panel) -> String {
        let mut title = self.title(panel).to_owned();
        if panel == Panel::Problems {
            let problems = self.cx.engine.problems();
            if let count @ 1.. = problems.filter(|it| it.severity != Severity::Note).count() {
                title = format!("{title}  {count}");
            }
        }
        title
    }

    fn tab_width(&self, ui: &Ui, title: String) -> f32 {
        let galley = ui
            .painter()
            .layout_no_wrap(title, theme::body_font(), Color32::PLACEHOLDER);
        galley.size().x + self.tab_padding()
    }

    fn tab_padding(&self) -> f32 {
        GAP * if self.is_small { 1.75 } else { 2.5 }
    }

    /// Lists the tabs that do not fit their bar. The one in front always has its tab.
    fn overflow(&mut self, ui: &mut Ui, panels: &[Panel], active: Option<Panel>) {
        let width = |ui: &Ui, panel| self.tab_width(ui, self.counted_title(panel));
        if panels.iter().map(|&it| width(ui, it)).sum::<f32>() <= ui.available_width() {
            return;
        }
        let list = super::widgets::icon_button(ui, theme::Icon::ChevronDown, "More tabs");
        let mut room = ui.available_width() - active.map_or(0.0, |it| width(ui, it));
        let others = panels.iter().copied().filter(|&it| Some(it) != active);
        let left_out = Vec::from_iter(others.skip_while(|&it| {
            room -= width(ui, it);
            room >= 0.0
        }));
        egui::Popup::menu(&list).show(|ui| {
            for &panel in &left_out {
                if ui.button(self.counted_title(panel)).clicked() {
                    self.cx.push(Action::Show(panel));
                }
            }
        });
        self.left_out.extend(left_out);
    }
}

impl Behavior<Panel> for Look<'_> {
    fn pane_ui(&mut self, ui: &mut Ui, _: TileId, panel: &mut Panel) -> UiResponse {
        ui.set_clip_rect(ui.max_rect().intersect(ui.clip_rect()));
        ui.painter()
            .rect_filled(ui.max_rect(), 0.0, self.palette.panel);
        self.cx
            .each_feature(|feature| feature.panel(*panel, ui, self.cx));
        // The palette that asked for it may still be open.
        let is_free = ui.memory(|memory| memory.top_modal_layer().is_none());
        if self.entering.take_if(|it| it == panel && is_free).is_some() {
            super::widgets::focus::enter(ui);
        }
        UiResponse::None
    }

    fn tab_title_for_pane(&mut self, panel: &Panel) -> egui::WidgetText {
        self.title(*panel).into()
    }

    fn tab_ui(
        &mut self,
        tiles: &mut Tiles<Panel>,
        ui: &mut Ui,
        id: Id,
        tile: TileId,
        state: &TabState,
    ) -> Response {
        let panel = tiles.get_pane(&tile).copied();
        if panel.is_some_and(|it| self.left_out.contains(&it)) {
            let nowhere = egui::Rect::from_min_size(ui.cursor().min, egui::Vec2::ZERO);
            return ui.interact(nowhere, id, Sense::empty());
        }
        let label = format!("{} tab", panel.map_or("Group", |it| self.title(it)));
        let title = panel.map_or("Group".into(), |it| self.counted_title(it));
        let galley = ui
            .painter()
            .layout_no_wrap(title, theme::body_font(), Color32::PLACEHOLDER);
        let (_, rect) = ui.allocate_space(vec2(
            galley.size().x + self.tab_padding(),
            ui.available_height(),
        ));
        let response = ui.interact(rect, id, Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::selected(Role::Tab, true, state.active, &label));
        if !state.is_being_dragged {
            let is_lit = state.active || response.hovered() || response.has_focus();
            let color = if is_lit {
                self.palette.strong
            } else {
                self.palette.dim
            };
            ui.painter()
                .galley(rect.center() - galley.size() / 2.0, galley, color);
            if state.active {
                let under = Rect::from_x_y_ranges(
                    rect.x_range().shrink(GAP),
                    rect.bottom() - 2.0..=rect.bottom(),
                );
                ui.painter().rect_filled(under, 1.0, self.palette.accent);
            }
        }
        if let Some(panel) = panel.filter(|&panel| panel != Panel::Source) {
            if response.middle_clicked() {
                self.cx.push(Action::Close(panel));
            }
            response.context_menu(|ui| {
                if ui.button("Close panel").clicked() {
                    self.cx.push(Action::Close(panel));
                }
            });
        }
        response
    }

    fn top_bar_right_ui(
        &mut self,
        tiles: &Tiles<Panel>,
        ui: &mut Ui,
        _: TileId,
        tabs: &Tabs,
        _: &mut f32,
    ) {
        let active = tabs.active.and_then(|tile| tiles.get_pane(&tile));
        let wants_room = active.is_some_and(|it| it.wants_room());
        let button = match (*self.enlarged, active) {
            (Some(_), _) => Some((theme::Icon::Minimize2, "Show all panels".to_owned(), None)),
            (_, Some(&panel)) if wants_room || self.is_small => {
                let label = format!("Enlarge {}", self.title(panel));
                Some((theme::Icon::Maximize2, label, Some(panel)))
            }
            _ => None,
        };
        if let Some((icon, label, enlarged)) = button
            && super::widgets::icon_button(ui, icon, &label).clicked()
        {
            *self.enlarged = enlarged;
            ui.request_repaint();
        }
        // The pages that open over the source are closed often.
        if let Some(&panel @ (Panel::Job | Panel::Dumps | Panel::Devices | Panel::Doctor)) = active
        {
            let label = format!("Close {}", panel.name());
            if super::widgets::icon_button(ui, theme::Icon::X, &label).clicked() {
                self.cx.push(Action::Close(panel));
            }
        }
        let shown = tabs.children.iter().filter(|&&it| tiles.is_visible(it));
        let panels = Vec::from_iter(shown.filter_map(|it| tiles.get_pane(it).copied()));
        self.overflow(ui, &panels, active.copied());
    }

    fn is_tab_bar_visible(&self, tile: TileId, _: &Tabs) -> bool {
        Some(tile) != self.lone_source
    }

    fn tab_bar_height(&self, _: &egui::Style) -> f32 {
        BAR_HEIGHT
    }

    fn tab_bar_color(&self, _: &Visuals) -> Color32 {
        self.palette.bar
    }

    fn tab_bar_hline_stroke(&self, _: &Visuals) -> Stroke {
        Stroke::NONE
    }

    fn resize_stroke(&self, _: &egui::Style, state: egui_tiles::ResizeState) -> Stroke {
        match state {
            egui_tiles::ResizeState::Idle => Stroke::new(1.0, self.palette.border),
            _ => Stroke::new(2.0, self.palette.accent),
        }
    }

    fn min_size(&self) -> f32 {
        80.0
    }

    fn simplification_options(&self) -> SimplificationOptions {
        SimplificationOptions {
            all_panes_must_have_tabs: true,
            ..SimplificationOptions::default()
        }
    }
}
