//! Registers, by group. Their numbers differ between versions, so they go by name.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use crate::model::{Place, Register, RegisterGroup};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::query::{Query, Scope};

/// The focused thread's registers: each one's number and name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RegisterNames {
    pub on_gpu: bool,
}

impl Query for RegisterNames {
    type Output = BTreeMap<RegisterGroup, Vec<(usize, String)>>;
    const SCOPE: Scope = Scope::Run;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<Self::Output> {
        let reply = gdb.at(place, "-data-list-register-names").await?;
        let mut groups = Self::Output::new();
        for (number, name) in reply.fields.texts("register-names").enumerate() {
            let group = if self.on_gpu {
                gpu_group(name)
            } else {
                host_group(name)
            };
            if let Some(group) = group {
                groups
                    .entry(group)
                    .or_default()
                    .push((number, name.to_owned()));
            }
        }
        Ok(groups)
    }
}

fn gpu_group(name: &str) -> Option<RegisterGroup> {
    match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        // Gaps, internals, and the registers that are constants.
        "" | "RZ" | "URZ" | "PT" | "UPT" => None,
        stem if stem.starts_with('(') => None,
        "R" => Some(RegisterGroup::General),
        "P" => Some(RegisterGroup::Predicates),
        "UR" | "UP" => Some(RegisterGroup::Uniform),
        _ => Some(RegisterGroup::Special),
    }
}

/// For x86-64 and AArch64. Registers that are part of another one are left out.
fn host_group(name: &str) -> Option<RegisterGroup> {
    match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "r" | "x" | "rax" | "rbx" | "rcx" | "rdx" | "rsi" | "rdi" | "rbp" | "rsp" | "rip"
        | "pc" => Some(RegisterGroup::General),
        "xmm" | "st" | "v" => Some(RegisterGroup::Vector),
        "eflags" | "mxcsr" | "cs" | "ss" | "ds" | "es" | "fs" | "gs" | "fs_base" | "gs_base"
        | "sp" | "cpsr" | "fpsr" | "fpcr" => Some(RegisterGroup::Special),
        _ => None,
    }
}

/// In hexadecimal. Those that the kernel does not use are left out.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RegisterValues(pub Vec<(usize, String)>);

impl Query for RegisterValues {
    type Output = Vec<Register>;
    const SCOPE: Scope = Scope::Frame;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<Self::Output> {
        match read(gdb, place, &self.0).await {
            Err(Error::Refused(_)) => {}
            other => return other,
        }
        // One unreadable register fails the whole batch.
        let singly = join_all(self.0.chunks(1).map(|one| read(gdb, place, one))).await;
        let results = singly.into_iter().zip(self.0);
        let registers = results.flat_map(|(read, (_, name))| {
            read.unwrap_or_else(|_| vec![Register { name, value: None }])
        });
        Ok(registers.collect())
    }
}

async fn read(gdb: &Gdb, place: Place, wanted: &[(usize, String)]) -> Result<Vec<Register>> {
    let numbers: Vec<_> = wanted
        .iter()
        .map(|(number, _)| number.to_string())
        .collect();
    let command = format!(
        "-data-list-register-values --skip-unavailable x {}",
        numbers.join(" ")
    );
    let reply = gdb.at(place, command).await?;
    let registers = reply.fields.items("register-values").filter_map(|item| {
        let number: usize = item.parsed("number")?;
        let (_, name) = wanted.iter().find(|(wanted, _)| *wanted == number)?;
        Some(Register {
            name: name.clone(),
            value: item.string("value").filter(|value| !value.starts_with('<')),
        })
    });
    Ok(registers.collect())
}
