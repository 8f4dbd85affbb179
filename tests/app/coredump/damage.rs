//! Damaged dumps: what can be trusted, with the name of what is lost, or a refusal.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use warpscope::testing::SourceError;

use super::answers::Answers;
use super::drivers::elf;
use super::elf::{ENTRY, Elf, Section, kind};
use super::{AddressSpace, Disassembler, GpuSource, open_bytes, open_with};

/// Two warps of six lanes, of which one has faulted in a call. It has every kind of section.
fn small() -> Elf {
    let mut elf = elf("shapes/overflow-optimized");
    let is_lanes = |it: &Section| [3, 5, 8, 17].map(kind).contains(&it.kind);
    // The driver's own modules are most of the rest.
    elf.retain(|it| match it.kind {
        _ if is_lanes(it) => it.info < 6,
        other if other == kind(7) => it.info == 9,
        other => other != kind(6),
    });
    elf.of_kind(2).for_each(|page| page.data.truncate(256));
    elf.of_kind(15)
        .for_each(|lanes| lanes.data.truncate(6 * lanes.row_bytes));
    for warps in elf.of_kind(14) {
        for row in warps.data.chunks_mut(warps.row_bytes) {
            row[12..16].copy_from_slice(&0x3fu32.to_le_bytes());
        }
    }
    elf
}

fn run<T: std::fmt::Debug>(cases: u32, inputs: impl Strategy<Value = T>, check: impl Fn(T)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(14),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        check(input);
        Ok(())
    });
    outcome.unwrap();
}

/// Whether it opened. Nothing that it tells may differ, and what it no longer tells must be named.
fn check_against(whole: &Answers, damaged: &[u8], must_name: bool) -> bool {
    let Ok(dump) = open_bytes(damaged) else {
        return false;
    };
    let answers = Answers::of(&dump);
    for (question, answer) in &answers.0 {
        assert_eq!(Some(answer), whole.0.get(question), "{question}");
    }
    assert!(!must_name || answers == *whole || !dump.damage().is_empty());
    true
}

#[test]
fn a_wrong_place_or_owner_never_gives_anothers_value() {
    let elf = small();
    let (bytes, count) = (elf.to_bytes(), elf.sections.len());
    let whole = Answers::of(&open_bytes(&bytes).unwrap());
    assert!(whole.0.len() > 250);
    let entry = |index: usize| bytes.len() - (count - index) * ENTRY;
    // A section takes another's type, offset, size, parent or row.
    let fields = prop::sample::select(vec![4..8, 24..32, 32..40, 40..44, 44..48]);
    let opened = std::cell::Cell::new(0);
    let used = (1..count).filter(|&index| !elf.sections[index].data.is_empty());
    let used = prop::sample::select(used.collect::<Vec<_>>());
    run(
        400,
        (used.clone(), used, fields),
        |(victim, other, field)| {
            let mut damaged = bytes.clone();
            damaged.copy_within(
                entry(other) + field.start..entry(other) + field.end,
                entry(victim) + field.start,
            );
            // A smaller size, or an unknown type, is not to be told from a dump that has less.
            let must_name = ![4, 32].contains(&field.start);
            opened.set(opened.get() + u32::from(check_against(&whole, &damaged, must_name)));
        },
    );
    assert!(opened.get() > 300);
}

#[test]
fn no_change_of_bytes_ends_in_a_panic() {
    let elf = small();
    let bytes = elf.to_bytes();
    let mut places = vec![
        0..ENTRY,
        bytes.len() - elf.sections.len() * ENTRY..bytes.len(),
    ];
    let mut start = ENTRY;
    for section in elf.sections.iter().filter(|it| !it.data.is_empty()) {
        let is_parsed = section.row_bytes > 4 || section.kind == kind(7);
        places.extend(is_parsed.then_some(start..start + section.data.len()));
        start += section.data.len();
    }
    let place = prop::sample::select(places).prop_flat_map(|range| range);
    let value = prop_oneof![
        Just(0),
        Just(u64::MAX),
        Just(1 << 63),
        0..300u64,
        any::<u64>()
    ];
    run(
        400,
        prop::collection::vec((place, value, 1..=8usize), 1..6),
        |changes| {
            let mut damaged = bytes.clone();
            for (place, value, width) in changes {
                (damaged[place..]
                    .iter_mut()
                    .zip(value.to_le_bytes())
                    .take(width))
                .for_each(|(old, new)| *old = new);
            }
            if let Ok(dump) = open_bytes(&damaged) {
                Answers::of(&dump);
            }
        },
    );
}

#[test]
fn a_cut_dump_gives_what_came_before_the_cut() {
    let elf = small();
    let (bytes, count) = (elf.to_bytes(), elf.sections.len());
    let whole = Answers::of(&open_bytes(&bytes).unwrap());
    for lost in 1..count {
        let cut = &bytes[..bytes.len() - lost * ENTRY + 9];
        match open_bytes(cut) {
            Ok(dump) => {
                assert!(dump.damage()[0].contains(&format!("last {lost} of {count} sections")))
            }
            Err(refusal) => assert!(refusal.to_string().contains("truncated after"), "{refusal}"),
        }
        check_against(&whole, cut, true);
    }
    let last_registers = elf.sections.iter().rposition(|it| it.kind == kind(5));
    let dump =
        open_bytes(&bytes[..bytes.len() - (count - last_registers.unwrap()) * ENTRY]).unwrap();
    assert!(
        dump.damage()
            .contains(&"the registers of 1 thread".to_owned()),
        "{:?}",
        dump.damage()
    );
    assert_eq!(dump.stop().0.to_string(), "Warp Out of range Address");
    assert!(matches!(
        dump.read(AddressSpace::Global, 8, 1),
        Err(SourceError::Unavailable(_))
    ));
}

#[test]
fn a_table_of_zeros_is_not_taken_for_threads_that_exited() {
    let whole = Answers::of(&open_bytes(&small().to_bytes()).unwrap());
    for number in [9, 11, 12, 13, 14, 15] {
        let mut elf = small();
        elf.of_kind(number).next().unwrap().data.fill(0);
        check_against(&whole, &elf.to_bytes(), true);
    }
}

#[test]
fn a_dump_that_shrinks_or_is_replaced_answers_no_more() {
    let (file, bytes) = (tempfile::NamedTempFile::new().unwrap(), small().to_bytes());
    for replacement in [&bytes[..100], &vec![1; bytes.len()]] {
        std::fs::write(&file, &bytes).unwrap();
        file.as_file().set_modified(std::time::UNIX_EPOCH).unwrap();
        let dump = open_with(file.path(), Disassembler::default()).unwrap();
        let warp = dump.state().unwrap().warps[0].id;
        std::fs::write(&file, replacement).unwrap();
        let refusal = dump.registers(warp).unwrap_err().to_string();
        assert!(refusal.contains("changed on disk"), "{refusal}");
    }
}

#[test]
fn counts_and_sizes_of_a_sparse_file_are_not_allocated() {
    let mut bytes = small().to_bytes();
    let table = u64::from_le_bytes(bytes[0x28..0x30].try_into().unwrap()) as usize;
    bytes[0x3c..0x3e].fill(0);
    bytes[table + 32..table + 40].copy_from_slice(&(1u64 << 33).to_le_bytes());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file.as_file().set_len(1 << 40).unwrap();
    let refusal = open_with(file.path(), Disassembler::default())
        .err()
        .unwrap();
    assert_eq!(
        refusal.to_string(),
        "it has 8589934592 sections, which is past the limit"
    );
}
