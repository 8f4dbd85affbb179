//! One run of nvdisasm serves every dump that has the same code.

use std::path::Path;

use super::{Disassembler, GpuSource, open_with, packed};
use crate::support::{script, tool};

/// The kernel's entry, and its text.
fn kernel(name: &str, nvdisasm: Option<&Path>, cache: &Path) -> Result<(u64, Vec<String>), String> {
    let disassembler =
        Disassembler::with_cache(nvdisasm.map(Path::to_owned), Some(cache.to_owned()));
    let dump = open_with(&packed(name), disassembler).unwrap();
    let entry = dump.layout(0).unwrap().entry;
    let code = dump.code(0, entry).map_err(|error| error.to_string())?;
    Ok((entry, code.iter().map(|it| it.text.clone()).collect()))
}

#[test]
fn ranks_share_one_listing_wherever_their_kernel_was_loaded() {
    if tool("nvdisasm").is_none() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let [cache, runs] = ["cache", "runs"].map(|name| folder.path().join(name));
    let count = || std::fs::read(&runs).unwrap().len();
    // Under different names they share only the folder, as processes do.
    let counting = |name: &str| {
        let body = format!(r#"echo >> '{}'; exec nvdisasm "$@""#, runs.display());
        script(&folder.path().join(name), &body)
    };
    let names = ["field/gather", "field/gather-lightweight"];
    let tools = ["a", "b"].map(counting);
    std::thread::scope(|scope| {
        for (name, tool) in names
            .iter()
            .flat_map(|name| tools.iter().map(move |tool| (name, tool)))
        {
            let cache = &cache;
            scope.spawn(move || {
                let (entry, code) = kernel(name, Some(tool), cache).unwrap();
                // The kernel ends in a branch to itself.
                let last = code.iter().rposition(|text| text != "NOP").unwrap();
                assert_eq!(code[last], format!("BRA {:#x}", entry + 16 * last as u64));
            });
        }
    });
    assert_eq!(count(), 1);
    let expected = kernel(names[1], None, &cache).unwrap();

    for entry in std::fs::read_dir(&cache).unwrap().map(Result::unwrap) {
        let text = std::fs::read_to_string(entry.path()).unwrap();
        std::fs::write(entry.path(), text.replace("R1", "R2")).unwrap();
    }
    assert_eq!(kernel(names[1], Some(&counting("c")), &cache), Ok(expected));
    assert_eq!(count(), 2);
}

#[test]
fn without_a_working_nvdisasm_the_cause_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let old = script(
        &folder.path().join("old"),
        "echo \"Value 'SM90' is not defined\" >&2; exit 1",
    );
    let silent = script(&folder.path().join("silent"), "true");
    for (nvdisasm, cause) in [
        (None, "nvdisasm, which was not found"),
        (Some(old), "Value 'SM90' is not defined"),
        (Some(silent), "could not read this sm_90 code"),
    ] {
        // Nor can the cache be used.
        let refusal = kernel(
            "field/overflow",
            nvdisasm.as_deref(),
            Path::new("/dev/null/cache"),
        );
        assert!(refusal.as_ref().unwrap_err().contains(cause), "{refusal:?}");
    }
}
