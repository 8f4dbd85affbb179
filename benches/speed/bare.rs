//! cuda-gdb with nothing around it: commands go out at once, and answers are not parsed.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use crate::samples::SIDE;

/// The whole state of a GPU.
pub const BULK_QUERIES: [&str; 4] = [
    "-cuda-info-kernels",
    "-cuda-info-sms",
    "-cuda-info-warps sm any",
    "-cuda-info-threads kernel any",
];

pub struct Bare {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Bare {
    fn start(debugger: &Path) -> Self {
        // It runs cuobjdump and nvdisasm, which lie beside it.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path);
        let path =
            std::env::join_paths(debugger.parent().map(Into::into).into_iter().chain(folders));
        let mut child = Command::new(debugger)
            .args(["--interpreter=mi3", "-q", "-nx"])
            .env("PATH", path.unwrap())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self {
            input: child.stdin.take().unwrap(),
            output: BufReader::with_capacity(1 << 16, child.stdout.take().unwrap()),
            child,
        }
    }

    pub fn open(debugger: &Path, dump: &Path) -> Self {
        let mut bare = Self::start(debugger);
        bare.ask(&[format!("-target-select cudacore {}", dump.display())]);
        bare
    }

    /// Runs a program to a breakpoint.
    pub fn launch(debugger: &Path, program: &Path, breakpoint: &str) -> Self {
        let mut bare = Self::start(debugger);
        // Versions without this setting do not need it.
        writeln!(bare.input, "-gdb-set breakpoint conditional-pending on").unwrap();
        next_line(&mut bare.output, "^");
        bare.ask(&[
            format!("-file-exec-and-symbols {}", program.display()),
            format!("-exec-arguments {SIDE} </dev/null >/dev/null"),
            format!("-break-insert -f {breakpoint}"),
        ]);
        bare.ask(&["-exec-run"]);
        let stop = next_line(&mut bare.output, "*stopped");
        assert!(stop.contains("breakpoint-hit"), "{stop}");
        bare
    }

    /// Gives the record of the stop, which must be in a kernel.
    pub fn resume(&mut self, command: &str) -> String {
        self.ask(&[command]);
        let stop = next_line(&mut self.output, "*stopped");
        assert!(stop.contains("CudaFocus"), "{stop}");
        stop
    }

    /// Gives each command's answer. None may be an error.
    pub fn ask(&mut self, commands: &[impl AsRef<str>]) -> Vec<String> {
        let lines: String = commands.iter().flat_map(|it| [it.as_ref(), "\n"]).collect();
        let Self { input, output, .. } = self;
        let answers: Vec<_> = std::thread::scope(|scope| {
            // Either pipe can fill up.
            scope.spawn(|| input.write_all(lines.as_bytes()).unwrap());
            commands.iter().map(|_| next_line(output, "^")).collect()
        });
        for (command, answer) in commands.iter().zip(&answers) {
            assert!(
                !answer.starts_with("^error"),
                "{}: {answer}",
                command.as_ref()
            );
        }
        answers
    }
}

fn next_line(output: &mut impl BufRead, start: &str) -> String {
    let mut line = String::new();
    while !line.starts_with(start) {
        line.clear();
        assert!(
            output.read_line(&mut line).unwrap() > 0,
            "cuda-gdb has ended"
        );
    }
    line
}

impl Drop for Bare {
    fn drop(&mut self) {
        let _ = writeln!(self.input, "-gdb-exit");
        let _ = self.child.wait();
    }
}
