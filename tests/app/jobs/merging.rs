//! The rules of the picture, on generated reports.

use std::sync::Arc;

use warpscope::testing::job::{Coverage, Numbering, Picture, RankReport, Reading};

use super::generated::{headline, rank, training};

const WAIT: &str = "main@a.c:9 > MPI_Barrier!libmpi.so.40";

fn ranks(looks: &[&str]) -> Vec<RankReport> {
    (0..)
        .zip(looks)
        .map(|(number, it)| rank(number, looks.len() as u32, it))
        .collect()
}

fn merge(reports: Vec<RankReport>, coverage: Coverage) -> Picture {
    Picture::merge(reports.into_iter().map(Arc::new).collect(), coverage)
}

#[track_caller]
fn check(reports: Vec<RankReport>, expected: &str) {
    assert_eq!(merge(reports, Coverage::WholeJob).headline, expected);
}

#[test]
fn a_thousand_ranks_read_as_one_sentence() {
    let picture = Picture::merge(training(1024), Coverage::WholeJob);
    assert_eq!(picture.headline, headline(1024));
    let branches = Vec::from_iter(picture.tree.iter().filter_map(|it| it.who.as_deref()));
    assert_eq!(
        branches,
        [
            "1,024 ranks: 0-1023",
            "rank 517 on node65",
            "1,023 ranks: 0-516, 518-1023"
        ]
    );
    let count = |filter| picture.matching(filter).iter().filter(|it| **it).count();
    assert_eq!(
        ["", "rank 517", "8-23", "NODE65 all_reduce", "nothing"].map(count),
        [1024, 1, 16, 7, 0]
    );
}

#[test]
fn where_a_rank_polls_inside_a_library_does_not_set_it_apart() {
    let inside = [
        &format!("{WAIT} > opal_progress!libopen-pal.so.40 > sched_yield!libc.so.6"),
        &format!("{WAIT} > progress!libsome_vendor.so"),
        WAIT,
    ];
    check(ranks(&inside), "3 ranks wait in `MPI_Barrier` at a.c:9");
    let linked_in = [
        "main@a.cu:4 > cudaMemcpy > libcudart_static_1",
        "main@a.cu:4 > cudaMemcpy > ?!libcuda.so.1",
    ];
    check(ranks(&linked_in), "2 ranks wait in `cudaMemcpy` at a.cu:4");
}

#[test]
fn a_loop_that_polls_is_one_place_and_work_beside_it_another() {
    let test = "main@a.c:5 > MPI_Test!libmpi.so.40";
    let looks = [
        test,
        &format!("main@a.c:4 | {test}"),
        test,
        "main@a.c:20 | main@a.c:21",
    ];
    check(
        ranks(&looks),
        "3 ranks wait in `MPI_Test` at a.c:5; rank 3 on node1 is in `main` in a.c",
    );
    let working = [
        "main@a.c:2 > solve@a.c:30",
        "main@a.c:2 > solve@a.c:31",
        WAIT,
    ];
    check(
        ranks(&working),
        "2 ranks are in `solve` in a.c; rank 2 on node1 waits in `MPI_Barrier` at a.c:9",
    );
}

#[test]
fn the_same_call_from_elsewhere_is_another_place() {
    let [usual, odd] =
        [3, 7].map(|line| format!("main@a.c:{line} > sync@a.c:20 > MPI_Barrier!libmpi.so.40"));
    let expected = "2 ranks wait in `MPI_Barrier` at a.c:20 (through `main` at a.c:3); \
                    rank 1 on node1 waits in `MPI_Barrier` at a.c:20 (through `main` at a.c:7)";
    check(ranks(&[&usual, &odd, &usual]), expected);
}

