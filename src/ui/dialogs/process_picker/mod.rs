//! The dialog that picks the processes to attach to.

mod choice;
mod jobs;
mod rows;

use egui::{Align, Context, Key, Modifiers, RichText, Ui, vec2};

use self::choice::Choice;
use self::rows::Processes;
use crate::engine::jobs::JobList;
use crate::engine::machine::{ProcessList, Refreshed};
use crate::model::{JobRequest, JobTarget, Machine, ProcessInfo};
use crate::ui::feature::Cx;
use crate::ui::theme::{ROW_HEIGHT, palette};
use crate::ui::widgets::cells::{line_from_right, text_cell};
use crate::ui::widgets::table::{Group, Table};
use crate::ui::widgets::{self, Icon, Severity};

/// Empty where the dialog was dismissed.
pub type Picked = Vec<ProcessInfo>;

pub struct ProcessPicker {
    list: ProcessList,
    /// `None` for a configuration with a machine of its own, which is to get a session.
    jobs: Option<JobList>,
    /// A whole job, picked in place of processes.
    job: Option<JobTarget>,
    choice: Choice,
    /// From `--attach PID`. The list only gives its name.
    given_pid: Option<u32>,
    table: Table,
    /// Whether to bring the cursor into view.
    follow_cursor: bool,
}

impl ProcessPicker {
    /// Given a pid, or a name that one process has now or later, it picks by itself.
    pub fn new(mut list: ProcessList, mut jobs: Option<JobList>, given: Option<&str>) -> Self {
        let mut choice = Choice::default();
        let given = given.map(str::trim).filter(|given| !given.is_empty());
        let given_pid = given.and_then(|given| given.parse().ok());
        if let (Some(name), None) = (given, given_pid) {
            name.clone_into(&mut choice.query);
            list.wait_for(name);
        }
        jobs.iter_mut()
            .filter(|_| given.is_none())
            .for_each(JobList::refresh);
        Self {
            list,
            jobs,
            job: None,
            choice,
            given_pid,
            table: Table::default(),
            follow_cursor: false,
        }
    }

    /// Takes in a fresh list. Apart from [`Self::show`], since a wait goes on in a hidden window.
    pub fn poll(&mut self) -> Option<Picked> {
        self.jobs.iter_mut().for_each(JobList::poll);
        let is_first = self.list.processes.is_none();
        let refreshed = self.list.poll()?;
        if let Some(pid) = self.given_pid {
            // One that is not listed is tried too, and the refusal says why.
            let unlisted = ProcessInfo {
                pid,
                name: "Process".into(),
                ..ProcessInfo::default()
            };
            let listed = self.list.all().iter().find(|process| process.pid == pid);
            return Some(vec![listed.cloned().unwrap_or(unlisted)]);
        }
        match refreshed {
            Refreshed::Found(found) if found.len() == 1 => return Some(found),
            Refreshed::List if !is_first => self.choice.arrange(self.list.all()),
            _ => self.choice.search(self.list.all()),
        }
        None
    }

    /// `attached` are the pids that already have a session.
    pub fn show(&mut self, ctx: &Context, cx: &Cx, attached: &[u32]) -> Option<Picked> {
        // The first list, a moment away, may settle the choice: the dialog would only flash.
        let is_given = self.given_pid.is_some() || self.list.awaited().is_some();
        let is_pending = self.list.processes.is_none() && self.list.error.is_none();
        if is_given && is_pending && self.list.machine == Machine::Local {
            return None;
        }
        let title = format!("Attach to a process on {}", self.list.machine.label());
        let (picked, dismissed) = widgets::dialog(ctx, &title, 940.0, |ui| {
            let height =
                (ctx.content_rect().height() - 280.0).clamp(4.0 * ROW_HEIGHT, 18.0 * ROW_HEIGHT);
            self.sort(ui);
            let entered = self.keys(ui, (height / ROW_HEIGHT) as usize);
            self.search(ui);
            self.notices(ui);
            let top = ui.cursor().top();
            self.job = (self.jobs.as_ref()).and_then(|it| jobs::show(ui, it, &self.choice.query));
            let height = (height - (ui.cursor().top() - top)).max(4.0 * ROW_HEIGHT);
            let size = vec2(ui.available_width(), height + ROW_HEIGHT);
            let opened = ui.allocate_ui(size, |ui| {
                ui.set_min_size(size);
                self.rows(ui, cx, attached)
            });
            ui.add(egui::Separator::default().spacing(1.0));
            let confirmed = self.footer(ui);
            let chosen = self.choice.chosen(self.list.all());
            let is_done = (entered || opened.inner || confirmed) && !chosen.is_empty();
            is_done.then(|| chosen.into_iter().cloned().collect())
        });
        if let Some(job) = self.job.take() {
            cx.push(crate::engine::Command::ReadJob(JobRequest::of(job)));
            return Some(Vec::new());
        }
        picked.or(dismissed.then(Vec::new))
    }

