//! A folder's `.vscode` files, as last read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::configuration::Configuration;
use super::jsonc::{FileError, Node};
use super::layers::{Layers, flag};

/// Every CMake project has this task, as in VS Code.
const CMAKE_BUILD: &str = "CMake: build";

/// Cheap to clone. Reading a project runs nothing and writes nothing.
#[derive(Clone, Debug, Default)]
pub struct Project {
    pub(super) folder: PathBuf,
    /// As a workspace calls it.
    pub(super) name: String,
    pub(super) launch: Option<Arc<Node>>,
    pub(super) tasks: Option<Arc<Node>>,
    /// Where in `tasks` each label first stands.
    pub(super) task_index: Arc<HashMap<String, usize>>,
    /// The folder's, the workspace's and the user's.
    pub(super) settings: [Option<Arc<Node>>; 3],
    /// Its own, then its parts'.
    pub(super) configurations: Arc<Vec<Configuration>>,
    pub(super) is_cmake: bool,
    pub(super) launch_error: Option<FileError>,
    pub(super) tasks_error: Option<FileError>,
    /// What its `.code-workspace` files add: other folders, and their own configurations.
    pub(super) parts: Arc<Vec<Project>>,
    pub(super) named_folders: Vec<(String, PathBuf)>,
    pub(super) workspace_files: Vec<PathBuf>,
    pub(super) workspace_errors: Vec<FileError>,
}

impl Project {
    pub fn unread(folder: &Path) -> Self {
        Self {
            folder: folder.canonicalize().unwrap_or_else(|_| folder.to_owned()),
            ..Self::default()
        }
    }

    #[cfg(any(test, fuzzing))]
    pub(super) fn of_one_file(folder: &Path, root: Node) -> Self {
        let root = Arc::new(root);
        Self {
            folder: folder.to_owned(),
            configurations: Arc::new(Configuration::all(&root, "", &|_| None)),
            task_index: Arc::new(index_tasks(&root)),
            launch: Some(root.clone()),
            tasks: Some(root.clone()),
            settings: [Some(root), None, None],
            ..Self::default()
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn launch_file(&self) -> PathBuf {
        self.folder.join(".vscode/launch.json")
    }

    pub fn tasks_file(&self) -> PathBuf {
        self.folder.join(".vscode/tasks.json")
    }

    /// Those that `reload` reads.
    pub fn files(&self) -> [PathBuf; 3] {
        [self.launch_file(), self.tasks_file(), self.settings_file()]
    }

    /// Those that it was led to by them.
    pub fn files_of_workspaces(&self) -> Vec<PathBuf> {
        self.workspace_files.clone()
    }

    pub(super) fn settings_file(&self) -> PathBuf {
        self.folder.join(".vscode/settings.json")
    }

    /// Other debuggers' too.
    pub fn configurations(&self) -> &[Configuration] {
        &self.configurations
    }

    /// Whose folder, tasks and settings a configuration has.
    pub(super) fn part_of(&self, configuration: &Configuration) -> &Self {
        (configuration.part.and_then(|it| self.parts.get(it))).unwrap_or(self)
    }

    pub fn errors_of_workspaces(&self) -> &[FileError] {
        &self.workspace_errors
    }

    /// A broken workspace keeps no other configuration from starting.
    pub fn errors(&self) -> impl Iterator<Item = &FileError> {
        let of_workspaces =
            (self.workspace_errors.iter()).filter(|_| self.configurations.is_empty());
        (self.launch_error.iter().chain(&self.tasks_error)).chain(of_workspaces)
    }

    pub(super) fn setting(&self, name: &str) -> Option<&Node> {
        self.settings
            .iter()
            .flatten()
            .find_map(|root| setting_in(root, name))
    }

    fn task_nodes(&self) -> &[Node] {
        self.tasks
            .as_ref()
            .map_or(&[], |root| root.items_at("tasks"))
    }

    pub(super) fn task(&self, label: &str) -> Option<&Node> {
        self.task_nodes().get(*self.task_index.get(label)?)
    }

    pub fn task_labels(&self) -> Vec<String> {
        let mut labels: Vec<_> = self.task_nodes().iter().filter_map(label_of).collect();
        if self.is_cmake && labels.iter().all(|label| label != CMAKE_BUILD) {
            labels.push(CMAKE_BUILD.to_owned());
        }
        for label in self.parts.iter().flat_map(Self::task_labels) {
            labels.extend((!labels.contains(&label)).then_some(label));
        }
        labels
    }

    /// The build task that is marked as the default, else the only one, else CMake's build.
    pub fn default_build_task(&self) -> Option<String> {
        let is_build = |task: &&Node| Layers::of([*task]).raw("group.kind|group") == Some("build");
        let builds: Vec<_> = self.task_nodes().iter().filter(is_build).collect();
        let is_default = |task: &&&Node| {
            Layers::of([**task]).raw("group.isDefault").and_then(flag) == Some(true)
        };
        if builds.is_empty() && self.is_cmake {
            return Some(CMAKE_BUILD.to_owned());
        }
        if builds.is_empty() {
            return self.parts.iter().rev().find_map(Self::default_build_task);
        }
        let only = builds.first().filter(|_| builds.len() == 1);
        label_of(builds.iter().find(is_default).or(only)?)
    }
}

pub(super) fn index_tasks(root: &Node) -> HashMap<String, usize> {
    let tasks = root.items_at("tasks").iter().enumerate().rev();
    tasks
        .filter_map(|(index, task)| Some((label_of(task)?, index)))
        .collect()
}

fn label_of(task: &Node) -> Option<String> {
    let layers = Layers::of([task]);
    match (layers.raw("label|taskName"), layers.raw("type")) {
        (None, Some("cmake")) => Some(format!("CMake: {}", layers.raw("command")?)),
        (label, _) => label.or(layers.raw("command")).map(str::to_owned),
    }
}

/// `a.b.c` can be one key, or the way through nested objects, or some of each.
fn setting_in<'a>(node: &'a Node, name: &str) -> Option<&'a Node> {
    node.entries()
        .iter()
        .rev()
        .find_map(|(key, value)| match name.strip_prefix(key.as_str())? {
            "" => (!value.is_null()).then_some(value),
            rest => setting_in(value, rest.strip_prefix('.')?),
        })
}
