//! Targets on another machine: the keys of launch.json that describe them, resolved.

use std::path::PathBuf;
use std::time::Duration;

use super::EnvChange;

/// Where a debugger runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Machine {
    #[default]
    Local,
    Ssh(SshLogin),
    Pipe(PipeTransport),
}

/// What is left out comes from the user's SSH configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SshLogin {
    pub host: String,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub key: Option<PathBuf>,
    /// In place of `~/.ssh/config`.
    pub config_file: Option<PathBuf>,
}

/// A command that runs another one elsewhere, such as `docker exec -i`: `pipeTransport`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PipeTransport {
    pub program: String,
    pub arguments: Vec<String>,
    pub cwd: Option<PathBuf>,
    pub environment: Vec<EnvChange>,
    /// `quoteArgs`, where the file gives it.
    pub quote_arguments: Option<bool>,
}

/// A `cuda-gdbserver` or `cuda-qnx-gdbserver` configuration.
#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    pub qnx: bool,
    pub host: String,
    pub port: u16,
    /// The server's own path: `server` or `target.server`.
    pub path: String,
    pub connect_commands: Vec<String>,
    /// `target.type`, the first argument of `-target-select`.
    pub target_type: Option<String>,
    /// `target.parameters`, its other arguments.
    pub target_parameters: Vec<String>,
    /// `target.serverPortRegExp`.
    pub ready_pattern: Option<String>,
    /// `target.serverStartupDelay`.
    pub startup_limit: Duration,
    pub pre_run_commands: Vec<String>,
    pub image_and_symbols: ImageAndSymbols,
    pub executable_upload_path: Option<String>,
    pub autostart: Option<Autostart>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ImageAndSymbols {
    pub symbol_file: Option<PathBuf>,
    pub symbol_offset: Option<String>,
    pub image_file: Option<PathBuf>,
    pub image_offset: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Autostart {
    pub mode: AutostartMode,
    /// Its host is the server's.
    pub login: SshLogin,
    pub remote_executable: Option<String>,
    pub remote_upload_path: Option<String>,
    pub local_server_path: Option<PathBuf>,
    pub server_environment: Vec<EnvChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AutostartMode {
    Local,
    LinuxRemote,
    LinuxRemoteUpload,
    QnxRemote,
    QnxRemoteUpload,
}
