//! The open folder's files, read in the background and again at each change, and its saved state.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::edits::{self, Edits};
use crate::engine::events::Events;
use crate::engine::{Event, Sessions};
use crate::host::{Job, Wake, background, lock};
use crate::model::{Plan, Problem};
use crate::text::is_python;
use crate::workspace::{
    Configuration, FileError, FolderState, GlobalState, Offer, Project, Saved, Watcher,
};

pub struct Folder {
    wake: Wake,
    state_folder: Option<PathBuf>,
    pub global: Saved<GlobalState>,
    /// In memory alone, until a folder has been opened.
    pub state: Saved<FolderState>,
    opening: Option<Job<Result<Opened, String>>>,
    reloading: Option<Job<Contents>>,
    editing: Option<Job<Edited>>,
    /// How the latest `Save` or `Delete` ended.
    edit_result: Option<Result<(), FileError>>,
    contents: Option<Contents>,
    watcher: Option<Watcher>,
    edits: Edits,
    /// The last folder's state, until it is written.
    leaving: Arc<Mutex<Option<Saved<FolderState>>>>,
    /// The configuration's `sourceFileMap`. It lives in launch.json, and is not saved again.
    pub(super) source_map: Vec<(PathBuf, PathBuf)>,
}

type Opened = (Contents, Saved<FolderState>, Watcher);

type Edited = (Contents, Result<Option<String>, FileError>);

struct Contents {
    project: Project,
    offers: Vec<Offer>,
    problems: Vec<Problem>,
    unwatched: Vec<PathBuf>,
}

impl Contents {
    fn of(project: Project) -> Self {
        let has_own = project
            .configurations()
            .iter()
            .any(Configuration::can_start);
        Self {
            offers: if has_own {
                Vec::new()
            } else {
                project.offers()
            },
            problems: project.problems(),
            unwatched: project.files_of_workspaces(),
            project,
        }
    }
}

impl Folder {
    /// Without `state_folder`, nothing is remembered.
    pub(super) fn new(state_folder: Option<PathBuf>, wake: Wake) -> Self {
        Self {
            global: Saved::open(state_folder.as_deref().map(GlobalState::file), wake.clone()),
            state: Saved::open(None, wake.clone()),
            wake,
            state_folder,
            opening: None,
            reloading: None,
            editing: None,
            edit_result: None,
            contents: None,
            watcher: None,
            edits: Edits::default(),
            leaving: Arc::default(),
            source_map: Vec::new(),
        }
    }

    pub(super) fn open(&mut self, folder: &Path) {
        (self.contents, self.edits) = (None, Edits::default());
        (self.reloading, self.editing, self.watcher) = (None, None, None);
        let previous = std::mem::replace(&mut self.state, Saved::open(None, self.wake.clone()));
        let (folder, states) = (folder.to_owned(), self.state_folder.clone());
        self.leaving = Arc::new(Mutex::new(Some(previous)));
        let (wake, leaving) = (self.wake.clone(), self.leaving.clone());
        self.opening = Some(background(self.wake.clone(), move || {
            // Waits for its last write, which may be to the file that is read next.
            *lock(&leaving) = None;
            if let Err(error) = folder.read_dir() {
                return Err(format!("Cannot open {}: {error}", folder.display()));
            }
            let project = Project::unread(&folder);
            let watcher = Watcher::new(wake.clone());
            project.files().iter().for_each(|file| watcher.watch(file));
            let file = states.map(|states| FolderState::file(&states, project.folder()));
            let mut state = Saved::open(file, wake);
            state.update(edits::catch_up);
            Ok((Contents::of(project.reload()), state, watcher))
        }));
    }

    pub fn project(&self) -> Option<&Project> {
        Some(&self.contents.as_ref()?.project)
    }

    pub fn is_chosen(&self) -> bool {
        self.opening.is_some() || self.contents.is_some()
    }

    pub fn is_opening(&self) -> bool {
        self.opening.is_some()
    }

