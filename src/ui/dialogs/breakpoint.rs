//! The form for a breakpoint's condition, hit count and log message.

use egui::Ui;

use crate::engine::Edit;
use crate::model::{Breakpoint, Trigger};
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP_SMALL};
use crate::ui::widgets::{self, confirm_or_cancel, dialog_buttons};

pub struct BreakpointDialog {
    trigger: Trigger,
    /// The trigger that it had, if it existed.
    replaces: Option<Trigger>,
    condition: String,
    from_hit: String,
    log_message: String,
    problem: Option<&'static str>,
}

impl BreakpointDialog {
    pub fn new(trigger: Trigger, existing: Option<Breakpoint>) -> Self {
        let replaces = existing.as_ref().map(|it| it.trigger.clone());
        let start = existing.unwrap_or_else(|| Breakpoint::new(trigger));
        Self {
            trigger: start.trigger,
            replaces,
            condition: start.condition.unwrap_or_default(),
            from_hit: start
                .from_hit
                .map(|hit| hit.to_string())
                .unwrap_or_default(),
            log_message: start.log_message.unwrap_or_default(),
            problem: None,
        }
    }

    /// Returns whether it is finished.
    pub fn show(&mut self, ctx: &egui::Context, cx: &Cx) -> bool {
        let title = match &self.trigger {
            Trigger::Line(line) => format!("Breakpoint at {line}"),
            Trigger::Function(_) => "Function or kernel breakpoint".to_owned(),
            Trigger::Watch(_) => "Watchpoint".to_owned(),
        };
        let (wants_save, dismissed) = widgets::dialog(ctx, &title, 480.0, |ui| self.form(ui));
        if !wants_save {
            return dismissed;
        }
        match self.breakpoint() {
            Ok(breakpoint) => {
                if let Some(old) = self
                    .replaces
                    .take()
                    .filter(|old| *old != breakpoint.trigger)
                {
                    cx.push(Edit::RemoveBreakpoint(old));
                }
                cx.push(Edit::SetBreakpoint(breakpoint));
                true
            }
            Err(problem) => {
                self.problem = Some(problem);
                false
            }
        }
    }

    fn form(&mut self, ui: &mut Ui) -> bool {
        let palette = theme::palette(ui);
        let subject = match &mut self.trigger {
            Trigger::Line(_) => None,
            Trigger::Function(name) => Some(("Name", name, "multiply", "")),
            Trigger::Watch(expression) => {
                Some(("Expression", expression, "count", "Host memory only."))
            }
        };
        let fields = subject.into_iter().chain([
            (
                "Condition",
                &mut self.condition,
                "blockIdx.x == 3 && threadIdx.x == 5",
                "In a kernel, one that only names coordinates is several times faster.",
            ),
            (
                "Stop from hit",
                &mut self.from_hit,
                "1",
                "GPU threads that arrive together are one hit.",
            ),
            (
                "Log message",
                &mut self.log_message,
                "total is {total}",
                "Written to the console in place of stopping.",
            ),
        ]);
        let mut is_submitted = false;
        for (label, text, hint, help) in fields {
            widgets::section_header(ui, label);
            let field = widgets::code_field(ui, label, text, hint);
            is_submitted |= widgets::submitted(&field);
            if !help.is_empty() {
                ui.label(
                    egui::RichText::new(help)
                        .font(theme::small_font())
                        .color(palette.dim),
                );
            }
            ui.add_space(GAP_SMALL);
        }
        if let Some(problem) = self.problem {
            ui.colored_label(palette.error, problem);
        }
        dialog_buttons(ui, |ui| confirm_or_cancel(ui, "Save", true)) || is_submitted
    }

    fn breakpoint(&self) -> Result<Breakpoint, &'static str> {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let trigger = match &self.trigger {
            Trigger::Function(name) => Trigger::Function(given(name).ok_or("It needs a name.")?),
            Trigger::Watch(text) => Trigger::Watch(given(text).ok_or("It needs an expression.")?),
            line => line.clone(),
        };
        let from_hit = given(&self.from_hit).map(|text| -> Result<u32, &str> {
            let hit = text
                .trim_start_matches(['>', '=', ' '])
                .parse::<std::num::NonZeroU32>();
            let hit = hit.map_err(|_| "The hit is a whole number, from 1.")?.get();
            Ok(hit.saturating_add(u32::from(text.starts_with('>') && !text.starts_with(">="))))
        });
        Ok(Breakpoint {
            condition: given(&self.condition),
            from_hit: from_hit.transpose()?,
            log_message: given(&self.log_message),
            ..Breakpoint::new(trigger)
        })
    }
}
