//! A configuration while the editor's form changes it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::keys::ALIASES;
use crate::workspace::edit::Document;
use crate::workspace::{Configuration, FileError, Kind, Project, disk};

#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    pub kind: Kind,
    file: PathBuf,
    /// Its `${workspaceFolder}`, where that is not the open folder.
    part: Option<usize>,
    /// As the file had it. `None` for a new one.
    original: Option<Value>,
    value: Value,
}

impl Draft {
    pub fn of(configuration: &Configuration) -> Option<Self> {
        let value = configuration.node.to_json();
        Some(Self {
            kind: configuration.kind?,
            file: configuration.node.file.to_path_buf(),
            part: configuration.part,
            original: Some(value.clone()),
            value,
        })
    }

    pub fn template(kind: Kind, project: &Project) -> Self {
        let name = project.unused_name(&format!("CUDA: {}", kind.name()));
        let value = match kind {
            Kind::Launch => json!({
                "name": name, "type": "cuda-gdb", "request": "launch", "program": "",
            }),
            Kind::Attach => json!({
                "name": name, "type": "cuda-gdb", "request": "attach",
                "processId": "${command:cuda.pickProcess}",
            }),
            Kind::Server => json!({
                "name": name, "type": "cuda-gdbserver", "request": "launch", "program": "",
                "target": { "host": "" },
                "autostart": { "mode": "linux-remote-upload" },
            }),
            Kind::Qnx => json!({
                "name": name, "type": "cuda-qnx-gdbserver", "request": "launch", "program": "",
                "sysroot": "",
                "target": { "host": "" },
                "autostart": { "mode": "qnx-remote" },
            }),
        };
        Self {
            kind,
            file: project.launch_file(),
            part: None,
            original: None,
            value,
        }
    }

    pub fn name(&self) -> &str {
        self.value["name"].as_str().unwrap_or_default()
    }

    pub fn is_new(&self) -> bool {
        self.original.is_none()
    }

    /// Why it cannot be saved yet.
    pub fn objection(&self, project: &Project) -> Option<&'static str> {
        let renamed = (self.original.as_ref()).is_none_or(|old| old["name"] != self.value["name"]);
        let is_taken = project
            .configurations()
            .iter()
            .any(|c| c.name == self.name());
        if self.name().trim().is_empty() {
            return Some("It needs a name.");
        }
        (renamed && is_taken).then_some("Another configuration has this name.")
    }

    /// Where a key is in effect: under `linux`, or by another name, if the file has it there.
    fn pointer(&self, path: &str) -> String {
        let aliases = ALIASES.iter().filter(|(_, main)| *main == path);
        let names = [path].into_iter().chain(aliases.map(|(alias, _)| *alias));
        let pointers: Vec<_> = (names.map(|name| name.replace('.', "/")))
            .flat_map(|name| [format!("/linux/{name}"), format!("/{name}")])
            .collect();
        // The original decides, so that a field does not jump to another key when it is emptied.
        let file = self.original.as_ref().unwrap_or(&self.value);
        let is_set = |at: &&String| file.pointer(at).is_some_and(|v| !v.is_null() && v != "");
        pointers.iter().find(is_set).unwrap_or(&pointers[1]).clone()
    }

    pub fn get(&self, path: &str) -> &Value {
        self.value
            .pointer(&self.pointer(path))
            .unwrap_or(&Value::Null)
    }

    /// An empty value adds no key that the file did not have.
    pub fn set(&mut self, path: &str, value: Value) {
        let pointer = self.pointer(path);
        let was_there = (self.original.as_ref()).is_some_and(|old| old.pointer(&pointer).is_some());
        let is_empty = value == "" || value == false || value == json!([]) || value.is_null();
        let keys: Vec<_> = pointer.split('/').skip(1).collect();
        put(
            &mut self.value,
            &keys,
            (was_there || !is_empty).then_some(value),
        );
    }

    pub fn set_program(&mut self, project: &Project, program: &Path) {
        let part = self.part.and_then(|it| project.parts.get(it));
        let way = disk::relative(part.unwrap_or(project).folder(), program);
        self.set(
            "program",
            format!("${{workspaceFolder}}/{}", way.display()).into(),
        );
    }

    /// Writes only what was changed, into the file as it is now.
    pub fn save(&self) -> Result<(), FileError> {
        let mut document = Document::open(&self.file, "configurations")?;
        match &self.original {
            Some(original) => document.update(original, &self.value)?,
            None => document.append(&self.value),
        }
        document.save()
    }

    pub fn delete(&self) -> Result<(), FileError> {
        let Some(original) = &self.original else {
            return Ok(());
        };
        let mut document = Document::open(&self.file, "configurations")?;
        document.remove(original)?;
        document.save()
    }
}

fn put(parent: &mut Value, keys: &[&str], value: Option<Value>) {
    if !parent.is_object() {
        *parent = json!({});
    }
    let (Some(object), [key, rest @ ..]) = (parent.as_object_mut(), keys) else {
        return;
    };
    let value = match rest {
        [] => value,
        _ => {
            let mut child = object.get(*key).cloned().unwrap_or_default();
            put(&mut child, rest, value);
            (child != json!({})).then_some(child)
        }
    };
    match value {
        Some(value) => object.insert((*key).to_owned(), value),
        None => object.shift_remove(*key),
    };
}

impl Project {
    pub(in crate::workspace) fn unused_name(&self, wanted: &str) -> String {
        let numbered = (2..).map(|number| format!("{wanted} {number}"));
        let mut names = [wanted.to_owned()].into_iter().chain(numbered);
        let is_free = |name: &String| self.configurations().iter().all(|c| c.name != *name);
        names.find(is_free).unwrap_or_default()
    }
}
