//! The Lanes panel: expressions as columns, over the focused warp or its whole block.

mod current_line;
mod heat;
pub mod past;
mod rows;
mod table;

use egui::{Align, Frame, Layout, Ui, vec2};

use self::current_line::CurrentLine;
use self::rows::Threads;
use self::table::{FIXED_COLUMNS, LanesTable};
use crate::engine::grid::LaneValuesReader;
use crate::engine::sass_value::SassValue;
use crate::model::{GpuThread, LaneFilter, LaneState, has_effects};
use crate::ui::feature::Cx;
use crate::ui::theme::{CONTROL_HEIGHT, GAP, palette};
use crate::ui::threads::{StoppedGpu, controls, focus_on};
use crate::ui::widgets::table::{Group, Table};
use crate::ui::widgets::{self, Icon};

/// Narrower than this, the heat map would hide the values, and waits to be asked for.
const WIDTH_FOR_HEAT: f32 = 590.0;

#[derive(Clone, Copy, Default, PartialEq)]
enum Extent {
    #[default]
    Warp,
    Block,
}

#[derive(Default)]
pub struct LanesPanel {
    extent: Extent,
    /// The columns are these and the watches, but for those in `removed`.
    added: Vec<String>,
    removed: Vec<String>,
    current_line: CurrentLine,
    /// The user's choice. Without one, the line's columns give way to the first of the user's own.
    follows_line: Option<bool>,
    typed: String,
    filter: String,
    /// The column in the heat map.
    chosen: Option<String>,
    /// The user's choice.
    shows_heat: Option<bool>,
    values: LaneValuesReader,
    table: Table,
    /// As last seen, with what moves its row: the number of rows, unless some were filtered out,
    /// and whether the header is the low one.
    followed: Option<(GpuThread, Option<usize>, bool)>,
    revealed_column: Option<usize>,
}

impl LanesPanel {
    pub fn add(&mut self, expression: &str) {
        let expression = expression.trim().to_owned();
        self.removed.retain(|it| *it != expression);
        if !expression.is_empty() && !self.added.contains(&expression) {
            self.added.push(expression.clone());
        }
        self.chosen = Some(expression);
    }

    /// An expression that writes would do so once for every lane.
    fn columns(&self, watches: &[String], of_line: &[String]) -> Vec<String> {
        let mut columns = Vec::new();
        for expression in self.added.iter().chain(watches).chain(of_line) {
            if !has_effects(expression)
                && !self.removed.contains(expression)
                && !columns.contains(expression)
            {
                columns.push(expression.clone());
            }
        }
        columns
    }

