//! What opens over the window.

mod attach;
pub mod breakpoint;
mod configurations;
mod export;
mod palette;
mod process_picker;
pub mod run_to_thread;
mod sanitizer;
mod ssh;
mod start;

use super::feature::Feature;

/// Those that no panel owns.
pub fn all() -> Vec<Box<dyn Feature>> {
    vec![
        Box::new(start::StartDialog::default()),
        Box::new(configurations::ConfigurationsDialog::default()),
        Box::new(ssh::SshDialog::default()),
        Box::new(attach::AttachDialog::default()),
        Box::new(sanitizer::SanitizerDialog::default()),
        Box::new(export::ExportDialog::default()),
        Box::new(palette::CommandPalette::default()),
    ]
}
