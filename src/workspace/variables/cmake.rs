//! A CMake project as its presets, or the settings of VS Code's CMake Tools, describe it.

use std::path::Path;

use super::{Question, Resolver};
use crate::host::Spawn;
use crate::workspace::cmake::{Cmake, find_build};
use crate::workspace::jsonc::FileResult;
use crate::workspace::presets::{Preset, Presets};

impl Resolver<'_> {
    pub fn cmake(&self) -> FileResult<Cmake> {
        self.cmake_of_preset(None)
    }

    /// `named` is a task's configure preset or build preset.
    pub fn cmake_of_preset(&self, named: Option<&str>) -> FileResult<Cmake> {
        let folder = self.project.folder();
        let path = |name| Ok(self.setting(name)?.map(|text| self.path(&text)));
        let program = self.setting("cmake.cmakePath")?;
        let source = path("cmake.sourceDirectory")?.unwrap_or_else(|| folder.to_owned());
        let preset = self.preset(&source, named)?;
        let build = match preset.as_ref().and_then(|it| it.build.clone()) {
            Some(build) => build,
            None => path("cmake.buildDirectory")?.unwrap_or_else(|| find_build(folder)),
        };
        Ok(Cmake {
            program: program.unwrap_or_else(|| "cmake".to_owned()).into(),
            source,
            build,
            preset,
        })
    }

    /// The one that is plainly for debugging, else the user's choice.
    fn preset(&self, source: &Path, named: Option<&str>) -> FileResult<Option<Preset>> {
        const SETTING: &str = "cmake.configurePreset";
        if named.is_none() && self.setting("cmake.useCMakePresets")?.as_deref() == Some("never") {
            return Ok(None);
        }
        let presets = Presets::read(source)?;
        let mut usable = presets.usable()?;
        let find =
            |usable: &[Preset], name: &str| usable.iter().find(|it| it.name == name).cloned();
        if let Some(name) = named {
            let configured = presets.configured_by(name);
            return Ok(find(&usable, configured.as_deref().unwrap_or(name)));
        }
        if let Some((node, name)) = self.project.setting(SETTING).zip(self.setting(SETTING)?) {
            let cause = format!("no configure preset for this machine is named \"{name}\"");
            return find(&usable, &name)
                .map(Some)
                .ok_or_else(|| node.error(cause));
        }
        for is_better in [Preset::suits_linux, Preset::is_debug, |it: &Preset| {
            it.is_users_own
        }] {
            if usable.iter().any(is_better) {
                usable.retain(is_better);
            }
        }
        if usable.len() < 2 {
            return Ok(usable.pop());
        }
        let choices = usable.iter().map(|it| (it.title.clone(), it.name.clone()));
        let is_configured = |it: &&Preset| it.build.as_deref().is_some_and(Path::exists);
        let likeliest = usable.iter().find(is_configured).unwrap_or(&usable[0]);
        let answer = self.ask(Question {
            key: "command:cmake.activeConfigurePresetName".to_owned(),
            prompt: "Which CMake preset do you want to debug?".to_owned(),
            choices: choices.collect(),
            suggestion: likeliest.name.clone(),
            ..Question::default()
        });
        Ok(find(&usable, answer.as_ref().unwrap_or(&likeliest.name)))
    }

    /// A build folder that is already set up keeps its options, but for its preset's.
    pub fn cmake_configure(&self, cmake: &Cmake) -> FileResult<Spawn> {
        let mut spawn = cmake.command().arg("-S").arg(&cmake.source);
        if let Some(preset) = &cmake.preset {
            spawn = spawn.args(["--preset", &preset.name]);
        }
        if cmake.preset.as_ref().is_none_or(|it| it.build.is_none()) {
            spawn = spawn.arg("-B").arg(&cmake.build);
        }
        if cmake.is_configured() {
            return Ok(spawn);
        }
        if cmake.cached("CMAKE_BUILD_TYPE").is_none() {
            // CMake's Debug flags leave out -G, without which a kernel has no variables.
            for (name, value) in [
                ("CMAKE_BUILD_TYPE", "Debug"),
                ("CMAKE_CUDA_FLAGS_DEBUG", "-g -G"),
            ] {
                if cmake.of_preset(name).is_none() {
                    spawn = spawn.arg(format!("-D{name}={value}"));
                }
            }
        }
        let setting = |name| self.project.setting(name);
        if cmake.preset.is_none() {
            if let Some(generator) = self.setting("cmake.generator")? {
                spawn = spawn.arg("-G").arg(generator);
            }
            for (name, value) in setting("cmake.configureSettings").map_or(&[][..], |n| n.entries())
            {
                let parts: FileResult<Vec<_>> =
                    value.items().iter().map(|n| self.text(n)).collect();
                spawn = spawn.arg(format!("-D{name}={}", parts?.join(";")));
            }
        }
        for argument in setting("cmake.configureArgs").map_or(&[][..], |n| n.items()) {
            spawn = spawn.arg(self.text(argument)?);
        }
        Ok(spawn)
    }
}
