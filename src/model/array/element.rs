//! The types that an array's bytes can be read as. CUDA's targets are all little-endian.

use std::sync::LazyLock;

use crate::text::named;

named! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Element {
        F32 = "f32",
        F64 = "f64",
        F16 = "f16",
        Bf16 = "bf16",
        E4m3 = "fp8 e4m3",
        E5m2 = "fp8 e5m2",
        I8 = "i8",
        U8 = "u8",
        I16 = "i16",
        U16 = "u16",
        I32 = "i32",
        U32 = "u32",
        I64 = "i64",
        U64 = "u64",
    }
}

/// No infinities, and one NaN of each sign.
static E4M3: LazyLock<[f64; 256]> = LazyLock::new(|| {
    std::array::from_fn(|bits| {
        let (exponent, fraction) = ((bits >> 3 & 15) as i32, (bits & 7) as f64 / 8.0);
        let size = match exponent {
            _ if bits & 127 == 127 => f64::NAN,
            0 => fraction / 64.0,
            _ => (1.0 + fraction) * 2f64.powi(exponent - 7),
        };
        if bits < 128 { size } else { -size }
    })
});

impl Element {
    /// What a pointer of this type, such as `const float *`, points at.
    pub fn of_pointer(pointer_type: &str) -> Option<Self> {
        let (pointee, _) = pointer_type.rsplit_once('*')?;
        let has = |words: &[&str]| pointee.split(' ').any(|word| words.contains(&word));
        let size = match () {
            () if pointee.contains('<') => return None,
            () if pointee.contains('*') => return Some(Self::U64),
            () if has(&["float", "float2", "float4"]) => return Some(Self::F32),
            () if has(&["double", "double2"]) => return Some(Self::F64),
            () if has(&["__half", "__half2", "c10::Half"]) => return Some(Self::F16),
            () if has(&["__nv_bfloat16", "__nv_bfloat162", "c10::BFloat16"]) => {
                return Some(Self::Bf16);
            }
            () if has(&["long"]) => 8,
            () if has(&["short"]) => 2,
            () if has(&["char", "bool"]) => 1,
            () if has(&["int", "int2", "int4"]) => 4,
            () => return None,
        };
        Self::integer(!has(&["unsigned", "bool"]), size)
    }

