//! An array as a file for other tools.

use std::io::{self, Write};

use super::{ArrayData, Element};
use crate::text::named;

named! {
    /// Named as its files end.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum ExportFormat {
        Npy = "npy",
        Csv = "csv",
    }
}

impl ExportFormat {
    pub fn write(self, data: &ArrayData, file: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Csv => write_csv(data, file),
            Self::Npy => write_npy(data, file),
        }
    }
}

/// A line for each row, with no header. An element that could not be read is an empty field.
fn write_csv(data: &ArrayData, file: &mut impl Write) -> io::Result<()> {
    let columns = data.layout().columns().unwrap_or(1).max(1);
    let mut table = csv::Writer::from_writer(file);
    for start in (0..data.layout().count()).step_by(columns) {
        let row = (start..start + columns).map(|index| data.text(index).unwrap_or_default());
        table.write_record(row)?;
    }
    table.flush()
}

/// Version 1.0 of NumPy's format.
fn write_npy(data: &ArrayData, file: &mut impl Write) -> io::Result<()> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let layout = data.layout();
    let bytes = data.bytes(0..layout.count()).ok_or_else(|| {
        io::Error::other(
            "some elements could not be read, and .npy has no way to say so. \
             Give a smaller shape, or export as CSV",
        )
    })?;
    // NumPy has none of these, and a float holds each of their values.
    let is_widened = matches!(
        layout.element,
        Element::Bf16 | Element::E4m3 | Element::E5m2
    );
    let size = layout.element.size();
    let descr = match layout.element {
        _ if is_widened => "<f4".to_owned(),
        element if element.is_float() => format!("<f{size}"),
        element if element.is_signed_integer() => format!("<i{size}"),
        _ => format!("<u{size}"),
    };
    let shape: String = layout.shape().iter().map(|it| format!("{it},")).collect();
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape})}}");
    let before = MAGIC.len() + 2;
    let length = (before + header.len() + 1).next_multiple_of(64) - before;
    file.write_all(MAGIC)?;
    file.write_all(&(length as u16).to_le_bytes())?;
    writeln!(file, "{header:0$}", length - 1)?;
    if !is_widened {
        return file.write_all(bytes);
    }
    let mut values = bytes.chunks(size).map(|it| layout.element.value(it) as f32);
    values.try_for_each(|value| file.write_all(&value.to_le_bytes()))
}
