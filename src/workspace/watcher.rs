//! Tells when files change on disk.
//!
//! It watches folders, not files: editors save by renaming a new file over the old one, and a
//! file or its folder may not exist yet.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use notify::event::ModifyKind;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::host::Wake;

/// A save is several events. They are gathered for this long.
const SETTLE: Duration = Duration::from_millis(40);
/// How often files are looked at when the system has no watches left.
const POLL: Duration = Duration::from_secs(1);

pub struct Watcher {
    messages: Sender<Message>,
    changes: Receiver<PathBuf>,
}

enum Message {
    Watch(PathBuf, Option<Stamp>),
    Unwatch(PathBuf),
    Event(notify::Event),
    Quit,
}

impl Watcher {
    /// `wake` is called, from another thread, when [`Self::changed`] has something new.
    pub fn new(wake: Wake) -> Self {
        let (messages, inbox) = mpsc::channel();
        let (outbox, changes) = mpsc::channel();
        let events = messages.clone();
        std::thread::spawn(move || Worker::new(events, outbox, wake).run(&inbox));
        Self { messages, changes }
    }

    /// Reports every change from now on, so call it before reading the file.
    pub fn watch(&self, file: impl AsRef<Path>) {
        let file = file.as_ref();
        self.send(Message::Watch(file.to_owned(), Stamp::of(file)));
    }

    pub fn unwatch(&self, file: impl AsRef<Path>) {
        self.send(Message::Unwatch(file.as_ref().to_owned()));
    }

    /// The files written, replaced, created or removed since the last call, as given to `watch`.
    pub fn changed(&self) -> Vec<PathBuf> {
        let files: BTreeSet<_> = self.changes.try_iter().collect();
        files.into_iter().collect()
    }

