//! What the tree, the table and the map show alike.

use egui::{Color32, RichText, Ui};

use crate::diagnosis::job::{Input, Member, Picture, Standing, frame_label};
use crate::ui::theme::{Palette, palette};
use crate::ui::widgets::{Severity, shorten};

const FRAMES_SHOWN: usize = 24;
const WIDEST_FRAME: usize = 110;

pub fn severity(picture: &Picture, index: usize) -> Severity {
    let group = &picture.groups[index];
    let first = &picture.members[group.members[0]].report;
    match group.standing {
        Standing::Missing | Standing::Faulted => Severity::Error,
        Standing::Pending => Severity::Info,
        Standing::Read if first.is_file() && first.gpu().is_some_and(|it| it.is_waiting) => {
            Severity::Warning
        }
        Standing::Read if first.is_file() || Some(index) == picture.usual => Severity::Info,
        _ => Severity::Warning,
    }
}

/// The usual group is calm, so that the others stand out.
pub fn color(picture: &Picture, index: usize, p: &Palette) -> Color32 {
    match picture.groups[index].standing {
        Standing::Missing | Standing::Faulted => p.error,
        Standing::Pending => p.control,
        Standing::NodeFailed | Standing::Failed => p.dim,
        _ if Some(index) == picture.usual => p.panel.lerp_to_gamma(p.accent, 0.4),
        _ if index == 0 => p.warning,
        _ => p.category(index),
    }
}

/// What a click on it does, if anything.
pub fn action(member: &Member) -> Option<String> {
    let name = member.name_and_host();
    match member.report.kind {
        Input::Dump => Some(format!("Open {name}")),
        Input::Process => (member.report.process.pid > 0).then(|| format!("Attach to {name}")),
        Input::Record { .. } => None,
    }
}

pub fn tooltip(ui: &mut Ui, picture: &Picture, member: &Member) {
    let report = &member.report;
    ui.strong(member.name_and_host());
    ui.label(
        report
            .error()
            .unwrap_or(&picture.groups[member.group].title),
    );
    let frames = report
        .stack
        .iter()
        .take(FRAMES_SHOWN)
        .map(|it| shorten(&frame_label(it), WIDEST_FRAME));
    let more = (report.stack.len() > FRAMES_SHOWN).then(|| "…".to_owned());
    let gpu = report.gpu().map(|it| it.text.trim_end().to_owned());
    let lines = Vec::from_iter(frames.chain(more).chain(gpu));
    if !lines.is_empty() {
        ui.monospace(lines.join("\n"));
    }
    report.remarks().for_each(|it| drop(ui.label(it)));
    let hint = match (report.is_file(), action(member)) {
        (true, _) => &report.input,
        (false, Some(_)) => "A click attaches a debugger, which stops this rank.",
        (false, None) => return,
    };
    ui.label(RichText::new(hint).color(palette(ui).dim));
}
