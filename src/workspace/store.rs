//! State on disk: versioned, written atomically at each change, and shared between windows.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::disk;
use crate::host::Wake;

const VERSION: u64 = 1;
/// Another window holds the lock for one write, unless it is suspended.
const LOCK_LIMIT: Duration = Duration::from_secs(5);

pub trait Stored:
    Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + 'static
{
    /// Makes the change from `before` to `after` in `self`, which has other windows' changes.
    fn apply(&mut self, before: &Self, after: &Self);
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u64,
    #[serde(flatten)]
    state: T,
}

/// A value that follows its changes to disk, on a thread of its own. Dropping it waits for that.
pub struct Saved<T> {
    value: T,
    writer: Option<(Sender<T>, JoinHandle<()>)>,
    messages: Receiver<String>,
}

impl<T: Stored> Saved<T> {
    /// Without a file, nothing is remembered.
    pub fn open(file: Option<PathBuf>, wake: Wake) -> Self {
        let (outbox, messages) = mpsc::channel();
        let tell = move |message: String| {
            outbox.send(message).ok();
            wake();
        };
        let mut value = T::default();
        let writer = file.map(|file| {
            if file.exists() {
                match lock(&file).and_then(|_lock| read_or_set_aside(&file, &tell)) {
                    Ok(state) => value = state,
                    // A folder that cannot be written to may still be read.
                    Err(error) => match Self::peek(&file) {
                        Some(state) => value = state,
                        None => tell(format!("Cannot read {}: {error}", file.display())),
                    },
                }
            }
            let (sender, changes) = mpsc::channel();
            let saved = value.clone();
            (
                sender,
                std::thread::spawn(move || write_changes(&file, saved, &changes, &tell)),
            )
        });
        Self {
            value,
            writer,
            messages,
        }
    }

    /// Reads without touching anything.
    pub fn peek(file: &Path) -> Option<T> {
        parse(&disk::read(file).ok()??).ok()
    }

    pub fn get(&self) -> &T {
        &self.value
    }

    pub fn update(&mut self, change: impl FnOnce(&mut T)) {
        let mut value = self.value.clone();
        change(&mut value);
        if value != self.value {
            if let Some((sender, _)) = &self.writer {
                sender.send(value.clone()).ok();
            }
            self.value = value;
        }
    }

    /// What the user should be told: a file was set aside, or cannot be written.
    pub fn messages(&self) -> impl Iterator<Item = String> {
        self.messages.try_iter()
    }
}

impl<T> Drop for Saved<T> {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            drop(sender);
            thread.join().ok();
        }
    }
}

fn write_changes<T: Stored>(
    file: &Path,
    mut saved: T,
    changes: &Receiver<T>,
    tell: &dyn Fn(String),
) {
    let mut is_failing = false;
    while let Ok(next) = changes.recv() {
        let latest = changes.try_iter().last().unwrap_or(next);
        let result = lock(file).and_then(|_lock| {
            let mut state: T = read_or_set_aside(file, tell)?;
            match file.exists() {
                true => state.apply(&saved, &latest),
                false => state = latest.clone(),
            }
            let version = VERSION;
            let json = serde_json::to_vec_pretty(&Versioned { version, state })?;
            disk::write_atomically(file, &json, 0o600)
        });
        match &result {
            Ok(()) => saved = latest,
            Err(error) if !is_failing => tell(format!(
                "Cannot save to {}: {error}. Changes will be lost when this window closes.",
                file.display()
            )),
            Err(_) => {}
        }
        is_failing = result.is_err();
    }
}

