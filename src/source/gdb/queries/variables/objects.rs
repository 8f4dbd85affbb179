//! MI variable objects. They go out of scope when the focus moves, so none is kept: each is
//! made, asked and deleted in one batch of commands.

use super::reading::reading;
use crate::model::{Children, NOT_RUN_ASSIGNS, Place, Reading, ValuePath, Variable};
use crate::source::gdb::connection::{Pending, Reply};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::{Gdb, evaluate_command};
use crate::source::gdb::mi::{self, Fields};

const ROOT: &str = "v";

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

/// A value's object, until this is dropped. No `await` may come before that.
pub struct Object<'a> {
    gdb: &'a Gdb,
    place: Place,
    pub name: String,
}

impl<'a> Object<'a> {
    pub fn create(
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

    pub fn list(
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

/// Of a member of a base class or of an anonymous union. A printer's children have none.
pub async fn expression_for(gdb: &Gdb, place: Place, path: &ValuePath) -> Option<String> {
    let (object, _) = Object::create(gdb, place, path);
    let command = format!("-var-info-path-expression {}", mi::quote(&object.name));
    let reply = gdb.at(place, command);
    drop(object);
    reply.await.ok()?.fields.string("path_expr")
}

pub fn read_object(fields: &Fields, name: String, path: ValuePath) -> Variable {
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

/// The debugger must be at `place`.
pub fn assign(gdb: &Gdb, place: Place, path: &ValuePath, value: &str) -> Pending {
    if path.steps.is_empty() {
        return gdb.send_asked(evaluate_command(&format!("({}) = ({value})", path.root)));
    }
    let (object, _) = Object::create(gdb, place, path);
    let (name, value) = (mi::quote(&object.name), mi::quote(value));
    gdb.send_asked(format!("-var-assign {name} {value}"))
}
