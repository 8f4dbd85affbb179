//! Retraces the whole grid, on every core.

use std::num::NonZero;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashSet;

use super::machine::{Block, End, Plan, Touch, Word, mark};
use super::program::{PAGE, Program};
use crate::model::Dim3;

/// To find a thread whose warp has gone. Steps of all threads together.
pub const STEPS_TO_FIND: u64 = 1_000_000_000;
/// To count the others, once the culprit is known.
pub const STEPS_TO_COUNT: u64 = 20_000_000;
/// Fewer are not worth starting a thread for.
const STEPS_FOR_A_CORE: u64 = 100_000;
/// Of the first blocks with a fault.
const MOST_BLOCKS: usize = 4096;

#[derive(Debug, Default)]
pub struct Survey {
    /// How many threads were retraced, and how many of them make a bad access, or may.
    pub threads: u64,
    pub faulty: u64,
    pub undecided: u64,
    /// The ranks of the first blocks that have a faulty thread.
    pub blocks: Vec<u64>,
    /// The bad accesses with the lowest address and the highest, and their blocks' ranks.
    pub extremes: Option<[(Touch, u64); 2]>,
    pub has_good: bool,
    pub stored_pages: FxHashSet<u64>,
    /// Those of the words asked about that another block stores to.
    pub stored_words: Vec<Word>,
}

/// Words that one block has loaded.
pub struct Loaded {
    pub block: Dim3,
    pub words: FxHashSet<Word>,
}

impl Survey {
    fn widen(&mut self, found: (Touch, u64)) {
        let [low, high] = self.extremes.get_or_insert([found; 2]);
        *low = std::cmp::min_by_key(*low, found, |(it, block)| (it.address, *block));
        *high = std::cmp::max_by_key(*high, found, |(it, block)| (it.address, !*block));
    }

    fn merge(mut self, other: Self) -> Self {
        self.threads += other.threads;
        self.faulty += other.faulty;
        self.undecided += other.undecided;
        self.has_good |= other.has_good;
        self.blocks.extend(other.blocks);
        self.stored_pages.extend(other.stored_pages);
        self.stored_words.extend(other.stored_words);
        other
            .extremes
            .into_iter()
            .flatten()
            .for_each(|it| self.widen(it));
        self
    }

    fn add(&mut self, block: &mut Block, plan: &Plan, rank: u64, loaded: Option<&Loaded>) {
        let mut plan = Plan {
            block: Dim3::from_rank(rank, block.program.kernel.grid),
            ..plan.clone()
        };
        block.run(&plan);
        let rests_on_memory = |it: Touch| it.marks & mark::LOADED != 0;
        let is_sound = block.memory.spoiled.is_empty()
            || !block
                .threads
                .iter()
                .filter_map(|it| it.touches.bad)
                .any(rests_on_memory)
            || block.settle(&mut plan);
        let before = self.faulty;
        for thread in &block.threads {
            let touches = thread.touches;
            self.threads += 1;
            self.has_good |= touches.has_good;
            match touches
                .bad
                .filter(|it| is_sound && it.marks & mark::UNKNOWN == 0)
            {
                Some(touch) => {
                    self.faulty += 1;
                    [touch]
                        .into_iter()
                        .chain(touches.farthest)
                        .for_each(|it| self.widen((it, rank)));
                }
                None => {
                    let is_open = touches.has_unknown || touches.bad.or(touches.doubtful).is_some();
                    let has_ended = matches!(thread.end(), Some(End::Exited | End::Trapped));
                    self.undecided += u64::from(is_open || !has_ended);
                }
            }
        }
        if self.faulty > before && self.blocks.len() < MOST_BLOCKS {
            self.blocks.push(rank);
        }
        let loaded = loaded.filter(|it| it.block != plan.block);
        for (word, _) in block.memory.stores() {
            self.stored_pages.insert(word.address() / PAGE);
            if loaded.is_some_and(|it| it.words.contains(&word)) {
                self.stored_words.push(word);
            }
        }
    }
}

/// The blocks in their order, for as long as `budget` steps last.
pub fn search(program: &Program, plan: &Plan, budget: u64, loaded: Option<&Loaded>) -> Survey {
    let plan = &Plan {
        most_steps: budget.min(Plan::MOST_STEPS),
        only_alignment: plan.only_alignment,
        ends_at_fault: plan.ends_at_fault,
        ..Plan::new(plan.block, plan.watched, plan.cancelled)
    };
    let (mut first, mut block) = (Survey::default(), Block::new(program));
    first.add(&mut block, plan, 0, loaded);
    let steps = block.steps.max(1);
    let end = program.kernel.grid.volume().min(budget / steps).max(1);
    let (next, spent) = (AtomicU64::new(1), AtomicU64::new(steps));
    let work = |mut block: Block, mut survey: Survey| {
        // Later blocks can take more steps than the first.
        while spent.load(Ordering::Relaxed) < 2 * budget
            && !plan.cancelled.load(Ordering::Relaxed)
            && let rank = next.fetch_add(1, Ordering::Relaxed)
            && rank < end
        {
            survey.add(&mut block, plan, rank, loaded);
            spent.fetch_add(block.steps, Ordering::Relaxed);
        }
        survey
    };
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get) as u64;
    let helpers = (cores - 1).min(end * steps / STEPS_FOR_A_CORE).min(end - 1);
    let mut survey = std::thread::scope(|scope| {
        let help = || work(Block::new(program), Survey::default());
        let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(help)).collect();
        let own = work(block, first);
        let others = helpers.into_iter().filter_map(|helper| helper.join().ok());
        others.fold(own, Survey::merge)
    });
    survey.blocks.sort_unstable();
    survey.blocks.truncate(MOST_BLOCKS);
    survey
}
