//! The Grid panel: one zoomable picture of kernels or GPUs, down to single lanes.

mod camera;
mod canvas;
mod footer;
mod interior;
mod layout;
mod paint;
mod pointer;
mod sheet;

use egui::{Align, ComboBox, Frame, Layout, Margin, Ui, vec2};

use self::canvas::{Canvas, Move};
use self::sheet::Arrangement;
use crate::diagnosis::Verdict;
use crate::engine::grid::LaneValuesReader;
use crate::model::has_effects;
use crate::ui::dialogs::run_to_thread::RunTo;
use crate::ui::feature::Cx;
use crate::ui::theme::{CONTROL_HEIGHT, GAP, palette};
use crate::ui::threads::colors::{ColorBy, Colors};
use crate::ui::threads::{StoppedGpu, controls};
use crate::ui::widgets::{self, Icon, IconButton};

#[derive(Default)]
pub struct GridPanel {
    arrangement: Arrangement,
    /// Of kernels.
    is_by_warp: bool,
    color_by: ColorBy,
    /// Until then, a hang's odd block switches the colours.
    has_chosen_color: bool,
    typed: String,
    /// What [`ColorBy::Value`] shows.
    expression: Option<String>,
    values: LaneValuesReader,
    canvas: Canvas,
}

impl GridPanel {
    pub(super) fn show(&mut self, ui: &mut Ui, cx: &Cx, gpu: StoppedGpu, run_to: &mut RunTo) {
        ui.spacing_mut().item_spacing.y = 0.0;
        let hang = cx
            .sessions
            .diagnosis(gpu.session.id)
            .and_then(|it| it.hang());
        if !self.has_chosen_color {
            let has_odd_block =
                hang.is_some_and(|it| it.verdict == Verdict::Stuck && it.kinds.len() > 1);
            self.color_by = if has_odd_block {
                ColorBy::Wait
            } else {
                ColorBy::State
            };
        }
        widgets::toolbar(ui, |ui| self.toolbar(ui, gpu));
        let arrangement = match self.arrangement {
            Arrangement::Kernels if self.is_by_warp => Arrangement::Warps,
            chosen => chosen,
        };
        self.canvas.arrange(gpu, arrangement);
        if self.color_by == ColorBy::Value {
            self.read_values(gpu);
            widgets::toolbar(ui, |ui| self.expression_bar(ui));
        }
        if !gpu.grid.is_fresh() {
            ui.multiply_opacity(0.6);
        }
        let mut colors = Colors::new(self.color_by, palette(ui), gpu.grid, &self.values);
        colors.hang = hang;
        let frame = Frame::new().inner_margin(Margin::symmetric(GAP as i8, 6));
        let footer = egui::Panel::bottom("grid footer")
            .frame(frame)
            .resizable(false);
        let is_tall = ui.available_height() > 220.0;
        let most_height = (ui.available_height() / 4.0).max(controls::KEY_HEIGHT);
        footer.show(ui, |ui| {
            if is_tall {
                footer::strips(ui, cx, gpu, &colors);
            }
            let keys = egui::ScrollArea::vertical()
                .id_salt("legend")
                .auto_shrink([false, true]);
            keys.max_height(most_height)
                .min_scrolled_height(most_height)
                .show(ui, |ui| {
                    footer::legend(
                        ui,
                        &colors,
                        self.canvas.sheets(),
                        self.expression.as_deref(),
                    );
                });
        });
        self.canvas.show(ui, cx, gpu, &colors, run_to);
    }

    fn toolbar(&mut self, ui: &mut Ui, gpu: StoppedGpu) {
        let options = [
            (Arrangement::Kernels, "Kernels"),
            (Arrangement::Hardware, "Hardware"),
        ];
        controls::choice(ui, &mut self.arrangement, &options);
        let colors = ComboBox::from_id_salt("color by").width(72.0);
        let colors = colors
            .selected_text(self.color_by.name())
            .show_ui(ui, |ui| {
                for by in ColorBy::ALL {
                    let item =
                        ui.selectable_value(&mut self.color_by, by, format!("By {}", by.name()));
                    self.has_chosen_color |= item.clicked();
                }
            });
        (colors.response.accessible_name("Colour by")).on_hover_text("Colour by");
        let mut launches = gpu.grid.state().launches.iter();
        if self.arrangement == Arrangement::Kernels
            && launches.any(|it| !interior::is_line(it.kernel.block))
        {
            widgets::icon_toggle(
                ui,
                Icon::LayoutGrid,
                "A tile for each warp",
                &mut self.is_by_warp,
            );
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            let buttons = [
                (Icon::Scan, "Show everything", Move::Home),
                (Icon::LocateFixed, "Zoom to the focus", Move::ToFocus),
                (Icon::ZoomIn, "Zoom the grid in", Move::Zoom(2.0)),
                (Icon::ZoomOut, "Zoom the grid out", Move::Zoom(0.5)),
            ];
            for (icon, label, request) in buttons {
                let is_possible = request != Move::ToFocus || gpu.focus().is_some();
                if ui.available_width() >= CONTROL_HEIGHT
                    && ui
                        .add(IconButton::new(icon, label).enabled(is_possible))
                        .clicked()
                {
                    self.canvas.request(request);
                }
            }
        });
    }

    fn expression_bar(&mut self, ui: &mut Ui) {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            controls::progress(ui, &mut self.values);
            let size = vec2(ui.available_width(), CONTROL_HEIGHT);
            let hint = "an expression, then Enter";
            let field = |ui: &mut Ui| {
                widgets::code_field(ui, "Expression to colour by", &mut self.typed, hint)
            };
            if widgets::submitted(&ui.allocate_ui(size, field).inner) {
                self.expression = Some(self.typed.trim().to_owned()).filter(|it| !it.is_empty());
            }
        });
    }

    /// Of the focused kernel's warps that are in view, those of the focused block first.
    fn read_values(&mut self, gpu: StoppedGpu) {
        let state = gpu.grid.state();
        let mut warps = Vec::new();
        if let Some(focus) = gpu.view.focus.gpu() {
            let own = state.block_range(focus.kernel, focus.block);
            let is_other = |index: &usize| {
                state.warps[*index].id.kernel == focus.kernel && !own.contains(index)
            };
            warps.extend(
                own.clone()
                    .chain(self.canvas.visible_warps().filter(is_other)),
            );
        }
        let expression = self.expression.clone().filter(|it| !has_effects(it));
        (self.values).advance(gpu.session, gpu.grid, &warps, expression.as_slice());
    }
}
