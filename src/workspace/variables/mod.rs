//! VS Code's `${variables}`. One without a value stays as it is written, and becomes a question.

mod cmake;
mod commands;
mod quoting;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use quoting::Expansion;
pub(super) use quoting::falls_apart;

use super::Project;
use super::cmake::Executable;
use super::disk::{self, MAX_BYTES, text_of};
use super::jsonc::{FileResult, MAX_DEPTH, Node};
use super::layers::flag;

/// Settings that name one another can double at each level.
const MAX_EXPANSIONS: usize = 100_000;

const FILE_VARIABLES: [&str; 9] = [
    "file",
    "fileBasename",
    "fileBasenameNoExtension",
    "fileDirname",
    "fileDirnameBasename",
    "fileExtname",
    "fileWorkspaceFolder",
    "relativeFile",
    "relativeFileDirname",
];

/// What variables depend on besides the project's files.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub active_file: Option<PathBuf>,
    pub line: Option<u32>,
    /// Answers of this start, by [`Question::key`].
    pub answers: BTreeMap<String, String>,
    /// Answers of earlier starts.
    pub remembered: BTreeMap<String, String>,
    /// Added to the `PATH` of tasks, so that they find the CUDA toolkit.
    pub tool_folders: Vec<PathBuf>,
    /// CMake has been run in this start.
    pub has_configured: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Question {
    /// The variable, without `${}`.
    pub key: String,
    pub prompt: String,
    /// Labels and their values. Without any, the answer is typed.
    pub choices: Vec<(String, String)>,
    pub suggestion: String,
    /// Never shown or remembered.
    pub secret: bool,
    /// Asked at every start: the remembered answer is only its suggestion.
    pub every_time: bool,
}

impl Question {
    /// Its answer is typed once, and remembered.
    fn new(key: &str, prompt: &str) -> Self {
        Self {
            key: key.to_owned(),
            prompt: prompt.to_owned(),
            ..Self::default()
        }
    }
}

/// What resolving came across.
#[derive(Default)]
pub(super) struct Notes {
    pub questions: Vec<Question>,
    pub warnings: Vec<String>,
    /// CMake has to describe its targets first.
    pub needs_configure: bool,
    /// The CMake target that has to be built before the start.
    pub cmake_target: Option<String>,
}

pub(super) struct Resolver<'a> {
    pub project: &'a Project,
    pub context: &'a Context,
    /// The file whose `inputs` count.
    pub inputs: Cell<Option<&'a Node>>,
    pub notes: RefCell<Notes>,
    executables: OnceCell<Option<Vec<Executable>>>,
    /// The variables being expanded, outermost first.
    stack: RefCell<Vec<String>>,
    expansions: Cell<usize>,
}

enum Found<'a> {
    /// A path or a name: one word to a shell.
    Literal(String),
    /// The user's own text, which may be meant as several words.
    Source(String),
    /// Can hold further variables.
    Setting(&'a Node),
    Open,
}

impl Found<'_> {
    fn path(path: impl AsRef<Path>) -> Self {
        Self::Literal(text_of(path))
    }
}

impl<'a> Resolver<'a> {
    pub fn new(project: &'a Project, context: &'a Context) -> Self {
        Self {
            project,
            context,
            inputs: Cell::new(project.launch.as_deref()),
            notes: RefCell::default(),
            executables: OnceCell::new(),
            stack: RefCell::default(),
            expansions: Cell::new(0),
        }
    }

    pub fn text(&self, node: &Node) -> FileResult<String> {
        let mut out = Expansion::default();
        self.expand(node, &mut out).map(|()| out.text)
    }

    /// Text for a shell: paths are quoted, and the shell's own variables are left to it.
    pub fn shell(&self, node: &Node) -> FileResult<String> {
        let mut out = Expansion::for_shell();
        self.expand(node, &mut out).map(|()| out.text)
    }

