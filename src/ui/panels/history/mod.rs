//! The History panel: what a thread did from the kernel's entry, to step through in either direction.

mod origins;
mod steps;

use std::rc::Rc;

use egui::{Align, Frame, Layout, Margin, RichText, Ui, vec2};

use self::origins::Origins;
use self::steps::Unit;
use crate::diagnosis::retrace::History;
use crate::engine::history::HistoryReader;
use crate::engine::{Event, Session, SessionId, Sessions};
use crate::model::{Dim3, Focus, GpuThread};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::panel::Panel;
use crate::ui::panels::empty;
use crate::ui::past::Past;
use crate::ui::theme::{CONTROL_HEIGHT, GAP};
use crate::ui::widgets::{self, Icon, IconButton, Severity};

#[derive(Default)]
pub struct HistoryPanel {
    reader: HistoryReader,
    /// The stop and the focus that the rest is about.
    subject: Option<(SessionId, u64, Focus)>,
    /// In place of the focused thread.
    chosen: Option<GpuThread>,
    /// They wait for the history.
    moves: Vec<Move>,
    unit: Unit,
    /// Until then, code without lines is stepped by instruction.
    has_chosen_unit: bool,
    /// The block and the thread, while they are being typed.
    typed: Option<[String; 2]>,
    /// The thread, the unit and the row that were last scrolled to, and the height of the list.
    followed: Option<(GpuThread, Unit, usize, f32)>,
    origins: Option<Origins>,
}

#[derive(Clone, Copy)]
enum Move {
    To(usize),
    /// To the fault, or else to the end.
    ToEnd,
    Back,
    Forward,
}

impl HistoryPanel {
    /// Where the faulting warp has gone there is no focus, and the diagnosis names the thread.
    fn thread(&self, sessions: &Sessions) -> Option<GpuThread> {
        let session = sessions.active()?;
        let blamed = || {
            let report = sessions
                .diagnosis(session.id)?
                .report
                .as_ref()?
                .as_ref()
                .ok()?;
            report.finding.as_ref()?.thread()
        };
        (self.chosen.or(session.view()?.focus.gpu())).or_else(blamed)
    }

    fn read(&mut self, sessions: &Sessions) -> Option<Result<Rc<History>, String>> {
        let thread = self.thread(sessions)?;
        let outcome = self.reader.read(sessions, sessions.active()?, thread)?;
        if let (Ok(history), false) = (&outcome, self.has_chosen_unit) {
            self.unit = match history.visits().iter().any(|it| it.line.is_some()) {
                true => Unit::Line,
                false => Unit::Instruction,
            };
        }
        Some(outcome)
    }

    fn toolbar(&mut self, ui: &mut Ui, cx: &Cx, thread: GpuThread) {
        ui.spacing_mut().item_spacing.x = 2.0;
        let mut first = IconButton::new(Icon::ArrowUpToLine, "Go to the kernel's entry");
        first = first.enabled(cx.past.is_none_or(|past| past.step > 0));
        if ui.add(first).clicked() {
            cx.push(Action::ShowHistory(thread, Some(0)));
        }
        for (icon, command) in [
            (Icon::ArrowUp, Command::HistoryBack),
            (Icon::ArrowDown, Command::HistoryForward),
            (Icon::ArrowDownToLine, Command::HistoryLeave),
        ] {
            let (label, is_possible) = (
                command.label(),
                command == Command::HistoryBack || cx.past.is_some(),
            );
            let button = IconButton::new(icon, &label).shortcut(command.keys(ui));
            if ui.add(button.enabled(is_possible)).clicked() {
                cx.push(command);
            }
        }
        let mut by_instruction = self.unit == Unit::Instruction;
        ui.add_space(GAP);
        let toggle =
            widgets::icon_toggle(ui, Icon::Braces, "Step by instruction", &mut by_instruction);
        self.has_chosen_unit |= toggle.changed();
        self.unit = if by_instruction {
            Unit::Instruction
        } else {
            Unit::Line
        };
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            self.fields(ui, cx, thread)
        });
    }

    /// Unlike the focus, these take a thread that is not on the GPU.
    fn fields(&mut self, ui: &mut Ui, cx: &Cx, thread: GpuThread) {
        let short = |it: Dim3| format!("{},{},{}", it.x, it.y, it.z).replace(",0,0", "");
        let mut texts = (self.typed.take()).unwrap_or([short(thread.block), short(thread.thread)]);
        let size = vec2(
            (ui.available_width() / 2.0 - 4.0).clamp(36.0, 130.0),
            CONTROL_HEIGHT,
        );
        let (mut is_typing, mut is_submitted) = (false, false);
        for (name, text) in ["block", "thread"].iter().zip(&mut texts).rev() {
            let edit = egui::TextEdit::singleline(text).prefix(RichText::new(*name).small().weak());
            let label = format!("History's {name}");
            let field = ui
                .allocate_ui(size, |ui| widgets::add_field(ui, &label, edit))
                .inner;
            is_typing |= field.has_focus() || field.lost_focus();
            is_submitted |= widgets::submitted(&field);
            field.on_hover_text("Any thread of the grid, also one that has finished");
        }
        if is_submitted {
            cx.push(match texts.each_ref().map(|text| text.parse::<Dim3>()) {
                [Ok(block), Ok(own)] => Action::ShowHistory(
                    GpuThread {
                        block,
                        thread: own,
                        ..thread
                    },
                    None,
                ),
                [Err(error), _] | [_, Err(error)] => {
                    Action::Notify(Severity::Warning, error.to_string())
                }
            });
        } else if is_typing {
            self.typed = Some(texts);
        }
    }

    fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let contents = "what the focused GPU thread has done, step by step";
        let Some((session, _)) = empty::stopped(ui, cx, Icon::History, contents) else {
            return;
        };
        let Some(thread) = self.thread(cx.sessions) else {
            let text = format!("Focus a GPU thread to see {contents}.");
            return widgets::empty_state(ui, Icon::History, &text);
        };
        ui.spacing_mut().item_spacing.y = 0.0;
        widgets::toolbar(ui, |ui| self.toolbar(ui, cx, thread));
        match self.read(cx.sessions) {
            None => widgets::empty_state(ui, Icon::History, &format!("Retracing {thread}…")),
            Some(Err(cause)) => widgets::empty_state(ui, Icon::History, &cause),
            Some(Ok(history)) => self.body(ui, cx, session, &history),
        }
    }

    fn body(&mut self, ui: &mut Ui, cx: &Cx, session: &Session, history: &Rc<History>) {
        let past = cx.past.filter(|past| Rc::ptr_eq(&past.history, history));
        let footer = egui::Panel::bottom("history footer").resizable(false);
        let frame = Frame::new().inner_margin(Margin::symmetric(GAP as i8, 5));
        footer.frame(frame).show(ui, |ui| {
            if let Some(past) = past {
                self.origins.take_if(|known| !known.is_of(past, self.unit));
                let origins = self
                    .origins
                    .get_or_insert_with(|| Origins::of(past, self.unit));
                origins.show(ui, cx, past);
            }
            let text = format!("Recomputed, not recorded. {}", history.ending);
            let label = egui::Label::new(RichText::new(text).small().weak());
            ui.add(if past.is_some() {
                label.truncate()
            } else {
                label.wrap()
            });
        });
        let step = past.map(|past| past.step);
        let row = self.unit.row_of(history, step.unwrap_or(end_of(history)));
        // The foot has its height only a frame after its step, and could cover the row.
        let followed = Some((history.thread, self.unit, row, ui.available_height()));
        let reveal = (std::mem::replace(&mut self.followed, followed) != followed).then_some(row);
        steps::show(ui, cx, session, history, self.unit, step, reveal);
    }
}

