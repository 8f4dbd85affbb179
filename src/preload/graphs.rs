//! Graphs: which one a call is captured into, and which one an instance runs.

use super::call::Call;
use super::driver::{cu, field};
use super::format::{call, kind};
use super::kernels::{self, Launch};
use super::state::{self, Graph, State};

pub fn is_any_capturing() -> bool {
    state::with(|state| state.captures.len() > 0) == Some(true)
}

/// The driver's id for the capture that a stream is part of, or zero.
fn capture_id(stream: u64) -> u64 {
    let handle = if stream & call::PER_THREAD == 0 {
        stream
    } else {
        2
    };
    let (mut status, mut id) = (0u32, 0u64);
    let _ = cu!(
        c"cuStreamGetCaptureInfo_v2",
        handle,
        &raw mut status,
        &raw mut id
    );
    if status == 0 { 0 } else { id }
}

/// Sets the call's stream, and its graph if the stream is being captured. A stream joins another's
/// capture by waiting for an event, so the driver is asked.
pub fn enter_stream(call: &mut Call, handle: u64) {
    call.set_stream(handle);
    if call.stream == 0 || !is_any_capturing() {
        return;
    }
    let own = state::with(|state| state.captures.get(call.stream)).flatten();
    let capture = own.or_else(|| {
        let id = Some(capture_id(call.stream)).filter(|it| *it != 0)?;
        state::with(|state| Some(state.captures.find(&mut 0, |_, it| it.1 == id)?.1))?
    });
    call.graph = capture.map_or(0, |it| it.0.id);
}

pub fn launch_kernel(call: &mut Call, launch: &Launch) {
    if kernels::record(call, launch) && call.graph != 0 {
        state::with(|state| add_collectives(state, call.graph, 1));
    }
}

fn add_collectives(state: &mut State, id: u64, more: u64) {
    let grown = |graph: Graph| Graph {
        collectives: graph.collectives + more,
        ..graph
    };
    if let Some((stream, it)) = state.captures.find(&mut 0, |_, it| it.0.id == id) {
        state.captures.insert(stream, (grown(it.0), it.1));
    } else if let Some((handle, it)) = state.graphs.find(&mut 0, |_, it| it.id == id) {
        state.graphs.insert(handle, grown(it));
    }
}

/// A graph gets its id when it is first heard of.
fn graph_of(handle: u64) -> Graph {
    let graph = state::with(|state| {
        state.graphs.get(handle).unwrap_or_else(|| {
            state.last_graph += 1;
            let (id, collectives) = (state.last_graph, 0);
            state.graphs.insert(handle, Graph { id, collectives });
            Graph { id, collectives }
        })
    });
    graph.unwrap_or_default()
}

/// `into` is the graph's handle, or zero for a new one.
pub fn begin_capture(call: &mut Call, into: u64) {
    call.set_stream(call.arguments[0]);
    let (graph, id) = (graph_of(into), capture_id(call.stream));
    state::with(|state| state.captures.insert(call.stream, (graph, id)));
    call.record(kind::OTHER, &[graph.id]);
}

/// A capture ends even if that fails.
pub fn end_capture(call: &mut Call, result: u32) {
    call.set_stream(call.arguments[0]);
    let handle = if result == 0 { call.output(1) } else { 0 };
    let id = state::with(|state| {
        let (graph, _) = state.captures.remove(call.stream)?;
        state.graphs.insert(handle, graph);
        Some(graph.id)
    });
    call.record(kind::OTHER, &[id.flatten().unwrap_or(0)]);
}

/// `handle` is a clone or an instance of `original` from now on.
pub fn derive(call: &mut Call, handle: u64, original: u64) {
    let graph = graph_of(original);
    state::with(|state| state.graphs.insert(handle, graph));
    call.record(kind::OTHER, &[graph.id]);
}

pub fn forget(handle: u64) {
    state::with(|state| state.graphs.remove(handle));
}

/// Runs it, or makes it a child of the call's graph.
pub fn launch(call: &mut Call, handle: u64) {
    let graph = graph_of(handle);
    call.take_stacks();
    state::with(|state| {
        call.append(state, kind::GRAPH_LAUNCH, &[graph.id], 0);
        match call.graph {
            0 => kernels::count(state, graph.collectives),
            parent => add_collectives(state, parent, graph.collectives),
        }
    });
}

pub fn add_child(call: &mut Call, parent: u64, child: u64) {
    call.graph = graph_of(parent).id;
    launch(call, child);
}

/// `node` is a `CUDA_KERNEL_NODE_PARAMS` that the driver has accepted.
pub fn add_kernel(call: &mut Call, graph: u64, node: u64) {
    call.graph = graph_of(graph).id;
    let launch = unsafe {
        Launch {
            // The first version of the struct ends before the second kind of handle, but it must
            // have the first.
            handle: match field(node, 0) {
                0 => field(node, 56),
                function => function,
            },
            shape: kernels::shape_at(node, 8),
            parameters: field(node, 40),
            extra: field(node, 48),
        }
    };
    launch_kernel(call, &launch);
}

/// `node` is a `CUgraphNodeParams` that the driver has accepted.
pub fn add_node(call: &mut Call, graph: u64, node: u64) {
    match unsafe { field(node, 0) } as u32 {
        0 => add_kernel(call, graph, node + 16),
        4 => add_child(call, graph, unsafe { field(node, 16) }),
        _ => {}
    }
}
