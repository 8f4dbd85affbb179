//! What a start asks before it goes on.

use egui::{Context, Frame, Label, RichText, ScrollArea, TextEdit, Ui};

use crate::engine::project::{ProjectAction, Prompt};
use crate::model::Severity;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, Feature};
use crate::ui::theme::{self, GAP, GAP_SMALL, RADIUS, palette};
use crate::ui::widgets::{
    self, Icon, Picked, Picker, PickerItem, cancel_button, card, confirm_or_cancel, dialog,
    dialog_buttons, focus, primary_button,
};
use crate::workspace::Question;

#[derive(Default)]
pub struct StartDialog(Option<PromptView>);

struct PromptView {
    prompt: Prompt,
    typed: String,
    picker: Option<Picker>,
    is_new: bool,
}

impl PromptView {
    fn of(prompt: &Prompt) -> Self {
        let item = |label: &String, is_default| PickerItem {
            label: label.clone(),
            trailing: if is_default { "default" } else { "" }.to_owned(),
            ..PickerItem::default()
        };
        let (mut typed, mut picker) = (String::new(), None);
        match prompt {
            Prompt::Tasks(labels) => {
                let items = labels.iter().map(|label| item(label, false));
                picker = Some(Picker::new("Run which task?", items.collect()));
            }
            Prompt::Question(it) if it.choices.is_empty() => typed.clone_from(&it.suggestion),
            Prompt::Question(it) => {
                let items = choices(it).map(|(label, value)| item(label, *value == it.suggestion));
                picker = Some(Picker::new(&it.prompt, items.collect()));
            }
            _ => {}
        }
        Self {
            prompt: prompt.clone(),
            typed,
            picker,
            is_new: true,
        }
    }
}

/// The suggested one first, so that Enter takes it.
fn choices(question: &Question) -> impl Iterator<Item = &(String, String)> {
    let those = |suggested| {
        let all = question.choices.iter();
        all.filter(move |(_, value)| (*value == question.suggestion) == suggested)
    };
    those(true).chain(those(false))
}

impl Feature for StartDialog {
    fn dialogs(&mut self, ctx: &Context, cx: &Cx) {
        let Some(prompt) = cx.engine.launcher.prompt() else {
            return self.0 = None;
        };
        self.0.take_if(|view| view.prompt != *prompt);
        let view = self.0.get_or_insert_with(|| PromptView::of(prompt));
        let picked = view.picker.as_mut().and_then(|picker| picker.show(ctx));
        let (action, dismissed) = match (prompt, picked) {
            (_, Some(Picked::Dismissed)) => (None, true),
            (Prompt::Tasks(labels), Some(Picked::Item(index))) => (
                labels.get(index).cloned().map(ProjectAction::RunTask),
                false,
            ),
            (Prompt::Question(question), Some(Picked::Item(index))) => {
                let value = choices(question).nth(index).map(|(_, value)| value.clone());
                (value.map(ProjectAction::Answer), false)
            }
            (Prompt::Question(question), _) if question.choices.is_empty() => {
                dialog(ctx, "A value is needed", 480.0, |ui| {
                    ask(ui, question, view)
                })
            }
            (Prompt::Question(_) | Prompt::Tasks(_), _) => (None, false),
            (Prompt::Trust(commands), _) => dialog(ctx, "Trust this folder?", 620.0, |ui| {
                trust(ui, cx, commands)
            }),
            (Prompt::TaskFailed(cause), _) => {
                dialog(ctx, "The program was not built", 520.0, |ui| {
                    failure(ui, cx, cause)
                })
            }
            (Prompt::Offers, _) => dialog(ctx, "Set up debugging", 520.0, |ui| offers(ui, cx)),
        };
        view.is_new = false;
        if let Some(action) = action.or(dismissed.then_some(ProjectAction::Dismiss)) {
            cx.push(action);
        }
    }
}

