//! What Ranks and Devices read from a session: its main thread, its device and its kernel.

use super::{Fetched, Session};
use crate::model::{BlockNeeds, DeviceProps, Gpu, Kernel, SmLimits, Version, View};
use crate::source::gdb::attach::{DeviceVariable, MainThread};

/// The kernel in focus, and the GPU that the debugger says it runs on.
pub struct FocusedKernel {
    pub kernel: Kernel,
    pub gpu: Gpu,
    pub needs: BlockNeeds,
    /// `None` for an architecture that is newer than Warpscope.
    pub sm: Option<SmLimits>,
}

impl Session {
    pub fn main_thread(&self) -> Fetched<View> {
        self.fetch(MainThread)
    }

    pub fn device_variable(&self, expression: &str) -> Fetched<DeviceProps> {
        self.fetch(DeviceVariable(expression.to_owned()))
    }

    /// `None` with the focus on the host, and until the debugger has answered.
    pub fn focused_kernel(&self) -> Option<FocusedKernel> {
        let id = self.last_view()?.focus.gpu()?.kernel;
        // An id means one launch, so an answer from an earlier stop is still true of it.
        let (kernels, gpus, used) = (self.kernels(), self.gpus(), self.kernel_use(id));
        let kernel = kernels
            .value?
            .iter()
            .find(|kernel| kernel.id == id)?
            .clone();
        let gpu = gpus
            .value?
            .iter()
            .find(|gpu| gpu.id == kernel.device)?
            .clone();
        if used.value.is_none() && used.error.is_none() {
            return None;
        }
        let sm = Version::of_architecture(&gpu.architecture).and_then(SmLimits::of);
        let used = used.value.as_deref();
        Some(FocusedKernel {
            needs: BlockNeeds {
                size: kernel.block,
                registers_per_thread: used.and_then(|used| used.registers_per_thread),
                shared_bytes: used.and_then(|used| used.shared_bytes),
            },
            sm: sm.filter(|sm| sm.warps == u64::from(gpu.warps_per_sm)),
            kernel,
            gpu,
        })
    }
}
