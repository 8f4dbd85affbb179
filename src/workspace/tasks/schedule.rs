//! A task and all that it depends on, as steps in an order that works.

use std::collections::HashMap;

use super::{Step, TaskError, command};
use crate::host::Spawn;
use crate::workspace::cmake::Cmake;
use crate::workspace::fields::Fields;
use crate::workspace::jsonc::{FileResult, MAX_DEPTH, Node};
use crate::workspace::layers::nearest;
use crate::workspace::variables::Resolver;

/// Each can be a process, and they may all run at once.
const MAX_STEPS: usize = 1_000;

pub(in crate::workspace) struct Schedule<'a> {
    resolver: &'a Resolver<'a>,
    pub steps: Vec<Step>,
    /// The last step of each task so far: one that several depend on runs once.
    done: HashMap<String, usize>,
    stack: Vec<String>,
}

impl<'a> Schedule<'a> {
    pub fn new(resolver: &'a Resolver<'a>) -> Self {
        Self {
            resolver,
            steps: Vec::new(),
            done: HashMap::new(),
            stack: Vec::new(),
        }
    }

    /// The steps that make CMake describe its targets, if a variable waits for them.
    pub fn configure(resolver: &'a Resolver<'a>) -> FileResult<Vec<Step>> {
        let mut schedule = Self::new(resolver);
        if resolver.notes.borrow().needs_configure {
            let cmake = resolver.cmake()?;
            let spawn = resolver.cmake_configure(&cmake)?;
            schedule.add_cmake("CMake: configure", &cmake, spawn, Vec::new());
        }
        Ok(schedule.steps)
    }

    /// Builds the target that `${command:cmake.launchTargetPath}` chose, after the rest.
    pub fn add_cmake_target(&mut self) -> FileResult<()> {
        let target = self.resolver.notes.borrow().cmake_target.clone();
        if let Some(target) = target {
            let cmake = self.resolver.cmake()?;
            let after = self.steps.len().checked_sub(1).into_iter().collect();
            let label = format!("CMake: build {target}");
            self.add_cmake(&label, &cmake, cmake.build(&[target]), after);
        }
        Ok(())
    }

    /// On an error, there are no steps.
    pub fn add_task(&mut self, label: &str) -> Result<(), TaskError> {
        let project = self.resolver.project;
        if let Some(error) = &project.tasks_error {
            return Err(error.clone().into());
        }
        let inputs = self.resolver.inputs.replace(project.tasks.as_deref());
        let result = self.visit(label, Vec::new());
        self.resolver.inputs.set(inputs);
        result.map(drop).inspect_err(|_| self.steps.clear())
    }

    fn visit(&mut self, label: &str, after: Vec<usize>) -> Result<usize, TaskError> {
        if let Some(&step) = self.done.get(label) {
            return Ok(step);
        }
        // VS Code lists a CMake task under this prefix, whatever its label.
        let short = label.strip_prefix("CMake: ");
        let project = self.resolver.project;
        let found = project.task(label).or_else(|| {
            project
                .task(short?)
                .filter(|task| task.text_at("type") == Some("cmake"))
        });
        let last = match (found, short) {
            (Some(task), _) => self.add_with_dependencies(label, task, after)?,
            (
                None,
                Some(action @ ("build" | "configure" | "clean" | "clean rebuild" | "install")),
            ) => {
                let fields = Fields::of([], self.resolver);
                self.add_cmake_task(label, &action.replace("n r", "nR"), &fields, after)?
            }
            _ => {
                let nearest = nearest(label, project.task_index.keys().map(String::as_str));
                let hint = nearest.map(|label| format!(": did you mean \"{label}\"?"));
                return Err(TaskError::Missing(label.into(), hint.unwrap_or_default()));
            }
        };
        self.done.insert(label.to_owned(), last);
        Ok(last)
    }

