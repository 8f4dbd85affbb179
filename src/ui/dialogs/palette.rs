//! The command palette.

use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::widgets::{Picked, Picker, PickerItem};

#[derive(Default)]
pub struct CommandPalette {
    is_open: bool,
    /// Made at its first drawing, when the other features can be asked what is possible.
    picker: Option<Picker>,
}

impl Feature for CommandPalette {
    fn act(&mut self, action: &Action, _: &mut World) {
        self.is_open |= matches!(action, Action::Command(Command::Palette));
    }

    fn dialogs(&mut self, ctx: &egui::Context, cx: &Cx) {
        if !self.is_open {
            return;
        }
        let commands = || Command::all().filter(|command| *command != Command::Palette);
        let item = |command: Command| PickerItem {
            label: command.label(),
            trailing: command.keys(ctx),
            disabled: !cx.can_run(command),
            ..PickerItem::default()
        };
        let new = || Picker::new("Run a command", commands().map(item).collect());
        let Some(picked) = self.picker.get_or_insert_with(new).show(ctx) else {
            return;
        };
        if let Picked::Item(index) = picked
            && let Some(command) = commands().nth(index)
        {
            cx.push(command);
        }
        *self = Self::default();
        ctx.request_repaint();
    }
}
