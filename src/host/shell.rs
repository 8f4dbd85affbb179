//! Text for a POSIX shell.

/// One shell word that stands for exactly `text`.
pub fn shell_quote(text: &str) -> String {
    // No `=`: a first word with one would be an assignment.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./,:+@".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
