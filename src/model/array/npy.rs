//! Reads NumPy's `.npy` files.

use std::io::Read;

use npyz::{DType, Endianness, NpyHeader, TypeChar};

use super::{ArrayData, ArrayLayout, ArraySpan, Element, Extent, LayoutOptions, MemorySpace};

/// NumPy's own limit.
const LONGEST_HEADER: u64 = 10_000;
const NOT_NUMBERS: &str = "It holds records, text or objects. Save it with `.astype(float)`.";

/// An error is a sentence about the file.
pub fn read_npy(mut file: impl Read) -> Result<ArrayData, String> {
    let header = read_header(&mut file)?;
    let DType::Plain(kind) = header.dtype() else {
        return Err(NOT_NUMBERS.into());
    };
    let parts = if kind.type_char() == TypeChar::Complex {
        2
    } else {
        1
    };
    let element = match (kind.type_char(), kind.size_field() / parts) {
        (TypeChar::Float, 2) => Some(Element::F16),
        (TypeChar::Float | TypeChar::Complex, 4) => Some(Element::F32),
        (TypeChar::Float | TypeChar::Complex, 8) => Some(Element::F64),
        (TypeChar::Float | TypeChar::Complex, _) => {
            return Err("Its floats are wider than a double.".into());
        }
        (TypeChar::Int, size) => Element::integer(true, size),
        (TypeChar::Uint | TypeChar::Bool, size) => Element::integer(false, size),
        _ => None,
    };
    let element = element.ok_or(NOT_NUMBERS)?;
    // The strides carry Fortran's order. A complex number is a row of two.
    let mut shape = header.shape().to_vec();
    let mut strides = Vec::from_iter(header.strides().iter().map(|it| it * parts));
    if parts > 1 || shape.is_empty() {
        shape.push(parts);
        strides.push(1);
    }
    let options = LayoutOptions {
        element: Some(element),
        shape,
        strides,
        first: 0,
    };
    let layout = ArrayLayout::new(&Extent::of_bytes(), options).map_err(|it| it.to_string())?;
    let mut bytes = vec![0; layout.byte_length()];
    file.read_exact(&mut bytes)
        .map_err(|_| "It ends before its last element.")?;
    if kind.endianness() == Endianness::Big {
        bytes.chunks_mut(element.size()).for_each(<[u8]>::reverse);
    }
    let span = ArraySpan {
        space: MemorySpace::Host,
        owner: None,
        address: 0,
        layout,
    };
    Ok(ArrayData::new(span, bytes.into()))
}

/// `npyz` recurses into brackets and multiplies lengths with no limit, so it gets only what is safe.
fn read_header(file: &mut impl Read) -> Result<NpyHeader, String> {
    let mut bytes = Vec::new();
    let mut read = |count: u64, bytes: &mut Vec<u8>| {
        let read = file.by_ref().take(count).read_to_end(bytes);
        read.map_err(|error| format!("It cannot be read: {error}."))
    };
    read(12, &mut bytes)?;
    let (start, length) = match bytes.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, low, high, _, _]) => (10, u16::from_le_bytes([low, high]).into()),
        Some(&[_, _, a, b, c, d]) => (12, u64::from(u32::from_le_bytes([a, b, c, d]))),
        _ if bytes.starts_with(b"PK") => {
            return Err("It is an archive. Save one array with `numpy.save`.".into());
        }
        _ => return Err("It is not a .npy file.".into()),
    };
    read(
        (start + length.min(LONGEST_HEADER)).saturating_sub(12),
        &mut bytes,
    )?;
    let text = String::from_utf8_lossy(&bytes[start as usize..]);
    if text.matches(['(', '[', '{']).count() > 2 {
        return Err(NOT_NUMBERS.into());
    }
    let numbers = text
        .split(|it: char| !it.is_ascii_digit())
        .filter(|it| !it.is_empty());
    let mut lengths = numbers.map(|it| it.parse().unwrap_or(u64::MAX));
    (lengths.try_fold(2, |all: u64, it| all.checked_mul(it.max(1))))
        .ok_or("Its shape is far too large.")?;
    NpyHeader::from_reader(&bytes[..]).map_err(|_| "Its header is damaged.".into())
}
