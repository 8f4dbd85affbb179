//! The dialog for what OpenSSH asks.

use egui::{Context, Label, Margin, RichText, TextEdit, Ui};

use crate::model::{SshQuestion, SshQuestionKind};
use crate::ui::feature::{Cx, Feature};
use crate::ui::theme::{self, palette};
use crate::ui::widgets::{self, card, dialog, dialog_buttons, primary_button};

const WIDTH: f32 = 520.0;

#[derive(Default)]
pub struct SshDialog {
    shown: Option<u64>,
    typed: String,
}

impl SshDialog {
    fn secret(&mut self, ui: &mut Ui, question: &SshQuestion, is_new: bool) -> Option<String> {
        ui.label(&question.text);
        let field = TextEdit::singleline(&mut self.typed)
            .password(true)
            .margin(Margin::symmetric(6, 4))
            .desired_width(f32::INFINITY);
        let field = ui.add(field).accessible_name("Password or passphrase");
        // A dialog underneath would take a loose focus, and show what is typed.
        let is_entered = widgets::submitted(&field);
        if !is_entered && needs_focus(ui, is_new) {
            field.request_focus();
        }
        match question.is_retry {
            true => ui.colored_label(palette(ui).error, "That was not accepted. Try again."),
            false => ui.weak("It goes to ssh, and is not saved."),
        };
        let is_confirmed = buttons(ui, Some("Log in"), false) || is_entered;
        is_confirmed.then(|| std::mem::take(&mut self.typed))
    }
}

impl Feature for SshDialog {
    fn dialogs(&mut self, ctx: &Context, cx: &Cx) {
        let prompts = &cx.sessions.prompts;
        let question = prompts.question();
        let id = question.as_ref().map(|question| question.id);
        let is_new = std::mem::replace(&mut self.shown, id) != id;
        if is_new {
            self.typed.clear();
        }
        let Some(question) = question else { return };
        let title = match question.kind {
            SshQuestionKind::HostKey => "Trust this host key?".to_owned(),
            _ => format!("Log in to {}", question.host),
        };
        let (answer, is_dismissed) = dialog(ctx, &title, WIDTH, |ui| match question.kind {
            SshQuestionKind::Secret => self.secret(ui, &question, is_new),
            SshQuestionKind::HostKey => {
                host_key(ui, &question.text, is_new).then(|| "yes".to_owned())
            }
            SshQuestionKind::Confirm | SshQuestionKind::Notice => {
                ui.label(&question.text);
                let yes = (question.kind == SshQuestionKind::Confirm).then_some("Yes");
                let takes_focus = needs_focus(ui, is_new);
                buttons(ui, yes, takes_focus).then(|| "yes".to_owned())
            }
        });
        if answer.is_some() || is_dismissed {
            prompts.answer(question.id, answer);
            ctx.request_repaint();
        }
    }
}

/// Enter does not accept a key: the user should have looked at it.
fn host_key(ui: &mut Ui, text: &str, is_new: bool) -> bool {
    ui.label(
        "You have not connected to this machine before. Go on only if its administrator gives \
         the same fingerprint: ssh will then remember the key.",
    );
    // The buttons take the place of ssh's last line.
    let facts = text.lines().filter(|line| !line.contains("(yes/no"));
    let facts = RichText::new(facts.collect::<Vec<_>>().join("\n")).font(theme::mono_font());
    card(ui, |ui| ui.add(Label::new(facts).selectable(true)));
    let takes_focus = needs_focus(ui, is_new);
    buttons(ui, Some("Trust and connect"), takes_focus)
}

fn needs_focus(ui: &Ui, is_new: bool) -> bool {
    is_new || ui.is_sizing_pass() || ui.memory(|memory| memory.focused().is_none())
}

fn buttons(ui: &mut Ui, confirm: Option<&str>, takes_focus: bool) -> bool {
    dialog_buttons(ui, |ui| {
        let is_confirmed = confirm.is_some_and(|label| primary_button(ui, label).clicked());
        let cancel = widgets::cancel_button(ui);
        if takes_focus {
            cancel.request_focus();
        }
        is_confirmed
    })
}
