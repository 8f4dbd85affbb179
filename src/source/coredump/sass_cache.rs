//! Listings of SASS by the hash of their code, so that a job's ranks share one run of nvdisasm.
//!
//! The cache only saves time. Where its folder cannot be used, the listing is still made.

use std::collections::VecDeque;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use sha2::{Digest, Sha256};

use super::packing::check_size_limit;
use crate::host::lock;

/// Changes with the form of a listing.
const FORMAT: &str = "1";
const LARGEST_CACHE: u64 = 256 << 20;
const LISTINGS_IN_MEMORY: usize = 16;
/// The process that is making the same listing may have been suspended.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(10);
const LOCK_PREFIX: &str = "lock-";

/// The listing's hash, with the folder and the nvdisasm that it was asked of.
type Key = (String, Option<PathBuf>, Option<PathBuf>);
type Shared = Arc<Mutex<Option<Arc<str>>>>;

/// The latest last. Its threads wait here for the one that makes a listing.
static RECENT: Mutex<VecDeque<(Key, Shared)>> = Mutex::new(VecDeque::new());

#[derive(Clone, Debug, Default)]
pub struct SassCache {
    folder: Option<PathBuf>,
}

impl SassCache {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder }
    }

    pub fn get_or_make(
        &self,
        nvdisasm: Option<&Path>,
        architecture: u32,
        code: &[u8],
        make: impl FnOnce() -> Result<String, String>,
    ) -> Result<Arc<str>, String> {
        let name = hash(&[format!("{FORMAT} {architecture}\n").as_bytes(), code]);
        let shared = recent((
            name.clone(),
            self.folder.clone(),
            nvdisasm.map(Path::to_owned),
        ));
        let mut listing = lock(&shared);
        if let Some(known) = &*listing {
            return Ok(known.clone());
        }
        let made = match &self.folder {
            Some(folder) => through_folder(folder, &name, make)?,
            None => make()?,
        };
        Ok(listing.insert(made.into()).clone())
    }
}

fn hash(parts: &[&[u8]]) -> String {
    let digest = (parts.iter()).fold(Sha256::new(), |digest, part| digest.chain_update(part));
    digest
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn recent(key: Key) -> Shared {
    let mut recent = lock(&RECENT);
    let known = recent.iter().position(|(known, _)| *known == key);
    let entry = known
        .and_then(|at| recent.remove(at))
        .unwrap_or((key, Shared::default()));
    if recent.len() == LISTINGS_IN_MEMORY {
        recent.pop_front();
    }
    let shared = entry.1.clone();
    recent.push_back(entry);
    shared
}

fn through_folder(
    folder: &Path,
    name: &str,
    make: impl FnOnce() -> Result<String, String>,
) -> Result<String, String> {
    let path = folder.join(name);
    if let Some(listing) = load(&path) {
        return Ok(listing);
    }
    let _turn = wait_for_turn(folder, name);
    if let Some(listing) = load(&path) {
        return Ok(listing);
    }
    let listing = make()?;
    if let Err(error) = store(folder, &path, &listing).and_then(|()| trim(folder, LARGEST_CACHE)) {
        tracing::debug!("SASS is not cached in {}: {error}", folder.display());
    }
    Ok(listing)
}

/// A file starts with the hash of the rest, since a crash can leave any part of it unwritten.
fn load(path: &Path) -> Option<String> {
    let file = File::open(path).ok()?;
    let text = io::read_to_string(&file).ok()?;
    let (stated, listing) = text.split_once('\n')?;
    // Those that were used longest ago go first.
    file.set_modified(SystemTime::now()).ok();
    (stated == hash(&[listing.as_bytes()])).then(|| listing.to_owned())
}

fn store(folder: &Path, path: &Path, listing: &str) -> io::Result<()> {
    let text = format!("{}\n{listing}", hash(&[listing.as_bytes()]));
    check_size_limit(text.len() as u64).map_err(io::Error::other)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

/// Other processes wait while the file is held. There are 256 of them, and none is ever removed.
fn wait_for_turn(folder: &Path, name: &str) -> Option<File> {
    // The code may be a secret.
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .ok()?;
    let file = File::create(folder.join(format!("{LOCK_PREFIX}{}", name.get(..2)?))).ok()?;
    let start = Instant::now();
    while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && start.elapsed() < LONGEST_WAIT
    {
        std::thread::sleep(POLL);
    }
    Some(file)
}

fn trim(folder: &Path, most_bytes: u64) -> io::Result<()> {
    let listing = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let is_lock = entry.file_name().to_string_lossy().starts_with(LOCK_PREFIX);
        let metadata = entry.metadata().ok().filter(|_| !is_lock)?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut listings: Vec<_> = fs::read_dir(folder)?.filter_map(listing).collect();
    listings.sort();
    let mut total = 0;
    for (_, size, path) in listings.iter().rev() {
        total += size;
        if total > most_bytes {
            // Another process may have been first.
            fs::remove_file(path).ok();
        }
    }
    Ok(())
}

#[test]
fn the_listings_that_were_used_longest_ago_make_room() {
    let folder = tempfile::tempdir().unwrap();
    for (age, name) in (1..).zip(["new", "old", "oldest"]) {
        through_folder(folder.path(), name, || Ok("NOP\n".repeat(100))).unwrap();
        let file = File::open(folder.path().join(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(age))
            .unwrap();
    }
    through_folder(folder.path(), "oldest", || Err("it is not cached".into())).unwrap();
    trim(folder.path(), 1000).unwrap();
    let left = ["new", "old", "oldest"].map(|name| folder.path().join(name).exists());
    assert_eq!(left, [true, false, true]);
}
