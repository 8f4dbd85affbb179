//! The picture as `triage` prints it.

use std::fmt;

use serde_json::{Value, json};

use super::groups::Member;
use super::picture::Picture;
use crate::diagnosis::report::Report;
use crate::model::{Evidence, HostFrame};
use crate::text::{file_name, printable};

/// Of a tree's text. A longer row pushes only its own ranks aside.
const WIDEST: usize = 64;

impl Picture {
    /// A member's line of `triage --json`. Keys may be added, never changed.
    pub fn to_json(&self, member: &Member) -> Value {
        let report = &*member.report;
        let read = report
            .gpu()
            .and_then(|it| serde_json::from_str(&it.json).ok());
        let mut object = match (report.error(), read) {
            (Some(error), _) => json!({"input": null, "kind": null, "error": error}),
            (None, Some(object @ Value::Object(_))) => object,
            (None, _) => Report::new(&Evidence::default()).to_json(""),
        };
        if report.error().is_none() && report.gpu().is_none() {
            object["summary"] = match report.process.uses_gpu {
                _ if report.is_file() => json!(self.groups[member.group].title),
                true => json!("Its GPU was not read"),
                false => json!("It uses no GPU"),
            };
        }
        let frame = |frame: &HostFrame| {
            let source = frame.source.as_ref();
            json!({
                "function": frame.function,
                "file": source.map(|it| file_name(&it.file)),
                "line": source.map(|it| it.line),
                "library": frame.library(),
            })
        };
        let stopped = (!report.stack.is_empty()).then_some(report.stopped.as_micros() as f64 / 1e3);
        let added = [
            ("input", json!(report.input)),
            ("host", json!(report.host)),
            ("rank", json!(member.rank)),
            ("pid", json!(Some(report.process.pid).filter(|it| *it > 0))),
            ("stack", report.stack.iter().map(frame).collect()),
            ("odd", json!(self.is_odd(member))),
            ("place", json!(self.groups[member.group].title)),
            ("collectives", json!(report.collectives)),
            ("time", json!(report.time().map(|it| it.as_secs()))),
            ("stopped_ms", json!(stopped)),
            ("notes", report.remarks().collect()),
        ];
        added
            .into_iter()
            .for_each(|(key, value)| object[key] = value);
        object
    }
}

impl fmt::Display for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", printable(&self.headline))?;
        let texts = self.tree.iter().map(|row| {
            let mark = if row.who.is_some() { "- " } else { "  " };
            format!("{}{mark}{}", "  ".repeat(row.depth), printable(&row.text))
        });
        let texts = Vec::from_iter(texts);
        let width = texts
            .iter()
            .map(|it| it.chars().count().min(WIDEST))
            .max()
            .unwrap_or(0);
        for (text, row) in texts.iter().zip(&self.tree) {
            match &row.who {
                Some(who) => writeln!(f, "{text:width$}  [{}]", printable(who))?,
                None => writeln!(f, "{text}")?,
            }
        }
        let last = self
            .notes
            .iter()
            .chain([&self.cost])
            .filter(|it| !it.is_empty());
        for (index, line) in last.enumerate() {
            writeln!(
                f,
                "{}{}",
                if index == 0 { "\n" } else { "" },
                printable(line)
            )?;
        }
        Ok(())
    }
}
