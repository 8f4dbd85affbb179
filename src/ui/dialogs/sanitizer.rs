//! Asks which of compute-sanitizer's tools to run.

use crate::diagnosis::Sanitizer;
use crate::engine;
use crate::engine::runs::RunKind;
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::widgets::{Picked, Picker, PickerItem};

#[derive(Default)]
pub struct SanitizerDialog(Option<Picker>);

impl Feature for SanitizerDialog {
    fn act(&mut self, action: &Action, _: &mut World) {
        if let Action::Command(Command::Sanitize) = action {
            let items = Sanitizer::ALL.map(|tool| PickerItem {
                label: tool.name().to_owned(),
                detail: tool.finds().to_owned(),
                ..PickerItem::default()
            });
            self.0 = Some(Picker::new("What to check", items.into()));
        }
    }

    fn dialogs(&mut self, ctx: &egui::Context, cx: &Cx) {
        let Some(picked) = self.0.as_mut().and_then(|picker| picker.show(ctx)) else {
            return;
        };
        self.0 = None;
        if let Picked::Item(index) = picked
            && let Some(&tool) = Sanitizer::ALL.get(index)
        {
            cx.push(engine::Command::Run(RunKind::Sanitize(tool)));
        }
    }
}
