//! A `cudaDeviceProp` of the debugged program, read by field name since its layout varies.

use futures_util::future::{join_all, try_join_all};

use crate::model::{DeviceProps, PROPERTIES, Place, Property, PropertyValue, dashed_uuid, hex};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::query::{Query, Scope};

const FIELDS_AT_ONCE: usize = 16;

/// An expression for the struct, or for a pointer to it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DeviceVariable(pub String);

impl Query for DeviceVariable {
    type Output = DeviceProps;
    const SCOPE: Scope = Scope::Frame;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<DeviceProps> {
        let mut device = DeviceProps::default();
        for some in PROPERTIES.chunks(FIELDS_AT_ONCE) {
            let reads = some.iter().map(|property| self.read(gdb, place, property));
            for (property, value) in some.iter().zip(join_all(reads).await) {
                match value {
                    Ok(value) => device.set(property.name, value),
                    Err(Error::Refused(said)) if said.contains("no member") => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(device)
    }
}

impl DeviceVariable {
    async fn read(&self, gdb: &Gdb, place: Place, property: &Property) -> Result<PropertyValue> {
        let field = format!("({}).{}", self.0, property.name);
        let number = async |expression: String| -> Result<i64> {
            let text = gdb.evaluate(place, &format!("(long){expression}")).await?;
            text.parse()
                .map_err(|_| Error::refused(format!("{expression} is {text}")))
        };
        let elements = async |array: &str, count: usize| {
            try_join_all((0..count).map(|index| number(format!("{array}[{index}]")))).await
        };
        let bytes = |numbers: Vec<i64>| hex(&Vec::from_iter(numbers.iter().map(|&n| n as u8)));
        Ok(match (property.name, property.attributes.len()) {
            ("name", _) => PropertyValue::Text(first_string(&gdb.evaluate(place, &field).await?)),
            ("uuid", _) => {
                let uuid = bytes(elements(&format!("{field}.bytes"), 16).await?);
                PropertyValue::Text(dashed_uuid(&uuid))
            }
            ("luid", _) => PropertyValue::Text(bytes(elements(&field, 8).await?)),
            (_, count @ 2..) => PropertyValue::List(elements(&field, count).await?),
            _ => PropertyValue::Number(number(field).await?),
        })
    }
}

/// From `"NVIDIA H100", '\000' <repeats 244 times>`.
fn first_string(printed: &str) -> String {
    let text = printed.strip_prefix('"').unwrap_or_default();
    let end = [text.find('"'), text.find("\\000")]
        .into_iter()
        .flatten()
        .min();
    text[..end.unwrap_or(0)].to_owned()
}
