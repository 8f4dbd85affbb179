//! Containers by their elements, with a debugger that has no Python.

use tempfile::TempDir;

use crate::headless;
use crate::support::{Headless, build, build_with, marked, tool};

/// The rows from `from` on, under what a local opens into by these names.
fn rows(engine: &mut Headless, names: &str, from: u64) -> Vec<String> {
    engine.read(names, |session| {
        let mut all = session.locals().fresh()?.clone();
        let mut names = names.split('/').peekable();
        while let Some(name) = names.next() {
            let parent = all.iter().find(|it| it.name == name);
            let parent = parent.unwrap_or_else(|| panic!("no {name} in {all:?}"));
            let members = session.members(parent, if names.peek().is_some() { 0 } else { from });
            assert_eq!(members.fresh_error(), None);
            all = members.fresh()?.variables.clone();
        }
        let rows = all
            .iter()
            .map(|it| format!("{} = {}", it.name, it.text(false).unwrap_or_default()));
        Some(rows.collect())
    })
}

#[test]
fn the_standard_librarys_show_their_elements() {
    let folder = TempDir::new().unwrap();
    let program = build("containers.cpp", folder.path());
    let mut engine = headless!["-b", marked("containers.cpp", "filled"), program];
    engine.check(&[
        ("wait", "breakpoint at …"),
        ("console disable pretty-printer", "…"),
        (
            "local given",
            r#"std::map with 2 elements = {["ada"] = 36, ["bob"] = 7}"#,
        ),
        (
            "local squares",
            "std::map with 250 elements = {[0] = 0, [1] = 1, [2] = 4, …[7] = 49...}",
        ),
        ("local none", "std::map with 0 elements = {}"),
        ("local twice", "…{[97 'a'] = 1, [97 'a'] = 2.5}"),
        ("local wide", "…{[3] = {value = 0.5}}"),
        (
            "local paths",
            "…{[4] = std::vector of length 2 = {{x = 1, y = 2}, {x = 3, y = 4}}}",
        ),
        ("local odd", "std::set with 3 elements = {1, 3, 5}"),
        (
            "local pairs",
            "std::set with 1 element = {{…first = 2, second = 1}}",
        ),
        (
            "local prices",
            r#"std::unordered_map with 1 element = {["tea"] = 1.5}"#,
        ),
        ("local nulls", "std::unordered_set with 1 element = {0x0}"),
        (
            "local bits",
            "std::vector<bool> of length 70 = {false, true, false, …",
        ),
        ("local words", r#"std::vector of length 2 = {"a", "bc"}"#),
        ("local mixed", r#"{brace = 123 '{', name = "}\"", sheet = {<Table…> = {...}, marks = std::set with 1 element = {...}}}"#),
        ("local tables", "…= {{rows = std::map with 1 element = {...}}}"),
        ("local list", "std::list with 2 elements = {7, 8}"),
        ("local deque", "std::deque with 201 elements = {9, 1, …"),
        ("print pointer->marks", "std::set with 1 element = {97 'a'}"),
    ]);
    let squares = (200..250).map(|it| format!("[{it}] = {}", it * it));
    assert_eq!(rows(&mut engine, "squares", 200), Vec::from_iter(squares));
    assert_eq!(
        rows(&mut engine, "bits", 0)[68..],
        ["[68] = false", "[69] = true"]
    );
    assert_eq!(rows(&mut engine, "deque", 200), ["[200] = 5"]);
    assert_eq!(rows(&mut engine, "given", 0)[1], r#"["bob"] = 7"#);
    assert_eq!(rows(&mut engine, "paths/[4]/[1]", 0), ["x = 3", "y = 4"]);
    assert_eq!(
        rows(&mut engine, "pointer/Table<long>/rows", 0),
        ["[1] = 2"]
    );
}

#[test]
fn thrusts_show_their_elements() {
    if tool("nvcc").is_none() {
        return;
    }
    let folder = TempDir::new().unwrap();
    let program = build_with("vectors.cu", folder.path(), &["-g"]);
    let mut engine = headless!["-b", marked("vectors.cu", "filled"), program];
    engine.check(&[
        ("wait", "breakpoint at …"),
        ("local host", "thrust::host_vector of length 3 = {7, 8, 7}"),
        ("local device", "thrust::device_vector of length 0 = {}"),
        ("local managed", "thrust::universal_vector of length 0 = {}"),
    ]);
    assert_eq!(rows(&mut engine, "host", 0)[1], "[1] = 8");
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn thrusts_show_the_devices_memory() {
        let folder = TempDir::new().unwrap();
        let program = build_with("vectors.cu", folder.path(), &["-g", "-arch=native"]);
        let mut engine = headless!["-b", marked("vectors.cu", "filled"), program, "fill"];
        engine.check(&[
            ("wait", "breakpoint at …"),
            (
                "local device",
                "thrust::device_vector of length 3 = {7, 8, 7}",
            ),
            (
                "local managed",
                "thrust::universal_vector of length 3 = {7, 8, 7}",
            ),
        ]);
        for name in ["device", "managed"] {
            assert_eq!(
                rows(&mut engine, name, 0),
                ["[0] = 7", "[1] = 8", "[2] = 7"]
            );
        }
    }
}
