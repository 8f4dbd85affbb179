//! The system's OpenSSH: one master connection, which every other command shares.

use std::collections::HashMap;
use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::channel::no_program;
use crate::host::{HostError, Spawn, process};
use crate::model::{EnvChange, SshLogin};

const LOCAL_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Ssh {
    destination: String,
    options: Vec<OsString>,
    socket: PathBuf,
    environment: Vec<EnvChange>,
    /// After this long without a sign of the server, ssh gives up.
    pub silence: Duration,
    /// The user's `ConnectTimeout`.
    pub connect_limit: Option<Duration>,
}

impl Ssh {
    /// `folder` is private, and its path holds nothing that ssh would expand.
    pub fn new(
        login: &SshLogin,
        folder: &Path,
        environment: Vec<EnvChange>,
    ) -> Result<Self, HostError> {
        let mut ssh = Self {
            destination: checked("host name", &login.host)?.to_owned(),
            options: login_options(login, folder)?,
            socket: folder.join("master"),
            environment,
            silence: Duration::ZERO,
            connect_limit: None,
        };
        let settings = ssh.settings()?;
        let number = |name| settings.get(name)?.parse().ok().filter(|&n: &u64| n > 0);
        ssh.connect_limit = number("connecttimeout").map(Duration::from_secs);
        let (interval, count) = match number("serveraliveinterval") {
            Some(interval) => (interval, number("serveralivecountmax").unwrap_or(3)),
            None => (5, 4),
        };
        ssh.silence = Duration::from_secs(interval.saturating_mul(count).clamp(2, 86_400));
        ssh.set(&format!("ServerAliveInterval={interval}"));
        ssh.set(&format!("ServerAliveCountMax={count}"));
        // Settings for interactive logins, which would break ours or hide why it failed.
        ssh.set("RequestTTY=no");
        ssh.set("RemoteCommand=none");
        ssh.set("PermitLocalCommand=no");
        ssh.set("ClearAllForwardings=yes");
        ssh.set("ControlPersist=no");
        ssh.set("LogLevel=INFO");
        // OpenSSH before 8.7 refuses these.
        if settings.contains_key("sessiontype") {
            ssh.set("SessionType=default");
            ssh.set("StdinNull=no");
            ssh.set("ForkAfterAuthentication=no");
        }
        Ok(ssh)
    }

    fn set(&mut self, option: &str) {
        self.options.extend(["-o".into(), option.into()]);
    }

    /// What the user's configuration says about this host.
    fn settings(&self) -> Result<HashMap<String, String>, HostError> {
        let text = run_here(&self.spawn(&["-G", "-T"]))?;
        let pairs = text.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(key, text)| (key.into(), text.into())).collect())
    }

    /// Of two values for an option ssh takes the first, so `first` wins.
    fn spawn(&self, first: &[&str]) -> Spawn {
        let mut spawn = Spawn::new("ssh").args(first).args(&self.options);
        spawn.environment.clone_from(&self.environment);
        spawn
            .arg("-S")
            .arg(&self.socket)
            .args(["--", &self.destination])
    }

    /// The command line for the login shell goes at the end of each of these.
    pub fn master(&self) -> Spawn {
        self.spawn(&["-o", "ControlMaster=yes"])
    }

    /// Past the server's `MaxSessions`, this makes a connection of its own.
    pub fn client(&self) -> Spawn {
        self.spawn(&["-o", "ControlMaster=no"])
    }

    pub fn client_with_terminal(&self) -> Spawn {
        self.spawn(&["-o", "ControlMaster=no", "-o", "RequestTTY=force"])
    }

    pub fn sftp(&self) -> Spawn {
        self.spawn(&["-s", "-o", "ControlMaster=no"]).arg("sftp")
    }

    fn control(&self, action: &str, forwarding: &str) -> Spawn {
        Spawn::new("ssh")
            .args(["-F", "/dev/null", "-O", action, "-L", forwarding, "-S"])
            .arg(&self.socket)
            .args(["--", &self.destination])
    }

    pub fn tunnel(&self, port: u16) -> Result<Tunnel, HostError> {
        let attempt = || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let local_port = listener.local_addr()?.port();
            drop(listener);
            let forwarding = format!("127.0.0.1:{local_port}:127.0.0.1:{port}");
            run_here(&self.control("forward", &forwarding))?;
            let cancel = self.control("cancel", &forwarding);
            Ok(Tunnel { local_port, cancel })
        };
        // Another program may take the free port before ssh does.
        attempt().or_else(|_: HostError| attempt())
    }
}

