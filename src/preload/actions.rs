//! What is done about each kind of call.

use super::call::Call;
use super::driver::field;
use super::format::{allocation, kind};
use super::kernels::{self, Launch};
use super::{dump, graphs, guard, memory, state};

/// A number is the place of an argument.
#[derive(Clone, Copy)]
pub enum Action {
    /// `cuGetProcAddress`, which `hooks` answers.
    Find,
    /// Only its failure is recorded.
    Watch,
    /// The same, but it tells whether work is done.
    Query,
    /// With the kind of memory.
    Allocate(u64),
    AllocateOnStream(usize),
    AllocatePitch,
    /// The program gives the address. With the kind of memory.
    Adopt(u64),
    Free,
    FreeHost,
    FreeOnStream,
    Unmap,
    AddressRange,
    EnablePeer,
    Launch,
    LaunchCooperative,
    LaunchEx,
    Copy(Transfer, Option<usize>),
    WaitForDevice,
    WaitForStream,
    WaitForEvent,
    GetFunction,
    GetKernel,
    KernelToFunction,
    Unload,
    RetainPrimary,
    EndPrimary {
        is_reset: bool,
    },
    EndContext,
    BeginCapture(Option<usize>),
    EndCapture,
    Instantiate,
    UpdateGraph,
    DestroyGraph,
    LaunchGraph,
    AddKernel {
        graph: usize,
        node: usize,
    },
    AddNode {
        graph: usize,
        node: usize,
    },
    AddChild,
    AddAllocation,
}

#[derive(Clone, Copy)]
pub enum Transfer {
    Linear,
    Peer,
    Flat,
    Deep,
    Batch,
    /// With the bytes of an element.
    Set(u64),
    SetRows(u64),
}

pub fn perform(call: &mut Call, action: Action) -> u32 {
    let given = call.arguments;
    let launch = |call: &mut Call, stream, shape, [handle, parameters, extra]: [u64; 3]| {
        dump::expect();
        graphs::enter_stream(call, stream);
        graphs::launch_kernel(
            call,
            &Launch {
                handle,
                shape,
                parameters,
                extra,
            },
        );
    };
    let shape = || core::array::from_fn(|index| given[1 + index] as u32);
    match action {
        Action::Allocate(allocation::DEVICE) if memory::allocate_guarded(call).is_some() => {
            return 0;
        }
        Action::Free => return memory::free(call, true),
        Action::FreeHost => return memory::free(call, false),
        Action::FreeOnStream => {
            graphs::enter_stream(call, given[1]);
            return memory::free(call, false);
        }
        Action::Launch => launch(call, given[8], shape(), [given[0], given[9], given[10]]),
        Action::LaunchCooperative => launch(call, given[8], shape(), [given[0], given[9], 0]),
        Action::LaunchEx => {
            let (stream, shape) = unsafe { (field(given[0], 32), kernels::shape_at(given[0], 0)) };
            launch(call, stream, shape, [given[1], given[2], given[3]]);
        }
        Action::LaunchGraph => {
            dump::expect();
            graphs::enter_stream(call, given[1]);
            graphs::launch(call, given[0]);
        }
        Action::Copy(transfer, stream) => {
            graphs::enter_stream(call, stream.map_or(0, |place| given[place]));
            copy(call, transfer);
        }
        Action::EndPrimary { is_reset: true } | Action::EndContext => dump::wait_before_the_end(),
        Action::EndPrimary { is_reset: false } => dump::wait_if_begun(),
        Action::WaitForDevice => call.record(kind::WAIT, &[1]),
        Action::WaitForEvent => call.record(kind::WAIT, &[2]),
        Action::WaitForStream => {
            call.set_stream(given[0]);
            call.record(kind::WAIT, &[0]);
        }
        _ => {}
    }
    let result = match (call.forward(), action) {
        (
            0,
            Action::WaitForDevice
            | Action::WaitForStream
            | Action::WaitForEvent
            | Action::Query
            | Action::Copy(..),
        ) => dump::confirm_success(),
        (result, _) => result,
    };
    match action {
        Action::EndCapture => graphs::end_capture(call, result),
        _ if result == 0 => succeeded(call, action),
        _ => {}
    }
    let has_waited = match action {
        Action::WaitForDevice | Action::WaitForStream | Action::WaitForEvent => true,
        Action::Copy(_, None) => call.name.to_bytes().starts_with(b"cuMemcpyDtoH"),
        _ => false,
    };
    call.finish(result, has_waited)
}

