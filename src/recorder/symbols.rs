//! Functions and lines for return addresses, from the very files that the process had loaded.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache, SymbolKind};
use serde::{Deserialize, Serialize};

use crate::host::lock;
use crate::model::SourceLine;
use crate::text::demangle;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symbol {
    pub function: Option<String>,
    pub source: Option<SourceLine>,
}

/// By return address: a function, then those that it was inlined into.
pub type Symbols = BTreeMap<u64, Vec<Symbol>>;

/// `None` if the file is gone, or is another build than the one that a process loaded before `when`.
pub fn look_up(path: &Path, build_id: &[u8], when: u64, wanted: &BTreeSet<u64>) -> Option<Symbols> {
    /// A live process is read again at each stop.
    type Known = HashMap<(PathBuf, SystemTime, Vec<u8>), Symbols>;
    const MOST_FILES: usize = 256;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    let modified = path
        .metadata()
        .ok()
        .filter(|it| it.is_file())?
        .modified()
        .ok()?;
    if build_id.is_empty() && modified > UNIX_EPOCH + Duration::from_nanos(when) {
        return None;
    }
    let key = (path.to_owned(), modified, build_id.to_owned());
    // The ranks of a job want the same, so they wait for the first.
    let mut known = lock(&KNOWN);
    if known.len() > MOST_FILES {
        known.clear();
    }
    let symbols = known.entry(key).or_default();
    let missing = Vec::from_iter(
        wanted
            .iter()
            .copied()
            .filter(|it| !symbols.contains_key(it)),
    );
    if !missing.is_empty() {
        symbols.extend(from_file(path, build_id, &missing)?);
    }
    Some(
        (wanted
            .iter()
            .filter_map(|it| Some((*it, symbols.get(it)?.clone()))))
        .collect(),
    )
}

/// `addresses` are in order.
fn from_file(path: &Path, build_id: &[u8], addresses: &[u64]) -> Option<Symbols> {
    let file = ReadCache::new(File::open(path).ok()?);
    let elf = ElfFile64::<Endianness, _>::parse(&file).ok()?;
    (elf.build_id().ok()?.unwrap_or_default() == build_id).then_some(())?;
    // By their sizes: in a stripped library the nearest symbol is mostly another function's.
    let mut names = HashMap::new();
    for symbol in elf.symbols().chain(elf.dynamic_symbols()) {
        let first = addresses.partition_point(|it| *it <= symbol.address());
        let is_inside = |it: &&u64| **it - symbol.address() <= symbol.size();
        for address in addresses[first..].iter().take_while(is_inside) {
            if let (SymbolKind::Text, Ok(name)) = (symbol.kind(), symbol.name()) {
                names.entry(*address).or_insert(name);
            }
        }
    }
    let has_lines = elf.section_by_name(".debug_info").is_some();
    let dwarf = has_lines
        .then(|| addr2line::Loader::new(path).ok())
        .flatten();
    let symbols = addresses.iter().map(|&address| {
        // The call is the instruction before.
        let calls = dwarf
            .as_ref()
            .and_then(|it| inlined(it, address.saturating_sub(1)));
        let mut calls = calls.unwrap_or_default();
        if calls.is_empty() {
            calls.push(Symbol {
                function: None,
                source: None,
            });
        }
        if let Some(outer) = calls.last_mut().filter(|it| it.function.is_none()) {
            outer.function = names.get(&address).map(|it| demangle(it).into_owned());
        }
        (address, calls)
    });
    Some(symbols.collect())
}

fn inlined(dwarf: &addr2line::Loader, address: u64) -> Option<Vec<Symbol>> {
    let (mut frames, mut calls) = (dwarf.find_frames(address).ok()?, Vec::new());
    while let Some(frame) = frames.next().ok()? {
        let name = frame.function.as_ref().and_then(|it| it.raw_name().ok());
        let source = frame.location.and_then(|it| {
            let (file, line) = (it.file?.into(), it.line.filter(|it| *it > 0)?);
            Some(SourceLine { file, line })
        });
        let function = name.map(|it| demangle(&it).into_owned());
        calls.push(Symbol { function, source });
    }
    Some(calls)
}
