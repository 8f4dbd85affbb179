//! A dump beside its packed copies.

use std::process::Command;

use super::dump;
use crate::support::succeed;
use crate::triage::{objects, triage};
use crate::window;

#[test]
fn they_count_once_in_the_table_and_each_gets_its_line_from_the_command() {
    let folder = tempfile::TempDir::new().unwrap();
    // Rank 1 has the same size and header, and was taken in another second.
    let script = r#"cp "$1" rank0.xz; xz -dk rank0.xz; gzip < rank0 > saved.gz; cp rank0 rank1
        printf x | dd of=rank1 bs=1 seek=$((0x55190 + 28)) conv=notrunc; gzip rank1"#;
    let mut shell = Command::new("sh");
    succeed(
        shell
            .current_dir(&folder)
            .args(["-ec", script, "sh"])
            .arg(dump("field/overflow")),
    );
    let Some(output) = triage(&["--json".as_ref(), folder.path()]) else {
        return;
    };
    assert_eq!(objects(&output).len(), 4);
    let mut window = window![folder.path()];
    window.wait_for("at bugs.cu:29: 2 dumps");
    assert!(!window.shows("Still being read"));
}
