//! Allocations and frees.

use super::allocations::Allocation;
use super::call::Call;
use super::driver::{self, cu};
use super::format::{allocation, gap, header, kind};
use super::{dump, graphs, guard, kernels, state};

pub fn guard_alignment() -> u64 {
    state::with(|state| *state.file.header(header::GUARD)).unwrap_or(0)
}

/// Records one that has succeeded.
pub fn allocated(call: &mut Call, base: u64, bytes: u64, mut memory: u64) {
    if base == 0 {
        return;
    }
    if call.graph != 0 {
        memory |= allocation::CAPTURED;
    }
    call.take_stacks();
    state::with(|state| {
        call.append(state, kind::ALLOCATE, &[base, bytes], 0);
        if state.after_fault > 0 {
            return state.file.note(gap::AFTER_FAULT);
        }
        let mut new = [0; allocation::WORDS];
        new[allocation::ALLOCATED..][..3].copy_from_slice(&call.moment);
        new[allocation::BASE] = base;
        new[allocation::BYTES] = bytes;
        new[allocation::MEMORY] = memory;
        new[allocation::CONTEXT] = call.context;
        state.allocations.add(&mut state.file, &new);
    });
    use allocation::{MANAGED, STREAM_ORDERED, VIRTUAL};
    if matches!(memory & 0xff, MANAGED | STREAM_ORDERED | VIRTUAL) {
        skip_guard();
    }
}

/// For a kind of device memory that gets no guard page.
pub fn skip_guard() {
    if guard_alignment() != 0 {
        state::note(gap::GUARD_SKIPPED);
    }
}

/// `cuMemAlloc`, if it can be given a guard page.
pub fn allocate_guarded(call: &mut Call) -> Option<()> {
    let [to, bytes, ..] = *call.arguments;
    let alignment = Some(guard_alignment()).filter(|it| *it != 0 && to != 0 && bytes != 0)?;
    call.take_stacks();
    let is_captured = graphs::is_any_capturing();
    // A capture forbids some calls unless the thread's mode is "relaxed".
    let mut mode = 2u32;
    let mut swap_mode = || cu!(c"cuThreadExchangeStreamCaptureMode", &raw mut mode).is_ok();
    let is_relaxed = is_captured && swap_mode();
    let pointer = guard::allocate(bytes, alignment, call.context, is_captured);
    let _ = is_relaxed && swap_mode();
    let Some(pointer) = pointer else {
        state::note(gap::GUARD_FAILED);
        return None;
    };
    unsafe { (to as *mut u64).write_unaligned(pointer) };
    allocated(call, pointer, bytes, allocation::GUARDED);
    Some(())
}

/// The allocation is live until the driver returns: a kernel can fault while the free waits for it.
pub fn free(call: &mut Call, waits: bool) -> u32 {
    let base = call.arguments[0];
    if base == 0 {
        let result = call.forward();
        return call.finish(result, false);
    }
    let guarded = guard::take(base);
    // PyTorch without its cache frees a graph's tensors while the graph still needs them.
    let is_kept = guarded.is_some_and(|it| it.is_captured || graphs::is_any_capturing());
    if is_kept {
        state::note(gap::KEPT_FOR_GRAPH);
        return 0;
    }
    call.take_stacks();
    let detached = state::with(|state| {
        let found = state.allocations.detach(&mut state.file, base);
        let bytes = found.map_or(0, |it| it.1[allocation::BYTES]);
        call.append(state, kind::FREE, &[base, bytes], 0);
        found
    });
    let result = match &guarded {
        Some(it) => guard::free(it).err().unwrap_or(0),
        None => call.forward(),
    };
    if let Some(it) = guarded.filter(|_| result != 0) {
        guard::keep(base, it);
    }
    let result = if result == 0 && waits {
        dump::confirm_success()
    } else {
        result
    };
    let detached = detached.flatten();
    if let Some((slot, _)) = detached {
        state::with(|state| match (result, call.graph) {
            (0, 0) if state.after_fault == 0 => {
                state.allocations.retire(&mut state.file, slot, call.moment)
            }
            _ => state.allocations.attach(&mut state.file, slot),
        });
    }
    let is_pooled =
        |it: Allocation| it[allocation::MEMORY] as u8 == allocation::STREAM_ORDERED as u8;
    call.finish(result, waits && detached.is_some_and(|it| !is_pooled(it.1)))
}

/// `cuMemUnmap`, which can end several mappings. Their addresses stay the program's own.
pub fn unmapped(call: &mut Call) {
    let [start, bytes, ..] = *call.arguments;
    call.record(kind::FREE, &[start, bytes]);
    state::with(|state| {
        let mut base = start;
        while base - start < bytes
            && state.after_fault == 0
            && let Some((slot, old)) = state.allocations.detach(&mut state.file, base)
        {
            state.allocations.retire(&mut state.file, slot, call.moment);
            base += old[allocation::BYTES];
        }
    });
}

pub fn end_context(call: &mut Call, context: u64) {
    call.record(kind::OTHER, &[0]);
    guard::end_context(context);
    dump::forget_the_fault();
    state::with(|state| {
        kernels::forget_layouts(state);
        // Pools and mappings belong to the device.
        let outlives = [allocation::STREAM_ORDERED as u8, allocation::VIRTUAL as u8];
        let is_gone = |it: &Allocation| {
            it[allocation::CONTEXT] == context
                && !outlives.contains(&(it[allocation::MEMORY] as u8))
        };
        if state.after_fault == 0 {
            (state.allocations).retire_all(&mut state.file, call.moment, is_gone);
        }
    });
}

/// After a reset or a release, which ends a primary context only if it was the last.
pub fn end_primary_context(call: &mut Call, is_reset: bool) {
    let device = call.arguments[0] as u32;
    let (mut flags, mut is_active) = (0u32, 1u32);
    if !is_reset {
        let _ = cu!(
            c"cuDevicePrimaryCtxGetState",
            device,
            &raw mut flags,
            &raw mut is_active
        );
    }
    let context = state::with(|state| state.primaries.get(device as usize).copied()).flatten();
    if let Some(context) = context.filter(|_| is_reset || is_active == 0) {
        end_context(call, context);
    }
}

/// `cuMemGetAddressRange` would give a guarded allocation's whole pages.
pub fn correct_range(call: &Call) {
    let [base, bytes, pointer, ..] = *call.arguments;
    let (mut start, mut length) = (0u64, 0u64);
    let again = [&raw mut start as u64, &raw mut length as u64, pointer];
    let again = core::array::from_fn(|index| again.get(index).copied().unwrap_or(0));
    if guard_alignment() != 0
        && unsafe { driver::invoke(call.real, &again) } == 0
        && let Some(own) = guard::range_in(start)
    {
        for (to, value) in [(base, own.0), (bytes, own.1)]
            .into_iter()
            .filter(|it| it.0 != 0)
        {
            unsafe { (to as *mut u64).write_unaligned(value) };
        }
    }
}
