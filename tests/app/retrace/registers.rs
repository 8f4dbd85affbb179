//! The interpreter beside a GPU: random kernels that a trap stops, register by register.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use warpscope::testing::retrace::{GpuSource, Retracer, WARP_SIZE, open_dump};

use super::dumping::{Folder, dump, each, each_on_gpu, limited};
use super::random;
use crate::support::{fixture, succeed};

const PROGRAMS: u64 = 18;
/// They run side by side, so one dump has them all.
const KERNELS: usize = 32;

#[derive(Default)]
pub struct Tally {
    pub kernels: u64,
    pub equal: u64,
    pub differences: Vec<String>,
}

pub fn make_dumps() -> Folder {
    let folder = Folder::new("random");
    let file = |seed: &u64| folder.path.join(format!("{seed}.txt"));
    let seeds: Vec<_> = (0..PROGRAMS).filter(|seed| !file(seed).exists()).collect();
    let build = tempfile::tempdir().unwrap();
    let programs = each(&seeds, |seed| {
        let program = build.path().join(seed.to_string());
        let source = program.with_extension("cu");
        std::fs::write(&source, random::source(1000 + seed, KERNELS, 16)).unwrap();
        let mut nvcc = Command::new("nvcc");
        nvcc.args([
            if seed % 4 == 3 { "-G" } else { "-O3" },
            "-w",
            "-arch=native",
        ]);
        nvcc.arg(format!("-DSTAYS={KERNELS}"))
            .arg("-I")
            .arg(fixture("programs/retrace"));
        succeed(nvcc.arg(source).arg("-o").arg(&program));
        (program, file(seed))
    });
    each_on_gpu(&programs, |(program, file)| {
        let mut command = limited(&[program.to_str().unwrap()]);
        command
            .env("CUDA_MODULE_LOADING", "EAGER")
            .env("CUDA_DEVICE_MAX_CONNECTIONS", "32");
        std::fs::write(file, dump(&mut command, &file.with_extension("nvcudmp"))).unwrap();
    });
    folder
}

/// Every register that the retrace knows, in the last block of each kernel.
pub fn compare(file: &Path) -> Tally {
    let gpu: Arc<dyn GpuSource> = open_dump(file).unwrap();
    let (state, retracer) = (gpu.state().unwrap(), Retracer::new(gpu.clone()));
    let mut tally = Tally::default();
    for block in state.blocks().filter(|warps| warps[0].id.block.x == 1) {
        let id = block[0].id;
        let threads = retracer.registers_at_stop(id.kernel, id.block).unwrap();
        tally.kernels += u64::from(threads.keys().filter(|&&rank| rank < 64).count() == 64);
        for warp in block.iter().filter(|warp| warp.id.index < 2) {
            let real = gpu.registers(warp.id).unwrap();
            for (lane, own) in &real.lanes {
                let rank = warp.id.index * WARP_SIZE + lane;
                for (name, retraced) in threads.get(&rank).into_iter().flatten() {
                    let (file, number) = name.split_at(name.find(char::is_numeric).unwrap());
                    let number: usize = number.parse().unwrap();
                    let real = match file {
                        "R" => own.general[number],
                        "P" => own.predicates[number].into(),
                        "UR" => real.uniform[number],
                        _ => real.uniform_predicates[number].into(),
                    };
                    match real == *retraced {
                        true => tally.equal += 1,
                        false => tally.differences.push(format!(
                            "kernel {} thread {rank}: {name} is {real:#x}, not {retraced:#x}",
                            id.kernel
                        )),
                    }
                }
            }
        }
    }
    tally
}

pub fn check_on_gpu() {
    let folder = make_dumps();
    let files = folder.files("nvcudmp");
    let tallies = each(&files, |file| compare(file));
    let sum = |of: fn(&Tally) -> u64| tallies.iter().map(of).sum::<u64>();
    let (kernels, different) = (sum(|it| it.kernels), sum(|it| it.differences.len() as u64));
    for (file, tally) in files.iter().zip(&tallies) {
        tally
            .differences
            .iter()
            .take(3)
            .for_each(|it| println!("{}: {it}", file.display()));
    }
    println!(
        "{kernels} kernels: {} registers are equal, {different} differ",
        sum(|it| it.equal)
    );
    assert!(kernels >= 500 && different == 0);
}
