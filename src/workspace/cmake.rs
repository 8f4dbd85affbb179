//! A CMake project's build folder and targets, through CMake's file API.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::disk::{self, text_of};
use super::presets::Preset;
use crate::host::{Host, Spawn};
use crate::model::EnvChange;

const API: &str = ".cmake/api/v1";

#[derive(Clone, Debug)]
pub(super) struct Cmake {
    pub program: PathBuf,
    pub source: PathBuf,
    pub build: PathBuf,
    pub preset: Option<Preset>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Executable {
    pub name: String,
    pub path: PathBuf,
}

impl Cmake {
    pub fn is_project(&self) -> bool {
        self.source.join("CMakeLists.txt").is_file()
    }

    /// Whether a configure has run to its end. One that failed leaves a cache too.
    pub fn is_configured(&self) -> bool {
        self.build.join("cmake_install.cmake").is_file()
    }

    pub fn cached(&self, name: &str) -> Option<String> {
        cached(&self.build, name)
    }

    pub fn of_preset(&self, variable: &str) -> Option<String> {
        self.preset.as_ref()?.cache.get(variable).cloned()
    }

    /// Whether the preset has changed, or another one has configured the folder since.
    pub fn differs_from_preset(&self) -> bool {
        let Some(preset) = &self.preset else {
            return false;
        };
        let cache = read_cache(&self.build).unwrap_or_default();
        preset.cache.iter().any(|(name, value)| {
            let cached = value_in(&cache, name).unwrap_or_default();
            // CMake makes a compiler's name a full path.
            !cached.eq_ignore_ascii_case(value) && !cached.ends_with(&format!("/{value}"))
        })
    }

    pub fn build_type(&self) -> String {
        let known = self.of_preset("CMAKE_BUILD_TYPE");
        (known.or_else(|| self.cached("CMAKE_BUILD_TYPE"))).unwrap_or_else(|| "Debug".to_owned())
    }

    pub fn command(&self) -> Spawn {
        Spawn::new(&self.program)
    }

    pub fn build(&self, targets: &[String]) -> Spawn {
        let jobs = std::thread::available_parallelism().map_or(1, usize::from);
        let mut spawn = self.command().arg("--build").arg(&self.build);
        let environment = self.preset.iter().flat_map(|it| &it.environment);
        (spawn.environment).extend(environment.map(|(name, value)| EnvChange::set(name, value)));
        spawn = spawn.args(["--parallel", &jobs.to_string()]);
        if self.cached("CMAKE_CONFIGURATION_TYPES").is_some() {
            spawn = spawn.args(["--config", "Debug"]);
        }
        match targets {
            [] => spawn,
            _ => spawn.arg("--target").args(targets),
        }
    }

    /// `None` until CMake has answered a query: see [`ask_for_targets`].
    pub fn executables(&self) -> Option<Vec<Executable>> {
        let reply = self.build.join(API).join("reply");
        let json = |name: &str| -> Option<Value> {
            // A large project's reply outgrows the limit on files that people write.
            serde_json::from_slice(&Host::local().read(reply.join(name), 256 << 20).ok()?).ok()
        };
        let names = disk::list(&reply).into_iter();
        let mut names = names.filter_map(|file| Some(text_of(file.file_name()?)));
        let index = json(&names.rfind(|name| name.starts_with("index-"))?)?;
        let mut objects = index["objects"].as_array()?.iter();
        let model = objects.find(|object| object["kind"] == "codemodel")?;
        let model = json(model["jsonFile"].as_str()?)?;
        let configurations = model["configurations"].as_array()?;
        let debug = configurations.iter().find(|c| c["name"] == "Debug");
        let targets = debug.or(configurations.first())?["targets"].as_array()?;
        let executables = targets.iter().filter_map(|target| {
            let target = json(target["jsonFile"].as_str()?)?;
            (target["type"] == "EXECUTABLE").then_some(Executable {
                name: target["name"].as_str()?.to_owned(),
                path: self.build.join(target["artifacts"][0]["path"].as_str()?),
            })
        });
        Some(executables.collect())
    }
}

/// Makes every later configure of `build` describe its targets.
pub(super) fn ask_for_targets(build: &Path) -> io::Result<()> {
    let query = build.join(API).join("query/client-warpscope");
    std::fs::create_dir_all(&query)?;
    std::fs::write(query.join("codemodel-v2"), "")
}

fn read_cache(build: &Path) -> Option<String> {
    disk::peek(&build.join("CMakeCache.txt"))
}

fn cached(build: &Path, name: &str) -> Option<String> {
    value_in(&read_cache(build)?, name)
}

fn value_in(cache: &str, name: &str) -> Option<String> {
    cache.lines().find_map(|line| {
        let (_, value) = line
            .strip_prefix(name)?
            .strip_prefix(':')?
            .split_once('=')?;
        (!value.is_empty()).then(|| value.to_owned())
    })
}

/// `build`, unless only another of the usual places is configured. Of those, a Debug one.
pub(super) fn find_build(folder: &Path) -> PathBuf {
    let usual = folder.join("build");
    let is_build = |dir: &PathBuf| dir.join("CMakeCache.txt").is_file();
    if is_build(&usual) {
        return usual;
    }
    let parents = [usual.clone(), folder.join("out/build"), folder.to_owned()];
    let found = parents.iter().flat_map(|parent| disk::list(parent));
    let found = found.chain([folder.to_owned()]).filter(is_build);
    let is_debug = |dir: &PathBuf| cached(dir, "CMAKE_BUILD_TYPE").as_deref() == Some("Debug");
    found.min_by_key(|dir| !is_debug(dir)).unwrap_or(usual)
}
