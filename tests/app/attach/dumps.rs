//! The focused kernel's occupancy, from core dumps: no GPU is needed to know it.

use super::screenshots;
use crate::support::{Window, cuda_gdb, fixture};
use crate::window;

#[test]
fn occupancy_names_what_limits_it() {
    // cuobjdump -res-usage says of this kernel: REG:34 SHARED:9216.
    let mut window = window![fixture("dumps/tiled.nvcudmp.xz")];
    window.wait_at("tiled.cu:32");
    window.panel("Devices");
    if crate::support::IS_THROUGH_CUDA_GDB.get() && window.shows("cuda-gdb 12.4") {
        window.wait_for("Occupancy at most");
        return window.wait_for_exactly("registers = the debugger does not show it");
    }
    window.wait_for("Occupancy 50%, limited by registers");
    for line in [
        "block size = (32,32,1): 1,024 threads of at most 1,024, within (1024,1024,64)",
        "occupancy = 1 block on each SM: 32 of its 64 warps",
        "registers = 40 allocated a thread: room for 1 block",
        "shared memory = 9 KiB a block, of 228 KiB: room for 25 blocks",
    ] {
        window.wait_for_exactly(line);
    }
    screenshots(&mut window, "devices-kernel");
}

#[test]
fn cuda_gdb_gives_only_a_bound_for_a_dump_without_memory() {
    let Some(debugger) = cuda_gdb() else { return };
    let mut window = Window::through(&debugger, fixture("dumps/torch-lightweight.nvcudmp.xz"));
    window.wait_for("Core dump");
    window.panel("Devices");
    window.wait_for("Occupancy at most");
    window.wait_for_exactly("shared memory = the debugger does not show it");
}

#[test]
fn the_table_of_ranks_says_where_a_kernel_stands() {
    let mut window = window![fixture("dumps/hang.nvcudmp.xz")];
    window.wait_for("Core dump");
    window.panel("Ranks");
    window.wait_for("handshake: 95 at faults.cu:27 (barrier), 1 at faults.cu:26");
}

crate::also_through_cuda_gdb!(occupancy_names_what_limits_it,);
