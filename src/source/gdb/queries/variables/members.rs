//! What a value holds: its members, its elements, or a container's entries.

use futures_util::future::join_all;

use super::containers::{self, with_summary};
use super::objects::{Object, expression_for, needs_summary, read_object};
use crate::model::{Children, Page, Place, ValuePath, Variable};
use crate::source::gdb::device_pages::as_global;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi::Fields;
use crate::source::gdb::query::{Query, Scope};
use crate::text::is_word;

/// gdb lists a C++ class's members under these, as if they were members.
const SECTIONS: [&str; 3] = ["public", "protected", "private"];

/// A page of a value's members or elements.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Members {
    pub path: ValuePath,
    pub children: Children,
    pub is_pointer: bool,
    pub from: u64,
}

impl Query for Members {
    type Output = Page;
    const SCOPE: Scope = Scope::Frame;

    async fn run(mut self, gdb: &Gdb, place: Place) -> Result<Page> {
        if let Children::Entries(count) = self.children {
            return containers::page(gdb, place, &self.path.root, self.from, count).await;
        }
        if self.is_pointer
            && self.path.steps.is_empty()
            && let Some(global) = as_global(gdb, place, &self.path.root).await
        {
            self.path.root = global;
        }
        let mut page = self.list(gdb, place).await?;
        let summaries = page.variables.iter_mut().map(async |variable| {
            if !needs_summary(variable) {
                return;
            }
            if let Some(expression) = variable.expression() {
                let summary = gdb.evaluate(place, expression).await;
                *variable = with_summary(gdb, place, variable.clone(), summary).await;
            } else if !is_base_class(variable)
                && let Some(expression) = expression_for(gdb, place, &variable.path).await
                && let Ok(summary) = gdb.evaluate(place, &expression).await
            {
                variable.path = ValuePath::of(expression);
                *variable = with_summary(gdb, place, variable.clone(), Ok(summary)).await;
            }
        });
        join_all(summaries).await;
        Ok(page)
    }
}

impl Members {
    async fn list(&self, gdb: &Gdb, place: Place) -> Result<Page> {
        // gdb makes an object for every element however few are asked for, so a long array is cut.
        let slice = match self.children {
            Children::Elements(count)
                if (count > Page::SIZE || self.is_pointer) && self.path.steps.is_empty() =>
            {
                let length = count.saturating_sub(self.from).min(Page::SIZE);
                Some(format!("{}[{}]@{length}", self.operand(), self.from))
            }
            _ => None,
        };
        let (path, skipped) = match slice {
            Some(slice) => (ValuePath::of(slice), self.from),
            None => (self.path.clone(), 0),
        };
        let (object, created) = Object::create(gdb, place, &path);
        let listed = object.list("", self.from - skipped, Page::SIZE);
        let sections = SECTIONS.map(|section| object.list(section, 0, u64::from(u16::MAX)));
        let prefix = format!("{}.", object.name);
        drop(object);

        let is_printed = created.await?.fields.text("dynamic") == Some("1");
        let listed = listed.await?.fields;
        let sections = join_all(sections).await;
        let mut variables = Vec::new();
        for (position, child) in (self.from..).zip(listed.items("children")) {
            let step = |position, child: &Fields, prefix: &str| {
                let name = child
                    .text("name")
                    .and_then(|name| name.strip_prefix(prefix));
                (position, name.unwrap_or_default().to_owned())
            };
            let own_step = step(position, child, &prefix);
            let section = SECTIONS.iter().position(|&section| section == own_step.1);
            let Some(section) = section.filter(|_| child.text("type").is_none()) else {
                variables.push(self.read_child(child, vec![own_step], is_printed));
                continue;
            };
            let members = sections[section].as_ref().map_err(Error::clone)?;
            for (position, member) in (0..).zip(members.fields.items("children")) {
                let inner = step(position, member, &format!("{prefix}{}.", own_step.1));
                variables.push(self.read_child(member, vec![own_step.clone(), inner], false));
            }
        }
        let has_more = match self.children {
            Children::Elements(count) => self.from + Page::SIZE < count,
            _ => listed.text("has_more") == Some("1"),
        };
        if listed.text("displayhint") == Some("map") {
            variables = keyed(variables);
        }
        Ok(Page {
            variables,
            has_more,
        })
    }

    fn read_child(&self, child: &Fields, steps: Vec<(u64, String)>, is_printed: bool) -> Variable {
        let given = child.text("exp").unwrap_or_default();
        let operand = self.operand();
        let is_base_class = Some(given) == child.text("type");
        let (name, expression) = match self.children {
            Children::Elements(_) => {
                let name = format!("[{}]", steps[0].0);
                (name.clone(), Some(format!("{operand}{name}")))
            }
            _ if is_printed || is_base_class => (given.to_owned(), None),
            _ if given.starts_with('*') => (given.to_owned(), Some(format!("*{operand}"))),
            _ if given.chars().all(is_word) && !given.is_empty() => {
                let access = if self.is_pointer { "->" } else { "." };
                (given.to_owned(), Some(format!("{operand}{access}{given}")))
            }
            _ => (given.to_owned(), None),
        };
        let path = match expression.filter(|_| self.path.steps.is_empty()) {
            Some(expression) => ValuePath::of(expression),
            None => ValuePath {
                root: self.path.root.clone(),
                steps: [self.path.steps.clone(), steps].concat(),
            },
        };
        read_object(child, name, path)
    }

    /// The root, fit to have `.x` or `[1]` put after it.
    fn operand(&self) -> String {
        let root = &self.path.root;
        match root
            .replace("->", ".")
            .chars()
            .all(|c| is_word(c) || ".[]".contains(c))
        {
            true => root.clone(),
            false => format!("({root})"),
        }
    }
}

/// Cast to one, a value with virtual functions would print as all of itself again.
fn is_base_class(variable: &Variable) -> bool {
    variable.name == variable.raw_type
}

/// A map's printer gives keys and values by turns.
fn keyed(children: Vec<Variable>) -> Vec<Variable> {
    let pairs = children
        .chunks_exact(2)
        .flat_map(|pair| match pair[0].value.text() {
            Some(key) if pair[0].children == Children::None => vec![Variable {
                name: format!("[{key}]"),
                ..pair[1].clone()
            }],
            _ => pair.to_vec(),
        });
    pairs.collect()
}
