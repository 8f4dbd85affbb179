//! The driver's functions that are hooked, and the way in to each.

use core::ffi::CStr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::actions::{self, Action, Transfer};
use super::call::Call;
use super::driver::{self, Arguments, Function};
use super::format::{allocation, gap};
use super::thread::Thread;
use super::{state, sys};

/// The newest version of the API whose names are known to mean what the table says.
const NEWEST: u32 = 13000;
const NO_DEVICE: u32 = 100;

pub struct Hook {
    pub name: &'static CStr,
    /// The version from which `cuGetProcAddress` gives this variant.
    since: u32,
    action: Action,
    /// For programs that are linked with the driver. It calls the next library's, `linked`.
    pub export: Function,
    linked: AtomicUsize,
    /// For those that look the function up. It calls what they found, which may be further down.
    wrapper: Function,
    found: AtomicUsize,
}

impl Hook {
    /// Zero if no driver is loaded, or it lacks this function.
    pub fn linked(&self) -> usize {
        if self.linked.load(Relaxed) == 0 {
            let next = driver::symbol(sys::RTLD_NEXT, self.name);
            find_driver();
            let real = match next {
                0 => driver::export(self.name),
                next => next,
            };
            self.linked.store(real, Relaxed);
        }
        self.linked.load(Relaxed)
    }

    /// A library may define this name itself, as a stub that loads the driver. The export hides that.
    fn linked_or_loaded(&self) -> usize {
        if self.linked() == 0 {
            driver::load();
        }
        self.linked()
    }

    /// What to give a program in place of a function that it has looked up.
    pub fn wrap(&self, real: usize) -> usize {
        if [0, self.export as usize, self.wrapper as usize].contains(&real) {
            return real;
        }
        find_driver();
        match self.found.compare_exchange(0, real, Relaxed, Relaxed) {
            Err(other) if other != real && real == self.linked() => self.export as usize,
            Err(other) if other != real => real,
            _ => self.wrapper as usize,
        }
    }

    /// Its name without version and stream, and whether it is for the per-thread default stream.
    fn base(&self) -> (&[u8], bool) {
        let name = self.name.to_bytes();
        let base = name.split(|it| *it == b'_').next().unwrap_or(name);
        (base, name.ends_with(b"_ptsz") || name.ends_with(b"_ptds"))
    }

    #[inline(never)]
    fn enter(&self, real: usize, arguments: &Arguments) -> u32 {
        if real == 0 {
            return NO_DEVICE;
        }
        if let Action::Find = self.action {
            let result = unsafe { driver::invoke(real, arguments) };
            if result == 0 {
                unsafe { replace_found(arguments) };
            }
            return result;
        }
        let errno = unsafe { *sys::__errno_location() };
        let Some(thread) = Thread::enter() else {
            return unsafe { driver::invoke(real, arguments) };
        };
        let mut call = Call {
            thread,
            name: self.name,
            real,
            arguments,
            stream: 0,
            graph: 0,
            context: 0,
            moment: [0; 3],
            errno,
        };
        let result = actions::perform(&mut call, self.action);
        call.thread.is_inside = false;
        unsafe { *sys::__errno_location() = call.errno };
        result
    }
}

/// All is looked up at once. Later, a thread that waited for the loader could deadlock with one that
/// loads a library, whose constructors wait for CUDA.
fn find_driver() {
    if driver::find() {
        HOOKS.iter().for_each(|it| _ = it.linked());
    }
}