fn ask(ui: &mut Ui, question: &Question, view: &mut PromptView) -> Option<ProjectAction> {
    ui.label(&question.prompt);
    let field = match question.secret {
        true => {
            let field = TextEdit::singleline(&mut view.typed).password(true);
            ui.add(field.desired_width(f32::INFINITY))
                .accessible_name("Value")
        }
        false => widgets::code_field(ui, "Value", &mut view.typed, ""),
    };
    if view.is_new || ui.is_sizing_pass() {
        field.request_focus();
    }
    if !question.every_time {
        ui.weak(format!(
            "Remembered for this folder as ${{{}}}.",
            question.key
        ));
    }
    let confirmed = dialog_buttons(ui, |ui| confirm_or_cancel(ui, "Use this value", true));
    (confirmed || widgets::submitted(&field)).then(|| ProjectAction::Answer(view.typed.clone()))
}

fn trust(ui: &mut Ui, cx: &Cx, commands: &[(String, String)]) -> Option<ProjectAction> {
    let folder = cx.engine.folder().project()?.folder().display();
    ui.label(format!(
        "The files in {folder} ask to run this, with your rights:"
    ));
    let height = ui.ctx().content_rect().height() * 0.55;
    ScrollArea::vertical().max_height(height).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = GAP_SMALL;
        for (caption, command) in commands {
            ui.label(RichText::new(caption).small().weak());
            code_block(ui, command);
            ui.add_space(GAP_SMALL);
        }
    });
    ui.weak("Your answer is remembered, and covers whatever this folder runs later.");
    dialog_buttons(ui, |ui| {
        let trusted = primary_button(ui, "Trust and run").clicked();
        // Enter does not trust: the user should have read the commands.
        focus::take_if_loose(&cancel_button(ui));
        trusted.then_some(ProjectAction::Trust)
    })
}

fn code_block(ui: &mut Ui, text: &str) {
    let p = palette(ui);
    let frame = Frame::new().fill(p.sunken).stroke((1.0, p.border));
    frame
        .corner_radius(RADIUS)
        .inner_margin(GAP)
        .show(ui, |ui| {
            ui.take_available_width();
            ui.add(Label::new(RichText::new(text).font(theme::mono_font())).wrap());
        });
}

fn failure(ui: &mut Ui, cx: &Cx, cause: &str) -> Option<ProjectAction> {
    ui.label(cause);
    let mut errors = cx
        .engine
        .launcher
        .tasks
        .problems()
        .iter()
        .filter(|p| p.severity == Severity::Error);
    if let Some(first) = errors.next() {
        let place = first.place.iter().map(|place| format!("{place}: "));
        code_block(ui, &(place.collect::<String>() + &first.message));
    }
    ui.weak("A program from an earlier build may not match your sources.");
    dialog_buttons(ui, |ui| {
        let decline = primary_button(ui, "Don't debug");
        focus::take_if_loose(&decline);
        if decline.clicked() {
            ui.close();
        }
        ui.button("Debug anyway")
            .clicked()
            .then_some(ProjectAction::StartAnyway)
    })
}

fn offers(ui: &mut Ui, cx: &Cx) -> Option<ProjectAction> {
    ui.label(match cx.engine.folder().offers() {
        [] => "This folder has no configuration, and no CMakeLists.txt, Makefile, program or .cu file with a main function.",
        _ => "This folder has no configuration yet. The one that you choose is written to its .vscode folder.",
    });
    let mut accepted = None;
    for offer in cx.engine.folder().offers() {
        card(ui, |ui| {
            let button = widgets::text_button(ui, Icon::Play, &offer.name);
            focus::take_if_loose(&button);
            if button.clicked() {
                accepted = Some(ProjectAction::Accept(offer.clone()));
            }
            ui.weak(&offer.explanation);
        });
    }
    dialog_buttons(ui, |ui| {
        cancel_button(ui);
        let own = ui.button("Write my own…");
        focus::take_if_loose(&own);
        if own.clicked() {
            cx.push(Command::EditConfigurations);
            ui.close();
        }
    });
    accepted
}
