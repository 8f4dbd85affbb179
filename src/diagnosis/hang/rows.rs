//! The waits of all blocks as a table, in which those that wait alike share a row.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::analysis::Analysis;
use super::graph::{Awaited, Ending, Object, WaitGroup};
use super::names::Names;
use super::run::BarrierId;
use super::summary::{BlockKind, Wait, WaitKind};
use super::words::{Words, state};
use crate::model::Dim3;

#[derive(Default)]
pub struct Rows {
    pub waits: Vec<Wait>,
    pub kinds: Vec<BlockKind>,
    pub kind_of: HashMap<(u64, Dim3), usize>,
    /// A global word that has a row to itself.
    root_address: Option<u64>,
    places: HashMap<Wait, usize>,
    /// The last block that was counted in each row.
    counted: Vec<Dim3>,
    /// By the rows that a block is in.
    kind_places: HashMap<Vec<usize>, usize>,
}

impl Rows {
    pub fn new(root_address: Option<u64>) -> Self {
        Self {
            root_address,
            ..Self::default()
        }
    }

    /// `first` is the object to start with.
    pub fn add(&mut self, analysis: &Analysis, first: Option<usize>, names: &Names) {
        let (graph, words) = (&analysis.graph, analysis.words(names));
        let waiting = graph.groups.iter().filter_map(|it| Some((it, it.object?)));
        let mut waiting: Vec<_> = waiting.collect();
        waiting
            .sort_by_key(|&(_, it)| (Some(it) != first, graph.objects[it].object.cell().is_none()));
        let rows: Vec<_> = waiting
            .iter()
            .map(|it| self.row(&words, it.0, it.1))
            .collect();
        let mut blocks: Vec<_> = waiting.iter().map(|it| it.0.threads.block).collect();
        blocks.dedup();
        for block in blocks {
            let own = || {
                waiting
                    .iter()
                    .zip(&rows)
                    .filter(|it| it.0.0.threads.block == block)
            };
            let (Entry::Vacant(place), Some((&(group, object), _))) =
                (self.kind_of.entry((words.kernel.id, block)), own().next())
            else {
                continue;
            };
            let next = self.kinds.len();
            let kind = *self
                .kind_places
                .entry(own().map(|it| *it.1).collect())
                .or_insert(next);
            if kind == next {
                let state =
                    state(&graph.objects[object]).map_or(String::new(), |it| format!(": {it}"));
                let line = group.calls.last().and_then(|it| it.source.as_ref());
                let line = line.map_or(String::new(), |it| format!(" at {it}"));
                let global = graph.objects[object].object.global_address();
                self.kinds.push(BlockKind {
                    label: match global.is_some() && global != self.root_address {
                        // Each may poll a word of its own.
                        true => format!("a flag{line}"),
                        false => format!("{}{line}{state}", words.name(object).replace('`', "")),
                    },
                    blocks: 0,
                    first: group.threads.first(words.kernel),
                });
            }
            self.kinds[*place.insert(kind)].blocks += 1;
        }
    }

    fn row(&mut self, words: &Words, group: &WaitGroup, object: usize) -> usize {
        let awaited = &words.graph.objects[object];
        let wait = wait(words.kernel.id, group, awaited);
        let mut key = Wait {
            block: Dim3::default(),
            ..wait.clone()
        };
        // Each block may poll a word of its own.
        let global = awaited.object.global_address();
        if global.is_some() && global != self.root_address {
            (key.address, key.value, key.expected) = (None, None, None);
        }
        let (block, next) = (wait.block, self.waits.len());
        let row = *self.places.entry(key).or_insert(next);
        if row == next {
            let name = words.source_name(object);
            self.waits.push(Wait { name, ..wait });
            self.counted.push(block);
        } else if std::mem::replace(&mut self.counted[row], block) != block {
            self.waits[row].blocks += 1;
        } else if self.waits[row].block == block {
            // Its warps wait alike, each for an object of its own.
            self.waits[row].threads += wait.threads;
        }
        row
    }
}

fn wait(kernel: u64, group: &WaitGroup, awaited: &Awaited) -> Wait {
    let wait = Wait {
        kind: WaitKind::Flag,
        kernel,
        block: group.threads.block,
        blocks: 1,
        line: group.line().cloned(),
        callers: group
            .calls
            .iter()
            .skip(1)
            .filter_map(|it| it.source.clone())
            .collect(),
        threads: group.threads.count(),
        name: None,
        id: None,
        address: awaited.object.cell().map(|it| it.address),
        expected: awaited.expected.map(u64::from),
        pending: awaited.pending,
        pending_bytes: None,
        phase: None,
        parity: None,
        value: None,
    };
    match awaited.object {
        Object::Mbarrier { parity, state, .. } => Wait {
            kind: WaitKind::Mbarrier,
            pending_bytes: state.filter(|it| it.is_sound()).map(|it| it.bytes),
            phase: state.map(|it| it.phase),
            parity: Some(parity),
            ..wait
        },
        Object::Barrier {
            barrier_id: BarrierId::Barrier(_, id),
            ..
        } => Wait {
            kind: WaitKind::Barrier,
            id,
            ..wait
        },
        Object::Barrier { .. } => Wait {
            kind: WaitKind::Cluster,
            ..wait
        },
        Object::Warp { .. } => Wait {
            kind: WaitKind::Warp,
            ..wait
        },
        Object::Flag { value, ending, .. } => Wait {
            value,
            expected: ending.map(Ending::value),
            ..wait
        },
        Object::Nothing => wait,
    }
}
