//! Users' text as arguments, so that it never becomes a command.

/// `text` as one argument of an MI command.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            _ if character.is_ascii_control() => {
                quoted.push_str(&format!("\\{:03o}", u32::from(character)));
            }
            _ => quoted.push(character),
        }
    }
    quoted.push('"');
    quoted
}

/// The MI command that runs a line of gdb's own command language.
pub fn console(line: &str) -> String {
    format!("-interpreter-exec console {}", quote(line))
}

/// `text` as one word for a console command that splits its arguments, such as `file`.
/// There a backslash only protects the next character: `\n` would be an `n`.
pub fn quote_word(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
