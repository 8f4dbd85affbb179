//! Opens the process picker when an attach needs a process, and gives the engine the answer.

use super::process_picker::{Picked, ProcessPicker};
use crate::engine::jobs::JobList;
use crate::engine::machine::{Connector, ProcessList};
use crate::engine::{Command, Event};
use crate::model::Plan;
use crate::ui::action::{Action, Actions};
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::panel::Panel;

#[derive(Default)]
pub struct AttachDialog {
    /// With the plan that the picked processes complete.
    picker: Option<(ProcessPicker, Box<Plan>)>,
}

impl AttachDialog {
    fn finish_picking(&mut self, picked: Picked, actions: &Actions) {
        if let Some((_, plan)) = self.picker.take().filter(|_| !picked.is_empty()) {
            let are_ranks = picked.len() > 1;
            actions.push(Command::AttachTo(plan, picked));
            if are_ranks {
                actions.push(Action::Show(Panel::Ranks));
            }
        }
    }
}

impl Feature for AttachDialog {
    fn update(&mut self, world: &mut World) {
        if let Some(picked) = self.picker.as_mut().and_then(|(picker, _)| picker.poll()) {
            self.finish_picking(picked, &world.actions);
        }
    }

    fn act(&mut self, action: &Action, world: &mut World) {
        if let Action::Event(Event::PickProcess(plan, query)) = action {
            let sessions = world.sessions();
            let connector = Connector::of(&plan.machine, sessions);
            let jobs = JobList::new(connector.clone(), sessions.wake.clone());
            let jobs = (connector.machine == sessions.machine).then_some(jobs);
            let list = ProcessList::start(connector, sessions.wake.clone());
            self.picker = Some((
                ProcessPicker::new(list, jobs, query.as_deref()),
                plan.clone(),
            ));
        }
    }

    fn dialogs(&mut self, ctx: &egui::Context, cx: &Cx) {
        let Some((picker, plan)) = &mut self.picker else {
            return;
        };
        let debugged = (cx.sessions).debugged_on(cx.sessions.machine_for(&plan.machine));
        if let Some(picked) = picker.show(ctx, cx, &Vec::from_iter(debugged.map(|(pid, _)| pid))) {
            self.finish_picking(picked, cx.actions);
        }
    }
}
