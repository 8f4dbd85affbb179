//! Reading a project: its `.vscode` files, its `.code-workspace` files and the folders in those.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::configuration::{Configuration, find_members};
use super::disk::{self, text_of};
use super::jsonc::{FileError, Node, Value};
use super::project::{Project, index_tasks};
use super::variables::{Context, Resolver};
use crate::text::file_name;

/// Of workspace files, and of the folders in each.
const MOST: usize = 64;

pub fn is_workspace_file(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "code-workspace")
}

impl Project {
    pub fn load(folder: &Path) -> Self {
        Self::unread(folder).reload()
    }

    /// Reads the files again. One that is now broken keeps its last good contents.
    pub fn reload(&self) -> Self {
        let mut project = self.read_folder();
        let beside = [self.folder.clone(), self.folder.join(".vscode")];
        let files = beside.iter().flat_map(|folder| disk::list(folder));
        let mut parts = Vec::new();
        for file in files.filter(|it| is_workspace_file(it)).take(MOST) {
            match load(&file, "folders") {
                Ok(Some(root)) => project.add_workspace(&file, &root, &mut parts),
                Ok(None) => {}
                Err(error) => project.workspace_errors.push(error),
            }
            project.workspace_files.push(file);
        }
        let mut configurations = project.own_configurations();
        for (index, part) in parts.iter().enumerate() {
            for mut configuration in part.own_configurations() {
                if configurations
                    .iter()
                    .any(|it| it.name == configuration.name)
                {
                    configuration.name = format!("{} ({})", configuration.name, part.name);
                }
                configuration.part = Some(index);
                configurations.push(configuration);
            }
            project.workspace_files.extend(part.files());
            let errors = part.errors().filter(|it| !it.file.starts_with(&beside[1]));
            project.workspace_errors.extend(errors.cloned());
        }
        find_members(&mut configurations);
        (project.configurations, project.parts) = (Arc::new(configurations), Arc::new(parts));
        project
    }

    fn read_folder(&self) -> Self {
        let read = |file: PathBuf, list, last: &Option<Arc<Node>>| match load(&file, list) {
            Ok(node) => (node.map(Arc::new), None),
            Err(error) => (last.clone(), Some(error)),
        };
        let (launch, launch_error) = read(self.launch_file(), "configurations", &self.launch);
        let (tasks, tasks_error) = read(self.tasks_file(), "tasks", &self.tasks);
        let user_settings = dirs::config_dir().map(|dir| dir.join("Code/User/settings.json"));
        // These belong to the editor. A value that cannot be read from them is asked for.
        let settings = |file: Option<PathBuf>| Node::load(&file?).ok()?.map(Arc::new);
        Self {
            name: file_name(&self.folder),
            task_index: Arc::new(tasks.as_deref().map(index_tasks).unwrap_or_default()),
            launch,
            tasks,
            settings: [
                settings(Some(self.settings_file())),
                None,
                settings(user_settings),
            ],
            is_cmake: self.folder.join("CMakeLists.txt").is_file(),
            launch_error,
            tasks_error,
            ..Self::unread(&self.folder)
        }
    }

    /// Adds a part for each of its folders but this one, and one for its own configurations.
    fn add_workspace(&mut self, file: &Path, root: &Node, parts: &mut Vec<Self>) {
        let base = file.parent().unwrap_or(file);
        let read = |entry: &Node| {
            let folder = disk::absolute(base, entry.text_at("path")?)
                .canonicalize()
                .ok()?;
            let name = entry
                .text_at("name")
                .map_or_else(|| file_name(&folder), Into::into);
            Some((name, folder))
        };
        let folders = Vec::from_iter(root.items_at("folders").iter().take(MOST).filter_map(read));
        let join = |mut project: Self, name: &str| {
            project.name = name.to_owned();
            project.named_folders.clone_from(&folders);
            project.settings[1] = root.get("settings").cloned().map(Arc::new);
            project.add_tasks(root.get("tasks"));
            project
        };
        for (name, folder) in &folders {
            if *folder == self.folder {
                *self = join(self.clone(), name);
            } else if parts.iter().all(|it| it.folder != *folder) {
                parts.push(join(Self::unread(folder).read_folder(), name));
            }
        }
        // As in VS Code, its own `${workspaceFolder}` is its first folder.
        let first = folders.first().map_or(&self.folder, |it| &it.1);
        let name = text_of(file.file_stem().unwrap_or_default());
        parts.push(Self {
            launch: root.get("launch").cloned().map(Arc::new),
            launch_error: None,
            ..join(Self::unread(first).read_folder(), &name)
        });
    }

    /// The folder's own come first, and so win.
    fn add_tasks(&mut self, more: Option<&Node>) {
        let Some(more) = more else { return };
        let mut root = self.tasks.as_deref().unwrap_or(more).clone();
        if let (Some(own), Value::Object(entries)) = (&self.tasks, &mut root.value) {
            for key in ["tasks", "inputs"] {
                let mut list = more.with_text("");
                list.value = Value::List([own.items_at(key), more.items_at(key)].concat());
                entries.push((key.to_owned(), list));
            }
        }
        self.task_index = Arc::new(index_tasks(&root));
        self.tasks = Some(Arc::new(root));
    }

    fn own_configurations(&self) -> Vec<Configuration> {
        let context = Context::default();
        let resolver = Resolver::new(self, &context);
        let all = |root| Configuration::all(root, &self.name, &|node| resolver.text(node).ok());
        self.launch.as_deref().map_or(Vec::new(), all)
    }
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
