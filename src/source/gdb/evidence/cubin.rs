//! What only the cubin tells of an instruction: its inlined calls, and an assert's arguments.
//!
//! `frame view` followed by `up`, and `info scope`, would give the calls, but crash cuda-gdb.

use std::path::PathBuf;

use super::{optional, top_of};
use crate::diagnosis::{assert_site, inlined_calls};
use crate::model::{AssertSite, Evidence, Frame, GpuThread};
use crate::source::gdb::control::read_info_line;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi;

const LARGEST_CUBIN: u64 = 256 << 20;

/// The function at `pc`, then those that it was inlined into.
pub async fn chain_at(
    gdb: &Gdb,
    thread: GpuThread,
    pc: u64,
    stack: &[Frame],
    evidence: &Evidence,
) -> Result<Vec<Frame>> {
    let source = match evidence.locate(pc) {
        Some((code, index)) => code[index].source.clone(),
        None => read_info_line(
            &ask(gdb, thread, &format!("info line *{pc:#x}")).await?,
            stack,
        ),
    };
    let (function, cubin) = symbol_at(gdb, thread, pc).await?.unzip();
    let mut chain = vec![Frame {
        address: pc,
        function,
        source,
        library: None,
    }];
    let Some(cubin) = cubin.flatten().filter(|_| chain[0].source.is_some()) else {
        return Ok(chain);
    };
    for call in with_cubin(gdb, cubin, move |bytes| inlined_calls(bytes, pc)).await? {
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

/// The arguments of the `assert` that the instruction at `pc` calls.
pub async fn assert_at(
    gdb: &Gdb,
    thread: GpuThread,
    pc: u64,
    evidence: &Evidence,
) -> Result<Option<AssertSite>> {
    let cubin = symbol_at(gdb, thread, pc)
        .await?
        .and_then(|(_, cubin)| cubin);
    let Some((cubin, (code, index))) = cubin.zip(evidence.locate(pc)) else {
        return Ok(None);
    };
    let code = code.to_vec();
    with_cubin(gdb, cubin, move |bytes| assert_site(&code, index, bytes)).await
}

/// A file that cannot be read is empty, and tells nothing.
async fn with_cubin<T: Send + 'static>(
    gdb: &Gdb,
    cubin: PathBuf,
    work: impl FnOnce(&[u8]) -> T + Send + 'static,
) -> Result<T> {
    let host = gdb.host.clone();
    let read = move || work(&host.read(cubin, LARGEST_CUBIN).unwrap_or_default());
    tokio::task::spawn_blocking(read)
        .await
        .map_err(Error::refused)
}

async fn ask(gdb: &Gdb, thread: GpuThread, command: &str) -> Result<String> {
    let reply = gdb.at(top_of(thread), mi::console(command)).await;
    Ok(optional(reply)?.unwrap_or_default().console)
}

/// The function, and the debugger's own copy of its cubin.
async fn symbol_at(
    gdb: &Gdb,
    thread: GpuThread,
    pc: u64,
) -> Result<Option<(String, Option<PathBuf>)>> {
    // `fill(int*) + 384 in section .text._Z4fillPi of /tmp/cuda-dbg/7/session1/elf.o`
    let text = ask(gdb, thread, &format!("info symbol {pc:#x}")).await?;
    let parts = text
        .lines()
        .next()
        .and_then(|line| line.split_once(" in section "));
    Ok(parts.map(|(symbol, section)| {
        let name = symbol.rsplit_once(" + ").map_or(symbol, |(name, _)| name);
        (
            name.to_owned(),
            section.split_once(" of ").map(|(_, file)| file.into()),
        )
    }))
}
