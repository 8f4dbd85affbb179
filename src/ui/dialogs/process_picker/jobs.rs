//! The user's Slurm jobs, above the processes.

use egui::{ScrollArea, Ui};

use crate::engine::jobs::JobList;
use crate::model::{JobId, JobTarget};
use crate::text::printable;
use crate::ui::theme::{ROW_HEIGHT, palette};
use crate::ui::widgets::{self, Icon, Row, Severity};

const ROWS_SHOWN: f32 = 4.5;

/// Those that have every word of `query`. Returns the one that was clicked.
pub fn show(ui: &mut Ui, list: &JobList, query: &str) -> Option<JobTarget> {
    let jobs = match &list.jobs {
        Ok(jobs) => jobs,
        Err(error) => {
            widgets::banner(
                ui,
                Severity::Warning,
                "Slurm's jobs cannot be listed",
                error,
            );
            return None;
        }
    };
    let query = query.to_lowercase();
    let labelled = jobs
        .iter()
        .map(|it| (it, format!("Job {} {}", it.id, printable(&it.name))));
    let shown = Vec::from_iter(labelled.filter(|(job, label)| {
        let text = format!("{label} {}", job.nodes).to_lowercase();
        query.split_whitespace().all(|word| text.contains(word))
    }));
    shown.first()?;
    widgets::section_header(ui, "Your Slurm jobs");
    let mut clicked = None;
    let area = ScrollArea::vertical()
        .id_salt("jobs")
        .max_height(ROWS_SHOWN * ROW_HEIGHT);
    area.show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        for (job, label) in &shown {
            let row = Row::new(label).icon(Icon::Network, palette(ui).accent);
            let response = row
                .detail(printable(&job.nodes))
                .trailing(&job.elapsed)
                .show(ui)
                .response;
            if response
                .on_hover_text("See where all of its ranks are. They run on.")
                .clicked()
            {
                clicked = Some(JobTarget::Slurm(JobId {
                    job: job.id.clone(),
                    step: None,
                }));
            }
        }
    });
    clicked
}
