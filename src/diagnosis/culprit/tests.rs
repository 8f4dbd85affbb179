use super::*;
use crate::model::Dim3;

const GOOD: u64 = 0x7f00_0000_0000;
const WILD: u64 = 0x3f00_0000_0000;
const LOCAL: u64 = 0x7f00_01ff_fdc0;
const STORE: &str = "!STG.E desc[UR4][R2.64],R5";

/// `!` marks the faulting instruction and `>` where the warp stands. Each is 0x10 long.
struct Case {
    code: Vec<&'static str>,
    address: fn(u32) -> u64,
    predicate: fn(u32) -> bool,
    lanes: u32,
    holds_memory: bool,
}

fn case(code: &[&'static str]) -> Case {
    Case {
        code: code.to_vec(),
        address: |lane| {
            if lane == 5 {
                WILD
            } else {
                GOOD + 4 * u64::from(lane)
            }
        },
        predicate: |_| true,
        lanes: 32,
        holds_memory: true,
    }
}

/// Lanes 5 and 6 hold wild addresses.
fn two_wild(code: &[&'static str]) -> Case {
    Case {
        address: |lane| if lane == 5 || lane == 6 { WILD } else { GOOD },
        ..case(code)
    }
}

#[track_caller]
fn check(case: Case, culprits: &[u32], suspects: &[u32], reason: &str) {
    let marked = |mark| {
        case.code
            .iter()
            .position(|text| text.starts_with(mark))
            .unwrap()
    };
    let code: Vec<_> = (0..)
        .zip(&case.code)
        .map(|(index, text)| Instruction {
            address: index * 0x10,
            text: text.trim_start_matches(['!', '>']).to_owned(),
            offset: None,
            source: None,
        })
        .collect();
    let lane = |lane| {
        let address = (case.address)(lane);
        let registers = [
            ("R2", address as u32),
            ("R3", (address >> 32) as u32),
            ("P0", (case.predicate)(lane).into()),
        ];
        LaneEvidence {
            thread: GpuThread {
                kernel: 0,
                block: Dim3::default(),
                thread: Dim3::new(lane, 0, 0),
            },
            pc: code[marked('>')].address,
            is_active: true,
            registers: registers
                .map(|(name, value)| (name.to_owned(), value))
                .into(),
            address_is_readable: Some(case.holds_memory && address >> 20 == GOOD >> 20),
            is_in_wrong_space: address == LOCAL,
            stack_is_readable: None,
        }
    };
    let warp = WarpEvidence {
        block_size: Dim3::new(32, 1, 1),
        lanes: (0..case.lanes).map(lane).collect(),
    };
    let access = BadAccess {
        code: &code,
        index: marked('!'),
        flaw: Flaw::Illegal,
        holds_memory: case.holds_memory,
    };
    let verdict = find_culprits(&access, &warp);
    let lanes = |found: &[Culprit]| {
        found
            .iter()
            .map(|one| one.thread.thread.x)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (&lanes(&verdict.culprits)[..], &lanes(&verdict.suspects)[..]),
        (culprits, suspects),
        "{}",
        verdict.reason
    );
    assert!(verdict.reason.contains(reason), "{}", verdict.reason);
}

#[test]
fn an_address_that_is_still_there_names_its_lane() {
    check(
        case(&[STORE, "MOV R2,R2", "MOV R4,R2", ">MOV R2,RZ", "EXIT"]),
        &[5],
        &[],
        "still in R2, R3",
    );
    check(
        two_wild(&[STORE, ">EXIT"]),
        &[5, 6],
        &[],
        "in no allocation",
    );
}

#[test]
fn a_valid_address_of_the_wrong_kind_is_not_called_unallocated() {
    let on_the_stack = Case {
        address: |lane| if lane == 5 { LOCAL } else { GOOD },
        ..case(&["!RED.E.ADD.STRONG.GPU desc[UR4][R2.64],R5", ">EXIT"])
    };
    check(on_the_stack, &[5], &[], "kind of memory");
}

#[test]
fn an_overwritten_address_names_nobody() {
    check(
        case(&["!LDG.E R2,desc[UR4][R2.64]", ">EXIT"]),
        &[],
        &[5],
        "its own address",
    );
    check(
        case(&[STORE, "IMAD.WIDE R2,R7,0x4,R8", ">EXIT"]),
        &[],
        &[5],
        "IMAD.WIDE",
    );
    check(
        case(&[STORE, "CALL.ABS.NOINC R8", ">EXIT"]),
        &[],
        &[5],
        "CALL",
    );
}

#[test]
fn a_second_result_and_an_unknown_instruction_overwrite_the_address_too() {
    for (code, overwriter) in [
        (
            ["!LDG.E.ENL2.256 R8, R0, desc[UR4][R2.64]", "NOP"],
            "its own",
        ),
        ([STORE, "LDG.E.ENL2.256 R8, R0, desc[UR4][R12.64]"], "ENL2"),
        ([STORE, "FFMA2 R1, R4.F32x2.HI_LO, R6.F32, R8.F32"], "FFMA2"),
        ([STORE, "NEWOP R8, R3"], "NEWOP"),
    ] {
        check(case(&[code[0], code[1], ">EXIT"]), &[], &[5], overwriter);
    }
}

#[test]
fn a_loop_counts_from_the_last_turn() {
    let step = "IADD3 R2,R2,0x80,RZ";
    check(
        case(&[step, STORE, ">@P1 BRA 0x0", "EXIT"]),
        &[5],
        &[],
        "still in",
    );
    check(
        case(&[step, STORE, "@P1 BRA 0x0", ">EXIT"]),
        &[5],
        &[],
        "still in",
    );
    check(
        case(&[step, ">NOP", STORE, "@P1 BRA 0x0", "EXIT"]),
        &[],
        &[5],
        "IADD3",
    );
    check(
        Case {
            address: |_| GOOD,
            ..case(&[step, STORE, "@P1 BRA 0x0", ">EXIT"])
        },
        &[],
        &[],
        "earlier turn",
    );
}

#[test]
fn a_guard_clears_the_lanes_that_it_stopped() {
    let guarded = "!@!P0 STG.E desc[UR4][R2.64],R5";
    let predicate = |lane| lane == 6;
    check(
        Case {
            predicate,
            ..two_wild(&[guarded, ">EXIT"])
        },
        &[5],
        &[],
        "still in",
    );
    let reused = [guarded, "ISETP.NE.AND P0,PT,R0,RZ,PT", ">EXIT"];
    check(
        Case {
            predicate,
            ..two_wild(&reused)
        },
        &[],
        &[5, 6],
        "may have kept",
    );
}

#[test]
fn after_a_branch_only_elimination_decides() {
    let branched = ["@P1 BRA 0x20", STORE, ">EXIT"];
    check(case(&branched), &[5], &[], "No other thread");
    check(two_wild(&branched), &[], &[5, 6], "may have kept");
    check(
        Case {
            lanes: 20,
            ..case(&branched)
        },
        &[],
        &[5],
        "may have kept",
    );
}

#[test]
fn a_function_that_was_left_or_cannot_be_followed_proves_nothing() {
    check(
        case(&[">NOP", STORE, "RET.ABS.NODEC R20,0x0"]),
        &[],
        &[5],
        "left that call",
    );
    check(
        case(&[STORE, "BRX R8,-0x20", ">EXIT"]),
        &[],
        &[],
        "through a register",
    );
}

#[test]
fn without_memory_only_certain_addresses_count() {
    let light = |address| Case {
        address,
        holds_memory: false,
        ..case(&[STORE, ">EXIT"])
    };
    let all: Vec<_> = (0..32).collect();
    check(
        light(|lane| if lane == 5 { WILD } else { GOOD }),
        &[],
        &[5],
        "no memory",
    );
    check(
        light(|lane| if lane == 5 { 8 } else { GOOD }),
        &[5],
        &[],
        "31 more",
    );
    check(
        light(|lane| WILD + u64::from(lane) * 4),
        &all,
        &[],
        "still in",
    );
    check(
        light(|lane| WILD + u64::from(lane) * PAGE),
        &[],
        &[],
        "no memory",
    );
}
