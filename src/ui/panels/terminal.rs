//! The Terminal panel: the active program's input and output.

use egui::Ui;

use crate::engine::{Kind, SessionId};
use crate::ui::feature::Cx;
use crate::ui::widgets::{self, Icon, TerminalView};

#[derive(Default)]
pub struct TerminalPanel {
    session: Option<SessionId>,
    view: TerminalView,
    /// The rows and columns that the program was last told.
    told: Option<(u16, u16)>,
}

impl TerminalPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let mut explain = |text| widgets::empty_state(ui, Icon::SquareTerminal, text);
        let session = match cx.session().map(|session| (session, session.kind())) {
            None => return explain("The program's output is shown here, and you can type to it."),
            Some((_, Some(Kind::Dump))) => return explain("A dump has no input or output."),
            Some((_, Some(Kind::Attached))) => {
                return explain("An attached program keeps the terminal that it was started in.");
            }
            Some((session, _)) => session,
        };
        if self.session != Some(session.id) {
            *self = Self::default();
            self.session = Some(session.id);
        }
        let terminal = session.info().and_then(|info| info.terminal.as_ref());
        let mut parser = session.screen();
        let typed = self.view.show(ui, &mut parser, terminal.is_some());
        let (rows, columns) = parser.screen().size();
        drop(parser);

        let Some(terminal) = terminal else { return };
        let size = (rows.get(), columns.get());
        if self.told.replace(size) != Some(size) {
            terminal.resize(size.0, size.1);
        }
        if !typed.is_empty() {
            terminal.write(&typed);
        }
    }
}
