//! What `-G` describes in DWARF's entries: inlined calls, and whether there are variables.

use std::ops::Range;
use std::path::Path;

use gimli::{AttributeValue, UnitRef};

use super::lines::{Bytes, Dwarf, InlinedCall, file_path, path_of};
use crate::model::SourceLine;

type Entry<'a> = gimli::DebuggingInformationEntry<Bytes<'a>>;

#[derive(Default)]
pub struct Entries {
    /// A call comes before those inside it.
    calls: Vec<(Range<u64>, InlinedCall)>,
    pub has_variables: bool,
}

impl Entries {
    /// A damaged unit gives the calls before the damage.
    pub fn read(dwarf: &Dwarf, is_loaded: &dyn Fn(u64) -> bool) -> Self {
        let (mut entries, mut headers) = (Self::default(), dwarf.units());
        while let Ok(Some(header)) = headers.next() {
            if let Ok(unit) = dwarf.unit(header) {
                entries.add(unit.unit_ref(dwarf), is_loaded).ok();
            }
        }
        entries
    }

    fn add(&mut self, unit: UnitRef<Bytes>, is_loaded: &dyn Fn(u64) -> bool) -> gimli::Result<()> {
        // Nearly all entries are types and variables, whose attributes need not be decoded.
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(abbreviation) = entries.read_abbreviation()? else {
                continue;
            };
            entries.skip_attributes(abbreviation.attributes())?;
            self.has_variables |= matches!(
                abbreviation.tag(),
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter
            );
            if abbreviation.tag() != gimli::DW_TAG_inlined_subroutine {
                continue;
            }
            let entry = unit.entry(offset)?;
            let mut ranges = unit.die_ranges(&entry)?;
            while let Some(range) = ranges.next()? {
                if is_loaded(range.begin) {
                    let (callee, site) = (callee(unit, &entry), site(unit, &entry));
                    self.calls
                        .push((range.begin..range.end, InlinedCall { callee, site }));
                }
            }
        }
        Ok(())
    }

    /// Innermost first.
    pub fn calls_at(&self, pc: u64) -> Vec<InlinedCall> {
        let around = self
            .calls
            .iter()
            .rev()
            .filter(|(range, _)| range.contains(&pc));
        around.map(|(_, call)| call.clone()).collect()
    }
}

fn callee<'a>(unit: UnitRef<Bytes<'a>>, entry: &Entry<'a>) -> Option<String> {
    let offset = match entry.attr_value(gimli::DW_AT_abstract_origin)? {
        AttributeValue::UnitRef(offset) => offset,
        AttributeValue::DebugInfoRef(offset) => offset.to_unit_offset(&unit.header)?,
        _ => return None,
    };
    let name = unit.entry(offset).ok()?.attr_value(gimli::DW_AT_name)?;
    Some(unit.attr_string(name).ok()?.to_string_lossy().into_owned())
}

fn site<'a>(unit: UnitRef<Bytes<'a>>, entry: &Entry<'a>) -> Option<SourceLine> {
    let file = match entry.attr_value(gimli::DW_AT_call_file)? {
        AttributeValue::FileIndex(index) => index,
        other => other.udata_value()?,
    };
    let line = entry.attr_value(gimli::DW_AT_call_line)?.udata_value()?;
    let folder = unit.comp_dir.map_or(Path::new(""), path_of);
    Some(SourceLine {
        file: file_path(
            unit.dwarf,
            unit.line_program.as_ref()?.header(),
            file,
            folder,
        )?,
        line: line.try_into().ok().filter(|&line| line != 0)?,
    })
}
