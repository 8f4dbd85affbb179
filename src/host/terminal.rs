//! A terminal for the debugged program, so that its output never mixes with the debugger's.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::job::lock;

pub(super) type OnOutput = Box<dyn FnMut(&[u8]) + Send>;

pub(super) trait Controls: Send + Sync {
    fn write(&self, bytes: &[u8]);
    fn resize(&self, rows: u16, columns: u16);
    /// Returns when earlier input and sizes have reached the device, and its output has come back.
    fn drain(&self);
    fn close(&self);
}

pub struct Terminal {
    device: PathBuf,
    controls: Arc<dyn Controls>,
    held: Mutex<Option<Held>>,
}

/// What the user did during a hold.
#[derive(Default)]
struct Held {
    size: Option<(u16, u16)>,
    typed: Vec<u8>,
}

impl Terminal {
    pub(super) fn new(device: PathBuf, controls: Arc<dyn Controls>) -> Self {
        controls.resize(24, 80);
        Self {
            device,
            controls,
            held: Mutex::default(),
        }
    }

    /// The device that the program opens: the argument of `-inferior-tty-set`.
    pub fn device(&self) -> &Path {
        &self.device
    }

    /// Types `bytes`. Never blocks: what the program is not ready for is queued.
    pub fn write(&self, bytes: &[u8]) {
        match &mut *lock(&self.held) {
            Some(held) => held.typed.extend(bytes),
            None => self.controls.write(bytes),
        }
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        match &mut *lock(&self.held) {
            Some(held) => held.size = Some((rows, columns)),
            None => self.controls.resize(rows, columns),
        }
    }

    /// From its return until [`Self::release`] the terminal raises no signal: a new size and
    /// typed keys, such as Ctrl+C, wait. It blocks for a round trip to a remote one.
    pub fn hold(&self) {
        lock(&self.held).get_or_insert_default();
        self.controls.drain();
    }

    pub fn release(&self) {
        // Locked throughout, so that nothing newer gets ahead.
        let mut held = lock(&self.held);
        let Held { size, typed } = held.take().unwrap_or_default();
        if let Some((rows, columns)) = size {
            self.controls.resize(rows, columns);
        }
        if !typed.is_empty() {
            self.controls.write(&typed);
        }
    }

    /// Returns when `on_output` has had all that was written so far: call it on a program's exit.
    pub fn drain(&self) {
        self.controls.drain();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.controls.close();
    }
}

impl std::fmt::Debug for Terminal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Terminal").field(&self.device).finish()
    }
}
