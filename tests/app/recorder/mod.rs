//! The flight recorder. Without a GPU its hooks run against `programs/recorded/driver.c`.

mod answers;
mod command;
mod gpu;
mod harmless;
mod hooks;
mod reading;
mod window;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;
use warpscope::testing::recorder::{self, Record};

use crate::support::{build_with, marked, warpscope_binary};

/// A folder to run things in.
pub struct Folder(TempDir);

impl Folder {
    fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With the stand-in driver and `./program`.
    pub fn new() -> Self {
        let folder = Self::empty();
        folder.library("driver.c", "libcuda.so.1", &[]);
        folder.build("program.c", &[]);
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    fn build(&self, name: &str, flags: &[&str]) -> PathBuf {
        let flags = [&["-g", "-pthread", "-Wl,--no-as-needed"], flags].concat();
        build_with(&format!("recorded/{name}"), self.path(), &flags)
    }

    fn library(&self, name: &str, file: &str, flags: &[&str]) {
        let soname = format!("-Wl,-soname,{file}");
        let built = self.build(name, &[&["-shared", "-fPIC", &soname], flags].concat());
        std::fs::rename(built, self.path().join(file)).unwrap();
    }

    /// A shell's command line, in which `warpscope` is the one under test.
    pub fn shell(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        let line = line.replace("warpscope ", "\"$WARPSCOPE\" ");
        command.arg("-c").arg(line).current_dir(self.path());
        let libraries = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let libraries = format!("{}:{}", self.path().display(), libraries.display());
        command
            .env("WARPSCOPE", warpscope_binary())
            .env("LD_LIBRARY_PATH", libraries)
            .env("XDG_CACHE_HOME", self.path().join("cache"));
        command
    }

    /// Its standard output and error. It must succeed.
    #[track_caller]
    fn run(&self, line: &str) -> (String, String) {
        let output = self.shell(line).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        texts(&output)
    }

    fn files(&self, extension: &str) -> Vec<PathBuf> {
        let entries = self.path().join("gpu-dumps").read_dir();
        let paths = entries.into_iter().flatten().map(|it| it.unwrap().path());
        Vec::from_iter(paths.filter(|it| it.extension().is_some_and(|it| it == extension)))
    }

    /// The oldest first.
    fn records(&self) -> Vec<Record> {
        let paths = self.files("wsrec");
        let mut all = Vec::from_iter(paths.iter().map(|it| recorder::read(it).unwrap()));
        all.sort_by_key(|it| it.process.started);
        all
    }

    /// The only record of a line that prints `0`, as a program does whose calls went well.
    #[track_caller]
    fn record(&self, line: &str) -> Record {
        let _ = std::fs::remove_dir_all(self.path().join("gpu-dumps"));
        assert_eq!(self.run(line).0, "0\n", "{line}");
        let [record] = self.records().try_into().unwrap();
        record
    }
}

fn texts(output: &Output) -> (String, String) {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    (text(&output.stdout), text(&output.stderr))
}

/// `program.c:LINE`, or the like for `script.py/MARKER`.
fn line(marker: &str) -> String {
    let (file, marker) = marker.split_once('/').unwrap_or(("program.c", marker));
    marked(&format!("recorded/{file}"), marker).replace("recorded/", "")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
