//! Cargo's build script: compiles the recorder, which the binary embeds.

use std::env::{var, var_os};
use std::path::Path;
use std::process::Command;

const OPTIONS: [&str; 9] = [
    "opt-level=2",
    "panic=abort",
    "lto=fat",
    "codegen-units=1",
    // Or a breakpoint on the program's `step` or `record` would stop in the recorder's too.
    "strip=symbols",
    // The stack is unwound through the hooks.
    "force-unwind-tables=yes",
    // The C library is not linked, so that its symbols get no version that an older one lacks.
    "link-arg=-nostartfiles",
    "link-arg=-Wl,-Bsymbolic,-z,nodelete,--push-state,--no-as-needed",
    // These held `dlsym` and the threads' functions before glibc 2.34.
    "link-arg=-Wl,-l:libdl.so.2,-l:libpthread.so.0,--pop-state",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src/preload");
    let mut rustc = Command::new(var("RUSTC")?);
    rustc.args([
        "--edition=2024",
        "--crate-type=cdylib",
        "src/preload/lib.rs",
    ]);
    rustc.args([
        "--crate-name=warpscope_recorder",
        "--target",
        &var("TARGET")?,
    ]);
    rustc.args(OPTIONS.map(|option| format!("-C{option}")));
    if let Some(linker) = var_os("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={}", linker.display()));
    }
    let library = Path::new(&var("OUT_DIR")?).join("recorder.so");
    match rustc.arg("-o").arg(library).status()?.success() {
        true => Ok(()),
        false => Err("the recorder does not compile".into()),
    }
}
