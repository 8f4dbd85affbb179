//! A rank of this machine, as far as it can be read without a debugger.

use std::io;
use std::time::Duration;

use crate::diagnosis::job::{RankReport, Reading, is_same_place};
use crate::host::Host;
use crate::model::{RankProcess, Refusal};
use crate::recorder;
use crate::toolkit::explain_refusal;
use crate::toolkit::stacks::{Files, Stack, StackReader};

/// At a rank that is not asleep, to tell a wait that polls from work.
const LOOKS: usize = 3;
/// A look fails where the rank wakes in the midst of it.
const MOST_TRIES: usize = 12;
const PAUSE: Duration = Duration::from_millis(25);

pub fn read_stack(process: RankProcess, files: &Files) -> RankReport {
    let (pid, mut report) = (process.pid, RankReport::of_process(process));
    let record = recorder::of_process(&Host::local(), pid);
    if let Some(Ok(recorded)) = record.map(|it| recorder::read_header(&Host::local(), &it)) {
        report.collectives = Some(recorded.collectives);
        report.notes.extend(
            recorded
                .has_faulted
                .then(|| "Its record says that one of its kernels has faulted.".to_owned()),
        );
    }
    let mut stacks = match look(pid, files) {
        Ok(stacks) => stacks,
        Err(error) => {
            report.reading = Reading::Failed(explain(pid, &error));
            return report;
        }
    };
    report.stopped = stacks.iter().map(|it| it.stopped).sum();
    // A look that has caught a frame half made tells less than the others.
    let quality = |it: &Stack| (it.python_error.is_none(), it.is_whole);
    let best = stacks.iter().map(quality).max();
    stacks.retain(|it| Some(quality(it)) == best);
    let Some(last) = stacks.pop() else {
        return report;
    };
    let others = stacks.into_iter().map(|it| it.frames);
    report.other_stacks = others
        .filter(|it| !is_same_place(it, &last.frames))
        .collect();
    report.notes.extend(
        last.python_error
            .map(|why| format!("Its Python frames cannot be read: {why}")),
    );
    if !last.is_whole {
        report
            .notes
            .push("Its native stack could not be followed back to main.".to_owned());
    }
    RankReport {
        reading: Reading::Done,
        stack: last.frames,
        is_asleep: last.is_asleep,
        ..report
    }
}

/// Never empty.
fn look(pid: u32, files: &Files) -> io::Result<Vec<Stack>> {
    let (mut reader, mut stacks) = (StackReader::open(pid, files)?, Vec::new());
    for _ in 0..MOST_TRIES {
        match reader.read() {
            Ok(stack) => stacks.push(stack),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        }
        if stacks.len() == LOOKS || reader.sleeps_through(PAUSE) {
            break;
        }
    }
    match stacks.is_empty() {
        true => Err(io::Error::other(
            "it keeps sending, which a stop could cut short",
        )),
        false => Ok(stacks),
    }
}

fn explain(pid: u32, error: &io::Error) -> String {
    let said = match error.kind() {
        io::ErrorKind::PermissionDenied => "ptrace",
        _ => "",
    };
    match explain_refusal(&Host::local(), pid, &[], said) {
        Some(Refusal { cause, .. }) if cause.ends_with("is gone.") => {
            "It has just ended.".to_owned()
        }
        Some(Refusal { cause, remedy }) => format!("{cause} {remedy}"),
        None => format!("Its stack cannot be read: {error}."),
    }
}
