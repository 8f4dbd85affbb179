//! Sending a program to the far end: rsync where both ends have it, else SFTP.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Remote;
use super::channel::{Broken, Channel, Incoming, Patience, random_token};
use super::sftp::Sftp;
use crate::host::shell::{path_word, portable_line, word};
use crate::host::{Cancel, HostError, Spawn};
use crate::model::EnvChange;

/// rsync is silent while it sums up a large file.
const QUIET_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uploaded {
    Unchanged,
    ByRsync,
    BySftp,
}

impl Remote {
    pub fn upload_folder(&self, wanted: Option<&str>) -> Result<PathBuf, HostError> {
        let folder = wanted.map_or(r#""${TMPDIR:-/tmp}""#.to_owned(), path_word);
        let script = format!(r#"mkdir -p {folder} && CDPATH= cd {folder} && printf %s "$PWD""#);
        let path = self.run(&script).map_err(|error| {
            self.upload_error(Path::new(wanted.unwrap_or("TMPDIR")), error.into())
        })?;
        Ok(OsString::from_vec(path).into())
    }

    pub fn upload(
        &self,
        source: &Path,
        folder: &Path,
        cancel: &Cancel,
        progress: &mut dyn FnMut(u64),
    ) -> Result<(PathBuf, Uploaded), HostError> {
        let path = folder.join(source.file_name().unwrap_or_default());
        let mut patience = |quiet| match cancel.is_cancelled() {
            true => Err(Broken::Interrupted(HostError::Cancelled)),
            false => self.go_on(quiet, QUIET_LIMIT),
        };
        let uploaded = self.has_rsync(&path).and_then(|has_rsync| {
            if has_rsync && which::which("rsync").is_ok() {
                match self.rsync(source, folder, progress, &mut patience) {
                    // Unlike our SFTP, rsync cannot get past what a login script prints.
                    Err(HostError::Other(words)) if words.contains("is your shell clean") => {}
                    result => return result,
                }
            }
            self.sftp(source, &path, progress, &mut patience)
        });
        match uploaded {
            Ok(how) => Ok((path, how)),
            Err(error) => Err(self.upload_error(&path, error)),
        }
    }

    /// Also refuses another user's file, which that user could swap under the debugger.
    fn has_rsync(&self, path: &Path) -> Result<bool, HostError> {
        let taken = "that name is taken by a folder or another user's file. Set remoteUploadPath.";
        let script = format!(
            "if [ -d {0} ] || {{ [ -e {0} ] && [ ! -O {0} ]; }}; then echo {1} >&2; exit 1; fi\n\
             command -v rsync || :",
            word(path),
            word(taken),
        );
        Ok(!self.run(&script)?.is_empty())
    }

    fn upload_error(&self, path: &Path, error: HostError) -> HostError {
        let HostError::Other(detail) = error else {
            return error;
        };
        let (host, path) = (self.label.clone(), path.display().to_string());
        match detail.contains("No space left") || detail.contains("quota exceeded") {
            true => HostError::DiskFull { host, path },
            false => HostError::Upload { host, path, detail },
        }
    }

    fn rsync(
        &self,
        source: &Path,
        folder: &Path,
        progress: &mut dyn FnMut(u64),
        patience: Patience<'_>,
    ) -> Result<Uploaded, HostError> {
        // rsync would hand a remote path to the login shell, or expand wildcards in it. So it is
        // told of none: its remote shell is this script, which enters the folder first.
        let id = self.new_id();
        let record = self.record(id, Duration::ZERO);
        let enter = format!(r#"{record}cd {} && LC_ALL=C exec "$@""#, word(folder));
        let ssh = self.ssh()?.client().arg(portable_line(&enter));
        let shell = self.sockets.path().join(format!("rsync-{id}.sh"));
        std::fs::write(&shell, format!("shift\n{} \"$@\"\n", ssh.script()))?;

        // By content: a rebuild within the same second can keep the size and the time.
        let mut rsync = Spawn::new("rsync")
            .args(["--checksum", "--copy-links", "--perms", "--chmod=u=rwx,go="])
            .args(["--progress", "--out-format=%i"])
            .arg(format!("--rsh=/bin/sh {}", shell.display()))
            .arg(std::path::absolute(source)?)
            .arg("target:.");
        rsync.environment.push(EnvChange::set("LC_ALL", "C"));
        let (mut channel, stdout) = Channel::open(&rsync)?;
        let mut incoming = Incoming::new(stdout);
        let mut how = Uploaded::Unchanged;
        let is_line_end = |byte: &u8| matches!(byte, b'\r' | b'\n');
        let broken = loop {
            if let Err(broken) = incoming.wait(|bytes| bytes.iter().any(is_line_end), patience) {
                break broken;
            }
            let end = incoming.bytes.iter().position(is_line_end).unwrap_or(0);
            let line: String = incoming.bytes.drain(..=end).map(char::from).collect();
            let first = line.split_whitespace().next().unwrap_or_default();
            if first.starts_with("<f") {
                how = Uploaded::ByRsync;
            } else if let Ok(bytes) = first.replace(',', "").parse() {
                progress(bytes);
            }
        };
        if matches!(broken, Broken::Ended) && channel.exit_code(Duration::from_secs(10)) == Some(0)
        {
            return Ok(how);
        }
        self.stop_later(id);
        Err(self.transfer_error(broken, &channel))
    }

    fn sftp(
        &self,
        source: &Path,
        path: &Path,
        progress: &mut dyn FnMut(u64),
        patience: Patience<'_>,
    ) -> Result<Uploaded, HostError> {
        // Renamed into place: the old file may be running, and half a file must never run.
        let partial = path.with_file_name(format!(".warpscope-{}", &random_token()[..12]));
        let file = File::open(source)?;
        let mut sftp = Sftp::open(&self.ssh()?.sftp())?;
        let put = sftp.put(file, &partial, progress, patience);
        let put = put.map_err(|broken| self.transfer_error(broken, &sftp.channel));
        let (from, to) = (word(&partial), word(path));
        let result = match put {
            Ok(()) => self.run(&format!("mv -f {from} {to}")).map_err(Into::into),
            // Version 3 calls most failures just that. One more write tells which it was.
            Err(HostError::Other(words)) if words == "Failure" => {
                let retry = self.run(&format!("dd if=/dev/zero bs=32768 count=1 >>{from}"));
                Err(retry.map_or_else(Into::into, |_| HostError::Other(words)))
            }
            Err(error) => Err(error),
        };
        if result.is_err() {
            self.remove_later(&partial);
        }
        result.map(|_| Uploaded::BySftp)
    }

    fn transfer_error(&self, broken: Broken, channel: &Channel) -> HostError {
        match broken {
            Broken::Interrupted(error) => error,
            Broken::TimedOut => HostError::Other(format!("nothing moved for {QUIET_LIMIT:?}")),
            Broken::Ended => {
                let words = Some(channel.errors().last_words()).filter(|it| !it.is_empty());
                self.ended(words.unwrap_or_else(|| "the far end broke off".to_owned()))
            }
        }
    }
}
