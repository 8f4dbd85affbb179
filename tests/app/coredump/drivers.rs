//! Dumps as other drivers and larger machines write them, made from real ones.

use std::process::Command;

use warpscope::testing::{Dim3, SourceError};

use super::answers::Answers;
use super::elf::{Elf, Section, kind};
use super::{AddressSpace, Disassembler, GpuSource, open_bytes, open_with, packed, unpacked};
use crate::support::{succeed, tool};

/// Each table's type, and the size of its rows with the first driver.
const FIRST_ROWS: [(u32, usize); 9] = [
    (8, 24),
    (9, 72),
    (10, 40),
    (11, 8),
    (12, 104),
    (13, 24),
    (14, 32),
    (15, 48),
    (16, 8),
];

pub fn elf(name: &str) -> Elf {
    Elf::parse(&unpacked(&packed(name)))
}

fn answers(elf: &Elf) -> Answers {
    let dump = open_bytes(&elf.to_bytes()).unwrap();
    assert_eq!(dump.damage(), [""; 0]);
    Answers::of(&dump)
}

fn resize_rows(table: &mut Section, bytes: usize) {
    let resized = |row: &[u8]| {
        (row.iter().copied().chain(std::iter::repeat(0xee)))
            .take(bytes)
            .collect::<Vec<_>>()
    };
    table.data = table
        .data
        .chunks(table.row_bytes)
        .flat_map(resized)
        .collect();
    table.row_bytes = bytes;
}

#[test]
fn the_first_drivers_rows_give_all_that_they_hold() {
    for name in ["shapes/atomic-debug", "field/overflow"] {
        let mut old = elf(name);
        let mut expected = answers(&old);
        for (number, bytes) in FIRST_ROWS {
            old.of_kind(number)
                .for_each(|table| resize_rows(table, bytes));
        }
        // The banks were saved as global memory.
        old.retain(|it| it.kind < kind(19) && (it.kind != kind(2) || it.data.len() > 64 << 10));
        expected
            .0
            .retain(|it, _| !it.starts_with("uniform") && !it.starts_with("Constant"));
        assert_eq!(answers(&old), expected, "{name}");
    }
}

#[test]
fn longer_rows_unknown_sections_and_another_order_change_nothing() {
    let mut new = elf("shapes/atomic-debug");
    let expected = answers(&new);
    assert!(expected.0.len() > 1000);
    for number in FIRST_ROWS.map(|(number, _)| number).into_iter().chain([21]) {
        new.of_kind(number)
            .for_each(|table| resize_rows(table, table.row_bytes + 24));
    }
    new.of_kind(22)
        .for_each(|metadata| metadata.data.extend([0xee; 24]));
    let count = new.sections.len();
    new.reorder(&[vec![0], (1..count - 1).rev().collect(), vec![count - 1]].concat());
    // So many that their number no longer fits the header.
    let unknown = |index| Section {
        kind: kind(99),
        link: index % count as u32,
        data: vec![0xee; 4],
        ..Section::default()
    };
    new.add(|_| (0..0xff00).map(unknown).collect());
    assert_eq!(answers(&new), expected);
}

/// `first` with the GPU of `second` as device 1, and an idle context before each real one.
pub fn two_devices(first: &str, second: &str) -> Elf {
    let (mut both, mut other) = (elf(first), elf(second));
    let devices = |elf: &Elf| {
        elf.sections
            .iter()
            .position(|it| it.kind == kind(9))
            .unwrap() as u32
    };
    let (own_table, other_table) = (devices(&both), devices(&other));
    let mut row = both.of_kind(9).next().unwrap().data.clone();
    row[24] = 1;
    both.of_kind(9).next().unwrap().data.extend(row);
    other.of_kind(10).next().unwrap().data[32] = 1;
    other
        .sections
        .iter_mut()
        .for_each(|section| section.name = 0);
    both.add(|start| {
        let adopt = |section: Section| match section.link {
            0 if section.kind == kind(2) => section,
            0 => Section {
                kind: kind(99),
                ..Section::default()
            },
            link if link == other_table => Section {
                link: own_table,
                info: 1,
                ..section
            },
            link => Section {
                link: link + start,
                ..section
            },
        };
        other.sections.into_iter().map(adopt).collect()
    });
    for contexts in both.of_kind(10) {
        let mut idle = contexts.data.clone();
        idle[0] ^= 1;
        idle[8..24].fill(0);
        contexts.data.splice(..0, idle);
    }
    both.of_kind(16).for_each(|modules| modules.info = 1);
    both
}

#[test]
fn each_device_and_context_keeps_its_own() {
    // Both have a grid 2 on SM 126.
    let names = ["assert", "shapes/called-debug"];
    let both = open_bytes(&two_devices(names[0], names[1]).to_bytes()).unwrap();
    assert_eq!(both.damage(), [""; 0]);
    let state = both.state().unwrap();
    for (id, name) in (0..).zip(names) {
        let alone = open_with(&packed(name), Disassembler::default()).unwrap();
        let (own, thread) = (alone.state().unwrap(), alone.stop().1.unwrap());
        let kernel = state.kernel(id).unwrap();
        assert_eq!(
            (kernel.device, &kernel.name),
            (id as u32, &own.kernel(0).unwrap().name)
        );
        assert_eq!(both.layout(id), alone.layout(0));
        let same = super::GpuThread {
            kernel: id,
            ..thread
        };
        assert_eq!(both.stacks(&[same]), alone.stacks(&[thread]));
        let warp = state.warps[state.locate(same).unwrap().0].id;
        assert_eq!(
            both.registers(warp),
            alone.registers(own.warps[own.locate(thread).unwrap().0].id)
        );
        assert_eq!(
            both.exceptions().unwrap()[id as usize].warp.unwrap().0,
            warp
        );
    }
}

