//! A process's environment as it is now. /proc has it only as it was at the start, before a script
//! set `RANK`, and a program that renames itself overwrites that.

use std::collections::HashMap;

use super::files::Files;
use super::space::Space;

const MOST_VARIABLES: usize = 4096;
/// Of a name and its value. The values that matter are short.
const LONGEST: usize = 512;

/// Those whose names are wanted. `None` for a process that is closed to this user.
pub fn variables(
    pid: u32,
    files: &Files,
    is_wanted: impl Fn(&str) -> bool,
) -> Option<HashMap<String, String>> {
    let at_start = std::fs::read(format!("/proc/{pid}/environ")).ok()?;
    let now = Space::open(pid, files).ok().and_then(|it| current(&it));
    let settings = (at_start.split(|it| *it == 0)).chain(now.iter().flatten().map(Vec::as_slice));
    let pairs = settings.filter_map(|it| str::from_utf8(it).ok()?.split_once('='));
    let wanted = pairs.filter(|(name, _)| is_wanted(name));
    Some(
        wanted
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
    )
}

fn current(space: &Space) -> Option<Vec<Vec<u8>>> {
    let pointer = space.read(space.libc_variable("__environ")?, 8).ok()?;
    let list = u64::from_le_bytes(*pointer.first_chunk()?);
    let list = space.read(list, 8 * MOST_VARIABLES).ok()?;
    let addresses = list.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it));
    let text = |address| {
        let mut bytes = space.read(address, LONGEST).ok()?;
        bytes.truncate(bytes.iter().position(|it| *it == 0)?);
        Some(bytes)
    };
    Some(
        addresses
            .take_while(|it| *it != 0)
            .filter_map(text)
            .collect(),
    )
}
