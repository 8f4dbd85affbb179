//! One process in the picker's table.

use egui::{Align, Label, Response, RichText, Ui};

use super::choice::{Choice, Column};
use crate::model::{ProcessInfo, byte_size};
use crate::ui::theme::palette;
use crate::ui::widgets::cells::cell;
use crate::ui::widgets::{self, Icon, IconButton, Row};

/// Between two columns.
pub const SPACING: f32 = 14.0;
pub const TICK_WIDTH: f32 = 18.0;
pub const COLUMNS: [(Column, &str, f32, Align); 8] = [
    (Column::Pid, "PID", 58.0, Align::Max),
    (Column::User, "User", 84.0, Align::Min),
    (Column::Age, "Age", 58.0, Align::Max),
    (Column::Cuda, "CUDA", 58.0, Align::Min),
    (Column::Gpu, "GPU", 48.0, Align::Min),
    (Column::Memory, "GPU memory", 92.0, Align::Max),
    (Column::Rank, "Rank", 56.0, Align::Max),
    (Column::Command, "Command", f32::INFINITY, Align::Min),
];

/// A command can be megabytes long.
const COMMAND_CHARACTERS: usize = 1000;

/// Also returns whether its tick box was clicked.
pub fn process_row(
    ui: &mut Ui,
    process: &ProcessInfo,
    choice: &Choice,
    attached: &[u32],
) -> (Response, bool) {
    let p = palette(ui);
    let pid = process.pid;
    let (icon, color, verb) = match choice.ticked.contains(&pid) {
        true => (Icon::SquareCheck, p.accent, "Deselect"),
        false => (Icon::Square, p.faint, "Select"),
    };
    let command = String::from_iter(process.command_line().chars().take(COMMAND_CHARACTERS));
    let label = format!("Process {pid} {}", process.name);
    let row = Row::new(&label).selected(choice.cursor == Some(pid));
    let row = row.show_with(ui, |ui| {
        ui.spacing_mut().item_spacing.x = SPACING;
        let name = format!("{verb} {pid}");
        let tick = ui.add(IconButton::new(icon, &name).tint(color).small());
        for (column, _, width, align) in COLUMNS {
            cell(ui, width, align, |ui| {
                if column == Column::Cuda && process.cuda {
                    widgets::badge(ui, "CUDA", p.gpu);
                }
                if column == Column::Command && attached.contains(&pid) {
                    widgets::badge(ui, "attached", p.accent);
                }
                if let Some(text) = text(ui, column, process, &command) {
                    ui.add(Label::new(text).show_tooltip_when_elided(false));
                }
            });
        }
        tick.clicked()
    });
    (row.response.on_hover_text(&command), row.inner)
}

fn text(ui: &Ui, column: Column, process: &ProcessInfo, command: &str) -> Option<RichText> {
    let dim = |text: &str| RichText::new(text).color(palette(ui).dim);
    Some(match column {
        Column::Pid => RichText::new(process.pid.to_string()).monospace(),
        Column::User => dim(&process.user),
        Column::Age => dim(&process.age()),
        Column::Cuda => return None,
        Column::Gpu => process.gpu_list().into(),
        Column::Memory => byte_size(process.gpu_memory()?).into(),
        Column::Rank => match process.world_size {
            Some(size) => format!("{} of {size}", process.rank?).into(),
            None => process.rank?.to_string().into(),
        },
        Column::Command => RichText::new(without_folder(command)).monospace(),
    })
}

/// A long folder would push the program's name out of its column.
fn without_folder(command: &str) -> &str {
    let program = command.split(' ').next().unwrap_or_default();
    &command[program.rfind('/').map_or(0, |slash| slash + 1)..]
}
