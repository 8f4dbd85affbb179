//! A pseudo-terminal at the far end.
//!
//! The one of `ssh -t` will not do: it already controls a session, so the debugged program could
//! not take it, and a pipe program has none. A small relay opens one instead. It exists twice
//! since minimal Debian and Ubuntu images have only Perl, and minimal RHEL images only Python.
//! Once it has named the device, both sides send lines of a letter and hexadecimal data: `o` for
//! output, `i` for input, `r` for a `struct winsize`, and `d`, which comes back after all output.

use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::channel::{Channel, Input};
use super::{Remote, RemoteProgram};
use crate::host::job::{POLL, lock};
use crate::host::shell::word;
use crate::host::terminal::{Controls, OnOutput, Terminal};

const START_LIMIT: Duration = Duration::from_secs(60);
const DRAIN_LIMIT: Duration = Duration::from_secs(5);

struct Relay {
    channel: Mutex<Channel>,
    input: Input,
    drained: Mutex<Receiver<()>>,
    remote: Arc<Remote>,
}

impl Remote {
    pub fn open_terminal(self: &Arc<Self>, on_output: OnOutput) -> io::Result<Terminal> {
        let id = self.new_id();
        let running = RemoteProgram(Some((self.clone(), id)));
        let script = format!(
            "{}command -v perl >/dev/null && LC_ALL=C exec perl -C0 -e {}\n\
             for python in python3 /usr/libexec/platform-python; do\n\
             command -v $python >/dev/null && exec $python -I -S -c {}\ndone\n\
             echo \"it needs perl or python3 there. Install either.\" >&2",
            self.record(id, Duration::ZERO),
            word(include_str!("relay.pl")),
            word(include_str!("relay.py")),
        );
        let (channel, stdout) = Channel::open(&self.carry(&script))?;
        let (named, name) = mpsc::channel();
        let (on_drained, drained) = mpsc::channel();
        std::thread::spawn(move || listen(BufReader::new(stdout), &named, &on_drained, on_output));

        let Some(device) = self.receive(&name, START_LIMIT) else {
            let words = channel.errors().last_words();
            let words = format!("Cannot open a terminal on {}: {words}", self.label);
            return Err(self.ended(words).into());
        };
        // The relay ends with its input.
        running.release();
        let relay = Relay {
            input: channel.input().clone(),
            channel: Mutex::new(channel),
            drained: Mutex::new(drained),
            remote: self.clone(),
        };
        Ok(Terminal::new(device, Arc::new(relay)))
    }

    fn receive<T>(&self, receiver: &Receiver<T>, limit: Duration) -> Option<T> {
        let start = Instant::now();
        loop {
            self.go_on(start.elapsed(), limit).ok()?;
            match receiver.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return received.ok(),
            }
        }
    }
}

fn listen(
    stream: impl BufRead,
    named: &Sender<PathBuf>,
    on_drained: &Sender<()>,
    mut on_output: OnOutput,
) -> Option<()> {
    let mut lines = stream.split(b'\n').map_while(Result::ok);
    // A login script may print first.
    let device = lines.find_map(|line| {
        let device = line.strip_prefix(b"warpscope terminal ")?;
        Some(PathBuf::from(str::from_utf8(device).ok()?))
    })?;
    named.send(device).ok()?;
    for line in lines {
        match line.split_first()? {
            (b'o', digits) => on_output(&from_hex(digits)?),
            _ => drop(on_drained.send(())),
        }
    }
    Some(())
}

fn from_hex(digits: &[u8]) -> Option<Vec<u8>> {
    let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    digits.chunks(2).map(byte).collect()
}

impl Relay {
    fn send(&self, order: char, data: &[u8]) {
        let digits: String = data.iter().map(|byte| format!("{byte:02x}")).collect();
        self.input.send(format!("{order}{digits}\n"));
    }
}

impl Controls for Relay {
    fn write(&self, bytes: &[u8]) {
        self.send('i', bytes);
    }

    fn resize(&self, rows: u16, columns: u16) {
        let size = [rows, columns, 0, 0].map(u16::to_le_bytes);
        self.send('r', size.as_flattened());
    }

    fn drain(&self) {
        let drained = lock(&self.drained);
        // The answer to a drain that gave up.
        drained.try_iter().count();
        self.send('d', &[]);
        self.remote.receive(&drained, DRAIN_LIMIT);
    }

    fn close(&self) {
        self.send('d', &[]);
        lock(&self.channel).close(DRAIN_LIMIT);
    }
}
