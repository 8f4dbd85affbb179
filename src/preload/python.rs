//! A thread's Python stack, read from CPython's own structs.
//!
//! PyTorch launches with the GIL released, and the API that walks frames needs it. But a thread
//! that is in a call to CUDA is not changing its own frames.

use core::ffi::{CStr, c_char, c_int};
use core::mem::transmute;

use super::driver;
use super::format::{gap, kind, mix};
use super::state::{self, LastCaller, State};
use super::sys::{self, Text};

const MOST_FRAMES: usize = 96;
/// In a string's flags: its characters follow its header.
const IS_COMPACT: u64 = 32;
/// How long a waiting thread's stack is taken to be the same, unless it calls CUDA, in nanoseconds.
const SAME_FOR: u64 = 50_000_000;

/// Offsets, from each version's headers.
#[derive(Clone, Copy)]
struct Layout {
    minor: u64,
    /// In the thread's state. In 3.11 and 3.12 a `_PyCFrame` lies between.
    frame: (u64, Option<u64>),
    previous: u64,
    code: u64,
    /// An index up to 3.10, then a pointer into the code's `instructions`.
    position: u64,
    owner: u64,
    instructions: u64,
    /// In the code. Its name follows.
    file: u64,
    first_line: u64,
}

fn layout(minor: u64) -> Option<Layout> {
    let (
        frame,
        [
            previous,
            code,
            position,
            owner,
            instructions,
            file,
            first_line,
        ],
    ) = match minor {
        8 | 9 => ((24, None), [24, 32, 104, 0, 0, 104, 40]),
        10 => ((24, None), [24, 32, 96, 0, 0, 104, 40]),
        11 => ((56, Some(8)), [48, 32, 56, 69, 184, 112, 72]),
        12 => ((56, Some(0)), [8, 0, 56, 70, 192, 112, 68]),
        13 => ((72, None), [8, 0, 56, 70, 200, 112, 68]),
        14 => ((72, None), [8, 0, 56, 74, 208, 112, 68]),
        _ => return None,
    };
    Some(Layout {
        minor,
        frame,
        previous,
        code,
        position,
        owner,
        instructions,
        file,
        first_line,
    })
}

#[derive(Clone, Copy)]
pub struct Interpreter {
    layout: Layout,
    is_running: extern "C" fn() -> c_int,
    this_thread: extern "C" fn() -> u64,
    line_at: unsafe extern "C" fn(u64, c_int) -> c_int,
    code_type: u64,
}

/// Room to work in. All zeros is a valid one.
pub struct Walk {
    /// Each frame's code, and the offset of its instruction.
    frames: [(u64, c_int); MOST_FRAMES],
    depth: usize,
    text: Text<1024>,
}

type Read = fn(u64) -> Option<u64>;

fn read_own(address: u64) -> Option<u64> {
    Some(unsafe { (address as *const u64).read_unaligned() })
}

impl Interpreter {
    pub fn find() -> Option<Self> {
        let find =
            |name: &CStr| Some(driver::symbol(sys::RTLD_DEFAULT, name)).filter(|it| *it != 0);
        let version: extern "C" fn() -> *const c_char =
            unsafe { transmute(find(c"Py_GetVersion")?) };
        let known = || {
            let version = unsafe { sys::c_text(version()) }?;
            let minor = version
                .strip_prefix(b"3.")?
                .split(|it| *it == b'.')
                .next()?;
            let layout = layout(sys::number(minor, 10)?)?;
            // Objects have other headers without the GIL, and once had with Py_TRACE_REFS.
            let odd = match layout.minor {
                ..13 => c"_Py_ForgetReference",
                _ => c"_Py_DecRefShared",
            };
            find(odd).is_none().then_some(())?;
            #[allow(clippy::missing_transmute_annotations)]
            Some(unsafe {
                Self {
                    layout,
                    is_running: transmute(find(c"Py_IsInitialized")?),
                    this_thread: transmute(find(c"PyGILState_GetThisThreadState")?),
                    line_at: transmute(find(c"PyCode_Addr2Line")?),
                    code_type: find(c"PyCode_Type")? as u64,
                }
            })
        };
        known().or_else(|| {
            state::note(gap::UNKNOWN_PYTHON);
            None
        })
    }

    /// The id of this thread's stack, or zero.
    pub fn stack(&self, walk: &mut Walk, now: u64) -> u32 {
        if (self.is_running)() == 0 {
            return 0;
        }
        let thread = (self.this_thread)();
        let own = self.walk(thread, read_own, walk, MOST_FRAMES);
        let id = state::with(|state| match own {
            Some(hash) => {
                state.last_caller = LastCaller {
                    interpreter_thread: thread,
                    stack: 0,
                    read_at: 0,
                };
                self.define(state, hash, walk)
            }
            None => self.stack_of_backward(state, walk, now),
        });
        id.unwrap_or(0)
    }