    /// Read before the search field, which keeps the focus. Returns whether Enter was pressed.
    fn keys(&mut self, ui: &Ui, page: usize) -> bool {
        // Enter in a dialog above this one must not attach.
        if !ui.memory(|memory| memory.allows_interaction(ui.layer_id())) {
            return false;
        }
        let take =
            |modifiers, key| ui.input_mut(|input| input.count_and_consume_key(modifiers, key));
        let all = self.list.all();
        for modifiers in [Modifiers::SHIFT, Modifiers::NONE] {
            let down = take(modifiers, Key::ArrowDown) + page * take(modifiers, Key::PageDown);
            let up = take(modifiers, Key::ArrowUp) + page * take(modifiers, Key::PageUp);
            if down + up > 0 {
                let row = self
                    .choice
                    .row(all)
                    .map_or(0, |row| (row + down).saturating_sub(up));
                self.choice.go_to(row, modifiers.shift, all);
                self.follow_cursor = true;
            }
        }
        if let (1.., Some(pid)) = (take(Modifiers::COMMAND, Key::Space), self.choice.cursor) {
            self.choice.toggle(pid);
        }
        // After Tab, Enter belongs to the button or row that has the focus.
        let is_typing =
            ui.ctx().text_edit_focused() || ui.memory(|memory| memory.focused().is_none());
        is_typing && take(Modifiers::NONE, Key::Enter) > 0
    }

    fn search(&mut self, ui: &mut Ui) {
        line_from_right(ui, |ui| {
            if widgets::icon_button(ui, Icon::RefreshCw, "Refresh the processes").clicked() {
                self.list.refresh();
                self.jobs.iter_mut().for_each(JobList::refresh);
            }
            let name = self.choice.query.trim();
            // Until the list has come, a running process could pass for a new one.
            let is_listed = self.list.processes.is_some();
            let can_wait = is_listed && !name.is_empty() && self.list.awaited() != Some(name);
            let wait =
                |ui: &mut Ui| widgets::text_button(ui, Icon::Hourglass, "Wait for this name");
            let wait = ui.add_enabled(can_wait, wait);
            let wait =
                wait.on_hover_text("Attach to the next process of this name, as soon as it starts");
            if wait
                .on_disabled_hover_text("Type a program's name first")
                .clicked()
            {
                self.list.wait_for(name);
            }
            let field =
                widgets::search_field(ui, "Search by name, user or pid", &mut self.choice.query);
            if ui.memory(|memory| memory.focused().is_none()) {
                field.request_focus();
            }
            if field.changed() {
                self.choice.search(self.list.all());
                self.follow_cursor = true;
            }
        });
    }

    fn notices(&mut self, ui: &mut Ui) {
        if let Some(error) = &self.list.error {
            widgets::banner(ui, Severity::Error, "The processes cannot be listed", error);
        }
        if let Some(name) = self.list.awaited() {
            let title = format!("Waiting for \"{name}\"");
            let detail = "Start it now. Warpscope attaches as soon as it appears.";
            let stop = |ui: &mut Ui| ui.button("Stop waiting").clicked();
            if widgets::banner_with(ui, Severity::Info, &title, detail, stop) {
                self.list.stop_waiting();
            }
        }
    }

