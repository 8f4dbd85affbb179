//! NVML, for child processes only: like CUDA, it hangs when the driver is sick.

use std::io::Write;
use std::sync::LazyLock;

use nvml_wrapper::Nvml;
use nvml_wrapper::enums::device::UsedGpuMemory;

static NVML: LazyLock<Option<Nvml>> = LazyLock::new(|| Nvml::init().ok());

pub(super) fn driver_release() -> Option<String> {
    NVML.as_ref()?.sys_driver_version().ok()
}

pub(super) fn free_and_used(uuid: &str) -> Option<(u64, u64)> {
    let nvml = NVML.as_ref()?;
    let find = |kind| nvml.device_by_uuid(format!("{kind}-{uuid}")).ok();
    let memory = find("GPU").or_else(|| find("MIG"))?.memory_info().ok()?;
    Some((memory.free, memory.used))
}

/// Prints who uses which GPU, in the lines that `processes::GpuTable` reads.
pub fn print_gpu_use() -> Option<()> {
    let nvml = NVML.as_ref()?;
    let mut out = std::io::stdout();
    for index in 0..nvml.device_count().ok()? {
        // One GPU that has fallen off the bus does not hide the others.
        let Ok(device) = nvml.device_by_index(index) else {
            continue;
        };
        writeln!(out, "gpu, {index}, {index}").ok()?;
        if let Ok(minor) = device.minor_number() {
            writeln!(out, "minor, {index}, {minor}").ok()?;
        }
        for process in device.running_compute_processes().unwrap_or_default() {
            let bytes = match process.used_gpu_memory {
                UsedGpuMemory::Used(bytes) => bytes.to_string(),
                UsedGpuMemory::Unavailable => "unknown".to_owned(),
            };
            writeln!(out, "use, {index}, {}, {bytes}", process.pid).ok()?;
        }
    }
    Some(())
}
