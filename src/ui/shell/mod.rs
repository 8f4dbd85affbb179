//! The window's frame around the panels, and the commands that belong to no feature.

mod configuration_list;
mod focus_bar;
mod notices;
mod open_form;
mod recents;
mod settings;
mod start_page;
mod status_bar;
mod toolbar;

use egui::{Frame, Margin, Theme, Ui};

use self::focus_bar::FocusBar;
use self::notices::Notices;
use self::open_form::OpenForm;
use self::settings::Settings;
use super::action::Action;
use super::command::Command;
use super::dock::Dock;
use super::feature::{Cx, Slot, World};
use super::panel::Panel;
use super::theme::{self, BAR_HEIGHT, GAP};
use super::widgets::{self, Severity};
use crate::engine::project::ProjectAction;
use crate::engine::runs::RunKind;
use crate::engine::{self, Event, Kind, Session, SessionAction};
use crate::model::Motion;

const TOOLBAR_HEIGHT: f32 = 40.0;
const ZOOM_STEP: f32 = 0.1;

#[derive(Default)]
pub struct Shell {
    settings: Settings,
    focus_bar: FocusBar,
    notices: Notices,
    open_form: OpenForm,
    is_asking_to_open: bool,
    has_left_start_page: bool,
    shows_dump: bool,
    title: String,
}

impl Shell {
    pub fn update(&mut self, world: &mut World) {
        self.settings.keep(world);
        world.dock.fit(world.ctx.content_rect().size());
        let is_dump = world.sessions().active().and_then(Session::kind) == Some(Kind::Dump);
        if std::mem::replace(&mut self.shows_dump, is_dump) != is_dump {
            world.dock.hide_terminal(is_dump);
        }
    }

    pub fn set_title(&mut self, world: &World) {
        let title = status_bar::window_title(world.sessions());
        if title != self.title {
            self.title.clone_from(&title);
            world
                .ctx
                .send_viewport_cmd(egui::ViewportCommand::Title(title));
        }
    }

    pub fn show(&mut self, ui: &mut Ui, dock: &mut Dock, cx: &Cx) {
        let palette = theme::palette(ui);
        let bar = Frame::new()
            .fill(palette.bar)
            .inner_margin(Margin::symmetric(GAP as i8, 0));
        let mut is_one_line = true;
        let top = egui::Panel::top("toolbar").frame(bar).resizable(false);
        let height = TOOLBAR_HEIGHT - if dock.is_small { GAP } else { 0.0 };
        top.exact_size(height).show(ui, |ui| {
            ui.horizontal_centered(|ui| {
                toolbar::show(ui, cx);
                is_one_line = self.focus_bar.fits(ui);
                if is_one_line {
                    self.focus_bar.show(ui, cx, true);
                }
            });
        });
        if !is_one_line {
            let second = egui::Panel::top("focus bar").frame(bar).resizable(false);
            second.exact_size(TOOLBAR_HEIGHT - GAP).show(ui, |ui| {
                ui.horizontal_centered(|ui| self.focus_bar.show(ui, cx, false));
            });
        }
        let bottom = egui::Panel::bottom("status").frame(bar).resizable(false);
        bottom
            .exact_size(BAR_HEIGHT)
            .show(ui, |ui| status_bar::show(ui, cx));
        let centre = egui::CentralPanel::no_frame().frame(Frame::new().fill(palette.panel));
        centre.show(ui, |ui| {
            let spacing = std::mem::take(&mut ui.spacing_mut().item_spacing.y);
            cx.slot(ui, Slot::WindowBanner);
            ui.spacing_mut().item_spacing.y = spacing;
            match self.has_left_start_page {
                true => dock.show(ui, cx),
                false => start_page::show(ui, &mut self.open_form, cx),
            }
        });
        if self.is_asking_to_open {
            let form = |ui: &mut Ui| self.open_form.show(ui, cx);
            let (opened, dismissed) = widgets::dialog(ui, "Open", 520.0, form);
            self.is_asking_to_open = !opened && !dismissed;
        }
        self.notices.show(ui);
    }

    pub fn act(&mut self, action: &Action, world: &mut World) {
        match action {
            Action::Command(command) => self.run(*command, world),
            Action::Engine(command) => world.engine.send(command.clone()),
            Action::Event(event) => self.follow(event, world),
            Action::Notify(severity, text) => self.notices.add(*severity, text),
            Action::Close(panel) => world.dock.close(*panel),
            Action::Show(panel) => self.reveal(*panel, world),
            _ => {}
        }
    }

