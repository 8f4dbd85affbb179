//! Examining a machine: its processes, its devices, its toolkit and its debugger.

mod connector;
mod devices;
mod doctor;
mod processes;

pub use connector::Connector;
pub use devices::Inspector;
pub use doctor::Doctor;
pub use processes::{ProcessList, Refreshed};

use crate::host::Host;
use crate::model::{DebuggerPath, Plan, Refusal, Target};
use crate::toolkit;

pub fn find_debugger(host: &Host, plan: &mut Plan) -> Result<DebuggerPath, String> {
    if let Target::Attach(Some(pid)) = plan.target {
        toolkit::prepare_attach(host, pid, &mut plan.environment).map_err(describe)?;
    }
    let qnx = matches!(&plan.target, Target::Server(server) if server.qnx);
    toolkit::find_debugger(host, plan.debugger.as_deref(), qnx)
}

pub fn explain_refusal(host: &Host, plan: &Plan, message: &str) -> Option<String> {
    let Target::Attach(Some(pid)) = plan.target else {
        return None;
    };
    toolkit::explain_refusal(host, pid, &plan.environment, message).map(describe)
}

fn describe(Refusal { cause, remedy }: Refusal) -> String {
    format!("{cause} {remedy}")
}
