//! The open folder as a tree.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use egui::{Color32, Ui};

use super::{Icon, Row, rows};
use crate::engine::sources::{FileIndex, IndexEntry};
use crate::ui::theme::{Palette, palette};

#[derive(Default)]
pub struct FileTree {
    /// Relative to the root.
    open: HashSet<PathBuf>,
    /// The entries whose folders are all open.
    visible: Vec<usize>,
    /// What `visible` is of.
    listed: Weak<FileIndex>,
    revealed: Option<PathBuf>,
}

/// The icon of a file, by its name.
pub fn file_icon(path: &Path, p: &Palette) -> (Icon, Color32) {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("cu" | "cuh" | "ptx") => (Icon::FileCode, p.gpu),
        Some("c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "py") => (Icon::FileCode, p.host),
        Some("json" | "toml" | "yaml" | "yml" | "cmake") => (Icon::FileCog, p.dim),
        Some("md" | "txt" | "rst" | "log") => (Icon::FileText, p.dim),
        _ => (Icon::File, p.dim),
    }
}

impl FileTree {
    /// Opens the folders down to `active` and marks it. Returns the file that was clicked.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        index: &Arc<FileIndex>,
        active: Option<&Path>,
    ) -> Option<PathBuf> {
        let p = palette(ui);
        let active = active.and_then(|path| path.strip_prefix(&index.root).ok());
        if active != self.revealed.as_deref() {
            self.revealed = active.map(Path::to_owned);
            let folders = active.into_iter().flat_map(|path| path.ancestors().skip(1));
            self.open.extend(folders.map(Path::to_owned));
            self.listed = Weak::new();
        }
        if self.listed.as_ptr() != Arc::as_ptr(index) {
            self.list(index);
        }

        let mut clicked = None;
        rows(ui, "files", self.visible.len(), |ui, at| {
            let entry = &index.entries[self.visible[at]];
            let IndexEntry { path, is_folder } = entry;
            let is_open = is_folder.then(|| self.open.contains(path));
            let (icon, color) = match is_open {
                Some(true) => (Icon::FolderOpen, p.dim),
                Some(false) => (Icon::Folder, p.dim),
                None => file_icon(path, p),
            };
            let kind = if *is_folder { "Folder" } else { "File" };
            let row = Row::new(&format!("{kind} {}", path.display()))
                .depth(path.iter().count() - 1)
                .expanded(is_open)
                .icon(icon, color)
                .text(path.file_name().unwrap_or_default().to_string_lossy())
                .selected(active == Some(path))
                .show(ui);
            if row.toggled || row.response.clicked() {
                clicked = Some(entry);
            }
        });

        let entry = clicked?;
        if !entry.is_folder {
            return Some(index.root.join(&entry.path));
        }
        if !self.open.remove(&entry.path) {
            self.open.insert(entry.path.clone());
        }
        self.listed = Weak::new();
        None
    }

    pub fn collapse(&mut self) {
        self.open.clear();
        self.listed = Weak::new();
    }

    fn list(&mut self, index: &Arc<FileIndex>) {
        self.visible.clear();
        let mut closed: Option<&Path> = None;
        for (at, entry) in index.entries.iter().enumerate() {
            if !closed.is_some_and(|folder| entry.path.starts_with(folder)) {
                self.visible.push(at);
                closed =
                    (entry.is_folder && !self.open.contains(&entry.path)).then_some(&entry.path);
            }
        }
        self.listed = Arc::downgrade(index);
    }
}
