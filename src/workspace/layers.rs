//! The keys of a configuration or a task, before their variables are resolved.

use std::str::FromStr;

use super::jsonc::Node;

/// Objects laid over one another, each with its `linux` override on top.
#[derive(Clone)]
pub(super) struct Layers<'a>(Vec<&'a Node>);

impl<'a> Layers<'a> {
    pub fn of(objects: impl IntoIterator<Item = &'a Node>) -> Self {
        let layers = objects.into_iter().flat_map(|o| [Some(o), o.get("linux")]);
        Self(layers.flatten().collect())
    }

    pub fn objects(&self) -> &[&'a Node] {
        &self.0
    }

    /// From the lowest layer to the top one.
    pub fn all(&self, path: &str) -> impl DoubleEndedIterator<Item = &'a Node> {
        self.0.iter().filter_map(move |layer| layer.at(path))
    }

    /// `paths` can name alternatives, the winner first: `miDebuggerPath|debuggerPath`.
    pub fn node(&self, paths: &str) -> Option<&'a Node> {
        paths.split('|').find_map(|path| self.all(path).next_back())
    }

    /// With its variables left as they are.
    pub fn raw(&self, paths: &str) -> Option<&'a str> {
        self.node(paths)?.scalar()
    }

    /// The same for a word such as a `type`, however it was typed.
    pub fn keyword(&self, paths: &str) -> Option<String> {
        Some(self.raw(paths)?.trim().to_lowercase())
    }

    pub fn items(&self, paths: &str) -> &'a [Node] {
        self.node(paths).map_or(&[], Node::items)
    }
}

pub(super) fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

/// Takes `2345.0` too, which is how some generators write a whole number.
pub(super) fn whole_number<T: FromStr>(text: &str) -> Option<T> {
    let text = text.trim();
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

/// One that is a few slips of the keyboard away, or that begins the word or continues it.
pub(super) fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(64).collect();
    let scored = known.filter_map(|name| {
        let lower = name.to_lowercase();
        let slips = strsim::damerau_levenshtein(&word, &lower);
        let (shorter, longer) = (word.len().min(lower.len()), word.len().max(lower.len()));
        let is_start = word.starts_with(&lower) || lower.starts_with(&word);
        // One wrong letter makes another word of a short one.
        let is_swap = slips == 1 && shorter == longer && word.chars().all(|c| lower.contains(c));
        let is_close =
            4 * slips < longer || is_swap || is_start && shorter >= 3 && 2 * shorter >= longer;
        is_close.then_some((slips, name))
    });
    Some(scored.min()?.1)
}
