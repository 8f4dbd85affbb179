//! Commands at a thread and frame.
//!
//! `--thread` and `--frame` would run a command on the host even when a GPU thread has the
//! focus, and give the host's value in silence. So the focus is switched first, and the switch
//! and the command go out together: nothing can come between them.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, Range};
use std::rc::Rc;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};

use super::connection::{Connection, Pending, Reply};
use super::driver_calls;
use super::error::{Error, Result};
use super::grid::LastPicture;
use super::messages::Reporter;
use super::side_effects::{self, RanOnce};
use crate::host::{Host, Scratch, Terminal};
use crate::model::{Focus, GpuThread, NOT_RUN_ASSIGNS, Place, Slot};
use crate::source::gdb::mi;

/// cuda-gdb does not look where the system keeps libstdc++'s printers. Many builds have no Python.
const LOAD_PRINTERS: &str = "python import glob, sys; \
    sys.path += glob.glob('/usr/share/gcc*/python'); \
    from libstdcxx.v6 import register_libstdcxx_printers; register_libstdcxx_printers(None)";

/// Whether the debugger got to a place. Every command sent there depends on it.
type Arrival = Shared<LocalBoxFuture<'static, Result<()>>>;

pub struct Gdb {
    connection: Rc<Connection>,
    pub host: Host,
    /// A private folder on the debugger's machine.
    pub scratch: Scratch,
    /// The program's, where we start it.
    pub terminal: Option<Arc<Terminal>>,
    pub reporter: Reporter,
    pub sees_gpu: bool,
    /// The epoch of the stop that may be read, while there is one.
    pub stop: Cell<Option<u64>>,
    pub last_picture: LastPicture,
    /// The stop's own word on the faulting instruction. It is all that is left of an exited warp.
    pub exception_pc: Cell<Option<u64>>,
    /// The thread that a dump opened at. A first switch by block and thread would read every warp.
    pub first_thread: Cell<Option<(GpuThread, Slot)>>,
    /// Since a step that timed out, and until the program runs freely.
    pub doubts_registers: Cell<bool>,
    /// Where the debugger will be once it has run all that was sent.
    selected: RefCell<Option<(Place, Arrival)>>,
    /// A switch to the thread that already has the focus keeps its frame.
    may_be_above_frame_0: Cell<bool>,
    /// See [`super::device_pages`].
    device_ranges: RefCell<Vec<Range<u64>>>,
    is_barred: Cell<bool>,
    has_printers: Cell<bool>,
    /// gdb's `may-call-functions`, where that is known.
    pub may_call: Cell<Option<bool>>,
    pub ran_once: RanOnce,
}

impl Deref for Gdb {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl Gdb {
    pub fn new(
        connection: Rc<Connection>,
        host: Host,
        scratch: Scratch,
        terminal: Option<Arc<Terminal>>,
        reporter: Reporter,
        sees_gpu: bool,
    ) -> Self {
        Self {
            connection,
            host,
            scratch,
            terminal,
            reporter,
            sees_gpu,
            stop: Cell::new(None),
            last_picture: LastPicture::default(),
            exception_pc: Cell::new(None),
            first_thread: Cell::new(None),
            doubts_registers: Cell::new(false),
            selected: RefCell::default(),
            may_be_above_frame_0: Cell::new(false),
            device_ranges: RefCell::default(),
            is_barred: Cell::new(false),
            has_printers: Cell::new(false),
            may_call: Cell::new(None),
            ran_once: RanOnce::default(),
        }
    }

    /// Sends `command` now, wherever the debugger is. It can neither call nor assign.
    pub fn send(&self, command: impl Into<String>) -> Pending {
        let command = command.into();
        if let Some(cause) = side_effects::refusal(&command) {
            return Pending::refused(cause);
        }
        if side_effects::evaluates(&command) {
            self.allow_calls(false);
        }
        let is_at_gpu_top = |(it, _): &(Place, _)| it.frame == 0 && it.focus.gpu().is_some();
        let is_harmless = only_selects_frame_0(&command)
            && self.selected.borrow().as_ref().is_some_and(is_at_gpu_top);
        if !is_harmless && !keeps_place(&command) {
            self.forget_place();
        }
        self.connection.send(command)
    }

    /// The same for the user's own commands and for resumes, which print to the console panel.
    pub fn send_aloud(&self, command: impl Into<String>) -> Pending {
        self.forget_place();
        self.connection.send_aloud(command)
    }

    /// For an expression that the user has asked to be run.
    pub fn send_asked(&self, command: String) -> Pending {
        self.allow_calls(true);
        self.forget_place();
        self.connection.send(command)
    }

    pub fn allow_calls(&self, is_allowed: bool) {
        if self.may_call.replace(Some(is_allowed)) != Some(is_allowed) {
            let value = if is_allowed { "on" } else { "off" };
            drop((self.connection).send(format!("-gdb-set may-call-functions {value}")));
        }
    }

    /// A macro can hide an assignment. Device code has no record of its macros.
    pub async fn refuse_assigning_macros(&self, place: Place, expression: &str) -> Result<()> {
        if place.focus.gpu().is_some() {
            return Ok(());
        }
        let expanded = self.at(place, mi::console(&format!("macro expand {expression}")));
        match side_effects::assigns(&expanded.await.unwrap_or_default().console) {
            true => Err(Error::refused(NOT_RUN_ASSIGNS)),
            false => Ok(()),
        }
    }

