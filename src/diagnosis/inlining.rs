//! The inlined calls that lead to an instruction, from its cubin's debug information.
//!
//! cuda-gdb shows them only for where a thread stands, and a faulting warp has moved on.

use std::path::PathBuf;

use gimli::{
    AttributeValue, EndianSlice, LineInstruction, LineRow, LittleEndian, Reader as _, UnitRef,
};
use object::{Object, ObjectSection};

use crate::model::SourceLine;
use crate::text::demangle;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Dwarf<'a> = gimli::Dwarf<Bytes<'a>>;

/// NVIDIA's line-table opcode. Its operands are the row of the call, and the callee's name.
const INLINED_CALL: gimli::DwLne = gimli::DwLne(0x90);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlinedCall {
    pub callee: Option<String>,
    pub site: Option<SourceLine>,
}

/// Innermost first. `cubin` is relocated, as the debugger has it. Empty where it does not tell.
pub fn inlined_calls(cubin: &[u8], pc: u64) -> Vec<InlinedCall> {
    let Ok(file) = object::File::parse(cubin) else {
        return Vec::new();
    };
    let section = |id: gimli::SectionId| {
        let data = file
            .section_by_name(id.name())
            .and_then(|section| section.data().ok());
        Ok::<_, gimli::Error>(Bytes::new(data.unwrap_or_default(), LittleEndian))
    };
    let calls = Dwarf::load(section).and_then(|dwarf| match from_entries(&dwarf, pc)? {
        calls if calls.is_empty() => from_line_tables(&dwarf, pc),
        calls => Ok(calls),
    });
    calls.unwrap_or_default()
}

/// `-G` describes them as DWARF does.
fn from_entries(dwarf: &Dwarf, pc: u64) -> gimli::Result<Vec<InlinedCall>> {
    let mut calls = Vec::new();
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let unit = unit.unit_ref(dwarf);
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            if entry.tag() != gimli::DW_TAG_inlined_subroutine {
                continue;
            }
            let mut ranges = unit.die_ranges(entry)?;
            while let Some(range) = ranges.next()? {
                if (range.begin..range.end).contains(&pc) {
                    calls.insert(0, described_call(unit, entry));
                }
            }
        }
    }
    Ok(calls)
}

fn described_call(
    unit: UnitRef<Bytes>,
    entry: &gimli::DebuggingInformationEntry<Bytes>,
) -> InlinedCall {
    let callee = || {
        let offset = match entry.attr_value(gimli::DW_AT_abstract_origin)? {
            AttributeValue::UnitRef(offset) => offset,
            AttributeValue::DebugInfoRef(offset) => offset.to_unit_offset(&unit.header)?,
            _ => return None,
        };
        let name = unit.entry(offset).ok()?.attr_value(gimli::DW_AT_name)?;
        Some(demangle(&unit.attr_string(name).ok()?.to_string_lossy()).into_owned())
    };
    let site = || {
        let file = match entry.attr_value(gimli::DW_AT_call_file)? {
            AttributeValue::FileIndex(index) => index,
            other => other.udata_value()?,
        };
        let line = entry.attr_value(gimli::DW_AT_call_line)?.udata_value()?;
        let site = source_line(unit.line_program.as_ref()?.header(), file, line)?;
        let folder = PathBuf::from(
            &*unit
                .comp_dir
                .map(|it| it.to_string_lossy())
                .unwrap_or_default(),
        );
        Some(SourceLine {
            file: folder.join(site.file),
            ..site
        })
    };
    InlinedCall {
        callee: callee(),
        site: site(),
    }
}

/// `-lineinfo` has only line tables, in which each row names the row that it was inlined at.
fn from_line_tables(dwarf: &Dwarf, pc: u64) -> gimli::Result<Vec<InlinedCall>> {
    let mut offset = 0;
    while offset < gimli::Section::reader(&dwarf.debug_line).len() {
        let mut program =
            dwarf
                .debug_line
                .program(gimli::DebugLineOffset(offset), 8, None, None)?;
        let header = program.header().clone();
        let (mut instructions, mut row) = (header.instructions(), LineRow::new(&header));
        let (mut rows, mut call) = (Vec::<(LineRow, (u64, u64))>::new(), (0, 0));
        while let Some(instruction) = instructions.next_instruction(&header)? {
            if let LineInstruction::UnknownExtended(INLINED_CALL, mut operands) = instruction {
                call = (operands.read_uleb128()?, operands.read_uleb128()?);
            }
            if !row.execute(instruction, &mut program)? {
                continue;
            }
            if rows
                .last()
                .is_some_and(|(last, _)| (last.address()..row.address()).contains(&pc))
            {
                let mut calls = Vec::new();
                let mut index = rows.len() - 1;
                // Rows count from 1 in each sequence, and 0 means none.
                while let (_, (caller @ 1.., name)) = rows[index]
                    && caller as usize <= index
                {
                    index = caller as usize - 1;
                    let (site, _) = rows[index];
                    // A later table's names are relative to a base that gimli does not give.
                    let name = dwarf
                        .debug_str
                        .get_str(gimli::DebugStrOffset(name as usize))
                        .ok()
                        .filter(|_| offset == 0);
                    calls.push(InlinedCall {
                        callee: name.map(|name| demangle(&name.to_string_lossy()).into_owned()),
                        site: site
                            .line()
                            .and_then(|line| source_line(&header, site.file_index(), line.get())),
                    });
                }
                return Ok(calls);
            }
            rows.push((row, call));
            if row.end_sequence() {
                (rows, call) = (Vec::new(), (0, 0));
            }
            row.reset(&header);
        }
        offset += usize::from(header.format().initial_length_size()) + header.unit_length();
    }
    Ok(Vec::new())
}

fn source_line(
    header: &gimli::LineProgramHeader<Bytes>,
    file: u64,
    line: u64,
) -> Option<SourceLine> {
    let text = |value: AttributeValue<Bytes>| match value {
        AttributeValue::String(text) => Some(PathBuf::from(&*text.to_string_lossy())),
        _ => None,
    };
    let file = header.file(file)?;
    let folder = file.directory(header).and_then(text).unwrap_or_default();
    Some(SourceLine {
        file: folder.join(text(file.path_name())?),
        line: line.try_into().ok()?,
    })
}
