//! Values of the debugged program.

/// Why an expression that was evaluated unasked has no value.
pub const NOT_RUN_CALLS: &str = "not run: it calls a function";
pub const NOT_RUN_ASSIGNS: &str = "not run: it assigns";
/// How the debugger's variables begin that keep what such an expression gave when it was asked for.
pub const RAN_ONCE: &str = "$ran_once_";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub value: Reading,
    /// As the debugger writes it, with `@shared` and the like.
    pub raw_type: String,
    pub path: ValuePath,
    pub children: Children,
    /// A pointer to a container's first element, where its children are not its members.
    pub elements: Option<ValuePath>,
    pub is_argument: bool,
    /// An inner variable has the same name, so expressions cannot reach this one.
    pub is_shadowed: bool,
    /// It lives in a register of a calling GPU frame, which the callee may have reused.
    pub may_be_stale: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reading {
    /// With cuda-gdb's `(cached)` and `(possibly)` marks, where it gave them.
    Value(String),
    OptimizedOut,
    Unreadable(String),
}

impl Reading {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Value(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Children {
    None,
    /// Members, a pointer's target, or what a pretty-printer gives.
    Some,
    Elements(u64),
    /// A container's, where they do not lie side by side: a map, a set, a list.
    Entries(u64),
}

/// How to find a value again, at any stop and in any thread.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ValuePath {
    pub root: String,
    /// From the root to a value that no expression names, such as a `std::map`'s entry:
    /// each child's position and name.
    pub steps: Vec<(u64, String)>,
}

impl ValuePath {
    pub fn of(expression: impl Into<String>) -> Self {
        Self {
            root: expression.into(),
            steps: Vec::new(),
        }
    }
}

/// Some of a value's children.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    pub variables: Vec<Variable>,
    pub has_more: bool,
}

impl Page {
    pub const SIZE: u64 = 100;
}

impl Variable {
    pub fn unreadable(expression: &str, cause: String) -> Self {
        Self {
            name: expression.to_owned(),
            value: Reading::Unreadable(cause),
            raw_type: String::new(),
            path: ValuePath::of(expression),
            children: Children::None,
            is_argument: false,
            is_shadowed: false,
            may_be_stale: false,
            elements: None,
        }
    }

    /// An expression for this value, if there is one.
    pub fn expression(&self) -> Option<&str> {
        (self.path.steps.is_empty() && !self.is_shadowed).then_some(&self.path.root)
    }

    /// Whether it calls or assigns, and so is evaluated only when the user asks.
    pub fn needs_asking(&self) -> bool {
        let is_not_run = |cause: &str| [NOT_RUN_CALLS, NOT_RUN_ASSIGNS].contains(&cause);
        matches!(&self.value, Reading::Unreadable(cause) if is_not_run(cause)) || self.ran_once()
    }

    /// Whether its value is from the one time that the user had it run.
    pub fn ran_once(&self) -> bool {
        self.path.root.starts_with(RAN_ONCE)
    }

    /// Its value, if it has one. With `hex`, an integer is in hexadecimal.
    pub fn text(&self, hex: bool) -> Option<String> {
        let text = self.value.text()?;
        let in_hex = hex.then(|| as_hex(text, &self.raw_type)).flatten();
        Some(in_hex.unwrap_or_else(|| text.to_owned()))
    }

    /// Where the value itself lives on the GPU: "register", "shared", "local", "parameter" ...
    /// For a pointer that is not where it points.
    pub fn storage(&self) -> Option<&str> {
        let outer = outside_templates(&self.raw_type);
        let own = &outer[outer.rfind(['*', '&']).map_or(0, |at| at + 1)..];
        let word = own.rsplit_once('@')?.1;
        let end = word.find(|c: char| !c.is_alphanumeric() && c != '_');
        Some(&word[..end.unwrap_or(word.len())]).filter(|&word| word != "generic")
    }

    /// The type as the source would write it.
    pub fn type_name(&self) -> String {
        let words = self.raw_type.split(' ');
        let kept = words.filter_map(|word| match word.strip_prefix('@') {
            Some(marked) => {
                Some(marked.trim_start_matches(|c: char| c.is_alphabetic() || c == '_'))
                    .filter(|rest| !rest.is_empty())
            }
            None => Some(word),
        });
        kept.collect::<Vec<_>>().join(" ")
    }

    pub fn is_pointer(&self) -> bool {
        let name = self.type_name();
        let outer = outside_templates(&name);
        !matches!(self.children, Children::Elements(_)) && outer.contains('*')
    }
}

/// A negative number keeps its sign: its bits would depend on a width that the text does not give.
fn as_hex(text: &str, type_name: &str) -> Option<String> {
    let is_real = ["float", "double", "half", "fp8"]
        .iter()
        .any(|it| type_name.contains(it));
    let number: i128 = text.parse().ok().filter(|_| !is_real)?;
    let sign = if number < 0 { "-" } else { "" };
    Some(format!("{sign}{:#x}", number.unsigned_abs()))
}

/// The part of a type that says whether it is a pointer and where it lives.
fn outside_templates(type_name: &str) -> &str {
    match (type_name.find('<'), type_name.rfind('>')) {
        (_, Some(close)) if type_name[close..].contains(['*', '&', '@']) => &type_name[close..],
        (Some(open), _) => &type_name[..open],
        _ => type_name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(raw_type: &str, storage: Option<&str>, name: &str, is_pointer: bool) {
        let mut variable = Variable::unreadable("x", String::new());
        variable.raw_type = raw_type.into();
        assert_eq!(variable.storage(), storage, "{raw_type}");
        assert_eq!(variable.type_name(), name);
        assert_eq!(variable.is_pointer(), is_pointer, "{raw_type}");
    }

    #[test]
    fn only_integers_turn_into_hex() {
        assert_eq!(as_hex("821", "@register int").as_deref(), Some("0x335"));
        assert_eq!(as_hex("-16", "long").as_deref(), Some("-0x10"));
        assert_eq!(as_hex("5", "float"), None);
        assert_eq!(as_hex("{x = 1}", "uint3"), None);
    }

    #[test]
    fn storage_is_the_value_s_own() {
        check("@register int", Some("register"), "int", false);
        check("@shared float [32]", Some("shared"), "float [32]", false);
        check(
            "@generic int * @parameter",
            Some("parameter"),
            "int *",
            true,
        );
        check("@shared float *", None, "float *", true);
        check("@local Pair<int*>", Some("local"), "Pair<int*>", false);
        check(
            "@generic A<int> * @register",
            Some("register"),
            "A<int> *",
            true,
        );
        check("float", None, "float", false);
    }
}
