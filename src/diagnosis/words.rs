//! Small pieces of wording that the explanations share.

use std::path::Path;

use crate::model::SourceLine;
use crate::text::thousands;

/// "1 thread", "4,096 threads".
pub fn counted(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        thousands(number),
        if number == 1 { "" } else { "s" }
    )
}

pub fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or(path.as_os_str())
        .to_string_lossy()
        .into_owned()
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
