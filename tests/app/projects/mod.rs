//! A user's own project, through the window and through `warpscope configs`.

mod building;
mod cmake;
mod configs;
mod cppdbg;
mod editing;
mod edits;
mod engine;
mod full_disk;
mod keyboard;
mod memory;
mod starting;
mod workspaces;

use std::ffi::OsStr;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::support::*;

/// Writes its arguments and `$GREETING` to `seen`, each followed by a NUL.
const RECORDER: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    FILE *out = fopen("seen.part", "w");
    for (int i = 1; i < argc; i++) fprintf(out, "%s%c", argv[i], 0);
    if (getenv("GREETING")) fprintf(out, "%s%c", getenv("GREETING"), 0);
    fclose(out);
    return rename("seen.part", "seen");
}
"#;

/// A project folder, and a state folder that outlives its windows.
struct Project {
    root: TempDir,
    folder: PathBuf,
}

impl Project {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        let folder = root.path().canonicalize().unwrap().join("my project");
        std::fs::create_dir(&folder).unwrap();
        Self { root, folder }
    }

    /// With the recorder's source, a task `build` for it, and one configuration `run`.
    fn with_recorder(keys: &str) -> Self {
        let project = Self::new();
        project.write("main.c", RECORDER);
        project.write(
            ".vscode/tasks.json",
            r#"{"tasks": [
                {"label": "build", "type": "shell", "group": "build",
                 "command": "cc -g ${workspaceFolder}/main.c -o app && echo built >> builds"},
                {"label": "tidy", "type": "process", "command": "touch", "args": ["tidied"]}]}"#,
        );
        project.configure(keys);
        project
    }

    fn configure(&self, keys: &str) {
        let head = r#""name": "run", "type": "cuda-gdb", "request": "launch",
            "program": "${workspaceFolder}/app", "preLaunchTask": "build""#;
        self.write(
            ".vscode/launch.json",
            &format!("{{\"configurations\": [{{{head},\n{keys}}}]}}"),
        );
    }

    fn write(&self, name: &str, text: &str) {
        let file = self.folder.join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.join(name)).unwrap_or_default()
    }

    fn has(&self, name: &str) -> bool {
        self.folder.join(name).exists()
    }

    fn state(&self) -> PathBuf {
        self.root.path().join("state")
    }

    fn saved_files(&self) -> impl Iterator<Item = (PathBuf, String)> {
        let files = ignore::WalkBuilder::new(self.state())
            .standard_filters(false)
            .build();
        let files = files.flatten().map(|entry| entry.into_path());
        let files = files.filter(|file| file.ends_with("state.json"));
        files.filter_map(|file| Some((file.clone(), std::fs::read_to_string(file).ok()?)))
    }

    fn has_saved(&self, text: &str) -> bool {
        self.saved_files().any(|(_, json)| json.contains(text))
    }

    /// `None` skips the test.
    fn open(&self, arguments: &[&str]) -> Option<Window> {
        let debugger = cuda_gdb()?;
        let mut all = vec![OsStr::new("--debugger"), debugger.as_os_str()];
        all.extend(arguments.iter().map(OsStr::new));
        all.push(self.folder.as_os_str());
        let mut window = Window::open_with_state(&all, &self.state());
        window.wait_for_exactly("Configuration");
        Some(window)
    }

    fn headless(&self, arguments: &[&str]) -> Option<Headless> {
        let arguments = arguments.iter().map(OsStr::new);
        let all = Vec::from_iter(arguments.chain([self.folder.as_os_str()]));
        Headless::with_cuda_gdb(&all, Some(&self.state()))
    }

    /// Waits for the recorder's run to end, and returns what it saw.
    fn seen(&self, window: &mut Window) -> Vec<String> {
        window.wait_until("the program's end", |it| {
            self.has("seen") && it.shows("Exited")
        });
        self.take_seen()
    }

    fn take_seen(&self) -> Vec<String> {
        let seen = self.read("seen");
        std::fs::remove_file(self.folder.join("seen")).unwrap();
        seen.split_terminator('\0').map(str::to_owned).collect()
    }
}

/// The window of a project, or the end of a test that has no cuda-gdb.
macro_rules! open {
    ($project:expr $(, $argument:expr)*) => {
        match $project.open(&[$($argument),*]) {
            Some(window) => window,
            None => return,
        }
    };
}
use open;

/// In both themes.
fn picture(window: &mut Window, name: &str) {
    for (theme, suffix) in [(egui::Theme::Light, "light"), (egui::Theme::Dark, "dark")] {
        window.harness.ctx.set_theme(theme);
        window.screenshot(&format!("{name}-{suffix}"));
    }
}
