//! A dump and its packed copy are one rank, not two.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::contents::Contents;
use super::packing::Packing;
use super::recognize::head;
use super::rows::LARGEST_TABLE;
use super::sections::Kind;
use crate::host::{Cancel, Host};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity {
    Content(Vec<u8>),
    /// On another machine: its header, and its path without the packing's extension.
    Name(Vec<u8>, PathBuf),
}

/// Leaves out each dump that is also there plain, or in a packing that is quicker to read.
pub fn without_packed_copies(host: &Host, dumps: Vec<PathBuf>) -> Vec<PathBuf> {
    let heads: Vec<_> = dumps.iter().map(|path| head(host, path)).collect();
    let mut packings = HashMap::<_, HashSet<_>>::new();
    for (packing, header) in &heads {
        packings.entry(header).or_default().insert(packing);
    }
    // To know a dump is to unpack it, so only those with a twin's header are examined.
    let identify = |(path, (packing, header)): (&PathBuf, &(Option<Packing>, Vec<u8>))| {
        let identity = match (packings[header].len(), host.is_local(), packing) {
            (1, ..) => return None,
            (_, true, _) => Identity::Content(fingerprint(path)?),
            (_, false, None) => Identity::Name(header.clone(), path.clone()),
            (_, false, Some(_)) => Identity::Name(header.clone(), path.with_extension("")),
        };
        Some((identity, *packing))
    };
    let identities: Vec<_> = dumps.iter().zip(&heads).map(identify).collect();
    let mut quickest = HashMap::new();
    for (identity, packing) in identities.iter().flatten() {
        let known = quickest.entry(identity).or_insert(packing);
        *known = packing.min(known);
    }
    let is_kept = |identity: &Option<_>| {
        identity
            .as_ref()
            .is_none_or(|(identity, packing)| quickest[identity] == packing)
    };
    let kept = dumps
        .into_iter()
        .zip(&identities)
        .filter(|(_, identity)| is_kept(identity));
    kept.map(|(path, _)| path).collect()
}

/// A hash of all but the memory and the code, which can be a hundred gigabytes. The rest holds
/// the process's addresses, every register, and the time.
fn fingerprint(path: &Path) -> Option<Vec<u8>> {
    use Kind::*;
    let dump = Contents::open(path, &Cancel::default(), &|_| {}).ok()?;
    let mut digest = Sha256::new_with_prefix(dump.storage.length().to_le_bytes());
    for section in dump.sections.iter() {
        digest.update(
            [section.offset, section.size, section.address]
                .map(u64::to_le_bytes)
                .as_flattened(),
        );
        if !matches!(
            section.kind,
            GlobalMemory | SharedMemory | LocalMemory | Image | Other | Lost
        ) {
            digest.update(
                dump.storage
                    .read(section.offset, section.size.min(LARGEST_TABLE))
                    .ok()?,
            );
        }
    }
    Some(digest.finalize().to_vec())
}