    /// Returns whether a row was double-clicked.
    fn rows(&mut self, ui: &mut Ui, cx: &Cx, attached: &[u32]) -> bool {
        let all = self.list.all();
        if self.choice.shown.is_empty() {
            let text = match self.list.processes {
                None if self.list.error.is_some() => "Refresh to try again.",
                None => "Reading the processes…",
                Some(_) if self.list.awaited().is_some() => "No process matches yet.",
                Some(_) => "No process matches. If it has not started yet, wait for its name.",
            };
            widgets::empty_state(ui, Icon::Search, text);
            return false;
        }
        if std::mem::take(&mut self.follow_cursor) {
            let row = self.choice.row(all).unwrap_or(0);
            self.table.reveal = Some(self.choice.shown[row]);
        }
        let mut rows = Processes {
            all,
            choice: &self.choice,
            attached,
            palette: palette(ui),
            ticked: None,
        };
        let matching = vec![Group::of(self.choice.shown.iter().copied())];
        let order = self.table.order.clone();
        let shown = self.table.show(ui, cx, "processes", &mut rows, matching);
        let (ticked, modifiers) = (rows.ticked, ui.input(|input| input.modifiers));
        let mut is_opened = false;
        for (row, response) in shown {
            let (pid, is_ticked) = (all[row].pid, ticked == Some(row));
            if is_ticked || (response.clicked() && modifiers.command) {
                self.choice.toggle(pid);
            }
            if (is_ticked || response.clicked())
                && let Some(place) = self.choice.shown.iter().position(|&it| it == row)
            {
                self.choice.go_to(place, modifiers.shift, all);
            }
            if response.double_clicked() && modifiers.is_none() {
                (self.choice.ticked, is_opened) = ([pid].into(), true);
            }
            response.on_hover_ui(|ui| _ = ui.label(rows::command(&all[row])));
        }
        if self.table.order != order {
            self.choice.arrange(all);
            self.follow_cursor = true;
        }
        is_opened
    }

    /// Puts the choice in the table's order, for the keys.
    fn sort(&mut self, ui: &Ui) {
        let mut shown = std::mem::take(&mut self.choice.shown);
        let rows = Processes {
            all: self.list.all(),
            choice: &self.choice,
            attached: &[],
            palette: palette(ui),
            ticked: None,
        };
        self.table.sort(&rows, &mut shown);
        self.choice.shown = shown;
    }

    /// Returns whether Attach was clicked.
    fn footer(&mut self, ui: &mut Ui) -> bool {
        let all = self.list.all();
        widgets::dialog_buttons(ui, |ui| {
            let count = self.choice.chosen(all).len();
            let label = match count {
                0 | 1 => "Attach".to_owned(),
                _ => format!("Attach to {count}"),
            };
            let is_confirmed = widgets::confirm_or_cancel(ui, &label, count > 0);
            let job = self.choice.job(all);
            let rank = all.iter().find(|it| job.contains(&it.pid));
            if let Some(rank) = rank.filter(|_| job.len() > 1 && self.jobs.is_some()) {
                let button = widgets::text_button(ui, Icon::Network, "Read the whole job");
                if button
                    .on_hover_text("See where all of its ranks are. They run on.")
                    .clicked()
                {
                    self.job = Some(JobTarget::Launcher(rank.parent));
                }
            }
            if job.len() > 1 && job != self.choice.ticked {
                let label = format!("Select all {} ranks", job.len());
                if widgets::text_button(ui, Icon::ListChecks, &label).clicked() {
                    self.choice.ticked = job;
                }
            }
            let cuda = all.iter().filter(|process| process.cuda).count();
            let hint = "Ctrl+Space or Shift+arrows select several";
            let summary = match self.list.processes {
                Some(_) => format!("{} processes, {cuda} with CUDA  ·  {hint}", all.len()),
                None => String::new(),
            };
            text_cell(
                ui,
                f32::INFINITY,
                Align::Min,
                RichText::new(summary).color(palette(ui).dim),
            );
            is_confirmed
        })
    }
}
