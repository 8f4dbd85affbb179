//! A kernel's `.nv.info` section: what the driver needs to launch it.

use crate::model::Parameter;

/// The format of an attribute that is followed by as many bytes as it says.
const SIZED: u8 = 4;
const PARAMETER_BANK: u8 = 0x0a;
const PARAMETER: u8 = 0x17;
/// Takes the place of `PARAMETER` in a kernel that has more than 4 KiB of them.
const LARGE_PARAMETER: u8 = 0x45;

/// Each attribute that has data, with that data in 16-bit halves.
fn attributes(mut info: &[u8]) -> impl Iterator<Item = (u8, Vec<u32>)> {
    std::iter::from_fn(move || {
        let (&[format, attribute, low, high], rest) = info.split_first_chunk()?;
        let size = match format {
            SIZED => u16::from_le_bytes([low, high]).into(),
            _ => 0,
        };
        let data;
        (data, info) = rest.split_at_checked(size)?;
        let halves = data.as_chunks().0.iter();
        let halves = halves.map(|&half| u16::from_le_bytes(half).into());
        Some((attribute, halves.collect()))
    })
}

/// By ordinal. None at all if one is missing, since the others would take its place.
pub fn parameters(info: &[u8]) -> Vec<Parameter> {
    let read = |(attribute, halves): (u8, Vec<u32>)| {
        let (ordinal, offset, size) = match (attribute, halves.as_slice()) {
            (PARAMETER, &[_, _, ordinal, offset, _, size]) => (ordinal, offset, size >> 2),
            (LARGE_PARAMETER, &[_, _, ordinal, offset, size, _]) => (ordinal, offset, size),
            _ => return None,
        };
        Some((ordinal, Parameter { offset, size }))
    };
    let mut found: Vec<_> = attributes(info).filter_map(read).collect();
    found.sort_by_key(|&(ordinal, _)| ordinal);
    let in_place = (0..).zip(found);
    let in_place = in_place.map(|(place, (ordinal, it))| (place == ordinal).then_some(it));
    in_place.collect::<Option<_>>().unwrap_or_default()
}

pub fn parameters_offset(info: &[u8]) -> Option<u32> {
    let (_, halves) = attributes(info).find(|(attribute, _)| *attribute == PARAMETER_BANK)?;
    halves.get(2).copied()
}

/// From nvcc 13.0, for `big(char, Big, int *)` with 8,000 bytes in `Big`.
#[test]
fn parameters_past_four_kibibytes_have_their_own_attribute() {
    let words: [u32; 14] = [
        0x0004_3704,
        0x82,
        0x000c_4504,
        0,
        0x1f48_0002,
        0x0500_0008,
        0x000c_4504,
        0,
        0x0004_0001,
        0x1f40,
        0x000c_4504,
        0,
        0,
        1,
    ];
    let info = words.map(u32::to_le_bytes).concat();
    let expected = [(0, 1), (4, 8000), (8008, 8)].map(|(offset, size)| Parameter { offset, size });
    assert_eq!(parameters(&info), expected);
    assert_eq!(parameters(&info[..info.len() - 1]), []);
}
