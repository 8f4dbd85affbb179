//! The arguments of a failed `assert`, from its code alone.
//!
//! A dump of a training job has neither memory nor lines. Its cubin still holds the strings, and
//! optimized code loads their addresses from constant bank 4 just before the call.

use object::{Object, ObjectSection, ObjectSymbol};

use super::flow::Flow;
use super::sass::{Register, Sass, Source};
use crate::model::{AssertSite, Instruction};

/// `__assertfail(condition, file, line, ...)` takes them in these registers.
const CONDITION: Register = Register::General(4);
const FILE: Register = Register::General(6);
const LINE: Register = Register::General(8);

/// `code[call]` is the call. `cubin` is relocated, as the debugger has it.
pub fn assert_site(code: &[Instruction], call: usize, cubin: &[u8]) -> Option<AssertSite> {
    let (flow, file) = (Flow::new(code)?, object::File::parse(cubin).ok()?);
    let string = |register| match origin(&flow, code, call, register)? {
        Source::Constant { bank: 4, offset } => string_at(&file, offset),
        _ => None,
    };
    let line = match origin(&flow, code, call, LINE) {
        Some(Source::Number(line)) => line.try_into().ok(),
        _ => None,
    };
    Some(AssertSite {
        condition: string(CONDITION),
        file: string(FILE),
        line,
    })
}

/// Follows copies backwards, for as long as only one way leads here: asserts can share a call.
fn origin(
    flow: &Flow,
    code: &[Instruction],
    mut index: usize,
    mut register: Register,
) -> Option<Source> {
    loop {
        index = flow
            .only_predecessor(index)
            .filter(|&before| before < index)?;
        let sass = Sass::parse(&code[index].text);
        if sass.may_write(register) {
            match sass.copied_into(register)? {
                Source::Register(earlier) => register = earlier,
                source => return Some(source),
            }
        }
    }
}

/// Relocation leaves a string's symbol with its length but not its place in the section. So it is
/// known only if no other string is as long.
fn string_at(file: &object::File, slot: u64) -> Option<String> {
    let bank = file.section_by_name(".nv.constant4")?.data().ok()?;
    let address = u64::from_le_bytes(*bank.get(usize::try_from(slot).ok()?..)?.first_chunk()?);
    let symbol = file
        .symbols()
        .find(|symbol| symbol.address() == address && symbol.size() > 1)?;
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    let is_twin = |other: &object::Symbol| {
        other.section_index() == symbol.section_index() && other.size() == symbol.size()
    };
    let mut strings = section
        .data()
        .ok()?
        .split(|&byte| byte == 0)
        .filter(|string| string.len() as u64 + 1 == symbol.size());
    let string = strings
        .next()
        .filter(|_| strings.next().is_none() && file.symbols().filter(is_twin).count() == 1)?;
    String::from_utf8(string.to_vec())
        .ok()
        .filter(|text| !text.contains(char::is_control))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line_passed(texts: &[&str]) -> Option<Source> {
        let instruction = |(index, text): (u64, &&str)| Instruction {
            address: index * 0x10,
            offset: None,
            text: (*text).to_owned(),
            source: None,
        };
        let code: Vec<_> = (0..).zip(texts).map(instruction).collect();
        origin(&Flow::new(&code).unwrap(), &code, code.len() - 1, LINE)
    }

    #[test]
    fn an_argument_is_known_only_where_one_way_sets_it() {
        let call = "CALL.ABS.NOINC R2";
        let copied = [
            "UMOV UR4,0x7",
            "IMAD.U32 R8,RZ,RZ,UR4",
            "UMOV UR4,0x9",
            call,
        ];
        assert_eq!(line_passed(&copied), Some(Source::Number(7)));
        assert_eq!(
            line_passed(&["MOV R8,0x7", "@P0 BRA 0x30", "MOV R8,0x9", call]),
            None
        );
        assert_eq!(line_passed(&["MOV R8,0x7", "@P0 MOV R8,0x9", call]), None);
    }
}
