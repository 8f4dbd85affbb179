//! The manual page and the completions that the packages ship.

use std::process::Command;

use crate::support::{succeed, warpscope_binary};

fn warpscope(arguments: &[&str]) -> String {
    succeed(Command::new(warpscope_binary()).args(arguments))
}

#[test]
fn bash_completes_the_public_subcommands() {
    let script = warpscope(&["completions", "bash"]);
    let ask = r#"COMP_WORDS=(warpscope p) COMP_CWORD=1; _warpscope warpscope p warpscope; echo "${COMPREPLY[*]}""#;
    let offered = succeed(
        Command::new("bash")
            .arg("-c")
            .arg(format!("{script}\n{ask}")),
    );
    assert_eq!(offered.trim(), "processes");
}

#[test]
fn the_manual_covers_options_and_subcommands() {
    let page = warpscope(&["manual"]);
    for part in [
        ".TH warpscope 1",
        r"\-\-debugger",
        ".SH \"warpscope triage\"",
        r"\-\-json",
    ] {
        assert!(page.contains(part), "{part} is not in {page}");
    }
    assert!(!page.contains("probe"));
}
