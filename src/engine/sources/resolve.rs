//! From the path that a program was built with to a file that can be read.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::FileIndex;
use crate::host::Host;
use crate::text::paths::{normalize, shared_names};

pub(super) const MAX_BYTES: u64 = 32 << 20;

/// A file on some machine.
#[derive(Clone, Debug)]
pub struct SourceFile {
    pub host: Host,
    pub path: PathBuf,
}

impl SourceFile {
    pub fn new(host: &Host, path: &Path) -> Self {
        Self {
            host: host.clone(),
            path: path.to_owned(),
        }
    }

    pub fn local(path: &Path) -> Self {
        Self::new(&Host::local(), path)
    }

    /// With links resolved, so that a file has one name however it is reached.
    fn existing(path: &Path) -> Option<Self> {
        let real = path.canonicalize().ok().filter(|real| real.is_file())?;
        Some(Self::local(&real))
    }

    fn is_file(&self) -> bool {
        self.host.info(&self.path).is_ok_and(|info| !info.is_folder)
    }

    /// The file in this folder at the longest end of `path`.
    fn holding(&self, path: &Path) -> Option<Self> {
        let names: Vec<_> = path
            .iter()
            .filter(|name| *name != "/" && *name != "..")
            .collect();
        let ends = (0..names.len()).map(|start| names[start..].iter().collect::<PathBuf>());
        ends.map(|end| Self::new(&self.host, &self.path.join(end)))
            .find(Self::is_file)
    }

    fn bytes(&self) -> Option<Vec<u8>> {
        self.host.read(&self.path, MAX_BYTES).ok()
    }
}

impl PartialEq for SourceFile {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && self.host.label() == other.host.label()
    }
}

impl Eq for SourceFile {}

impl Hash for SourceFile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.path.hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// Where the debugger said.
    AsIs(SourceFile),
    /// By a mapping, or by its name.
    Elsewhere(SourceFile),
    /// With the files that match equally well, if there are several.
    Missing(Vec<PathBuf>),
}

impl Resolution {
    pub fn file(&self) -> Option<&SourceFile> {
        match self {
            Self::AsIs(file) | Self::Elsewhere(file) => Some(file),
            Self::Missing(_) => None,
        }
    }
}

pub(super) type Mapping = (PathBuf, PathBuf);

pub(super) struct Search {
    pub mappings: Vec<Mapping>,
    pub beside: Vec<SourceFile>,
    /// The open folder.
    pub root: Option<PathBuf>,
    pub index: Option<Arc<OnceLock<Arc<FileIndex>>>>,
}

impl Search {
    pub fn run(&self, wanted: &SourceFile) -> Resolution {
        let (host, path) = (&wanted.host, &normalize(&wanted.path));
        // A relative path is relative to where it was built, not to where we run.
        let here = SourceFile::existing(&wanted.path).filter(|_| path.is_absolute());
        let mapped = self.mapped(path);
        let is_mapped = mapped.is_some();
        let local = here
            .map(|file| self.own_copy(&file).unwrap_or(Resolution::AsIs(file)))
            .or(mapped.map(Resolution::Elsewhere));
        let local = local.unwrap_or_else(|| self.by_name(path));
        let remote = if host.is_local() {
            return local;
        } else if path.is_absolute() && wanted.is_file() {
            Resolution::AsIs(wanted.clone())
        } else if !is_mapped && let Some(file) = self.beside(host, path) {
            Resolution::Elsewhere(file)
        } else {
            return local;
        };
        // The user's own copy holds their breakpoints, but serves only if it is the same text.
        let text = |found: &Resolution| found.file()?.bytes();
        match text(&local) {
            Some(copy) if Some(&copy) == text(&remote).as_ref() => local,
            _ => remote,
        }
    }

    /// A project that was copied with its build names the original's files. The user's
    /// breakpoints are in the copy.
    fn own_copy(&self, original: &SourceFile) -> Option<Resolution> {
        let root = self.root.as_ref()?.canonicalize().ok()?;
        let outside = Some(&original.path).filter(|it| !it.starts_with(&root))?;
        let copy = SourceFile::local(&root).holding(outside)?;
        let copy = SourceFile::existing(&copy.path).filter(|it| it != original)?;
        (copy.bytes()? == original.bytes()?).then_some(Resolution::Elsewhere(copy))
    }

    fn mapped(&self, path: &Path) -> Option<SourceFile> {
        let mapped = apply(self.mappings.iter().map(|(from, to)| (from, to)), path);
        mapped.iter().find_map(|path| SourceFile::existing(path))
    }

    fn beside(&self, host: &Host, path: &Path) -> Option<SourceFile> {
        let mut folders = self
            .beside
            .iter()
            .filter(|it| it.host.label() == host.label());
        folders.find_map(|folder| folder.holding(path))
    }

    fn by_name(&self, path: &Path) -> Resolution {
        let beside = self.beside(&Host::local(), path);
        let mut found: Vec<PathBuf> = beside.into_iter().map(|file| file.path).collect();
        if let (Some(index), Some(name)) = (&self.index, path.file_name()) {
            found.extend(index.wait().named(name));
        }

        let best = found.iter().map(|file| shared_names(path, file)).max();
        found.retain(|file| Some(shared_names(path, file)) == best);
        let real = found.iter().filter_map(|file| file.canonicalize().ok());
        let mut found: Vec<PathBuf> = real.collect();
        found.sort();
        found.dedup();
        match found.as_slice() {
            [only] => Resolution::Elsewhere(SourceFile::local(only)),
            _ => Resolution::Missing(found),
        }
    }
}

/// `typed` is the file itself, or a folder that holds it.
pub(super) fn chosen(wanted: &Path, typed: &Path) -> Option<PathBuf> {
    let inside =
        || SourceFile::existing(&SourceFile::local(typed).holding(&normalize(wanted))?.path);
    Some(SourceFile::existing(typed).or_else(inside)?.path)
}

/// What each mapping makes of `path`, the most specific first.
pub(super) fn apply<'a>(
    mappings: impl Iterator<Item = (&'a PathBuf, &'a PathBuf)>,
    path: &Path,
) -> Vec<PathBuf> {
    let rest = |(from, to)| Some((path.strip_prefix::<&PathBuf>(from).ok()?, to));
    let mut matches: Vec<(&Path, &PathBuf)> = mappings.filter_map(rest).collect();
    matches.sort_by_key(|(rest, to)| (rest.iter().count(), to.as_path()));
    // `join` would end the path with a slash where nothing is left.
    let join = |(rest, to): (&Path, &PathBuf)| to.iter().chain(rest).collect();
    matches.into_iter().map(join).collect()
}

/// The widest mapping that takes `from` to `to`: both without the end that they share.
pub(super) fn mapping_between(from: &Path, to: &Path) -> Mapping {
    let from = normalize(from);
    let shared = shared_names(&from, to);
    let cut = |path: &Path| path.ancestors().nth(shared).unwrap_or(path).to_owned();
    (cut(&from), cut(to))
}