    fn add_with_dependencies(
        &mut self,
        label: &str,
        task: &'a Node,
        outer: Vec<usize>,
    ) -> Result<usize, TaskError> {
        let refuse = |cause| Err(task.error(format!("dependsOn {cause}")).into());
        if let Some(start) = self.stack.iter().position(|other| other == label) {
            let cycle = self.stack[start..].join(" -> ");
            return refuse(format!("forms a cycle: {cycle} -> {label}"));
        }
        if self.stack.len() >= MAX_DEPTH {
            return refuse(format!("nests deeper than {MAX_DEPTH} levels"));
        }
        if self.steps.len() >= MAX_STEPS {
            return refuse(format!("gathers more than {MAX_STEPS} tasks"));
        }
        let own = Fields::of([task], self.resolver);
        let orders = [("sequence", true), ("parallel", false)];
        let in_sequence = own.choice("dependsOrder", &orders)? == Some(true);
        let dependencies = own.layers.items("dependsOn");
        let mut after = outer.clone();
        self.stack.push(label.to_owned());
        for node in dependencies {
            let name = self
                .resolver
                .text(node.get("label").or(node.get("task")).unwrap_or(node))?;
            let first = if in_sequence { &after } else { &outer };
            let step = self.visit(&name, first.clone())?;
            if !after.contains(&step) {
                after.push(step);
            }
        }
        self.stack.pop();

        let root = self.resolver.project.tasks.as_deref();
        let fields = Fields::of(root.into_iter().chain([task]), self.resolver);
        let kind = fields.layers.keyword("type");
        let kind = kind.as_deref().unwrap_or("process");
        if kind == "cmake" {
            let action = fields.layers.raw("command").unwrap_or("build");
            return Ok(self.add_cmake_task(label, action, &fields, after)?);
        }
        let step = match kind {
            _ if own.layers.node("command").is_none() && !dependencies.is_empty() => {
                Step::default()
            }
            "shell" | "process" | "cppbuild" => command::read(&fields, task)?,
            _ => {
                let cause = format!("\"{label}\" is of type {kind}: write it as a shell task");
                return Err(task.error(cause).into());
            }
        };
        Ok(self.push(label, step, after))
    }

    fn add_cmake_task(
        &mut self,
        label: &str,
        action: &str,
        fields: &Fields,
        mut after: Vec<usize>,
    ) -> FileResult<usize> {
        // `${command:cmake.activeBuildPresetName}` is whatever the build folder was set up with.
        let is_named = fields
            .layers
            .raw("preset")
            .is_some_and(|p| !p.contains("cmake.active"));
        let preset = if is_named {
            fields.text("preset")?
        } else {
            None
        };
        let cmake = self.resolver.cmake_of_preset(preset.as_deref())?;
        let mut targets = fields.lines("targets")?;
        targets.retain(|target| !target.eq_ignore_ascii_case("all"));
        let build = |targets: &[String]| match &preset {
            Some(preset) => (cmake.command().args(["--build", "--preset", preset]))
                .args(targets.iter().flat_map(|target| ["--target", target])),
            None => cmake.build(targets),
        };
        let main = match (action, &preset) {
            ("configure", Some(preset))
                if cmake.preset.as_ref().is_none_or(|it| it.name != *preset) =>
            {
                cmake.command().args(["--preset", preset])
            }
            ("configure", _) => self.resolver.cmake_configure(&cmake)?,
            ("build", _) => build(&targets),
            ("cleanRebuild", _) => build(&targets).arg("--clean-first"),
            ("clean" | "install" | "test" | "package", _) => build(&[action.to_owned()]),
            _ => {
                let node = fields.layers.node("command").or(fields.layers.node("type"));
                let what = "configure, build, cleanRebuild, clean, install, test or package";
                return node.map_or(Ok(0), |node| Err(node.expected(what)));
            }
        };
        let is_known = preset.is_none() || cmake.preset.is_some();
        let is_stale = !cmake.is_configured() || cmake.differs_from_preset();
        let needs_configure = action != "configure" && is_known && is_stale;
        let first = needs_configure.then(|| self.resolver.cmake_configure(&cmake));
        let mut last = 0;
        for spawn in first.transpose()?.into_iter().chain([main]) {
            let spawn = command::with_options(spawn, fields, &cmake.source)?;
            last = self.add_cmake(label, &cmake, spawn, after);
            after = vec![last];
        }
        Ok(last)
    }

    fn add_cmake(
        &mut self,
        label: &str,
        cmake: &Cmake,
        mut spawn: Spawn,
        after: Vec<usize>,
    ) -> usize {
        spawn.cwd.get_or_insert_with(|| cmake.source.clone());
        let mut step = Step {
            command_line: command::line_of(&spawn),
            spawn: Some(spawn),
            query_cmake: Some(cmake.build.clone()),
            ..Step::default()
        };
        step.matching.folders.push(cmake.build.clone());
        self.push(label, step, after)
    }

    fn push(&mut self, label: &str, mut step: Step, after: Vec<usize>) -> usize {
        (step.label, step.after) = (label.to_owned(), after);
        if let Some(spawn) = &mut step.spawn {
            spawn
                .path_folders
                .clone_from(&self.resolver.context.tool_folders);
            step.matching.folders.splice(..0, spawn.cwd.clone());
            step.matching
                .folders
                .push(self.resolver.project.folder().to_owned());
        }
        self.steps.push(step);
        self.steps.len() - 1
    }
}
