//! Asks where a source file is.

use std::path::{Path, PathBuf};

use egui::{Frame, RichText, ScrollArea, Ui};

use crate::engine::Job;
use crate::engine::sources::{Resolution, SourceFile, Sources};
use crate::ui::theme::{GAP, GAP_LARGE, palette};
use crate::ui::widgets::{self, Browse, Row};

const WIDTH: f32 = 560.0;

pub struct LocateForm {
    /// As the debugger names it.
    pub wanted: SourceFile,
    typed: String,
    checking: Option<Job<Option<PathBuf>>>,
    is_refused: bool,
}

impl LocateForm {
    pub fn new(wanted: SourceFile) -> Self {
        Self {
            wanted,
            typed: String::new(),
            checking: None,
            is_refused: false,
        }
    }

    /// The chosen file, once it is known to exist.
    pub fn take_choice(&mut self) -> Option<PathBuf> {
        let checked = self.checking.as_ref()?.take()?;
        self.is_refused = checked.is_none();
        checked
    }

    pub fn show(&mut self, ui: &mut Ui, sources: &Sources) {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            Frame::new().inner_margin(1.5 * GAP_LARGE).show(ui, |ui| {
                ui.set_max_width(ui.available_width().min(WIDTH));
                ui.spacing_mut().item_spacing.y = GAP;
                if let Some(path) = self.form(ui, sources) {
                    self.checking = Some(sources.check_choice(&self.wanted.path, &path));
                }
            });
        });
    }

    fn form(&mut self, ui: &mut Ui, sources: &Sources) -> Option<PathBuf> {
        let (p, SourceFile { host, path }) = (palette(ui), &self.wanted);
        let name = path.file_name().unwrap_or_default().display();
        let candidates = match sources.resolve(host, path) {
            Some(Resolution::Missing(candidates)) => candidates,
            _ => Vec::new(),
        };
        ui.heading(format!("Where is {name}?"));
        ui.weak("The program was built from this path, which is not there now:");
        ui.monospace(path.display().to_string());

        let mut choice = None;
        if !candidates.is_empty() {
            ui.weak("These match it equally well. Choose one:");
        }
        for candidate in candidates {
            let (icon, color) = widgets::file_icon(&candidate, p);
            let short = sources
                .folder()
                .and_then(|folder| candidate.strip_prefix(folder).ok());
            let label = short.unwrap_or(&candidate).display().to_string();
            if Row::new(&label)
                .icon(icon, color)
                .show(ui)
                .response
                .clicked()
            {
                choice = Some(candidate);
            }
        }

        ui.add_space(GAP);
        let hint = "The file, or a folder that holds it";
        let field = widgets::path_field(ui, "Source file", &mut self.typed, hint, Browse::File);
        self.is_refused &= !field.changed();
        if self.is_refused {
            let text = format!("That is neither a file nor a folder that holds {name}.");
            ui.label(RichText::new(text).color(p.error));
        }
        ui.horizontal(|ui| {
            let typed = self.typed.trim();
            let button = ui.add_enabled(!typed.is_empty(), |ui: &mut Ui| {
                widgets::primary_button(ui, "Locate")
            });
            if !typed.is_empty() && (button.clicked() || widgets::submitted(&field)) {
                choice = Some(Path::new(typed).to_owned());
            }
            ui.weak("The files around it are then found too.");
        });
        choice
    }
}
