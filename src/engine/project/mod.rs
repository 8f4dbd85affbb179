//! The open folder: its configurations, the way from F5 to a plan, tasks, and what is remembered.

mod runs;
mod start;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub use runs::Runs;
pub use start::Prompt;
use start::{Goal, Start};

use crate::host::{Job, Wake, background};
use crate::model::{Plan, Problem, SourceLine};
use crate::workspace::{
    Configuration, Draft, FileError, FolderState, GlobalState, Offer, Project, Saved, Step, Watcher,
};

#[derive(Clone, Debug)]
pub enum ProjectAction {
    Choose(String),
    /// The chosen configuration.
    Start,
    /// The default build task.
    Build,
    PickTask,
    RunTask(String),
    /// Ends the start that is under way, and the tasks that run.
    Cancel,
    /// Closes the prompt, and gives up its start.
    Dismiss,
    Answer(String),
    Trust,
    StartAnyway,
    Accept(Offer),
    ForgetAnswers,
    Distrust,
    Save(Draft),
    Delete(Draft),
}

#[derive(Debug)]
pub enum ProjectEvent {
    /// The folder's saved state has been read.
    Opened,
    Start {
        plan: Box<Plan>,
        source_map: Vec<(PathBuf, PathBuf)>,
    },
    /// Not for a `postDebugTask`, which should leave the program's last words on the screen.
    TasksStarted,
    TasksEnded,
    TasksFailed {
        has_problems: bool,
    },
    Warning(String),
    Error(String),
}

pub struct Workbench {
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
    start: Option<Start>,
    /// The configuration that the command line named. It needs no trust in this window.
    consented: Option<String>,
    /// Each `postDebugTask`, as it was resolved when its session started.
    post_steps: HashMap<String, Vec<Step>>,
    pub runs: Runs,
    /// What `${file}` and `${lineNumber}` stand for.
    pub cursor: Option<SourceLine>,
    events: Vec<ProjectEvent>,
}

type Opened = (Contents, Saved<FolderState>, Watcher);

type Edited = (Contents, Result<Option<String>, FileError>);

struct Contents {
    project: Project,
    offers: Vec<Offer>,
    problems: Vec<Problem>,
}

impl Contents {
    fn of(project: Project) -> Self {
        let has_own = project.configurations().iter().any(|c| c.kind.is_some());
        Self {
            offers: if has_own {
                Vec::new()
            } else {
                project.offers()
            },
            problems: project.problems(),
            project,
        }
    }
}

impl Workbench {
    /// Without `state_folder`, nothing is remembered.
    pub fn new(state_folder: Option<PathBuf>, wake: Wake) -> Self {
        Self {
            global: Saved::open(state_folder.as_deref().map(GlobalState::file), wake.clone()),
            state: Saved::open(None, wake.clone()),
            runs: Runs::new(wake.clone()),
            wake,
            state_folder,
            opening: None,
            reloading: None,
            editing: None,
            edit_result: None,
            contents: None,
            watcher: None,
            start: None,
            consented: None,
            post_steps: HashMap::new(),
            cursor: None,
            events: Vec::new(),
        }
    }

    pub fn open(&mut self, folder: &Path) {
        self.runs.cancel();
        (self.start, self.consented, self.contents) = (None, None, None);
        (self.reloading, self.editing, self.watcher) = (None, None, None);
        let previous = std::mem::replace(&mut self.state, Saved::open(None, self.wake.clone()));
        let (folder, states) = (folder.to_owned(), self.state_folder.clone());
        let wake = self.wake.clone();
        self.opening = Some(background(self.wake.clone(), move || {
            // Waits for its last write, which may be to the file that is read next.
            drop(previous);
            if let Err(error) = folder.read_dir() {
                return Err(format!("Cannot open {}: {error}", folder.display()));
            }
            let project = Project::unread(&folder);
            let watcher = Watcher::new(wake.clone());
            project.files().iter().for_each(|file| watcher.watch(file));
            let file = states.map(|states| FolderState::file(&states, project.folder()));
            Ok((
                Contents::of(project.reload()),
                Saved::open(file, wake),
                watcher,
            ))
        }));
    }

