//! Frames and lines, as the debugger writes them.

use super::mi::Fields;
use crate::model::{Frame, SourceLine};

pub fn read_frame(fields: &Fields) -> Frame {
    let file = fields.text("fullname").or(fields.text("file"));
    let line = fields.parsed("line").filter(|&line| line > 0);
    Frame {
        address: fields.address("addr").unwrap_or_default(),
        function: fields.string("func").filter(|name| name != "??"),
        source: file.zip(line).map(|(file, line)| SourceLine {
            file: file.into(),
            line,
        }),
        library: fields.string("from"),
    }
}

/// Reads `Line 12 of "faults.cu" starts at ...`. The frames may know that file's full path.
pub fn read_info_line(text: &str, frames: &[Frame]) -> Option<SourceLine> {
    let (line, rest) = text.strip_prefix("Line ")?.split_once(" of \"")?;
    let (name, _) = rest.rsplit_once("\" ")?;
    let mut known = frames.iter().filter_map(|frame| frame.source.as_ref());
    let full = known.find(|source| source.file.ends_with(name));
    Some(SourceLine {
        file: full.map_or_else(|| name.into(), |source| source.file.clone()),
        line: line.parse().ok()?,
    })
}
