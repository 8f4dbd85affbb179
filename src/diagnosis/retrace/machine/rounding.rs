//! IEEE 754 arithmetic in each format and each direction of rounding.
//!
//! An `f64` holds every number of the smaller formats, so operands are passed as that.

use half::{bf16, f16};

use crate::diagnosis::retrace::code::op::{Format, Rounding};

impl Format {
    /// The bits of its fraction and of its exponent.
    fn widths(self) -> (i32, i32) {
        match self {
            Self::Half => (10, 5),
            Self::Brain => (7, 8),
            Self::Single => (23, 8),
            Self::Double => (52, 11),
        }
    }

    pub fn sign(self) -> u64 {
        let (fraction, exponent) = self.widths();
        1 << (fraction + exponent)
    }

    fn infinity(self) -> u64 {
        self.sign() - (1 << self.widths().0)
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).to_f64(),
            Self::Brain => bf16::from_bits(bits as u16).to_f64(),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }

    /// A subnormal number becomes a zero of its sign.
    pub fn flush(self, bits: u64) -> u64 {
        match bits & self.infinity() {
            0 => bits & self.sign(),
            _ => bits,
        }
    }

    /// The GPU has one NaN for each format: all ones but the sign.
    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        let sign = self.sign() * u64::from(value.is_sign_negative());
        match value {
            _ if value.is_nan() => self.sign() - 1,
            _ if value.is_infinite() => sign | self.infinity(),
            _ if self == Self::Double => value.to_bits(),
            _ => self.round(Exact::of(value), rounding),
        }
    }

    pub fn encode_integer(self, value: i128, rounding: Rounding) -> u64 {
        let exact = Exact {
            is_negative: value < 0,
            digits: value.unsigned_abs(),
            exponent: 0,
        };
        self.round(exact, rounding)
    }

    /// `a * b + c`, rounded once.
    pub fn multiply_add(self, [a, b, c]: [f64; 3], rounding: Rounding) -> u64 {
        let nearest = a.mul_add(b, c);
        let is_finite = a.is_finite() && b.is_finite() && c.is_finite();
        if !is_finite || (self, rounding) == (Self::Double, Rounding::Nearest) {
            return self.encode(nearest, rounding);
        }
        let (a, b, c) = (Exact::of(a), Exact::of(b), Exact::of(c));
        let product = Exact {
            is_negative: a.is_negative != b.is_negative,
            digits: a.digits * b.digits,
            exponent: a.exponent + b.exponent,
        };
        let mut sum = product.plus(c);
        if sum.digits == 0 && product.is_negative != c.is_negative {
            sum.is_negative = rounding == Rounding::Down;
        }
        self.round(sum, rounding)
    }

    fn round(self, exact: Exact, rounding: Rounding) -> u64 {
        let sign = self.sign() * u64::from(exact.is_negative);
        if exact.digits == 0 {
            return sign;
        }
        let Exact {
            digits, exponent, ..
        } = exact.normalized();
        let (fraction, exponent_bits) = self.widths();
        let least = 2 - (1 << (exponent_bits - 1));
        let leading = (exponent + Exact::TOP).max(least);
        let dropped = (leading - fraction - exponent).min(127);
        let (kept, rest) = ((digits >> dropped) as u64, digits & ((1 << dropped) - 1));
        let half = 1 << (dropped - 1);
        let is_outward = match rounding {
            Rounding::Nearest => None,
            Rounding::TowardZero => Some(false),
            Rounding::Down => Some(exact.is_negative),
            Rounding::Up => Some(!exact.is_negative),
        };
        let goes_up = match is_outward {
            None => rest > half || (rest == half && kept & 1 == 1),
            Some(is_outward) => is_outward && rest != 0,
        };
        // The leading digit adds one to the exponent's field, as does a carry out of the fraction.
        let field = ((leading - least) as u64).min(1 << exponent_bits);
        let bits = (field << fraction) + kept + u64::from(goes_up);
        sign | bits.min(self.infinity() - u64::from(is_outward == Some(false)))
    }
}

