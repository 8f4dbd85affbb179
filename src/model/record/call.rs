//! One recorded call to the driver.

use std::sync::Arc;

use super::allocation::exact_size;
use super::stack::HostStack;
use crate::model::{Dim3, Parameter};

#[derive(Clone, Debug)]
pub struct Call {
    pub serial: u64,
    pub time: u64,
    pub thread: u32,
    /// The driver's, such as "cuMemAlloc".
    pub function: Arc<str>,
    pub context: u64,
    pub stream: Stream,
    /// The graph that it became a node of, in place of running.
    pub graph: Option<u64>,
    pub stack: HostStack,
    pub kind: CallKind,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    /// Also for calls that take none.
    Default,
    OfThread(u32),
    Created(u64),
}

#[derive(Clone, Debug)]
pub enum CallKind {
    Launch(RecordedLaunch),
    Allocate {
        base: u64,
        bytes: u64,
    },
    Free {
        base: u64,
        bytes: u64,
    },
    Copy {
        to: u64,
        from: u64,
        bytes: u64,
    },
    Set {
        to: u64,
        bytes: u64,
    },
    Wait(Waited),
    GraphLaunch(u64),
    /// With the graph that it concerns.
    Other(Option<u64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waited {
    Device,
    Stream,
    Event,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// No failure was seen. A wait has not returned.
    Issued,
    /// It has waited for the GPU, and all was well.
    Finished,
    Failed {
        name: String,
        is_fault: bool,
    },
}

impl Outcome {
    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Failed { is_fault: true, .. })
    }
}

#[derive(Debug, Default)]
pub struct RecordedKernel {
    /// Mangled. Empty where the driver did not tell.
    pub symbol: String,
    pub short_name: String,
    /// As many of them as are known.
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug)]
pub struct RecordedLaunch {
    pub kernel: Arc<RecordedKernel>,
    pub grid: Dim3,
    pub block: Dim3,
    pub shared_bytes: u32,
    /// As the kernel gets them.
    pub arguments: Vec<u8>,
}

impl RecordedLaunch {
    /// Each argument's bytes. Those that were passed in one buffer may be one.
    pub fn values(&self) -> Vec<&[u8]> {
        let own = |it: &Parameter| {
            self.arguments
                .get(it.offset as usize..)?
                .get(..it.size as usize)
        };
        match self.kernel.parameters.is_empty() && !self.arguments.is_empty() {
            true => vec![&self.arguments],
            false => self.kernel.parameters.iter().map_while(own).collect(),
        }
    }

    /// What may be pointers, also inside structs, with the ordinals of their arguments.
    pub fn words(&self) -> impl Iterator<Item = (usize, u64)> {
        self.values()
            .into_iter()
            .enumerate()
            .flat_map(|(ordinal, value)| {
                (value.as_chunks().0.iter()).map(move |it| (ordinal, u64::from_le_bytes(*it)))
            })
    }

    /// "<<<4, (16,16,1), 48>>>"
    pub fn shape(&self) -> String {
        let short = |it: Dim3| match (it.y, it.z) {
            (1, 1) => it.x.to_string(),
            _ => it.to_string(),
        };
        let shared = (self.shared_bytes > 0).then(|| format!(", {}", self.shared_bytes));
        let (grid, block) = (short(self.grid), short(self.block));
        format!("<<<{grid}, {block}{}>>>", shared.unwrap_or_default())
    }
}

impl Call {
    pub fn launch(&self) -> Option<&RecordedLaunch> {
        match &self.kind {
            CallKind::Launch(launch) => Some(launch),
            _ => None,
        }
    }

    /// The kernel, or else the driver's function.
    pub fn title(&self) -> &str {
        let kernel = self.launch().map(|it| it.kernel.short_name.as_str());
        kernel.filter(|it| !it.is_empty()).unwrap_or(&self.function)
    }

    pub fn detail(&self) -> String {
        let detail = match &self.kind {
            CallKind::Launch(launch) => launch.shape(),
            CallKind::Free { base, bytes: 0 } => format!("{base:#x}"),
            CallKind::Allocate { base, bytes }
            | CallKind::Free { base, bytes }
            | CallKind::Set { to: base, bytes } => format!("{} at {base:#x}", exact_size(*bytes)),
            CallKind::Copy { to, from, bytes } => {
                format!("{} from {from:#x} to {to:#x}", exact_size(*bytes))
            }
            CallKind::Wait(_) if self.outcome == Outcome::Issued => "has not returned".to_owned(),
            CallKind::GraphLaunch(graph) | CallKind::Other(Some(graph)) => format!("graph {graph}"),
            CallKind::Wait(_) | CallKind::Other(None) => String::new(),
        };
        match &self.outcome {
            Outcome::Failed { name, .. } => format!("{name} {detail}").trim_end().to_owned(),
            _ => detail,
        }
    }
}

/// "scale <<<1, 64>>> at bugs.cu:137"
impl std::fmt::Display for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = format!("{} {}", self.title(), self.detail());
        write!(f, "{} {}", what.trim_end(), self.stack)
    }
}