/// Held until the result is dropped. The state file itself is replaced, so it cannot carry it.
fn lock(file: &Path) -> io::Result<File> {
    let folder = file.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let lock = File::options()
        .create(true)
        .append(true)
        .open(file.with_extension("lock"))?;
    let start = Instant::now();
    // A file system without locks gives another error, and is used without.
    while let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
        if start.elapsed() > LOCK_LIMIT {
            return Err(io::Error::other("another window keeps it locked"));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(lock)
}

/// The error is a word for the file's new name, and the reason for the user.
fn parse<T: Stored>(bytes: &[u8]) -> Result<T, (&'static str, String)> {
    let damaged = |error: serde_json::Error| ("damaged", format!("is damaged ({error})"));
    let head: Versioned<()> = serde_json::from_slice(bytes).map_err(damaged)?;
    if head.version > VERSION {
        return Err(("newer", "is from a newer version of Warpscope".to_owned()));
    }
    let whole: Versioned<T> = serde_json::from_slice(bytes).map_err(damaged)?;
    Ok(whole.state)
}

fn read_or_set_aside<T: Stored>(file: &Path, tell: &dyn Fn(String)) -> io::Result<T> {
    let parsed = match disk::read(file) {
        Ok(None) => Ok(T::default()),
        Ok(Some(bytes)) => parse(&bytes),
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
            Err(("damaged", format!("is damaged ({error})")))
        }
        Err(error) => return Err(error),
    };
    parsed.or_else(|(word, reason)| {
        let mut names = (1..).map(|number| file.with_extension(format!("{word}-{number}.json")));
        let aside = names.find(|name| !name.exists()).unwrap_or_default();
        fs::rename(file, &aside)?;
        tell(format!(
            "The saved state {reason}. It was set aside as {}.",
            aside.display()
        ));
        Ok(T::default())
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{Breakpoint, Trigger};
    use crate::workspace::{FolderState, GlobalState};

    fn open<T: Stored>(file: &Path) -> Saved<T> {
        Saved::open(Some(file.to_owned()), Arc::new(|| {}))
    }

    fn at(function: &str) -> Breakpoint {
        Breakpoint::new(Trigger::Function(function.to_owned()))
    }

    #[test]
    fn two_windows_keep_each_others_changes() {
        let root = tempfile::tempdir().unwrap();
        let file = FolderState::file(root.path(), Path::new("/a/state.json"));
        open::<FolderState>(&file).update(|state| state.breakpoints = vec![at("old"), at("kept")]);
        let windows = [open::<FolderState>(&file), open(&file)];
        std::thread::scope(|scope| {
            for (index, mut window) in windows.into_iter().enumerate() {
                scope.spawn(move || {
                    for count in 0..20 {
                        window.update(|state| state.watches.push(format!("w{index}.{count}")));
                    }
                    window.update(|state| match index {
                        0 => state.breakpoints[0] = at("new"),
                        _ => state.trusted = true,
                    });
                });
            }
        });
        let state = open::<FolderState>(&file).get().clone();
        assert_eq!((state.watches.len(), state.trusted), (40, true));
        assert_eq!(state.breakpoints.len(), 2);
        assert!(
            [at("new"), at("kept")]
                .iter()
                .all(|b| state.breakpoints.contains(b))
        );
    }

    #[test]
    fn recents_of_two_windows_interleave() {
        let root = tempfile::tempdir().unwrap();
        let file = GlobalState::file(root.path());
        open::<GlobalState>(&file).update(|state| state.recents = vec!["/a".into(), "/b".into()]);
        let windows = [open::<GlobalState>(&file), open(&file)];
        for (mut window, path) in windows.into_iter().zip(["/c", "/b"]) {
            window.update(|state| state.add_recent(Path::new(path)));
        }
        assert_eq!(
            open::<GlobalState>(&file).get().recents,
            ["/b", "/c", "/a"].map(PathBuf::from)
        );
    }

    #[test]
    fn a_damaged_or_newer_file_is_set_aside() {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join("state.json");
        for (text, aside) in [
            (r#"{"version": 1, "watches": ["#, "state.damaged-1.json"),
            (r#"{"version": 1, "watches": 5}"#, "state.damaged-2.json"),
            (r#"{"version": 2, "watches": 5}"#, "state.newer-1.json"),
        ] {
            fs::write(&file, text).unwrap();
            let mut saved = open::<FolderState>(&file);
            assert!(saved.messages().next().unwrap().contains(aside));
            saved.update(|state| state.trusted = true);
            drop(saved);
            assert_eq!(fs::read_to_string(root.path().join(aside)).unwrap(), text);
            assert!(open::<FolderState>(&file).get().trusted);
        }
    }

    #[test]
    fn the_first_format_stays_readable() {
        let state: FolderState = parse(
            br#"{"version": 1, "trusted": true, "configuration": "run", "watches": ["i"],
            "breakpoints": [{"trigger": {"function": "k"}, "enabled": true}],
            "source_mappings": [["/there", "/here"]], "answers": {"env:X": "1"}}"#,
        )
        .unwrap();
        let expected = FolderState {
            trusted: true,
            configuration: Some("run".into()),
            breakpoints: vec![at("k")],
            watches: vec!["i".into()],
            source_mappings: vec![("/there".into(), "/here".into())],
            answers: [("env:X".into(), "1".into())].into(),
            ..FolderState::default()
        };
        assert_eq!(state, expected);
    }
}
