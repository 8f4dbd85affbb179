//! The rules of `docs/architecture.md`, checked against the source.

mod imports;

use std::path::PathBuf;

use regex::Regex;

use self::imports::Crate;

const MAY_IMPORT: [(&str, &[&str]); 10] = [
    ("text", &[]),
    ("model", &["text"]),
    ("diagnosis", &["text", "model", "source"]),
    ("host", &["text", "model"]),
    ("workspace", &["text", "model", "host"]),
    ("toolkit", &["text", "model", "host"]),
    ("source", &["text", "model", "host"]),
    (
        "engine",
        &[
            "text",
            "model",
            "diagnosis",
            "host",
            "workspace",
            "toolkit",
            "source",
        ],
    ),
    ("ui", &["text", "model", "diagnosis", "workspace", "engine"]),
    (
        "cli",
        &[
            "text",
            "model",
            "diagnosis",
            "host",
            "workspace",
            "toolkit",
            "engine",
        ],
    ),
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

#[test]
fn modules_import_only_the_layers_below_them() {
    let import = Regex::new(r"crate::(\w+|\{)").unwrap();
    let mut offences = Vec::new();
    for (module, path, code) in sources() {
        let rule = MAY_IMPORT.iter().find(|(name, _)| *name == module);
        let (_, allowed) = rule.unwrap_or_else(|| panic!("{module} has no rule"));
        for used in import.captures_iter(&code).map(|found| found[1].to_owned()) {
            if used != module && !allowed.contains(&used.as_str()) {
                offences.push(format!("{} uses crate::{used}", path.display()));
            }
        }
    }
    assert!(offences.is_empty(), "{offences:#?}");
}

#[test]
fn egui_and_unsafe_code_each_stay_in_their_module() {
    for (pattern, home) in [
        (r"\b(egui|eframe)\w*::", "ui"),
        (r"allow\(unsafe_code\)", "toolkit"),
    ] {
        let pattern = Regex::new(pattern).unwrap();
        for (module, path, code) in sources() {
            assert!(
                module == home || !pattern.is_match(&code),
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
        let product = code.split("#[cfg(test)]").next().unwrap();
        let is_pure = (["text", "model", "diagnosis"].contains(&module.as_str())
            || path.starts_with("src/source/gdb/mi"))
            && !path.ends_with("tests.rs");
        assert!(!is_pure || !io.is_match(product), "{}", path.display());
    }
}

/// Folders that still have circles.
const NOT_YET: [&str; 3] = ["host/", "toolkit/", "workspace/"];

/// A file depends on the files that define what it names, through any re-exports. To declare a
/// module or to re-export is no dependency. A child with an inherent `impl` for its parent's type
/// is a part of the parent, and the two count as one file: their methods call each other with no
/// import. Tests at the end of a file are left out.
#[test]
fn no_files_import_each_other_in_a_circle() {
    let sources = sources();
    let files = (sources.iter())
        .map(|(_, path, code)| (&path.to_str().unwrap()["src/".len()..], code.as_str()));
    let mut circles = Crate::read(files).circles();
    circles.retain(|it| !NOT_YET.iter().any(|folder| it.files[0].starts_with(folder)));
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