pub struct Tunnel {
    pub local_port: u16,
    cancel: Spawn,
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        let cancel = std::mem::take(&mut self.cancel);
        std::thread::spawn(move || run_here(&cancel));
    }
}

fn run_here(spawn: &Spawn) -> Result<String, HostError> {
    let output = process::output(spawn.local_command(), LOCAL_LIMIT);
    let output = output.map_err(|error| no_program(spawn, &error))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(HostError::Other(format!("ssh: {}", errors.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// ssh hands these names to a shell when the configuration has a `ProxyCommand` with `%h` or `%r`.
fn checked<'a>(what: &'static str, text: &'a str) -> Result<&'a str, HostError> {
    let is_safe = |c: char| c.is_alphanumeric() || "._-:@%+/=".contains(c);
    // A Windows domain's users are written DOMAIN\name.
    let name = match text.split_once('\\') {
        Some((domain, name)) if what == "user name" && !name.is_empty() => [domain, name].concat(),
        _ => text.to_owned(),
    };
    if name.is_empty() || name.starts_with('-') || !name.chars().all(is_safe) {
        let text = text.to_owned();
        return Err(HostError::BadName { what, text });
    }
    Ok(text)
}

fn login_options(login: &SshLogin, folder: &Path) -> Result<Vec<OsString>, HostError> {
    let mut options: Vec<OsString> = Vec::new();
    if let Some(file) = &login.config_file {
        options.extend(["-F".into(), file.into()]);
    }
    if let Some(user) = &login.user {
        options.extend(["-l".into(), checked("user name", user)?.into()]);
    }
    if let Some(port) = login.port {
        options.extend(["-p".into(), port.to_string().into()]);
    }
    if let Some(key) = &login.key {
        let mut key = std::path::absolute(crate::host::expand_home(key))?;
        if !key.exists() {
            return Err(HostError::NoKey(key));
        }
        // ssh expands these in a key's path, and has no way to quote them.
        if key.to_string_lossy().contains(['%', '$']) {
            let link = folder.join("key");
            std::os::unix::fs::symlink(&key, &link)?;
            key = link;
        }
        options.extend(["-i".into(), key.into()]);
        options.extend(["-o".into(), "IdentitiesOnly=yes".into()]);
    }
    Ok(options)
}

/// Names the cause, given what a master that never connected has printed.
pub fn explain(host: &str, errors: &str) -> HostError {
    let host = host.to_owned();
    let lines_with = |words: &[&str]| {
        let lines = errors.lines();
        let found = lines.filter(|line| words.iter().any(|word| line.contains(word)));
        Some(found.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
    };
    if errors.contains("HOST IDENTIFICATION HAS CHANGED") {
        let detail = lines_with(&["SHA256:", "Offending", "ssh-keygen -f"]).unwrap_or_default();
        HostError::HostKeyChanged { host, detail }
    } else if let Some(detail) = lines_with(&["host key is known", "key verification failed"]) {
        HostError::HostKeyUnknown { host, detail }
    } else if lines_with(&["Permission denied (", "Too many authentication"]).is_some() {
        let causes = ["denied (", "Too many", "Load key", "are too open"];
        let detail = lines_with(&causes).unwrap_or_default();
        HostError::LoginRefused { host, detail }
    } else if let Some(detail) = lines_with(&[
        "Could not resolve",
        "connect to host",
        "banner exchange",
        "kex_exchange_identification",
        "Connection closed by",
        "Connection reset by",
        "open failed",
    ]) {
        HostError::Unreachable { host, detail }
    } else {
        let detail = errors.to_owned();
        HostError::NoShell { host, detail }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_become_options_or_shell_text() {
        let check =
            |what, text, is_valid| assert_eq!(checked(what, text).is_ok(), is_valid, "{text}");
        for name in ["gpu-01.lab", "ada@gpu", "fe80::1%eth0", "büro"] {
            check("host name", name, true);
        }
        check("user name", r"LAB\ada", true);
        for name in [
            "", "-V", "a b", "a;b", "$(a)", "`a`", "a\nb", "a|b", "a'b", "a\\",
        ] {
            check("host name", name, false);
            check("user name", name, false);
        }
    }
}
