//! `${command:...}`: the commands of VS Code's CMake and Python extensions.

use std::path::Path;

use super::{Found, Question, Resolver};
use crate::workspace::cmake::{Cmake, Executable};
use crate::workspace::disk::text_of;
use crate::workspace::jsonc::FileResult;
use crate::workspace::python;

impl<'a> Resolver<'a> {
    pub(super) fn command(&self, command: &str) -> FileResult<Found<'a>> {
        Ok(self.known_command(command)?.unwrap_or_else(|| {
            let why = format!("Warpscope cannot run the VS Code command {command}.");
            self.ask_for(&format!("command:{command}"), why)
        }))
    }

    pub(super) fn known_command(&self, command: &str) -> FileResult<Option<Found<'a>>> {
        if command == "python.interpreterPath" {
            return self.python().map(Some);
        }
        let Some(name) = command.strip_prefix("cmake.") else {
            return Ok(None);
        };
        if name == "buildType" {
            // The build folder, which knows it, may be named after it.
            let known = self.cmake().map(|cmake| cmake.build_type());
            return Ok(Some(Found::Literal(known.unwrap_or("Debug".into()))));
        }
        let cmake = self.cmake()?;
        Ok(Some(match name {
            "buildDirectory" => Found::path(&cmake.build),
            "activeConfigurePresetName" if let Some(preset) = &cmake.preset => {
                Found::path(&preset.name)
            }
            "buildTargetName" => Found::path("all"),
            // In VS Code these build the target, and those that start with `get` do not.
            _ => match name.split_once("aunchTarget") {
                Some((start @ ("l" | "getL"), part)) => {
                    let target = self.launch_target(&cmake, start == "l");
                    return Ok(target_part(target, part));
                }
                _ => return Ok(None),
            },
        }))
    }

    fn launch_target(&self, cmake: &Cmake, build_it: bool) -> Option<Executable> {
        if cmake.differs_from_preset() && !self.context.has_configured {
            self.notes.borrow_mut().needs_configure = true;
            return None;
        }
        let executables = match self.executables.get_or_init(|| cmake.executables()) {
            Some(executables) => &executables[..],
            None if cmake.is_project() => {
                self.notes.borrow_mut().needs_configure = true;
                return None;
            }
            None => &[],
        };
        let chosen = match executables {
            [] => return self.program_in_place_of_target(),
            [only] => only,
            _ => {
                let names = executables.iter().map(|e| (e.name.clone(), e.name.clone()));
                let name = self.ask(Question {
                    key: "command:cmake.launchTargetName".to_owned(),
                    prompt: "Which CMake target do you want to debug?".to_owned(),
                    choices: names.collect(),
                    ..Question::default()
                })?;
                executables.iter().find(|target| target.name == name)?
            }
        };
        let setting = self.project.setting("cmake.buildBeforeRun");
        if build_it && setting.and_then(|node| node.scalar()) != Some("false") {
            self.notes.borrow_mut().cmake_target = Some(chosen.name.clone());
        }
        Some(chosen.clone())
    }

    fn program_in_place_of_target(&self) -> Option<Executable> {
        let prompt = "This folder has no CMake executable. Which program should run?";
        let path = self.path(&self.ask(Question::new("command:cmake.launchTargetPath", prompt))?);
        let name = text_of(path.file_name().unwrap_or_default());
        Some(Executable { name, path })
    }

    fn python(&self) -> FileResult<Found<'a>> {
        for name in ["python.defaultInterpreterPath", "python.pythonPath"] {
            if let Some(path) = self.setting(name)?.map(|text| self.path(&text))
                && let Some(path) = python::interpreter_in(&path).or(path.is_file().then_some(path))
            {
                return Ok(Found::path(path));
            }
        }
        if let Some(path) = python::interpreter(self.project.folder()) {
            return Ok(Found::path(path));
        }
        // The system's Python seldom has the project's packages, so it is only suggested.
        let answer = self.ask(Question {
            key: "command:python.interpreterPath".to_owned(),
            prompt: "This folder has no Python environment. Which interpreter?".to_owned(),
            suggestion: which::which("python3").map(text_of).unwrap_or_default(),
            ..Question::default()
        });
        Ok(answer.map_or(Found::Open, Found::Literal))
    }
}

fn target_part<'a>(target: Option<Executable>, part: &str) -> Option<Found<'a>> {
    let pick: fn(&Executable) -> Option<&Path> = match part {
        "Path" => |target| Some(&target.path),
        "Directory" => |target| target.path.parent(),
        "Filename" => |target| target.path.file_name().map(Path::new),
        "Name" => |target| Some(Path::new(&target.name)),
        _ => return None,
    };
    Some(
        target
            .as_ref()
            .and_then(pick)
            .map_or(Found::Open, Found::path),
    )
}
