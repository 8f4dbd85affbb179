//! Where a file's lines have gone after an edit.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use super::disk;

/// Comparing longer files could take seconds.
const MOST_LINES: usize = 20_000;
const DIGITS: usize = 6;

/// Some hex digits for each line of a file. Spaces do not count, so indenting moves nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineHashes(String);

impl LineHashes {
    /// `None` also for an empty file, as which an editor leaves it for a moment.
    pub fn read(file: &Path) -> Option<Self> {
        let hashes = Self::of(&disk::peek(file)?);
        (1..=MOST_LINES)
            .contains(&hashes.lines().len())
            .then_some(hashes)
    }

    fn of(text: &str) -> Self {
        // They are saved, so the hash must be the same in every release.
        let hash = |line: &str| {
            let mut crc = flate2::Crc::new();
            (line.split_whitespace()).for_each(|word| crc.update(word.as_bytes()));
            format!("{:0DIGITS$x}", crc.sum() >> 8)
        };
        Self(text.lines().map(hash).collect())
    }

    fn lines(&self) -> Vec<&[u8]> {
        self.0.as_bytes().chunks(DIGITS).collect()
    }

    /// For each line, from 1, its number in `new`. One that was deleted goes to the next.
    pub fn moves_to(&self, new: &Self) -> Vec<u32> {
        let (old, new) = (self.lines(), new.lines());
        let (only_old, only_new) = (only_places(&old), only_places(&new));
        let mut moves = Vec::new();
        for change in similar::capture_diff_slices(Algorithm::Patience, &old, &new) {
            let (tag, before, after) = change.as_tag_tuple();
            for (offset, line) in old[before].iter().enumerate() {
                let in_place = after.start + offset.min(after.len().saturating_sub(1));
                // It may have been cut, and pasted elsewhere.
                let pasted =
                    (tag != DiffTag::Equal).then(|| only_old[line].and(*only_new.get(line)?));
                let index = pasted.flatten().unwrap_or(in_place);
                moves.push(index.min(new.len().saturating_sub(1)) as u32 + 1);
            }
        }
        moves
    }
}

/// Each line's index, or `None` for one that is there twice.
fn only_places<'a>(lines: &[&'a [u8]]) -> HashMap<&'a [u8], Option<usize>> {
    let mut places = HashMap::new();
    for (index, &line) in lines.iter().enumerate() {
        (places.entry(line).and_modify(|it| *it = None)).or_insert(Some(index));
    }
    places
}

#[test]
fn a_line_is_followed_through_each_kind_of_edit() {
    let hashes = |text: &str| LineHashes::of(&text.replace(',', "\n"));
    for (new, expected) in [
        ("x,y,a,b,c,d", [3, 4, 5, 6]),
        ("a,  b ,c\r,d", [1, 2, 3, 4]),
        ("a,c,d", [1, 2, 2, 3]),
        ("x,a,B,c,d", [2, 3, 4, 5]),
        ("b,c,d,a", [4, 1, 2, 3]),
        ("a,b", [1, 2, 2, 2]),
    ] {
        assert_eq!(hashes("a,b,c,d").moves_to(&hashes(new)), expected, "{new}");
    }
}
