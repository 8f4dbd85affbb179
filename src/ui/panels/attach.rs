//! The process picker, the table of ranks, the device inspector and the doctor's page.

use std::collections::HashMap;

use egui::Ui;

use super::devices::DevicesPanel;
use super::doctor::DoctorPanel;
use crate::engine::attach::{ProcessList, Reach};
use crate::engine::grid::Survey;
use crate::engine::{Options, Session, SessionId, Sessions};
use crate::model::{Children, Machine, Plan, ProcessInfo, Target, Variable};
use crate::ui::action::{Action, Actions};
use crate::ui::dialogs::process_picker::{Picked, ProcessPicker};
use crate::ui::feature::{Cx, Feature, Slot, World};
use crate::ui::panel::Panel;

pub struct AttachFeature {
    /// With the plan that the picked processes complete.
    picker: Option<(ProcessPicker, Box<Plan>)>,
    devices: DevicesPanel,
    doctor: DoctorPanel,
    /// Where each rank's GPU threads are.
    surveys: HashMap<SessionId, Survey>,
}

impl AttachFeature {
    pub fn new(_: &Options, sessions: &mut Sessions) -> Self {
        Self {
            picker: None,
            devices: DevicesPanel::new(sessions),
            doctor: DoctorPanel::default(),
            surveys: HashMap::new(),
        }
    }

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

impl Feature for AttachFeature {
    fn update(&mut self, world: &mut World) {
        if let Some(picked) = self.picker.as_mut().and_then(|(picker, _)| picker.poll()) {
            self.finish_picking(picked, &world.sessions, &world.actions);
        }
        self.doctor.apply_choice(&mut world.sessions);
    }

    fn act(&mut self, action: &Action, world: &mut World) {
        match action {
            Action::PickProcess(plan, query) => {
                let reach = Reach::of(&plan.machine, &world.sessions);
                let mut plan = plan.clone();
                plan.machine = reach.machine.clone();
                let list = ProcessList::start(reach, world.sessions.wake.clone());
                self.picker = Some((ProcessPicker::new(list, query.as_deref()), plan));
            }
            Action::InspectDevice(expression) => {
                self.devices.add_variable(expression);
                world.actions.push(Action::Show(Panel::Devices));
            }
            _ => {}
        }
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        match panel {
            Panel::Ranks => super::ranks::show(ui, &mut self.surveys, cx),
            Panel::Devices => self.devices.show(ui, cx),
            Panel::Doctor => self.doctor.show(ui, cx),
            _ => {}
        }
    }

    fn slot(&mut self, slot: &Slot, ui: &mut Ui, cx: &Cx) {
        if let Slot::VariableMenu(variable) = slot
            && let Some(expression) = variable.expression().filter(|_| is_device_prop(variable))
            && ui.button("Open in Devices").clicked()
        {
            cx.push(Action::InspectDevice(expression.to_owned()));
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

/// The struct itself, a reference or a pointer to it, but not a container of them.
fn is_device_prop(variable: &Variable) -> bool {
    let name = variable.type_name();
    let name = name
        .trim_start_matches("const ")
        .trim_start_matches("struct ");
    let is_array = matches!(variable.children, Children::Elements(_));
    name.split([' ', '*', '&']).next() == Some("cudaDeviceProp")
        && !is_array
        && !name.contains("**")
}
