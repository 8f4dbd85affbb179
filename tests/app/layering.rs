//! The rules of `docs/architecture.md`, checked against the source.

mod imports;

use std::path::{Path, PathBuf};

use regex::Regex;

use self::imports::Crate;

const MAY_IMPORT: [(&str, &str); 12] = [
    ("text", ""),
    ("model", "text"),
    ("host", "text model"),
    ("workspace", "text model host"),
    ("toolkit", "text model host"),
    ("source", "text model host"),
    ("preload", ""),
    ("recorder", "text model host source"),
    ("diagnosis", "text model source"),
    (
        "engine",
        "text model host workspace toolkit source recorder diagnosis",
    ),
    ("ui", "text model workspace diagnosis engine"),
    (
        "cli",
        "text model host workspace toolkit recorder diagnosis engine",
    ),
];

/// Which of the folders in `source` each of these may name. The rest of `source` is `GpuSource`
/// with its errors, so a diagnosis cannot tell a dump from a live GPU.
const MAY_SEE_IN_SOURCE: [(&str, &str); 4] = [
    ("src/diagnosis", ""),
    ("src/source/mod.rs", ""),
    ("src/source/cubin", "cubin"),
    ("src/source/coredump", "cubin coredump"),
];

/// Each source file's module, path, and code without its comments.
fn sources() -> Vec<(String, PathBuf, String)> {
    let paths = ignore::Walk::new("src").map(|entry| entry.unwrap().into_path());
    let paths = paths
        .filter(|path| path.extension().is_some_and(|it| it == "rs") && path.iter().count() > 2);
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let code: Vec<_> = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        let module = path.iter().nth(1).unwrap().to_str().unwrap().to_owned();
        (module, path, code.join("\n"))
    };
    let sources: Vec<_> = paths.map(read).collect();
    assert!(sources.len() > 50, "the tests run in the project's root");
    sources
}

fn is_test(path: &Path) -> bool {
    path.iter()
        .any(|part| part == "tests" || part == "tests.rs")
}

/// A `#[cfg(test)] mod tests;` among the first lines hides nothing.
fn without_tests(code: &str) -> &str {
    code.split("#[cfg(test)]\nmod tests {").next().unwrap()
}

#[test]
fn modules_import_only_the_layers_below_them() {
    let import = Regex::new(r"crate::(\w+|\{)").unwrap();
    let mut offences = Vec::new();
    for (module, path, code) in sources() {
        let rule = MAY_IMPORT.iter().find(|(name, _)| *name == module);
        let (_, allowed) = rule.unwrap_or_else(|| panic!("{module} has no rule"));
        for used in import.captures_iter(&code).map(|found| found[1].to_owned()) {
            if used != module && !allowed.split(' ').any(|it| it == used) {
                offences.push(format!("{} uses crate::{used}", path.display()));
            }
        }
    }
    assert!(offences.is_empty(), "{offences:#?}");
}

#[test]
fn a_diagnosis_sees_only_the_trait_and_the_dump_reader_no_debugger() {
    let paths = Regex::new(r"\b(?:source|super)::(\w+|\{[^;]*)").unwrap();
    let word = Regex::new(r"\w+").unwrap();
    let sources = sources();
    let folders: Vec<_> = (sources.iter())
        .filter(|(module, ..)| module == "source")
        .filter_map(|(_, path, _)| path.iter().nth(2)?.to_str())
        .map(|name| name.trim_end_matches(".rs"))
        .collect();
    assert!(folders.contains(&"gdb") && folders.contains(&"coredump"));
    for (_, path, code) in &sources {
        let rule = MAY_SEE_IN_SOURCE.iter().find(|it| path.starts_with(it.0));
        let Some((_, allowed)) = rule.filter(|_| !is_test(path)) else {
            continue;
        };
        let paths = paths.find_iter(without_tests(code));
        for name in paths.flat_map(|it| word.find_iter(it.as_str())) {
            let name = name.as_str();
            let is_allowed = !folders.contains(&name) || allowed.contains(name);
            assert!(is_allowed, "{} names source::{name}", path.display());
        }
    }
}

