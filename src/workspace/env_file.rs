//! The `envFile` of a configuration.

use crate::model::EnvChange;

/// The changes in order, and the numbers of the lines that could not be read.
///
/// In Nsight a value is the rest of its line, quotes and all. cppdbg `unquotes` it, and so does a
/// shell, for which alone a line with `export` can be meant.
pub(super) fn parse(text: &str, unquotes: bool) -> (Vec<EnvChange>, Vec<usize>) {
    let (mut changes, mut bad_lines) = (Vec::new(), Vec::new());
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        match parse_line(line.trim(), unquotes) {
            Some(found) => changes.extend(found),
            None => bad_lines.push(index + 1),
        }
    }
    (changes, bad_lines)
}

fn parse_line(line: &str, unquotes: bool) -> Option<Vec<EnvChange>> {
    if line.is_empty() || line.starts_with('#') {
        return Some(Vec::new());
    }
    let after = |word| {
        let rest = line.strip_prefix(word)?.strip_prefix([' ', '\t'])?;
        (!rest.trim_start().starts_with('=')).then_some(rest)
    };
    if let Some(names) = after("unset") {
        let names = without_comment(names).split_whitespace();
        return names.map(|name| change(name, None)).collect();
    }
    let (name, value) = after("export").unwrap_or(line).split_once('=')?;
    let value = match unquotes || after("export").is_some() {
        true => unquote(value)?,
        false => value.trim().to_owned(),
    };
    Some(vec![change(name.trim(), Some(value))?])
}

fn change(name: &str, value: Option<String>) -> Option<EnvChange> {
    let is_name = |c: char| c.is_alphanumeric() || "_.-".contains(c);
    let is_spoilt = (value.iter()).any(|it| it.contains(['\0', char::REPLACEMENT_CHARACTER]));
    (!name.is_empty() && name.chars().all(is_name) && !is_spoilt).then(|| EnvChange {
        name: name.to_owned(),
        value,
    })
}

fn without_comment(text: &str) -> &str {
    let starts = [" #", "\t#"].into_iter().filter_map(|mark| text.find(mark));
    text[..starts.min().unwrap_or(text.len())].trim()
}

fn unquote(text: &str) -> Option<String> {
    let mut chars = text.trim_start().chars();
    let Some(quote @ ('"' | '\'')) = chars.next() else {
        return Some(without_comment(text).to_owned());
    };
    let mut value = String::new();
    loop {
        match chars.next()? {
            c if c == quote => break,
            '\\' if quote == '"' => match chars.next()? {
                'n' => value.push('\n'),
                c @ ('"' | '\\' | '$') => value.push(c),
                c => value.extend(['\\', c]),
            },
            c => value.push(c),
        }
    }
    without_comment(chars.as_str()).is_empty().then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_read_as_people_write_them() {
        for (line, value) in [
            ("K=a=b", Some("a=b")),
            ("  export K = a b  ", Some("a b")),
            ("K=", Some("")),
            ("K=a#b # why", Some("a#b")),
            ("K='a \\n # $B'", Some("a \\n # $B")),
            (r#"K="a \"b\" \\ \d\n" # why"#, Some("a \"b\" \\ \\d\n")),
            ("unset K # why", None),
        ] {
            let expected = vec![change("K", value.map(Into::into)).unwrap()];
            assert_eq!(parse(line, true), (expected, vec![]), "{line}");
        }
    }

    #[test]
    fn bad_lines_are_numbered_and_spoil_no_others() {
        let (changes, bad) = parse(
            "# note\r\n\r\nwords\r\n=1\rA B=1\nK=\"open\nK='a'b\nL=1",
            true,
        );
        assert_eq!(changes, [EnvChange::set("L", "1")]);
        assert_eq!(bad, [3, 4, 5, 6, 7]);
    }
}
