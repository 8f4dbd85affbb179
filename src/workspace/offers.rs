//! Configurations that fit a folder which has none.

use std::path::Path;

use regex::Regex;
use serde_json::{Value, json};

use super::built::is_program;
use super::disk::{self, text_of};
use super::edit::Document;
use super::{FileError, Project};

const MAX_OF_A_KIND: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    /// The name of the configuration that it would add.
    pub name: String,
    pub explanation: String,
    program: String,
    task: Option<Value>,
}

impl Project {
    pub fn offers(&self) -> Vec<Offer> {
        let folder = self.folder();
        let mut offers = Vec::new();
        if self.is_cmake {
            offers.push(Offer {
                name: self.unused_name("Debug a CMake target"),
                explanation: "Builds the target with CMake; a new build folder gets -g -G.".into(),
                program: "${command:cmake.launchTargetPath}".into(),
                task: None,
            });
        }
        let names = ["GNUmakefile", "makefile", "Makefile"];
        if let Some(makefile) = names.iter().find_map(|name| disk::peek(&folder.join(name)))
            && !makefile.starts_with("# CMAKE generated")
        {
            let program = made_program(&makefile, folder);
            offers.push(Offer {
                name: self.unused_name("Build with Make and debug"),
                explanation: format!(
                    "Runs make, then {}. The Makefile must give nvcc -g -G.",
                    program.as_deref().unwrap_or("the program that you name")
                ),
                program: format!(
                    "${{workspaceFolder}}/{}",
                    program.as_deref().unwrap_or("${config:program}")
                ),
                task: Some(build_task("make", "make", &[])),
            });
        }
        if offers.is_empty() {
            offers.extend(lone_sources(folder).map(|stem| {
                let (source, program) = (format!("./{stem}.cu"), format!("{stem}-debug"));
                let arguments = ["-g", "-G", "-arch=native", &source, "-o", &program];
                Offer {
                    name: self.unused_name(&format!("Debug {stem}.cu")),
                    explanation: format!("Compiles it with nvcc -g -G into {program}."),
                    task: Some(build_task(&format!("nvcc {stem}.cu"), "nvcc", &arguments)),
                    program: format!("${{workspaceFolder}}/{program}"),
                }
            }));
            offers.extend(programs(folder).map(|name| Offer {
                name: self.unused_name(&format!("Debug {name}")),
                explanation:
                    "Runs this program as it is. Build it yourself, with nvcc -g -G.".into(),
                task: None,
                program: format!("${{workspaceFolder}}/{name}"),
            }));
        }
        offers
    }
}

impl Offer {
    /// Adds it to launch.json and tasks.json.
    pub fn accept(&self, project: &Project) -> Result<(), FileError> {
        let mut launch = Document::open(&project.launch_file(), "configurations")?;
        let mut configuration = json!({
            "name": self.name, "type": "cuda-gdb", "request": "launch", "program": self.program,
        });
        if let Some(task) = &self.task {
            configuration["preLaunchTask"] = task["label"].clone();
            if project
                .task_labels()
                .iter()
                .all(|label| task["label"] != **label)
            {
                let mut tasks = Document::open(&project.tasks_file(), "tasks")?;
                tasks.append(task);
                tasks.save()?;
            }
        }
        launch.append(&configuration);
        launch.save()
    }
}

fn build_task(label: &str, command: &str, arguments: &[&str]) -> Value {
    json!({
        "label": label, "type": "process", "command": command, "args": arguments,
        "group": "build", "problemMatcher": "$nvcc",
    })
}

/// The stems of the folder's `.cu` files that have a `main`.
fn lone_sources(folder: &Path) -> impl Iterator<Item = String> {
    let main = Regex::new(r"\bmain\s*\(").ok();
    let has_main = move |text: String| main.as_ref().is_some_and(|main| main.is_match(&text));
    (disk::list(folder).into_iter())
        .filter(|file| file.extension().is_some_and(|end| end == "cu"))
        .filter(move |file| disk::peek(file).is_some_and(&has_main))
        .filter_map(|file| Some(text_of(file.file_stem()?)))
        .take(MAX_OF_A_KIND)
}

/// The names of the folder's executables.
fn programs(folder: &Path) -> impl Iterator<Item = String> {
    (disk::list(folder).into_iter().filter(|it| is_program(it)))
        .filter_map(|file| Some(text_of(file.file_name()?)))
        .take(MAX_OF_A_KIND)
}

/// The file that the first rule makes. It is read from the text, since even `make -n` runs code.
fn made_program(makefile: &str, folder: &Path) -> Option<String> {
    let lines = || {
        makefile
            .lines()
            .filter(|line| !line.starts_with(['\t', '#', '.']))
    };
    let value_of = |word: &str| match word.strip_prefix('$') {
        None => Some(word.to_owned()),
        Some(name) => lines().find_map(|line| {
            let (left, value) = line.split_once('=')?;
            let is_it = left.trim_end_matches([':', '?', ' ', '\t'])
                == name.trim_matches(['(', ')', '{', '}']);
            is_it.then(|| value.split_whitespace().next().map(str::to_owned))?
        }),
    };
    let rules = || {
        lines()
            .filter(|l| !l.contains(['=', '%']))
            .filter_map(|l| l.split_once(':'))
    };
    let mut goal = rules().next()?.0.trim();
    // A goal such as `all` only names the real one.
    for _ in 0..4 {
        if ["all", "build", "default", "debug"].contains(&goal) {
            let (_, needs) = rules().find(|(target, _)| target.trim() == goal)?;
            goal = needs.split_whitespace().next()?;
        }
    }
    let is_program = |name: &String| {
        let is_other = Path::new(name).extension().is_some_and(|end| end != "out");
        !name.contains(['$', ' ']) && !is_other && !folder.join(name).is_dir()
    };
    value_of(goal).filter(is_program)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::Context;
    use crate::workspace::testing::Folder;

    #[test]
    fn a_makefile_names_its_program() {
        for (makefile, program) in [
            ("app: a.cu\n\tnvcc a.cu -o app", Some("app")),
            (
                "T := sim\n.PHONY: all\nall: build\nbuild: $(T)\n$(T): a.o",
                Some("sim"),
            ),
            ("all: $(patsubst %.cu,%,$(S))", None),
            ("libk.so: a.o", None),
        ] {
            assert_eq!(
                made_program(makefile, Path::new("/none")).as_deref(),
                program
            );
        }
    }

    #[test]
    fn the_offer_fits_the_folder_and_resolves_once_accepted() {
        let folder = Folder::new();
        folder.write("kernels.cu", "__global__ void k() {}");
        assert_eq!(folder.project().offers(), []);
        for (file, name, command) in [
            (
                "a b.cu",
                "Debug a b.cu",
                "nvcc -g -G -arch=native './a b.cu' -o 'a b-debug'",
            ),
            ("Makefile", "Build with Make and debug", "make"),
            ("CMakeLists.txt", "Debug a CMake target", "cmake -S"),
        ] {
            folder.write(file, "app: int main() {}");
            let offer = folder.project().offers().remove(0);
            offer.accept(&folder.project()).unwrap();
            let project = folder.project();
            let added = project.configurations().last().unwrap();
            let launch = project.resolve(added, &Context::default()).unwrap();
            assert_eq!((added.name.as_str(), launch.warnings), (name, vec![]));
            let first = [launch.configure, launch.before].concat().remove(0);
            assert!(first.command_line.starts_with(command), "{first:?}");
        }
    }
}
