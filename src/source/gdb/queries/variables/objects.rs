//! MI variable objects. They go out of scope when the focus moves, so none is kept: each is
//! made, asked and deleted in one batch of commands.

use futures_util::future::join_all;

use super::containers;
use super::reading::reading;
use crate::model::{Children, NOT_RUN_ASSIGNS, Page, Place, Reading, ValuePath, Variable};
use crate::source::gdb::connection::{Pending, Reply};
use crate::source::gdb::device_pages::as_global;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::{Gdb, evaluate_command};
use crate::source::gdb::mi::{self, Fields};
use crate::source::gdb::query::{Query, Scope};
use crate::text::is_word;

const ROOT: &str = "v";
/// gdb lists a C++ class's members under these, as if they were members.
const SECTIONS: [&str; 3] = ["public", "protected", "private"];

/// Whether the object's value is `{...}`, `[32]`, or empty for an error that it does not name.
pub fn needs_summary(variable: &Variable) -> bool {
    match &variable.value {
        Reading::Value(text) => {
            text == "{...}" || matches!(variable.children, Children::Elements(_))
        }
        Reading::Unreadable(_) => true,
        Reading::OptimizedOut => false,
    }
}

/// Replaces `{...}` with the members' values, or with a container's elements.
pub async fn with_summary(
    gdb: &Gdb,
    place: Place,
    variable: Variable,
    summary: Result<String>,
) -> Variable {
    let value = match summary {
        Ok(text) => reading(&text),
        Err(Error::Refused(cause)) if cause.contains("max-value-size") => variable.value,
        Err(error) => Reading::Unreadable(error.to_string()),
    };
    let mut variable = Variable { value, ..variable };
    containers::unwrap(gdb, place, &mut variable).await;
    variable
}

/// A value's object, until this is dropped. No `await` may come before that.
struct Object<'a> {
    gdb: &'a Gdb,
    place: Place,
    name: String,
}

impl<'a> Object<'a> {
    fn create(
        gdb: &'a Gdb,
        place: Place,
        path: &ValuePath,
    ) -> (Self, impl Future<Output = Result<Reply>> + use<>) {
        let expression = mi::quote(&path.root);
        let created = gdb.at(place, format!("-var-create {ROOT} * {expression}"));
        let name = ROOT.to_owned();
        let mut object = Self { gdb, place, name };
        for (position, name) in &path.steps {
            drop(object.list("", *position, 1));
            object.name = format!("{}.{name}", object.name);
        }
        (object, created)
    }

    fn list(
        &self,
        section: &str,
        from: u64,
        count: u64,
    ) -> impl Future<Output = Result<Reply>> + use<> {
        let dot = if section.is_empty() { "" } else { "." };
        let name = mi::quote(&format!("{}{dot}{section}", self.name));
        let command = format!(
            "-var-list-children --all-values {name} {from} {}",
            from + count
        );
        self.gdb.at(self.place, command)
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        drop(self.gdb.send(format!("-var-delete {ROOT}")));
    }
}

/// An expression's type, plain value, and whether it has children.
pub fn describe(
    gdb: &Gdb,
    place: Place,
    expression: &str,
) -> impl Future<Output = Result<Variable>> + use<> {
    let path = ValuePath::of(expression);
    let (_, created) = Object::create(gdb, place, &path);
    // A failed `-var-create` does not say why, and this does, without evaluating anything.
    let checked = gdb.at(place, mi::console(&format!("whatis ({expression})")));
    async move {
        match created.await {
            Ok(created) => Ok(read_object(&created.fields, path.root.clone(), path)),
            Err(error) if error == Error::refused(NOT_RUN_ASSIGNS) => Err(error),
            Err(error) => Err(checked.await.err().unwrap_or(error)),
        }
    }
}

fn read_object(fields: &Fields, name: String, path: ValuePath) -> Variable {
    let text = fields.text("value").unwrap_or_default();
    let is_printed = fields.text("dynamic") == Some("1");
    let is_container = matches!(fields.text("displayhint"), Some("array" | "map"));
    let count = fields.parsed::<u64>("numchild").unwrap_or(0);
    let is_null = text == "0x0" || text.ends_with(") 0x0");
    let children = match count {
        _ if is_printed && (is_container || text == "{...}") => Children::Some,
        _ if is_printed && fields.text("has_more") == Some("1") => Children::Some,
        0 => Children::None,
        _ if text == format!("[{count}]") => Children::Elements(count),
        _ if is_null || text.is_empty() || text == "<optimized out>" => Children::None,
        _ => Children::Some,
    };
    Variable {
        name,
        value: match text {
            "" => Reading::Unreadable("its memory cannot be read".into()),
            text => reading(text),
        },
        raw_type: fields.string("type").unwrap_or_default(),
        path,
        children,
        is_argument: false,
        is_shadowed: false,
        may_be_stale: false,
        elements: None,
    }
}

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
        if self.is_pointer
            && self.path.steps.is_empty()
            && let Some(global) = as_global(gdb, place, &self.path.root).await
        {
            self.path.root = global;
        }
        let mut page = self.list(gdb, place).await?;
        let summaries = page.variables.iter_mut().map(async |variable| {
            if let Some(expression) = variable.expression().filter(|_| needs_summary(variable)) {
                let summary = gdb.evaluate(place, expression).await;
                *variable = with_summary(gdb, place, variable.clone(), summary).await;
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

/// The debugger must be at `place`.
pub fn assign(gdb: &Gdb, place: Place, path: &ValuePath, value: &str) -> Pending {
    if path.steps.is_empty() {
        return gdb.send_asked(evaluate_command(&format!("({}) = ({value})", path.root)));
    }
    let (object, _) = Object::create(gdb, place, path);
    let (name, value) = (mi::quote(&object.name), mi::quote(value));
    gdb.send_asked(format!("-var-assign {name} {value}"))
}
