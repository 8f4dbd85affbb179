//! A project folder for tests.

use std::path::PathBuf;

use super::{Context, FileError, Launch, Project};

pub struct Folder {
    _root: tempfile::TempDir,
    /// Its name has what a shell would trip over.
    pub path: PathBuf,
}

impl Folder {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().canonicalize().unwrap().join("my projéct");
        std::fs::create_dir(&path).unwrap();
        Self { _root: root, path }
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let file = self.path.join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, contents).unwrap();
        file
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path.join(name)).unwrap()
    }

    pub fn project(&self) -> Project {
        Project::load(&self.path)
    }

    /// Writes one `cuda-gdb` configuration with these keys, which can replace its type.
    pub fn configure(&self, keys: &str) {
        let head = r#""name": "run", "type": "cuda-gdb", "request": "launch", "program": "app""#;
        let text = format!("{{\"configurations\": [{{{head},\n{keys}}}]}}");
        self.write(".vscode/launch.json", text);
    }

    pub fn resolve(&self, context: &Context) -> Result<Launch, FileError> {
        let project = self.project();
        if let Some(error) = project.errors().next() {
            return Err(error.clone());
        }
        project.resolve(&project.configurations()[0], context)
    }

    pub fn launch(&self, keys: &str) -> Launch {
        self.configure(keys);
        self.resolve(&Context::default()).unwrap()
    }
}
