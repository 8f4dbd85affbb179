//! What is running: host threads, kernels and GPUs.

use crate::backend::control::read_frame;
use crate::backend::error::Result;
use crate::backend::gdb::Gdb;
use crate::backend::query::{Query, Scope};
use crate::mi::{self, Fields};
use crate::model::{Gpu, HostThread, Kernel, Place};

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
        // The invocation has MI text inside it: `scatter(,args=[...])`.
        let invocation = row.text("invocation").unwrap_or_default();
        let name = invocation.split("(,args=").next().unwrap_or_default();
        Some(Kernel {
            id: row.parsed("kernel")?,
            device: row.parsed("device")?,
            name: name.trim_end_matches("()").to_owned(),
            grid: row.parsed("gridDim")?,
            block: row.parsed("blockDim")?,
            status: row.string("status").unwrap_or_default(),
        })
    })
    .await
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