    pub fn size(self) -> usize {
        match self {
            Self::E4m3 | Self::E5m2 | Self::I8 | Self::U8 => 1,
            Self::F16 | Self::Bf16 | Self::I16 | Self::U16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::I64 | Self::U64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        use Element::*;
        matches!(self, F32 | F64 | F16 | Bf16 | E4m3 | E5m2)
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn integer(signed: bool, size: u64) -> Option<Self> {
        let fits = |it: &Self| it.size() as u64 == size && it.is_signed_integer() == signed;
        Self::ALL.into_iter().filter(|it| !it.is_float()).find(fits)
    }

    /// The numbers that a type of this name and size is made of.
    pub fn of_type(item: &str, size: u64) -> Option<Self> {
        if item.ends_with('*') {
            return Self::integer(false, size);
        }
        if item.starts_with("enum ") {
            return Self::integer(true, size);
        }
        if let Some((template, part)) = item.strip_suffix('>').and_then(|it| it.split_once('<')) {
            return Self::of_type(part, size / 2).filter(|_| template.ends_with("complex"));
        }
        let name = item.rsplit("::").next()?;
        let name = name.strip_suffix("_raw").unwrap_or(name);
        // `float4` and its like end in how many they hold.
        let (stem, count) = match name.strip_suffix(['1', '2', '3', '4']) {
            Some(stem) => (stem, name[stem.len()..].parse().ok()?),
            None => (name, 1),
        };
        let is_integer = |word| {
            let words = "signed unsigned char short int long longlong bool uchar ushort uint ulong \
                     ulonglong byte";
            words.split(' ').any(|it| it == word)
        };
        let element = match (name.to_lowercase().as_str(), stem) {
            (_, "float") | ("complex float", _) => Self::F32,
            (_, "double") | ("complex double", _) => Self::F64,
            (_, "__half") | ("half" | "half_t" | "_float16" | "__fp16", _) => Self::F16,
            (_, "__nv_bfloat16") | ("bfloat16" | "bfloat16_t" | "__bf16", _) => Self::Bf16,
            // The `fnuz` forms have another bias.
            (name, _) if name.contains("e4m3") && !name.ends_with("uz") => Self::E4m3,
            (name, _) if name.contains("e5m2") && !name.ends_with("uz") => Self::E5m2,
            _ if stem.split(' ').all(is_integer) => {
                let is_unsigned = stem.starts_with(['u', 'b']) || stem.contains("unsigned");
                Self::integer(!is_unsigned, size / count)?
            }
            _ => return None,
        };
        Some(element).filter(|it| size.is_multiple_of(it.size() as u64))
    }

    /// Fills `values` from `bytes`. Integers past 2^53 are rounded: [`Self::text`] is exact.
    pub fn decode(self, bytes: &[u8], values: &mut [f64]) {
        fn each<const N: usize>(bytes: &[u8], values: &mut [f64], read: impl Fn([u8; N]) -> f64) {
            for (value, bytes) in values.iter_mut().zip(bytes.as_chunks().0) {
                *value = read(*bytes);
            }
        }
        let (b, v) = (bytes, values);
        match self {
            Self::F32 => each(b, v, |it| f32::from_le_bytes(it).into()),
            Self::F64 => each(b, v, f64::from_le_bytes),
            Self::F16 => each(b, v, |it| half::f16::from_le_bytes(it).into()),
            Self::Bf16 => each(b, v, |it| half::bf16::from_le_bytes(it).into()),
            Self::E4m3 => each(b, v, |[it]| E4M3[usize::from(it)]),
            Self::E5m2 => each(b, v, |[it]| half::f16::from_le_bytes([0, it]).into()),
            Self::I8 => each(b, v, |it| i8::from_le_bytes(it).into()),
            Self::U8 => each(b, v, |[it]| it.into()),
            Self::I16 => each(b, v, |it| i16::from_le_bytes(it).into()),
            Self::U16 => each(b, v, |it| u16::from_le_bytes(it).into()),
            Self::I32 => each(b, v, |it| i32::from_le_bytes(it).into()),
            Self::U32 => each(b, v, |it| u32::from_le_bytes(it).into()),
            Self::I64 => each(b, v, |it| i64::from_le_bytes(it) as f64),
            Self::U64 => each(b, v, |it| u64::from_le_bytes(it) as f64),
        }
    }

    pub fn value(self, bytes: &[u8]) -> f64 {
        let mut value = [f64::NAN];
        self.decode(bytes, &mut value);
        value[0]
    }

    /// One integer element, unrounded.
    pub(super) fn whole(self, bytes: &[u8]) -> i128 {
        let is_negative = self.is_signed_integer() && bytes.last().is_some_and(|&it| it > 127);
        let mut wide = [if is_negative { 255 } else { 0 }; 16];
        wide[..bytes.len()].copy_from_slice(bytes);
        i128::from_le_bytes(wide)
    }

    /// One element, with the digits that the debugger prints: enough to tell any two apart.
    pub fn text(self, bytes: &[u8]) -> String {
        match self {
            Self::F64 => Self::rounded(self.value(bytes), 17),
            _ if self.is_float() => Self::rounded(self.value(bytes), 9),
            _ => self.whole(bytes).to_string(),
        }
    }

    /// C's `%g` with this many digits.
    pub fn rounded(value: f64, digits: usize) -> String {
        if value.is_nan() {
            return "NaN".into();
        }
        let scientific = format!("{value:.*e}", digits - 1);
        let Some((mantissa, exponent)) = scientific.split_once('e') else {
            return if value > 0.0 { "Inf" } else { "-Inf" }.into();
        };
        let trimmed = |text: &str| match text.contains('.') {
            true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => text.to_owned(),
        };
        let exponent: i32 = exponent.parse().unwrap_or_default();
        match usize::try_from(digits as i32 - 1 - exponent) {
            Ok(decimals) if exponent >= -4 => trimmed(&format!("{value:.decimals$}")),
            _ => format!("{}e{exponent:+03}", trimmed(mantissa)),
        }
    }
}
