//! The exceptions of a GPU: their codes in `cudadebugger.h`, and cuda-gdb's names for them.

/// With those that CUDA 13.1 calls reserved: driver 580 still raises 2. cuda-gdb's signals have
/// numbers of their own, and its `CUDA_EXCEPTION_15` is no exception of the GPU.
const EXCEPTIONS: [(u32, &str); 35] = [
    (1, "Lane Illegal Address"),
    (2, "Lane User Stack Overflow"),
    (3, "Device Hardware Stack Overflow"),
    (4, "Warp Illegal Instruction"),
    (5, "Warp Out of range Address"),
    (6, "Warp Misaligned Address"),
    (7, "Warp Invalid Address Space"),
    (8, "Warp Invalid PC"),
    (9, "Warp Hardware Stack Overflow"),
    (10, "Device Illegal Address"),
    (11, "Lane Misaligned Address"),
    (12, "Warp Assert"),
    (13, "Lane Syscall Error"),
    (14, "Warp Illegal Address"),
    (15, "Lane Nonmigratable System Atomic"),
    (16, "Lane Invalid System Atomic"),
    (17, "Cluster out of range address"),
    (18, "Cluster target block not present"),
    (19, "Warp Stack Canary"),
    (20, "Warp Tensor Memory Access Check"),
    (21, "Warp Tensor Memory Leak"),
    (22, "Warp Call Requires Newer Driver"),
    (23, "Warp Misaligned PC"),
    (24, "Warp PC Overflow"),
    (25, "Warp Misaligned Register"),
    (26, "Warp Illegal Instruction Encoding"),
    (27, "Warp Illegal Instruction Parameter"),
    (28, "Warp Out of Range Register"),
    (29, "Warp Illegal Constant Address Access"),
    (30, "Warp MMU Fault"),
    (31, "Warp Barrier Arrival Mismatch"),
    (32, "Warp Shared Memory Issue"),
    (33, "Warp API Stack Error"),
    (34, "Warp Block Not Present"),
    (35, "Warp User Stack Overflow"),
];

/// `None` for 0, which is no exception.
pub fn exception_name(code: u32) -> Option<String> {
    let known = EXCEPTIONS.iter().find(|(known, _)| *known == code);
    let unknown = || format!("Device Unknown Exception {code}");
    (code != 0).then(|| known.map_or_else(unknown, |(_, name)| (*name).to_owned()))
}
