//! What a GPU can do: its properties, under the names that `cudaDeviceProp` gives them.

mod checkup;
mod occupancy;
mod properties;
mod report;

use std::collections::BTreeMap;

use crate::text::thousands;
use serde::{Deserialize, Serialize};

pub use checkup::*;
pub use occupancy::*;
pub use properties::*;
pub use report::*;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PropertyValue {
    Number(i64),
    List(Vec<i64>),
    Text(String),
}

/// One device's values. A property that is absent was not reported.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceProps(BTreeMap<&'static str, PropertyValue>);

impl DeviceProps {
    /// A name that is not in [`PROPERTIES`] is ignored.
    pub fn set(&mut self, name: &str, value: PropertyValue) {
        if let Some(property) = Property::named(name) {
            self.0.insert(property.name, value);
        }
    }

    /// Fills in every property whose numbered attributes all have an answer.
    pub fn set_attributes(&mut self, answers: &BTreeMap<u16, i32>) {
        for property in PROPERTIES {
            let answer = |number| {
                let answer = *answers.get(number)?;
                Some(match property.unit {
                    // The API returns an int where the struct has an unsigned.
                    Unit::Hex | Unit::Mask(_) => i64::from(answer.cast_unsigned()),
                    _ => i64::from(answer),
                })
            };
            let numbers: Option<Vec<i64>> = property.attributes.iter().map(answer).collect();
            match numbers.as_deref() {
                None | Some([]) => {}
                Some(&[number]) => self.set(property.name, PropertyValue::Number(number)),
                Some(list) => self.set(property.name, PropertyValue::List(list.to_vec())),
            }
        }
        if let (Some(kilohertz @ 1..), Some(bits @ 1..)) = (
            self.number("memoryClockRate"),
            self.number("memoryBusWidth"),
        ) {
            // Two transfers a cycle, 1,000 cycles a kilohertz, 8 bits a byte.
            let bytes = kilohertz.saturating_mul(bits).saturating_mul(2 * 1000 / 8);
            self.set("peakMemoryBandwidth", PropertyValue::Number(bytes));
        }
    }

