//! What a verdict rests on, or what is missing for one.

use super::analysis::Analysis;
use super::graph::{Object, Status};
use super::mbarrier::CHECKED_ON;
use super::run::Space;
use super::summary::ANOTHER_SAMPLE;
use super::words::place;
use crate::model::AddressSpace;
use crate::source::SourceError;

/// Of the root. `is_at_rest` says that no thread of the whole GPU gets on.
pub fn evidence(cluster: &Analysis, is_stuck: bool, is_at_rest: bool) -> Vec<String> {
    let graph = &cluster.graph;
    let home = if graph.blocks.len() > 1 {
        "cluster"
    } else {
        "block"
    };
    let mut all = match graph.status {
        Status::Stuck if is_stuck => vec![format!(
            "Run on from its registers and memory, no thread of the {home} gets past its wait, and no other {home} can end those waits."
        )],
        Status::StuckUnlessWritten if is_at_rest => vec![
            "Run on from its registers and memory, no thread on the GPU gets past its wait. Only the host or another GPU could still write what they poll.".to_owned(),
        ],
        Status::Stuck => Vec::new(),
        Status::StuckUnlessWritten => {
            vec![format!("Other blocks may still write what it polls. {ANOTHER_SAMPLE}")]
        }
        Status::Doubtful => vec![format!(
            "All its threads seem to wait, but a warp that a barrier has just let through looks the same. {ANOTHER_SAMPLE}"
        )],
        Status::Bounded => vec!["A loop that polls also counts its turns, and may end by itself.".to_owned()],
        Status::Unreadable => unreadable(cluster),
        Status::Runs => vec![format!(
            "Some threads are not waiting, and one snapshot does not show whether they get anywhere. {ANOTHER_SAMPLE}"
        )],
    };
    if is_stuck && cluster.events().is_some() {
        all.push(format!(
            "Retraced from the kernel's entry, the {home} stalls in the same way."
        ));
    }
    if let Some(group) = graph.groups.iter().find(|it| is_stuck && it.may_give_up) {
        all.push(format!(
            "The loop {} also watches the clock, and may give up.",
            place(&group.calls)
        ));
    }
    all
}

fn unreadable(cluster: &Analysis) -> Vec<String> {
    let program = &cluster.run.stopped.program;
    let why = |object: Object| {
        let at = object.cell()?;
        let space = match at.space {
            Space::Shared(block) => AddressSpace::Shared {
                kernel: program.kernel.id,
                block,
            },
            _ => AddressSpace::Global,
        };
        let is_mbarrier = matches!(object, Object::Mbarrier { .. });
        Some(match (program.source.read(space, at.address, 1), at.space) {
            (Ok(_), _) if is_mbarrier && program.architecture != CHECKED_ON => format!(
                "An mbarrier's layout was checked only on sm_{CHECKED_ON}, so its state on sm_{} is not known.",
                program.architecture
            ),
            (Ok(_), _) => return None,
            (Err(SourceError::NotSaved), Space::Global) => "The dump was saved without global memory, so the flag's value is not known. Leave skip_global_memory out of CUDA_COREDUMP_GENERATION_FLAGS.".to_owned(),
            (Err(SourceError::NotSaved), _) => "The dump was saved without shared memory, so the state of its mbarriers and flags is not known. Leave skip_shared_memory out of CUDA_COREDUMP_GENERATION_FLAGS.".to_owned(),
            (Err(_), _) => "What it polls cannot be read. It may be the host's memory, the driver's or another GPU's.".to_owned(),
        })
    };
    let mut all: Vec<_> = cluster
        .graph
        .objects
        .iter()
        .filter_map(|it| why(it.object))
        .collect();
    all.dedup();
    if all.is_empty() {
        all.push("Its loop also polls memory that cannot be read, such as the host's.".to_owned());
    }
    all
}
