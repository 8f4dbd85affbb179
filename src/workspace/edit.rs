//! Changes to launch.json and tasks.json that keep comments, order, unknown keys and encoding.

use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstRootNode};
use serde_json::Value;

use super::disk;
use super::jsonc::{FileError, Node, parse_options};
use super::loading::is_workspace_file;

pub(super) struct Document {
    file: PathBuf,
    /// What its byte order mark names, if it has one.
    marked: Option<&'static Encoding>,
    root: CstRootNode,
    list: CstArray,
    /// The elements of `list` as they were read.
    items: Vec<Value>,
}

impl Document {
    /// `list` is `configurations` or `tasks`. A broken file is refused, so that nothing is lost.
    pub fn open(file: &Path, list: &str) -> Result<Self, FileError> {
        let bytes = disk::read(file).map_err(|error| FileError::whole(file, error))?;
        let bytes = bytes.unwrap_or_default();
        let (text, _, is_lossy) = UTF_8.decode(&bytes);
        if is_lossy {
            let cause = "a change would spoil its characters that are not UTF-8: save it as UTF-8";
            return Err(FileError::whole(file, cause));
        }
        let mut text = text.into_owned();
        if !text.contains('\n') {
            text = text.replace('\r', "\n");
        }
        let node = Node::parse(file, &text)?;
        if node.is_none() {
            let version = if list == "tasks" { "2.0.0" } else { "0.2.0" };
            let start = if text.is_empty() { "" } else { "\n" };
            text += &format!("{start}{{\n    \"version\": \"{version}\"\n}}\n");
        }
        let root = CstRootNode::parse(&text, &parse_options())
            .map_err(|error| FileError::whole(file, error))?;
        // A workspace file holds what launch.json would under this key.
        let key = is_workspace_file(file).then_some("launch");
        let object = root.object_value();
        let object = key.map_or(object.clone(), |key| object?.object_value(key));
        let array = object.and_then(|object| object.array_value_or_create(list));
        let node = node
            .as_ref()
            .and_then(|node| key.map_or(Some(node), |key| node.get(key)));
        let cause = format!("\"{list}\" is not a list: put [ ] around it");
        let items = node.iter().flat_map(|node| node.items_at(list));
        Ok(Self {
            file: file.to_owned(),
            marked: Encoding::for_bom(&bytes).map(|(encoding, _)| encoding),
            list: array.ok_or_else(|| FileError::whole(file, cause))?,
            items: items.map(Node::to_json).collect(),
            root,
        })
    }

    pub fn append(&mut self, value: &Value) {
        self.list.append(input(value));
    }

    pub fn update(&mut self, before: &Value, after: &Value) -> Result<(), FileError> {
        let (node, now) = self.find(before)?;
        patch(node, now, before, after);
        Ok(())
    }

    pub fn remove(&mut self, value: &Value) -> Result<(), FileError> {
        self.find(value).map(|(node, _)| node.remove())
    }

    pub fn save(self) -> Result<(), FileError> {
        let text = format!("{}{}", self.marked.map_or("", |_| "\u{feff}"), self.root);
        let units = text.encode_utf16();
        let bytes = match self.marked.unwrap_or(UTF_8) {
            encoding if encoding == UTF_8 => text.into_bytes(),
            encoding if encoding == UTF_16BE => units.flat_map(u16::to_be_bytes).collect(),
            _ => units.flat_map(u16::to_le_bytes).collect(),
        };
        disk::write_atomically(&self.file, &bytes, 0o666)
            .map_err(|error| FileError::whole(&self.file, format!("cannot write it: {error}")))
    }

    /// The same element, or, if it was edited outside meanwhile, the one of its name.
    fn find(&self, value: &Value) -> Result<(CstNode, &Value), FileError> {
        let index = (self.items.iter().position(|item| item == value)).or_else(|| {
            self.items
                .iter()
                .position(|item| item["name"] == value["name"])
        });
        let found =
            index.and_then(|i| Some((self.list.elements().get(i)?.clone(), &self.items[i])));
        let cause = || format!("{} is no longer in this file", value["name"]);
        found.ok_or_else(|| FileError::whole(&self.file, cause()))
    }
}

/// Makes the change from `before` to `after` in `node`, whose value is `now`.
fn patch(node: CstNode, now: &Value, before: &Value, after: &Value) {
    if before == after {
        return;
    }
    if let (Some(object), Some(old), Some(new)) =
        (node.as_object(), before.as_object(), after.as_object())
    {
        // Of repeated keys, the last counts.
        let named = |key: &str| {
            let mut all = object.properties();
            all.retain(|property| property.decoded_name().as_deref() == Some(key));
            all
        };
        for key in old.keys().filter(|key| !new.contains_key(*key)) {
            named(key)
                .into_iter()
                .for_each(|property| property.remove());
        }
        for (key, value) in new
            .iter()
            .filter(|(key, value)| old.get(*key) != Some(value))
        {
            match named(key).last().and_then(|property| property.value()) {
                Some(child) => patch(child, &now[key], &before[key], value),
                None => drop(object.append(key, input(value))),
            }
        }
    } else if let (Some(array), Some(old), Some(new)) =
        (node.as_array(), now.as_array(), after.as_array())
    {
        patch_list(&array, old, new);
    } else if let Some(parent) = node.parent() {
        if let Some(property) = parent.as_object_prop() {
            property.set_value(input(after));
        } else if let (Some(array), Some(index)) = (parent.as_array(), node.element_index()) {
            replace_element(&array, index, node, after);
        }
    }
}

fn replace_element(array: &CstArray, index: usize, node: CstNode, value: &Value) {
    match node.as_string_lit() {
        // In place, so that a comment beside it stays.
        Some(text) => drop(text.replace_with(input(value))),
        None => {
            array.insert(index + 1, input(value));
            node.remove();
        }
    }
}

/// The elements that both lists end with stay, and so do their comments.
fn patch_list(array: &CstArray, old: &[Value], new: &[Value]) {
    let pairs = old.iter().rev().zip(new.iter().rev());
    let kept = pairs.take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[..old.len() - kept], &new[..new.len() - kept]);
    for (index, node) in array.elements().into_iter().take(old.len()).enumerate() {
        match new.get(index) {
            Some(value) => patch(node, &old[index], &old[index], value),
            None => node.remove(),
        }
    }
    for (index, value) in new.iter().enumerate().skip(old.len()) {
        array.insert(index, input(value));
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(entries) => {
            CstInputValue::Object(entries.iter().map(|(k, v)| (k.clone(), input(v))).collect())
        }
    }
}
