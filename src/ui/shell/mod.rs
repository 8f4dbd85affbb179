//! The window's frame around the panels, and the commands that belong to no feature.

mod demo;
mod focus_bar;
mod notices;
mod open_form;
mod start_page;
mod starter;
mod status_bar;
mod toolbar;

use egui::{Frame, Margin, Theme, Ui};

use self::demo::Demo;
use self::focus_bar::FocusBar;
use self::notices::Notices;
use self::open_form::OpenForm;
use self::starter::Starter;
use super::action::Action;
use super::command::Command;
use super::dock::Dock;
use super::feature::{Cx, Slot, World};
use super::layout::Layout;
use super::panel::Panel;
use super::theme::{self, BAR_HEIGHT, GAP};
use super::widgets::{self, Severity};
use crate::engine::{Change, Options, SessionAction};
use crate::model::Motion;

const TOOLBAR_HEIGHT: f32 = 40.0;
const ZOOM_STEP: f32 = 0.1;

pub struct Shell {
    starter: Starter,
    demo: Demo,
    focus_bar: FocusBar,
    notices: Notices,
    open_form: OpenForm,
    is_asking_to_open: bool,
    shows_start_page: bool,
    title: String,
}

impl Shell {
    pub fn new(options: Options, world: &World) -> Self {
        Self {
            shows_start_page: true,
            starter: Starter::new(options, world),
            demo: Demo::default(),
            focus_bar: FocusBar::default(),
            notices: Notices::default(),
            open_form: OpenForm::default(),
            is_asking_to_open: false,
            title: String::new(),
        }
    }

    pub fn update(&mut self, world: &mut World, is_loading: bool) {
        self.starter.update(world, is_loading);
        self.demo.update(world, self.shows_start_page);
        let title = status_bar::window_title(&world.sessions);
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
        top.exact_size(TOOLBAR_HEIGHT).show(ui, |ui| {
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
            notices::session_banners(ui, cx);
            self.demo.banner(ui, cx);
            cx.slot(ui, Slot::WindowBanner);
            ui.spacing_mut().item_spacing.y = spacing;
            match self.shows_start_page {
                true => start_page::show(ui, &mut self.open_form, &mut self.demo, cx),
                false => dock.show(ui, cx),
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
        self.starter.act(action, world);
        let World { sessions, dock, .. } = world;
        match action {
            Action::Command(command) => self.run(*command, world),
            Action::Session(action) => {
                if let Some(id) = sessions.active().map(|session| session.id) {
                    sessions.act(id, action.clone());
                }
            }
            Action::SessionOf(id, action) => sessions.act(*id, action.clone()),
            Action::Activate(id) => sessions.activate(*id),
            Action::Dismiss(id) => sessions.dismiss(*id),
            Action::Edit(edit) => sessions.edit(edit.clone()),
            Action::Changed(Change::Note(note)) => self.notices.add(Severity::Warning, note),
            // A session that the user is reading keeps the panels.
            Action::Changed(Change::Stopped(id))
                if sessions.active().is_none_or(|it| it.last_view().is_none()) =>
            {
                sessions.activate(*id);
            }
            Action::Notify(severity, text) => self.notices.add(*severity, text),
            Action::Close(panel) => dock.close(*panel),
            Action::Show(panel) => {
                self.shows_start_page = false;
                dock.reveal(*panel);
            }
            Action::OpenFolder(folder) => {
                self.shows_start_page = false;
                sessions.sources.set_folder(Some(folder));
                dock.reveal(Panel::Files);
            }
            _ => {}
        }
        self.shows_start_page &= world.sessions.all().is_empty();
    }

    fn run(&mut self, command: Command, world: &mut World) {
        let World { ctx, actions, .. } = world;
        let resume = |motion| actions.push(SessionAction::Resume(motion));
        let zoom = |factor: f32| ctx.set_zoom_factor(factor.clamp(0.5, 3.0));
        let view = world.sessions.active().and_then(|session| session.view());
        let frame = view.map_or(0, |view| view.selected);
        match command {
            Command::Open => self.is_asking_to_open = !self.shows_start_page,
            Command::Quit => ctx.send_viewport_cmd(egui::ViewportCommand::Close),
            Command::Pause => actions.push(SessionAction::Pause),
            Command::Stop => actions.push(SessionAction::End),
            Command::StepOver => resume(Motion::Over),
            Command::StepInto => resume(Motion::Into),
            Command::StepOut => resume(Motion::Out),
            Command::StepInstruction => resume(Motion::Instruction),
            Command::ContinueAll | Command::PauseAll => {
                let action = match command {
                    Command::PauseAll => SessionAction::Pause,
                    _ => SessionAction::Resume(Motion::Continue),
                };
                for session in world.sessions.all() {
                    actions.push(Action::SessionOf(session.id, action.clone()));
                }
            }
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
            Command::ResetLayout => world.dock = Dock::new(&Layout::default()),
            Command::Demo => self.demo.open_dump(&world.sessions),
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
