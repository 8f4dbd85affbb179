//! The open folder in the window: its configurations, the questions of a start, tasks and problems.

mod chooser;
mod editor;
mod form;
mod problems;
mod prompts;
mod tasks;

pub use problems::ProblemClick;
pub use tasks::tasks_panel;

use crate::session::project::{ProjectAction, Workbench};

#[derive(Default)]
pub struct ProjectUi {
    editor: Option<editor::Editor>,
    prompt: Option<prompts::PromptView>,
    problems: problems::ProblemsView,
}

impl ProjectUi {
    pub fn edit_configurations(&mut self, workbench: &Workbench) {
        self.editor = editor::Editor::open(workbench);
    }

    pub fn dialogs(
        &mut self,
        ctx: &egui::Context,
        workbench: &Workbench,
        out: &mut Vec<ProjectAction>,
    ) {
        self.prompt_dialog(ctx, workbench, out);
        self.editor
            .take_if(|editor| !editor.show(ctx, workbench, out));
    }
}
