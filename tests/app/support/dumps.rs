//! Opening a dump through cuda-gdb, which runs the code that reads a live GPU.

use std::cell::Cell;
use std::ffi::OsStr;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use super::{Window, fixture};

thread_local!(pub static IS_THROUGH_CUDA_GDB: Cell<bool> = const { Cell::new(false) });

/// Runs these tests of a file a second time, with `window![dump]` going through cuda-gdb.
#[macro_export]
macro_rules! also_through_cuda_gdb {
    ($($test:ident),+ $(,)?) => {
        mod through_cuda_gdb {
            $(#[test]
            fn $test() {
                $crate::support::IS_THROUGH_CUDA_GDB.set(true);
                super::$test();
            })+
        }
    };
}

/// Its configuration "dump" has a setup command, which leaves the dump to cuda-gdb.
pub fn project_for_cuda_gdb(dump: &Path) -> TempDir {
    let project = TempDir::new().unwrap();
    let folder = project.path().join(".vscode");
    let launch = json!({"configurations": [{
        "name": "dump", "type": "cuda-gdb", "request": "launch",
        "coreDumpPath": dump,
        "setupCommands": [{"text": "set confirm off"}],
    }]});
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("launch.json"), launch.to_string()).unwrap();
    for name in ["faults.cu", "grids.cu"] {
        std::fs::copy(fixture("programs").join(name), project.path().join(name)).unwrap();
    }
    project
}

impl Window {
    pub fn through(debugger: &Path, dump: impl AsRef<Path>) -> Self {
        let project = project_for_cuda_gdb(dump.as_ref());
        let arguments: [&OsStr; 5] = [
            "--debugger".as_ref(),
            debugger.as_ref(),
            project.path().as_ref(),
            "--config".as_ref(),
            "dump".as_ref(),
        ];
        let mut window = Self::open(&arguments);
        window.wait_for("gdb 1");
        assert!(!window.shows("dump reader"));
        window.project = Some(project);
        window
    }
}
