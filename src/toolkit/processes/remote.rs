//! Reading another machine's /proc, with one shell script.

use std::collections::BTreeMap;
use std::io;

use super::gpus::GpuTable;
use super::snapshot::{CUDA_MAPPING, Entry, RANK_VARIABLES, Snapshot};
use crate::host::Host;
use crate::toolkit::script;

pub fn snapshot(host: &Host) -> io::Result<Snapshot> {
    let names = RANK_VARIABLES.map(|(rank, size)| format!("{rank}|{size}"));
    let variables = format!("^({})=", names.join("|"));
    let script = script::spawn(include_str!("processes.sh"), [&variables, CUDA_MAPPING]);
    let output = script::output(host, &script)?;
    Ok(parse(&String::from_utf8_lossy(&output)))
}

fn parse(output: &str) -> Snapshot {
    let mut snapshot = Snapshot::default();
    let mut entries = BTreeMap::<u32, Entry>::new();
    let mut own_pid = None;
    let records = output.split('\0').filter_map(|record| {
        let (pid, rest) = record.split_once('/')?;
        Some((pid.parse().ok()?, rest.split_once(':')?))
    });
    for (pid, (kind, value)) in records {
        let entry = entries.entry(pid).or_default();
        entry.pid = pid;
        match kind {
            "self" => own_pid = value.parse().ok(),
            "namespace" => snapshot.pid_namespace = value.to_owned(),
            "uptime" => snapshot.uptime = value.to_owned(),
            "gpus" => snapshot.gpus = GpuTable::parse(value),
            "stat" => entry.stat = value.to_owned(),
            "cmdline" => entry.arguments.push(value.to_owned()),
            "environ" => drop(entry.read_variable(value.as_bytes())),
            "cuda" => entry.maps_cuda = true,
            "open" => entry.read_open_file(value),
            "user" => {
                let (id, name) = value.split_once(' ').unwrap_or_default();
                entry.user = if name == "UNKNOWN" { id } else { name }.to_owned();
            }
            _ => {}
        }
    }
    // The script's own helpers have no user: each had ended before the owners were read.
    entries.retain(|pid, entry| Some(*pid) != own_pid && !entry.user.is_empty());
    snapshot.entries = entries.into_values().collect();
    snapshot
}
