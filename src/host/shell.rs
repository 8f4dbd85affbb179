//! Text for a POSIX shell.

use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Spawn;
use crate::model::EnvChange;

/// No `=`: a first word with one would be an assignment.
fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-./,:+@".contains(&byte)
}

/// One shell word that stands for exactly `text`.
pub fn shell_quote(text: &str) -> String {
    if !text.is_empty() && text.bytes().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// [`shell_quote`] for text that may not be UTF-8.
pub(super) fn word(text: impl AsRef<OsStr>) -> String {
    let text = text.as_ref();
    if let Some(text) = text.to_str() {
        return shell_quote(text);
    }
    let chunks = text.as_bytes().utf8_chunks().map(|chunk| {
        let invalid = printf_format(chunk.invalid());
        format!("{}\"$(printf {invalid})\"", shell_quote(chunk.valid()))
    });
    chunks.collect()
}

/// A word for a path, where `~` is the home folder and a leading `-` is no option.
pub(super) fn path_word(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    match path.strip_prefix("~") {
        Ok(rest) => format!("\"$HOME\"/{}", word(rest)),
        Err(_) if path.as_os_str().as_bytes().starts_with(b"-") => format!("./{}", word(path)),
        Err(_) => word(path),
    }
}

/// A quoted format that makes `printf` write exactly `bytes`.
pub(super) fn printf_format(bytes: &[u8]) -> String {
    format!("'{}'", octal_escapes(bytes))
}

fn octal_escapes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for (index, &byte) in bytes.iter().enumerate() {
        let is_option = index == 0 && byte == b'-';
        if (is_plain(byte) || byte == b' ') && !is_option {
            text.push(byte.into());
        } else {
            write!(text, "\\{byte:03o}").ok();
        }
    }
    text
}

/// The words of a command that runs `script`. They hold no single quote, newline or `!`, so once
/// quoted they also pass unharmed through a login shell such as csh or fish.
pub(super) fn portable_words(script: &str) -> [String; 4] {
    let decode = r#"eval "$(printf "$0")""#;
    ["/bin/sh", "-c", decode, &octal_escapes(script.as_bytes())].map(str::to_owned)
}

pub(super) fn portable_line(script: &str) -> String {
    portable_words(script).map(word).join(" ")
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Spawn {
    /// A script that ends by becoming the program.
    pub(super) fn script(&self) -> String {
        let mut script = String::new();
        if let Some(cwd) = &self.cwd {
            writeln!(script, "CDPATH= cd {} || exit 126", path_word(cwd)).ok();
        }
        // A shell cannot set a name such as `a.b`.
        let mut odd_names = String::new();
        for EnvChange { name, value } in &self.environment {
            match (is_identifier(name), value) {
                (true, Some(value)) => writeln!(script, "export {name}={}", word(value)),
                (true, None) => writeln!(script, "unset {name}"),
                (false, Some(value)) => write!(odd_names, " {}", word(format!("{name}={value}"))),
                (false, None) => Ok(()),
            }
            .ok();
        }
        for folder in &self.path_folders {
            let folder = path_word(folder);
            writeln!(script, "export PATH=\"${{PATH:+$PATH:}}\"{folder}").ok();
        }
        script.push_str("exec");
        if !odd_names.is_empty() {
            write!(script, " /usr/bin/env --{odd_names}").ok();
        }
        write!(script, " {}", path_word(&self.program)).ok();
        for argument in &self.arguments {
            write!(script, " {}", word(argument)).ok();
        }
        script
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::OsString;
    use std::os::unix::ffi::OsStringExt;
    use std::process::Command;

    use proptest::prelude::*;

    use super::*;

    fn awkward_text() -> impl Strategy<Value = OsString> {
        let special = prop::sample::select(b"'\"\\$`!%\n\r\t ;&|<>*?~#=-(){}07a".to_vec());
        prop::collection::vec(prop_oneof![3 => special, 1 => 1..=255u8], 0..12)
            .prop_map(OsString::from_vec)
    }

    proptest! {
        #![proptest_config(crate::model::testing::seeded(6, 40))]

        #[test]
        fn arguments_and_variables_survive_a_login_shell(
            arguments in prop::collection::vec(awkward_text(), 0..8),
            value in awkward_text(),
        ) {
            let value = value.to_string_lossy().into_owned();
            let mut spawn = Spawn::new("sh")
                .args(["-c", r#"printf '%s\0' "$VALUE" "$@""#, "sh"])
                .args(&arguments);
            spawn.environment.push(EnvChange::set("VALUE", &value));
            let line = portable_line(&spawn.script());
            prop_assert!(!line.contains(['\n', '!']) && !line.contains(r"\\"), "{line}");

            let output = Command::new("sh").args(["-c", &line]).output().unwrap();
            let mut expected = Vec::new();
            for text in [OsString::from(value)].iter().chain(&arguments) {
                expected.extend(text.as_bytes());
                expected.push(0);
            }
            prop_assert_eq!(output.stdout, expected);
        }
    }
}
