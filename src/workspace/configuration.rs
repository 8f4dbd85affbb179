//! The entries of launch.json, and which of them Warpscope can run.

use std::path::Path;

use super::jsonc::Node;
use super::layers::Layers;
use crate::text::named;

pub(super) const DEBUGGER: &str =
    "pipeTransport.linux.debuggerPath|pipeTransport.debuggerPath|miDebuggerPath|debuggerPath|gdb";

named! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Kind {
        Launch = "Launch",
        Attach = "Attach",
        Server = "Remote Linux",
        Qnx = "Remote QNX",
    }
}

#[derive(Clone, Debug)]
pub struct Configuration {
    pub name: String,
    /// `type`
    pub debugger: String,
    pub request: String,
    /// `None` for another debugger's configuration, and for a compound.
    pub kind: Option<Kind>,
    /// Of a compound: the names of those that Warpscope can start.
    pub members: Vec<String>,
    /// Of a compound: the others.
    pub(super) left_out: Vec<String>,
    pub(super) node: Node,
    /// The part of the project that it is from, and the name of that.
    pub(super) part: Option<usize>,
    folder_name: String,
}

impl Configuration {
    pub fn can_start(&self) -> bool {
        self.kind.is_some() || !self.members.is_empty()
    }

    /// `resolve` gives a value with its variables filled in, as far as that needs no answer.
    pub(super) fn all(
        root: &Node,
        folder_name: &str,
        resolve: &dyn Fn(&Node) -> Option<String>,
    ) -> Vec<Self> {
        let own = root.items_at("configurations").iter().map(|n| (n, "none"));
        let compounds = root.items_at("compounds").iter().map(|n| (n, "compound"));
        let read = |(index, (node, default_type)): (usize, (&Node, &str))| {
            let layers = Layers::of([node]);
            let text = |key: &str| {
                let resolved = layers.node(key).and_then(resolve);
                Some(resolved.as_deref().or(layers.raw(key))?.trim().to_owned())
            };
            let debugger = text("type").unwrap_or(default_type.into());
            let request = text("request").unwrap_or("launch".into());
            Self {
                name: (layers.raw("name").map(str::to_owned))
                    .unwrap_or_else(|| format!("Configuration {}", index + 1)),
                kind: kind_of(&layers, &debugger, &request, text(DEBUGGER)),
                debugger,
                request,
                members: Vec::new(),
                left_out: Vec::new(),
                node: node.clone(),
                part: None,
                folder_name: folder_name.to_owned(),
            }
        };
        own.chain(compounds).enumerate().map(read).collect()
    }
}

/// A compound names each member, and can add its folder.
pub(super) fn find_members(all: &mut [Configuration]) {
    for index in 0..all.len() {
        let (compound, mut members, mut left_out) = (&all[index], Vec::new(), Vec::new());
        for entry in compound.node.items_at("configurations") {
            let name = entry
                .get("name")
                .unwrap_or(entry)
                .scalar()
                .unwrap_or_default();
            let folder = entry.text_at("folder").unwrap_or(&compound.folder_name);
            let named = (all.iter())
                .filter(|it| it.kind.is_some() && it.node.text_at("name") == Some(name));
            match named.min_by_key(|it| it.folder_name != folder) {
                Some(member) => members.push(member.name.clone()),
                None => left_out.push(name.to_owned()),
            }
        }
        if compound.debugger == "compound" {
            (all[index].members, all[index].left_out) = (members, left_out);
        }
    }
}

fn kind_of(layers: &Layers, debugger: &str, request: &str, path: Option<String>) -> Option<Kind> {
    let local = match request.eq_ignore_ascii_case("attach") {
        true => Kind::Attach,
        false => Kind::Launch,
    };
    let runs_cuda_gdb = || {
        let name = Path::new(path.as_ref()?)
            .file_name()?
            .to_str()?
            .to_lowercase();
        // A variable that is yet to be answered may well name it.
        Some(name.starts_with("cuda-gdb") || name.starts_with("${"))
    };
    match debugger.to_ascii_lowercase().as_str() {
        "cuda-gdb" => Some(local),
        "cuda-gdbserver" => Some(Kind::Server),
        "cuda-qnx-gdbserver" => Some(Kind::Qnx),
        "cppdbg" if runs_cuda_gdb()? => match layers.node("miDebuggerServerAddress") {
            Some(_) => Some(Kind::Server),
            None => Some(local),
        },
        _ => None,
    }
}
