//! Locals, watches and their members.

mod containers;
mod entries;
mod layouts;
mod members;
mod objects;
mod reading;

use std::collections::HashSet;

use futures_util::future::join_all;

pub use self::members::Members;
pub use self::objects::assign;

use self::containers::with_summary;
use self::objects::{describe, needs_summary};
use self::reading::reading;
use crate::model::{Children, NOT_RUN_CALLS, Place, RAN_ONCE, Reading, ValuePath, Variable};
use crate::source::gdb::device_pages::{refuse_host_twins, with_global_pointers};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi::Fields;
use crate::source::gdb::query::{Query, Scope};
use crate::text::is_word;

pub const LIST_LOCALS: &str = "-stack-list-variables --simple-values";

/// The selected frame's arguments and locals. One that cannot be read spoils no other.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Locals;

impl Query for Locals {
    type Output = Vec<Variable>;
    const SCOPE: Scope = Scope::Frame;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<Self::Output> {
        let listed = match gdb.at(place, LIST_LOCALS).await {
            Err(Error::Refused(_)) => gdb.at(place, "-stack-list-variables --no-values").await,
            other => other,
        };
        let mut seen = HashSet::new();
        // Inner scopes come first.
        let mut variables: Vec<_> = (listed?.fields.items("variables"))
            .filter_map(read_listed)
            .map(|variable| Variable {
                is_shadowed: !seen.insert(variable.name.clone()),
                ..variable
            })
            .collect();
        join_all(
            variables
                .iter_mut()
                .map(|variable| complete(gdb, place, variable)),
        )
        .await;
        variables.sort_by_key(|variable| !variable.is_argument);
        Ok(variables)
    }
}

fn read_listed(item: &Fields) -> Option<Variable> {
    let name = item.string("name")?;
    Some(Variable {
        path: ValuePath::of(&name),
        name,
        value: item
            .text("value")
            .map_or(Reading::Value(String::new()), reading),
        raw_type: item.string("type").unwrap_or_default(),
        children: Children::None,
        is_argument: item.text("arg").is_some(),
        is_shadowed: false,
        may_be_stale: false,
        elements: None,
    })
}

/// The list has no values for aggregates, and does not say what can be opened.
async fn complete(gdb: &Gdb, place: Place, variable: &mut Variable) {
    let text = variable.value.text();
    let is_unlisted = text == Some("");
    if variable.is_shadowed {
        if is_unlisted {
            variable.value = Reading::Unreadable("hidden by an inner variable of its name".into());
        }
    } else if is_unlisted {
        let (described, value) = (
            describe(gdb, place, &variable.name),
            gdb.evaluate(place, &variable.name),
        );
        match described.await {
            Ok(described) => {
                *variable = Variable {
                    is_argument: variable.is_argument,
                    ..with_summary(gdb, place, described, value.await).await
                };
            }
            Err(error) => variable.value = Reading::Unreadable(error.to_string()),
        }
    } else if text.is_some_and(|text| text.contains("0x"))
        && let Ok(described) = describe(gdb, place, &variable.name).await
    {
        variable.children = described.children;
        // Older versions list a reference as a simple value.
        if variable
            .value
            .text()
            .is_some_and(|it| it.starts_with("@0x"))
            && variable.children != Children::None
        {
            let listed = Ok(variable.text(false).unwrap_or_default());
            *variable = with_summary(gdb, place, variable.clone(), listed).await;
        }
    }
    variable.may_be_stale = doubts_registers(gdb, place) && lives_in_register(variable);
}

/// cuda-gdb reads a caller's register as it is now, though the callee may have reused it.
fn doubts_registers(gdb: &Gdb, place: Place) -> bool {
    place.focus.gpu().is_some() && (place.frame > 0 || gdb.doubts_registers.get())
}

/// A variable that moves between registers has no storage class in its type.
fn lives_in_register(variable: &Variable) -> bool {
    variable.value.text().is_some() && matches!(variable.storage(), None | Some("register"))
}

