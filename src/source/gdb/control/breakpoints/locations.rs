//! The addresses that the debugger has given a breakpoint, and which of them are the user's.

use std::path::PathBuf;

use super::paths::UsersFile;
use crate::source::gdb::mi::Fields;

#[derive(Default)]
pub struct Locations {
    pub own: Vec<Location>,
    /// In other files of the same name.
    pub foreign: Vec<Location>,
}

#[derive(Default)]
pub struct Location {
    /// Such as `2.1`. A breakpoint's only one has none.
    pub number: Option<String>,
    pub file: PathBuf,
    pub address: u64,
    pub line: Option<u32>,
}

impl Locations {
    /// Without `file`, all are the user's.
    pub fn read(breakpoint: &Fields, file: Option<&mut UsersFile>) -> Self {
        let listed: Vec<_> = (breakpoint.items("locations").chain([breakpoint]))
            .filter(|it| it.address("addr").is_some())
            .collect();
        let path = |it: &Fields| it.text("fullname").map(PathBuf::from);
        let own_files = file.map(|file| {
            let mut candidates = Vec::new();
            for (built, it) in listed.iter().filter_map(|it| Some((path(it)?, it))) {
                if !(it.text("func")).is_some_and(|function| file.rules_out(&built, function)) {
                    candidates.push(built);
                }
            }
            file.among(candidates)
        });
        let mut locations = Self::default();
        for fields in listed {
            let number = fields.string("number").unwrap_or_default();
            let is_listed = number.contains('.');
            // A kernel's breakpoint first gets a disabled location on the host's stub.
            if is_listed && fields.text("enabled") != Some("y") {
                continue;
            }
            let list = match own_files.as_ref().zip(path(fields)) {
                Some((own, path)) if !own.contains(&path) => &mut locations.foreign,
                _ => &mut locations.own,
            };
            list.push(Location {
                number: is_listed.then_some(number),
                file: path(fields).unwrap_or_default(),
                address: fields.address("addr").unwrap_or_default(),
                line: fields.parsed("line"),
            });
        }
        locations
    }
}