    pub fn setting(&self, name: &str) -> FileResult<Option<String>> {
        let node = self.project.setting(name).and_then(|n| n.items().first());
        let text = node.map(|node| self.text(node)).transpose()?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    /// Whether `text` still waits for an answer.
    pub fn is_open(&self, text: &str) -> bool {
        let notes = self.notes.borrow();
        text.contains("${") && (notes.needs_configure || !notes.questions.is_empty())
    }

    pub fn path(&self, text: &str) -> PathBuf {
        match text.starts_with("${") {
            true => text.into(),
            false => disk::absolute(self.project.folder(), text),
        }
    }

    pub fn warn(&self, warning: String) {
        self.notes.borrow_mut().warnings.push(warning);
    }

    fn expand(&self, node: &Node, out: &mut Expansion) -> FileResult<()> {
        let mut rest = node.scalar().ok_or_else(|| node.expected("a string"))?;
        if rest.contains('\0') {
            return Err(node.error("a program cannot be given a NUL character"));
        }
        if rest.contains(char::REPLACEMENT_CHARACTER) {
            return Err(node.error("this text is not UTF-8: save the file as UTF-8"));
        }
        while let Some((before, tail)) = rest.split_once("${")
            && let Some((name, after)) = tail.split_once('}')
        {
            out.push_source(before);
            // In `${DIR:-${workspaceFolder}}` only the inner one is ours.
            let (outer, name) = name.split_at(name.rfind("${").map_or(0, |start| start + 2));
            if let Some(outer) = outer.strip_suffix("${") {
                out.push_source(&format!("${{{outer}"));
            }
            self.substitute(name, node, out)?;
            rest = after;
        }
        out.push_source(rest);
        Ok(())
    }

    fn substitute(&self, name: &str, node: &Node, out: &mut Expansion) -> FileResult<()> {
        self.expansions.set(self.expansions.get() + 1);
        if self.expansions.get() > MAX_EXPANSIONS || out.text.len() > MAX_BYTES {
            return Err(node.error("the variables here expand past 8 MiB or 100,000 uses"));
        }
        {
            let mut stack = self.stack.borrow_mut();
            if let Some(start) = stack.iter().position(|outer| outer == name) {
                let cycle = stack[start..].join("} -> ${");
                return Err(node.error(format!(
                    "variables form a cycle: ${{{cycle}}} -> ${{{name}}}"
                )));
            }
            if stack.len() >= MAX_DEPTH {
                return Err(node.error(format!("variables nest deeper than {MAX_DEPTH} levels")));
            }
            stack.push(name.to_owned());
        }
        let result = self.find(name, out.for_shell).and_then(|found| {
            match found {
                Found::Literal(value) => out.push_literal(&value),
                Found::Source(text) => out.push_source(&text),
                Found::Setting(node) => return self.expand(node, out),
                Found::Open => out.push_source(&format!("${{{name}}}")),
            }
            Ok(())
        });
        self.stack.borrow_mut().pop();
        result
    }

    fn find(&self, name: &str, for_shell: bool) -> FileResult<Found<'a>> {
        let folder = self.project.folder();
        let (kind, argument) = name.split_once(':').unwrap_or((name, ""));
        let named = (self.project.named_folders.iter()).find(|(name, _)| name == argument);
        let is_this_folder = named.is_some() || argument.is_empty() || folder.ends_with(argument);
        let folder = named.map_or(folder, |(_, folder)| folder);
        let known = match kind {
            "workspaceFolder" | "workspaceRoot" | "cwd" if is_this_folder => {
                Some(Found::path(folder))
            }
            "workspaceFolderBasename" | "workspaceRootFolderName" if is_this_folder => {
                folder.file_name().map(Found::path)
            }
            "userHome" => dirs::home_dir().map(Found::path),
            "pathSeparator" | "/" => Some(Found::path("/")),
            "lineNumber" => self.context.line.map(|n| Found::Source(n.to_string())),
            "defaultBuildTask" => self.project.default_build_task().map(Found::Literal),
            "buildType" | "variant" if !for_shell && name.ends_with("buildType") => {
                Some(Found::path("Debug"))
            }
            "generator" if !for_shell => {
                self.project.setting("cmake.generator").map(Found::Setting)
            }
            "env" => std::env::var_os(argument).map(|value| Found::Source(text_of(value))),
            "config" => self.project.setting(argument).map(Found::Setting),
            "input" => return self.input(name, argument),
            "command" => return self.command(argument),
            // `pipeTransport` fills this one in.
            "debuggerCommand" => Some(Found::Open),
            _ if FILE_VARIABLES.contains(&name) => return Ok(self.of_file(name)),
            _ if !is_meant_for_us(kind, for_shell) => Some(Found::Open),
            _ => None,
        };
        let why = || match kind {
            "env" => format!("The environment variable {argument} is not set."),
            "config" => format!("settings.json has no \"{argument}\"."),
            _ => format!("Warpscope has no value for ${{{name}}}."),
        };
        Ok(known.unwrap_or_else(|| self.ask_for(name, why())))
    }