#[test]
fn egui_and_unsafe_code_each_stay_in_their_module() {
    for (pattern, home) in [
        (r"\b(egui|eframe)\w*::", "ui"),
        (r"allow\(unsafe_code\)", "toolkit"),
        // The recorder's library is a crate of its own, which that lint does not reach.
        (r"\bunsafe\b", "toolkit preload"),
    ] {
        let pattern = Regex::new(pattern).unwrap();
        for (module, path, code) in sources() {
            assert!(
                home.split(' ').any(|it| it == module) || !pattern.is_match(&code),
                "{pattern} in {}",
                path.display()
            );
        }
    }
}

/// A `&Sessions` can only be read, so the window can reach a program through commands alone.
#[test]
fn the_window_starts_nothing_by_itself() {
    let start = r"\b(process::Command|Spawn|Host::connect|Engine::new|mut Sessions)";
    let start = Regex::new(start).unwrap();
    let change = Regex::new(r"pub fn \w+\(\s*&mut self").unwrap();
    for (module, path, code) in sources() {
        let rule = match module.as_str() {
            "ui" => &start,
            _ if code.contains("pub struct Sessions ") => &change,
            _ => continue,
        };
        assert_eq!(rule.find(&code), None, "{}", path.display());
    }
}

#[test]
fn the_pure_modules_do_no_io() {
    let io = Regex::new(r"\b(std::(fs|process|net)|tokio)::").unwrap();
    for (module, path, code) in sources() {
        let product = without_tests(&code);
        let is_pure = (["text", "model", "diagnosis"].contains(&module.as_str())
            || path.starts_with("src/source/gdb/mi"))
            && !is_test(&path);
        assert!(!is_pure || !io.is_match(product), "{}", path.display());
    }
}

/// A file depends on the files that define what it names, through any re-exports. To declare a
/// module or to re-export is no dependency. A child with an inherent `impl` for its parent's type
/// is a part of the parent, and the two count as one file: their methods call each other with no
/// import. Tests at the end of a file are left out.
#[test]
fn no_files_import_each_other_in_a_circle() {
    let sources = sources();
    let files = (sources.iter())
        .map(|(_, path, code)| (&path.to_str().unwrap()["src/".len()..], code.as_str()));
    let circles = Crate::read(files).circles();
    let imports: Vec<_> = circles.iter().map(|it| &it.imports).collect();
    assert!(circles.is_empty(), "{imports:#?}");
}

#[test]
fn a_circle_is_found_through_every_kind_of_path() {
    let parent = "mod a;\nmod b;\npub use a::*;\npub use self::b::{inner::{self}, B as Bee};";
    let circles = |parents_own: &str, b: &str| {
        let parent = format!("{parent}\n{parents_own}");
        let a = "use crate::m::Bee;\npub struct A;";
        let b = format!("{b}\npub struct B;");
        let files = [("m/mod.rs", &*parent), ("m/a.rs", a), ("m/b.rs", &b)];
        let circles = Crate::read(files).circles();
        circles
            .into_iter()
            .flat_map(|it| it.files)
            .collect::<Vec<_>>()
    };
    for b in [
        "use super::A;",
        "use super::{\n    a::{A as Other},\n};",
        "use super::a;\nfn f(_: a::A) {}",
        "use super::*;\nfn f(_: A) {}",
        "fn f() { crate::m::A::new() }",
    ] {
        assert_eq!(circles("", b), ["m/a.rs", "m/b.rs"], "{b}");
    }
    let own = "pub struct Own(Bee);";
    assert_eq!(circles(own, "use super::Own;"), ["m/mod.rs", "m/b.rs"]);
    for b in [
        "use super::Own;\nimpl Own {}",
        "const TEXT: &str = \"super::A\"; // super::A",
        "#[cfg(test)]\nmod tests {\n    use crate::m::A;\n}",
    ] {
        assert!(circles(own, b).is_empty(), "{b}");
    }
}
