//! A terminal for the debugged program, so that its output never mixes with the debugger's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) type OnOutput = Box<dyn FnMut(&[u8]) + Send>;

pub(super) trait Controls: Send + Sync {
    fn write(&self, bytes: &[u8]);
    fn resize(&self, rows: u16, columns: u16);
    fn drain(&self);
    fn close(&self);
}

pub struct Terminal {
    device: PathBuf,
    controls: Arc<dyn Controls>,
}

impl Terminal {
    pub(super) fn new(device: PathBuf, controls: Arc<dyn Controls>) -> Self {
        controls.resize(24, 80);
        Self { device, controls }
    }

    /// The device that the program opens: the argument of `-inferior-tty-set`.
    pub fn device(&self) -> &Path {
        &self.device
    }

    /// Types `bytes`. Never blocks: what the program is not ready for is queued.
    pub fn write(&self, bytes: &[u8]) {
        self.controls.write(bytes);
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        self.controls.resize(rows, columns);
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
