//! A user's doings with a CUDA program: live on a GPU, or from the conversation recorded there.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::{Window, build, fixture, script, tool};

/// What to run, and what the user then does and sees.
pub struct Story {
    /// Its conversation is `tests/fixtures/transcripts/app-NAME.mi.xz`.
    pub name: &'static str,
    pub source: &'static str,
    pub breakpoints: &'static [&'static str],
    pub arguments: &'static [&'static str],
    pub play: fn(&mut Window),
}

impl Story {
    fn command_line(&self, program: &Path) -> Vec<OsString> {
        let breakpoints = self
            .breakpoints
            .iter()
            .flat_map(|place| ["-b", place])
            .map(OsString::from);
        let arguments = self.arguments.iter().map(OsString::from);
        breakpoints
            .chain([program.into()])
            .chain(arguments)
            .collect()
    }

    pub fn live(&self) -> (TempDir, Window) {
        let folder = TempDir::new().unwrap();
        let mut line = self.command_line(&build(self.source, folder.path()));
        line.splice(..0, ["--log-file".into(), log(self.name, &folder).into()]);
        let line: Vec<_> = line.iter().map(OsString::as_os_str).collect();
        let mut window = Window::with_cuda_gdb(&line).unwrap();
        self.play_in(&mut window);
        (folder, window)
    }

    /// The user waits for every panel, so a recording has all that a replay at any speed asks.
    fn play_in(&self, window: &mut Window) {
        window.waits_for_panels = true;
        (self.play)(window);
        window.wait_for_panels();
    }

    pub fn replayed(&self) {
        self.replayed_through("cat", &[]);
    }

    /// The debugger's output goes through the shell command `filter`, which can inject a fault.
    /// `refused` names the commands that the recording lacks on purpose. Any other fails the test.
    pub fn replayed_through(&self, filter: &str, refused: &[&str]) {
        if tool("python3").is_none() {
            return;
        }
        let folder = TempDir::new().unwrap();
        let recording = fixture(&format!("transcripts/app-{}.mi.xz", self.name));
        let unrecorded = Unrecorded(folder.path().join("unrecorded"));
        let run = format!(
            "python3 '{}' '{}' 2>>'{}' | {filter}",
            fixture("replay.py").display(),
            recording.display(),
            unrecorded.0.display()
        );
        let debugger = script(&folder.path().join("cuda-gdb"), &run);
        let mut line = self.command_line(&build("steps.c", folder.path()));
        line.splice(..0, ["--debugger".into(), debugger.into()]);
        self.play_in(&mut Window::open(&line));
        let text = std::fs::read_to_string(&unrecorded.0).unwrap();
        let commands = Vec::from_iter(text.lines().filter_map(|line| line.split(" | ").next()));
        assert_eq!(commands, refused, "record app-{} again", self.name);
    }
}

/// The file where `replay.py` names what it refused. It explains a test that gave up waiting.
struct Unrecorded(PathBuf);

impl Drop for Unrecorded {
    fn drop(&mut self) {
        let text = std::fs::read_to_string(&self.0).unwrap_or_default();
        println!("Not in the recording:\n{text}");
    }
}

/// Where a conversation is saved: in the folder that `WARPSCOPE_RECORDINGS` names, if any.
pub fn log(name: &str, folder: &TempDir) -> PathBuf {
    let kept = std::env::var_os("WARPSCOPE_RECORDINGS").map(PathBuf::from);
    kept.unwrap_or(folder.path().into())
        .join(format!("app-{name}.mi"))
}

pub fn see(window: &mut Window, text: &str) {
    window.wait_for(text);
    let shown = window
        .texts()
        .into_iter()
        .find(|shown| shown.contains(text));
    println!("seen: {}", shown.unwrap_or_default().trim());
}