    pub(super) fn show(&mut self, ui: &mut Ui, cx: &Cx, gpu: StoppedGpu) {
        let Some((focused, _)) = gpu.focus() else {
            let text = "Focus a GPU thread to compare expressions across its warp or block.";
            return widgets::empty_state(ui, Icon::Table2, text);
        };
        ui.spacing_mut().item_spacing.y = 0.0;
        let watches = cx.sessions.watches();
        let follows_line = |it: &Self| {
            it.follows_line
                .unwrap_or(it.columns(watches, &[]).is_empty())
        };
        let is_following = follows_line(self);
        let shows_heat = (self.shows_heat).unwrap_or(ui.available_width() > WIDTH_FOR_HEAT);
        widgets::toolbar(ui, |ui| self.toolbar(ui, gpu, is_following, shows_heat));
        let columns = match follows_line(self) {
            true => {
                self.current_line.follow(gpu.session, cx);
                self.columns(watches, &self.current_line.columns)
            }
            false => self.columns(watches, &[]),
        };
        let (state, id) = (gpu.grid.state(), gpu.grid.state().warps[focused].id);
        let is_whole = self.extent == Extent::Block;
        let warps: Vec<_> = match is_whole {
            true => state.block_range(id.kernel, id.block).collect(),
            false => vec![focused],
        };
        self.values.advance(gpu.session, gpu.grid, &warps, &columns);

        let filter = LaneFilter::parse(&self.filter, &columns);
        let problem = match &filter {
            _ if has_effects(&self.typed) => {
                Some("That would write to the program, once for each lane.".into())
            }
            Err(problem) => Some(problem.to_string()),
            Ok(_) => None,
        };
        if let Some(problem) = problem {
            widgets::padded(ui, |ui| ui.colored_label(palette(ui).warning, problem));
        }
        if !gpu.grid.is_fresh() {
            ui.multiply_opacity(0.6);
        }
        let mut rows = Threads::new(gpu, &self.values, focused, is_whole, &columns);
        rows.filter(filter.ok().as_ref());
        let chosen = columns
            .iter()
            .position(|it| Some(it) == self.chosen.as_ref());
        let chosen = chosen.or(columns.first().map(|_| 0));
        if let Some(column) = chosen.filter(|_| shows_heat) {
            let width = (ui.available_width() * 0.26)
                .min(ui.available_height())
                .max(160.0);
            let side = egui::Panel::right("heat map")
                .exact_size(width.round())
                .resizable(false);
            side.frame(Frame::new().inner_margin(GAP))
                .show(ui, |ui| heat::show(ui, cx, &rows, column));
        }
        if rows.shown.is_empty() && !rows.is_reading {
            let text = "No lane passes the filter.";
            widgets::padded(ui, |ui| ui.weak(text));
        }
        let count = Some(rows.all.len()).filter(|&all| all == rows.shown.len());
        let focus = gpu
            .view
            .focus
            .gpu()
            .map(|it| (it, count, columns.is_empty()));
        if std::mem::replace(&mut self.followed, focus) != focus {
            self.table.reveal = rows.all.iter().position(|line| rows.has_focus(line));
        }
        if std::mem::replace(&mut self.revealed_column, chosen) != chosen {
            self.table.reveal_column = chosen.map(|it| it + FIXED_COLUMNS);
        }
        let mut content = LanesTable {
            threads: &rows,
            palette: palette(ui),
            chosen,
            removed: None,
        };
        let (shown, order) = (
            Group::of(rows.shown.iter().copied()),
            self.table.order.clone(),
        );
        for (row, response) in self.table.show(ui, cx, "lanes", &mut content, vec![shown]) {
            let line = &rows.all[row];
            if response.clicked() && line.state != LaneState::Exited {
                cx.push(focus_on(rows.thread_of(line)));
            }
            response.on_hover_ui(|ui| table::describe(ui, &rows, line));
        }
        self.chosen = match &self.table.order {
            Some((title, _)) if self.table.order != order && columns.contains(title) => {
                Some(title.clone())
            }
            _ => content.chosen.map(|it| columns[it].clone()),
        };
        if let Some(expression) = content.removed.map(|it| &columns[it]) {
            self.added.retain(|it| it != expression);
            self.removed.push(expression.clone());
        }
    }

    fn toolbar(
        &mut self,
        ui: &mut Ui,
        gpu: StoppedGpu,
        mut follows_line: bool,
        mut shows_heat: bool,
    ) {
        controls::choice(
            ui,
            &mut self.extent,
            &[(Extent::Warp, "Warp"), (Extent::Block, "Block")],
        );
        let size = vec2(
            ((ui.available_width() - 130.0) / 2.0).clamp(84.0, 220.0),
            CONTROL_HEIGHT,
        );
        let hint = "add: a[i], R4";
        let field = |ui: &mut Ui| widgets::code_field(ui, "Add a column", &mut self.typed, hint);
        let field = ui.allocate_ui(size, field).inner;
        if widgets::submitted(&field) && !self.typed.trim().is_empty() && !has_effects(&self.typed)
        {
            let expression = std::mem::take(&mut self.typed).trim().to_owned();
            // `R4` is the register, unless the frame has a variable of that name.
            let is_local = || {
                (gpu.session.locals().value)
                    .is_some_and(|all| all.iter().any(|it| it.name == expression))
            };
            let register = SassValue::parse(&format!("${expression}")).filter(|_| !is_local());
            self.add(&register.map_or(expression, |it| it.to_string()));
            field.request_focus();
        }
        let variables = widgets::icon_button(ui, Icon::ListPlus, "Add a variable as a column");
        egui::Popup::menu(&variables).show(|ui| {
            let locals = gpu.session.locals();
            let names = locals
                .fresh()
                .into_iter()
                .flatten()
                .filter_map(|it| it.expression());
            if names.clone().next().is_none() {
                ui.weak("This frame has no variables.");
            }
            egui::ScrollArea::vertical()
                .max_height(320.0)
                .show(ui, |ui| {
                    names
                        .filter(|name| ui.button(*name).clicked())
                        .for_each(|name| self.add(name));
                });
        });
        if widgets::icon_toggle(
            ui,
            Icon::TextCursorInput,
            "Columns for the current line",
            &mut follows_line,
        )
        .changed()
        {
            self.follows_line = Some(follows_line);
        }
        let hint = "filter: threadIdx.x == 3";
        ui.allocate_ui(size, |ui| {
            widgets::code_field(ui, "Filter the lanes", &mut self.filter, hint)
        });
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if widgets::icon_toggle(ui, Icon::Grid3x3, "Heat map", &mut shows_heat).changed() {
                self.shows_heat = Some(shows_heat);
            }
            controls::progress(ui, &mut self.values);
        });
    }
}
