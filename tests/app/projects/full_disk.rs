//! A compressed dump that unpacks past the free disk.

use std::process::{Command, Output};

use super::*;

/// `warpscope triage`, with a temporary folder of this size, and then a list of what it left there.
fn triage_with(size: &str, debugger: &std::path::Path) -> Output {
    let folder = TempDir::new().unwrap();
    let script = r#"mount -t tmpfs -o "size=$0" tmpfs "$TMPDIR" || exit
        "$@"; status=$?; ls -A "$TMPDIR" | sed 's/^/left behind: /'; exit $status"#;
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script, size]);
    command
        .arg(warpscope_binary())
        .arg("triage")
        .arg("--debugger")
        .arg(debugger);
    command.arg(fixture("dumps/address.nvcudmp.xz"));
    command.env("TMPDIR", folder.path()).output().unwrap()
}

#[test]
#[ignore = "needs user namespaces"]
fn it_is_refused_and_leaves_nothing() {
    let Some(debugger) = cuda_gdb() else {
        return;
    };
    // The dump is 15 MiB unpacked.
    for (size, status, expected) in [
        ("8m", 1, "Set TMPDIR to a larger one"),
        ("128m", 0, "faults.cu:12"),
    ] {
        let output = triage_with(size, &debugger);
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(status), "{text}");
        assert!(
            text.contains(expected) && !text.contains("left behind: warpscope"),
            "{text}"
        );
    }
}
