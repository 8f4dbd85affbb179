//! Typed values from a configuration or a task, in whichever way people write them.

use std::path::PathBuf;
use std::str::FromStr;

use super::jsonc::{FileResult, Node};
use super::layers::{Layers, flag, whole_number};
use super::variables::Resolver;
use crate::model::EnvChange;

pub(super) struct Fields<'a> {
    pub layers: Layers<'a>,
    pub resolver: &'a Resolver<'a>,
}

impl<'a> Fields<'a> {
    pub fn of(objects: impl IntoIterator<Item = &'a Node>, resolver: &'a Resolver<'a>) -> Self {
        let layers = Layers::of(objects);
        Self { layers, resolver }
    }

    pub fn text(&self, key: &str) -> FileResult<Option<String>> {
        let text = self.layers.node(key).map(|node| self.resolver.text(node));
        Ok(text.transpose()?.filter(|text| !text.is_empty()))
    }

    /// A path on this machine.
    pub fn path(&self, key: &str) -> FileResult<Option<PathBuf>> {
        Ok(self.text(key)?.map(|text| self.resolver.path(&text)))
    }

    /// Every element, the empty ones too.
    pub fn words(&self, key: &str) -> FileResult<Vec<String>> {
        let items = self.layers.items(key).iter();
        items.map(|node| self.resolver.text(node)).collect()
    }

    pub fn lines(&self, key: &str) -> FileResult<Vec<String>> {
        let mut lines = self.words(key)?;
        lines.retain(|line| !line.trim().is_empty());
        Ok(lines)
    }

    /// A list, or one string that is split as a shell would.
    pub fn split_words(&self, key: &str) -> FileResult<Vec<String>> {
        match self.layers.node(key) {
            Some(node) if !node.is_list() => shlex::split(&self.resolver.shell(node)?)
                .ok_or_else(|| node.error("a quote is not closed")),
            _ => self.lines(key),
        }
    }

    /// `None` as well while a variable in it has no value.
    pub fn parsed<T>(
        &self,
        key: &str,
        what: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> FileResult<Option<T>> {
        let Some(node) = self.layers.node(key) else {
            return Ok(None);
        };
        if node.scalar().is_none() {
            return Err(node.expected(what));
        }
        let text = self.resolver.text(node)?;
        if text.is_empty() || self.resolver.is_open(&text) {
            return Ok(None);
        }
        let cause = || format!("expected {what}, found \"{text:.80}\"");
        Ok(Some(parse(text.trim()).ok_or_else(|| node.error(cause()))?))
    }

    pub fn number<T: FromStr>(&self, key: &str, what: &str) -> FileResult<Option<T>> {
        self.parsed(key, what, whole_number)
    }

    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> FileResult<Option<T>> {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        self.parsed(key, &format!("one of {}", names.join(", ")), |text| {
            let found = choices.iter().find(|(n, _)| n.eq_ignore_ascii_case(text));
            found.map(|(_, value)| *value)
        })
    }

    pub fn flag(&self, key: &str) -> FileResult<Option<bool>> {
        self.parsed(key, "true or false", flag)
    }

    pub fn is_on(&self, key: &str) -> FileResult<bool> {
        Ok(self.flag(key)?.unwrap_or(false))
    }

    pub fn environment(&self, key: &str) -> FileResult<Vec<EnvChange>> {
        let node = self.layers.node(key);
        node.map_or(Ok(Vec::new()), |node| self.environment_in(node))
    }

    /// `[{name, value}]`, `[{"K": "V"}]`, `{"K": "V"}` or `["K=V"]`. A null value unsets.
    pub fn environment_in(&self, node: &Node) -> FileResult<Vec<EnvChange>> {
        let mut changes = Vec::new();
        let mut add = |at: &Node, name: &str, value| {
            if name.contains(['=', '\0']) {
                return Err(at.error(format!("\"{name}\" cannot name an environment variable")));
            }
            if !name.is_empty() {
                let name = name.to_owned();
                changes.push(EnvChange { name, value });
            }
            Ok(())
        };
        let value_of = |node: &Node| (!node.is_null()).then(|| self.resolver.text(node));
        for item in node.items() {
            let entry = |key| item.entries().iter().rfind(|(name, _)| name == key);
            if let (Some((_, name)), Some((_, value))) = (entry("name"), entry("value")) {
                let value = value_of(value).transpose()?;
                add(name, &self.resolver.text(name)?, value)?;
            } else if entry("name").is_some() && node.is_list() && item.entries().len() == 1 {
                return Err(item.error("this variable has a \"name\" but no \"value\""));
            } else if item.is_object() {
                for (name, value) in item.entries() {
                    let name = self.resolver.text(&value.with_text(name))?;
                    add(value, &name, value_of(value).transpose()?)?;
                }
            } else if item.scalar() != Some("") {
                let text = self.resolver.text(item)?;
                let pair = text.split_once('=');
                let (name, value) = pair.ok_or_else(|| item.expected("a name and a value"))?;
                add(item, name, Some(value.to_owned()))?;
            }
        }
        Ok(changes)
    }
}
