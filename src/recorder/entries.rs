//! A record's blocks, cut into entries whose checksums hold.

use super::format::{Head, Region, allocation, header};
use super::header::{BLOCK_BYTES, word};

pub struct Entry<'a> {
    pub kind: u8,
    words: Vec<u64>,
    pub bytes: &'a [u8],
}

impl Entry<'_> {
    /// Zero past its last.
    pub fn word(&self, place: usize) -> u64 {
        self.words.get(place).copied().unwrap_or(0)
    }
}

pub struct Entries<'a> {
    pub all: Vec<Entry<'a>>,
    pub is_torn: bool,
    /// What follows the last block.
    pub trailer: &'a [u8],
}

pub fn entries(record: &[u8]) -> Entries<'_> {
    let length = (word(record, header::BLOCKS) as usize)
        .max(1)
        .saturating_mul(BLOCK_BYTES);
    let (blocks, trailer) = record.split_at(length.min(record.len()));
    let (mut all, mut is_torn) = (Vec::new(), record.len() < length);
    for block in blocks.chunks(BLOCK_BYTES).skip(1) {
        let (region, mut at) = (word(block, 0), 1);
        is_torn |= region == 0;
        let has_slots = region == Region::Live as u64;
        while at < block.len() / 8 && (has_slots || word(block, at) != 0) {
            let head = Head(word(block, at));
            let entry = (head.0 != 0).then(|| entry(head, &block[8 * at + 8..]));
            let is_bad = matches!(entry, Some(None));
            is_torn |= is_bad;
            all.extend(entry.flatten());
            at += 1 + match has_slots {
                true => allocation::WORDS,
                false if is_bad => break,
                false => head.body_words(),
            };
        }
    }
    Entries {
        all,
        is_torn,
        trailer,
    }
}

fn entry(head: Head, rest: &[u8]) -> Option<Entry<'_>> {
    let body = rest.get(..8 * head.body_words())?;
    let mut words = Vec::from_iter(body.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)));
    let kind = head.0 as u8;
    (Head::new(kind, head.words(), head.bytes(), &words).0 == head.0).then_some(())?;
    words.truncate(head.words());
    let bytes = &body[8 * head.words()..][..head.bytes()];
    Some(Entry { kind, words, bytes })
}
