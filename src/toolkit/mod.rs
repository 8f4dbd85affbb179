//! What a machine has of CUDA: toolkits, GPUs, and the processes that use them.
//!
//! Everything here blocks. What takes a `Host` works on a remote one where Warpscope is not installed.

mod child;
mod doctor;
mod dump_request;
mod memory;
mod nvml;
mod probe;
mod processes;
pub mod ranks;
mod rights;
mod script;
pub mod slurm;
pub mod stacks;
mod toolkits;

pub use child::die_with_parent;
pub use doctor::examine;
pub use dump_request::DumpRequest;
pub use memory::spare_memory;
pub use nvml::print_gpu_use;
pub use probe::{PROBE_LIMIT, print_devices, probe_devices};
pub use processes::list_processes;
pub use rights::{explain_refusal, prepare_attach};
pub use toolkits::{find_debugger, find_tool, has_gpu};

#[cfg(test)]
fn build_fake_driver(library: &std::path::Path) {
    let mut cc = std::process::Command::new("cc");
    cc.args([
        "-shared",
        "-fPIC",
        "tests/fixtures/programs/fake_cuda.c",
        "-o",
    ]);
    assert!(cc.arg(library).status().unwrap().success());
}