#[test]
fn an_installed_program_has_lines_too_and_a_stripped_one_has_callers() {
    let packages = "/env/lib/python3.12/site-packages";
    let served = format!(
        "main@{packages}/serve/run.py:8 > barrier@{packages}/torch/distributed/distributed_c10d.py:90"
    );
    check(
        ranks(&[&served]),
        "rank 0 on node1 waits in `barrier` at run.py:8",
    );
    check(
        ranks(&["main > solve > MPI_Wait!libmpi.so.40"]),
        "rank 0 on node1 waits in `MPI_Wait`, called from `solve`",
    );
}

#[test]
fn a_rank_that_has_launched_fewer_collectives_is_odd_wherever_it_stands() {
    let counted = |counts: [u64; 4]| {
        let mut reports = ranks(&[WAIT; 4]);
        reports
            .iter_mut()
            .zip(counts)
            .for_each(|(it, count)| it.collectives = Some(count));
        reports
    };
    let expected = "3 ranks wait in `MPI_Barrier` at a.c:9; \
                    rank 2 on node1 waits in `MPI_Barrier` at a.c:9, after 41 collectives where the rest have launched 42";
    check(counted([42, 42, 41, 42]), expected);
    check(
        counted([10, 20, 30, 40]),
        "4 ranks wait in `MPI_Barrier` at a.c:9",
    );
}

#[test]
fn only_a_rank_that_was_looked_for_can_be_missing() {
    let on_second_machine = |number: u32| {
        let mut report = rank(number, 8, WAIT);
        report.process.numberings[0].local_rank = Some(number - 4);
        report.process.numberings[0].local_size = Some(4);
        report
    };
    let missing = |coverage| {
        let picture = merge([4, 5, 7].map(on_second_machine).into(), coverage);
        Vec::from_iter(picture.members[3..].iter().map(|it| it.rank.unwrap()))
    };
    assert_eq!(missing(Coverage::WholeJob), [0, 1, 2, 3, 6]);
    assert_eq!(missing(Coverage::OneMachine), [6]);
    assert!(missing(Coverage::Some).is_empty());
}

#[test]
fn a_process_that_hides_its_number_counts_only_where_a_rank_is_absent() {
    let with_hidden = |size| {
        let mut reports = Vec::from_iter((0..3).map(|it| rank(it, size, WAIT)));
        reports[2].process.numberings.clear();
        reports[2].reading = Reading::Failed("It is closed.".to_owned());
        reports
    };
    let waiting = "2 ranks wait in `MPI_Barrier` at a.c:9";
    check(with_hidden(2), waiting);
    check(
        with_hidden(3),
        &format!("{waiting}; pid 4002 on node1 cannot be read"),
    );
}

#[test]
fn a_number_that_a_wrapper_gave_to_all_is_passed_over() {
    let mut reports = ranks(&[WAIT; 3]);
    for report in &mut reports {
        report.process.numberings[0].launcher = 1;
        report.process.numberings.insert(0, Numbering::alone(0));
    }
    let picture = merge(reports, Coverage::WholeJob);
    assert_eq!(
        (&*picture.groups[0].ranges, picture.notes.len()),
        ("0-2", 0)
    );
}

#[test]
fn scattered_ranks_are_counted_and_each_is_in_one_branch() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut path = || {
        Vec::from_iter(
            (0..random.usize(1..5)).map(|depth| format!("f{depth}@a.c:{}", random.u32(1..4))),
        )
        .join(" > ")
    };
    let picture = merge(
        (0..300).map(|it| rank(it, 300, &path())).collect(),
        Coverage::WholeJob,
    );
    assert!(
        picture.headline.ends_with("other places"),
        "{}",
        picture.headline
    );
    let mut leaves = Vec::from_iter(
        picture
            .tree
            .iter()
            .filter(|it| it.who.is_some())
            .filter_map(|it| it.group),
    );
    leaves.sort();
    assert_eq!(leaves, Vec::from_iter(0..picture.groups.len()));
    let sizes = Vec::from_iter(picture.groups.iter().map(|it| it.members.len()));
    assert_eq!(
        (sizes.iter().sum::<usize>(), sizes.iter().max()),
        (300, sizes.get(picture.usual.unwrap()))
    );
}
