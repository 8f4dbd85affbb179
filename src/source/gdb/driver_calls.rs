//! cuda-gdb's statistics of its calls to the driver, which tell what a step really did.

use std::time::Duration;

use super::connection::Connection;
use crate::source::gdb::mi;

/// The driver gives up on a single instruction after about six seconds.
pub const STEP_TIMEOUT: Duration = Duration::from_secs(5);

pub const COMMAND: &str = "maintenance print cuda_stats";

pub const RESET: &str = "maintenance reset_cuda_stats";

pub struct DriverCalls(Vec<Call>);

struct Call {
    name: String,
    count: u64,
    longest: Duration,
}

impl DriverCalls {
    /// The calls since the last reset. `None` from a debugger that has no such table.
    pub async fn read(gdb: &Connection) -> Option<Self> {
        let table = gdb.send(mi::console(COMMAND)).await.ok()?;
        Some(Self::parse(&table.console))
    }

    /// Before 13.2 the table is written a character at a time, so it pays to keep it short.
    pub fn reset(gdb: &Connection) {
        drop(gdb.send(mi::console(RESET)));
    }

    pub fn parse(table: &str) -> Self {
        let read = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
            [name, count, _average, _shortest, longest, _total] => Some(Call {
                name: name.to_owned(),
                count: count.parse().ok()?,
                longest: Duration::from_micros(longest.parse().ok()?),
            }),
            _ => None,
        };
        Self(table.lines().filter_map(read).collect())
    }

    /// Whether a whole device has been resumed or suspended.
    pub fn has_run_freely(&self) -> bool {
        let mut of_devices = (self.0.iter()).filter(|it| it.count > 0 && !it.name.contains("warp"));
        of_devices.any(|it| it.name.contains("resume") || it.name.contains("suspend"))
    }

    pub fn has_timed_out(&self) -> bool {
        let is_slow_step =
            |it: &Call| it.name.contains("single_step") && it.longest >= STEP_TIMEOUT;
        self.0.iter().any(is_slow_step)
    }
}

#[test]
fn only_a_single_instruction_that_took_seconds_is_a_timeout() {
    let calls = |rows| DriverCalls::parse(rows).has_timed_out();
    assert!(calls(
        "single_step_warp  2  6200483  5810937  6590029  12400966 \n"
    ));
    assert!(!calls(
        "single_step_warp  18  111539  9000  390000  2007702 \n"
    ));
    assert!(!calls(
        "resume_warps_until_pc  1  9000000  9000000  9000000  9000000 \n"
    ));
}
