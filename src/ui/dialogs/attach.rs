//! Attaches to the processes that the picker has picked.

use super::process_picker::{Picked, ProcessPicker};
use crate::engine::attach::{ProcessList, Reach};
use crate::engine::{Session, Sessions};
use crate::model::{Machine, Plan, ProcessInfo, Target};
use crate::ui::action::{Action, Actions};
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::panel::Panel;

#[derive(Default)]
pub struct AttachDialog {
    /// With the plan that the picked processes complete.
    picker: Option<(ProcessPicker, Box<Plan>)>,
}

impl AttachDialog {
    fn finish_picking(&mut self, picked: Picked, sessions: &Sessions, actions: &Actions) {
        let (Some((_, plan)), Picked::Processes(processes)) = (self.picker.take(), picked) else {
            return;
        };
        for process in &processes {
            let mut attached = attached_on(&plan.machine, sessions);
            actions.push(match attached.find(|(pid, _)| *pid == process.pid) {
                Some((_, session)) => Action::Activate(session.id),
                None => Action::Debug(Box::new(Plan {
                    name: session_name(process, &plan.machine),
                    target: Target::Attach(Some(process.pid)),
                    ..Plan::clone(&plan)
                })),
            });
        }
        if processes.len() > 1 {
            actions.push(Action::Show(Panel::Ranks));
        }
    }
}

impl Feature for AttachDialog {
    fn update(&mut self, world: &mut World) {
        if let Some(picked) = self.picker.as_mut().and_then(|(picker, _)| picker.poll()) {
            self.finish_picking(picked, &world.sessions, &world.actions);
        }
    }

    fn act(&mut self, action: &Action, world: &mut World) {
        if let Action::PickProcess(plan, query) = action {
            let reach = Reach::of(&plan.machine, &world.sessions);
            let mut plan = plan.clone();
            plan.machine = reach.machine.clone();
            let list = ProcessList::start(reach, world.sessions.wake.clone());
            self.picker = Some((ProcessPicker::new(list, query.as_deref()), plan));
        }
    }

    fn dialogs(&mut self, ctx: &egui::Context, cx: &Cx) {
        let Some((picker, plan)) = &mut self.picker else {
            return;
        };
        let attached = Vec::from_iter(attached_on(&plan.machine, cx.sessions).map(|(pid, _)| pid));
        if let Some(picked) = picker.show(ctx, &attached) {
            self.finish_picking(picked, cx.sessions, cx.actions);
        }
    }
}

/// The processes of a machine that a live session debugs.
fn attached_on<'a>(
    machine: &Machine,
    sessions: &'a Sessions,
) -> impl Iterator<Item = (u32, &'a Session)> {
    let there =
        (sessions.all().iter()).filter(move |it| it.is_live() && it.plan.machine == *machine);
    there.filter_map(|session| match session.plan.target {
        Target::Attach(pid) => Some((pid?, session)),
        Target::Launch => Some((session.pid()?, session)),
        Target::Dump(_) | Target::Server(_) => None,
    })
}

/// `Rank 3: python (4711 on node7)`
fn session_name(process: &ProcessInfo, machine: &Machine) -> String {
    let ProcessInfo { pid, rank, .. } = process;
    let rank = rank.map_or(String::new(), |rank| format!("Rank {rank}: "));
    let name = process.name.replace(char::is_control, " ");
    match machine {
        Machine::Local => format!("{rank}{name} ({pid})"),
        _ => format!("{rank}{name} ({pid} on {})", machine.label()),
    }
}