fn succeeded(call: &mut Call, action: Action) {
    let given = call.arguments;
    match action {
        Action::Allocate(kind) => memory::allocated(call, call.output(0), given[1], kind),
        Action::AllocateOnStream(stream) => {
            graphs::enter_stream(call, given[stream]);
            memory::allocated(call, call.output(0), given[1], allocation::STREAM_ORDERED);
        }
        Action::AllocatePitch => {
            let bytes = call.output(1).wrapping_mul(given[3]);
            memory::allocated(call, call.output(0), bytes, allocation::DEVICE);
            memory::skip_guard();
        }
        Action::AddAllocation => {
            let [bytes, base] = [104, 112].map(|at| unsafe { field(given[4], at) });
            let kind = allocation::STREAM_ORDERED | allocation::CAPTURED;
            memory::allocated(call, base, bytes, kind);
        }
        Action::Adopt(kind) => memory::allocated(call, given[0], given[1], kind),
        Action::Unmap => memory::unmapped(call),
        Action::AddressRange => memory::correct_range(call),
        Action::EnablePeer if memory::guard_alignment() != 0 => _ = guard::enable_peer(given[0]),
        Action::GetFunction => kernels::introduce(call.output(0), given[2], true),
        Action::GetKernel => kernels::introduce(call.output(0), given[2], false),
        Action::KernelToFunction => kernels::alias(call.output(0), given[1]),
        Action::Unload => _ = state::with(kernels::forget_layouts),
        Action::RetainPrimary => {
            let (device, context) = (given[1] as u32 as usize, call.output(0));
            state::with(|state| state.primaries.get_mut(device).map(|it| *it = context));
        }
        Action::EndPrimary { is_reset } => memory::end_primary_context(call, is_reset),
        Action::EndContext => memory::end_context(call, given[0]),
        Action::BeginCapture(into) => graphs::begin_capture(call, into.map_or(0, |it| given[it])),
        Action::Instantiate => graphs::derive(call, call.output(0), given[1]),
        Action::UpdateGraph => graphs::derive(call, given[0], given[1]),
        Action::DestroyGraph => graphs::forget(given[0]),
        Action::AddKernel { graph, node } => graphs::add_kernel(call, given[graph], given[node]),
        Action::AddNode { graph, node } => graphs::add_node(call, given[graph], given[node]),
        Action::AddChild => graphs::add_child(call, given[1], given[4]),
        _ => {}
    }
}

fn copy(call: &mut Call, transfer: Transfer) {
    let given = call.arguments;
    let at = |offset| unsafe { field(given[0], offset) };
    // A struct has the kind of each end, then its address on the host, then on the device.
    let end = |offset| match at(offset) as u32 {
        1 => at(offset + 8),
        2 | 4 => at(offset + 16),
        _ => 0,
    };
    let product = |sizes: &[u64]| sizes.iter().fold(1, |all: u64, it| all.wrapping_mul(*it));
    let (kind, details) = match transfer {
        Transfer::Linear => (kind::COPY, [given[0], given[2], given[1]]),
        Transfer::Peer => (kind::COPY, [given[0], given[4], given[2]]),
        Transfer::Flat => (kind::COPY, [end(72), product(&[at(112), at(120)]), end(16)]),
        Transfer::Deep => {
            let bytes = product(&[at(176), at(184), at(192)]);
            (kind::COPY, [end(120), bytes, end(32)])
        }
        Transfer::Batch => {
            for offset in (0..given[3].min(64)).map(|index| 8 * index) {
                let details = [0, 2, 1].map(|list| unsafe { field(given[list], offset) });
                call.record(kind::COPY, &details);
            }
            return;
        }
        Transfer::Set(size) => (kind::SET, [given[0], product(&[given[2], size]), 0]),
        Transfer::SetRows(size) => (
            kind::SET,
            [given[0], product(&[given[3], given[4], size]), 0],
        ),
    };
    call.record(kind, &details);
}
