//! Putting the recorder into a program that the window starts.

use std::path::Path;

use crate::host::{Host, Scratch};
use crate::model::{EnvChange, Machine, Plan, Recording, Target};
use crate::recorder::{self, GUARD_ALIGNMENT, Settings};

/// Empty unless the plan is to be recorded, and can be. The library is only on this machine.
pub fn environment(plan: &Plan, folder: &Path) -> Vec<EnvChange> {
    if !is_recorded(plan) {
        return Vec::new();
    }
    let inherited = |name: &str| match plan.environment.iter().rfind(|it| it.name == name) {
        Some(change) => change.value.clone().map(Into::into),
        None => std::env::var_os(name),
    };
    let guard = (plan.recording == Recording::Guarded).then_some(GUARD_ALIGNMENT);
    let variables = recorder::environment(
        &Settings {
            folder,
            run: "",
            guard,
        },
        inherited,
    );
    let variables = variables.inspect_err(|error| tracing::warn!("not recorded: {error}"));
    let changes = variables
        .into_iter()
        .flatten()
        .filter(|it| !it.1.is_empty());
    let changes =
        changes.map(|(name, value)| Some(EnvChange::set(name, value.into_string().ok()?)));
    changes.collect::<Option<_>>().unwrap_or_default()
}

fn is_recorded(plan: &Plan) -> bool {
    plan.recording != Recording::Off
        && plan.target == Target::Launch
        && plan.machine == Machine::Local
}

/// The plan for the debugger, and the record's folder. The debugger gets a plan's environment too,
/// and is not to be recorded.
pub fn under_debugger(plan: &Plan) -> (Plan, Option<Scratch>) {
    let folder = is_recorded(plan)
        .then(|| Host::local().scratch().ok())
        .flatten();
    let changes = folder.iter().flat_map(|it| environment(plan, it.path()));
    let commands =
        changes.filter_map(|it| Some(format!("set environment {}={}", it.name, it.value?)));
    let commands = Vec::from_iter(commands);
    let mut plan = plan.clone();
    if !commands.iter().any(|it| it.contains('\n')) {
        let arguments = commands.into_iter().flat_map(|it| ["-iex".to_owned(), it]);
        plan.debugger_arguments.splice(..0, arguments);
    }
    (plan, folder)
}

/// After a run to catch a dump, whose records are of no use without one.
pub fn tidy(folder: &Path, has_dumps: bool) {
    for path in recorder::records_in(&Host::local(), folder) {
        match has_dumps {
            true => _ = recorder::store_symbols(&path),
            false => _ = std::fs::remove_file(path),
        }
    }
}
