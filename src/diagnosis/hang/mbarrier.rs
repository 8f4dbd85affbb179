//! The 64 bits of an mbarrier. NVIDIA calls them opaque.

/// The only architecture on which this layout was checked.
pub const CHECKED_ON: u32 = 90;

const COUNT_BITS: u32 = 20;
const BYTE_BITS: u32 = 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mbarrier {
    /// Arrivals in each phase, and those still to come in this one.
    pub expected: u32,
    pub pending: u32,
    /// Still to come. Negative where more came than were announced.
    pub bytes: i32,
    /// The parity of the phase that is under way.
    pub phase: bool,
}

impl Mbarrier {
    /// The three counts are kept negated, at bits 1, 21 and 43.
    pub fn decode(word: u64) -> Self {
        let count = |at: u32| ((word >> at) as u32).wrapping_neg() % (1 << COUNT_BITS);
        let unused = 32 - BYTE_BITS;
        Self {
            expected: count(1),
            pending: count(43),
            bytes: -(((word >> 21) as i32) << unused >> unused),
            phase: word >> 63 == 1,
        }
    }

    pub fn encode(self) -> u64 {
        let field = |value: u32, bits: u32| u64::from(value.wrapping_neg() % (1 << bits));
        field(self.expected, COUNT_BITS) << 1
            | field(self.bytes.cast_unsigned(), BYTE_BITS) << 21
            | field(self.pending, COUNT_BITS) << 43
            | u64::from(self.phase) << 63
    }

    /// False for memory that was never made a barrier, or was overwritten.
    pub fn is_sound(self) -> bool {
        self.expected != 0 && self.pending <= self.expected
    }

    /// After `arrivals`, and with `bytes` more to expect.
    pub fn after(mut self, arrivals: u32, bytes: i32) -> Self {
        self.pending = self.pending.wrapping_sub(arrivals) % (1 << COUNT_BITS);
        self.bytes = self.bytes.wrapping_add(bytes);
        if self.pending == 0 && self.bytes == 0 {
            (self.pending, self.phase) = (self.expected, !self.phase);
        }
        self
    }
}

#[test]
fn words_from_an_h100_read_as_their_programs_left_them() {
    for (word, expected, pending, bytes, phase) in [
        (0x0000_03ff_c01f_fffe, 1, 0, 512, false),
        (0x8000_0000_201f_fffe, 1, 0, -256, true),
        (0x7fff_f000_001f_fffc, 2, 2, 0, false),
    ] {
        let barrier = Mbarrier {
            expected,
            pending,
            bytes,
            phase,
        };
        assert_eq!(Mbarrier::decode(word), barrier);
        assert_eq!(barrier.encode(), word);
    }
    let last = Mbarrier::decode(0x0000_03ff_c01f_fffe).after(0, -512);
    assert_eq!(last.encode(), 0xffff_f800_001f_fffe);
    assert!(!Mbarrier::decode(0).is_sound());
}
