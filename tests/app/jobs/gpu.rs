//! Ranks on a real GPU, under mpirun.

use std::process::Command;

use serde_json::json;

use super::held_back::HeldBack;
use super::{check_lines, host_name, text, triage};
use crate::support::{cuda_gdb, fixture, marked, succeed, tool};

#[test]
#[ignore = "needs a GPU"]
fn the_rank_whose_kernel_is_stalled_is_named_with_its_wait() {
    let (Some(debugger), Some(wrapper), Some(_)) = (cuda_gdb(), tool("mpicc"), tool("mpirun"))
    else {
        return;
    };
    let mut job = HeldBack::of(4, 2, |folder| {
        let (program, mut nvcc) = (folder.join("held_back"), Command::new("nvcc"));
        for (question, flag) in [("--showme:incdirs", "-I"), ("--showme:libdirs", "-L")] {
            let folders = succeed(Command::new(&wrapper).arg(question));
            nvcc.args(folders.split_whitespace().map(|it| format!("{flag}{it}")));
        }
        nvcc.args([
            "-g",
            "-lineinfo",
            "-arch=native",
            "-DOMPI_SKIP_MPICXX",
            "-lmpi",
            "-o",
        ]);
        succeed(nvcc.arg(&program).arg(fixture("programs/held_back.cu")));
        program.display().to_string()
    });
    let (launcher, _) = (job.mpirun(), job.pids());
    let command = || {
        triage(&[
            "--launcher",
            &launcher,
            "--debugger",
            debugger.to_str().unwrap(),
        ])
    };
    let said = text(&command().output().unwrap());
    println!("{said}");
    let [waiting, held, spinning] =
        ["waiting", "held", "spinning"].map(|it| marked("held_back.cu", it));
    let start = format!(
        "3 ranks wait in `MPI_Allreduce` at {waiting}; rank 2 on {} waits in `cudaDeviceSynchronize` at {held} (GPU: ",
        host_name()
    );
    let headline = said.lines().next().unwrap();
    assert!(
        headline.starts_with(&start) && headline.contains(&format!("contribute at {spinning}"))
    );
    let line = |rank| json!({"rank": rank, "odd": rank == 2, "kernel": (rank == 2).then_some("contribute"), "notes": []});
    let lines = check_lines(&mut command(), (0..4).map(line));
    lines.iter().for_each(|it| println!("{it}"));
    assert_eq!(lines[2]["hang"]["waits"][0]["kind"], "flag");
    job.release();
}