/// `digits` times two to the power of `exponent`.
#[derive(Clone, Copy)]
struct Exact {
    is_negative: bool,
    digits: u128,
    exponent: i32,
}

impl Exact {
    /// Where the leading digit of a normalized number is.
    const TOP: i32 = 125;

    fn of(value: f64) -> Self {
        let field = (value.to_bits() >> 52 & 0x7ff) as i32;
        let fraction = value.to_bits() & ((1 << 52) - 1);
        Self {
            is_negative: value.is_sign_negative(),
            digits: (fraction | u64::from(field != 0) << 52).into(),
            exponent: field.max(1) - 1075,
        }
    }

    fn normalized(self) -> Self {
        match Self::TOP - self.digits.ilog2() as i32 {
            by @ 0.. => Self {
                digits: self.digits << by,
                exponent: self.exponent - by,
                ..self
            },
            by => self.coarser(-by),
        }
    }

    /// The last digit remembers whether any that were dropped were set.
    fn coarser(self, by: i32) -> Self {
        let kept = self.digits.unbounded_shr(by as u32);
        Self {
            digits: kept | u128::from(kept.unbounded_shl(by as u32) != self.digits),
            exponent: self.exponent + by,
            ..self
        }
    }

    fn plus(self, other: Self) -> Self {
        match (self.digits, other.digits) {
            (_, 0) => return self,
            (0, _) => return other,
            _ => {}
        }
        let mut both = [self.normalized(), other.normalized()];
        both.sort_by_key(|it| (it.exponent, it.digits));
        let [small, large] = both;
        let aligned = small.coarser(large.exponent - small.exponent).digits;
        let digits = match small.is_negative == large.is_negative {
            true => large.digits + aligned,
            false => large.digits - aligned,
        };
        Self { digits, ..large }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Mostly of similar size, so that sums cancel, and sometimes anywhere.
    fn any_single(random: &mut fastrand::Rng) -> f32 {
        match random.u8(..4) {
            0 => f32::from_bits(random.u32(..)),
            1 => random.i32(-9..9) as f32,
            _ => (random.f32() - 0.5) * 8.0,
        }
    }

    #[test]
    fn rounding_to_nearest_is_the_processors() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let [a, b, c] = [(); 3].map(|()| any_single(&mut random));
            let ours = Format::Single.multiply_add([a, b, c].map(f64::from), Rounding::Nearest);
            match a.mul_add(b, c) {
                expected if expected.is_nan() => assert_eq!(ours, 0x7fff_ffff),
                expected => assert_eq!(ours, u64::from(expected.to_bits()), "{a} * {b} + {c}"),
            }
            if !a.is_nan() {
                let half = Format::Half.encode(a.into(), Rounding::Nearest);
                assert_eq!(half, u64::from(f16::from_f32(a).to_bits()), "{a}");
            }
        }
    }

    #[test]
    fn the_two_directions_enclose_the_nearest_as_neighbours() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let operands = [(); 3].map(|()| f64::from(any_single(&mut random)) / 3.0);
            let [down, nearest, up, inward] = [
                Rounding::Down,
                Rounding::Nearest,
                Rounding::Up,
                Rounding::TowardZero,
            ]
            .map(|rounding| f64::from_bits(Format::Double.multiply_add(operands, rounding)));
            if !nearest.is_nan() {
                assert!(nearest == down || nearest == up, "{operands:?}");
                assert!(up == down || up == down.next_up(), "{operands:?}");
                assert_eq!(inward.abs(), down.abs().min(up.abs()));
            }
        }
        let tiny = [1.0, 1.0, 1e-300];
        let up = Format::Double.multiply_add(tiny, Rounding::Up);
        assert_eq!(f64::from_bits(up), 1f64.next_up());
        let largest = Format::Single.encode(1e300, Rounding::TowardZero);
        assert_eq!(largest, u64::from(f32::MAX.to_bits()));
    }
}
