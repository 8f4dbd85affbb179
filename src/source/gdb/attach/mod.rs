//! Questions for the table of ranks and for the device inspector.

mod device_variable;
mod kernel_needs;
mod main_thread;

pub use device_variable::DeviceVariable;
pub use kernel_needs::{KernelNeeds, KernelUse};
pub use main_thread::MainThread;
