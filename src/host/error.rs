use std::io;
use std::path::PathBuf;

/// Why a machine cannot be used. `detail` is what the tool that failed had to say.
#[derive(Clone, Debug, thiserror::Error)]
pub enum HostError {
    #[error("Cancelled.")]
    Cancelled,
    #[error("{text:?} is not a valid SSH {what}.")]
    BadName { what: &'static str, text: String },
    #[error("The SSH key {} does not exist. Check sshKeyPath.", .0.display())]
    NoKey(PathBuf),
    #[error("Cannot run {program}: {cause}. Install it, or put it on PATH.")]
    NoProgram { program: String, cause: String },
    #[error("Cannot reach {host}. Check its name and port, and the network.\n{detail}")]
    Unreachable { host: String, detail: String },
    #[error("{host} refused the login. Check the user name, and the key or password.\n{detail}")]
    LoginRefused { host: String, detail: String },
    #[error(
        "The host key of {host} has changed, so this may not be the machine that you know. \
         If it was reinstalled, remove the old key with `ssh-keygen -R`.\n{detail}"
    )]
    HostKeyChanged { host: String, detail: String },
    #[error("The host key of {host} is not trusted. Add it to known_hosts.\n{detail}")]
    HostKeyUnknown { host: String, detail: String },
    #[error("{host} has a question, and there is no terminal to ask it on.\n{question}")]
    NobodyToAsk { host: String, question: String },
    #[error("Cannot start a shell on {host}.\n{detail}")]
    NoShell { host: String, detail: String },
    #[error("The connection to {host} was lost. Start again to reconnect.\n{detail}")]
    Lost { host: String, detail: String },
    #[error("The disk of {host} has no room for {path}. Free some space, or set remoteUploadPath.")]
    DiskFull { host: String, path: String },
    #[error("Cannot upload to {path} on {host}: {detail}")]
    Upload {
        host: String,
        path: String,
        detail: String,
    },
    #[error("This needs an SSH connection.")]
    NeedsSsh,
    #[error("{0}")]
    Other(String),
}

impl From<io::Error> for HostError {
    fn from(error: io::Error) -> Self {
        error
            .downcast()
            .unwrap_or_else(|error| Self::Other(error.to_string()))
    }
}

impl From<HostError> for io::Error {
    fn from(error: HostError) -> Self {
        Self::other(error)
    }
}