    fn send(&self, message: Message) {
        // The worker only ends on `Quit`.
        self.messages.send(message).ok();
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.send(Message::Quit);
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    inode: u64,
    length: u64,
    modified: (i64, i64),
}

impl Stamp {
    fn of(file: &Path) -> Option<Self> {
        let metadata = file.metadata().ok()?;
        Some(Self {
            inode: metadata.ino(),
            length: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
        })
    }
}

struct Worker {
    notify: Option<RecommendedWatcher>,
    files: HashMap<PathBuf, Option<Stamp>>,
    folders: HashSet<PathBuf>,
    /// The entries of `folders` whose events matter.
    entries: HashSet<PathBuf>,
    /// Entries written since the last look. Two quick writes can leave the same stamp.
    written: HashSet<PathBuf>,
    next_look: Option<Instant>,
    outbox: Sender<PathBuf>,
    wake: Wake,
}

impl Worker {
    fn new(events: Sender<Message>, outbox: Sender<PathBuf>, wake: Wake) -> Self {
        let notify = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if let Some(event) = event.ok().filter(|event| !event.kind.is_access()) {
                events.send(Message::Event(event)).ok();
            }
        });
        Self {
            notify: notify.ok(),
            files: HashMap::new(),
            folders: HashSet::new(),
            entries: HashSet::new(),
            written: HashSet::new(),
            next_look: None,
            outbox,
            wake,
        }
    }

    fn run(mut self, inbox: &Receiver<Message>) {
        loop {
            if self.next_look.is_some_and(|time| time <= Instant::now()) {
                self.look();
            }
            let message = match self.next_look {
                Some(time) => inbox.recv_timeout(time.saturating_duration_since(Instant::now())),
                None => inbox.recv().map_err(RecvTimeoutError::from),
            };
            match message {
                Ok(Message::Watch(file, stamp)) => {
                    self.files.entry(file).or_insert(stamp);
                    self.look_soon();
                }
                Ok(Message::Unwatch(file)) => {
                    self.files.remove(&file);
                    self.look_soon();
                }
                Ok(Message::Event(event)) => self.note(event),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Message::Quit) | Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn look_soon(&mut self) {
        let soon = Instant::now() + SETTLE;
        self.next_look = Some(self.next_look.map_or(soon, |time| time.min(soon)));
    }

    fn note(&mut self, event: notify::Event) {
        let mut matters = event.need_rescan();
        let is_gone = matches!(
            event.kind,
            EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
        );
        for path in event.paths {
            if is_gone && self.folders.contains(&path) {
                self.release(&path);
                matters = true;
            }
            if self.entries.contains(&path) {
                matters = true;
                if matches!(event.kind, EventKind::Modify(ModifyKind::Data(_))) {
                    self.written.insert(path);
                }
            }
        }
        if matters {
            self.look_soon();
        }
    }

    fn look(&mut self) {
        self.next_look = None;
        self.arm();
        let written = std::mem::take(&mut self.written);
        let mut any = false;
        for (file, stamp) in &mut self.files {
            let before = std::mem::replace(stamp, Stamp::of(file));
            if before != *stamp
                || file
                    .canonicalize()
                    .is_ok_and(|real| written.contains(&real))
            {
                any |= self.outbox.send(file.clone()).is_ok();
            }
        }
        if any {
            (self.wake)();
        }
    }

    /// Watches the deepest existing folder above each file, and above a link's target.
    fn arm(&mut self) {
        self.entries = (self.files.keys())
            .flat_map(|file| [nearest_entry(file), file.canonicalize().ok()])
            .flatten()
            .collect();
        let wanted: HashSet<PathBuf> = (self.entries.iter())
            .filter_map(|entry| Some(entry.parent()?.to_owned()))
            .collect();
        for folder in &self.folders - &wanted {
            self.release(&folder);
        }
        for folder in &wanted - &self.folders {
            let armed = (self.notify.as_mut())
                .is_some_and(|notify| notify.watch(&folder, RecursiveMode::NonRecursive).is_ok());
            if armed {
                self.folders.insert(folder);
                // A deeper folder may have appeared before this watch took hold.
                self.look_soon();
            } else {
                self.next_look.get_or_insert(Instant::now() + POLL);
            }
        }
    }

    fn release(&mut self, folder: &Path) {
        self.folders.remove(folder);
        if let Some(notify) = &mut self.notify {
            // A removed folder has lost its watch already.
            notify.unwatch(folder).ok();
        }
    }
}

/// The file, or the first missing folder on the way to it, inside a real folder.
fn nearest_entry(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    file.ancestors().find_map(|entry| {
        let folder = entry.parent()?.canonicalize().ok()?;
        folder.is_dir().then_some(folder.join(entry.file_name()?))
    })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::Arc;

    use super::*;

    struct Bench {
        watcher: Watcher,
        wakes: Receiver<()>,
    }

    impl Bench {
        fn new() -> Self {
            let (wake, wakes) = mpsc::channel();
            let watcher = Watcher::new(Arc::new(move || wake.send(()).unwrap_or(())));
            Self { watcher, wakes }
        }

        /// Returns everything reported up to and including `file`.
        fn until(&self, file: &Path) -> Vec<PathBuf> {
            let mut seen = Vec::new();
            while !seen.iter().any(|path| path == file) {
                self.wakes.recv_timeout(Duration::from_secs(60)).unwrap();
                seen.extend(self.watcher.changed());
            }
            seen
        }
    }

    #[test]
    fn follows_a_file_through_renames_and_missing_folders() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("a/b");
        let file = folder.join("kernel.cu");
        let bench = Bench::new();
        bench.watcher.watch(&file);
        for _ in 0..2 {
            fs::create_dir_all(&folder).unwrap();
            fs::write(&file, "created").unwrap();
            bench.until(&file);
            for text in ["saved", "saved again"] {
                fs::write(folder.join("swap"), text).unwrap();
                fs::rename(folder.join("swap"), &file).unwrap();
                bench.until(&file);
            }
            fs::write(&file, "in place").unwrap();
            bench.until(&file);
            fs::remove_dir_all(root.path().join("a")).unwrap();
            bench.until(&file);
        }
    }

    #[test]
    fn follows_links_and_reports_nothing_else() {
        let root = tempfile::tempdir().unwrap();
        let [real, link, dropped] = ["real/f", "link", "dropped"].map(|f| root.path().join(f));
        fs::create_dir(root.path().join("real")).unwrap();
        fs::write(&real, "").unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        let bench = Bench::new();
        bench.watcher.watch(&link);
        bench.watcher.watch(&dropped);
        bench.watcher.unwatch(&dropped);
        for text in ["one", "three"] {
            fs::write(&real, text).unwrap();
            assert!(bench.until(&link).iter().all(|path| *path == link));
            fs::write(&dropped, text).unwrap();
        }
    }
}
