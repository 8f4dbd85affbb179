//! Reading a source file in one go, for a background job.

use std::path::Path;

use crate::host::Host;
use crate::workspace::decode_text;

const LARGEST_SOURCE: u64 = 8 << 20;

pub fn read_text(host: &Host, path: &Path) -> Option<String> {
    host.read(path, LARGEST_SOURCE)
        .ok()
        .map(|bytes| decode_text(&bytes))
}
