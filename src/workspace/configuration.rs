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
    /// `None` for another debugger's configuration.
    pub kind: Option<Kind>,
    pub(super) node: Node,
}

impl Configuration {
    pub(super) fn all(root: &Node) -> Vec<Self> {
        let own = root.items_at("configurations").iter().map(|n| (n, "none"));
        let compounds = root.items_at("compounds").iter().map(|n| (n, "compound"));
        let read = |(index, (node, default_type)): (usize, (&Node, &str))| {
            let layers = Layers::of([node]);
            let debugger = layers.raw("type").unwrap_or(default_type).trim();
            let request = layers.raw("request").unwrap_or("launch").trim();
            Self {
                name: (layers.raw("name").map(str::to_owned))
                    .unwrap_or_else(|| format!("Configuration {}", index + 1)),
                debugger: debugger.to_owned(),
                request: request.to_owned(),
                kind: kind_of(&layers, debugger, request),
                node: node.clone(),
            }
        };
        own.chain(compounds).enumerate().map(read).collect()
    }
}

fn kind_of(layers: &Layers, debugger: &str, request: &str) -> Option<Kind> {
    let local = match request.eq_ignore_ascii_case("attach") {
        true => Kind::Attach,
        false => Kind::Launch,
    };
    let runs_cuda_gdb = || {
        let name = layers.raw(DEBUGGER).map(Path::new)?.file_name()?;
        Some(name.to_str()?.starts_with("cuda-gdb"))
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
