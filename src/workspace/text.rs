//! Text as editors save it.

/// Reads UTF-8 or UTF-16, with or without a byte order mark. Line ends stay as they are.
///
/// A byte that is not UTF-8 is taken for Latin-1, which is what old sources' comments hold.
pub fn decode_text(bytes: &[u8]) -> String {
    match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => utf8(rest),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=255, 0, 1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=255, 0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes),
        _ => utf8(bytes),
    }
}

/// Encodes `text` as the file that held `original` was.
pub(super) fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match original {
        [0xEF, 0xBB, 0xBF, ..] => marked.into_bytes(),
        [0xFF, 0xFE, ..] | [1..=255, 0, 1..=255, 0, ..] => {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        }
        [0xFE, 0xFF, ..] | [0, 1..=255, 0, 1..=255, ..] => {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        }
        _ => text.as_bytes().to_vec(),
    }
}

fn utf8(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let (pairs, _) = bytes.as_chunks();
    char::decode_utf16(pairs.iter().copied().map(unit))
        .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "// größe 𝛑\r\n";
        for mark in ["", "\u{feff}"] {
            let marked = format!("{mark}{text}");
            assert_eq!(decode_text(marked.as_bytes()), text);
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<u8> = marked.encode_utf16().flat_map(order).collect();
                assert_eq!(decode_text(&bytes), text);
            }
        }
        assert_eq!(decode_text(b"// gr\xF6\xDFe"), "// größe");
        assert_eq!(decode_text(b""), "");
    }
}
