//! Who may debug what: why an attach was refused, and the remedy.

use std::collections::HashMap;
use std::io;

use super::script;
use crate::host::Host;
use crate::model::{EnvChange, Refusal};

/// What `rights.sh` printed.
#[derive(Debug, Default)]
pub(super) struct DebugRights(HashMap<String, String>);

impl DebugRights {
    /// `environment` is the debugger's.
    pub fn read(host: &Host, pid: Option<u32>, environment: &[EnvChange]) -> io::Result<Self> {
        let pid = pid.map(|pid| pid.to_string());
        let mut script = script::spawn(include_str!("scripts/rights.sh"), pid);
        let tmpdir = environment.iter().filter(|change| change.name == "TMPDIR");
        script.environment = tmpdir.cloned().collect();
        let output = script::output(host, &script)?;
        Ok(Self::parse(&String::from_utf8_lossy(&output)))
    }

    pub fn parse(text: &str) -> Self {
        let facts = text.lines().filter_map(|line| line.split_once('='));
        Self(
            facts
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        )
    }

    pub fn get(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    fn may_trace_all(&self) -> bool {
        const CAP_SYS_PTRACE: u64 = 1 << 19;
        u64::from_str_radix(self.get("capabilities"), 16).is_ok_and(|set| set & CAP_SYS_PTRACE != 0)
    }

    /// What the kernel's Yama setting forbids this user.
    pub fn scope_refusal(&self) -> Option<Refusal> {
        let lift = match self.get("container") {
            "" => {
                "Run `sudo sysctl kernel.yama.ptrace_scope=0`; a file in /etc/sysctl.d keeps it so."
            }
            _ => "Start the container with --cap-add SYS_PTRACE, and debug as its root.",
        };
        match self.get("scope") {
            "3" => refusal(
                "kernel.yama.ptrace_scope is 3: this system allows no debugging at all.",
                "Set it to 0 or 1 in /etc/sysctl.d and reboot. It cannot be lowered while running.",
            ),
            _ if self.may_trace_all() => None,
            "2" => refusal("kernel.yama.ptrace_scope is 2: only root may debug.", lift),
            "1" => refusal(
                "kernel.yama.ptrace_scope is 1: a debugger may attach only to programs that it started.",
                lift,
            ),
            _ => None,
        }
    }

    /// On Jetson, only root and the `debug` group can open the GPU's debug device.
    pub fn tegra_refusal(&self) -> Option<Refusal> {
        let is_member = self.get("groups").split(' ').any(|group| group == "debug");
        if self.get("tegra").is_empty() || is_member || self.get("uid") == "0" {
            return None;
        }
        refusal(
            "You are not in the group \"debug\", which GPU debugging needs on Jetson.",
            "Run `sudo usermod -aG debug $USER`, and log in again.",
        )
    }

    fn process_refusal(&self, pid: u32) -> Option<Refusal> {
        let (process, tracer) = (self.get("process"), self.get("tracer"));
        if matches!(self.get("state").chars().next(), None | Some('Z' | 'X')) {
            return refusal(
                format!("Process {pid} is gone."),
                "Pick it again from a fresh list, or wait for its name. A pid inside a container differs from the one outside.",
            );
        }
        if process != pid.to_string() {
            return refusal(
                format!("{pid} is a thread of process {process}."),
                format!("Attach to {process}."),
            );
        }
        if tracer != "0" {
            let name = self.get("tracer name");
            return refusal(
                format!("Process {pid} is already traced by {name} (pid {tracer})."),
                "A process can have one debugger. Detach that one first.",
            );
        }
        let mut uids = self.get("its uids").split_whitespace().take(3);
        if !self.may_trace_all() && uids.any(|uid| uid != self.get("uid")) {
            let user = self.get("its user");
            return refusal(
                format!("Process {pid} runs as another user, {user}."),
                format!(
                    "Run the debugger as {user} or as root. In a container, root also needs --cap-add SYS_PTRACE."
                ),
            );
        }
        None
    }

    /// The `TMPDIR` that the debugger must be given, if any. `is_fixed`: the user has set one.
    fn tmpdir_for(&self, pid: u32, is_fixed: bool) -> Result<Option<&str>, Refusal> {
        let its = self.get("its tmpdir");
        let is_reachable = !self.get("reachable tmpdir").is_empty();
        if its.is_empty() || !self.get("shared tmpdir").is_empty() {
            return Ok(None);
        }
        if is_reachable && !is_fixed {
            return Ok(Some(its));
        }
        if self.get("cuda").is_empty() {
            return Ok(None);
        }
        let (cause, remedy) = match is_reachable {
            true => (
                format!("and the configuration sets {}", self.get("tmpdir")),
                "Take TMPDIR out of the configuration's environment: Warpscope then uses the process's own.",
            ),
            false => (
                "which is another folder here, or none".to_owned(),
                "Run the debugger in the process's container, with a pipeTransport. If the folder was removed, create it again.",
            ),
        };
        Err(Refusal {
            cause: format!("Process {pid} has TMPDIR {its}, {cause}. cuda-gdb needs the same one."),
            remedy: remedy.to_owned(),
        })
    }

    fn explain(&self, pid: u32, said: &str) -> Option<Refusal> {
        let is_denied = said.contains("ptrace") || said.contains("not permitted");
        let denial = || {
            match is_denied {
            true => self.scope_refusal().or_else(|| refusal(
                format!("The system does not let this user trace process {pid}."),
                "Run the debugger as root. The process may be marked as not dumpable, or SELinux, AppArmor or a container's rules may forbid it (--cap-add SYS_PTRACE).",
            )),
            false => None,
        }
        };
        let gpu = || match said {
            _ if said.contains("MPS") => refusal(
                format!("Process {pid} is an MPS client, which cuda-gdb cannot attach to."),
                "Run it without MPS.",
            ),
            _ if said.contains("watchdog") => refusal(
                "Its GPU drives a display, and the watchdog prevents attaching.",
                "Run the program on another GPU (CUDA_VISIBLE_DEVICES), or stop the display server.",
            ),
            _ => None,
        };
        (self.process_refusal(pid).or_else(denial).or_else(gpu)).or_else(|| self.tegra_refusal())
    }
}

fn refusal(cause: impl Into<String>, remedy: impl Into<String>) -> Option<Refusal> {
    Some(Refusal {
        cause: cause.into(),
        remedy: remedy.into(),
    })
}

/// Gives the debugger's `environment` the process's `TMPDIR`, where cuda-gdb and the driver meet.
///
/// This alone is settled before trying: with two folders the attach times out, and the process
/// never runs on.
pub fn prepare_attach(
    host: &Host,
    pid: u32,
    environment: &mut Vec<EnvChange>,
) -> Result<(), Refusal> {
    let rights = DebugRights::read(host, Some(pid), environment).unwrap_or_default();
    let is_fixed = environment.iter().any(|change| change.name == "TMPDIR");
    let tmpdir = rights.tmpdir_for(pid, is_fixed)?;
    environment.extend(tmpdir.map(|folder| EnvChange::set("TMPDIR", folder)));
    Ok(())
}

/// Why attaching failed, where the machine shows a reason. `said` is the debugger's message.
///
/// Ask after trying, and once that debugger has ended: a process can allow what the rules forbid.
pub fn explain_refusal(
    host: &Host,
    pid: u32,
    environment: &[EnvChange],
    said: &str,
) -> Option<Refusal> {
    DebugRights::read(host, Some(pid), environment)
        .ok()?
        .explain(pid, said)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DENIED: &str = "ptrace: Operation not permitted.";
    const ROOT: &str = "uid=0\ncapabilities=000001ffffffffff";

    fn check(changes: &str, said: &str, expected: Option<&str>) {
        let usual = "scope=0\nuid=1000\ngroups=ann video\ncapabilities=0\ntmpdir=\nstate=S (sleeping)\n\
                     process=7\nits uids=1000\t1000\t1000\t1000\ntracer=0\n";
        let found = DebugRights::parse(&format!("{usual}{changes}")).explain(7, said);
        let found = found.map(|found| format!("{} {}", found.cause, found.remedy));
        match (&found, expected) {
            (Some(found), Some(expected)) => assert!(found.contains(expected), "{found}"),
            _ => assert_eq!(found.as_deref(), expected),
        }
    }

    #[test]
    fn each_refusal_has_its_own_remedy() {
        check("state=", DENIED, Some("is gone"));
        check("state=Z (zombie)", DENIED, Some("is gone"));
        check("process=5", DENIED, Some("Attach to 5"));
        check(
            "tracer=9\ntracer name=strace",
            DENIED,
            Some("strace (pid 9)"),
        );
        check(
            "scope=1\nits uids=0 0 0\nits user=root",
            DENIED,
            Some("as root"),
        );
        check("scope=1", DENIED, Some("ptrace_scope=0"));
        check("scope=1\ncontainer=yes", DENIED, Some("SYS_PTRACE"));
        check(&format!("scope=3\n{ROOT}"), DENIED, Some("reboot"));
        check(&format!("scope=1\n{ROOT}"), DENIED, Some("SELinux"));
        check("tegra=yes", "", Some("usermod"));
    }

    #[test]
    fn nothing_is_blamed_that_is_not_the_cause() {
        check("", "out of memory", None);
        check("scope=1", "out of memory", None);
        check("tegra=yes\ngroups=ann debug", "", None);
    }

    #[test]
    fn a_tmpdir_that_cannot_be_matched_stops_the_attach_to_a_cuda_process() {
        let tmpdir = |facts: &str, is_fixed| {
            let rights = DebugRights::parse(&format!("its tmpdir=/a\ntmpdir=/b\n{facts}"));
            let tmpdir = rights.tmpdir_for(7, is_fixed);
            tmpdir.map_or_else(|refusal| refusal.remedy, |found| format!("{found:?}"))
        };
        assert!(tmpdir("cuda=yes\nreachable tmpdir=yes", true).contains("Take TMPDIR out"));
        assert!(tmpdir("cuda=yes", false).contains("pipeTransport"));
        assert_eq!(tmpdir("cuda=yes\nshared tmpdir=yes", true), "None");
        assert_eq!(tmpdir("", false), "None");
    }

    #[test]
    fn the_facts_come_from_the_real_process() {
        let folder = tempfile::Builder::new().prefix("a b").tempdir().unwrap();
        let mut child = std::process::Command::new("cat");
        child
            .env("TMPDIR", folder.path())
            .stdin(std::process::Stdio::piped());
        let mut child = child.spawn().unwrap();
        let (host, pid, mut environment) = (Host::local(), child.id(), Vec::new());
        for _ in 0..2 {
            prepare_attach(&host, pid, &mut environment).unwrap();
            assert_eq!(
                environment,
                [EnvChange::set("TMPDIR", folder.path().to_str().unwrap())]
            );
        }
        assert_eq!(explain_refusal(&host, pid, &[], ""), None);
        child.wait().unwrap();
        assert!(
            explain_refusal(&host, pid, &[], "")
                .unwrap()
                .cause
                .contains("is gone")
        );
    }
}
