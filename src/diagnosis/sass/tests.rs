use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each general register holds its own number, and each uniform one 0x100 times that.
fn value_of(register: Register) -> Option<u32> {
    match register {
        Register::General(number) => Some(number.into()),
        Register::Uniform(number) => Some(u32::from(number) << 8),
        _ => None,
    }
}

#[test]
fn memory_operands_give_their_address() {
    use {Access::*, Space::*};
    for (text, expected) in [
        (
            "ST.E desc[UR4][R8.64],R12",
            (Write, Generic, 4, 0x9_0000_0008),
        ),
        (
            "@!P1 STG.E.128 desc[UR4][R2.64+0x400], R4 ;",
            (Write, Global, 16, 0x3_0000_0402),
        ),
        (
            "LDG.E.U8 R4,desc[UR4][R4.64+-0x4]",
            (Read, Global, 1, 0x5_0000_0000),
        ),
        ("LDG.E.SYS R0[R2]", (Read, Global, 4, 0x3_0000_0002)),
        (
            "LDG.E.64.SYS R0, [R2.U32+UR4]",
            (Read, Global, 8, 0x500_0000_0402),
        ),
        ("STS [R7+UR4],R9", (Write, Shared, 4, 0x407)),
        ("LDS.U16 R5[R4.X4+0x10]", (Read, Shared, 2, 0x20)),
        ("LDS R5[RZ]", (Read, Shared, 4, 0)),
        ("STL [R1+-0x4],R21", (Write, Local, 4, 0xffff_fffd)),
        (
            "ATOMG.E.ADD.F64.RN PT,R2,desc[UR4][R6.64],R8",
            (Atomic, Global, 8, 0x7_0000_0006),
        ),
    ] {
        let operand = Sass::parse(text).memory_operand().expect(text);
        let address = operand.address(value_of).expect(text);
        assert_eq!(
            (operand.access, operand.space, operand.bytes, address),
            expected,
            "{text}"
        );
    }
}

#[test]
fn unknown_forms_give_no_address() {
    for text in [
        "LDGSTS.E [R3],desc[UR4][R4.64]",
        "LDC R3,c[0x0][R2]",
        "LDG.E R4,desc[UR4][R4.64],P1",
        "LDS R1[R2.X3]",
        "",
    ] {
        assert_eq!(Sass::parse(text).memory_operand(), None, "{text}");
    }
}

#[test]
fn results_are_told_from_sources() {
    let all = || {
        let kinds = [Register::General, Register::Uniform, Register::Predicate];
        kinds.into_iter().flat_map(|kind| (0..24).map(kind))
    };
    for (text, expected) in [
        ("MOV R8,R0", "R8"),
        ("MOV R8,R8", ""),
        ("LDL R20[R1]", "R20"),
        ("LDG.E.128 R4,desc[UR4][R8.64]", "R4 R5 R6 R7"),
        ("STG.E desc[UR4][R2.64],R7", ""),
        ("IMAD.WIDE.U32 R2,R7,0x4,R8", "R2 R3"),
        ("IADD3 R4,P0,R6,UR4,RZ", "R4 P0"),
        ("IADD3.X R5,R0,UR5,RZ,P0,!PT", "R5"),
        ("ISETP.EQ.AND P0,PT,R0,0x1,!P1", "P0"),
        ("ATOMG.E.CAS.64 PT,R2[R6],R8,R10", "R2 R3"),
        ("SHFL.DOWN P1,R3,R4,0x1,0x1f", "R3 P1"),
        ("ULDC.64 UR4,c[0x0][0x208]", "UR4 UR5"),
        ("CS2R R2,SR_CLOCKLO", "R2 R3"),
        ("DADD R2,R4,R6", "R2 R3"),
        ("F2F.F64.F32 R2,R0", "R2 R3"),
        ("WARPSYNC R0", ""),
        (
            "LDG.E.ENL2.256 R8, R4, desc[UR4][R4.64]",
            "R4 R5 R6 R7 R8 R9 R10 R11",
        ),
        ("STG.E.ENL2.256 desc[UR4][R2.64], R8, R4", ""),
        ("FADD2 R2, R4.F32x2.HI_LO, R6.F32x2.HI_LO", "R2 R3"),
        ("FFMA2 R2, R4.F32x2.HI_LO, R8.F32, R6.F32x2.HI_LO", "R2 R3"),
        ("IADD.64 R2, R4, UR6", "R2 R3"),
        // Not known: everything that is named, as a group of any length.
        (
            "NEWOP P1, R22, |R21|, desc[UR23][R20.64]",
            "R20 R21 R22 R23 UR23 P1",
        ),
        ("LDG.E.512 R22, desc[UR23][R20.64]", "R20 R21 R22 R23 UR23"),
        ("LDS.256 R22[R21]", "R21 R22 R23"),
        (
            "NEWMMA.64x8x16.F32 R21,gdesc[UR22],R21",
            "R21 R22 R23 UR22 UR23",
        ),
    ] {
        let sass = Sass::parse(text);
        let written: Vec<_> = all()
            .filter(|&r| sass.may_write(r))
            .map(|r| r.to_string())
            .collect();
        assert_eq!(written.join(" "), expected, "{text}");
    }
    assert!(all().all(|register| Sass::parse("CALL.ABS.NOINC R2").may_write(register)));
}

#[test]
fn branches_say_where_they_go() {
    for (text, expected) in [
        ("BRA 0x40", Next::Jump(0x40)),
        ("@P0 BRA 0x40", Next::JumpOrFollowing(0x40)),
        ("BRA.U !UP0,0x40", Next::JumpOrFollowing(0x40)),
        ("BRA.DIV 0x40", Next::JumpOrFollowing(0x40)),
        ("BRX R4,-0x90", Next::Anywhere),
        ("EXIT", Next::Nowhere),
        ("@P0 EXIT", Next::Following),
        ("RET.ABS.NODEC R20,0x0", Next::Nowhere),
        ("BSSY B0,0x40", Next::Following),
    ] {
        assert_eq!(Sass::parse(text).next(), expected, "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_operand_that_parses_has_an_address(
        text in r"(@!?P0 )?(LDG|STS|ATOM)(\.E|\.64){0,2} (U?R[0-9]{1,5}|\.64|-?0x[0-9a-f]{1,17}|[\[\]+,é]){0,9}\]"
    ) {
        if let Some(operand) = Sass::parse(&text).memory_operand() {
            prop_assert!(operand.address(value_of).is_some());
        }
    }
}
