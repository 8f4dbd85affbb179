//! The dialog that writes an array or a table to a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Context, Ui};

use crate::engine::Job;
use crate::engine::arrays::{ExportError, export};
use crate::model::{ArrayData, ExportFormat};
use crate::ui::action::Action;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::widgets::{self, Browse, Severity, confirm_or_cancel, dialog_buttons};

#[derive(Default)]
pub struct ExportDialog(Option<Form>);

impl Feature for ExportDialog {
    fn act(&mut self, action: &Action, _: &mut World) {
        self.0 = Some(match action {
            Action::ExportArray(name, data) => Form::new(name, Data::Array(data.clone())),
            Action::ExportTable(name, csv) => Form::new(name, Data::Table(csv.clone())),
            _ => return,
        });
    }

    fn dialogs(&mut self, ctx: &Context, cx: &Cx) {
        self.0.take_if(|form| !form.show(ctx, cx));
    }
}

#[derive(Clone)]
enum Data {
    Array(Arc<ArrayData>),
    Table(Arc<str>),
}

struct Form {
    data: Data,
    format: ExportFormat,
    path: String,
    job: Option<Job<Result<PathBuf, ExportError>>>,
    error: Option<ExportError>,
}

impl Form {
    fn new(expression: &str, data: Data) -> Self {
        let words = expression.split(|it: char| !it.is_alphanumeric() && it != '_');
        let name = words
            .filter(|it| !it.is_empty())
            .collect::<Vec<_>>()
            .join("-");
        let format = match data {
            Data::Array(_) => ExportFormat::Npy,
            Data::Table(_) => ExportFormat::Csv,
        };
        let file = std::env::current_dir().unwrap_or_default().join(name);
        Self {
            data,
            format,
            path: format!("{}.{}", file.display(), format.name()),
            job: None,
            error: None,
        }
    }

    /// Whether it stays open.
    fn show(&mut self, ctx: &Context, cx: &Cx) -> bool {
        match Job::finish(&mut self.job) {
            Some(Ok(path)) => {
                let text = format!("Saved {}", path.display());
                cx.push(Action::Notify(Severity::Success, text));
                return false;
            }
            Some(Err(error)) => self.error = Some(error),
            None => {}
        }
        let (is_asked, is_dismissed) = widgets::dialog(ctx, "Export", 460.0, |ui| {
            ui.add_enabled_ui(self.job.is_none(), |ui| self.form(ui))
                .inner
        });
        if is_asked {
            let may_replace = matches!(self.error.take(), Some(ExportError::Exists));
            let (data, format) = (self.data.clone(), self.format);
            let write = move |mut file: &mut dyn std::io::Write| match data {
                Data::Array(data) => format.write(&data, &mut file),
                Data::Table(csv) => file.write_all(csv.as_bytes()),
            };
            self.job = Some(export(
                &cx.sessions.wake,
                write,
                self.path.trim(),
                may_replace,
            ));
        }
        // A failure must not go unseen.
        !is_dismissed || self.job.is_some()
    }

    /// Whether the user asked to write.
    fn form(&mut self, ui: &mut Ui) -> bool {
        let before = self.path.clone();
        if let Data::Array(_) = self.data {
            ui.horizontal(|ui| {
                for (format, name) in ExportFormat::ALL.into_iter().zip(["NumPy (.npy)", "CSV"]) {
                    if ui.radio_value(&mut self.format, format, name).clicked() {
                        let path = Path::new(&self.path).with_extension(format.name());
                        self.path = path.display().to_string();
                    }
                }
            });
        }
        let field = widgets::path_field(ui, "File to write", &mut self.path, "", Browse::Save);
        if self.path != before {
            let is_named = |it: &ExportFormat| self.path.trim().ends_with(it.name());
            self.format = ExportFormat::ALL
                .into_iter()
                .find(is_named)
                .unwrap_or(self.format);
            self.error = None;
        }
        if let Some(error) = &self.error {
            widgets::banner(ui, Severity::Warning, &error.to_string(), "");
        }
        let verb = match self.error {
            Some(ExportError::Exists) => "Replace",
            _ => "Save",
        };
        let is_asked = dialog_buttons(ui, |ui| confirm_or_cancel(ui, verb, true));
        (is_asked || widgets::submitted(&field)) && !self.path.trim().is_empty()
    }
}
