//! What is running: host threads, kernels and GPUs.

use crate::model::{Gpu, HostThread, Kernel, Place};
use crate::source::gdb::error::Result;
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::frames::read_frame;
use crate::source::gdb::mi::{self, Fields};
use crate::source::gdb::query::{Query, Scope};
use crate::text::is_word;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct HostThreads;

impl Query for HostThreads {
    type Output = Vec<HostThread>;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, _: Place) -> Result<Self::Output> {
        let reply = gdb.send("-thread-info").await?;
        let read = |thread: &Fields| {
            Some(HostThread {
                id: thread.parsed("id")?,
                name: thread.string("name"),
                frame: thread.child("frame").map(read_frame).unwrap_or_default(),
            })
        };
        Ok(reply.fields.items("threads").filter_map(read).collect())
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Kernels;

impl Query for Kernels {
    type Output = Vec<Kernel>;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, _: Place) -> Result<Self::Output> {
        read_kernels(gdb).await
    }
}

pub async fn read_kernels(gdb: &Gdb) -> Result<Vec<Kernel>> {
    read_table(gdb, "-cuda-info-kernels", |row| {
        Some(Kernel {
            id: row.parsed("kernel")?,
            device: row.parsed("device")?,
            name: kernel_name(row.text("invocation").unwrap_or_default()).to_owned(),
            grid: row.parsed("gridDim")?,
            block: row.parsed("blockDim")?,
            status: row.string("status").unwrap_or_default(),
        })
    })
    .await
}

/// The arguments are MI text, `scatter(,args=[...])`; after an attach, `scatter(out=0x7f00)`.
fn kernel_name(invocation: &str) -> &str {
    let is_argument = |rest: &str| {
        let name = rest.trim_start_matches(',');
        let after = name.trim_start_matches(is_word);
        rest == ")" || (after.starts_with('=') && after.len() < name.len())
    };
    let mut opens = invocation.match_indices('(').map(|(at, _)| at);
    let end = opens.find(|&at| is_argument(&invocation[at + 1..]));
    &invocation[..end.unwrap_or(invocation.len())]
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Gpus;

impl Query for Gpus {
    type Output = Vec<Gpu>;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, _: Place) -> Result<Self::Output> {
        read_table(gdb, "-cuda-info-devices", |row| {
            Some(Gpu {
                id: row.parsed("device")?,
                name: row.string("name").or(row.string("description"))?,
                architecture: row.string("sm_type")?,
                sms: row.parsed("num_sms")?,
                warps_per_sm: row.parsed("num_warps")?,
                lanes_per_warp: row.parsed("num_lanes")?,
            })
        })
        .await
    }
}

async fn read_table<T>(
    gdb: &Gdb,
    command: &str,
    read_row: impl Fn(&Fields) -> Option<T>,
) -> Result<Vec<T>> {
    if !gdb.sees_gpu {
        return Ok(Vec::new());
    }
    let table = gdb.send(command).await?.fields;
    Ok(table.rows().filter_map(read_row).collect())
}

/// The console lines that begin with this text.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Completions(pub String);

impl Query for Completions {
    type Output = Vec<String>;
    const SCOPE: Scope = Scope::Frame;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<Self::Output> {
        let reply = gdb
            .at(place, format!("-complete {}", mi::quote(&self.0)))
            .await?;
        Ok(reply.fields.texts("matches").map(str::to_owned).collect())
    }
}

#[test]
fn a_kernels_name_ends_before_its_arguments() {
    for name in ["scatter", "(anonymous namespace)::fill<(int)3>"] {
        for arguments in [r#"(,args=[{name="out"}])"#, "(out=0x7f00)", "()", ""] {
            assert_eq!(kernel_name(&format!("{name}{arguments}")), name);
        }
    }
}
