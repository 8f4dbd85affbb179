//! The rules of `docs/architecture.md`, checked against the source.

use std::path::PathBuf;

use regex::Regex;

const MAY_IMPORT: [(&str, &[&str]); 10] = [
    ("text", &[]),
    ("model", &["text"]),
    ("diagnosis", &["text", "model", "source"]),
    ("host", &["text", "model"]),
    ("workspace", &["text", "model", "host"]),
    ("toolkit", &["text", "model", "host"]),
    ("source", &["text", "model", "diagnosis", "host"]),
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
