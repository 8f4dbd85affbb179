//! A path and arguments: opens a folder, a program or a dump.

use std::path::PathBuf;

use egui::Ui;

use crate::engine::{Command, expand_home};
use crate::model::{Arguments, Plan};
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP};
use crate::ui::widgets::cells::line_from_right;
use crate::ui::widgets::{self, Browse};

#[derive(Default)]
pub struct OpenForm {
    folder: String,
    file: String,
    arguments: String,
    problem: Option<String>,
    has_been_shown: bool,
}

impl OpenForm {
    /// Returns whether something was opened.
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) -> bool {
        widgets::section_header(ui, "Project folder");
        let hint = "with or without .vscode/launch.json";
        let wants_folder = line(ui, "Open folder", |ui| {
            let field = widgets::path_field(ui, "Folder", &mut self.folder, hint, Browse::Folder);
            if !std::mem::replace(&mut self.has_been_shown, !ui.is_sizing_pass()) {
                widgets::focus::take_if_loose(&field);
            }
            field
        });
        ui.add_space(GAP);
        widgets::section_header(ui, "Program or GPU core dump");
        let file = widgets::path_field(ui, "Program or dump", &mut self.file, "path", Browse::File);
        let wants_file = line(ui, "Debug", |ui| {
            widgets::code_field(
                ui,
                "Arguments",
                &mut self.arguments,
                "arguments, as in a shell",
            )
        });
        let outcome = match (wants_folder, wants_file || widgets::submitted(&file)) {
            (true, _) => Some(self.open_folder(cx)),
            (_, true) => Some(self.open_file(cx)),
            _ => None,
        };
        let is_opened = matches!(outcome, Some(Ok(())));
        if let Some(outcome) = outcome {
            self.problem = outcome.err();
        }
        if let Some(problem) = &self.problem {
            ui.colored_label(theme::palette(ui).error, problem);
        }
        is_opened
    }

    fn open_folder(&self, cx: &Cx) -> Result<(), String> {
        let path = typed_path(&self.folder).ok_or("Type a folder's path, or browse for it.")?;
        let folder = path
            .canonicalize()
            .map_err(|error| format!("{}: {error}", path.display()))?;
        if !folder.is_dir() {
            return Err(format!("{} is not a folder.", path.display()));
        }
        cx.push(Command::OpenFolder(folder));
        Ok(())
    }

    fn open_file(&self, cx: &Cx) -> Result<(), String> {
        let path = typed_path(&self.file).ok_or("Type a file's path, or browse for it.")?;
        let plan = Plan::for_file(path, Arguments::Shell(self.arguments.clone()));
        cx.push(Command::OpenFile(Box::new(plan)));
        Ok(())
    }
}

/// A field with a button at its right. Returns whether either was used.
fn line(ui: &mut Ui, button: &str, field: impl FnOnce(&mut Ui) -> egui::Response) -> bool {
    line_from_right(ui, |ui| {
        let clicked = widgets::primary_button(ui, button).clicked();
        let layout = egui::Layout::left_to_right(egui::Align::Center);
        widgets::submitted(&ui.with_layout(layout, field).inner) || clicked
    })
}

fn typed_path(text: &str) -> Option<PathBuf> {
    (!text.trim().is_empty()).then(|| expand_home(text.trim()))
}