    pub fn get(&self, name: &str) -> Option<&PropertyValue> {
        self.0.get(name)
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        match self.get(name)? {
            PropertyValue::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            PropertyValue::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn name(&self) -> &str {
        let name = self.text("name").filter(|name| !name.is_empty());
        name.unwrap_or("Unnamed GPU")
    }

    pub fn compute_capability(&self) -> Option<Version> {
        let part = |name| u32::try_from(self.number(name)?).ok();
        Some(Version(part("major")?, part("minor")?))
    }

    /// The property's value with its unit, or "not reported".
    pub fn describe(&self, property: &Property) -> String {
        let unit = property.unit;
        match self.get(property.name) {
            None => "not reported".to_owned(),
            Some(PropertyValue::Text(text)) => text.clone(),
            Some(PropertyValue::Number(number)) => unit.describe(*number),
            Some(PropertyValue::List(list)) => {
                let sizes: Vec<String> = list.iter().map(|size| thousands(*size)).collect();
                match unit {
                    Unit::Of(unit) => format!("{} {unit}", sizes.join(" × ")),
                    _ => sizes.join(" × "),
                }
            }
        }
    }
}

/// A CUDA version or a compute capability: major, minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

impl Version {
    /// What to tell the user of a cuda-gdb of this version, if it is too old to be trusted.
    pub fn debugger_warning(self) -> Option<String> {
        const OLDEST: Version = Version(12, 4);
        (self < OLDEST).then(|| {
            format!(
                "cuda-gdb {self} is older than {OLDEST}, the oldest that Warpscope works with. \
                 What it says of GPU threads may be missing or wrong."
            )
        })
    }

    /// From the API's 12040 for 12.4. It answers 0 for "none".
    pub fn from_api(number: u32) -> Option<Self> {
        (number > 0).then_some(Self(number / 1000, number % 1000 / 10))
    }

    /// From `sm_90a` or `sm_120`.
    pub fn of_architecture(name: &str) -> Option<Self> {
        let digits = name
            .strip_prefix("sm_")?
            .trim_end_matches(char::is_alphabetic);
        digits
            .parse()
            .ok()
            .map(|number: u32| Self(number / 10, number % 10))
    }

    /// The first `MAJOR.MINOR` in a text.
    pub fn find_in(text: &str) -> Option<Self> {
        let mut words = text.split(|c: char| !c.is_ascii_digit() && c != '.');
        words.find_map(|word| {
            let mut parts = word.split('.').map(|part| part.parse().ok());
            Some(Self(parts.next()??, parts.next()??))
        })
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl Unit {
    fn describe(self, number: i64) -> String {
        match self {
            Self::Plain => number.to_string(),
            Self::Of(unit) => format!("{} {unit}", thousands(number)),
            Self::Bytes if number < 1024 => format!("{number} bytes"),
            Self::Bytes => {
                let rounded = byte_size(number.cast_unsigned());
                format!("{rounded} ({} bytes)", thousands(number))
            }
            Self::Kilohertz => format!("{} MHz ({} kHz)", number as f64 / 1e3, thousands(number)),
            Self::BytesPerSecond => format!("{:.1} GB/s", number as f64 / 1e9),
            Self::Hex => format!("{number:#010x}"),
            Self::Flag => match number {
                0 => "no".to_owned(),
                1 => "yes".to_owned(),
                _ => number.to_string(),
            },
            Self::Choice(names) => match names.iter().find(|(value, _)| *value == number) {
                Some((_, name)) => format!("{name} ({number})"),
                None => number.to_string(),
            },
            Self::Mask(_) if number == 0 => "none (0)".to_owned(),
            Self::Mask(names) => {
                let set = (0..32).filter(|bit| number >> bit & 1 == 1);
                let name = |bit: usize| names.get(bit).map_or(format!("bit {bit}"), |&n| n.into());
                let names: Vec<String> = set.map(name).collect();
                format!("{} ({number:#x})", names.join(", "))
            }
        }
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// 32 hex digits in the groups that nvidia-smi prints.
pub fn dashed_uuid(hex: &str) -> String {
    let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| hex.get(range));
    let groups: Option<Vec<&str>> = groups.into_iter().collect();
    groups.map_or(hex.to_owned(), |groups| groups.join("-"))
}

/// `48 KiB`, `79.2 GiB`.
pub fn byte_size(bytes: u64) -> String {
    let units = ["bytes", "KiB", "MiB", "GiB", "TiB"];
    let power = (bytes.max(1).ilog2() as usize / 10).min(units.len() - 1);
    let size = format!("{:.1}", bytes as f64 / (1u64 << (10 * power)) as f64);
    format!("{} {}", size.trim_end_matches(".0"), units[power])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(answers: &[(u16, i32)], name: &str, expected: &str) {
        let mut device = DeviceProps::default();
        device.set_attributes(&answers.iter().copied().collect());
        assert_eq!(device.describe(Property::named(name).unwrap()), expected);
    }

    #[test]
    fn values_read_with_their_units() {
        check(&[(8, 49152)], "sharedMemPerBlock", "48 KiB (49,152 bytes)");
        check(&[(14, 512)], "textureAlignment", "512 bytes");
        check(&[(13, 1_980_000)], "clockRate", "1980 MHz (1,980,000 kHz)");
        check(&[(18, 1)], "integrated", "yes");
        check(&[(20, 3)], "computeMode", "exclusive to one process (3)");
        check(&[(131, -1)], "deviceNumaId", "-1");
        check(&[(139, -1)], "gpuPciDeviceID", "0xffffffff");
        let handles = "file descriptor, fabric, bit 5 (0x29)";
        check(&[(119, 41)], "memoryPoolSupportedHandleTypes", handles);
        let sizes = [(2, 1024), (3, 1024), (4, 64)];
        check(&sizes, "maxThreadsDim", "1,024 × 1,024 × 64 threads");
        let memory = [(36, 2_619_000), (37, 5120)];
        check(&memory, "peakMemoryBandwidth", "3352.3 GB/s");
    }

    #[test]
    fn what_the_driver_left_out_is_not_made_up() {
        check(&[], "warpSize", "not reported");
        check(&[(2, 1024), (3, 1024)], "maxThreadsDim", "not reported");
        let no_clock = [(36, 0), (37, 256)];
        check(&no_clock, "peakMemoryBandwidth", "not reported");
    }
}
