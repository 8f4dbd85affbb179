//! Shell scripts, which gather many facts in one round trip and need nothing installed.

use std::ffi::OsString;
use std::io;
use std::time::Duration;

use crate::host::{Host, Spawn};

/// For a script that only reads files. A dead network mount on `PATH` can stall one.
pub const LIMIT: Duration = Duration::from_secs(30);

pub fn spawn(script: &str, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Spawn {
    Spawn::new("/bin/sh")
        .args(["-c", script, "warpscope"])
        .args(arguments)
}

/// What a script prints, if it succeeds.
pub fn output(host: &Host, script: &Spawn) -> io::Result<Vec<u8>> {
    let output = host.output(script, LIMIT)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let reason = last_line(&output.stderr).unwrap_or_else(|| output.status.to_string());
    Err(io::Error::other(reason))
}

/// Where a failing program usually names the cause.
pub fn last_line(errors: &[u8]) -> Option<String> {
    let errors = String::from_utf8_lossy(errors);
    let line = errors.lines().map(str::trim).rfind(|line| !line.is_empty());
    line.map(str::to_owned)
}
