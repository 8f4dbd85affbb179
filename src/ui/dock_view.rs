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
use crate::model::Severity;

impl Dock {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        self.hide_all_but_the_enlarged();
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
    /// The source has tabs of its own, and needs none above them.
    lone_source: Option<TileId>,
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
        panel.name().into()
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
        let mut title = panel.map_or("Group", Panel::name).to_owned();
        let label = format!("{title} tab");
        if panel == Some(Panel::Problems) {
            let problems = self.cx.engine.problems();
            if let count @ 1.. = problems.filter(|it| it.severity != Severity::Note).count() {
                title = format!("{title}  {count}");
            }
        }
        let galley = ui
            .painter()
            .layout_no_wrap(title, theme::body_font(), Color32::PLACEHOLDER);
        let (_, rect) = ui.allocate_space(vec2(galley.size().x + 2.5 * GAP, ui.available_height()));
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
        let is_picture = matches!(
            active,
            Some(Panel::Grid | Panel::Lanes | Panel::Memory | Panel::History)
        );
        let button = match (*self.enlarged, active) {
            (Some(_), _) => Some((theme::Icon::Minimize2, "Show all panels".to_owned(), None)),
            (_, Some(&panel)) if is_picture => {
                let label = format!("Enlarge {}", panel.name());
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
