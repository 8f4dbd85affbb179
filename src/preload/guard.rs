//! `--guard`: each allocation ends at an unmapped page, at addresses that were not in use for long.

use super::driver::cu;
use super::map::Map;
use super::sys::Mutex;

/// Addresses are reserved in arenas, as a reservation costs about as much as a mapping.
const ARENA_BYTES: u64 = 16 << 30;
/// Left to itself, the driver picks addresses so low that they pass for plain numbers.
const FIRST_ARENA: u64 = 0x5800_0000_0000;
/// An empty arena is used again once there are this many: after 4 TiB of addresses.
const FRESH_ARENAS: usize = 256;
const MOST_ARENAS: usize = 2048;
/// Freed memory is kept for the next allocation of its size, under other addresses.
const SPARE_BYTES: u64 = 1 << 30;
const MOST_SPARES: usize = 512;

#[derive(Clone, Copy)]
struct Arena {
    start: u64,
    bytes: u64,
    live: u64,
}

#[derive(Clone, Copy)]
struct Memory {
    handle: u64,
    bytes: u64,
    device: u32,
}

#[derive(Clone, Copy)]
pub struct Guarded {
    pub context: u64,
    pub is_captured: bool,
    start: u64,
    /// Of its memory, before the program's pointer.
    wasted: u64,
    arena: usize,
    memory: Memory,
}

struct Guard {
    live: Map<Guarded>,
    arenas: [Arena; MOST_ARENAS],
    arena_count: usize,
    current: usize,
    used: u64,
    spares: [Memory; MOST_SPARES],
    spare_count: usize,
    spare_bytes: u64,
    page: u64,
    /// What rounding up to pages may still cost, so that many small allocations exhaust nothing.
    may_waste: u64,
    /// For each device, a bit for each other that may reach its memory.
    peers: [u64; 64],
}

static GUARD: Mutex<Option<&mut Guard>> = Mutex::new(None);

fn with<R>(work: impl FnOnce(&mut Guard) -> Option<R>) -> Option<R> {
    GUARD.with(|guard| work(guard.as_mut()?))
}

/// # Safety
/// Only in the child of a fork.
pub unsafe fn forget() {
    unsafe { GUARD.reset(None) };
}

/// `CUmemAllocationProp` for a device's own memory.
fn properties(device: u32) -> [u32; 8] {
    [1, 0, 1, device, 0, 0, 0, 0]
}

fn current_device() -> Option<u32> {
    let mut device = 0u32;
    cu!(c"cuCtxGetDevice", &raw mut device).ok()?;
    (device < 64).then_some(device)
}

fn page_size(device: u32) -> Option<u64> {
    with(|guard| Some(guard.page)).or_else(|| {
        let (mut page, kind) = (0u64, properties(device));
        let _ = cu!(
            c"cuMemGetAllocationGranularity",
            &raw mut page,
            kind.as_ptr(),
            0
        );
        let page = if page == 0 { 2 << 20 } else { page };
        let mut total = 0u64;
        let _ = cu!(c"cuDeviceTotalMem_v2", &raw mut total, device);
        GUARD.with(|guard| {
            if guard.is_none() {
                let new = unsafe { &mut *super::sys::pages::<Guard>(size_of::<Guard>())? };
                (new.live, new.page, new.may_waste) = (Map::new(), page, total / 4);
                *guard = Some(new);
            }
            Some(page)
        })
    })
}

impl Guard {
    fn take_addresses(&mut self, bytes: u64) -> Option<(usize, u64)> {
        if self.used + bytes > self.arenas[self.current].bytes {
            let count = Some(self.arena_count).filter(|it| *it >= FRESH_ARENAS)?;
            let mut others = (1..count).map(|step| (self.current + step) % count);
            let is_free = |it: &Arena| it.live == 0 && it.bytes >= bytes;
            (self.current, self.used) = (others.find(|it| is_free(&self.arenas[*it]))?, 0);
        }
        let arena = &mut self.arenas[self.current];
        arena.live += 1;
        self.used += bytes;
        Some((self.current, arena.start + self.used - bytes))
    }

    fn take_spare(&mut self, is_wanted: impl Fn(&Memory) -> bool) -> Option<Memory> {
        let spares = &mut self.spares[..self.spare_count];
        let place = spares.iter().rposition(is_wanted)?;
        let memory = spares[place];
        spares[place..].rotate_left(1);
        self.spare_count -= 1;
        self.spare_bytes -= memory.bytes;
        Some(memory)
    }
}

fn addresses(bytes: u64) -> Option<(usize, u64)> {
    with(|guard| guard.take_addresses(bytes)).or_else(|| {
        let count = with(|guard| Some(guard.arena_count).filter(|it| *it < MOST_ARENAS))?;
        let wish = FIRST_ARENA + count as u64 * ARENA_BYTES;
        let arena = [bytes.max(ARENA_BYTES), bytes]
            .into_iter()
            .find_map(|bytes| {
                let (mut start, live) = (0u64, 0);
                cu!(c"cuMemAddressReserve", &raw mut start, bytes, 0, wish).ok()?;
                Some(Arena { start, bytes, live })
            })?;
        with(|guard| {
            *guard.arenas.get_mut(guard.arena_count)? = arena;
            (guard.current, guard.used) = (guard.arena_count, 0);
            guard.arena_count += 1;
            guard.take_addresses(bytes)
        })
    })
}

