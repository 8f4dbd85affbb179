//! What a program prints, on its way to the terminal's parser.

const BELL: u8 = 0x07;
const CANCEL: u8 = 0x18;
const SUBSTITUTE: u8 = 0x1a;
const ESCAPE: u8 = 0x1b;

/// Leaves out control strings (OSC, DCS, SOS, PM and APC): titles, links and pictures.
///
/// The terminal shows none of them. Its parser would hide everything after one that is not
/// terminated, and keep it in memory. Here one ends with its line at the latest.
#[derive(Clone, Copy, Default)]
pub enum ControlStrings {
    #[default]
    Outside,
    AfterEscape,
    Inside,
}

impl ControlStrings {
    pub fn strip(&mut self, bytes: &[u8]) -> Vec<u8> {
        bytes.iter().filter_map(|&byte| self.pass(byte)).collect()
    }

    fn pass(&mut self, byte: u8) -> Option<u8> {
        let (next, passed) = match (*self, byte) {
            (_, ESCAPE) => (Self::AfterEscape, Some(byte)),
            (_, CANCEL | SUBSTITUTE) => (Self::Outside, Some(byte)),
            (Self::Inside, BELL) => (Self::Outside, None),
            (Self::Inside, b'\r' | b'\n') => (Self::Outside, Some(byte)),
            (Self::Inside, _) => (Self::Inside, None),
            // The parser has the escape already, and this takes it back.
            (Self::AfterEscape, b']' | b'P' | b'X' | b'^' | b'_') => (Self::Inside, Some(CANCEL)),
            (Self::AfterEscape, b' '..=b'~') => (Self::Outside, Some(byte)),
            (same, _) => (same, Some(byte)),
        };
        *self = next;
        passed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_control_string_ends_at_its_terminator_or_its_line_however_it_is_cut() {
        for (printed, shown) in [
            ("a\x1b]0;title\x07b", "ab"),
            ("\x1b]8;;file:x\x1b\\link\x1b]8;;\x1b\\!", "link!"),
            ("a\x1b]0;open\r\nb", "a\nb"),
            (
                "a\x1bPq\r\nb\x1b_G\r\nc\x1b^x\r\nd\x1bXx\r\ne",
                "a\nb\nc\nd\ne",
            ),
            ("a\x1b\0\x7f]0;open\r\nb", "a\nb"),
            ("a\x1b]0;open\x1b[31mb]é", "ab]é"),
        ] {
            for size in 1..=printed.len() {
                let (mut strings, mut parser) =
                    (ControlStrings::default(), vt100::Parser::default());
                for piece in printed.as_bytes().chunks(size) {
                    parser.process(&strings.strip(piece));
                }
                assert_eq!(parser.screen().contents(), shown, "{printed:?} by {size}");
            }
        }
    }
}
