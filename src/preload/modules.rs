//! Native stacks as places in files, which can be given names after the process has gone.

use core::ffi::{c_char, c_int};
use core::slice::from_raw_parts;

use super::format::{MODULE_SHIFT, kind, mix};
use super::state::{self, hash_of};
use super::sys::{self, Text};
use super::unwind::MOST_FRAMES;

#[repr(C)]
struct Loaded {
    bias: u64,
    path: *const c_char,
    segments: *const Segment,
    count: u16,
}

#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: u64,
    address: u64,
    physical: u64,
    stored: u64,
    size: u64,
    alignment: u64,
}

unsafe extern "C" {
    fn dl_iterate_phdr(
        each: extern "C" fn(&Loaded, usize, &mut Search) -> c_int,
        search: &mut Search,
    ) -> c_int;
}

#[repr(C)]
struct Search {
    address: u64,
    /// Of the module that was found last.
    range: [u64; 2],
    found: Loaded,
}

/// The id of a stack. `path` is room to work in.
pub fn native_stack(frames: &[u64], path: &mut [u8; 4096]) -> u32 {
    let hash = frames.iter().copied().fold(0, mix);
    if let Some(id) = state::with(|state| state.known(hash)).flatten() {
        return id;
    }
    let mut search: Search = unsafe { core::mem::zeroed() };
    let (mut places, mut module) = ([0u64; MOST_FRAMES], 0);
    for (&address, place) in frames.iter().zip(&mut places) {
        if !(search.range[0]..search.range[1]).contains(&address) {
            (search.address, search.range) = (address, [0, 0]);
            module = match unsafe { dl_iterate_phdr(holds, &mut search) } {
                0 => 0,
                _ => define(&search.found, path),
            };
        }
        if module != 0 {
            *place = u64::from(module) << MODULE_SHIFT | (address - search.found.bias);
        }
    }
    let bytes = unsafe { places[..frames.len()].align_to::<u8>().1 };
    state::with(|state| state.define(hash, kind::NATIVE_STACK, 0, bytes)).unwrap_or(0)
}

fn segments(module: &Loaded, kind: u32) -> impl Iterator<Item = (u64, &Segment)> {
    let all = unsafe { from_raw_parts(module.segments, module.count.into()) };
    let wanted = all.iter().filter(move |it| it.kind == kind);
    wanted.map(|it| (module.bias.wrapping_add(it.address), it))
}

extern "C" fn holds(module: &Loaded, _: usize, search: &mut Search) -> c_int {
    const LOAD: u32 = 1;
    let mut ranges = segments(module, LOAD).map(|(start, it)| [start, start + it.size]);
    let Some(range) = ranges.find(|it| (it[0]..it[1]).contains(&search.address)) else {
        return 0;
    };
    (search.range, search.found) = (range, Loaded { ..*module });
    1
}

/// The module has a frame on this thread's stack, so it stays loaded.
fn define(module: &Loaded, room: &mut [u8; 4096]) -> u32 {
    let given = unsafe { sys::c_text(module.path) }.unwrap_or_default();
    let build = build_id(module).unwrap_or_default();
    let hash = mix(hash_of(kind::MODULE, given), hash_of(0, build));
    if let Some(id) = state::with(|state| state.known(hash)).flatten() {
        return id;
    }
    let link = match given {
        [] => c"/proc/self/exe".as_ptr(),
        _ => module.path,
    };
    let path = unsafe { sys::c_text(sys::realpath(link, room.as_mut_ptr())) }.unwrap_or(given);
    let id = state::with(|state| {
        let path = state.text(path);
        state.define(hash, kind::MODULE, path.into(), build)
    });
    id.unwrap_or(0)
}

fn build_id(module: &Loaded) -> Option<&[u8]> {
    const NOTE: u32 = 4;
    segments(module, NOTE).find_map(|(start, segment)| {
        let mut notes = unsafe { from_raw_parts(start as *const u8, segment.size as usize) };
        let padded = |size: usize| size.next_multiple_of(segment.alignment.max(4) as usize);
        loop {
            let field = |at| Some(u32::from_le_bytes(*notes.get(at..)?.first_chunk()?) as usize);
            let (start, size) = (padded(12 + field(0)?), field(4)?);
            if field(8)? == 3 && notes.get(12..16)? == b"GNU\0" {
                return notes.get(start..start + size.min(64));
            }
            notes = notes.get(padded(start + size)..)?;
        }
    })
}

/// The ranges that are ordinary memory of the process, as pairs of words.
pub fn host_memory<const ROOM: usize>(ranges: &mut Text<ROOM>) {
    let mut last = [0u64; 2];
    let mut flush = |range: [u64; 2]| range.map(|it| ranges.push(&it.to_le_bytes()));
    sys::read_pieces(c"/proc/self/maps", b'\n', |line| {
        let mut fields = line.split(|it| b"- ".contains(it));
        let mut bound = || sys::number(fields.next()?, 16);
        // The driver reserves the GPU's addresses without access, and shares what both can reach.
        let is_ordinary = sys::contains(line, b" rw-p ") || sys::contains(line, b" r--p ");
        if let (Some(start), Some(end)) = (bound(), bound())
            && is_ordinary
            && !sys::contains(line, b" /dev/")
        {
            if start != last[1] {
                flush(last);
                last[0] = start;
            }
            last[1] = end;
        }
    });
    flush(last);
}
