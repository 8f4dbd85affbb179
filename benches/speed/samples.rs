//! The programs and dumps that are measured, each made when it is first needed.

use std::cell::OnceCell;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempDir;

use crate::support::{build, build_with, fixture};

/// The matrices' side. It fills any GPU with blocks of 1,024 threads.
pub const SIDE: usize = 2048;

pub struct Samples {
    folder: TempDir,
    tiled: OnceCell<Result<PathBuf, String>>,
    full_dump: OnceCell<Result<PathBuf, String>>,
}

impl Samples {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            tiled: OnceCell::new(),
            full_dump: OnceCell::new(),
        }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// For `XDG_CACHE_HOME`, so that the user's own cache neither helps nor grows.
    pub fn cache(&self) -> PathBuf {
        self.folder().join("cache")
    }

    /// Forgets the code that earlier rounds disassembled.
    pub fn empty_cache(&self) {
        std::fs::remove_dir_all(self.cache()).ok();
    }

    pub fn debugger(&self) -> Result<PathBuf, String> {
        let named = std::env::var_os("WARPSCOPE_DEBUGGER").unwrap_or("cuda-gdb".into());
        which::which(named)
            .map_err(|_| "it needs cuda-gdb, on PATH or in WARPSCOPE_DEBUGGER".into())
    }

    /// `tiled.cu`, where it can run.
    pub fn tiled(&self) -> Result<PathBuf, String> {
        let make = || has_gpu().map(|()| build("tiled.cu", self.folder()));
        self.tiled.get_or_init(make).clone()
    }

    pub fn divergent(&self) -> Result<PathBuf, String> {
        has_gpu().map(|()| build("divergent.cu", self.folder()))
    }

    /// `tiled.cu` at a trap, with the GPU full of its threads.
    pub fn full_dump(&self) -> Result<PathBuf, String> {
        let make = || {
            if let Some(path) = std::env::var_os("WARPSCOPE_FULL_DUMP") {
                return Ok(self.unpacked(Path::new(&path)));
            }
            has_gpu().map_err(|lack| format!("{lack}, or a dump in WARPSCOPE_FULL_DUMP"))?;
            let folder = self.folder().join("trap");
            std::fs::create_dir(&folder).unwrap();
            let program = build_with(
                "tiled.cu",
                &folder,
                &["-g", "-G", "-arch=native", "-DTRAP=1"],
            );
            let dump = folder.join("full.nvcudmp");
            let mut run = Command::new(program);
            run.arg(SIDE.to_string()).env("CUDA_COREDUMP_FILE", &dump);
            let output = run.env("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1").output();
            assert!(dump.exists(), "no dump was written: {output:?}");
            Ok(dump)
        };
        self.full_dump.get_or_init(make).clone()
    }

    pub fn small_dump(&self, name: &str) -> PathBuf {
        self.unpacked(&fixture(&format!("dumps/{name}.nvcudmp.xz")))
    }

    /// Bare cuda-gdb reads no compressed dump.
    fn unpacked(&self, dump: &Path) -> PathBuf {
        let file = File::open(dump).unwrap_or_else(|error| panic!("{}: {error}", dump.display()));
        if dump.extension().is_none_or(|it| it != "xz") {
            return dump.canonicalize().unwrap();
        }
        let plain = self.folder().join(dump.file_stem().unwrap());
        let mut packed = lzma_rust2::XzReader::new(BufReader::new(file), true);
        std::io::copy(&mut packed, &mut File::create(&plain).unwrap()).unwrap();
        plain
    }
}

pub fn has_gpu() -> Result<(), String> {
    let listed = Command::new("nvidia-smi").arg("-L").output();
    let has_gpu = listed.is_ok_and(|it| it.stdout.starts_with(b"GPU"));
    match has_gpu && which::which("nvcc").is_ok() {
        true => Ok(()),
        false => Err("it needs a GPU and nvcc".into()),
    }
}

/// With `WARPSCOPE_RECORDINGS` naming a folder, each conversation is saved there, to profile by.
pub fn recording() -> Option<PathBuf> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let folder = PathBuf::from(std::env::var_os("WARPSCOPE_RECORDINGS")?);
    Some(folder.join(format!(
        "bench-{}.mi",
        COUNT.fetch_add(1, Ordering::Relaxed)
    )))
}
