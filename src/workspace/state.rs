//! What Warpscope remembers, and how two windows' changes to it combine.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::lines::LineHashes;
use super::store::Stored;
use crate::model::Breakpoint;

const MAX_RECENTS: usize = 12;

/// `$XDG_STATE_HOME/warpscope`
pub fn default_state_folder() -> Option<PathBuf> {
    Some(dirs::state_dir()?.join("warpscope"))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GlobalState {
    /// Folders, the latest first.
    pub recents: Vec<PathBuf>,
    /// The layout, the theme and so on, as the window describes them.
    pub settings: BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FolderState {
    pub trusted: bool,
    pub configuration: Option<String>,
    pub breakpoints: Vec<Breakpoint>,
    /// Of the files that have breakpoints, as they were for those line numbers.
    pub line_hashes: BTreeMap<PathBuf, LineHashes>,
    pub stop_at_kernels: bool,
    pub stop_at_api_errors: bool,
    pub watches: Vec<String>,
    /// A folder as the debugger names it, and the same one here.
    pub source_mappings: Vec<(PathBuf, PathBuf)>,
    pub answers: BTreeMap<String, String>,
    /// In the order of their tabs.
    pub open_files: Vec<OpenFile>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenFile {
    pub path: PathBuf,
    /// The cursor's line, and the first one in sight. Both count from 1.
    pub line: u32,
    pub top: u32,
    pub is_active: bool,
}

impl GlobalState {
    pub fn file(state_folder: &Path) -> PathBuf {
        state_folder.join("state.json")
    }

    pub fn add_recent(&mut self, path: &Path) {
        // JSON cannot hold any other name.
        if path.to_str().is_some() {
            self.recents.retain(|other| other != path);
            self.recents.insert(0, path.to_owned());
            self.recents.truncate(MAX_RECENTS);
        }
    }
}

impl FolderState {
    /// The whole path is spelled out in folders, so that no other folder can come by its trust.
    pub fn file(state_folder: &Path, folder: &Path) -> PathBuf {
        let mut file = state_folder.join("folders");
        for part in folder.iter().filter(|part| part.as_bytes() != b"/") {
            let mut name = part.to_owned();
            name.push(".d");
            file.push(name);
        }
        file.join("state.json")
    }
}

impl Stored for GlobalState {
    fn apply(&mut self, before: &Self, after: &Self) {
        self.recents
            .retain(|path| after.recents.contains(path) || !before.recents.contains(path));
        // What follows the opened ones is still in its old order.
        let is_in_order = |rest: &[PathBuf]| {
            let mut old = before.recents.iter();
            rest.iter().all(|path| old.any(|other| other == path))
        };
        let opened = (0..=after.recents.len()).find(|&n| is_in_order(&after.recents[n..]));
        for path in after.recents[..opened.unwrap_or(0)].iter().rev() {
            self.add_recent(path);
        }
        apply_map(&mut self.settings, &before.settings, &after.settings);
    }
}

impl Stored for FolderState {
    fn apply(&mut self, before: &Self, after: &Self) {
        macro_rules! apply {
            ($how:ident, $field:ident $(, $key:expr)?) => {
                $how(&mut self.$field, &before.$field, &after.$field $(, $key)?)
            };
        }
        apply!(apply_one, trusted);
        apply!(apply_one, configuration);
        apply!(apply_one, stop_at_kernels);
        apply!(apply_one, stop_at_api_errors);
        apply!(apply_list, breakpoints, |it| &it.trigger);
        apply!(apply_map, line_hashes);
        apply!(apply_list, watches, |watch| watch);
        apply!(apply_list, source_mappings, |(from, _)| from);
        apply!(apply_map, answers);
        apply!(apply_one, open_files);
    }
}

fn apply_one<T: Clone + PartialEq>(value: &mut T, before: &T, after: &T) {
    if before != after {
        value.clone_from(after);
    }
}

fn apply_list<T: Clone + PartialEq, K: PartialEq>(
    list: &mut Vec<T>,
    before: &[T],
    after: &[T],
    key: impl Fn(&T) -> &K,
) {
    if list == before {
        return after.clone_into(list);
    }
    let added: Vec<_> = after.iter().filter(|item| !before.contains(item)).collect();
    let removed = before.iter().filter(|item| !after.contains(item));
    let replaced: Vec<_> = removed.chain(added.iter().copied()).map(&key).collect();
    list.retain(|item| !replaced.contains(&key(item)));
    list.extend(added.into_iter().cloned());
}

fn apply_map<K: Clone + Ord, V: Clone + PartialEq>(
    map: &mut BTreeMap<K, V>,
    before: &BTreeMap<K, V>,
    after: &BTreeMap<K, V>,
) {
    map.retain(|key, _| after.contains_key(key) || !before.contains_key(key));
    let changed = after
        .iter()
        .filter(|(key, value)| before.get(*key) != Some(value));
    map.extend(changed.map(|(key, value)| (key.clone(), value.clone())));
}