    fn of_file(&self, name: &str) -> Found<'a> {
        let folder = self.project.folder();
        let file = self.context.active_file.clone().or_else(|| {
            let prompt = "This needs the open file, and none is open. Which file?";
            let answer = self.ask(Question {
                every_time: true,
                ..Question::new("file", prompt)
            });
            Some(disk::absolute(folder, &answer?))
        });
        let Some(file) = file else {
            return Found::Open;
        };
        let parent = file.parent().unwrap_or(&file);
        let part = |part: Option<&OsStr>| Found::path(part.unwrap_or_default());
        match name {
            "fileBasename" => part(file.file_name()),
            "fileBasenameNoExtension" => part(file.file_stem()),
            "fileDirname" => Found::path(parent),
            "fileDirnameBasename" => part(parent.file_name()),
            "fileExtname" => Found::Literal(
                (file.extension()).map_or(String::new(), |end| format!(".{}", end.display())),
            ),
            "fileWorkspaceFolder" => Found::path(folder),
            "relativeFile" => Found::path(disk::relative(folder, &file)),
            "relativeFileDirname" => Found::path(disk::relative(folder, parent)),
            _ => Found::path(&file),
        }
    }

    fn input(&self, key: &str, id: &str) -> FileResult<Found<'a>> {
        let inputs = self.inputs.get().map_or(&[][..], |n| n.items_at("inputs"));
        let Some(input) = inputs.iter().rfind(|input| input.text_at("id") == Some(id)) else {
            return Ok(self.ask_for(key, format!("\"inputs\" has no entry \"{id}\".")));
        };
        if input.text_at("type") == Some("command") {
            let command = input.text_at("command").unwrap_or(id);
            let found = self.known_command(command)?;
            let why = || format!("The input \"{id}\" comes from the VS Code command {command}.");
            return Ok(found.unwrap_or_else(|| self.ask_for(key, why())));
        }
        let choices = input.items_at("options").iter().map(|option| {
            let value = match option.is_object() {
                true => option
                    .get("value")
                    .map_or(Ok(String::new()), |n| self.text(n))?,
                false => self.text(option)?,
            };
            Ok((option.text_at("label").unwrap_or(&value).to_owned(), value))
        });
        let default = input.get("default").map(|node| self.text(node));
        let answer = self.ask(Question {
            key: key.to_owned(),
            prompt: input.text_at("description").unwrap_or(id).to_owned(),
            choices: choices.collect::<FileResult<_>>()?,
            suggestion: default.transpose()?.unwrap_or_default(),
            secret: input.text_at("password").and_then(flag) == Some(true),
            every_time: true,
        });
        Ok(answer.map_or(Found::Open, Found::Source))
    }

    fn ask_for(&self, key: &str, why: String) -> Found<'a> {
        let answer = self.ask(Question::new(key, &format!("{why} What should it be?")));
        answer.map_or(Found::Open, Found::Source)
    }

    fn ask(&self, mut question: Question) -> Option<String> {
        let fits = |answer: &&String| {
            question.choices.is_empty() || question.choices.iter().any(|(_, v)| v == *answer)
        };
        if let Some(answer) = self.context.answers.get(&question.key) {
            return Some(answer.clone());
        }
        match self.context.remembered.get(&question.key).filter(fits) {
            Some(answer) if question.every_time => question.suggestion = answer.clone(),
            Some(answer) => return Some(answer.clone()),
            None => {}
        }
        let questions = &mut self.notes.borrow_mut().questions;
        if questions.len() < MAX_DEPTH && questions.iter().all(|asked| asked.key != question.key) {
            questions.push(question);
        }
        None
    }
}

/// `${HOME}` and `${f%.cu}` in shell text are the shell's. A mistyped variable of ours is not:
/// the shell would make it empty.
fn is_meant_for_us(name: &str, for_shell: bool) -> bool {
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_alphanumeric() || "_.".contains(c))
    {
        return false;
    }
    let others = [
        "workspaceFolder",
        "workspaceRoot",
        "selectedText",
        "execPath",
        "userHome",
    ];
    let mut ours = FILE_VARIABLES[1..].iter().chain(&others);
    !for_shell
        || name.starts_with("env.")
        || (name.len() < 40 && ours.any(|known| strsim::damerau_levenshtein(known, name) <= 2))
}
