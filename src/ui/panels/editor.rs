//! The source, the file tree, the program's terminal, and the pickers over the window.

use egui::Ui;

use super::source::SourcePanel;
use super::terminal::TerminalPanel;
use crate::engine::{Host, Options, Session, Sessions};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::dialogs::palette::Pickers;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::panel::Panel;
use crate::ui::widgets::FileTree;

#[derive(Default)]
pub struct EditorFeature {
    source: SourcePanel,
    tree: FileTree,
    terminal: TerminalPanel,
    pickers: Pickers,
    was_in_background: bool,
}

impl EditorFeature {
    pub fn new(_: &Options, _: &mut Sessions) -> Self {
        Self::default()
    }
}

impl Feature for EditorFeature {
    fn update(&mut self, world: &mut World) {
        // Files are added and removed while the user is in another window.
        let is_in_background = !world.ctx.input(|input| input.focused);
        if std::mem::replace(&mut self.was_in_background, is_in_background) && !is_in_background {
            world.sessions.sources.refresh();
        }
        self.source.update(world);
    }

    fn act(&mut self, action: &Action, world: &mut World) {
        self.source.act(action, world);
        if let Action::Command(command) = action {
            self.pickers.run(*command, world);
        }
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        match panel {
            Panel::Source => self.source.show(ui, cx),
            Panel::Files => super::files::show(ui, &mut self.tree, &mut self.source.tabs, cx),
            Panel::Terminal => self.terminal.show(ui, cx),
            _ => {}
        }
    }

    fn dialogs(&mut self, ctx: &egui::Context, cx: &Cx) {
        self.pickers.show(ctx, &mut self.source.tabs, cx);
    }

    fn can_run(&self, command: Command, sessions: &Sessions) -> Option<bool> {
        self.source.tabs.can_run(command, sessions)
    }
}

/// The machine that the active debugger's paths are on.
pub fn debuggers_host(sessions: &Sessions) -> Host {
    let info = sessions.active().and_then(Session::info);
    info.map_or_else(Host::local, |info| info.host.clone())
}