fn release_spares() {
    while let Some(memory) = with(|guard| guard.take_spare(|_| true)) {
        let _ = cu!(c"cuMemRelease", memory.handle);
    }
}

fn memory(bytes: u64, device: u32) -> Option<Memory> {
    let create = || {
        let (mut handle, kind) = (0u64, properties(device));
        cu!(c"cuMemCreate", &raw mut handle, bytes, kind.as_ptr()).ok()?;
        Some(Memory {
            handle,
            bytes,
            device,
        })
    };
    with(|guard| guard.take_spare(|it| (it.bytes, it.device) == (bytes, device)))
        .or_else(create)
        .or_else(|| {
            release_spares();
            create()
        })
}

fn allow(it: &Guarded, device: u32) -> Result<(), u32> {
    let access = [1, device, 3];
    cu!(
        c"cuMemSetAccess",
        it.start,
        it.memory.bytes,
        access.as_ptr(),
        1
    )
}

/// The pointer for the program. `None` if the driver's own allocator has to do it.
pub fn allocate(bytes: u64, alignment: u64, context: u64, is_captured: bool) -> Option<u64> {
    let device = current_device()?;
    let page = page_size(device)?;
    let padded = bytes
        .checked_next_multiple_of(alignment)
        .filter(|it| *it < 1 << 46)?;
    let wasted = padded.next_multiple_of(page) - padded;
    with(|guard| (wasted <= guard.may_waste).then_some(()))?;
    let memory = memory(padded + wasted, device)?;
    let Some((arena, start)) = addresses(memory.bytes + page) else {
        let _ = cu!(c"cuMemRelease", memory.handle);
        return None;
    };
    let it = Guarded {
        context,
        is_captured,
        start,
        wasted,
        arena,
        memory,
    };
    with(|guard| {
        guard.may_waste = guard.may_waste.saturating_sub(wasted);
        Some(())
    });
    let pointer = start + wasted;
    let is_mapped = cu!(c"cuMemMap", start, memory.bytes, 0, memory.handle).is_ok();
    if !is_mapped || allow(&it, device).is_err() || !keep(pointer, it) {
        unmap(&it);
        return None;
    }
    let peers = with(|guard| Some(guard.peers[device as usize])).unwrap_or(0);
    for peer in (0..64).filter(|peer| peers >> peer & 1 == 1) {
        let _ = allow(&it, peer);
    }
    Some(pointer)
}

pub fn take(pointer: u64) -> Option<Guarded> {
    with(|guard| guard.live.remove(pointer))
}

pub fn keep(pointer: u64, it: Guarded) -> bool {
    with(|guard| Some(guard.live.insert(pointer, it))) == Some(true)
}

fn in_context<R>(context: u64, work: impl FnOnce() -> R) -> R {
    let is_pushed =
        context != super::driver::current_context() && cu!(c"cuCtxPushCurrent_v2", context).is_ok();
    let (result, mut popped) = (work(), 0u64);
    if is_pushed {
        let _ = cu!(c"cuCtxPopCurrent_v2", &raw mut popped);
    }
    result
}

/// Waits for the kernels that may still use it, as the driver's own free does.
pub fn free(it: &Guarded) -> Result<(), u32> {
    in_context(it.context, || {
        match cu!(c"cuCtxSynchronize") {
            Ok(()) | Err(super::driver::NOT_SUPPORTED) => unmap(it),
            failure => return failure,
        }
        Ok(())
    })
}

fn unmap(it: &Guarded) {
    let is_unmapped = cu!(c"cuMemUnmap", it.start, it.memory.bytes).is_ok();
    let kept = with(|guard| {
        guard.arenas[it.arena].live -= 1;
        guard.may_waste += it.wasted;
        (is_unmapped && guard.spare_bytes + it.memory.bytes <= SPARE_BYTES).then_some(())?;
        *guard.spares.get_mut(guard.spare_count)? = it.memory;
        guard.spare_count += 1;
        guard.spare_bytes += it.memory.bytes;
        Some(())
    });
    if kept.is_none() {
        let _ = cu!(c"cuMemRelease", it.memory.handle);
    }
}

/// Mapped memory outlives its context, and the driver's own allocations do not.
pub fn end_context(context: u64) {
    let mut cursor = 0;
    while let Some(it) = with(|guard| {
        let (pointer, _) = guard
            .live
            .find(&mut cursor, |_, it| it.context == context)?;
        guard.live.remove(pointer)
    }) {
        unmap(&it);
    }
    release_spares();
}

/// Peer access covers only the driver's own allocations.
pub fn enable_peer(owner: u64) -> Option<()> {
    let (peer, owner) = (current_device()?, in_context(owner, current_device)?);
    page_size(owner)?;
    with(|guard| {
        guard.peers[owner as usize] |= 1 << peer;
        Some(())
    });
    let mut cursor = 0;
    loop {
        let is_owners = |_, it: Guarded| it.memory.device == owner;
        let (_, it) = with(|guard| guard.live.find(&mut cursor, is_owners))?;
        let _ = allow(&it, peer);
        cursor += 1;
    }
}

/// The program's own base and size, for those of the mapping that holds it.
pub fn range_in(start: u64) -> Option<(u64, u64)> {
    let (pointer, it) = with(|guard| guard.live.find(&mut 0, |_, it| it.start == start))?;
    Some((pointer, it.start + it.memory.bytes - pointer))
}
