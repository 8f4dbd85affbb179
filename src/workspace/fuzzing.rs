//! What must hold of this module's parsers, for any input. `.fuzz/` calls these.

use std::path::Path;

use super::jsonc::Node;
use super::{Context, Project, decode_text};

pub use super::tasks::fuzz_output as compiler_output;

/// Whatever is read can be written back in quotes, and reads the same.
pub fn env_file(data: &[u8]) {
    let (changes, _) = super::env_file::parse(&decode_text(data), true);
    let line = |change: &crate::model::EnvChange| match &change.value {
        Some(value) => {
            assert!(!value.contains('\0'));
            let value = value.replace('\\', r"\\").replace('"', "\\\"");
            format!(
                "export {}=\"{}\"\n",
                change.name,
                value.replace('\n', r"\n")
            )
        }
        None => format!("unset {}\n", change.name),
    };
    let written: String = changes.iter().map(line).collect();
    assert_eq!(
        super::env_file::parse(&written, true),
        (changes, Vec::new())
    );
}

/// The input stands for launch.json, tasks.json and settings.json at once. Answering always
/// makes a question go away, or a start would ask for ever.
pub fn variables(data: &[u8]) {
    let text = decode_text(data);
    let Ok(Some(root)) = Node::parse(Path::new("launch.json"), &text) else {
        return;
    };
    // It would have files outside the input read.
    if text.contains("envFile") {
        return;
    }
    let project = Project::of_one_file(Path::new("/nonexistent/a 'b"), root);
    project.problems();
    for configuration in project.configurations() {
        let mut context = Context::default();
        while let Ok(launch) = project.resolve(configuration, &context) {
            launch.commands();
            let Some(question) = launch.questions.into_iter().next() else {
                break;
            };
            let answer = question.choices.first().map_or("1", |(_, value)| value);
            let earlier = context.answers.insert(question.key, answer.to_owned());
            assert_eq!(earlier, None);
        }
    }
}

#[cfg(test)]
#[test]
fn the_seeds_pass() {
    for (name, check) in [
        ("compiler_output", compiler_output as fn(&[u8])),
        ("env_file", env_file),
        ("variables", variables),
    ] {
        let seeds = super::disk::list(&Path::new(".fuzz/seeds").join(name));
        assert!(!seeds.is_empty(), "{name}");
        for seed in seeds {
            check(&std::fs::read(seed).unwrap());
        }
    }
}