#[test]
fn an_exception_outlives_its_warp_and_its_grid() {
    let mut elf = elf("field/atomic");
    for is_resident in [true, false] {
        let dump = open_bytes(&elf.to_bytes()).unwrap();
        let (reason, thread) = dump.stop();
        assert_eq!(
            (reason.to_string().as_str(), thread),
            ("Warp Illegal Address", None)
        );
        let [exception] = &dump.exceptions().unwrap()[..] else {
            panic!()
        };
        assert_eq!(
            (exception.warp, exception.kernel),
            (None, is_resident.then_some(0))
        );
        let call = dump
            .lines(0, exception.error_pc.unwrap())
            .unwrap()
            .pop()
            .unwrap();
        assert_eq!(call.source.unwrap().to_string(), "bugs.cu:45");
        elf.retain(|it| {
            ![3, 4, 5, 8, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23]
                .map(kind)
                .contains(&it.kind)
        });
    }
}

#[test]
fn memory_that_was_left_out_is_not_called_unmapped() {
    let shared = AddressSpace::Shared {
        kernel: 0,
        block: Dim3::new(2, 0, 0),
    };
    for (name, global, inside_shared) in [
        ("gather", SourceError::NotMapped, Ok(vec![0])),
        (
            "gather-lightweight",
            SourceError::NotSaved,
            Err(SourceError::NotSaved),
        ),
    ] {
        let dump = open_with(&packed(&format!("field/{name}")), Disassembler::default()).unwrap();
        assert_eq!(
            dump.read(AddressSpace::Global, 0x7f19_05e0_0000, 4),
            Err(global)
        );
        assert_eq!(dump.read(shared, 0x3ff, 1), inside_shared);
        assert_eq!(dump.read(shared, 0x400, 1), Err(SourceError::NotMapped));
        let entry = dump.layout(0).unwrap().entry;
        assert_eq!(
            dump.read(AddressSpace::Global, entry, 4),
            Err(SourceError::NotSaved)
        );
        assert!(
            dump.read(AddressSpace::Global, entry, usize::MAX >> 1)
                .is_err()
        );
        let bank = AddressSpace::Constant { kernel: 0, bank: 0 };
        assert_eq!(
            dump.read(bank, 0x210 + 24, 4),
            Ok(1000u32.to_le_bytes().to_vec())
        );
    }
    let mut flagged = elf("field/gather");
    flagged.of_kind(22).next().unwrap().data[24] = 2;
    assert_eq!(
        open_bytes(&flagged.to_bytes()).unwrap().mapped(),
        Err(SourceError::NotSaved)
    );
    // An old dump has no flags. This one has only its constant banks.
    let mut old = elf("field/overflow");
    old.retain(|it| it.kind != kind(22));
    assert_eq!(
        open_bytes(&old.to_bytes()).unwrap().mapped(),
        Err(SourceError::NotSaved)
    );
}

#[test]
fn every_packing_gives_the_same_dump_or_a_refusal() {
    let (folder, bytes) = (
        tempfile::tempdir().unwrap(),
        unpacked(&packed("field/overflow")),
    );
    let expected = Answers::of(&open_bytes(&bytes).unwrap());
    let [plain, packed] = ["plain", "packed"].map(|name| folder.path().join(name));
    std::fs::write(&plain, bytes).unwrap();
    for packer in ["xz -1", "gzip", "zstd"] {
        if tool(packer.split(' ').next().unwrap()).is_none() {
            continue;
        }
        // Parallel packers write several streams, and pzstd frames that are to be skipped.
        let skipped = if packer == "zstd" {
            r"printf 'P*M\030\1\0\0\0x';"
        } else {
            ""
        };
        let script = format!(
            r#"({skipped} head -c 70001 "$1" | {packer}; {skipped} tail -c +70002 "$1" | {packer}) > "$2""#
        );
        succeed(
            Command::new("sh")
                .args(["-c", &script, "sh"])
                .args([&plain, &packed]),
        );
        let mut bytes = std::fs::read(&packed).unwrap();
        assert_eq!(
            Answers::of(&open_bytes(&bytes).unwrap()),
            expected,
            "{packer}"
        );
        for place in [bytes.len() / 2, bytes.len() - 2] {
            bytes[place] ^= 1;
            let refusal = open_bytes(&bytes).err().unwrap().to_string();
            assert!(
                refusal.contains("truncated or damaged"),
                "{packer}: {refusal}"
            );
            bytes[place] ^= 1;
        }
    }
}

/// cuda-gdb cannot read this kind.
#[test]
fn managed_memory_is_global_memory() {
    let dump = open_with(&packed("spaces"), Disassembler::default()).unwrap();
    let at = dump.layout(0).unwrap().parameters[1].offset;
    let pointer = dump
        .read(AddressSpace::Parameters { kernel: 0 }, at.into(), 8)
        .unwrap();
    let managed = u64::from_le_bytes(pointer.try_into().unwrap());
    let expected = [400f32, 401.0].map(f32::to_le_bytes).concat();
    assert_eq!(dump.read(AddressSpace::Global, managed, 8), Ok(expected));
}