fn end_of(history: &History) -> usize {
    history.fault.unwrap_or(history.len().saturating_sub(1))
}

impl Feature for HistoryPanel {
    fn update(&mut self, world: &mut World) {
        let session = world.sessions().active();
        let subject = session.and_then(|it| Some((it.id, it.epoch()?, it.view()?.focus)));
        let before = std::mem::replace(&mut self.subject, subject);
        if before != subject {
            (self.chosen, self.origins, self.followed, world.past) = (None, None, None, None);
            self.moves.clear();
            if before.map(|it| (it.0, it.1)) != subject.map(|it| (it.0, it.1)) {
                self.reader = HistoryReader::default();
            }
        }
        if self.moves.is_empty() {
            return;
        }
        let Some(outcome) = self.read(world.sessions()) else {
            return;
        };
        let moves = std::mem::take(&mut self.moves);
        let Some(history) = outcome.ok().filter(|history| !history.is_empty()) else {
            return;
        };
        let from = world
            .past
            .take()
            .filter(|past| Rc::ptr_eq(&past.history, &history));
        let go = |from: Option<usize>, next| match (next, from) {
            (Move::To(step), _) => Some(step.min(history.len() - 1)),
            (Move::ToEnd, _) | (Move::Back, None) => Some(end_of(&history)),
            (Move::Back, Some(step)) => Some(self.unit.before(&history, step).unwrap_or(step)),
            // Past the end lies the stop itself.
            (Move::Forward, step) => self.unit.after(&history, step?),
        };
        let step = moves.into_iter().fold(from.map(|past| past.step), go);
        world.past = step.map(|step| Past::new(history, step));
    }

    fn act(&mut self, action: &Action, world: &mut World) {
        self.moves.push(match *action {
            Action::ShowHistory(thread, step) => {
                // Another thread's registers must not stay while this one's are on their way.
                world.past.take_if(|past| past.history.thread != thread);
                self.chosen = Some(thread);
                step.map_or(Move::ToEnd, Move::To)
            }
            Action::Command(Command::HistoryBack) => Move::Back,
            Action::Command(Command::HistoryForward) => Move::Forward,
            Action::Command(Command::HistoryLeave) => {
                (self.chosen, world.past) = (None, None);
                return self.moves.clear();
            }
            Action::Event(Event::Stopped(id)) => {
                let session = world.sessions().get(id);
                if session.is_some_and(|it| world.engine.demo.is_recorded_crash(&it.plan)) {
                    world.dock.reveal(Panel::History);
                }
                return;
            }
            _ => return,
        });
        world.dock.reveal(Panel::History);
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        if panel == Panel::History {
            self.show(ui, cx);
        }
    }

    fn can_run(&self, command: Command, sessions: &Sessions) -> Option<bool> {
        use Command::{HistoryBack, HistoryForward, HistoryLeave};
        matches!(command, HistoryBack | HistoryForward | HistoryLeave)
            .then(|| self.thread(sessions).is_some())
    }
}