/// One name stands for several variants with different parameters. The address tells which it is,
/// so a variant that is newer than this table is left alone.
unsafe fn replace_found(&[name, to, version, flags, ..]: &Arguments) {
    let (name, real) = unsafe { (sys::c_text(name as _), driver::field(to, 0) as usize) };
    let variants = || HOOKS.iter().filter(|it| Some(it.base().0) == name);
    let is_ours = |it: &&Hook| [it.export as usize, it.wrapper as usize].contains(&real);
    if real == 0 || variants().next().is_none() || variants().any(is_ours) {
        return;
    }
    let by_address =
        || variants().find(|it| [driver::export(it.name), it.linked()].contains(&real));
    let by_version = || {
        let is_exported = sys::symbol_at(real).is_some_and(|it| it.address == real);
        let (version, is_per_thread) = (version as u32, flags & 2 != 0);
        let old_enough =
            variants().filter(|it| it.since <= version && it.base().1 <= is_per_thread);
        let newest = old_enough.max_by_key(|it| (it.since, it.base().1));
        newest.filter(|_| !is_exported && version <= NEWEST)
    };
    match by_address().or_else(by_version) {
        Some(hook) => unsafe { (to as *mut usize).write_unaligned(hook.wrap(real)) },
        None if variants().any(|it| it.since <= version as u32) => {
            if let Some(thread) = Thread::enter() {
                state::note(gap::UNKNOWN_CALL);
                thread.is_inside = false;
            }
        }
        None => {}
    }
}

/// Each row has the variants of a function, the version that brought them, and what to do.
macro_rules! hooks {
    ($($($name:ident)+, $since:literal => $action:expr;)*) => {
        $($(
            #[allow(non_snake_case)]
            mod $name {
                use super::*;

                pub static HOOK: Hook = Hook {
                    name: match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                        Ok(name) => name,
                        Err(_) => unreachable!(),
                    },
                    since: $since,
                    action: $action,
                    export: $name,
                    linked: AtomicUsize::new(0),
                    wrapper,
                    found: AtomicUsize::new(0),
                };

                #[unsafe(no_mangle)]
                extern "C" fn $name(
                    a: u64, b: u64, c: u64, d: u64, e: u64, f: u64,
                    g: u64, h: u64, i: u64, j: u64, k: u64, l: u64,
                ) -> u32 {
                    HOOK.enter(HOOK.linked_or_loaded(), &[a, b, c, d, e, f, g, h, i, j, k, l])
                }

                extern "C" fn wrapper(
                    a: u64, b: u64, c: u64, d: u64, e: u64, f: u64,
                    g: u64, h: u64, i: u64, j: u64, k: u64, l: u64,
                ) -> u32 {
                    HOOK.enter(HOOK.found.load(Relaxed), &[a, b, c, d, e, f, g, h, i, j, k, l])
                }
            }
        )+)*

        pub static HOOKS: &[&Hook] = &[$($(&$name::HOOK,)+)*];
    };
}

