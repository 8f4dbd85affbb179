//! Targets on another machine: the keys of launch.json that describe them, resolved.

use std::path::PathBuf;
use std::time::Duration;

use super::EnvChange;
use crate::text::named;

/// Where a debugger runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Machine {
    #[default]
    Local,
    Ssh(SshLogin),
    Pipe(PipeTransport),
    Node(Box<JobNode>),
}

/// A node of a cluster, which a command on the login machine reaches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobNode {
    pub name: String,
    pub login: Machine,
    pub pipe: PipeTransport,
}

impl Machine {
    /// A short name for titles and messages.
    pub fn label(&self) -> String {
        match self {
            Self::Local => "this machine".to_owned(),
            Self::Ssh(login) => login.host.clone(),
            Self::Node(node) => node.name.clone(),
            Self::Pipe(pipe) => {
                let program = pipe.program.rsplit('/').next();
                let mut arguments = pipe.arguments.iter().map(String::as_str);
                let is_telling = |word: &&str| {
                    !word.starts_with(['-', '$']) && !["sh", "bash", "exec"].contains(word)
                };
                let place = arguments.rfind(is_telling);
                let words: Vec<_> = program.into_iter().chain(place).collect();
                words.join(" ")
            }
        }
    }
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

impl std::str::FromStr for SshLogin {
    type Err = String;

    /// `[USER@]HOST[:PORT]`, where an IPv6 address with a port is in brackets.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.strip_prefix("ssh://").unwrap_or(text);
        let (user, address) = match text.rsplit_once('@') {
            Some((user, address)) => (Some(user.to_owned()), address),
            None => (None, text),
        };
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if host.ends_with(']') || !host.contains(':') => {
                let number = port.parse().ok().filter(|&port| port > 0);
                (host, Some(number.ok_or(format!("{port:?} is not a port"))?))
            }
            _ => (address, None),
        };
        Ok(Self {
            host: host.trim_matches(['[', ']']).to_owned(),
            user,
            port,
            ..Self::default()
        })
    }
}

/// What OpenSSH asks the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SshQuestion {
    pub id: u64,
    pub host: String,
    pub kind: SshQuestionKind,
    /// In OpenSSH's words.
    pub text: String,
    /// The last answer to the same question was wrong.
    pub is_retry: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SshQuestionKind {
    /// A password, a passphrase or a one-time code.
    Secret,
    /// Whether to trust an unknown host key.
    HostKey,
    /// Another question that takes a yes.
    Confirm,
    /// Takes no answer, and goes away by itself: "touch your security key".
    Notice,
}

/// A command that runs another one elsewhere, such as `docker exec -i`: `pipeTransport`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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

named! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum AutostartMode {
        Local = "local",
        LinuxRemote = "linux-remote",
        LinuxRemoteUpload = "linux-remote-upload",
        QnxRemote = "qnx-remote",
        QnxRemoteUpload = "qnx-remote-upload",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_ssh_destinations() {
        let check = |text: &str, user: Option<&str>, host: &str, port| {
            let login: SshLogin = text.parse().unwrap();
            let parsed = (login.user.as_deref(), login.host.as_str(), login.port);
            assert_eq!(parsed, (user, host, port));
        };
        check("gpu", None, "gpu", None);
        check("ssh://ada@gpu:2222", Some("ada"), "gpu", Some(2222));
        check("ada@lab@gpu", Some("ada@lab"), "gpu", None);
        check("::1", None, "::1", None);
        check("[::1]:22", None, "::1", Some(22));
        assert!("gpu:http".parse::<SshLogin>().is_err());
    }
}