    /// For `--config NAME`.
    pub fn start_with_consent(&mut self, name: &str) {
        self.consented = Some(name.to_owned());
        self.begin(Goal::Debug(Some(name.to_owned())));
    }

    pub fn project(&self) -> Option<&Project> {
        Some(&self.contents.as_ref()?.project)
    }

    pub fn has_folder(&self) -> bool {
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
        let mut supported = (self.project()?.configurations().iter()).filter(|c| c.kind.is_some());
        let name = self.state.get().configuration.as_ref();
        let first = supported.clone().next();
        supported.find(|c| Some(&c.name) == name).or(first)
    }

    /// Of the project's files, and of the latest tasks.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        let of_files = self.contents.iter().flat_map(|contents| &contents.problems);
        self.runs.problems().iter().chain(of_files)
    }

    /// `None` while a `Save` or `Delete` is under way.
    pub fn edit_result(&self) -> Option<&Result<(), FileError>> {
        self.edit_result.as_ref()
    }

    pub fn run_post_task(&mut self, label: &str) {
        if let Some(steps) = self.post_steps.get(label).filter(|steps| !steps.is_empty()) {
            self.runs.add(steps.clone());
        }
    }

    pub fn act(&mut self, action: ProjectAction) {
        match action {
            ProjectAction::Choose(name) => self.state.update(|s| s.configuration = Some(name)),
            ProjectAction::Start => self.begin(Goal::Debug(None)),
            ProjectAction::Build => self.begin(Goal::Build),
            ProjectAction::PickTask => self.begin(Goal::PickTask),
            ProjectAction::RunTask(label) => self.begin(Goal::Task(label)),
            ProjectAction::Cancel => {
                self.start = None;
                self.runs.cancel();
            }
            ProjectAction::Dismiss => self.start = None,
            ProjectAction::Answer(answer) => self.answer(answer),
            ProjectAction::Trust => self.trust(),
            ProjectAction::StartAnyway => self.start_anyway(),
            ProjectAction::Accept(offer) => {
                self.begin(Goal::Accepted(offer.name.clone()));
                self.edit(None, move |project| offer.accept(project));
            }
            ProjectAction::ForgetAnswers => self.state.update(|state| state.answers.clear()),
            ProjectAction::Distrust => {
                self.consented = None;
                self.state.update(|state| state.trusted = false);
            }
            ProjectAction::Save(draft) => {
                let name = draft.name().to_owned();
                self.edit(Some(name), move |project| draft.save(project));
            }
            ProjectAction::Delete(draft) => self.edit(None, move |project| draft.delete(project)),
        }
        (self.wake)();
    }

    /// If it succeeds, the configuration `name` becomes the chosen one.
    fn edit(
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

    pub fn poll(&mut self) -> Vec<ProjectEvent> {
        match finished(&mut self.opening) {
            Some(Ok((contents, state, watcher))) => {
                self.global
                    .update(|global| global.add_recent(contents.project.folder()));
                (self.contents, self.state, self.watcher) = (Some(contents), state, Some(watcher));
                self.events.push(ProjectEvent::Opened);
            }
            Some(Err(message)) => self.events.push(ProjectEvent::Error(message)),
            None => {}
        }
        if let Some(contents) = finished(&mut self.reloading) {
            self.contents = Some(contents);
        }
        if let Some((contents, result)) = finished(&mut self.editing) {
            if let Ok(name @ Some(_)) = &result {
                self.state
                    .update(|state| state.configuration.clone_from(name));
            }
            (self.contents, self.edit_result) = (Some(contents), Some(result.map(drop)));
        }
        if self.editing.is_none()
            && (self.watcher.as_ref()).is_some_and(|watcher| !watcher.changed().is_empty())
            && let Some(project) = self.project().cloned()
        {
            let reload = move || Contents::of(project.reload());
            self.reloading = Some(background(self.wake.clone(), reload));
        }
        self.runs.poll(&mut self.events);
        self.poll_start();
        let messages = self.global.messages().chain(self.state.messages());
        self.events.extend(messages.map(ProjectEvent::Warning));
        std::mem::take(&mut self.events)
    }
}

fn finished<T>(job: &mut Option<Job<T>>) -> Option<T> {
    let result = job.as_ref()?.take()?;
    *job = None;
    Some(result)
}