    /// Autograd launches from threads of its own, while the thread that called it waits. That
    /// thread may also have moved on or ended, so its memory is read through the kernel.
    fn stack_of_backward(&self, state: &mut State, walk: &mut Walk, now: u64) -> u32 {
        if now.wrapping_sub(state.last_caller.read_at) > SAME_FOR {
            let thread = state.last_caller.interpreter_thread;
            let is_waiting = self.walk(thread, sys::read_checked, walk, 1).is_some()
                && self.is_in_backward(walk.frames[0].0);
            let hash = is_waiting.then(|| self.walk(thread, sys::read_checked, walk, MOST_FRAMES));
            state.last_caller.stack = hash.flatten().map_or(0, |it| self.define(state, it, walk));
            state.last_caller.read_at = now;
        }
        state.last_caller.stack
    }

    fn is_in_backward(&self, code: u64) -> bool {
        let start =
            || sys::read_checked(sys::read_checked(code + self.layout.file + 8)? + self.ascii());
        let name = start().unwrap_or(0).to_le_bytes();
        let length = sys::read_checked(code + self.layout.file + 8)
            .and_then(|it| sys::read_checked(it + 16));
        // `_engine_run_backward`, or `backward` before PyTorch 2.3.
        matches!(
            (&name, length),
            (b"_engine_", Some(20)) | (b"backward", Some(8))
        )
    }

    /// Where an ASCII string's characters start.
    fn ascii(&self) -> u64 {
        if self.layout.minor < 12 { 48 } else { 40 }
    }

    /// Returns a hash of the frames, if there are any.
    #[inline(always)]
    fn walk(&self, thread: u64, read: Read, walk: &mut Walk, most: usize) -> Option<u64> {
        let it = &self.layout;
        let pointer = |base: u64, offset| (base != 0).then(|| read(base.wrapping_add(offset)))?;
        let mut frame = pointer(thread, it.frame.0)?;
        if let Some(offset) = it.frame.1 {
            frame = pointer(frame, offset)?;
        }
        let mut hash = kind::PYTHON_STACK.into();
        walk.depth = 0;
        for _ in 0..2 * MOST_FRAMES {
            if frame == 0 || walk.depth == most {
                break;
            }
            // From 3.12 on, an entry from C has a frame of its own.
            if it.minor < 12 || (pointer(frame, it.owner)? as u8) < 3 {
                let code = pointer(frame, it.code)? & !3;
                if pointer(code, 8)? != self.code_type {
                    break;
                }
                let position = pointer(frame, it.position)?;
                let offset = match it.minor {
                    ..10 => position as c_int,
                    10 => (position as c_int).wrapping_mul(2),
                    _ => position.wrapping_sub(code + it.instructions) as c_int,
                };
                // A notebook's next cell can get the addresses of the last, but not its file's name.
                let file = pointer(code, it.file)?;
                let ending = match pointer(file, 32)? & IS_COMPACT {
                    0 => 0,
                    _ => pointer(file, self.ascii().wrapping_add(pointer(file, 16)?) - 8)?,
                };
                let line = pointer(code, it.first_line)? << 32 | u64::from(offset as u32);
                hash = [code, file, ending, line].into_iter().fold(hash, mix);
                walk.frames[walk.depth] = (code, offset);
                walk.depth += 1;
            }
            frame = pointer(frame, it.previous)?;
        }
        (walk.depth > 0).then_some(hash)
    }

    fn define(&self, state: &mut State, hash: u64, walk: &mut Walk) -> u32 {
        if let Some(id) = state.known(hash) {
            return id;
        }
        let mut frames = [[0u32; 3]; MOST_FRAMES];
        for (&(code, offset), frame) in walk.frames[..walk.depth].iter().zip(&mut frames) {
            let [file, function] = [0, 8].map(|field| {
                let string = unsafe { driver::field(code, self.layout.file + field) };
                self.spell(string, &mut walk.text);
                state.text(walk.text.bytes())
            });
            let line = unsafe { (self.line_at)(code, offset) };
            *frame = [file, function, line.max(0) as u32];
        }
        let bytes = unsafe { frames[..walk.depth].align_to::<u8>().1 };
        state.define(hash, kind::PYTHON_STACK, 0, bytes)
    }

    fn spell(&self, string: u64, text: &mut Text<1024>) {
        let [length, flags] = [16, 32].map(|at| unsafe { driver::field(string, at) });
        let (width, is_compact, is_ascii) =
            (flags >> 2 & 7, flags & IS_COMPACT != 0, flags & 64 != 0);
        let extra = if self.layout.minor < 12 { 24 } else { 16 };
        let start = string + self.ascii() + if is_ascii { 0 } else { extra };
        text.clear();
        for index in (0..length.min(1024)).filter(|_| is_compact) {
            let at = start + index * width;
            let point = match width {
                1 => u32::from(unsafe { *(at as *const u8) }),
                2 => u32::from(unsafe { *(at as *const u16) }),
                _ => unsafe { *(at as *const u32) },
            };
            match char::from_u32(point) {
                Some(letter) => text.push(letter.encode_utf8(&mut [0; 4]).as_bytes()),
                // A byte of a path that is not UTF-8.
                None => text.push(&[point as u8]),
            }
        }
    }
}
