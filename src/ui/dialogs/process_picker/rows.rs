//! The processes, as the picker's table shows them.

use egui::{Id, Ui};

use super::choice::Choice;
use crate::model::{ProcessInfo, byte_size};
use crate::ui::theme::Palette;
use crate::ui::widgets::table::{Cell, Column, Rows};
use crate::ui::widgets::{Icon, IconButton};

/// A command can be megabytes long.
const COMMAND_CHARACTERS: usize = 1000;

pub struct Processes<'a> {
    pub all: &'a [ProcessInfo],
    pub choice: &'a Choice,
    /// The pids that already have a session.
    pub attached: &'a [u32],
    pub palette: &'static Palette,
    /// The row whose tick box was clicked.
    pub ticked: Option<usize>,
}

pub fn command(process: &ProcessInfo) -> String {
    process
        .command_line()
        .chars()
        .take(COMMAND_CHARACTERS)
        .collect()
}

impl Rows for Processes<'_> {
    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("PID", 92.0),
            Column::new("User", 72.0).up_to(96.0),
            Column::new("Age", 60.0).right(),
            Column::new("CUDA", 66.0).largest_first(),
            Column::new("GPU", 56.0),
            Column::new("GPU memory", 104.0).right().largest_first(),
            Column::new("Rank", 64.0).up_to(84.0).right(),
            Column::new("Command", 160.0).wide(),
        ]
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (p, process) = (self.palette, &self.all[row]);
        match (column, process.gpu_memory(), process.rank) {
            (0, ..) => Cell::new(process.pid).code().sorted_as(process.pid),
            (1, ..) => Cell::new(&process.user).color(p.dim),
            (2, ..) => Cell::new(process.age())
                .color(p.dim)
                .sorted_as(process.age_seconds),
            (3, ..) => Cell {
                badge: process.cuda.then_some(("CUDA", p.gpu)),
                ..Cell::default().sorted_as(process.cuda)
            },
            (4, ..) => Cell::new(process.gpu_list()),
            (5, Some(bytes), _) => Cell::new(byte_size(bytes)).sorted_as(bytes),
            (6, _, Some(rank)) => {
                let size = process.world_size.map(|size| format!(" of {size}"));
                Cell::new(format!("{rank}{}", size.unwrap_or_default())).sorted_as(rank)
            }
            (7, ..) => Cell {
                badge: (self.attached.contains(&process.pid)).then_some(("attached", p.accent)),
                ..Cell::new(without_folder(&command(process))).code()
            },
            _ => Cell::default(),
        }
    }

    fn label(&self, row: usize) -> String {
        format!("Process {} {}", self.all[row].pid, self.all[row].name)
    }

    fn is_selected(&self, row: usize) -> bool {
        self.choice.cursor == Some(self.all[row].pid)
    }

    /// So a click begun before a refresh cannot end on another process.
    fn id(&self, row: usize) -> Id {
        Id::unique(self.all[row].pid)
    }

    fn show_cell(&mut self, ui: &mut Ui, row: usize, column: usize) {
        if column == 0 {
            let pid = self.all[row].pid;
            let (icon, color, verb) = match self.choice.ticked.contains(&pid) {
                true => (Icon::SquareCheck, self.palette.accent, "Deselect"),
                false => (Icon::Square, self.palette.faint, "Select"),
            };
            let name = format!("{verb} {pid}");
            let tick = |ui: &mut Ui| ui.add(IconButton::new(icon, &name).tint(color).small());
            if ui.push_id(pid, tick).inner.clicked() {
                self.ticked = Some(row);
            }
        }
        self.cell(row, column).show(ui, 1);
    }
}

/// A long folder would push the program's name out of its column.
fn without_folder(command: &str) -> &str {
    let program = command.split(' ').next().unwrap_or_default();
    &command[program.rfind('/').map_or(0, |slash| slash + 1)..]
}
