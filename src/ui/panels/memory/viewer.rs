//! The five views.

use egui::Ui;

use super::heat_map::HeatMap;
use super::sheet::Sheet;
use super::shown::{Selection, Shown};
use super::zoom::Zoom;
use super::{histogram, plot, tables};
use crate::engine::arrays::ArrayReader;
use crate::model::ArrayLayout;
use crate::text::named;
use crate::ui::widgets::{self, Icon};

const SMALLEST_PICTURE: f32 = 48.0;

named! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub enum ViewKind {
        #[default]
        Table = "Show as a table",
        Hex = "Show as hex",
        Plot = "Show as a plot",
        Histogram = "Show as a histogram",
        HeatMap = "Show as a heat map",
    }
}

impl ViewKind {
    pub fn icon(self) -> Icon {
        match self {
            Self::Table => Icon::Table,
            Self::Hex => Icon::Binary,
            Self::Plot => Icon::ChartLine,
            Self::Histogram => Icon::ChartColumn,
            Self::HeatMap => Icon::Flame,
        }
    }
}

#[derive(Default)]
pub struct Viewer {
    /// The expression and its layout.
    subject: Option<(String, ArrayLayout)>,
    kind: ViewKind,
    pub selection: Selection,
    /// What is typed in "Go to".
    pub destination: String,
    table: Sheet,
    hex: Sheet,
    plot: Zoom,
    heat_map: HeatMap,
}

impl Viewer {
    /// The selection and the zoom last through steps and changes of focus, for one array.
    pub fn follow(&mut self, expression: &str, layout: &ArrayLayout) {
        let subject = Some((expression.to_owned(), layout.clone()));
        if self.subject != subject {
            *self = Self {
                subject,
                ..Self::default()
            };
        }
    }

    pub fn show(&mut self, ui: &mut Ui, kind: ViewKind, shown: &Shown, reader: &mut ArrayReader) {
        let selection = &mut self.selection;
        selection.must_reveal |= std::mem::replace(&mut self.kind, kind) != kind;
        match kind {
            ViewKind::Table => tables::values(ui, &mut self.table, shown, selection),
            ViewKind::Hex => tables::hex(ui, &mut self.hex, shown, selection),
            _ if ui.available_size().min_elem() < SMALLEST_PICTURE => {
                widgets::empty_state(ui, kind.icon(), "Enlarge the panel to see the picture.");
            }
            ViewKind::HeatMap => self.heat_map.show(ui, shown, selection, reader),
            _ if shown.data.summary.finite == 0 => {
                widgets::empty_state(ui, kind.icon(), "No element is a finite number.");
            }
            ViewKind::Plot => plot::show(ui, &mut self.plot, shown, selection, reader),
            ViewKind::Histogram => histogram::show(ui, shown, selection, reader),
        }
        selection.must_reveal = false;
    }
}
