//! Where in the program a call to the driver came from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::model::{Frame, SourceLine, is_library};
use crate::text::{file_name, shorten_name};

/// Python packages that call the driver for their users.
const FRAMEWORKS: [&str; 10] = [
    "torch",
    "triton",
    "cupy",
    "cupy_backends",
    "numba",
    "numba_cuda",
    "jax",
    "jaxlib",
    "cuda",
    "nvidia",
];

/// Native frames, then Python's, innermost first. Only native ones have a `library`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostStack {
    pub frames: Arc<[Frame]>,
    /// The first frame that is neither CUDA's nor a framework's.
    own: usize,
}

impl HostStack {
    pub fn new(mut frames: Vec<Frame>, python: &[Frame]) -> Self {
        if !python.is_empty() {
            let is_interpreters = |it: &Frame| {
                let name = library_name(it);
                name.starts_with("python") || name.starts_with("libpython")
            };
            frames.truncate(
                frames
                    .iter()
                    .position(is_interpreters)
                    .unwrap_or(usize::MAX),
            );
        }
        frames.extend_from_slice(python);
        let first = |is_wanted: &dyn Fn(&Frame) -> bool| {
            (0..frames.len()).find(|&at| is_wanted(&frames[at]) && !is_launch_stub(&frames, at))
        };
        let own = first(&|it| it.source.is_some() && is_users(it))
            .or_else(|| first(&|it| it.library.is_none() && it.source.is_some()))
            .or_else(|| first(&|it| it.function.is_some() && is_users(it)))
            .or_else(|| first(&|it| it.library.is_some() && is_users(it)));
        Self {
            own: own.unwrap_or(0),
            frames: frames.into(),
        }
    }

    /// From the user's own code outwards, up to `main`.
    pub fn users(&self) -> &[Frame] {
        let rest = &self.frames[self.own..];
        let last = rest
            .iter()
            .rposition(|it| it.source.is_some() && is_users(it));
        &rest[..last.map_or(rest.len(), |last| last + 1)]
    }

    /// The user's frames and the Python that they call, each with whether it is the user's.
    pub fn shown(&self) -> impl Iterator<Item = (&Frame, bool)> {
        let inner = self.frames[..self.own]
            .iter()
            .filter(|it| it.library.is_none() && it.source.is_some());
        inner.chain(self.users()).map(|it| (it, is_users(it)))
    }

    pub fn line(&self) -> Option<&SourceLine> {
        self.frames.get(self.own)?.source.as_ref()
    }

    /// The program's file, if it is for want of `-g` that there is no line.
    pub fn lacks_lines(&self) -> Option<String> {
        let frame = self.frames.get(self.own)?;
        (frame.source.is_none() && frame.library.is_some() && is_users(frame))
            .then(|| library_name(frame))
    }

    /// Whether PyTorch's allocator made the call.
    pub fn is_pytorchs(&self) -> bool {
        (self.frames.iter()).any(|it| library_name(it).starts_with("libc10_cuda"))
    }
}

/// "at bugs.cu:135", or without a line "in main of bugs".
impl fmt::Display for HostStack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.frames.get(self.own) {
            Some(Frame {
                source: Some(line), ..
            }) => write!(f, "at {line}"),
            Some(frame) if frame.library.is_some() => write!(f, "in {}", describe_frame(frame)),
            _ => f.write_str("at an unknown place"),
        }
    }
}

/// "main at bugs.cu:135", "main of bugs", "libcublas.so.13+0x1a2b".
pub fn describe_frame(frame: &Frame) -> String {
    match (frame.function.as_deref().map(shorten_name), &frame.source) {
        (Some(function), Some(line)) => format!("{function} at {line}"),
        (None, Some(line)) => line.to_string(),
        (Some(function), None) => format!("{function} of {}", library_name(frame)),
        (None, None) if frame.library.is_none() => "??".to_owned(),
        (None, None) => format!("{}+{:#x}", library_name(frame), frame.address),
    }
}

fn library_name(frame: &Frame) -> String {
    (frame.library.as_ref()).map_or(String::new(), |it| file_name(Path::new(it)))
}

fn is_frameworks(path: &str) -> bool {
    match path.rsplit_once("-packages/") {
        Some((_, inside)) => FRAMEWORKS.contains(&inside.split('/').next().unwrap_or(inside)),
        None => path.contains("/lib/python3") || path.starts_with("<frozen") || path == "__init__",
    }
}

fn is_users(frame: &Frame) -> bool {
    const LIBRARIES: [&str; 14] = [
        "libc.so",
        "libc-",
        "libpthread",
        "libstdc++",
        "libffi",
        "libpython",
        "libcuda",
        "libcublas",
        "libcudnn",
        "libcufft",
        "libcusolver",
        "libcusparse",
        "libcurand",
        "libnccl",
    ];
    const RUNTIME: [&str; 5] = [
        "libcudart_",
        "__cuda",
        "cudart::",
        "__device_stub_",
        "__wrapper__",
    ];
    let function = frame.function.as_deref().unwrap_or_default();
    let bare = function.strip_prefix("cudaError ").unwrap_or(function);
    let is_api = bare
        .strip_prefix("cuda")
        .is_some_and(|it| it.starts_with(char::is_uppercase));
    // A function with a line of the user's is the user's, whatever it is called.
    let is_runtimes =
        frame.source.is_none() && (is_api || RUNTIME.iter().any(|it| function.contains(it)));
    let is_in_header = |line: &SourceLine| {
        let path = line.file.to_string_lossy();
        is_library(line) || is_frameworks(&path) || path.ends_with("/cuda_runtime.h")
    };
    let library = library_name(frame);
    !(is_runtimes
        || function.contains("__device_stub_")
        || frame.source.as_ref().is_some_and(is_in_header)
        || frame.library.as_deref().is_some_and(is_frameworks)
        || LIBRARIES.iter().any(|it| library.starts_with(it)))
}

/// nvcc gives a kernel's name and line to the host function that launches it.
fn is_launch_stub(frames: &[Frame], at: usize) -> bool {
    let name = |at: usize| frames.get(at)?.function.as_deref();
    let stub = at
        .checked_sub(1)
        .and_then(name)
        .and_then(|it| it.split_once("__device_stub_"));
    let own = name(at)
        .map(crate::text::without_signature)
        .unwrap_or_default();
    let own = own
        .split('<')
        .next()
        .and_then(|it| it.rsplit([':', ' ']).next());
    stub.zip(own).is_some_and(|((_, kernel), own)| {
        let kernel = kernel.split(['(', '<']).next().unwrap_or(kernel);
        [own, &format!("_{own}")].contains(&kernel)
            || kernel.contains(&format!("{}{own}", own.len()))
    })
}