    fn reveal(&mut self, panel: Panel, world: &mut World) {
        self.has_left_start_page = true;
        world.dock.reveal(panel);
    }

    fn follow(&mut self, event: &Event, world: &mut World) {
        let panel = match event {
            Event::Info(text) => return self.notices.add(Severity::Info, text),
            Event::Warning(text) => return self.notices.add(Severity::Warning, text),
            Event::Error(text) => return self.notices.add(Severity::Error, text),
            Event::FolderChosen => Panel::Files,
            Event::Started(_) => Panel::Stack,
            Event::TasksFailed { has_problems: true } | Event::Sanitized { has_findings: true } => {
                Panel::Problems
            }
            Event::TasksStarted | Event::TasksFailed { .. } => Panel::Tasks,
            Event::Built => Panel::Terminal,
            Event::JobChosen => Panel::Job,
            // A build that is over must not hide the program's last words.
            Event::Ended(id)
                if world.dock.in_front_of(Panel::Terminal) == Some(Panel::Tasks)
                    && world.sessions().get(*id).and_then(Session::kind)
                        == Some(Kind::Launched) =>
            {
                Panel::Terminal
            }
            Event::TriageListed(_) => Panel::Dumps,
            _ => return,
        };
        self.reveal(panel, world);
    }

    fn run(&mut self, command: Command, world: &mut World) {
        let World { ctx, actions, .. } = world;
        let resume = |motion| actions.push(SessionAction::Resume(motion));
        let to_all = |action| actions.push(engine::Command::AllSessions(action));
        let zoom = |factor: f32| ctx.set_zoom_factor(factor.clamp(0.5, 3.0));
        let session = world.engine.sessions().active();
        let frame = session.and_then(Session::view).map_or(0, |it| it.selected);
        match command {
            Command::Open => self.is_asking_to_open = self.has_left_start_page,
            Command::Attach => actions.push(engine::Command::Attach(None)),
            Command::OpenDumps => actions.push(Action::Show(Panel::Dumps)),
            Command::Quit => ctx.send_viewport_cmd(egui::ViewportCommand::Close),
            Command::Pause => actions.push(SessionAction::Pause),
            Command::Start if session.is_some_and(Session::is_live) => resume(Motion::Continue),
            Command::Start | Command::StartAnother => actions.push(engine::Command::Start),
            Command::Restart => actions.push(engine::Command::Restart),
            Command::Stop => actions.push(engine::Command::Stop),
            Command::StepOver => resume(Motion::Over),
            Command::StepInto => resume(Motion::Into),
            Command::StepOut => resume(Motion::Out),
            Command::StepInstruction => resume(Motion::Instruction),
            Command::ContinueAll => to_all(SessionAction::Resume(Motion::Continue)),
            Command::PauseAll => to_all(SessionAction::Pause),
            Command::CatchDump => actions.push(engine::Command::Run(RunKind::CatchDump)),
            Command::Build => actions.push(ProjectAction::Build),
            Command::RunTask => actions.push(ProjectAction::PickTask),
            Command::CancelTask => actions.push(ProjectAction::Cancel),
            Command::FrameUp => actions.push(SessionAction::SelectFrame(frame + 1)),
            Command::FrameDown => actions.push(SessionAction::SelectFrame(frame.saturating_sub(1))),
            Command::EditFocus => self.focus_bar.take_keyboard(),
            Command::ToggleTheme => ctx.set_theme(match ctx.theme() {
                Theme::Dark => Theme::Light,
                Theme::Light => Theme::Dark,
            }),
            Command::ZoomIn => zoom(ctx.zoom_factor() + ZOOM_STEP),
            Command::ZoomOut => zoom(ctx.zoom_factor() - ZOOM_STEP),
            Command::ZoomReset => zoom(1.0),
            Command::ResetLayout => world.dock.reset(),
            Command::Demo => actions.push(engine::Command::Demo),
            Command::Doctor => actions.push(Action::Show(Panel::Doctor)),
            Command::Devices => actions.push(Action::Show(Panel::Devices)),
            Command::Show(panel) => {
                world.dock.enter(panel);
                actions.push(Action::Show(panel));
            }
            _ => {}
        }
    }
}
