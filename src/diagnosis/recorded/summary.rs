//! What a record says by itself, where there is no dump.

use std::fmt::Write;

use serde_json::{Value, json};

use super::answer::{MOST_POINTERS, QUEUE, Recorded, add_to_json};
use super::matching::launches_of;
use crate::model::{Call, MemoryPlace, Outcome, Record, exact_size};
use crate::text::{counted, printable, thousands};

const LISTED: usize = 8;

pub struct Summary {
    headline: String,
    has_faulted: bool,
    recorded: Recorded,
    unfinished: Vec<String>,
    last_calls: Vec<String>,
}

pub fn summary(record: &Record) -> Summary {
    let (process, unfinished) = (&record.process, record.unfinished());
    let fault = record.fault();
    let headline = match fault {
        Some(Call {
            outcome: Outcome::Failed { name, .. },
            function,
            stack,
            ..
        }) => {
            format!("A kernel faulted: {function} returned {name} {stack}")
        }
        _ => format!(
            "{}. Launches: {}. Live at its last call: {} of {}",
            // After a failed assertion the driver can write its dump and return success.
            match process.is_dump_over {
                true => "The driver wrote a dump, but no call returned a fault",
                false => "No fault was recorded",
            },
            thousands(process.launches),
            counted(record.live.len() as u64, "allocation"),
            exact_size(
                record
                    .live
                    .iter()
                    .fold(0, |all, it| it.bytes.saturating_add(all))
            ),
        ),
    };
    let mut recorded = Recorded {
        path: record.path.clone(),
        process: process.clone(),
        notes: record.gaps.clone(),
        ..Recorded::default()
    };
    let queued = &unfinished[unfinished.len().saturating_sub(QUEUE)..];
    let launches = launches_of(record, queued.iter().copied());
    let launches = Vec::from_iter(launches.filter(|_| fault.is_some()));
    // A struct's unset members hold stale words, so only a pointer that is passed alone counts.
    let stale = launches.iter().find_map(|it| {
        let values = it.launch.launch()?.values().into_iter().enumerate();
        let mut pointers =
            values.filter_map(|(at, it)| Some((at, u64::from_le_bytes(it.try_into().ok()?))));
        pointers.find_map(|(ordinal, pointer)| {
            let place = record.place(pointer).filter(|place| match place {
                MemoryPlace::Near(old, _) => old
                    .freed
                    .as_ref()
                    .is_some_and(|free| free.serial < it.cause.serial),
                MemoryPlace::Host => true,
            })?;
            Some((
                it,
                format!(
                    "Argument {ordinal} of {} is {pointer:#x}, which is",
                    it.launch.title()
                ),
                place,
            ))
        })
    });
    match (stale, &launches[..]) {
        (Some((launch, subject, place)), _) => {
            recorded.tell_place(&subject, place);
            recorded.tell_launch(launch, &[]);
        }
        (None, [only]) => {
            recorded.tell_launch(only, &[]);
            let words = only.launch.launch().into_iter().flat_map(|it| it.words());
            let held = words.filter(|it| record.holder(it.1).is_some());
            let placed =
                held.filter_map(|(at, it)| Some(format!("argument {at}: {}", record.place(it)?)));
            recorded.pointers = placed.take(MOST_POINTERS).collect();
        }
        _ => {}
    }
    let end = fault.map_or(u64::MAX, |it| it.serial);
    let calls = Vec::from_iter(record.calls.iter().filter(|it| it.serial <= end));
    Summary {
        headline,
        has_faulted: fault.is_some(),
        recorded,
        unfinished: last(&unfinished),
        last_calls: last(&calls),
    }
}

fn last(calls: &[&Call]) -> Vec<String> {
    let skipped = calls.len().saturating_sub(LISTED);
    let earlier = (skipped > 0).then(|| format!("({skipped} earlier)"));
    earlier
        .into_iter()
        .chain(calls[skipped..].iter().map(ToString::to_string))
        .collect()
}

impl Summary {
    pub fn to_json(&self, input: &str) -> Value {
        let kind = if self.has_faulted { "fault" } else { "running" };
        let mut object = json!({"input": input, "kind": kind, "summary": self.headline});
        add_to_json(&mut object, Some(&self.recorded));
        object["record"]["unfinished"] = json!(self.unfinished);
        object["record"]["last_calls"] = json!(self.last_calls);
        object
    }

    pub fn to_text(&self) -> String {
        let mut text = printable(&self.headline) + "\n";
        let own = [
            ("unfinished", self.unfinished.clone()),
            ("last calls", self.last_calls.clone()),
        ];
        let answer = [("recorded", self.recorded.sentences.clone())].into_iter();
        for (title, lines) in answer.chain(self.recorded.sections()).chain(own) {
            for (index, line) in lines.iter().enumerate() {
                let title = if index == 0 { title } else { "" };
                let _ = writeln!(text, "  {title:<12} {}", printable(line));
            }
        }
        text
    }
}
