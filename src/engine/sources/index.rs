//! The files of the open folder.

use std::cmp::Ordering;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub struct FileIndex {
    pub root: PathBuf,
    /// In a tree's order: each folder is followed by what it holds, folders first.
    pub entries: Vec<IndexEntry>,
    /// There are more than [`FileIndex::MAX_ENTRIES`].
    pub is_truncated: bool,
}

pub struct IndexEntry {
    /// Relative to the root.
    pub path: PathBuf,
    pub is_folder: bool,
}

impl FileIndex {
    pub const MAX_ENTRIES: usize = 100_000;

    pub(super) fn scan(root: &Path) -> Self {
        Self::scan_at_most(root, Self::MAX_ENTRIES)
    }

    /// Leaves out what git ignores, and hidden folders but for `.vscode`.
    pub(super) fn scan_at_most(root: &Path, limit: usize) -> Self {
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        let walk = ignore::WalkBuilder::new(&root)
            .hidden(false)
            // A home folder's own ignore file may hide everything below it.
            .parents(false)
            .require_git(false)
            .filter_entry(|entry| !is_clutter(entry))
            .build();
        let entries = walk
            .flatten()
            .filter(|entry| entry.depth() > 0)
            .filter_map(|entry| {
                let kind = entry.file_type()?;
                let is_file = kind.is_file() || (kind.is_symlink() && entry.path().is_file());
                (is_file || kind.is_dir()).then_some(IndexEntry {
                    path: entry.path().strip_prefix(&root).ok()?.to_owned(),
                    is_folder: kind.is_dir(),
                })
            });
        let mut entries: Vec<_> = entries.take(limit + 1).collect();
        let is_truncated = entries.len() > limit;
        entries.truncate(limit);
        entries.sort_by(IndexEntry::tree_order);
        Self {
            root,
            entries,
            is_truncated,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let files = self.entries.iter().filter(|entry| !entry.is_folder);
        files.map(|entry| entry.path.as_path())
    }

    pub(super) fn named(&self, name: &OsStr) -> impl Iterator<Item = PathBuf> {
        let named = self
            .files()
            .filter(move |path| path.file_name() == Some(name));
        named.map(|path| self.root.join(path))
    }
}

fn is_clutter(entry: &ignore::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
    let is_hidden = name.starts_with('.') && name != ".vscode";
    name == ".git" || (is_folder && (is_hidden || name == "__pycache__"))
}

impl IndexEntry {
    fn tree_order(&self, other: &Self) -> Ordering {
        let (mut ours, mut theirs) = (self.path.iter(), other.path.iter());
        loop {
            match (ours.next(), theirs.next()) {
                (Some(a), Some(b)) if a == b => {}
                (Some(a), Some(b)) => {
                    let a_is_file = !self.is_folder && ours.next().is_none();
                    let b_is_file = !other.is_folder && theirs.next().is_none();
                    let a = (a_is_file, a.to_ascii_lowercase(), a);
                    return a.cmp(&(b_is_file, b.to_ascii_lowercase(), b));
                }
                (a, b) => return a.cmp(&b),
            }
        }
    }
}
