//! Which file defines the items that another file names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap()
}

static NOT_CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r##"//.*|(?s:r#".*?"#|\br"[^"]*"|"(\\.|[^"\\])*")|'(\\.|[^'\\])'"##));
static TESTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?ms)^#\[cfg\(test\)\]\n[a-z() ]*mod \w+ \{$.*?^\}$"));
static USE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^ *(pub(?:\([^)]*\))? )?use ([^;]+);"));
static MOD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bmod \w+;"));
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^(?:[a-z()]+ )*(?:struct|enum|fn|const|static|type|trait) (\w+)")
});
static IMPL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^impl(?:<[^{]*?>)? ([\w:]+)(?:<[^ {]*>)? \{"));
/// Without fields and methods, which follow a dot.
static PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\.\.|\.\w+|([A-Za-z_]\w*(?:::[A-Za-z_]\w*)*)"));

/// A module as `source::gdb::mi`. The crate's root is the empty string.
type Module = String;

#[derive(Default)]
struct File {
    path: String,
    items: BTreeSet<String>,
    /// The name that a `use` gives, and the path behind it.
    imports: BTreeMap<String, String>,
    /// The imports of all of a module.
    globs: Vec<String>,
    /// The paths in its code and its private imports. A re-export alone is no use.
    named: BTreeSet<String>,
    /// The types that it has an inherent `impl` for.
    extended: Vec<String>,
}

impl File {
    fn read(path: &str, text: &str) -> Self {
        let code = NOT_CODE.replace_all(text, "");
        let code = TESTS.replace_all(&code, "");
        let mut file = Self {
            path: path.to_owned(),
            items: first_groups(&ITEM, &code).collect(),
            extended: first_groups(&IMPL, &code).collect(),
            ..Self::default()
        };
        for found in USE.captures_iter(&code) {
            for (name, path) in flatten("", &found[2]) {
                if found.get(1).is_none() {
                    file.named.insert(path.clone());
                }
                if name != "*" {
                    file.imports.insert(name, path);
                } else if !path.contains(char::is_uppercase) {
                    file.globs.push(path);
                }
            }
        }
        let body = USE.replace_all(&code, "");
        file.named
            .extend(first_groups(&PATH, &MOD.replace_all(&body, "")));
        file
    }
}

fn first_groups(pattern: &Regex, code: &str) -> impl Iterator<Item = String> {
    (pattern.captures_iter(code)).filter_map(|found| Some(found.get(1)?.as_str().to_owned()))
}

/// The leaves of a `use` tree, each with the name that it gives.
fn flatten(prefix: &str, tree: &str) -> Vec<(String, String)> {
    let tree = tree.trim();
    let Some((head, list)) = tree.strip_suffix('}').and_then(|it| it.split_once('{')) else {
        let (path, alias) = tree.split_once(" as ").unwrap_or((tree, ""));
        let path = format!("{prefix}{path}");
        let path = path.trim_end_matches("::self");
        let name = Some(alias).filter(|it| !it.is_empty());
        let name = name.or(path.rsplit("::").next()).unwrap();
        return vec![(name.to_owned(), path.to_owned())];
    };
    let mut depth = 0;
    let branches = list.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    let branches = branches.filter(|it| !it.trim().is_empty());
    (branches.flat_map(|it| flatten(&format!("{prefix}{head}"), it))).collect()
}

fn parent(module: &str) -> &str {
    module.rsplit_once("::").map_or("", |(parent, _)| parent)
}

enum Found {
    Module(Module),
    ItemIn(Module),
}

pub struct Crate(BTreeMap<Module, File>);

impl Crate {
    /// From each file's path below `src`, and its text.
    pub fn read<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let read = |(path, text): (&str, &str)| {
            let module = path.trim_end_matches(".rs").trim_end_matches("/mod");
            (module.replace('/', "::"), File::read(path, text))
        };
        Self(files.into_iter().map(read).collect())
    }

    /// `None` for what lies in another crate, and for a local name.
    fn resolve(&self, from: &str, path: &str) -> Option<Found> {
        let mut module = from.to_owned();
        let mut names = path.split("::").peekable();
        while let Some(name) = names.next() {
            module = match name {
                "crate" => Module::new(),
                "self" | "*" => module,
                "super" => parent(&module).to_owned(),
                _ => match self.look_up(&module, name, names.peek().is_some())? {
                    Found::Module(inner) => inner,
                    item => return Some(item),
                },
            };
        }
        Some(Found::Module(module))
    }

    /// A function can have the name of a module. Only a module has more of a path after it.
    fn look_up(&self, module: &str, name: &str, has_more: bool) -> Option<Found> {
        let child = format!("{module}::{name}");
        let child = child.trim_start_matches(':');
        let child = (self.0.contains_key(child)).then(|| Found::Module(child.to_owned()));
        let Some(file) = self.0.get(module).filter(|_| !has_more || child.is_none()) else {
            return child;
        };
        // In `use which::which`, the first word is a crate.
        let is_ours = |path: &&String| child.is_some() || path.split("::").next() != Some(name);
        let imported = || self.resolve(module, file.imports.get(name).filter(is_ours)?);
        let may_be_an_item = !has_more || name.starts_with(char::is_uppercase);
        let item = may_be_an_item.then(|| self.item_in(module, name, 3));
        imported().or(item.flatten()).or(child)
    }

    /// An item of a module's own, or one that comes through up to `depth` glob imports.
    fn item_in(&self, module: &str, name: &str, depth: u32) -> Option<Found> {
        let file = self.0.get(module)?;
        if file.items.contains(name) {
            return Some(Found::ItemIn(module.to_owned()));
        }
        let depth = depth.checked_sub(1)?;
        (file.globs.iter()).find_map(|glob| match self.resolve(module, glob)? {
            Found::Module(other) => self.item_in(&other, name, depth),
            Found::ItemIn(_) => None,
        })
    }

    fn definer(&self, from: &str, path: &str) -> Option<Module> {
        match self.resolve(from, path)? {
            Found::ItemIn(module) => Some(module),
            Found::Module(_) => None,
        }
    }

    /// A child that adds methods to its parent's type is a part of the parent.
    fn whole_of<'a>(&'a self, module: &'a str) -> &'a str {
        let is_parents = |name: &String| {
            (self.definer(module, name)).is_some_and(|definer| definer == parent(module))
        };
        match self.0[module].extended.iter().any(is_parents) {
            true => self.whole_of(parent(module)),
            false => module,
        }
    }

    /// Each set of files that all reach each other, with the imports that join them.
    pub fn circles(&self) -> Vec<Circle> {
        let mut edges: BTreeMap<&str, BTreeMap<&str, String>> = BTreeMap::new();
        for (module, file) in &self.0 {
            let from = self.whole_of(module);
            for name in &file.named {
                let definer = self.definer(module, name);
                let definer = definer.and_then(|it| self.0.get_key_value(&it));
                let to = definer.map(|(module, _)| self.whole_of(module));
                if let Some(to) = to.filter(|&to| to != from) {
                    let why = || format!("{} names {name}", file.path);
                    edges.entry(from).or_default().entry(to).or_insert_with(why);
                }
            }
        }
        let reached_from = |&start| {
            let (mut reached, mut open) = (BTreeSet::new(), vec![start]);
            while let Some(next) = open.pop() {
                let targets = edges.get(next).into_iter().flat_map(|it| it.keys());
                open.extend(targets.filter(|&&it| reached.insert(it)));
            }
            (start, reached)
        };
        let reached: BTreeMap<_, _> = edges.keys().map(reached_from).collect();
        let circle_through = |(start, targets): (&&str, &BTreeSet<&str>)| {
            let leads_back = |it: &&&str| reached.get(**it).is_some_and(|it| it.contains(start));
            let members: Vec<_> = targets.iter().filter(leads_back).collect();
            let imports = members.iter().flat_map(|&it| &edges[it]);
            let imports = imports.filter(|(to, _)| members.contains(to));
            (members.first() == Some(&start)).then(|| Circle {
                files: members.iter().map(|&&it| self.0[it].path.clone()).collect(),
                imports: imports.map(|(_, why)| why.clone()).collect(),
            })
        };
        reached.iter().filter_map(circle_through).collect()
    }
}

#[derive(Debug)]
pub struct Circle {
    pub files: Vec<String>,
    pub imports: Vec<String>,
}
