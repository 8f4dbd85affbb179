//! Telling ranks from their launchers, wrapper scripts and helpers, which inherit their numbers.

use std::collections::{HashMap, HashSet};

use crate::model::{Numbering, RankProcess};

/// They start ranks, and are none.
const LAUNCHERS: &str = "srun slurmstepd mpirun mpiexec orterun orted prterun prte prted \
    mpiexec.hydra hydra_pmi_proxy ssh salloc warpscope";
/// One is a rank only if it runs nothing else.
const WRAPPERS: &str = "sh bash dash zsh ksh csh tcsh fish busybox env time timeout xargs sudo \
    flock uv nsys ncu starter starter-suid apptainer singularity";
const HELPERS: &str = "sleep tee cat tail grep sed awk gawk mawk less jq nvidia-smi";

pub struct Member {
    pub process: RankProcess,
    pub parent: u32,
    /// The file that it runs, which for a script is the interpreter.
    pub program: String,
    pub command: String,
    /// It has loaded MPI, NCCL or PyTorch.
    pub communicates: bool,
    /// Its environment cannot be read.
    pub is_closed: bool,
}

impl Member {
    fn is_one_of(&self, programs: &str) -> bool {
        programs.split(' ').any(|it| it == self.program)
    }

    fn is_helper(&self) -> bool {
        let pythons = ["multiprocessing.resource_tracker", "compile_worker"];
        self.is_one_of(HELPERS) || pythons.iter().any(|it| self.command.contains(it))
    }

    fn number(&self) -> Option<&Numbering> {
        self.process.numberings.first()
    }

    fn identity(&self) -> (Option<u32>, &[Numbering]) {
        (self.process.step, &self.process.numberings)
    }

    /// Whether a descendant belongs to another job than its own, which it has then started.
    fn has_launched(&self, descendant: &Self) -> bool {
        let job = |it: &Numbering| (it.size, it.local_rank.is_some());
        (self.number().zip(descendant.number())).is_some_and(|(own, its)| {
            its.launcher < own.launcher || (its.launcher == own.launcher && job(its) != job(own))
        })
    }
}

/// `launcher` is the process that the user has named.
pub fn choose(mut members: Vec<Member>, launcher: Option<u32>) -> Vec<RankProcess> {
    forget_inherited_numbers(&mut members, launcher);
    let by_pid: HashMap<_, _> = members.iter().map(|it| (it.process.pid, it)).collect();
    let ancestors = |member: &Member| {
        let parent = |pid| by_pid.get(&pid).copied();
        let all = std::iter::successors(parent(member.parent), |it| parent(it.parent));
        Vec::from_iter(all.take(members.len()))
    };
    let mut launchers = HashSet::new();
    for member in &members {
        let above = ancestors(member).into_iter();
        launchers.extend(
            above
                .filter(|it| it.has_launched(member))
                .map(Member::identity),
        );
    }
    let mut families = HashMap::<_, Vec<&Member>>::new();
    for member in &members {
        let is_named = Some(member.process.pid) == launcher && member.number().is_none();
        // It was started before its parent, a rank, gave itself a number.
        let is_stale = ancestors(member).iter().any(|above| {
            let numbers = above.number().zip(member.number());
            numbers.is_some_and(|(its, own)| its.launcher < own.launcher)
                && !launchers.contains(&above.identity())
                && !above.is_one_of(WRAPPERS)
                && !above.is_one_of(LAUNCHERS)
        });
        let launches = member.is_one_of(LAUNCHERS) || launchers.contains(&member.identity());
        if !is_named && !is_stale && !launches {
            families.entry(member.identity()).or_default().push(member);
        }
    }
    let has_numbers = families.keys().any(|(_, numbers)| !numbers.is_empty());
    let mut ranks = Vec::new();
    for ((_, numbers), mut family) in families {
        if numbers.is_empty() && has_numbers {
            // One that hides its number may be a rank all the same, unless a rank started it.
            let is_ranks =
                |it: &&Member| it.number().is_some() && !launchers.contains(&it.identity());
            family.retain(|it| it.is_closed && !ancestors(it).iter().any(is_ranks));
        }
        let mut best = best_of(family, &ancestors, numbers.is_empty());
        // Several GPU processes with one number were spawned by it, and number themselves.
        let is_spawned = best.len() > 1 && best.iter().all(|it| it.process.uses_gpu);
        if !numbers.is_empty() && !is_spawned {
            best.truncate(1);
        }
        ranks.extend(best.into_iter().map(|it| RankProcess {
            numberings: if is_spawned {
                Vec::new()
            } else {
                numbers.to_vec()
            },
            is_guess: numbers.is_empty() && !it.is_closed,
            ..it.process.clone()
        }));
    }
    ranks.sort_by_key(|it| (it.numberings.first().map(|it| it.rank), it.pid));
    ranks
}

