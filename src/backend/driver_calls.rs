//! cuda-gdb's statistics of its calls to the driver, which tell what a step really did.

use std::time::Duration;

use super::gdb::Gdb;
use crate::mi;

/// The driver gives up on a single instruction after about six seconds.
pub const STEP_TIMEOUT: Duration = Duration::from_secs(5);

pub const COMMAND: &str = "maintenance print cuda_stats";

/// How often devices were resumed and suspended, by the name of the call.
pub type Resumes = Vec<(String, u64)>;

pub struct DriverCalls(Vec<Call>);

struct Call {
    name: String,
    count: u64,
    longest: Duration,
}

impl DriverCalls {
    /// A debugger that has no such table has counted nothing.
    pub async fn read(gdb: &Gdb) -> Self {
        let table = gdb.send(mi::console(COMMAND)).await;
        Self::parse(&table.unwrap_or_default().console)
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

    /// `None` for a table that does not count resumes: every live kernel has had one.
    pub fn resumes(&self) -> Option<Resumes> {
        let of_devices = || self.0.iter().filter(|call| !call.name.contains("warp"));
        of_devices().find(|call| call.name.contains("resume") && call.count > 0)?;
        let calls =
            of_devices().filter(|it| it.name.contains("resume") || it.name.contains("suspend"));
        Some(calls.map(|call| (call.name.clone(), call.count)).collect())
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
