//! Breakpoints follow their lines as an editor changes the files, also between two runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::engine::Sessions;
use crate::engine::breakpoints::follow_lines;
use crate::host::{Job, Wake, background};
use crate::workspace::{FolderState, LineHashes, Saved, Watcher};

/// Watches the files that have breakpoints.
#[derive(Default)]
pub struct Edits {
    watcher: Option<Watcher>,
    watched: BTreeSet<PathBuf>,
    unread: BTreeSet<PathBuf>,
    reading: Option<Job<Vec<Edited>>>,
}

struct Edited {
    file: PathBuf,
    at: SystemTime,
    hashes: LineHashes,
    moves: Vec<u32>,
}

impl Edited {
    fn read(file: &Path, known: &BTreeMap<PathBuf, LineHashes>) -> Option<Self> {
        let hashes = LineHashes::read(file)?;
        Some(Self {
            file: file.to_owned(),
            at: file.metadata().ok()?.modified().ok()?,
            moves: (known.get(file)).map_or(Vec::new(), |old| old.moves_to(&hashes)),
            hashes,
        })
    }
}

impl Edits {
    pub fn poll(&mut self, state: &mut Saved<FolderState>, sessions: &mut Sessions, wake: &Wake) {
        let read = Job::finish(&mut self.reading).unwrap_or_default();
        // A file that has lost its breakpoints meanwhile is not watched: its hashes would go stale.
        for edited in read
            .into_iter()
            .filter(|it| self.watched.contains(&it.file))
        {
            sessions.follow_edit(&edited.file, &edited.moves, edited.at);
            state.update(|it| drop(it.line_hashes.insert(edited.file, edited.hashes)));
        }
        let lines = sessions.breakpoints().all().iter();
        let lines = lines.filter_map(|(_, it)| it.line());
        let files = lines.filter(|it| it.file.is_absolute());
        let files: BTreeSet<_> = files.map(|it| it.file.clone()).collect();
        if files != self.watched {
            let watcher = (self.watcher).get_or_insert_with(|| Watcher::new(wake.clone()));
            (self.watched.difference(&files)).for_each(|file| watcher.unwatch(file));
            for file in files.difference(&self.watched) {
                watcher.watch(file);
                self.unread.insert(file.clone());
            }
            state.update(|it| it.line_hashes.retain(|file, _| files.contains(file)));
            self.watched = files;
        }
        (self.unread).extend(self.watcher.iter().flat_map(Watcher::changed));
        if self.reading.is_none() && !self.unread.is_empty() {
            let (files, known) = (
                std::mem::take(&mut self.unread),
                state.get().line_hashes.clone(),
            );
            let read =
                move || Vec::from_iter(files.iter().filter_map(|it| Edited::read(it, &known)));
            self.reading = Some(background(wake.clone(), read));
        }
    }
}

/// For the edits since the state was saved. It reads the files.
pub fn catch_up(state: &mut FolderState) {
    let known = std::mem::take(&mut state.line_hashes);
    for edited in known.keys().filter_map(|file| Edited::read(file, &known)) {
        follow_lines(&mut state.breakpoints, |it| it, &edited.file, &edited.moves);
        state.line_hashes.insert(edited.file, edited.hashes);
    }
}
