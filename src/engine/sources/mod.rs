//! The source files that the user looks at: finding them, reading them and keeping them fresh.
//!
//! Every question is answered at once from memory. The first asking starts the work in the
//! background, and `wake` is called when asking again will give more.

mod document;
mod expression;
mod index;
mod resolve;
mod scope;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::SystemTime;

pub use crate::text::syntax::TokenKind;
pub use document::{Document, LoadError, Loaded, Position};
pub use expression::Expression;
pub use index::{FileIndex, IndexEntry};
pub use resolve::{Resolution, SourceFile};
pub use scope::Scope;

use crate::host::{Host, Job, Wake, background};
use crate::model::SourceLine;
use crate::workspace::Watcher;
use resolve::{Mapping, Search};

pub struct Sources {
    wake: Wake,
    watcher: Watcher,
    folder: Option<Folder>,
    /// From the debugger's folders to the user's.
    mappings: Vec<Mapping>,
    /// The folders of programs and dumps, the latest first.
    beside: Vec<SourceFile>,
    programs: RefCell<HashMap<SourceFile, Program>>,
    /// By the path that the debugger knows.
    resolutions: RefCell<HashMap<SourceFile, Fetch<Resolution>>>,
    documents: RefCell<HashMap<SourceFile, Fetch<Loaded>>>,
}

struct Folder {
    root: PathBuf,
    index: Arc<OnceLock<Arc<FileIndex>>>,
    /// Shown while `index` is being made.
    previous: Option<Arc<FileIndex>>,
}

struct Program {
    started: SystemTime,
    built: Fetch<Option<SystemTime>>,
}

/// A value from the background. The old one stays while it is fetched again.
struct Fetch<T> {
    value: Option<T>,
    job: Option<Job<T>>,
    is_due: bool,
}

impl<T> Default for Fetch<T> {
    fn default() -> Self {
        Self {
            value: None,
            job: None,
            is_due: true,
        }
    }
}

impl<T: Clone> Fetch<T> {
    fn get(&mut self, start: impl FnOnce(Option<T>) -> Job<T>) -> Option<T> {
        self.collect();
        if std::mem::take(&mut self.is_due) {
            self.job = Some(start(self.value.clone()));
        }
        self.value.clone()
    }

    fn collect(&mut self) -> Option<&T> {
        self.value = Job::finish(&mut self.job).or(self.value.take());
        self.value.as_ref()
    }
}

