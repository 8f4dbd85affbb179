//! What can go wrong between a request and its answer.

use crate::host::HostError;

/// For a panic.
pub const FAILED_INSIDE: &str = "Warpscope failed inside. Please report this.";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The debugger's own words, or ours for something that it cannot do.
    #[error("{0}")]
    Refused(String),
    #[error("the debugger's answer has no {0}")]
    Missing(&'static str),
    #[error("the debugger has ended")]
    Gone,
    #[error("The connection to the server was lost: it has ended, or the network dropped.")]
    ServerLost,
    /// The user pressed Stop or declined to log in. As text it would be shown as a failure.
    #[error("Cancelled.")]
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn refused(message: impl ToString) -> Self {
        Self::Refused(message.to_string())
    }

    /// Says what was being done: "Cannot open x: cause".
    pub fn during(self, attempt: impl std::fmt::Display) -> Self {
        match self {
            Self::Gone | Self::Cancelled => self,
            _ => Self::Refused(format!("{attempt}: {self}")),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::refused(error)
    }
}

impl From<HostError> for Error {
    fn from(error: HostError) -> Self {
        match error {
            HostError::Cancelled => Self::Cancelled,
            other => Self::refused(other),
        }
    }
}
