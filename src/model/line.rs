//! A line of source code.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: PathBuf,
    /// From 1.
    pub line: u32,
}

/// `name:line`, without the folder.
impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.file.file_name().unwrap_or(self.file.as_os_str());
        write!(f, "{}:{}", name.display(), self.line)
    }
}

/// Whether a line is in a header of the toolkit or of the system, not in the user's own code.
pub fn is_library(line: &SourceLine) -> bool {
    const FOLDERS: [&str; 11] = [
        "/usr/include/",
        "/usr/local/cuda",
        "-linux/include/",
        "/bin/../include/",
        "/include/crt/",
        "/include/cccl/",
        "/include/c++/",
        "/cuda/include/",
        "/sysdeps/",
        "/glibc",
        ".cudafe1.",
    ];
    let path = line.file.to_string_lossy();
    FOLDERS.iter().any(|folder| path.contains(folder))
}