/// The locals whose values may be stale at `place`, and with them any expression that uses one.
pub fn stale_names(gdb: &Gdb, place: Place) -> impl Future<Output = Result<Vec<String>>> + use<> {
    let listed = doubts_registers(gdb, place).then(|| gdb.at(place, LIST_LOCALS));
    async move {
        let Some(listed) = listed else {
            return Ok(Vec::new());
        };
        Ok(read_stale_names(&listed.await?.fields))
    }
}

/// From the answer to [`LIST_LOCALS`] in a GPU thread's calling frame.
pub fn read_stale_names(listed: &Fields) -> Vec<String> {
    let variables = listed.items("variables").filter_map(read_listed);
    variables
        .filter(lives_in_register)
        .map(|it| it.name)
        .collect()
}

pub fn mentions_any(expression: &str, names: &[String]) -> bool {
    let mut words = expression.split(|c: char| !is_word(c) && c != '$');
    words.any(|word| word.starts_with("$R") || names.iter().any(|name| name == word))
}

/// A watch expression in the selected frame.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Evaluate(pub String);

impl Query for Evaluate {
    type Output = Variable;
    const SCOPE: Scope = Scope::Frame;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<Variable> {
        let Some(kept) = gdb.ran_once.find(place, &self.0) else {
            return self.read(gdb, place).await;
        };
        let value = match kept {
            Ok(name) => Self(name).read(gdb, place).await,
            Err(error) => Err(error),
        };
        Ok(Variable {
            name: self.0,
            ..value.unwrap_or_else(|error| Variable::unreadable(RAN_ONCE, error.to_string()))
        })
    }
}

impl Evaluate {
    async fn read(self, gdb: &Gdb, place: Place) -> Result<Variable> {
        gdb.refuse_assigning_macros(place, &self.0).await?;
        let (described, stale) = (describe(gdb, place, &self.0), stale_names(gdb, place));
        refuse_host_twins(gdb, place, &self.0).await?;
        let mut variable = described.await;
        if !variable.as_ref().is_ok_and(|it| !needs_summary(it)) {
            let expression = with_global_pointers(gdb, place, &self.0).await;
            if let Some(expression) = expression {
                variable = describe(gdb, place, &expression).await;
            }
        }
        // A variable object does not say that it was a call that failed.
        if variable.is_err()
            && gdb.evaluate(place, &self.0).await == Err(Error::refused(NOT_RUN_CALLS))
        {
            return Err(Error::refused(NOT_RUN_CALLS));
        }
        let mut variable = variable?;
        let expression = std::mem::replace(&mut variable.name, self.0.clone());
        if needs_summary(&variable) {
            let summary = gdb.evaluate(place, &expression).await;
            variable = with_summary(gdb, place, variable, summary).await;
        }
        variable.may_be_stale = is_stale(gdb, place, &self.0, stale.await);
        Ok(variable)
    }
}

fn is_stale(gdb: &Gdb, place: Place, expression: &str, stale: Result<Vec<String>>) -> bool {
    doubts_registers(gdb, place) && stale.map_or(true, |names| mentions_any(expression, &names))
}

/// The same for text under the pointer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Hover(pub String);

impl Query for Hover {
    type Output = Variable;
    const SCOPE: Scope = Scope::Frame;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<Variable> {
        gdb.refuse_assigning_macros(place, &self.0).await?;
        refuse_host_twins(gdb, place, &self.0).await?;
        let global = with_global_pointers(gdb, place, &self.0).await;
        let expression = global
            .as_ref()
            .filter(|_| self.0.contains(['[', '*', '>']))
            .unwrap_or(&self.0);
        let (described, value) = (
            describe(gdb, place, expression),
            gdb.evaluate(place, expression),
        );
        let stale = stale_names(gdb, place);
        let mut variable = with_summary(gdb, place, described.await?, value.await).await;
        variable.name.clone_from(&self.0);
        // A local that is not in scope yet, such as `index`, can resolve to a libc function.
        if variable
            .value
            .text()
            .is_some_and(|text| text.starts_with("{<text"))
        {
            return Err(Error::refused("It is not in scope."));
        }
        variable.may_be_stale = is_stale(gdb, place, &self.0, stale.await);
        Ok(variable)
    }
}