    /// Sends `command` now, to run at `place`. If that place is gone, that is the error.
    ///
    /// The command runs even then, somewhere else: await [`Self::select`] before one that
    /// changes anything.
    pub fn at<C: Into<String>>(
        &self,
        place: Place,
        command: C,
    ) -> impl Future<Output = Result<Reply>> + use<C> {
        let arrival = self.select(place);
        let reply = self.send(command);
        async move {
            arrival.await?;
            reply.await
        }
    }

    /// An expression's value as the debugger prints it.
    pub fn evaluate(
        &self,
        place: Place,
        expression: &str,
    ) -> impl Future<Output = Result<String>> + use<> {
        self.at(place, evaluate_command(expression))
            .map(|reply| reply?.fields.string("value").ok_or(Error::Missing("value")))
    }

    pub fn select(&self, place: Place) -> Arrival {
        self.bar_device_ranges(self.hides_device_memory(place));
        let mut selected = self.selected.borrow_mut();
        let mut steps: Vec<LocalBoxFuture<'static, Result<()>>> = Vec::new();
        let mut step = |command: String| {
            steps.push(
                self.connection
                    .send(command)
                    .map(|reply| reply.map(drop))
                    .boxed_local(),
            );
        };
        let mut earlier = None;
        match &*selected {
            Some((known, arrival)) if *known == place => return arrival.clone(),
            Some((known, arrival)) if *known == place.focus.at_frame(0) => {
                earlier = Some(arrival.clone());
            }
            _ => match switch_command(place.focus, self.first_thread.get()) {
                Some(command) => step(command),
                None => {
                    let refusal = Err(Error::refused("No thread has the focus."));
                    return std::future::ready(refusal).boxed_local().shared();
                }
            },
        }
        if self.may_be_above_frame_0.replace(place.frame > 0) || place.frame > 0 {
            step(format!("-stack-select-frame {}", place.frame));
        }
        let arrival = async move {
            if let Some(earlier) = earlier {
                earlier.await?;
            }
            for step in steps {
                step.await?;
            }
            Ok(())
        };
        let arrival = arrival.boxed_local().shared();
        *selected = Some((place, arrival.clone()));
        arrival
    }

    /// Python takes a while to load them, and a session that stays on the GPU needs none.
    pub fn load_printers(&self) {
        if !self.has_printers.replace(true) {
            drop(self.connection.send(mi::console(LOAD_PRINTERS)));
        }
    }

    /// They hold for one stop: give none before resuming.
    pub fn set_device_ranges(&self, ranges: Vec<Range<u64>>) {
        self.bar_device_ranges(false);
        self.device_ranges.replace(ranges);
    }

    pub fn hides_device_memory(&self, place: Place) -> bool {
        place.focus.gpu().is_none() && !self.device_ranges.borrow().is_empty()
    }

    pub fn is_device_address(&self, address: u64) -> bool {
        self.device_ranges
            .borrow()
            .iter()
            .any(|range| range.contains(&address))
    }

    fn bar_device_ranges(&self, is_wanted: bool) {
        match (self.is_barred.get(), is_wanted) {
            (false, true) => {
                self.is_barred.set(true);
                for Range { start, end } in self.device_ranges.borrow().iter() {
                    drop(self.send(mi::console(&format!("mem {start:#x} {end:#x} wo"))));
                }
            }
            (true, false) => self.clear_memory_regions(),
            _ => {}
        }
    }

    /// Removes every `mem` region. The device's are barred again before the next command needs it.
    pub fn clear_memory_regions(&self) {
        self.is_barred.set(false);
        drop(self.send(mi::console("mem auto")));
    }

    /// Call this after the program has run.
    pub fn forget_place(&self) {
        self.selected.replace(None);
        self.may_be_above_frame_0.set(true);
    }

    /// The debugger has just said that it is here.
    pub fn assume_place(&self, place: Place) {
        let arrival = std::future::ready(Ok(())).boxed_local().shared();
        self.selected.replace(Some((place, arrival)));
        self.may_be_above_frame_0.set(place.frame > 0);
    }
}

pub fn evaluate_command(expression: &str) -> String {
    // The space keeps `-x` from being read as an option.
    let expression = mi::quote(&format!(" {expression}"));
    format!("-data-evaluate-expression {expression}")
}

/// These put a GPU thread's focus back when they are done, but not its frame.
fn only_selects_frame_0(command: &str) -> bool {
    command.starts_with("-cuda-info-") || command == "-thread-info"
}

/// A command is taken to move the debugger unless it is known not to: after a silent move, the
/// next value would be another frame's.
fn keeps_place(command: &str) -> bool {
    const CONSOLE: [&str; 10] = [
        driver_calls::RESET,
        driver_calls::COMMAND,
        "whatis ",
        "ptype",
        "macro expand ",
        "mem ",
        "info address ",
        "info line ",
        "info proc ",
        "with ",
    ];
    match command.strip_prefix("-interpreter-exec console \"") {
        Some(line) => CONSOLE.iter().any(|start| line.starts_with(start)),
        None => [
            "-data-",
            "-var-",
            "-stack-list-",
            "-stack-info-",
            "-gdb-set ",
            "-cuda-focus-query",
        ]
        .iter()
        .any(|start| command.starts_with(start)),
    }
}

fn switch_command(focus: Focus, known: Option<(GpuThread, Slot)>) -> Option<String> {
    if let Some((_, slot)) = known.filter(|(thread, _)| focus.gpu() == Some(*thread)) {
        return Some(format!("-cuda-focus-switch {slot}"));
    }
    Some(match focus {
        Focus::NoThread => return None,
        Focus::Host(id) => format!("-thread-select {id}"),
        Focus::Gpu(GpuThread {
            kernel,
            block,
            thread,
        }) => format!("-cuda-focus-switch kernel {kernel} block {block} thread {thread}"),
    })
}
