//! The dialog that creates, changes and deletes configurations.

mod form;

use egui::{Align, Context, Layout, ScrollArea, Ui, vec2};

use self::form::Form;
use crate::engine::Event;
use crate::engine::project::{Folder, ProjectAction};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::theme::{GAP, palette};
use crate::ui::widgets::{
    Icon, Row, Severity, banner, confirm_or_cancel, dialog, dialog_buttons, primary_button,
    section_header,
};
use crate::workspace::{Draft, Kind, Project};

const LIST_WIDTH: f32 = 200.0;

#[derive(Default)]
pub struct ConfigurationsDialog(Option<Editor>);

impl Feature for ConfigurationsDialog {
    fn act(&mut self, action: &Action, world: &mut World) {
        self.0 = match action {
            Action::Command(Command::EditConfigurations) => Editor::open(world.engine.folder()),
            Action::Event(Event::FolderChosen) => None,
            _ => return,
        };
    }

    fn dialogs(&mut self, ctx: &Context, cx: &Cx) {
        self.0.take_if(|editor| !editor.show(ctx, cx));
    }
}

struct Editor {
    form: Form,
    /// Of the configuration in the form. `None` for a new one.
    name: Option<String>,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Editing,
    ConfirmingDiscard,
    ConfirmingDelete,
    Writing,
    Failed(String),
}

impl Editor {
    fn open(folder: &Folder) -> Option<Self> {
        let project = folder.project()?;
        // A compound has no form, and its first member has.
        let member = folder.chosen().and_then(|it| it.members.first());
        let member = (project.configurations().iter()).find(|it| Some(&it.name) == member);
        let chosen = member.or(folder.chosen()).and_then(Draft::of);
        Some(Self::of(
            chosen.unwrap_or_else(|| Draft::template(Kind::Launch, project)),
        ))
    }

    fn of(draft: Draft) -> Self {
        Self {
            name: (!draft.is_new()).then(|| draft.name().to_owned()),
            form: Form::new(draft),
            state: State::Editing,
        }
    }

    /// Returns whether it stays open.
    fn show(&mut self, ctx: &Context, cx: &Cx) -> bool {
        let folder = cx.engine.folder();
        let Some(project) = folder.project() else {
            return false;
        };
        match folder
            .edit_result()
            .filter(|_| self.state == State::Writing)
        {
            Some(Ok(())) => return false,
            Some(Err(error)) => self.state = State::Failed(error.to_string()),
            None => {}
        }
        let (discarded, dismissed) = dialog(ctx, "Configurations", 840.0, |ui| {
            let height = (ctx.content_rect().height() - 220.0).clamp(120.0, 520.0);
            ui.horizontal_top(|ui| {
                let area = || ScrollArea::vertical().auto_shrink(false);
                let layout = Layout::top_down(Align::Min);
                ui.allocate_ui_with_layout(vec2(LIST_WIDTH, height), layout, |ui| {
                    area().id_salt("list").show(ui, |ui| self.list(ui, project));
                });
                ui.add_space(GAP);
                ui.allocate_ui_with_layout(vec2(ui.available_width(), height), layout, |ui| {
                    let area = area().id_salt(("form", &self.name));
                    area.show(ui, |ui| self.form.show(ui, project));
                });
            });
            if let State::Failed(error) = &self.state {
                banner(ui, Severity::Error, "Nothing was written", error);
            }
            dialog_buttons(ui, |ui| self.buttons(ui, project, cx))
        });
        if dismissed && self.form.is_changed() {
            self.state = State::ConfirmingDiscard;
            return true;
        }
        !dismissed && !discarded
    }

    fn list(&mut self, ui: &mut Ui, project: &Project) {
        let p = palette(ui);
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut next = None;
        // Leaving would lose what was typed.
        let rows = ui.add_enabled_ui(!self.form.is_changed(), |ui| {
            if !project.configurations().is_empty() {
                section_header(ui, "In launch.json");
            }
            for configuration in project.configurations() {
                let (name, kind) = (&configuration.name, configuration.kind);
                let row =
                    Row::new(name).selected(kind.is_some() && self.name.as_ref() == Some(name));
                let row = match kind {
                    Some(kind) => row.icon(icon_of(kind), p.dim),
                    None => row
                        .icon(Icon::Ban, p.faint)
                        .trailing(&configuration.debugger),
                };
                if ui
                    .add_enabled_ui(kind.is_some(), |ui| row.show(ui))
                    .inner
                    .response
                    .clicked()
                {
                    next = Draft::of(configuration);
                }
            }
            ui.add_space(GAP);
            section_header(ui, "New");
            for kind in Kind::ALL {
                let label = format!("New: {}", kind.name());
                let is_selected = self.name.is_none() && self.form.draft.kind == kind;
                let row = Row::new(&label).text(kind.name()).icon(Icon::Plus, p.dim);
                if row.selected(is_selected).show(ui).response.clicked() {
                    next = Some(Draft::template(kind, project));
                }
            }
        });
        rows.response.on_hover_text(match self.form.is_changed() {
            true => "Save or discard your changes first.",
            false => "Pick a configuration, or a template for a new one.",
        });
        if let Some(draft) = next {
            *self = Self::of(draft);
        }
    }

    /// Returns whether the user chose to discard the changes.
    fn buttons(&mut self, ui: &mut Ui, project: &Project, cx: &Cx) -> bool {
        let draft = &self.form.draft;
        let (question, yes) = match self.state {
            State::ConfirmingDiscard => ("Discard your changes?".to_owned(), "Discard"),
            State::ConfirmingDelete => (
                format!("Delete \"{}\" from launch.json?", draft.name()),
                "Delete it",
            ),
            _ => {
                let objection = draft.objection(project);
                let can_save = objection.is_none() && self.state != State::Writing;
                if confirm_or_cancel(ui, "Save", can_save) {
                    cx.push(ProjectAction::Save(draft.clone()));
                    self.state = State::Writing;
                }
                ui.colored_label(palette(ui).warning, objection.unwrap_or_default());
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    if !draft.is_new() && ui.button("Delete").clicked() {
                        self.state = State::ConfirmingDelete;
                    }
                });
                return false;
            }
        };
        let keep = primary_button(ui, "Keep editing").clicked();
        let agreed = ui.button(yes).clicked();
        ui.label(question);
        if keep {
            self.state = State::Editing;
        } else if agreed && self.state == State::ConfirmingDelete {
            cx.push(ProjectAction::Delete(draft.clone()));
            self.state = State::Writing;
        }
        agreed && self.state == State::ConfirmingDiscard
    }
}

fn icon_of(kind: Kind) -> Icon {
    match kind {
        Kind::Launch => Icon::Play,
        Kind::Attach => Icon::Plug,
        Kind::Server | Kind::Qnx => Icon::Server,
    }
}
