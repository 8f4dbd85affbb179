//! Everything that the command line prints goes through here.
//!
//! Names of files, kernels and processes come from strangers, and a terminal acts on the control
//! characters in them. And unlike `print!`, nothing here panics when a stream is full or closed.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::host::kill_running_programs;
use crate::text::printable;

static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

/// Only its line ends stay as they are: pass a name that may hold one through [`printable`] first.
pub fn print(text: &str) -> ExitCode {
    write(&Vec::from_iter(text.split('\n').map(printable)).join("\n"))
}

/// A line for each row, with the cells in columns. A very long cell only pushes its own row.
pub fn columns<const N: usize>(rows: &[[String; N]]) -> impl Iterator<Item = String> {
    let length = |cell: &str| printable(cell).chars().count().min(60);
    let widths: [_; N] = std::array::from_fn(|i| rows.iter().map(|row| length(&row[i])).max());
    rows.iter().map(move |row| {
        let pad = |(cell, width): (&String, Option<_>)| {
            format!("{:1$}  ", printable(cell), width.unwrap_or(0))
        };
        String::from_iter(row.iter().zip(widths).map(pad))
            .trim_end()
            .to_owned()
            + "\n"
    })
}

/// JSON leaves DEL and the C1 controls unescaped. Escaping them does not change its values.
pub fn print_json(json: &str) -> ExitCode {
    let escape = |character| match character {
        '\x7f'..='\u{9f}' => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    write(&json.chars().map(escape).collect::<String>())
}

/// For the product's own words. A reader that has had enough, such as `head`, is no failure.
pub fn write(text: &str) -> ExitCode {
    HAS_PRINTED.store(true, Ordering::Relaxed);
    let mut out = io::stdout();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            fail(format_args!("cannot write the output: {error}"))
        }
        _ => ExitCode::SUCCESS,
    }
}

pub fn fail(error: impl Display) -> ExitCode {
    complain(format_args!("warpscope: {error}"))
}

/// On one line, without the program's name.
pub fn complain(error: impl Display) -> ExitCode {
    let _ = Log.write_all(error.to_string().trim_end().replace('\n', " ").as_bytes());
    ExitCode::FAILURE
}

/// Standard error. Each write is one line, and one that fails is lost in silence.
pub struct Log;

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = printable(String::from_utf8_lossy(bytes).trim_end()) + "\n";
        let _ = io::stderr().write_all(line.as_bytes());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Ctrl+C and its kin, for work that must let go of a process before it ends.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn watch() -> Result<Self, String> {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, flag.clone()).map_err(|error| error.to_string())?;
        }
        Ok(Self(flag))
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Whether the reader of standard output has gone.
pub fn is_closed() -> bool {
    has_hung_up(Some(&Timespec::default()))
}

/// For work that prints at its end: the process exits as soon as nobody is left to read that.
pub fn exit_when_closed() {
    std::thread::spawn(|| {
        if has_hung_up(None) && !HAS_PRINTED.load(Ordering::Relaxed) {
            kill_running_programs();
            std::process::exit(0);
        }
    });
}

fn has_hung_up(limit: Option<&Timespec>) -> bool {
    let out = io::stdout();
    let mut watched = [PollFd::new(&out, PollFlags::empty())];
    let polled = rustix::io::retry_on_intr(|| poll(&mut watched, limit));
    polled.is_ok() && (watched[0].revents()).intersects(PollFlags::ERR | PollFlags::HUP)
}
