//! Seeded random actions on attached processes, many before the last has finished. Each process
//! gets the same input and signals as a twin that no debugger touches, and must end up like it.
//!
//! `WARPSCOPE_WALK=ACTIONS[,SEED]` makes it longer.

use std::time::Duration;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::support::cuda_gdb;
use crate::walk::length_and_seed;

const WATCHES: [&str; 6] = [
    "steps",
    "twice(3)",
    "forever()",
    "steps++",
    "NEXT_STEP",
    "crash()",
];
const LINES: [&str; 10] = [
    "watch steps",
    "break twice",
    "print twice(2)",
    "print crash()",
    "continue",
    "interrupt",
    "next",
    "thread 2",
    "thread apply all bt",
    "delete",
];

fn random(seed: u64) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4))
}

/// One attach, `length - 2` actions, and a detach or a SIGKILL.
fn visit(pid: &str, length: usize, mut random: TestRng) {
    let mut engine = begin_attach(pid.parse().unwrap(), &[]).unwrap();
    // Now and then it ends in the middle of the attach.
    if length > 2 {
        engine.stop();
    }
    for _ in 2..length {
        let watch = WATCHES[random.random_range(0..WATCHES.len())];
        match random.random_range(0..100) {
            0..22 => engine.send(SessionAction::Resume(Motion::Continue)),
            22..28 => engine.send(SessionAction::Resume(Motion::Over)),
            28..52 => engine.send(SessionAction::Pause),
            52..64 => {
                let marker = ["step", "twice", "never"][random.random_range(0..3)];
                engine.send(Edit::ToggleBreakpoint(line("job.c", marker)));
            }
            64..74 => drop(engine.session().evaluate(watch)),
            74..80 if !watch.contains("STEP") && !watch.contains("++") => {
                engine.send(SessionAction::RunOnce(watch.into()));
            }
            _ => engine.send(SessionAction::Console(
                LINES[random.random_range(0..LINES.len())].into(),
            )),
        }
        let rest = [0, 0, 2, 20, 150][random.random_range(0..5)];
        engine
            .engine
            .wait(Duration::from_millis(rest), |_| None::<()>);
    }
    engine
        .engine
        .wait(Duration::from_millis(random.random_range(0..300)), |_| {
            None::<()>
        });
    match random.random_bool(0.4) {
        true => die(),
        // Before its debugger has started there is nothing to detach from.
        false if engine.session().info().is_none() => drop(engine),
        false => detach(&mut engine),
    }
}

/// Real-time signals, since those are counted even while the process stands still.
fn feed(job: &mut Running, turn: usize) {
    match turn % 4 {
        0 => job.step(),
        other => signal(job, 33 + other as i32),
    }
}

fn signal_state(job: &Running) -> Vec<[u64; 5]> {
    let threads = threads(job).into_iter();
    threads
        .map(|it| [it.sigblk, it.sigpnd, it.shdpnd, it.sigign, it.sigcgt])
        .collect()
}

#[test]
fn output_signals_and_code_equal_those_of_an_undisturbed_run() {
    if let Some(orders) = orders() {
        let [pid, length, seed] = orders.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{orders}")
        };
        return visit(pid, length.parse().unwrap(), random(seed.parse().unwrap()));
    }
    let Some(_) = cuda_gdb() else { return };
    let (length, seed) = length_and_seed().unwrap_or((90, 1));
    let (folder, program) = build_job();
    let mut random = random(seed.into());
    let (mut visits, mut kills) = (0, 0);
    for mode in ["wait", "signalfd", "block"] {
        let [mut job, mut twin] = [(); 2].map(|()| start_job(&program, mode));
        for each in [&job, &twin] {
            signal(each, 2);
        }
        let (mut left, mut turn) = (length.div_ceil(3), 0);
        while left > 0 {
            let actions = random.random_range(2..24);
            let orders = format!("{} {actions} {}", job.pid(), random.random::<u32>());
            left = left.saturating_sub(actions);
            let name = std::thread::current().name().unwrap().to_owned();
            std::thread::scope(|scope| {
                let visit = std::thread::Builder::new().name(name);
                let visit = visit
                    .spawn_scoped(scope, || in_own_process(&orders, folder.path()))
                    .unwrap();
                while !visit.is_finished() {
                    turn += 1;
                    feed(&mut job, turn);
                    feed(&mut twin, turn);
                    std::thread::sleep(Duration::from_millis(70));
                }
                kills += usize::from(visit.join().unwrap());
            });
            visits += 1;
            // An attach that was on its way when Warpscope died may be yet to come.
            wait_until("its debugger has ended", || !has_debugger(&job));
            wait_until_idle(&job);
            wait_until_idle(&twin);
            assert_eq!(signal_state(&job), signal_state(&twin), "{mode} {orders}");
            assert!(code(&job) == code(&twin), "{mode} {orders}");
        }
        // A debugger's own unseen stops can break a wait: see docs/attach.md.
        let [job, twin] = [job, twin].map(Running::finish);
        assert_eq!(job.lines().next(), twin.lines().next(), "{mode}");
    }
    println!("{length} actions in {visits} attaches, {kills} of them ended by SIGKILL");
}

/// The guard has the pid among its arguments, and outlives the debugger.
fn has_debugger(job: &Running) -> bool {
    let wanted = ["guard".to_owned(), job.pid().to_string()];
    let mut processes = procfs::process::all_processes().unwrap().flatten();
    processes.any(|it| {
        it.cmdline()
            .is_ok_and(|line| line.windows(2).any(|pair| pair == wanted))
    })
}
