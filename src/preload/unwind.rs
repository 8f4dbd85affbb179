//! A thread's native stack, quickly.
//!
//! libgcc's unwinder takes some 10 µs, which is more than a launch. But it shows where on the stack
//! each return address lies, and a function that calls from the same place at the same depth has
//! its own return address in the same slot. So later stacks are read by following those links.

use core::ffi::c_void;
use core::mem::transmute;

use super::driver;
use super::format::mix;
use super::sys;

pub const MOST_FRAMES: usize = 48;
const MOST_LINKS: usize = 1 << 15;
const OUTERMOST: u64 = 1;

type Step = unsafe extern "C" fn(*mut c_void, *mut Unwinder) -> i32;
type Backtrace = unsafe extern "C" fn(Step, *mut Unwinder) -> i32;
type Query = unsafe extern "C" fn(*mut c_void) -> u64;

#[derive(Clone, Copy)]
struct Link {
    /// The hash of a slot, and of the return address in it.
    key: u64,
    callers_slot: u64,
    /// The link that followed last time. A stack's links are neighbours, so this spares the cache.
    likely: usize,
}

/// All zeros is a valid one, which knows nothing.
pub struct Unwinder {
    pub libgcc: Option<Libgcc>,
    /// The first is no link.
    links: [Link; MOST_LINKS],
    /// A hash table of places in `links`.
    places: [u16; 2 * MOST_LINKS],
    count: usize,
    frames: [u64; MOST_FRAMES],
    /// Where each of the frames was found, or zero.
    slots: [u64; MOST_FRAMES],
    depth: usize,
    /// Frames at or below this are the recorder's own.
    floor: u64,
    last_top: u64,
}

#[derive(Clone, Copy)]
pub struct Libgcc {
    backtrace: Backtrace,
    ip: Query,
    cfa: Query,
}

impl Libgcc {
    pub fn load() -> Option<Self> {
        let library = unsafe { sys::dlopen(c"libgcc_s.so.1".as_ptr(), sys::RTLD_LAZY) };
        sys::dlerror();
        let library = Some(library).filter(|it| !it.is_null())?;
        let find = |name| Some(driver::symbol(library, name)).filter(|it| *it != 0);
        Some(unsafe {
            Self {
                backtrace: transmute::<usize, Backtrace>(find(c"_Unwind_Backtrace")?),
                ip: transmute::<usize, Query>(find(c"_Unwind_GetIP")?),
                cfa: transmute::<usize, Query>(find(c"_Unwind_GetCFA")?),
            }
        })
    }
}

impl Unwinder {
    /// Return addresses, innermost first. `floor` is the address of a variable of the hook, and
    /// `hook` tells that function from others.
    pub fn stack(&mut self, floor: u64, hook: u64) -> &[u64] {
        let start = mix(mix(0, floor), hook);
        if self.follow(start).is_none() {
            self.unwind(start, floor);
        }
        &self.frames[..self.depth]
    }

    /// Its place in `places`, which holds zero if it is new.
    fn find(&self, key: u64) -> usize {
        let mut at = key as usize % self.places.len();
        while self.places[at] != 0 && self.links[usize::from(self.places[at])].key != key {
            at = (at + 1) % self.places.len();
        }
        at
    }

    fn follow(&mut self, mut key: u64) -> Option<()> {
        let mut last = 0;
        self.depth = 0;
        loop {
            let mut at = self.links[last].likely;
            if at == 0 || self.links[at].key != key {
                at = Some(usize::from(self.places[self.find(key)])).filter(|it| *it != 0)?;
                self.links[last].likely = at;
            }
            // Even the last frame is known to be one only if it was seen there before.
            let slot = match self.links[at].callers_slot {
                _ if self.depth == MOST_FRAMES => return Some(()),
                OUTERMOST => return Some(()),
                0 => return None,
                slot => slot,
            };
            let frame = unsafe { (slot as *const u64).read_volatile() };
            self.frames[self.depth] = frame;
            self.depth += 1;
            (key, last) = (mix(mix(0, slot), frame), at);
        }
    }

    fn unwind(&mut self, mut key: u64, floor: u64) {
        (self.depth, self.floor, self.last_top) = (0, floor, floor);
        let Some(Libgcc { backtrace, .. }) = self.libgcc else {
            return;
        };
        unsafe { backtrace(step, self) };
        if self.count + MOST_FRAMES + 2 > MOST_LINKS {
            self.places.fill(0);
            self.links.iter_mut().for_each(|it| it.key = 0);
            self.count = 0;
        }
        for index in 0..=self.depth {
            let place = self.find(key);
            if self.places[place] == 0 {
                self.count += 1;
                self.places[place] = self.count as u16;
                self.links[self.count] = Link {
                    key,
                    callers_slot: 0,
                    likely: 0,
                };
            }
            let link = &mut self.links[usize::from(self.places[place])];
            link.callers_slot = match index {
                MOST_FRAMES => return,
                _ if index == self.depth => OUTERMOST,
                _ if self.slots[index] == 0 => return,
                _ => self.slots[index],
            };
            key = mix(mix(0, link.callers_slot), self.frames[index]);
        }
    }
}

unsafe extern "C" fn step(context: *mut c_void, unwinder: *mut Unwinder) -> i32 {
    const ENOUGH: i32 = 5;
    let it = unsafe { &mut *unwinder };
    let Some(Libgcc { ip, cfa, .. }) = it.libgcc else {
        return ENOUGH;
    };
    // The top of the frame that returns to this address.
    let (frame, top) = unsafe { (ip(context), cfa(context)) };
    if frame == 0 || it.depth == MOST_FRAMES {
        return ENOUGH;
    }
    if it.depth > 0 || top > it.floor {
        // A frame on another stack, as a signal's, gets no link.
        let room = match top.wrapping_sub(it.last_top) {
            0x10_0000.. => 0,
            _ if cfg!(target_arch = "x86_64") => 1,
            size => size / 8,
        };
        let mut slots = (1..=room).map(|index| top - 8 * index);
        let slot = slots.find(|&slot| unsafe { (slot as *const u64).read_volatile() } == frame);
        (it.frames[it.depth], it.slots[it.depth]) = (frame, slot.unwrap_or(0));
        it.depth += 1;
    }
    it.last_top = top;
    0
}
