//! The interpreter beside the host's processor, on the same random C++.
//!
//! `WARPSCOPE_RETRACE_ROUNDS=N` runs N seeds in the place of one.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use warpscope::testing::retrace::{Dim3, GpuThread, Retracer};

use super::compiled::{Compiled, INPUT, OUTPUT};
use super::random;
use crate::support::{fixture, succeed, tool};

const ARCHITECTURES: [u32; 5] = [75, 80, 90, 100, 120];
/// As in random.h.
const THREADS: u32 = 64;
const BLOCKS: u32 = 2;
const OUTPUTS: u64 = 24;

#[test]
fn optimized_kernels_store_what_the_host_does() {
    compare("-O3", 0, 8);
}

#[test]
fn debug_kernels_store_what_the_host_does() {
    compare("-G", 1 << 32, 3);
}

fn compare(flag: &str, first_seed: u64, kernels: usize) {
    if ["nvcc", "nvdisasm", "c++"]
        .iter()
        .any(|name| tool(name).is_none())
    {
        return;
    }
    let rounds = std::env::var("WARPSCOPE_RETRACE_ROUNDS").map_or(1, |it| it.parse().unwrap());
    let mut failures = Vec::new();
    for seed in first_seed..first_seed + rounds {
        let folder = tempfile::tempdir().unwrap();
        let run = |program: &str, arguments: &str| {
            let mut command = Command::new(program);
            command.current_dir(&folder).args(arguments.split(' '));
            succeed(command.arg("-I").arg(fixture("programs/retrace")))
        };
        std::fs::write(
            folder.path().join("k.cu"),
            random::source(seed, kernels, 16),
        )
        .unwrap();
        run(
            "c++",
            "-x c++ -w -ffp-contract=off -fno-strict-aliasing -pthread k.cu -o host",
        );
        let printed = succeed(&mut Command::new(folder.path().join("host")));
        let numbers = |line: &str| {
            line.split_whitespace()
                .map(|it| it.parse().unwrap())
                .collect()
        };
        let lines: Vec<Vec<u32>> = printed.lines().map(numbers).collect();
        run(
            "nvcc",
            &format!("{flag} -w -fmad=false -arch=compute_75 -ptx k.cu"),
        );
        for architecture in ARCHITECTURES {
            run(
                "nvcc",
                &format!("{flag} -fmad=false -arch=sm_{architecture} -cubin k.ptx"),
            );
            let retracer = launch(&folder.path().join("k.cubin"), architecture, &lines[0]);
            for (kernel, expected) in (0..).zip(&lines[1..]) {
                let difference = difference(&retracer, kernel, expected);
                failures.extend(
                    difference.map(|it| format!("seed {seed}, sm_{architecture}, k{kernel}: {it}")),
                );
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn launch(cubin: &Path, architecture: u32, input: &[u32]) -> Retracer {
    let mut gpu = Compiled::load(cubin, architecture);
    gpu.input = input.iter().flat_map(|it| it.to_le_bytes()).collect();
    let arguments = [INPUT, OUTPUT, 1000, 77, 0x1234_5678_9abc];
    gpu.parameters = arguments.iter().flat_map(|it| it.to_le_bytes()).collect();
    (gpu.grid.x, gpu.block.x) = (BLOCKS, THREADS);
    Retracer::new(Arc::new(gpu))
}

/// A store that is unknown counts as one.
fn difference(retracer: &Retracer, kernel: u64, expected: &[u32]) -> Option<String> {
    assert_eq!(expected.len() as u64, u64::from(THREADS) * OUTPUTS);
    let block = Dim3::new(BLOCKS - 1, 0, 0);
    let stores = retracer.stores(kernel, block).unwrap();
    let first = OUTPUT + u64::from(block.x * THREADS) * OUTPUTS * 4;
    let stored = |word: u64| stores.get(&(first + 4 * word)).copied().flatten();
    let (word, expected) = (0..)
        .zip(expected)
        .find(|&(word, &it)| stored(word) != Some(it))?;
    let thread = GpuThread {
        kernel,
        block,
        thread: Dim3::new((word / OUTPUTS) as u32, 0, 0),
    };
    let history = retracer.history(thread, &AtomicBool::new(false)).unwrap();
    let steps = (0..history.len()).map(|step| history.step(step));
    let steps: Vec<_> = steps
        .map(|it| format!("{} {:x?}", it.instruction.text, it.writes))
        .collect();
    let log = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("retrace-{expected:x}.txt"));
    std::fs::write(&log, steps.join("\n")).unwrap();
    let (output, found) = (word % OUTPUTS, stored(word));
    Some(format!(
        "output {output} of {thread} is {found:x?}, not {expected:x}. Its steps: {}",
        log.display()
    ))
}
