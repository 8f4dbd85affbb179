//! What opens over the window.

mod attach;
pub mod breakpoint;
mod palette;
mod process_picker;
pub mod run_to_thread;
mod ssh;

use super::feature::Feature;

/// Those that no panel owns.
pub fn all() -> Vec<Box<dyn Feature>> {
    vec![
        Box::new(ssh::SshDialog::default()),
        Box::new(attach::AttachDialog::default()),
        Box::new(palette::CommandPalette::default()),
    ]
}
