//! A pseudo-terminal on this machine.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

use super::job::lock;
use super::terminal::{Controls, OnOutput, Terminal};

struct Pty {
    master: OwnedFd,
    /// Held open so that the terminal outlives each program that uses it.
    _slave: OwnedFd,
    /// Rouses the thread, for new input or to end.
    bell: OwnedFd,
    input: Mutex<VecDeque<u8>>,
    on_output: Mutex<OnOutput>,
    closed: AtomicBool,
}

pub(super) fn open(on_output: OnOutput) -> io::Result<Terminal> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    rustix::io::ioctl_fionbio(&master, true)?;
    let name = pty::ptsname(&master, Vec::new())?;
    let device = PathBuf::from(OsString::from_vec(name.into_bytes()));
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let pty = Arc::new(Pty {
        master,
        _slave: rustix::fs::open(&device, flags, Mode::empty())?,
        bell: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?,
        input: Mutex::default(),
        on_output: Mutex::new(on_output),
        closed: AtomicBool::new(false),
    });
    let served = pty.clone();
    std::thread::Builder::new()
        .name("terminal".into())
        .spawn(move || served.serve())?;
    Ok(Terminal::new(device, pty))
}

impl Controls for Pty {
    fn write(&self, bytes: &[u8]) {
        lock(&self.input).extend(bytes);
        self.ring();
    }

    fn resize(&self, rows: u16, columns: u16) {
        let size = Winsize {
            ws_row: rows,
            ws_col: columns,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        tcsetwinsize(&self.master, size).ok();
    }

    fn drain(&self) {
        self.type_input();
        self.deliver();
    }

    fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
        self.ring();
    }
}

impl Pty {
    fn ring(&self) {
        rustix::io::write(&self.bell, &1u64.to_ne_bytes()).ok();
    }

    fn serve(&self) {
        while !self.closed.load(Ordering::SeqCst) {
            let mut wanted = PollFlags::IN;
            wanted.set(PollFlags::OUT, !lock(&self.input).is_empty());
            let mut watched = [
                PollFd::new(&self.master, wanted),
                PollFd::new(&self.bell, PollFlags::IN),
            ];
            let polled = poll(&mut watched, None);
            let hung_up = watched[0].revents().contains(PollFlags::HUP);
            if hung_up || polled.is_err_and(|error| error != Errno::INTR) {
                break;
            }
            rustix::io::read(&self.bell, &mut [0u8; 8]).ok();
            self.deliver();
            self.type_input();
        }
        self.deliver();
    }

    fn type_input(&self) {
        let mut input = lock(&self.input);
        if let Ok(count) = rustix::io::write(&self.master, input.make_contiguous()) {
            input.drain(..count);
        }
    }

    fn deliver(&self) {
        // More than the kernel buffers, yet a bound for a program that never stops printing.
        const MAX_BYTES: usize = 256 * 1024;
        let mut on_output = lock(&self.on_output);
        let mut buffer = [0u8; 16 * 1024];
        let mut delivered = 0;
        while delivered < MAX_BYTES
            && let Ok(count @ 1..) = rustix::io::read(&self.master, &mut buffer)
        {
            on_output(&buffer[..count]);
            delivered += count;
        }
    }
}
