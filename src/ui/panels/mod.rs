//! A file or a folder for each panel, named as its tab is.

mod allocations;
mod breakpoints;
mod console;
mod devices;
mod doctor;
mod dumps;
mod empty;
mod files;
mod grid;
mod history;
mod job;
mod lanes;
mod memory;
mod memory_map;
mod problems;
mod ranks;
mod registers;
mod sass;
mod source;
mod stack;
mod tasks;
mod terminal;
mod threads;
mod timeline;
pub mod variables;
mod waits;
mod watch;
mod where_is_everyone;

use egui::Ui;

use super::feature::{Cx, Feature};
use super::panel::Panel;

pub fn all() -> Vec<Box<dyn Feature>> {
    vec![
        Box::new(problems::ProblemsPanel::default()),
        Box::new(dumps::DumpsPanel::default()),
        // Before those that follow its step.
        Box::new(history::HistoryPanel::default()),
        Box::new(devices::DevicesPanel::default()),
        Box::new(source::SourcePanel::default()),
        Box::new(breakpoints::BreakpointsPanel::default()),
        Box::new(variables::VariablesPanel::default()),
        Box::new(variables::last_seen::LastSeen::default()),
        Box::new(watch::WatchPanel::default()),
        Box::new(threads::ThreadPanels::default()),
        Box::new(memory::MemoryPanel::default()),
        Box::new(super::recorded::Pointers),
        plain(Panel::Allocations, allocations::AllocationsPanel::show),
        plain(Panel::Timeline, timeline::TimelinePanel::show),
        plain(Panel::Console, console::ConsolePanel::show),
        plain(Panel::Disassembly, sass::SassPanel::show),
        plain(Panel::MemoryMap, memory_map::show),
        plain(Panel::Doctor, doctor::show),
        plain(Panel::Job, job::JobPanel::show),
        plain(Panel::Ranks, ranks::RanksPanel::show),
        plain(Panel::Registers, registers::show),
        plain(Panel::Stack, stack::StackPanel::show),
        plain(Panel::Tasks, |(), ui, cx| tasks::show(ui, cx)),
        plain(Panel::Terminal, terminal::TerminalPanel::show),
        plain(Panel::Waits, |(), ui, cx| waits::show(ui, cx)),
    ]
}

/// A panel that only draws.
fn plain<T: Default + 'static>(panel: Panel, show: fn(&mut T, &mut Ui, &Cx)) -> Box<dyn Feature> {
    struct Plain<T>(Panel, T, fn(&mut T, &mut Ui, &Cx));
    impl<T> Feature for Plain<T> {
        fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
            if panel == self.0 {
                self.2(&mut self.1, ui, cx);
            }
        }
    }
    Box::new(Plain(panel, T::default(), show))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tabs_name_leads_to_its_code() {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/ui/panels");
        let mut lost = Vec::from(Panel::ALL);
        lost.retain(|panel| {
            let path = folder.join(panel.name().to_lowercase().replace(' ', "_"));
            !path.with_extension("rs").exists() && !path.join("mod.rs").exists()
        });
        assert_eq!(lost, []);
    }
}