/// A shell inside a job's step hands the step's number to all that it starts.
fn forget_inherited_numbers(members: &mut [Member], launcher: Option<u32>) {
    let named = members.iter().find(|it| Some(it.process.pid) == launcher);
    let Some(own) = named.map(|it| it.process.numberings.clone()) else {
        return;
    };
    let has_peers = |number: &&Numbering| {
        let mut all = members.iter().flat_map(|it| &it.process.numberings);
        all.any(|it| {
            (it.launcher, it.size) == (number.launcher, number.size) && it.rank != number.rank
        })
    };
    let inherited = Vec::from_iter(own.iter().filter(|it| !has_peers(it)));
    for member in members {
        (member.process.numberings).retain(|it| !inherited.contains(&it));
    }
}

/// The outermost of the likeliest processes: a rank's data loaders are its children.
fn best_of<'a>(
    mut family: Vec<&'a Member>,
    ancestors: &impl Fn(&Member) -> Vec<&'a Member>,
    may_be_many: bool,
) -> Vec<&'a Member> {
    let parents: HashSet<_> = family.iter().map(|it| it.parent).collect();
    let gpu_parents = family
        .iter()
        .filter(|it| it.process.uses_gpu)
        .flat_map(|it| ancestors(it));
    let gpu_parents: HashSet<_> = gpu_parents.map(|it| it.process.pid).collect();
    family.retain(|it| {
        let pid = &it.process.pid;
        let only_starts = gpu_parents.contains(pid) && !it.process.uses_gpu;
        !(only_starts || (it.is_one_of(WRAPPERS) && parents.contains(pid)))
    });
    let likelihood = |it: &Member| {
        let is_program = !it.is_helper() && !it.is_one_of(WRAPPERS);
        let signs = (!may_be_many).then_some((it.process.uses_gpu, it.communicates));
        (is_program, signs)
    };
    let best = family.iter().map(|it| likelihood(it)).max();
    family.retain(|it| Some(likelihood(it)) == best);
    let pids: HashSet<_> = family.iter().map(|it| it.process.pid).collect();
    family.retain(|it| {
        !ancestors(it)
            .iter()
            .any(|above| pids.contains(&above.process.pid))
    });
    family
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A process a line, indented under its parent. `t3/8` is rank 3 of 8 to torchrun, `m` is
    /// mpirun's and `s` Slurm's. `*` marks the ranks. With `named`, the first is the launcher.
    #[track_caller]
    fn check(tree: &str, named: bool) {
        let lines = Vec::from_iter(tree.lines().filter(|it| !it.trim().is_empty()));
        let depth = |at: usize| lines[at].len() - lines[at].trim_start().len();
        let number = |word: &str| {
            let (rank, size) = word[1..].split_once('/')?;
            Some(Numbering {
                launcher: "tms".find(&word[..1])? as u8,
                rank: rank.parse().ok()?,
                size: size.parse().ok(),
                local_rank: None,
                local_size: None,
            })
        };
        let member = |(at, line): (usize, &&str)| Member {
            process: RankProcess {
                pid: at as u32,
                numberings: line.split_whitespace().filter_map(number).collect(),
                uses_gpu: line.contains("+gpu"),
                ..RankProcess::default()
            },
            parent: (0..at).rfind(|&it| depth(it) < depth(at)).unwrap_or(99) as u32,
            program: line.split_whitespace().next().unwrap().to_owned(),
            command: (*line).to_owned(),
            communicates: line.contains("+mpi"),
            is_closed: line.contains("+closed"),
        };
        let ranks = choose(
            lines.iter().enumerate().map(member).collect(),
            named.then_some(0),
        );
        let mut found = Vec::from_iter(ranks.iter().map(|it| it.pid as usize));
        found.sort();
        let expected = (0..lines.len()).filter(|&at| lines[at].ends_with('*'));
        assert_eq!(found, Vec::from_iter(expected));
    }

    #[test]
    fn wrappers_and_helpers_share_a_ranks_number() {
        let tree = "
            bash
              monitor
              srun
            bash s0/3
              tee s0/3
              filter s0/3
              solver s0/3 +mpi *
                sh s0/3
            solver s1/3 *
              solver s1/3
            solver +closed *";
        check(tree, false);
    }

    #[test]
    fn the_innermost_launcher_counts() {
        let tree = "
            bash s0/2
              logger s0/2
              python s0/2 +mpi
                python t0/4 s0/2 +mpi *
                  python t0/4 s0/2 +mpi
                python t1/4 s0/2 +mpi *";
        check(tree, false);
        check("python t0/2\n python t0/16 *\n python t1/16 *", true);
        check("python t0/2 s0/2 *\n python s0/2", false);
    }

    #[test]
    fn a_first_rank_may_start_the_others() {
        check("python t0/3 *\n python t1/3 *\n python t2/3 *", true);
        check("bash t0/2\n app t0/2 *\n app t1/2 *", true);
    }

    #[test]
    fn processes_without_numbers_are_ranks_where_there_are_no_others() {
        check("bash s0/1\n app s0/1 *\n app s0/1 +gpu *\n tee s0/1", true);
        check(
            "python\n python multiprocessing.resource_tracker\n python *\n python *",
            true,
        );
        check(
            "python s0/1\n python s0/1 +gpu *\n  python s0/1 +gpu\n python s0/1 +gpu *",
            false,
        );
        check("bash\n sleep *\n cat *", true);
    }
}