    pub fn offers(&self) -> &[Offer] {
        self.contents
            .as_ref()
            .map_or(&[], |contents| &contents.offers)
    }

    /// The one that F5 starts.
    pub fn chosen(&self) -> Option<&Configuration> {
        let mut supported = (self.project()?.configurations().iter()).filter(|c| c.can_start());
        let name = self.state.get().configuration.as_ref();
        let first = supported.clone().next();
        supported.find(|c| Some(&c.name) == name).or(first)
    }

    /// Of the project's files.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.contents.iter().flat_map(|contents| &contents.problems)
    }

    pub(super) fn is_busy(&self) -> bool {
        self.opening.is_some() || self.editing.is_some()
    }

    /// `None` while a `Save` or `Delete` is under way.
    pub fn edit_result(&self) -> Option<&Result<(), FileError>> {
        self.edit_result.as_ref()
    }

    /// If it succeeds, the configuration `name` becomes the chosen one.
    pub(super) fn edit(
        &mut self,
        name: Option<String>,
        change: impl FnOnce(&Project) -> Result<(), FileError> + Send + 'static,
    ) {
        let Some(project) = self.project().cloned() else {
            return;
        };
        (self.edit_result, self.reloading) = (None, None);
        self.editing = Some(background(self.wake.clone(), move || {
            let result = change(&project).map(|()| name);
            (Contents::of(project.reload()), result)
        }));
    }

    pub(super) fn follow_edits(&mut self, sessions: &mut Sessions) {
        if !self.is_opening() {
            self.edits.poll(&mut self.state, sessions, &self.wake);
        }
    }

    /// Returns whether the folder's saved state has just been read.
    pub(super) fn poll(&mut self, events: &mut Events) -> bool {
        let mut is_opened = false;
        match Job::finish(&mut self.opening) {
            Some(Ok((contents, state, watcher))) => {
                self.global
                    .update(|global| global.add_recent(contents.project.folder()));
                (self.contents, self.state, self.watcher) = (Some(contents), state, Some(watcher));
                is_opened = true;
            }
            Some(Err(message)) => events.push(Event::Error(message)),
            None => {}
        }
        if let Some(contents) = Job::finish(&mut self.reloading) {
            self.contents = Some(contents);
        }
        if let Some((contents, result)) = Job::finish(&mut self.editing) {
            if let Ok(name @ Some(_)) = &result {
                self.state
                    .update(|state| state.configuration.clone_from(name));
            }
            (self.contents, self.edit_result) = (Some(contents), Some(result.map(drop)));
        }
        // A workspace file can name more folders.
        if let Some((contents, watcher)) = self.contents.as_mut().zip(self.watcher.as_ref()) {
            (contents.unwatched.drain(..)).for_each(|file| watcher.watch(file));
        }
        if self.editing.is_none()
            && (self.watcher.as_ref()).is_some_and(|watcher| !watcher.changed().is_empty())
            && let Some(project) = self.project().cloned()
        {
            let reload = move || Contents::of(project.reload());
            self.reloading = Some(background(self.wake.clone(), reload));
        }
        for message in self.global.messages().chain(self.state.messages()) {
            events.push(Event::Warning(message));
        }
        is_opened
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        *lock(&self.leaving) = None;
    }
}

/// The folder whose files and breakpoints go with a program, or with Python's script: the current
/// one if it is inside that or comes from `PATH`, else its own.
pub fn folder_for(plan: &Plan) -> Option<PathBuf> {
    let current = std::env::current_dir().ok()?;
    let program = plan.program.as_deref()?;
    let script = plan.script().filter(|_| is_python(program));
    let file = std::path::absolute(script.as_deref().unwrap_or(program)).ok()?;
    let own = file.parent()?.canonicalize().ok()?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_installed = script.is_none()
        && (is_python(program) || std::env::split_paths(&path).any(|it| it == own));
    let is_current = (is_installed || own.starts_with(&current)) && current.parent().is_some();
    Some(if is_current { current } else { own })
}
