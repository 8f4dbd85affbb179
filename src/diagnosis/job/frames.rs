//! Whose code a frame is: the user's, or that of a library which the user has called.

use crate::model::{FrameCode, HostFrame, is_library};
use crate::text::{file_name, shorten_name};

/// By the start of their file's name. Where a rank is inside them tells nothing about the job.
const RUNTIMES: &str = "libc. libc- libm. libm- libmvec libpthread librt libdl ld-linux linux-vdso \
    libstdc++ libc++ libgcc libgfortran libgomp libomp libiomp libffi libuv. libevent libpython \
    libmpi libopen-pal libopen-rte libpmi mca_ libucp libucs libuct libucc libhcoll libfabric \
    libibverbs libmlx libnccl libnvshmem libnvidia libcuda libcublas libcudnn libcufft libcurand \
    libcusolver libcusparse libtorch libc10 libgloo libmkl libopenblas libblas liblapack libwarpscope";
/// Each is followed by a capital letter.
const CUDA_PREFIXES: [&str; 5] = ["cuda", "cu", "cublas", "nccl", "pnccl"];
const MPI_PREFIXES: [&str; 6] = ["mpi_", "pmpi_", "ompi_", "shmem_", "nvshmem_", "nvshmemx_"];
/// Calls of those that wait for nobody.
const LOCAL_CALLS: [&str; 5] = ["wtime", "comm_rank", "comm_size", "mpi_file_", "getdevice"];

fn path_of(frame: &HostFrame) -> &str {
    (frame.source.as_ref())
        .and_then(|it| it.file.to_str())
        .unwrap_or_default()
}

fn name_of(frame: &HostFrame) -> &str {
    frame.function.as_deref().unwrap_or_default()
}

pub fn is_python(frame: &HostFrame) -> bool {
    frame.code == FrameCode::Python
}

pub fn is_runtime(frame: &HostFrame) -> bool {
    match &frame.code {
        FrameCode::Python => false,
        FrameCode::Other => true,
        FrameCode::Library(name, _) if RUNTIMES.split(' ').any(|it| name.starts_with(it)) => true,
        _ => frame.source.as_ref().is_some_and(is_library),
    }
}

/// A call into MPI, NCCL or CUDA, which can also be linked into the program itself.
pub fn is_entry(frame: &HostFrame) -> bool {
    let name = name_of(frame);
    let is_cuda = CUDA_PREFIXES.iter().any(|prefix| {
        (name.strip_prefix(prefix)).is_some_and(|rest| rest.starts_with(char::is_uppercase))
    });
    let is_mpi = (MPI_PREFIXES.iter()).any(|prefix| {
        name.get(..prefix.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(prefix))
    });
    let is_reserved = name.starts_with("MPI_") || name.starts_with("PMPI_");
    let may_be = || is_reserved || frame.source.is_none() || is_runtime(frame);
    (is_cuda || is_mpi) && !is_python(frame) && may_be()
}

/// Whether it waits for other ranks or for a GPU.
pub fn is_wait(frame: &HostFrame) -> bool {
    if is_python(frame) {
        let files = [
            "torch/distributed/distributed_c10d.py",
            "torch/cuda/__init__.py",
        ];
        let is_torchs = |at: usize| path_of(frame).ends_with(files[at]) && !is_plumbing(frame);
        return is_torchs(0) || (is_torchs(1) && name_of(frame) == "synchronize");
    }
    let name = name_of(frame).to_lowercase();
    (is_entry(frame) && !LOCAL_CALLS.iter().any(|it| name.contains(it)))
        || name.starts_with("c10d::")
}

/// A decorator, a private helper or a binding: not what the user has called.
pub fn is_plumbing(frame: &HostFrame) -> bool {
    let name = name_of(frame);
    match is_python(frame) {
        true => {
            name.contains('<')
                || name
                    .rsplit('.')
                    .next()
                    .is_some_and(|it| it.starts_with('_'))
        }
        false => name.is_empty() || name.contains("pybind11") || name.starts_with("__pyx_"),
    }
}

/// How likely the user is to know its line: 2 in their own code, 1 in a package that they run.
pub fn familiarity(frame: &HostFrame) -> u8 {
    let path = path_of(frame);
    if path.is_empty() || is_runtime(frame) || is_entry(frame) {
        return 0;
    }
    if !is_python(frame) {
        return 2;
    }
    let is_launch_script = path.contains("/bin/") && !path.ends_with(".py");
    match path.split_once("-packages/") {
        Some((_, inside)) => u8::from(
            !["torch/", "mpi4py/", "triton/"]
                .iter()
                .any(|it| inside.starts_with(it)),
        ),
        None if path.contains("/lib/python3") || path.contains("/lib64/python3") => 0,
        None if path.starts_with("<frozen") || is_launch_script => 0,
        None => 2,
    }
}

/// Its function, else its file and its address there.
pub fn function_label(frame: &HostFrame) -> String {
    match (&frame.function, &frame.code) {
        (Some(name), FrameCode::Python) => name.clone(),
        (Some(name), _) => shorten_name(name),
        (None, FrameCode::Library(name, 0)) => name.clone(),
        (None, FrameCode::Library(name, offset)) => format!("{name}+{offset:#x}"),
        (None, FrameCode::Program(offset @ 1..)) => format!("program+{offset:#x}"),
        (None, _) => "code without symbols".to_owned(),
    }
}

pub fn frame_label(frame: &HostFrame) -> String {
    function_label(frame) + &line_label(frame)
}

/// " at train.py:88". Line 0 stands for several.
pub fn line_label(frame: &HostFrame) -> String {
    match &frame.source {
        Some(source) if source.line == 0 => format!(" in {}", file_name(&source.file)),
        Some(source) => format!(" at {source}"),
        None => String::new(),
    }
}
