use std::io;

/// Why a machine cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("Cancelled.")]
    Cancelled,
    #[error(transparent)]
    Io(#[from] io::Error),
}
