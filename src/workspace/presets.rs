//! The configure presets of CMakePresets.json and CMakeUserPresets.json.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::disk::{self, MAX_BYTES, text_of};
use super::jsonc::{FileResult, Node};

const FILES: [&str; 2] = ["CMakeUserPresets.json", "CMakePresets.json"];
/// Of files that are included, and of the presets that one inherits from.
const MOST: usize = 128;
const DEEPEST_VARIABLE: usize = 8;

/// One that a user can choose on this machine, with all that it inherits.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Preset {
    pub name: String,
    pub title: String,
    pub is_users_own: bool,
    pub build: Option<PathBuf>,
    pub cache: BTreeMap<String, String>,
    pub environment: BTreeMap<String, String>,
}

impl Preset {
    /// Many a project tells this by the name alone, with no `condition`.
    pub fn suits_linux(&self) -> bool {
        const OTHERS: [&str; 9] = [
            "windows", "win", "win64", "msvc", "mingw", "macos", "apple", "ios", "android",
        ];
        let name = self.name.to_lowercase();
        !(name.split(|c: char| !c.is_alphanumeric())).any(|word| OTHERS.contains(&word))
    }

    pub fn is_debug(&self) -> bool {
        match self.cache.get("CMAKE_BUILD_TYPE") {
            Some(kind) => kind.eq_ignore_ascii_case("Debug"),
            None => self.name.to_lowercase().contains("debug"),
        }
    }
}

/// The presets' files of a project, the user's first.
pub(super) struct Presets {
    source: PathBuf,
    files: Vec<(PathBuf, Node)>,
}

impl Presets {
    pub fn read(source: &Path) -> FileResult<Self> {
        let mut wanted = Vec::from(FILES.map(|name| source.join(name)));
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        while !wanted.is_empty() && seen.len() < MOST {
            let file = wanted.remove(0);
            if seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone()))
                && let Some(root) = Node::load(&file)?
            {
                let folder = file.parent().unwrap_or(source);
                let macros = Macros { source, line: &[] };
                let included = root.items_at("include").iter().filter_map(Node::scalar);
                let included = included.filter_map(|it| macros.expand(it, folder, 0));
                wanted.extend(included.map(|it| folder.join(it)));
                files.push((file, root));
            }
        }
        let source = source.to_owned();
        Ok(Self { source, files })
    }

    fn nodes(&self, list: &str) -> impl Iterator<Item = (&Path, &Node)> {
        let files = self.files.iter();
        files.flat_map(move |(file, root)| root.items_at(list).iter().map(|it| (&**file, it)))
    }

    /// A preset and those that it inherits from, the one that wins first.
    fn line_of<'a>(&'a self, list: &str, name: &'a str) -> FileResult<Vec<(&'a Path, &'a Node)>> {
        let (mut line, mut seen) = (Vec::new(), HashSet::new());
        let mut wanted: Vec<(&str, Option<&Node>)> = vec![(name, None)];
        while let Some((name, mention)) = wanted.pop().filter(|_| line.len() < MOST) {
            let found = (self.nodes(list)).find(|it| it.1.text_at("name") == Some(name));
            match (found, mention) {
                (Some((file, node)), _) if seen.insert(name) => {
                    line.push((file, node));
                    let parents = node.items_at("inherits").iter().rev();
                    wanted.extend(parents.filter_map(|it| Some((it.scalar()?, Some(it)))));
                }
                (None, Some(at)) => return Err(at.error(format!("no preset is named \"{name}\""))),
                _ => {}
            }
        }
        Ok(line)
    }

    pub fn usable(&self) -> FileResult<Vec<Preset>> {
        let shown = self.nodes("configurePresets");
        let shown = shown.filter(|(_, node)| node.text_at("hidden") != Some("true"));
        let mut presets = Vec::new();
        for name in shown.filter_map(|(_, node)| node.text_at("name")) {
            presets.extend(self.preset(name, &self.line_of("configurePresets", name)?));
        }
        Ok(presets)
    }

    /// The name of the configure preset that a build preset builds.
    pub fn configured_by(&self, build_preset: &str) -> Option<String> {
        let line = self.line_of("buildPresets", build_preset).ok()?;
        let name = line.iter().find_map(|it| it.1.text_at("configurePreset"));
        name.map(str::to_owned)
    }

    /// `None` if its condition fails, or it has a macro of some IDE's.
    fn preset(&self, name: &str, line: &[(&Path, &Node)]) -> Option<Preset> {
        let source = &*self.source;
        let macros = Macros { source, line };
        let &(file, own) = line.first()?;
        let folder = file.parent()?;
        let inherited = |key| line.iter().find_map(|it| it.1.get(key));
        if inherited("condition").is_some_and(|it| macros.holds(it, folder) != Some(true)) {
            return None;
        }
        let map = |key| {
            let mut map = BTreeMap::new();
            for (name, value) in line
                .iter()
                .rev()
                .filter_map(|it| it.1.get(key))
                .flat_map(Node::entries)
            {
                match value.get("value").unwrap_or(value).scalar() {
                    Some(text) => map.insert(name.clone(), macros.expand(text, folder, 0)?),
                    None => map.remove(name),
                };
            }
            Some(map)
        };
        let build = match inherited("binaryDir").and_then(Node::scalar) {
            Some(text) => Some(disk::absolute(source, &macros.expand(text, folder, 0)?)),
            None => None,
        };
        Some(Preset {
            name: name.to_owned(),
            title: own.text_at("displayName").unwrap_or(name).to_owned(),
            is_users_own: file.ends_with(FILES[0]),
            build,
            cache: map("cacheVariables")?,
            environment: map("environment")?,
        })
    }
}

