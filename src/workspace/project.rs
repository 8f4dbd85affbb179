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
    folder: PathBuf,
    pub(super) launch: Option<Arc<Node>>,
    pub(super) tasks: Option<Arc<Node>>,
    /// Where in `tasks` each label first stands.
    pub(super) task_index: Arc<HashMap<String, usize>>,
    /// The folder's settings.json, then the user's.
    settings: Vec<Arc<Node>>,
    configurations: Arc<Vec<Configuration>>,
    pub(super) is_cmake: bool,
    launch_error: Option<FileError>,
    pub(super) tasks_error: Option<FileError>,
}

impl Project {
    pub fn load(folder: &Path) -> Self {
        Self::unread(folder).reload()
    }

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
            configurations: Arc::new(Configuration::all(&root)),
            task_index: Arc::new(index_tasks(&root)),
            launch: Some(root.clone()),
            tasks: Some(root.clone()),
            settings: vec![root],
            ..Self::default()
        }
    }

    /// Reads the files again. One that is now broken keeps its last good contents.
    pub fn reload(&self) -> Self {
        let read = |file: PathBuf, list, last: &Option<Arc<Node>>| match load(&file, list) {
            Ok(node) => (node.map(Arc::new), None),
            Err(error) => (last.clone(), Some(error)),
        };
        let (launch, launch_error) = read(self.launch_file(), "configurations", &self.launch);
        let (tasks, tasks_error) = read(self.tasks_file(), "tasks", &self.tasks);
        let user_settings = dirs::config_dir().map(|dir| dir.join("Code/User/settings.json"));
        // These belong to the editor. A value that cannot be read from them is asked for.
        let settings = [Some(self.settings_file()), user_settings]
            .into_iter()
            .filter_map(|file| Node::load(&file?).ok()?.map(Arc::new));
        Self {
            folder: self.folder.clone(),
            configurations: Arc::new(launch.as_deref().map_or(Vec::new(), Configuration::all)),
            task_index: Arc::new(tasks.as_deref().map(index_tasks).unwrap_or_default()),
            launch,
            tasks,
            settings: settings.collect(),
            is_cmake: self.folder.join("CMakeLists.txt").is_file(),
            launch_error,
            tasks_error,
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

    fn settings_file(&self) -> PathBuf {
        self.folder.join(".vscode/settings.json")
    }

    /// Other debuggers' too.
    pub fn configurations(&self) -> &[Configuration] {
        &self.configurations
    }

    pub fn errors(&self) -> impl Iterator<Item = &FileError> {
        self.launch_error.iter().chain(&self.tasks_error)
    }

    pub(super) fn setting(&self, name: &str) -> Option<&Node> {
        self.settings.iter().find_map(|root| setting_in(root, name))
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
        let only = builds.first().filter(|_| builds.len() == 1);
        label_of(builds.iter().find(is_default).or(only)?)
    }
}

fn index_tasks(root: &Node) -> HashMap<String, usize> {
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

fn load(file: &Path, list: &str) -> Result<Option<Node>, FileError> {
    let Some(root) = Node::load(file)? else {
        return Ok(None);
    };
    if !root.is_object() {
        return Err(root.expected(&format!("an object with a \"{list}\" list")));
    }
    match root.items_at(list).iter().find(|item| !item.is_object()) {
        Some(item) => Err(item.expected(&format!("an object in \"{list}\""))),
        None => Ok(Some(root)),
    }
}
