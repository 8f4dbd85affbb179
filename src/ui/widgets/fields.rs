//! One-line text fields. `label` is the accessible name and is not drawn.
//! Each takes the width that is available: to narrow one, put it in `ui.allocate_ui`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use egui::{Key, Margin, Response, RichText, TextEdit, Ui, vec2};

use super::cells::line_from_right;
use super::{Icon, IconButton};
use crate::ui::theme::{self, CONTROL_HEIGHT, GAP_SMALL, palette};

fn field<'t>(text: &'t mut String, hint: &str) -> TextEdit<'t> {
    TextEdit::singleline(text)
        .hint_text(hint.to_owned())
        .margin(Margin::symmetric(6, 3))
        .min_size(vec2(0.0, CONTROL_HEIGHT))
        .align(egui::Align2::LEFT_CENTER)
        .desired_width(f32::INFINITY)
}

/// egui draws a hint as weak text, which could pass for something typed.
pub fn add_field(ui: &mut Ui, label: &str, field: TextEdit) -> Response {
    let faint = palette(ui).faint;
    let weak = ui.visuals_mut().weak_text_color.replace(faint);
    let response = ui.add(field);
    ui.visuals_mut().weak_text_color = weak;
    response.accessible_name(label)
}

pub fn text_field(ui: &mut Ui, label: &str, text: &mut String, hint: &str) -> Response {
    add_field(ui, label, field(text, hint))
}

/// A [`text_field`] in the monospace font, for an expression or a command.
pub fn code_field(ui: &mut Ui, label: &str, text: &mut String, hint: &str) -> Response {
    let field = field(text, hint).font(theme::mono_font());
    add_field(ui, label, field)
}

/// A [`text_field`] with a magnifier, and its label as the hint.
pub fn search_field(ui: &mut Ui, label: &str, text: &mut String) -> Response {
    let magnifier = RichText::new(Icon::Search.unicode())
        .font(theme::icon_font(13.0))
        .color(palette(ui).faint);
    let field = field(text, label).prefix(magnifier);
    add_field(ui, label, field)
}

/// Whether Enter was just pressed in this field.
pub fn submitted(field: &Response) -> bool {
    field.lost_focus() && field.ctx.input(|input| input.key_pressed(Key::Enter))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Browse {
    File,
    Folder,
    /// A file to write.
    Save,
}

/// Set once the system's dialog has closed. Without a desktop portal it closes at once, empty.
type Choice = Arc<OnceLock<Option<PathBuf>>>;

/// A [`text_field`] and a button, "Browse for LABEL", that fills it from the system's dialog.
pub fn path_field(
    ui: &mut Ui,
    label: &str,
    text: &mut String,
    hint: &str,
    browse: Browse,
) -> Response {
    let id = ui.make_persistent_id(("browse", label));
    let pending = ui.data(|data| data.get_temp::<Choice>(id));
    let chosen = pending.as_ref().and_then(|choice| choice.get().cloned());
    if chosen.is_some() {
        ui.data_mut(|data| data.remove::<Choice>(id));
    }
    let chosen = chosen.flatten();
    if let Some(path) = &chosen {
        *text = path.display().to_string();
    }

    let mut response = line_from_right(ui, |ui| {
        ui.spacing_mut().item_spacing.x = GAP_SMALL;
        let name = format!("Browse for {label}");
        let button = IconButton::new(Icon::FolderOpen, &name).enabled(pending.is_none());
        if ui.add(button).clicked() {
            let choice = ask_system(ui.ctx().clone(), label, text.as_str().into(), browse);
            ui.data_mut(|data| data.insert_temp(id, choice));
        }
        text_field(ui, label, text, hint)
    });
    if chosen.is_some() {
        response.mark_changed();
        response.request_focus();
    }
    response
}

fn ask_system(ctx: egui::Context, title: &str, typed: PathBuf, browse: Browse) -> Choice {
    let choice = Choice::default();
    let (answer, title) = (choice.clone(), title.to_owned());
    std::thread::spawn(move || {
        let mut dialog = rfd::FileDialog::new().set_title(title);
        if let Some(folder) = typed.ancestors().find(|path| Path::is_dir(path)) {
            dialog = dialog.set_directory(folder);
        }
        answer.get_or_init(|| match browse {
            Browse::File => dialog.pick_file(),
            Browse::Folder => dialog.pick_folder(),
            Browse::Save => dialog.save_file(),
        });
        ctx.request_repaint();
    });
    choice
}
