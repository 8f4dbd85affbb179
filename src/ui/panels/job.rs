//! All the ranks of a job, as last seen.

use egui::{Align, Layout, RichText, Ui};

use crate::diagnosis::job::Member;
use crate::engine::Command;
use crate::engine::jobs::JobReader;
use crate::model::{JobRequest, Target};
use crate::text::{counted, printable, thousands};
use crate::ui::feature::Cx;
use crate::ui::job_picture::PictureView;
use crate::ui::theme::{self, palette};
use crate::ui::widgets::cells::text_cell;
use crate::ui::widgets::{self, Icon, Severity};

const NARROWEST_WITH_LABELS: f32 = 560.0;

#[derive(Default)]
pub struct JobPanel {
    view: PictureView,
}

impl JobPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let job = &cx.engine.job;
        let picture = &job.state.picture;
        widgets::toolbar(ui, |ui| toolbar(ui, cx, job));
        if let Some(Err(error)) = &job.state.outcome {
            return widgets::padded(ui, |ui| {
                widgets::banner(ui, Severity::Error, "The job cannot be read", error)
            });
        }
        if picture.members.is_empty() {
            let text = match job.is_reading() {
                true => "Looking for the ranks…",
                false => {
                    "Choose a Slurm job, or the ranks of an mpirun or a torchrun, to see where all of them are."
                }
            };
            return widgets::empty_state(ui, Icon::Network, text);
        }
        let is_attached = |member: &Member| {
            let (report, plan) = (
                &member.report,
                cx.session().filter(|it| it.is_live()).map(|it| &it.plan),
            );
            plan.zip(report.host.as_ref()).is_some_and(|(plan, node)| {
                plan.target == Target::Attach(Some(report.process.pid))
                    && plan.machine == job.machine_of(node)
            })
        };
        if let Some(member) = self.view.show(ui, cx, "ranks", picture, &is_attached)
            && let report = &picture.members[member].report
            && let (Some(node), pid @ 1..) = (&report.host, report.process.pid)
        {
            cx.push(Command::AttachToRank(node.clone(), pid));
        }
    }
}

fn toolbar(ui: &mut Ui, cx: &Cx, job: &JobReader) {
    let button = match ui.available_width() < NARROWEST_WITH_LABELS {
        true => widgets::icon_button,
        false => widgets::text_button,
    };
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        if button(ui, Icon::ListChecks, "Choose a job").clicked() {
            cx.push(Command::Attach(None));
        }
        let Some(request) = &job.request else {
            return;
        };
        if job.is_reading() {
            if button(ui, Icon::Square, "Stop reading").clicked() {
                cx.push(Command::StopReadingJob);
            }
        } else {
            let mut again = |icon, label, hint, reads_gpus| {
                if button(ui, icon, label).on_hover_text(hint).clicked() {
                    cx.push(Command::ReadJob(JobRequest {
                        reads_gpus,
                        ..request.clone()
                    }));
                }
            };
            again(
                Icon::RefreshCw,
                "Read again",
                "Each rank's stack, and then its GPU through cuda-gdb",
                true,
            );
            if job
                .state
                .picture
                .members
                .iter()
                .any(|it| it.report.process.uses_gpu)
            {
                again(
                    Icon::Layers,
                    "Stacks only",
                    "Read again, and attach cuda-gdb to no rank",
                    false,
                );
            }
        }
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            ui.label(theme::strong(request.target.to_string()));
            text_cell(
                ui,
                f32::INFINITY,
                Align::Min,
                RichText::new(progress(job)).color(palette(ui).dim),
            );
        });
    });
}

fn progress(job: &JobReader) -> String {
    let (done, all) = job.state.nodes;
    let name = job
        .state
        .slurm
        .as_ref()
        .map(|it| format!("{}  ·  ", printable(&it.name)));
    let ranks = job
        .state
        .picture
        .members
        .iter()
        .filter(|it| it.report.process.pid > 0)
        .count();
    let (ranks, nodes) = (counted(ranks as u64, "rank"), counted(all as u64, "node"));
    name.unwrap_or_default()
        + &match job.is_reading() {
            _ if all == 0 => String::new(),
            true => format!("{ranks} so far, {} of {nodes} done", thousands(done as u64)),
            false => format!("{ranks} on {nodes}"),
        }
}