struct Macros<'a> {
    source: &'a Path,
    line: &'a [(&'a Path, &'a Node)],
}

impl Macros<'_> {
    /// `folder` is the preset's file's. `depth` counts the variables that led here.
    fn expand(&self, mut rest: &str, folder: &Path, depth: usize) -> Option<String> {
        let mut text = String::new();
        while let Some((before, tail)) = rest.split_once('$') {
            text += before;
            let opened = tail.split_once('{');
            let opened = opened.filter(|it| ["", "env", "penv", "vendor"].contains(&it.0));
            let Some((space, (name, after))) =
                opened.and_then(|it| Some((it.0, it.1.split_once('}')?)))
            else {
                (text, rest) = (text + "$", tail);
                continue;
            };
            text += &self.value(space, name, folder, depth)?;
            rest = Some(after).filter(|_| text.len() < MAX_BYTES / MOST)?;
        }
        Some(text + rest)
    }

    fn value(&self, space: &str, name: &str, folder: &Path, depth: usize) -> Option<String> {
        let inherited = |key| self.line.iter().find_map(|it| it.1.text_at(key));
        let environments = self.line.iter().filter_map(|it| it.1.get("environment"));
        let mut variables = environments.flat_map(Node::entries);
        let own = variables
            .find(|it| it.0 == name)
            .and_then(|it| it.1.scalar());
        Some(match (space, name, own) {
            // CMake refuses a cycle too.
            ("env", _, Some(_)) if depth == DEEPEST_VARIABLE => return None,
            ("env", _, Some(own)) => self.expand(own, folder, depth + 1)?,
            ("env" | "penv", ..) => std::env::var(name).unwrap_or_default(),
            ("", "sourceDir", _) => text_of(self.source),
            ("", "sourceParentDir", _) => text_of(self.source.parent()?),
            ("", "sourceDirName", _) => text_of(self.source.file_name()?),
            ("", "fileDir", _) => text_of(folder),
            ("", "presetName", _) => inherited("name")?.to_owned(),
            ("", "generator", _) => inherited("generator").unwrap_or_default().to_owned(),
            ("", "hostSystemName", _) => "Linux".to_owned(),
            ("", "dollar", _) => "$".to_owned(),
            ("", "pathListSep", _) => ":".to_owned(),
            _ => return None,
        })
    }

    fn holds(&self, condition: &Node, folder: &Path) -> Option<bool> {
        let expand = |node: &Node| self.expand(node.scalar()?, folder, 0);
        let text = |key| expand(condition.get(key).unwrap_or(&condition.with_text("")));
        let mut inner = (condition.items_at("conditions").iter()).map(|it| self.holds(it, folder));
        let Some(kind) = condition.text_at("type") else {
            return Some(condition.scalar() != Some("false"));
        };
        let is_so = match kind {
            "const" => text("value")? == "true",
            "equals" | "notEquals" => text("lhs")? == text("rhs")?,
            "inList" | "notInList" => {
                (condition.items_at("list").iter()).any(|it| expand(it) == text("string"))
            }
            "matches" | "notMatches" => {
                (regex::Regex::new(&text("regex")?).ok()?).is_match(&text("string")?)
            }
            "anyOf" => inner.any(|it| it == Some(true)),
            "allOf" => inner.all(|it| it == Some(true)),
            "not" => self.holds(condition.get("condition")?, folder)?,
            _ => return None,
        };
        Some(is_so != kind.starts_with("not"))
    }
}
