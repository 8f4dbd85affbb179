//! One block's stall in sentences, from its root on.

use super::analysis::Analysis;
use super::build::GraphBuilder;
use super::causes::Causes;
use super::graph::{Awaited, Object, Status, WaitGraph};
use super::names::Names;
use super::run::BarrierId;
use super::words::{Words, capital, state};

/// The rest are in the Waits panel, and in the JSON.
const MOST_GROUPS: usize = 4;

pub struct Story {
    /// The object that it starts from.
    pub root: Option<usize>,
    pub sentences: Vec<String>,
    /// Where what is known of the root ends, and its victims follow.
    pub after_root: usize,
}

impl Analysis<'_> {
    pub fn words<'w>(&'w self, names: &'w Names<'w>) -> Words<'w> {
        Words {
            kernel: &self.run.stopped.program.kernel,
            graph: &self.graph,
            names,
            events: self.events().unwrap_or_default(),
        }
    }
}

/// Of a cluster whose [`Awaited::due`] are known. `root` overrules the choice of one.
pub fn tell(
    analysis: &Analysis,
    root: Option<usize>,
    names: &Names,
    builder: &mut GraphBuilder,
) -> Story {
    let (graph, words) = (&analysis.graph, &analysis.words(names));
    let is_stuck = graph.status <= Status::StuckUnlessWritten;
    let mut search = Causes {
        analysis,
        words,
        builder,
    };
    let objects = 0..graph.objects.len();
    let mut causes = Vec::from_iter(objects.clone().map(|it| match is_stuck {
        true => search.causes(it),
        false => Vec::new(),
    }));
    let rank = |&it: &usize| (causes[it].is_empty(), suspicion(&graph.objects[it]));
    let root = root.or(objects.min_by_key(rank));
    let order = order(graph, root);
    let mut sentences = Vec::new();
    for (at, &(group, due_at)) in order.iter().enumerate().take(MOST_GROUPS) {
        let told = Vec::from_iter(order[..at].iter().map(|it| it.0));
        sentences.push(sentence(words, group, due_at, &told));
    }
    let mut after_root = sentences.len().min(1);
    if let Some(root) = root.filter(|_| is_stuck) {
        let is_flag = matches!(graph.objects[root].object, Object::Flag { .. });
        let mut why = std::mem::take(&mut causes[root]);
        if why.is_empty() || is_flag {
            why.extend(search.nobody(root));
        }
        // "It" is the root, so that follows the root's own sentence.
        let is_about_root = why
            .first()
            .is_some_and(|it| it.starts_with("It ") || it.starts_with("No"));
        let at = if is_about_root { 1 } else { sentences.len() };
        after_root += if is_about_root { why.len() } else { 0 };
        sentences.splice(at..at, why);
    }
    Story {
        root,
        sentences,
        after_root,
    }
}

/// Lower for an object that is more likely the cause than a consequence.
fn suspicion(awaited: &Awaited) -> (bool, bool, u8) {
    let is_begun = awaited
        .pending
        .is_some_and(|it| Some(it) != awaited.expected);
    let kind = match awaited.object {
        Object::Nothing => 0,
        Object::Warp { purpose, .. } if !purpose.starts_with("the end") => 1,
        Object::Mbarrier { .. } if is_begun => 2,
        Object::Mbarrier { .. } | Object::Flag { .. } => 3,
        Object::Barrier { count, .. } if count != Some(0) => 4,
        Object::Barrier {
            barrier_id: BarrierId::Cluster,
            ..
        } => 5,
        Object::Barrier { .. } => 6,
        Object::Warp { .. } => 7,
    };
    (kind > 1, !awaited.due.is_empty(), kind)
}

/// The groups, each with the object at which it is due. Those that run come first, as the rest
/// may only wait for them.
fn order(graph: &WaitGraph, root: Option<usize>) -> Vec<(usize, Option<usize>)> {
    let all = 0..graph.groups.len();
    let runs = all
        .clone()
        .filter(|&it| graph.groups[it].object.is_none() && graph.status == Status::Runs);
    let at_root = root
        .into_iter()
        .flat_map(|it| graph.waiting_for(it).map(|it| it.0));
    let mut order: Vec<_> = runs.take(2).chain(at_root).map(|it| (it, None)).collect();
    let mut next = 0;
    while let Some(&(group, _)) = order.get(next) {
        let object = graph.groups[group].object;
        for &due in object.map_or(&[][..], |it| &graph.objects[it].due) {
            if order.iter().all(|it| it.0 != due) {
                order.push((due, object));
            }
        }
        next += 1;
    }
    let rest: Vec<_> = all
        .filter(|group| order.iter().all(|it| it.0 != *group))
        .collect();
    order.extend(rest.into_iter().map(|it| (it, None)));
    order
}

fn sentence(words: &Words, group: usize, due_at: Option<usize>, told: &[usize]) -> String {
    let graph = words.graph;
    let own = &graph.groups[group];
    let subject = words.subject(&own.threads);
    let last = told.last().and_then(|&it| graph.groups[it].object);
    let role = due_at.map_or(String::new(), |object| {
        let is_last = last == Some(object);
        let (verb, target) = match graph.objects[object].object {
            Object::Flag { is_lock: true, .. } => ("would release", "it"),
            Object::Flag { .. } => ("would set", "it"),
            Object::Mbarrier { .. } if is_last => (subject.verb("arrives", "arrive"), "there"),
            Object::Mbarrier { .. } => (subject.verb("arrives at", "arrive at"), "it"),
            Object::Warp { missing, .. } if own.threads.count() > missing.count_ones() => {
                ("include some who are missing", "there")
            }
            _ if is_last => (subject.verb("is missing", "are missing"), "there"),
            _ => (subject.verb("is missing at", "are missing at"), "it"),
        };
        let target = if is_last {
            target.to_owned()
        } else {
            words.name(object)
        };
        format!(", which {verb} {target},")
    });
    let is_new = |object: &usize| {
        told.iter()
            .all(|&it| graph.groups[it].object != Some(*object))
    };
    let clause = own.object.filter(is_new).and_then(|object| {
        let awaited = &graph.objects[object];
        let is_told = !awaited.due.is_empty() && awaited.due.iter().all(|it| told.contains(it));
        let by = words.subject_of(&awaited.due);
        Some(match awaited.object {
            Object::Mbarrier { .. } if is_told => format!("{} {}", by.0, by.verb("fills", "fill")),
            Object::Flag { .. } if is_told => {
                format!("{}, and which {} would set", state(awaited)?, by.0)
            }
            Object::Barrier { count: Some(0), .. } if is_told => format!("lacks {}", by.0),
            _ => state(awaited)?,
        })
    });
    let clause = clause.map_or(String::new(), |it| format!(", which {it}"));
    capital(&format!(
        "{}{role} {}{clause}.",
        subject.0,
        words.doing(own, &subject)
    ))
}
