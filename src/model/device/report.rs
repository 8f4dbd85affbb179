//! A machine's devices, and the JSON that `warpscope devices --json` prints and the window saves.

use serde_json::{Map, Value, json};

use super::{DeviceProps, PROPERTIES, Version};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceReport {
    pub devices: Vec<DeviceProps>,
    /// Why there are no devices, and what to do about it.
    pub problem: Option<String>,
    /// The machine's host name.
    pub machine: Option<String>,
    /// The newest CUDA that the driver supports.
    pub driver_version: Option<Version>,
    /// The driver's own number, such as 580.65.06.
    pub driver_release: Option<String>,
    pub runtime_version: Option<Version>,
}

#[derive(Debug, thiserror::Error)]
#[error("it is not a device report ({0}). Make one with `warpscope devices --json`.")]
pub struct BadReport(String);

impl DeviceReport {
    pub fn failed(problem: String) -> Self {
        Self {
            problem: Some(problem),
            ..Self::default()
        }
    }

    /// The driver beside the runtime, in words.
    pub fn versions(&self) -> String {
        let release = self.driver_release.as_ref();
        let release = release.map_or(String::new(), |release| format!(" {release}"));
        let driver = match self.driver_version {
            Some(version) => format!("Driver{release} for CUDA {version}"),
            None if release.is_empty() => "Driver not reported".to_owned(),
            None => format!("Driver{release}"),
        };
        match self.runtime_version {
            Some(version) => format!("{driver} · runtime {version}"),
            None => format!("{driver} · runtime not found"),
        }
    }

    pub fn to_json(&self) -> String {
        let device = |device: &DeviceProps| -> Map<String, Value> {
            let names = PROPERTIES.iter().map(|property| property.name);
            names
                .map(|name| (name.to_owned(), json!(device.get(name))))
                .collect()
        };
        let report = json!({
            "devices": Vec::from_iter(self.devices.iter().map(device)),
            "problem": self.problem,
            "machine": self.machine,
            "driverVersion": self.driver_version.map(|version| version.to_string()),
            "driverRelease": self.driver_release,
            "runtimeVersion": self.runtime_version.map(|version| version.to_string()),
        });
        format!("{report:#}\n")
    }

    /// Keys of a later release are ignored.
    pub fn from_json(text: &str) -> Result<Self, BadReport> {
        let report: Value =
            serde_json::from_str(text).map_err(|error| BadReport(error.to_string()))?;
        let devices = report["devices"].as_array();
        let devices = devices.ok_or_else(|| BadReport("it has no \"devices\" list".into()))?;
        let text = |key| report[key].as_str().map(str::to_owned);
        let version = |key| Version::find_in(report[key].as_str()?);
        Ok(Self {
            devices: devices.iter().map(device).collect::<Result<_, _>>()?,
            problem: text("problem"),
            machine: text("machine"),
            driver_version: version("driverVersion"),
            driver_release: text("driverRelease"),
            runtime_version: version("runtimeVersion"),
        })
    }
}

fn device(fields: &Value) -> Result<DeviceProps, BadReport> {
    let mut device = DeviceProps::default();
    for name in PROPERTIES.iter().map(|property| property.name) {
        let value = &fields[name];
        if !value.is_null() {
            let bad = |_| BadReport(format!("{name} cannot be {value}"));
            device.set(name, serde_json::from_value(value.clone()).map_err(bad)?);
        }
    }
    match device == DeviceProps::default() {
        true => Err(BadReport("one of its devices has no properties".into())),
        false => Ok(device),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::PropertyValue;

    #[test]
    fn a_saved_report_reads_back_the_same() {
        let mut device = DeviceProps::default();
        device.set("name", PropertyValue::Text("Orin \"nano\"".into()));
        device.set("totalGlobalMem", PropertyValue::Number(1 << 40));
        device.set_attributes(&[(2, 8), (3, 4), (4, 2), (131, -1)].into());
        let report = DeviceReport {
            devices: vec![device],
            machine: Some("node7".into()),
            driver_version: Some(Version(12, 10)),
            ..DeviceReport::default()
        };
        assert_eq!(DeviceReport::from_json(&report.to_json()).unwrap(), report);
    }

    #[test]
    fn another_file_is_refused_with_the_reason() {
        for (text, reason) in [
            ("{\"devices\": [", "EOF"),
            ("[1]", "no \"devices\" list"),
            (r#"{"devices": [7]}"#, "no properties"),
            (r#"{"devices": [{"major": {}}]}"#, "major cannot be {}"),
        ] {
            let error = DeviceReport::from_json(text).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
