//! The device inspector's reports: the machine's own, and saved ones to compare with.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::Connector;
use crate::engine::Sessions;
use crate::host::{Cancel, Host, Job, Wake, background};
use crate::model::{DeviceReport, Machine};
use crate::toolkit;
use crate::workspace::decode_text;

/// A report takes about 5 KiB for each device.
const MAX_REPORT_BYTES: u64 = 4 << 20;

pub struct SavedReport {
    pub path: PathBuf,
    pub report: DeviceReport,
}

enum FileResult {
    Opened(SavedReport),
    Written(PathBuf),
}

#[derive(Default)]
pub struct Inspector {
    pub machine: Machine,
    /// `None` until the first probe has ended.
    pub own: Option<DeviceReport>,
    pub saved: Vec<SavedReport>,
    /// What came of the last opening or saving, if there is something to say.
    pub notice: Option<Result<String, String>>,
    probe: Option<Job<DeviceReport>>,
    file: Option<Job<Result<FileResult, String>>>,
}

impl Inspector {
    pub fn is_probing(&self) -> bool {
        self.probe.is_some()
    }

    pub fn probe(&mut self, sessions: &Sessions) {
        let connector = Connector::current(sessions);
        let probe = move || match connector.connect(&Cancel::default()) {
            Ok(host) => toolkit::probe_devices(&host, toolkit::PROBE_LIMIT),
            Err(cause) => DeviceReport::failed(cause),
        };
        self.probe = Some(background(sessions.wake.clone(), probe));
    }

    /// Reports are files of this machine, whichever one is probed.
    pub fn open(&mut self, path: PathBuf, wake: &Wake) {
        self.file = Some(background(wake.clone(), move || match read(&path) {
            Ok(report) => Ok(FileResult::Opened(SavedReport { path, report })),
            Err(reason) => Err(format!("{} cannot be opened: {reason}", path.display())),
        }));
    }

    pub fn save(&mut self, path: PathBuf, wake: &Wake) {
        let Some(json) = self.own.as_ref().map(DeviceReport::to_json) else {
            return;
        };
        self.file = Some(background(wake.clone(), move || {
            match write(&path, &json) {
                Ok(()) => Ok(FileResult::Written(path)),
                Err(reason) => Err(format!("{} was not saved: {reason}", path.display())),
            }
        }));
    }

    /// Call while the inspector is visible. The first call starts the probe.
    pub fn poll(&mut self, sessions: &Sessions) {
        let machine = Connector::current(sessions).machine;
        if machine != self.machine {
            (self.machine, self.own, self.probe) = (machine, None, None);
        }
        self.own = Job::finish(&mut self.probe).or(self.own.take());
        if self.own.is_none() && self.probe.is_none() {
            self.probe(sessions);
        }
        match Job::finish(&mut self.file) {
            Some(Ok(FileResult::Opened(opened))) => {
                self.saved.retain(|other| other.path != opened.path);
                self.saved.push(opened);
                self.notice = None;
            }
            Some(Ok(FileResult::Written(path))) => {
                self.notice = Some(Ok(format!("Saved {}", path.display())))
            }
            Some(Err(reason)) => self.notice = Some(Err(reason)),
            None => {}
        }
    }
}

fn read(path: &Path) -> Result<DeviceReport, Box<dyn std::error::Error>> {
    let bytes = Host::local().read(path, MAX_REPORT_BYTES)?;
    let report = DeviceReport::from_json(&decode_text(&bytes))?;
    match (&report.problem, report.devices.is_empty()) {
        (Some(problem), true) => Err(format!("it holds no device. It says: {problem}").into()),
        (None, true) => Err("it holds no device.".into()),
        (_, false) => Ok(report),
    }
}

/// Replaces only an earlier report, and only once the new one is whole.
fn write(path: &Path, json: &str) -> Result<(), Box<dyn std::error::Error>> {
    if path.exists() && read(path).is_err() {
        return Err("it exists, and is not a device report. Choose another name.".into());
    }
    let folder = path.parent().unwrap_or(path);
    let mut builder = tempfile::Builder::new();
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.tempfile_in(folder)?;
    file.write_all(json.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
