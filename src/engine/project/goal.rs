//! What a start is for, and the configuration or task that this names.

use crate::workspace::{Context, Launch, Project};

#[derive(Clone)]
pub enum Goal {
    Debug(Option<String>),
    /// A configuration that is still being written to launch.json.
    Accepted(String),
    Build,
    PickTask,
    Task(String),
}

pub fn resolve_goal(project: &Project, goal: &Goal, context: &Context) -> Result<Launch, String> {
    let name = match goal {
        Goal::Task(label) => {
            return project
                .resolve_task(label, context)
                .map_err(|e| e.to_string());
        }
        Goal::Debug(Some(name)) => name.as_str(),
        _ => "",
    };
    let all = project.configurations();
    // Another debugger's configuration can have the same name.
    let named = all
        .iter()
        .filter(|configuration| configuration.name == name);
    match (
        named.min_by_key(|c| !c.can_start()),
        project.errors().next(),
    ) {
        (Some(found), _) => project
            .resolve(found, context)
            .map_err(|error| error.to_string()),
        (None, Some(error)) => Err(error.to_string()),
        (None, None) => {
            let names: Vec<_> = all.iter().map(|c| format!("\"{}\"", c.name)).collect();
            let names = if names.is_empty() {
                "none".into()
            } else {
                names.join(", ")
            };
            let file = project.launch_file();
            Err(format!(
                "{} has no configuration \"{name}\". It has {names}.",
                file.display()
            ))
        }
    }
}
