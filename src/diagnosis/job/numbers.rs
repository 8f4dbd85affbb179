//! Which number each rank has, and which numbers nobody has.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::model::{Numbering, RankProcess};

/// A size beyond this is a variable that means something else.
const MOST_RANKS: u32 = 1 << 18;

/// Which of a job's ranks have been looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    WholeJob,
    OneMachine,
    /// As in a folder of dumps, or while a node has not answered.
    Some,
}

pub struct Numbers {
    pub ranks: Vec<Option<u32>>,
    /// With `None` for a rank whose number cannot be told.
    pub missing: Vec<Option<u32>>,
    /// How many of the job's ranks were not seen, and are not known to be missing.
    pub elsewhere: usize,
    pub has_repeats: bool,
}

pub fn numbers(processes: &[&RankProcess], coverage: Coverage) -> Numbers {
    let chosen = choose(processes);
    let mut worlds = BTreeMap::<_, Vec<Numbering>>::new();
    for &number in chosen.iter().flatten() {
        worlds
            .entry((number.launcher, number.size))
            .or_default()
            .push(number);
    }
    let ranks = Vec::from_iter(chosen.iter().map(|it| it.map(|it| it.rank)));
    let distinct = HashSet::<_>::from_iter(ranks.iter().flatten()).len();
    // A process that hides its number can be any of the absent ones.
    let has_unknown = ranks.contains(&None);
    let (mut missing, mut elsewhere) = (Vec::new(), 0);
    for ((_, size), world) in worlds {
        let Some(size) = size.filter(|it| *it <= MOST_RANKS && !has_unknown) else {
            continue;
        };
        let absent = absent(size, world.iter().map(|it| it.rank));
        let here = match (coverage, world[0].local_size) {
            (Coverage::Some, _) => Vec::new(),
            (Coverage::OneMachine, Some(local)) if local < size => absent_here(local, &world),
            _ => absent.iter().copied().map(Some).collect(),
        };
        elsewhere += absent.len().saturating_sub(here.len());
        missing.extend(here);
    }
    Numbers {
        has_repeats: distinct < ranks.iter().flatten().count(),
        ranks,
        missing,
        elsewhere,
    }
}

/// The innermost launcher's, unless a wrapper has given one such number to several processes and
/// another launcher tells all of them apart.
fn choose(processes: &[&RankProcess]) -> Vec<Option<Numbering>> {
    let innermost = Vec::from_iter(processes.iter().map(|it| it.numberings.first().copied()));
    let of = |launcher: u8| {
        let own = |it: &&RankProcess| {
            it.numberings
                .iter()
                .find(|it| it.launcher == launcher)
                .copied()
        };
        Vec::from_iter(processes.iter().map(own))
    };
    let distinct = |all: &[Option<Numbering>]| {
        HashSet::<_>::from_iter(all.iter().flatten().map(|it| it.rank)).len()
    };
    let count = innermost.iter().flatten().count();
    if distinct(&innermost) == count {
        return innermost;
    }
    let launchers = BTreeSet::from_iter(
        processes
            .iter()
            .flat_map(|it| &it.numberings)
            .map(|it| it.launcher),
    );
    launchers
        .into_iter()
        .map(of)
        .find(|it| distinct(it) == count)
        .unwrap_or(innermost)
}

fn absent(size: u32, present: impl Iterator<Item = u32>) -> Vec<u32> {
    let present = HashSet::<_>::from_iter(present);
    (0..size).filter(|it| !present.contains(it)).collect()
}

/// Their numbers follow from the local ones where the machine has a block of the job's.
fn absent_here(local_size: u32, world: &[Numbering]) -> Vec<Option<u32>> {
    let first = |it: &Numbering| it.rank.checked_sub(it.local_rank?);
    let is_block = world.len() > 1 && world.iter().all(|it| first(it) == first(&world[0]));
    if world.iter().any(|it| it.local_rank.is_none()) {
        return Vec::new();
    }
    let absent = absent(local_size, world.iter().filter_map(|it| it.local_rank));
    let number = |local| first(&world[0]).filter(|_| is_block)?.checked_add(local);
    absent.into_iter().map(number).collect()
}
