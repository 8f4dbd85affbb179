//! The line table, with the inlined calls that `-lineinfo` keeps in it.

use std::collections::HashMap;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gimli::{AttributeValue, LineInstruction, LineRow, LittleEndian, Reader, Section};

use crate::model::SourceLine;

pub type Bytes<'a> = gimli::EndianSlice<'a, LittleEndian>;
pub type Dwarf<'a> = gimli::Dwarf<Bytes<'a>>;
type Header<'a> = gimli::LineProgramHeader<Bytes<'a>>;

/// NVIDIA's opcode. Its operands are the row of the call, and the callee's name.
const INLINED_CALL: gimli::DwLne = gimli::DwLne(0x90);
/// NVIDIA's opcode for the name alone.
const CALLEE_NAME: gimli::DwLne = gimli::DwLne(0x91);

#[derive(Clone)]
pub struct InlinedCall {
    /// It may be mangled.
    pub callee: Option<String>,
    pub site: Option<SourceLine>,
}

struct Row {
    address: u64,
    /// An index into [`LineTable::files`].
    file: Option<usize>,
    line: u32,
    /// The row that this one was inlined at, from 1 in its sequence. 0 for none.
    caller: u64,
    /// An offset in `.debug_str`.
    callee: u64,
}

#[derive(Default)]
pub struct LineTable {
    files: Vec<PathBuf>,
    /// By address. None is empty, and the last row of each only marks its end.
    sequences: Vec<Vec<Row>>,
}

impl LineTable {
    /// Where the table is damaged, it has the sequences before that.
    pub fn read(dwarf: &Dwarf, is_loaded: &dyn Fn(u64) -> bool) -> Self {
        let (mut table, folders) = (Self::default(), build_folders(dwarf));
        let mut offset = 0;
        while let Ok(program) =
            (dwarf.debug_line).program(gimli::DebugLineOffset(offset), 8, None, None)
        {
            let header = program.header();
            let length = usize::from(header.format().initial_length_size()) + header.unit_length();
            let folder = folders.get(&offset).map_or(Path::new(""), PathBuf::as_path);
            table.add(dwarf, program, folder, is_loaded).ok();
            offset += length;
        }
        table.sequences.sort_by_key(|rows| rows[0].address);
        table
    }

    fn add<'a>(
        &mut self,
        dwarf: &Dwarf<'a>,
        mut program: gimli::IncompleteLineProgram<Bytes<'a>>,
        folder: &Path,
        is_loaded: &dyn Fn(u64) -> bool,
    ) -> gimli::Result<()> {
        let header = program.header().clone();
        let names = names_base(dwarf, &header).unwrap_or(0);
        let (mut instructions, mut state) = (header.instructions(), LineRow::new(&header));
        let (mut rows, mut caller, mut callee) = (Vec::new(), 0, 0);
        let (mut files, mut is_wanted) = (HashMap::new(), None);
        while let Some(instruction) = instructions.next_instruction(&header)? {
            match instruction {
                LineInstruction::UnknownExtended(INLINED_CALL, mut operands) => {
                    (caller, callee) = (operands.read_uleb128()?, operands.read_uleb128()?);
                }
                LineInstruction::UnknownExtended(CALLEE_NAME, mut operands) => {
                    callee = operands.read_uleb128()?;
                }
                _ => {}
            }
            if !state.execute(instruction, &mut program)? {
                continue;
            }
            if *is_wanted.get_or_insert_with(|| is_loaded(state.address())) {
                let file = *files.entry(state.file_index()).or_insert_with(|| {
                    let path = file_path(dwarf, &header, state.file_index(), folder)?;
                    self.files.push(path);
                    Some(self.files.len() - 1)
                });
                rows.push(Row {
                    address: state.address(),
                    file,
                    line: (state.line().and_then(|it| it.get().try_into().ok())).unwrap_or(0),
                    caller,
                    callee: callee.saturating_add(names),
                });
            }
            if state.end_sequence() {
                let rows = Some(std::mem::take(&mut rows));
                self.sequences.extend(rows.filter(|rows| !rows.is_empty()));
                (caller, callee, is_wanted) = (0, 0, None);
            }
            state.reset(&header);
        }
        Ok(())
    }

    /// The rows of its sequence, up to the one for `pc`. Of several at one address, that is the last.
    fn rows_to(&self, pc: u64) -> &[Row] {
        let after = self.sequences.partition_point(|rows| rows[0].address <= pc);
        let rows = self.sequences[..after]
            .last()
            .map_or(&[][..], Vec::as_slice);
        match rows.partition_point(|row| row.address <= pc) {
            past_the_end if past_the_end == rows.len() => &[],
            count => &rows[..count],
        }
    }

    fn line_of(&self, row: &Row) -> Option<SourceLine> {
        Some(SourceLine {
            file: self.files[row.file.filter(|_| row.line != 0)?].clone(),
            line: row.line,
        })
    }

    pub fn line_at(&self, pc: u64) -> Option<SourceLine> {
        self.line_of(self.rows_to(pc).last()?)
    }

    /// Innermost first.
    pub fn calls_at(&self, pc: u64, debug_str: &[u8]) -> Vec<InlinedCall> {
        let (mut rows, mut calls) = (self.rows_to(pc), Vec::new());
        while let Some((row, earlier)) = rows.split_last()
            && let Some(up_to_call @ [.., site]) = earlier.get(..row.caller as usize)
        {
            let name = debug_str.get(row.callee as usize..);
            let name = name.and_then(|rest| CStr::from_bytes_until_nul(rest).ok());
            calls.push(InlinedCall {
                callee: name.map(|name| name.to_string_lossy().into_owned()),
                site: self.line_of(site),
            });
            rows = up_to_call;
        }
        calls
    }
}

/// The compiler's working folder for each line program. Only `-G` records it.
fn build_folders(dwarf: &Dwarf) -> HashMap<usize, PathBuf> {
    let mut headers = dwarf.units();
    let headers = std::iter::from_fn(|| headers.next().ok()?);
    let folder = |header| {
        let unit = dwarf.unit(header).ok()?;
        Some((
            unit.line_program?.header().offset().0,
            path_of(unit.comp_dir?).to_owned(),
        ))
    };
    headers.filter_map(folder).collect()
}

/// Callees' names count from an offset that NVIDIA puts after the header's list of files.
fn names_base(dwarf: &Dwarf, header: &Header) -> Option<u64> {
    let AttributeValue::String(last_name) = header.file_names().last()?.path_name() else {
        return None;
    };
    let section = *dwarf.debug_line.reader();
    let start = last_name.offset_from(section) + last_name.len() + 1;
    let end = header.raw_program_buf().offset_from(section);
    let mut rest = Bytes::new(section.get(start..end)?, LittleEndian);
    // The file's folder, time and size, and the end of the list.
    for _ in 0..4 {
        rest.read_uleb128().ok()?;
    }
    rest.read_u32().ok().map(u64::from)
}

pub fn path_of(text: Bytes<'_>) -> &Path {
    Path::new(OsStr::from_bytes(text.slice()))
}

pub fn file_path<'a>(
    dwarf: &Dwarf<'a>,
    header: &Header<'a>,
    index: u64,
    build_folder: &Path,
) -> Option<PathBuf> {
    let text = |value| dwarf.attr_line_string(value).ok().map(path_of);
    let file = header.file(index)?;
    let folder = file.directory(header).and_then(text);
    let folder = folder.map_or(build_folder.to_owned(), |it| build_folder.join(it));
    Some(folder.join(text(file.path_name())?))
}
