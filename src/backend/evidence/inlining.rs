//! The functions at an instruction where no thread stands.
//!
//! `frame view` followed by `up`, and `info scope`, would tell, but crash cuda-gdb.

use std::path::PathBuf;

use super::{optional, top_of};
use crate::backend::control::read_info_line;
use crate::backend::error::{Error, Result};
use crate::backend::gdb::Gdb;
use crate::diagnosis::inlined_calls;
use crate::mi;
use crate::model::{Evidence, Frame, GpuThread};

const LARGEST_CUBIN: u64 = 256 << 20;

/// The function at `pc`, then those that it was inlined into.
pub async fn chain_at(
    gdb: &Gdb,
    thread: GpuThread,
    pc: u64,
    stack: &[Frame],
    evidence: &Evidence,
) -> Result<Vec<Frame>> {
    let ask = async |command: String| {
        let reply = gdb.at(top_of(thread), mi::console(&command)).await;
        optional(reply).map(|reply| reply.unwrap_or_default().console)
    };
    let source = match evidence.locate(pc) {
        Some((code, index)) => code[index].source.clone(),
        None => read_info_line(&ask(format!("info line *{pc:#x}")).await?, stack),
    };
    let (function, cubin) = read_info_symbol(&ask(format!("info symbol {pc:#x}")).await?).unzip();
    let mut chain = vec![Frame {
        address: pc,
        function,
        source,
        library: None,
    }];
    let Some(cubin) = cubin.flatten().filter(|_| chain[0].source.is_some()) else {
        return Ok(chain);
    };
    let host = gdb.host.clone();
    let read = move || inlined_calls(&host.read(cubin, LARGEST_CUBIN).unwrap_or_default(), pc);
    for call in tokio::task::spawn_blocking(read)
        .await
        .map_err(Error::refused)?
    {
        let last = chain.len() - 1;
        let function = std::mem::replace(&mut chain[last].function, call.callee);
        chain.push(Frame {
            address: pc,
            function,
            source: call.site,
            library: None,
        });
    }
    Ok(chain)
}

/// Reads `fill(int*) + 384 in section .text._Z4fillPi of /tmp/cuda-dbg/7/session1/elf.o`.
fn read_info_symbol(text: &str) -> Option<(String, Option<PathBuf>)> {
    let (symbol, section) = text.lines().next()?.split_once(" in section ")?;
    let name = symbol.rsplit_once(" + ").map_or(symbol, |(name, _)| name);
    let file = section.split_once(" of ").map(|(_, file)| file.into());
    Some((name.to_owned(), file))
}
