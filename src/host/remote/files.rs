//! Files at the far end, through its shell.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::io::Errno;

use super::Remote;
use super::workers::Limit;
use crate::host::FileInfo;
use crate::host::files::{too_large, within};
use crate::host::job::lock;
use crate::host::shell::{path_word, printf_format, word};

const QUIET_LIMIT: Duration = Duration::from_secs(30);
const TOO_LARGE: &str = "warpscope: too large";

impl Remote {
    /// The output of a script that has to succeed.
    pub(super) fn run(&self, script: &str) -> io::Result<Vec<u8>> {
        let script = format!("export LC_ALL=C\n{script}");
        let reply = self.ask(&script, Limit::Quiet(QUIET_LIMIT))?;
        match reply.code {
            0 => Ok(reply.output),
            _ => Err(error_from(&reply.errors)),
        }
    }

    pub fn which(&self, name: &str) -> Option<PathBuf> {
        // Not `command -v`, which also knows the shell's built-ins.
        let script = format!(
            r#"name={}; set -f; IFS=:
            found() {{ [ -f "$1" ] && [ -x "$1" ] && printf %s "$1" && exit; }}
            case $name in
                */*) found "$name" ;;
                *) for folder in $PATH; do found "$folder/$name"; done ;;
            esac
            exit 1"#,
            path_word(name)
        );
        Some(OsString::from_vec(self.run(&script).ok()?).into())
    }

    pub fn env(&self, name: &str) -> Option<String> {
        if let Some(value) = lock(&self.variables).get(name) {
            return value.clone();
        }
        let script = format!("printenv -- {}", word(name));
        let reply = self.ask(&script, Limit::Quiet(QUIET_LIMIT)).ok()?;
        let text = String::from_utf8_lossy(&reply.output);
        let value = text.strip_suffix('\n').map(str::to_owned);
        lock(&self.variables).insert(name.to_owned(), value.clone());
        value
    }

    pub fn read(&self, path: &Path, max_bytes: u64, then_remove: bool) -> io::Result<Vec<u8>> {
        let max_bytes = max_bytes.min(i64::MAX as u64 - 1);
        let script = format!(
            "size=$(stat -L -c %s {}) || exit\n\
             [ \"$size\" -le {max_bytes} ] || {{ echo {TOO_LARGE} >&2; exit 1; }}\n{}",
            path_word(path),
            head(path, max_bytes + 1),
        );
        let script = match then_remove {
            true => format!("({script}); set -- $?; rm -f {}; exit $1", path_word(path)),
            false => script,
        };
        match self.run(&script) {
            Ok(bytes) => within(max_bytes, bytes),
            Err(error) if error.to_string() == TOO_LARGE => Err(too_large(max_bytes)),
            Err(error) => Err(error),
        }
    }

    pub fn read_head(&self, path: &Path, count: u64) -> io::Result<Vec<u8>> {
        self.run(&head(path, count))
    }

    pub fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let pieces = contents.chunks(16 * 1024).map(printf_format);
        let prints: String = pieces.map(|text| format!("printf {text}\n")).collect();
        // Through cat, which says why a write fails.
        let script = format!("{{ :\n{prints}}} | cat >{}", path_word(path));
        self.run(&script).map(drop)
    }

    pub fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let start = path_word(folder);
        let paths = self.run(&format!("find {start}/. -mindepth 1 -maxdepth 1 -print0"))?;
        let paths = paths.split(|&byte| byte == 0).map(OsStr::from_bytes);
        let names = paths.filter_map(|path| Path::new(path).file_name());
        Ok(names.map(|name| folder.join(name)).collect())
    }

    pub fn info(&self, path: &Path) -> io::Result<FileInfo> {
        let script = format!("stat -L -c '%s %f %Y %y' {}", path_word(path));
        let text = String::from_utf8_lossy(&self.run(&script)?).into_owned();
        parse_info(&text).ok_or_else(|| io::Error::other(format!("stat answered {text:?}")))
    }

    pub fn make_folder(&self) -> io::Result<PathBuf> {
        let path = self.folder.join(format!("scratch-{}", self.new_id()));
        self.run(&format!("mkdir -m 700 {}", word(&path)))?;
        Ok(path)
    }
}

/// Opening a FIFO would wait for a writer for ever.
fn head(path: &Path, count: u64) -> String {
    format!("[ -p {0} ] || head -c {count} {0}", path_word(path))
}

fn parse_info(text: &str) -> Option<FileInfo> {
    let [len, mode, seconds, _date, time, ..] = text.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let mode = rustix::fs::RawMode::from_str_radix(mode, 16).ok()?;
    let kind = rustix::fs::FileType::from_raw_mode(mode);
    let nanoseconds = time.split_once('.').and_then(|(_, n)| n.parse().ok());
    let since_1970 = Duration::new(seconds.parse().unwrap_or(0), nanoseconds.unwrap_or(0));
    Some(FileInfo {
        len: len.parse().ok()?,
        modified: SystemTime::UNIX_EPOCH.checked_add(since_1970)?,
        is_folder: kind.is_dir(),
        is_file: kind.is_file(),
        is_executable: kind.is_file() && mode & 0o111 != 0,
    })
}

/// The error that a tool's message stands for, so that both kinds of host fail alike.
pub fn error_from(message: &str) -> io::Error {
    let known = [
        ("No such file or directory", Errno::NOENT),
        ("Directory nonexistent", Errno::NOENT),
        ("not found", Errno::NOENT),
        ("Permission denied", Errno::ACCESS),
        ("Is a directory", Errno::ISDIR),
        ("Not a directory", Errno::NOTDIR),
        ("No space left on device", Errno::NOSPC),
        ("Disk quota exceeded", Errno::DQUOT),
        ("Read-only file system", Errno::ROFS),
    ];
    match known.iter().find(|(text, _)| message.ends_with(text)) {
        Some(&(_, errno)) => errno.into(),
        None => io::Error::other(message.to_owned()),
    }
}
