//! The debugger's own command line, with history and completion.

use egui::text::{CCursor, CCursorRange};
use egui::{Color32, Key, Margin, Modifiers, RichText, TextEdit, Ui};

use crate::engine::{ConsoleKind, ConsoleLine, Session, SessionAction};
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP, Palette};
use crate::ui::widgets::{self, Icon, Log};

const SHOWN_COMPLETIONS: usize = 12;

#[derive(Default)]
pub struct ConsolePanel {
    typed: String,
    history: Vec<String>,
    /// How far back in the history the typed line is from.
    recalled: usize,
    /// The line for which Tab was pressed.
    completing: Option<String>,
    choices: Vec<String>,
}

impl ConsolePanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let Some(session) = cx.session() else {
            let text = "While you debug, this takes cuda-gdb's own commands.";
            return widgets::empty_state(ui, Icon::SquareTerminal, text);
        };
        let frame = egui::Frame::new().inner_margin(Margin::symmetric(GAP as i8, 4));
        let input = egui::Panel::bottom("console input")
            .frame(frame)
            .resizable(false);
        input.show(ui, |ui| {
            ui.add_enabled_ui(session.is_live(), |ui| self.input(ui, session, cx));
        });
        let lines = session.console().lines();
        let (palette, mut log) = (theme::palette(ui), Log::new(ui));
        for line in lines {
            log.measure(look(line.kind, palette).0, &line.text);
        }
        let styled = |ConsoleLine { kind, text }: &ConsoleLine| {
            let (prefix, color) = look(*kind, palette);
            (format!("{prefix}{text}"), color)
        };
        log.show(ui, "console", |visible| {
            lines.range(visible).map(styled).collect()
        });
    }

    fn input(&mut self, ui: &mut Ui, session: &Session, cx: &Cx) {
        let id = ui.make_persistent_id("command");
        let before = self.typed.clone();
        if ui.memory(|memory| memory.has_focus(id)) {
            self.take_keys(ui, id);
        }
        self.complete(session);
        if self.typed != before {
            let mut state = TextEdit::load_state(ui, id).unwrap_or_default();
            let end = CCursor::new(self.typed.chars().count());
            state.cursor.set_char_range(Some(CCursorRange::one(end)));
            state.store(ui, id);
        }
        if !self.choices.is_empty() {
            let choices = RichText::new(self.choices.join("   ")).font(theme::mono_font());
            ui.colored_label(theme::palette(ui).dim, choices);
        }
        let edit = TextEdit::singleline(&mut self.typed)
            .id(id)
            .font(theme::mono_font())
            .hint_text("A cuda-gdb command; Tab completes");
        let edit = edit
            .lock_focus(true)
            .desired_width(f32::INFINITY)
            .margin(Margin::symmetric(6, 3));
        let field = widgets::add_field(ui, "Debugger command", edit);
        if field.changed() {
            self.choices.clear();
        }
        if widgets::submitted(&field) {
            field.request_focus();
            self.submit(cx);
        }
    }

    fn take_keys(&mut self, ui: &Ui, id: egui::Id) {
        widgets::focus::keep_tab(ui, id);
        let pressed = |key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        if pressed(Key::Tab) {
            self.completing = Some(self.typed.clone());
        }
        let step = isize::from(pressed(Key::ArrowUp)) - isize::from(pressed(Key::ArrowDown));
        let recalled = self
            .recalled
            .saturating_add_signed(step)
            .min(self.history.len());
        if std::mem::replace(&mut self.recalled, recalled) != recalled {
            let line = self.history.get(self.history.len() - recalled);
            self.typed = line.cloned().unwrap_or_default();
        }
    }

    fn complete(&mut self, session: &Session) {
        self.completing
            .take_if(|line| *line != self.typed || session.view().is_none());
        let Some(fetched) = self
            .completing
            .as_ref()
            .map(|line| session.completions(line))
        else {
            return;
        };
        if fetched.is_stale {
            return;
        }
        self.completing = None;
        let matches = fetched.value.unwrap_or_default();
        if let Some(shared) = matches.iter().map(String::as_str).reduce(common_start) {
            self.typed = shared.to_owned();
        }
        let last_words = matches.iter().filter_map(|line| line.rsplit(' ').next());
        self.choices = last_words
            .take(SHOWN_COMPLETIONS)
            .map(str::to_owned)
            .collect();
        match matches.len() {
            1 => self.choices.clear(),
            ..=SHOWN_COMPLETIONS => {}
            _ => self.choices.push("…".into()),
        }
    }

    fn submit(&mut self, cx: &Cx) {
        let line = std::mem::take(&mut self.typed).trim().to_owned();
        (self.recalled, self.choices) = (0, Vec::new());
        if !line.is_empty() {
            self.history.retain(|old| *old != line);
            self.history.push(line.clone());
            cx.push(SessionAction::Console(line));
        }
    }
}

fn common_start<'a>(first: &'a str, second: &'a str) -> &'a str {
    let pairs = first
        .chars()
        .zip(second.chars())
        .take_while(|(a, b)| a == b);
    &first[..pairs.map(|(character, _)| character.len_utf8()).sum()]
}

fn look(kind: ConsoleKind, palette: &Palette) -> (&'static str, Color32) {
    match kind {
        ConsoleKind::User => ("> ", palette.accent),
        ConsoleKind::Debugger => ("", palette.text),
        ConsoleKind::Warning => ("", palette.warning),
        ConsoleKind::Error => ("", palette.error),
        ConsoleKind::Log => ("", palette.success),
        ConsoleKind::Protocol => ("", palette.faint),
    }
}
