//! Which lanes raised an exception. Only a warp's own table of lanes says so.

use futures_util::future::try_join_all;

use super::lanes_command;
use crate::model::{Focus, GpuException, Place, WarpId};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi;
use crate::source::gdb::query::{Query, Scope};

/// The exceptions of these warps, each with its instruction.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Faults(pub Vec<WarpId>);

impl Query for Faults {
    type Output = Vec<GpuException>;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, _: Place) -> Result<Self::Output> {
        let of_warp = async |warp| {
            let mut exceptions = exceptions_of(gdb, warp).await?;
            for exception in &mut exceptions {
                exception.error_pc = error_pc(gdb, exception).await?;
            }
            Ok::<_, Error>(exceptions)
        };
        Ok(try_join_all(self.0.into_iter().map(of_warp))
            .await?
            .concat())
    }
}

/// Without their instructions, which cost a switch of the focus.
pub async fn exceptions_of(gdb: &Gdb, warp: WarpId) -> Result<Vec<GpuException>> {
    let mut faults: Vec<(u32, String)> = Vec::new();
    for row in gdb.send(lanes_command(warp.slot)).await?.fields.rows() {
        let name = row.text("exception").filter(|&name| name != "None");
        let bit = row.parsed("lane").and_then(|lane| 1u32.checked_shl(lane));
        let Some((name, bit)) = name.zip(bit) else {
            continue;
        };
        match faults.iter_mut().find(|(_, known)| known == name) {
            Some((lanes, _)) => *lanes |= bit,
            None => faults.push((bit, name.to_owned())),
        }
    }
    let exception = |(lanes, name)| GpuException {
        name,
        detail: None,
        device: warp.slot.device,
        sm: warp.slot.sm,
        error_pc: None,
        warp: Some((warp, lanes)),
        kernel: Some(warp.kernel),
    };
    Ok(faults.into_iter().map(exception).collect())
}

pub async fn error_pc(gdb: &Gdb, exception: &GpuException) -> Result<Option<u64>> {
    let Some((warp, lanes)) = exception.warp else {
        return Ok(None);
    };
    let place = Focus::Gpu(warp.thread(lanes.trailing_zeros())).at_frame(0);
    match gdb.evaluate(place, "$errorpc").await {
        // A pointer prints with its type first.
        Ok(text) => Ok(text
            .split_whitespace()
            .find_map(mi::parse_address)
            .filter(|&pc| pc != 0)),
        Err(Error::Refused(_)) => Ok(None),
        Err(other) => Err(other),
    }
}