impl Sources {
    pub fn new(wake: Wake) -> Self {
        Self {
            watcher: Watcher::new(wake.clone()),
            wake,
            folder: None,
            mappings: Vec::new(),
            beside: Vec::new(),
            programs: RefCell::default(),
            resolutions: RefCell::default(),
            documents: RefCell::default(),
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        Some(&self.folder.as_ref()?.root)
    }

    pub fn set_folder(&mut self, root: Option<&Path>) {
        self.folder = root.map(|root| self.scan(root.to_owned(), None));
        self.resolve_again();
    }

    /// Looks again for new and removed files, and reads remote files again.
    pub fn refresh(&mut self) {
        if let Some(folder) = &self.folder
            && let Some(index) = folder.index.get()
        {
            self.folder = Some(self.scan(folder.root.clone(), Some(index.clone())));
        }
        self.resolve_again();
        for (file, fetch) in self.documents.get_mut() {
            fetch.is_due |= !file.host.is_local();
        }
    }

    /// The open folder's files.
    pub fn index(&self) -> Option<&Arc<FileIndex>> {
        let folder = self.folder.as_ref()?;
        folder.index.get().or(folder.previous.as_ref())
    }

    fn scan(&self, root: PathBuf, previous: Option<Arc<FileIndex>>) -> Folder {
        let index = Arc::new(OnceLock::new());
        let (slot, folder) = (index.clone(), root.clone());
        background(self.wake.clone(), move || {
            slot.get_or_init(|| Arc::new(FileIndex::scan(&folder)));
        });
        Folder {
            root,
            index,
            previous,
        }
    }

    /// Call when a session starts on a program or dump. Sources beside it are then found, and
    /// [`Self::is_newer`] knows its age, also once it has been built again.
    pub fn note_program(&mut self, host: &Host, path: &Path) {
        if let Some(folder) = path.parent().map(|folder| SourceFile::new(host, folder)) {
            self.beside.retain(|known| *known != folder);
            self.beside.insert(0, folder);
        }
        let file = SourceFile::new(host, path);
        let mut program = Program {
            started: SystemTime::now(),
            built: Fetch::default(),
        };
        let own = file.clone();
        let modified = move || Some(own.host.info(&own.path).ok()?.modified);
        (program.built).get(|_| background(self.wake.clone(), modified));
        self.programs.get_mut().insert(file, program);
        self.refresh();
    }

    /// So that one dump's folder does not give the next its sources.
    pub(super) fn forget_programs(&mut self) {
        self.beside.clear();
        self.programs.get_mut().clear();
        self.resolutions.get_mut().clear();
    }

    /// Whether `document` was written after the program was, so that lines may not match.
    pub fn is_newer(&self, document: &Document, host: &Host, program: &Path) -> bool {
        let mut programs = self.programs.borrow_mut();
        let program = programs.get_mut(&SourceFile::new(host, program));
        let built = program.and_then(|program| *program.built.collect()?);
        built.is_some_and(|built| document.modified > built)
    }

    /// Whether `document`'s text was seen to change after the program's session started.
    pub fn changed_since_start(&self, document: &Document, host: &Host, program: &Path) -> bool {
        let programs = self.programs.borrow();
        let program = programs.get(&SourceFile::new(host, program));
        program.is_some_and(|program| document.is_edited && document.modified > program.started)
    }

    /// The file behind a path that the debugger on `host` gave. `None` while it is looked for.
    pub fn resolve(&self, host: &Host, path: &Path) -> Option<Resolution> {
        let wanted = SourceFile::new(host, path);
        let mut resolutions = self.resolutions.borrow_mut();
        resolutions.entry(wanted.clone()).or_default().get(|_| {
            let search = self.search();
            background(self.wake.clone(), move || search.run(&wanted))
        })
    }

    fn search(&self) -> Search {
        Search {
            mappings: self.mappings.clone(),
            beside: self.beside.clone(),
            root: self.folder().map(Path::to_owned),
            index: self.folder.as_ref().map(|folder| folder.index.clone()),
        }
    }

    /// For work in the background: it blocks until it has found and read a file.
    pub fn reader(&self, host: &Host) -> impl Fn(&Path) -> Option<String> + Send + use<> {
        let (search, host) = (self.search(), host.clone());
        move |path| {
            let found = search.run(&SourceFile::new(&host, path));
            Some(Document::load(found.file()?, None).ok()?.text().to_owned())
        }
    }

    /// The file that the user means by `typed` when asked for `wanted`, if there is one.
    pub fn check_choice(&self, wanted: &Path, typed: &Path) -> Job<Option<PathBuf>> {
        let typed = crate::host::expand_home(typed);
        let typed = self.folder().map_or(typed.clone(), |it| it.join(&typed));
        let wanted = wanted.to_owned();
        background(self.wake.clone(), move || resolve::chosen(&wanted, &typed))
    }

    /// The user says that the debugger's `wanted` is `chosen`. Its siblings are then found too.
    pub fn locate(&mut self, wanted: &Path, chosen: &Path) {
        let mapping = resolve::mapping_between(wanted, chosen);
        self.mappings.retain(|(from, _)| *from != mapping.0);
        self.mappings.push(mapping);
        // The old answer for this one is known to be wrong.
        self.resolutions
            .get_mut()
            .retain(|file, _| file.path != wanted);
        self.resolve_again();
    }

    pub fn mappings(&self) -> Vec<(PathBuf, PathBuf)> {
        self.mappings.clone()
    }

    pub fn set_mappings(&mut self, mappings: Vec<(PathBuf, PathBuf)>) {
        self.mappings = mappings;
        self.resolve_again();
    }

    fn resolve_again(&mut self) {
        for fetch in self.resolutions.get_mut().values_mut() {
            fetch.is_due = true;
        }
    }

    /// The path under which the debugger knows the user's file.
    pub fn to_debugger(&self, path: &Path) -> PathBuf {
        let mut resolutions = self.resolutions.borrow_mut();
        let mut mappings = self.mappings.clone();
        for (wanted, fetch) in resolutions.iter_mut() {
            if let Some(Resolution::Elsewhere(found)) = fetch.collect() {
                mappings.push(resolve::mapping_between(&wanted.path, &found.path));
            }
        }
        let reversed = mappings.iter().map(|(from, to)| (to, from));
        let mapped = resolve::apply(reversed, path).into_iter().next();
        mapped.unwrap_or_else(|| path.to_owned())
    }

    /// `None` while it is first read. A local file is read again when it changes.
    pub fn document(&self, file: &SourceFile) -> Option<Loaded> {
        let mut documents = self.documents.borrow_mut();
        for path in self.watcher.changed() {
            if let Some(fetch) = documents.get_mut(&SourceFile::local(&path)) {
                fetch.is_due = true;
            }
        }
        documents.entry(file.clone()).or_default().get(|old| {
            if file.host.is_local() {
                self.watcher.watch(&file.path);
            }
            let file = file.clone();
            background(self.wake.clone(), move || {
                let old = old.and_then(Result::ok);
                match (Document::load(&file, old.clone()), old) {
                    // A lost connection takes no text away.
                    (Err(LoadError::Unreadable(_)), Some(old)) if !file.host.is_local() => Ok(old),
                    (loaded, _) => loaded,
                }
            })
        })
    }

    /// The file behind a path that the debugger on `host` gave, if it can be found and read.
    pub fn document_at(&self, host: &Host, path: &Path) -> Poll<Option<Arc<Document>>> {
        let Some(resolution) = self.resolve(host, path) else {
            return Poll::Pending;
        };
        match resolution.file().map(|file| self.document(file)) {
            Some(None) => Poll::Pending,
            loaded => Poll::Ready(loaded.flatten().and_then(Result::ok)),
        }
    }

    /// The text of a line that the debugger named, once its file is found and read.
    pub fn line(&self, host: &Host, place: &SourceLine) -> Option<String> {
        let resolution = self.resolve(host, &place.file)?;
        let document = self.document(resolution.file()?)?.ok()?;
        let index = (place.line as usize).checked_sub(1)?;
        (index < document.line_count()).then(|| document.line(index).to_owned())
    }

    /// Frees a file that is no longer shown.
    pub fn close(&self, file: &SourceFile) {
        self.documents.borrow_mut().remove(file);
        self.watcher.unwatch(&file.path);
    }
}
