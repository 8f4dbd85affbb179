//! The panels that show a stopped program's state, its breakpoints, and the debugger's console.

use egui::Ui;

use super::console::ConsolePanel;
use super::registers::RegistersPanel;
use super::sass::DisassemblyPanel;
use super::stack::StackPanel;
use super::variables::{VariablesPanel, WatchPanel};
use crate::engine::{Edit, Phase, Session};
use crate::model::{Breakpoint, Trigger, View};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::dialogs::breakpoint::BreakpointDialog;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::panel::Panel;
use crate::ui::widgets::{self, Icon};

#[derive(Default)]
pub struct StateFeature {
    stack: StackPanel,
    variables: VariablesPanel,
    watch: WatchPanel,
    registers: RegistersPanel,
    disassembly: DisassemblyPanel,
    console: ConsolePanel,
    dialog: Option<BreakpointDialog>,
}

impl Feature for StateFeature {
    fn act(&mut self, action: &Action, world: &mut World) {
        let breakpoints = world.sessions.breakpoints();
        let mut open = |trigger: Trigger| {
            let existing = breakpoints.find(&trigger).map(|(_, it)| it.clone());
            self.dialog = Some(BreakpointDialog::new(trigger, existing));
        };
        let enable_all = |enabled| {
            let all = breakpoints.all().iter();
            let all = all.map(|(_, it)| Breakpoint {
                enabled,
                ..it.clone()
            });
            world.actions.push(Edit::SetAllBreakpoints(all.collect()));
        };
        match action {
            Action::EditBreakpoint(trigger) => open(trigger.clone()),
            Action::Edit(Edit::AddWatch(_)) => world.dock.reveal(Panel::Watch),
            Action::Command(command) => match command {
                Command::NewFunctionBreakpoint => open(Trigger::Function(String::new())),
                Command::NewWatchpoint => open(Trigger::Watch(String::new())),
                Command::EnableBreakpoints => enable_all(true),
                Command::DisableBreakpoints => enable_all(false),
                Command::RemoveBreakpoints => {
                    world.actions.push(Edit::SetAllBreakpoints(Vec::new()))
                }
                Command::ToggleHex => world.sessions.hex ^= true,
                _ => {}
            },
            _ => {}
        }
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        match panel {
            Panel::Stack => self.stack.show(ui, cx),
            Panel::Variables => self.variables.show(ui, cx),
            Panel::Watch => self.watch.show(ui, cx),
            Panel::Registers => self.registers.show(ui, cx),
            Panel::Disassembly => self.disassembly.show(ui, cx),
            Panel::Breakpoints => super::breakpoints::show(ui, cx),
            Panel::Console => self.console.show(ui, cx),
            _ => {}
        }
    }

    fn dialogs(&mut self, ctx: &egui::Context, cx: &Cx) {
        self.dialog.take_if(|dialog| dialog.show(ctx, cx));
    }
}

/// The session and its view; or `None`, with the panel saying when `contents` will be there.
pub fn stopped<'a>(
    ui: &mut Ui,
    cx: &Cx<'a>,
    icon: Icon,
    contents: &str,
) -> Option<(&'a Session, &'a View)> {
    let found = cx
        .session()
        .and_then(|session| Some((session, session.last_view()?)));
    if found.is_none() {
        let text = match cx.session().map(Session::phase) {
            Some(Phase::Running) => {
                format!("The program is running. Pause it (F6) to see {contents}.")
            }
            _ => format!("When the program stops, this shows {contents}."),
        };
        widgets::empty_state(ui, icon, &text);
    }
    found
}
