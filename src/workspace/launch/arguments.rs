//! A configuration's `args`.

use crate::model::Arguments;
use crate::workspace::fields::Fields;
use crate::workspace::jsonc::{FileResult, Node};

const KEY: &str = "args|arguments";

pub(super) fn listed(fields: &Fields) -> FileResult<Option<Vec<String>>> {
    let list = fields.layers.node(KEY).filter(|it| it.is_list());
    list.map(|_| fields.words(KEY)).transpose()
}

pub(super) fn read(fields: &Fields, is_cppdbg: bool) -> FileResult<Arguments> {
    let Some(node) = fields.layers.node(KEY) else {
        return Ok(Arguments::default());
    };
    if !node.is_list() {
        return Ok(Arguments::Shell(fields.resolver.shell(node)?));
    }
    let is_special = |word: &String| word.contains(|c| "<>|&;$`'\"\\*?[{~".contains(c));
    let words = fields.words(KEY)?;
    if !is_cppdbg || !(words.iter()).any(|it| is_special(it) && !fields.resolver.is_open(it)) {
        return Ok(Arguments::Literal(words));
    }
    // VS Code hands a cppdbg list to the shell, with quotes only around what has a space.
    let for_shell = |(node, word): (&Node, &String)| {
        let written = node.scalar().unwrap_or_default();
        let is_quoted = written.starts_with(['"', '\'']);
        let redirects = written
            .trim_start_matches(['1', '2', '&'])
            .starts_with(['<', '>']);
        match word.is_empty() || word.contains([' ', '\t', '(', ')']) {
            true if !is_quoted && !redirects => {
                (fields.resolver).shell(&node.with_text(&format!("\"{written}\"")))
            }
            _ => fields.resolver.shell(node),
        }
    };
    let words: FileResult<Vec<_>> = node.items().iter().zip(&words).map(for_shell).collect();
    Ok(Arguments::Shell(words?.join(" ")))
}