hooks! {
    cuGetProcAddress, 11030 => Action::Find;
    cuGetProcAddress_v2, 12000 => Action::Find;

    cuMemAlloc_v2, 3020 => Action::Allocate(allocation::DEVICE);
    cuMemAllocPitch_v2, 3020 => Action::AllocatePitch;
    cuMemAllocManaged, 6000 => Action::Allocate(allocation::MANAGED);
    cuMemAllocHost_v2, 3020 => Action::Allocate(allocation::PINNED);
    cuMemHostAlloc, 2020 => Action::Allocate(allocation::PINNED);
    cuMemHostRegister_v2, 6050 => Action::Adopt(allocation::REGISTERED);
    cuMemMap, 10020 => Action::Adopt(allocation::VIRTUAL);
    cuMemAllocAsync cuMemAllocAsync_ptsz, 11020 => Action::AllocateOnStream(2);
    cuMemAllocFromPoolAsync cuMemAllocFromPoolAsync_ptsz, 11020 => Action::AllocateOnStream(3);
    cuMemFree_v2, 3020 => Action::Free;
    cuMemFreeHost cuMemHostUnregister, 2000 => Action::FreeHost;
    cuMemFreeAsync cuMemFreeAsync_ptsz, 11020 => Action::FreeOnStream;
    cuMemUnmap, 10020 => Action::Unmap;
    cuMemGetAddressRange_v2, 3020 => Action::AddressRange;
    cuCtxEnablePeerAccess, 4000 => Action::EnablePeer;

    cuLaunchKernel cuLaunchKernel_ptsz, 4000 => Action::Launch;
    cuLaunchKernelEx cuLaunchKernelEx_ptsz, 11060 => Action::LaunchEx;
    cuLaunchCooperativeKernel cuLaunchCooperativeKernel_ptsz, 9000 => Action::LaunchCooperative;
    cuModuleGetFunction, 2000 => Action::GetFunction;
    cuLibraryGetKernel, 12000 => Action::GetKernel;
    cuKernelGetFunction, 12000 => Action::KernelToFunction;
    cuModuleUnload cuLibraryUnload, 2000 => Action::Unload;

    cuMemcpy cuMemcpy_ptds cuMemcpyHtoD_v2 cuMemcpyHtoD_v2_ptds cuMemcpyDtoH_v2 cuMemcpyDtoH_v2_ptds
        cuMemcpyDtoD_v2 cuMemcpyDtoD_v2_ptds, 3020 => Action::Copy(Transfer::Linear, None);
    cuMemcpyAsync cuMemcpyAsync_ptsz cuMemcpyHtoDAsync_v2 cuMemcpyHtoDAsync_v2_ptsz
        cuMemcpyDtoHAsync_v2 cuMemcpyDtoHAsync_v2_ptsz cuMemcpyDtoDAsync_v2
        cuMemcpyDtoDAsync_v2_ptsz, 3020 => Action::Copy(Transfer::Linear, Some(3));
    cuMemcpyPeer cuMemcpyPeer_ptds, 4000 => Action::Copy(Transfer::Peer, None);
    cuMemcpyPeerAsync cuMemcpyPeerAsync_ptsz, 4000 => Action::Copy(Transfer::Peer, Some(5));
    cuMemcpy2D_v2 cuMemcpy2D_v2_ptds cuMemcpy2DUnaligned_v2
        cuMemcpy2DUnaligned_v2_ptds, 3020 => Action::Copy(Transfer::Flat, None);
    cuMemcpy2DAsync_v2 cuMemcpy2DAsync_v2_ptsz, 3020 => Action::Copy(Transfer::Flat, Some(1));
    cuMemcpy3D_v2 cuMemcpy3D_v2_ptds cuMemcpy3DPeer
        cuMemcpy3DPeer_ptds, 3020 => Action::Copy(Transfer::Deep, None);
    cuMemcpy3DAsync_v2 cuMemcpy3DAsync_v2_ptsz cuMemcpy3DPeerAsync
        cuMemcpy3DPeerAsync_ptsz, 3020 => Action::Copy(Transfer::Deep, Some(1));
    cuMemcpyBatchAsync cuMemcpyBatchAsync_ptsz, 12080 => Action::Copy(Transfer::Batch, Some(8));
    cuMemcpyBatchAsync_v2 cuMemcpyBatchAsync_v2_ptsz, 13000 => Action::Copy(Transfer::Batch, Some(7));
    cuMemsetD8_v2 cuMemsetD8_v2_ptds, 3020 => Action::Copy(Transfer::Set(1), None);
    cuMemsetD16_v2 cuMemsetD16_v2_ptds, 3020 => Action::Copy(Transfer::Set(2), None);
    cuMemsetD32_v2 cuMemsetD32_v2_ptds, 3020 => Action::Copy(Transfer::Set(4), None);
    cuMemsetD8Async cuMemsetD8Async_ptsz, 3020 => Action::Copy(Transfer::Set(1), Some(3));
    cuMemsetD16Async cuMemsetD16Async_ptsz, 3020 => Action::Copy(Transfer::Set(2), Some(3));
    cuMemsetD32Async cuMemsetD32Async_ptsz, 3020 => Action::Copy(Transfer::Set(4), Some(3));
    cuMemsetD2D8_v2 cuMemsetD2D8_v2_ptds, 3020 => Action::Copy(Transfer::SetRows(1), None);
    cuMemsetD2D8Async cuMemsetD2D8Async_ptsz, 3020 => Action::Copy(Transfer::SetRows(1), Some(5));

    cuCtxSynchronize, 2000 => Action::WaitForDevice;
    cuCtxSynchronize_v2, 13000 => Action::WaitForDevice;
    cuStreamSynchronize cuStreamSynchronize_ptsz, 2000 => Action::WaitForStream;
    cuEventSynchronize, 2000 => Action::WaitForEvent;

    cuDevicePrimaryCtxRetain, 7000 => Action::RetainPrimary;
    cuDevicePrimaryCtxReset, 7000 => Action::EndPrimary { is_reset: true };
    cuDevicePrimaryCtxReset_v2, 11000 => Action::EndPrimary { is_reset: true };
    cuDevicePrimaryCtxRelease, 7000 => Action::EndPrimary { is_reset: false };
    cuDevicePrimaryCtxRelease_v2, 11000 => Action::EndPrimary { is_reset: false };
    cuCtxDestroy_v2, 4000 => Action::EndContext;

    cuStreamBeginCapture cuStreamBeginCapture_ptsz, 10000 => Action::BeginCapture(None);
    cuStreamBeginCapture_v2 cuStreamBeginCapture_v2_ptsz, 10010 => Action::BeginCapture(None);
    cuStreamBeginCaptureToGraph
        cuStreamBeginCaptureToGraph_ptsz, 12030 => Action::BeginCapture(Some(1));
    cuStreamEndCapture cuStreamEndCapture_ptsz, 10000 => Action::EndCapture;
    cuGraphClone cuGraphInstantiate, 10000 => Action::Instantiate;
    cuGraphInstantiate_v2 cuGraphInstantiateWithFlags cuGraphInstantiateWithParams
        cuGraphInstantiateWithParams_ptsz, 11000 => Action::Instantiate;
    cuGraphExecUpdate, 10020 => Action::UpdateGraph;
    cuGraphExecUpdate_v2, 12000 => Action::UpdateGraph;
    cuGraphDestroy cuGraphExecDestroy, 10000 => Action::DestroyGraph;
    cuGraphLaunch cuGraphLaunch_ptsz, 10000 => Action::LaunchGraph;
    cuGraphAddKernelNode, 10000 => Action::AddKernel { graph: 1, node: 4 };
    cuGraphAddKernelNode_v2, 12000 => Action::AddKernel { graph: 1, node: 4 };
    cuGraphExecKernelNodeSetParams, 10010 => Action::AddKernel { graph: 0, node: 2 };
    cuGraphExecKernelNodeSetParams_v2, 12000 => Action::AddKernel { graph: 0, node: 2 };
    cuGraphAddNode, 12020 => Action::AddNode { graph: 1, node: 4 };
    cuGraphAddNode_v2, 12030 => Action::AddNode { graph: 1, node: 5 };
    cuGraphExecNodeSetParams, 12020 => Action::AddNode { graph: 0, node: 2 };
    cuGraphAddChildGraphNode, 10000 => Action::AddChild;
    cuGraphAddMemAllocNode, 11040 => Action::AddAllocation;

    cuEventQuery cuStreamQuery cuStreamQuery_ptsz, 2000 => Action::Query;
    cuInit cuEventRecord cuEventRecord_ptsz cuEventRecordWithFlags
        cuEventRecordWithFlags_ptsz cuStreamWaitEvent
        cuStreamWaitEvent_ptsz cuStreamCreate cuStreamCreateWithPriority cuFuncSetAttribute
        cuKernelSetAttribute cuModuleLoad cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary
        cuLibraryLoadData cuMemCreate cuMemSetAccess cuMemAddressReserve cuIpcGetMemHandle
        cuTensorMapEncodeTiled cuLaunchHostFunc cuLaunchHostFunc_ptsz, 2000 => Action::Watch;
}
