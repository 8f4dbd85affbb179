//! Warpscope, a native desktop debugger for CUDA programs. See `docs/architecture.md`.

// They panic on a full or closed stream: `cli::output` does not.
#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr))]

mod cli;
mod diagnosis;
mod engine;
mod host;
mod model;
mod recorder;
mod source;
mod text;
mod toolkit;
mod ui;
mod workspace;

use std::process::ExitCode;

/// Runs the `warpscope` command with this process's arguments.
pub fn run() -> ExitCode {
    if let Some(status) = host::askpass() {
        return status;
    }
    let log = tracing_subscriber::fmt().with_writer(|| cli::Log);
    let level = std::env::var("WARPSCOPE_LOG")
        .ok()
        .and_then(|it| it.parse().ok());
    log.with_max_level(level.unwrap_or(tracing::Level::WARN))
        .init();
    match cli::run() {
        cli::Outcome::Done(status) => status,
        cli::Outcome::Window(options) => match ui::run(*options) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => cli::fail(error),
        },
    }
}

/// For this package's own tests and benchmarks. Not an interface: it changes without notice.
#[doc(hidden)]
pub mod testing {
    use std::ffi::OsString;
    use std::path::Path;

    pub use crate::engine::arrays::ArrayReader;
    pub use crate::engine::grid::{GridReader, LaneValuesReader};
    pub use crate::engine::project::{ProjectAction, Prompt};
    pub use crate::engine::runs::RunKind;
    pub use crate::engine::{Command, Edit, Engine, Event, Options, Phase, Session, SessionAction};
    pub use crate::host::set_own_executable;
    pub use crate::model::{
        AddressSpace, Frame, GpuState, Instruction, MemoryRead, Part, lanes_of,
    };
    pub use crate::model::{
        Arguments, ArrayRequest, ArrayWindow, Binding, Breakpoint, Dim3, Ending, Focus,
        FocusTarget, GpuThread, Motion, Pin, Plan, SetupCommand, Slot, SourceLine, StopReason,
        Target, Trigger, Warp,
    };
    pub use crate::model::{ArrayComparison, ExportFormat, Tolerance, read_npy};
    pub use crate::source::coredump::{CoreDump, Disassembler, DumpError};
    pub use crate::source::{GpuSource, SourceError};
    pub use crate::ui::{App, install_theme};

    /// For merging generated ranks.
    pub mod job {
        pub use crate::diagnosis::job::{Coverage, Picture, RankReport, Reading};
        pub use crate::model::{FrameCode, HostFrame, Numbering, RankProcess};
    }

    /// For holding the interpreter against the host and against a GPU.
    pub mod retrace {
        use std::path::Path;
        use std::sync::Arc;

        pub use crate::diagnosis::retrace::{History, Question, Retracer, is_modelled};
        pub use crate::model::{
            AddressSpace, Dim3, Frame, Gpu, GpuException, GpuState, GpuThread, Instruction, Kernel,
            KernelLayout, Launch, WARP_SIZE, WarpId, WarpRegisters,
        };
        use crate::source::coredump::{CoreDump, Disassembler};
        pub use crate::source::cubin::Cubin;
        pub use crate::source::{GpuSource, SourceError, SourceResult};

        /// With the nvdisasm on `PATH`.
        pub fn open_dump(path: &Path) -> Result<Arc<dyn GpuSource>, String> {
            let disassembler = Disassembler::new(which::which("nvdisasm").ok());
            match CoreDump::open(path, disassembler, &Default::default(), &|_| ()) {
                Ok(dump) => Ok(Arc::new(dump)),
                Err(error) => Err(error.to_string()),
            }
        }
    }

    pub mod recorder {
        pub use crate::model::{Call, CallKind, MemoryKind, Outcome, Record, Stream};

        pub fn read(path: &std::path::Path) -> Result<Record, String> {
            crate::recorder::read(&crate::host::Host::local(), path).map_err(|it| it.to_string())
        }
    }

    /// What `warpscope ARGUMENTS` would open, with its saved state in `state_folder`.
    pub fn options(arguments: &[OsString], state_folder: &Path) -> Result<Options, String> {
        let mut options = crate::cli::window_options(arguments)?;
        options.state_folder = Some(state_folder.to_owned());
        Ok(options)
    }

    pub fn open(
        ctx: &egui::Context,
        arguments: &[OsString],
        state_folder: &Path,
    ) -> Result<App, String> {
        Ok(App::new(ctx, options(arguments, state_folder)?))
    }
}
