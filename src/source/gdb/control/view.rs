//! Which thread has the focus, its stack, and the frame to show first.

use crate::model::{Fault, Focus, FocusTarget, GpuThread, Slot, StopReason, View};
use crate::source::gdb::device_pages;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::frames::{read_frame, read_info_line};
use crate::source::gdb::mi::{self, Fields};

/// Unwinding a runaway recursion takes seconds, so deeper frames wait until they are asked for.
pub const FIRST_FRAMES: u32 = 200;

pub const FOCUS_QUERY: &str = "-cuda-focus-query kernel block thread device sm warp lane";

pub type Located = (Focus, Option<Slot>);

/// The GPU thread in a stop or in an answer about the focus.
pub fn gpu_focus(fields: &Fields) -> Option<Located> {
    let from_prose = fields.text("").map(prose_as_fields);
    let focus = fields.child("CudaFocus").or(from_prose.as_ref())?;
    let thread = GpuThread {
        kernel: focus.parsed("kernel")?,
        block: focus.parsed("blockIdx")?,
        thread: focus.parsed("threadIdx")?,
    };
    let slot = || {
        Some(Slot {
            device: focus.parsed("device")?,
            sm: focus.parsed("sm")?,
            warp: focus.parsed("warp")?,
            lane: focus.parsed("lane")?,
        })
    };
    Some((Focus::Gpu(thread), slot()))
}

/// cuda-gdb 12.4 answers "kernel 0, block (2,1,0), thread (0,2,0), device 0, ...".
fn prose_as_fields(prose: &str) -> Fields {
    let pairs = prose
        .trim()
        .split(", ")
        .filter_map(|part| part.split_once(' '));
    let entries = pairs.map(|(name, value)| {
        let suffix = if value.starts_with('(') { "Idx" } else { "" };
        (format!("{name}{suffix}"), mi::Value::Text(value.to_owned()))
    });
    Fields(entries.collect())
}

/// Asks where the focus is. A console command that moves it sends no notice.
pub async fn current_focus(gdb: &Gdb) -> Result<Located> {
    let on_gpu = gdb.sees_gpu.then(|| gdb.send(FOCUS_QUERY));
    let threads = gdb.send("-thread-list-ids");
    if let Some(on_gpu) = on_gpu
        && let Some(located) = on_gpu.await.ok().and_then(|it| gpu_focus(&it.fields))
    {
        return Ok(located);
    }
    let id = threads.await?.fields.parsed("current-thread-id");
    Ok((Focus::Host(id.ok_or(Error::Missing("thread"))?), None))
}

pub async fn switch_to(gdb: &Gdb, target: FocusTarget) -> Result<Located> {
    let switch = async |coordinates: &str| {
        let switched = gdb.send(format!("-cuda-focus-switch {coordinates}"));
        let found = gdb.send(FOCUS_QUERY);
        switched.await.and(found.await)
    };
    let answer = match target {
        FocusTarget::Thread(focus @ Focus::Host(_)) => {
            return gdb.select(focus.at_frame(0)).await.map(|()| (focus, None));
        }
        FocusTarget::Thread(focus) => gdb.at(focus.at_frame(0), FOCUS_QUERY).await,
        FocusTarget::Slot(slot) => switch(&slot.to_string()).await,
        FocusTarget::Kernel(id) => {
            // Without a block cuda-gdb keeps the present one, which that kernel need not have.
            let warps = gdb
                .send(format!("-cuda-info-threads kernel {id}"))
                .await?
                .fields;
            let first = warps.rows().next().and_then(|row| {
                let block = row.text("from_blockIdx").or(row.text("blockIdx"))?;
                let thread = row.text("from_threadIdx").or(row.text("threadIdx"))?;
                Some(format!(" block {block} thread {thread}"))
            });
            let thread = format!("kernel {id}{}", first.unwrap_or_default());
            switch(&thread).await
        }
    };
    match answer {
        Ok(answer) => gpu_focus(&answer.fields).ok_or(Error::Missing("focus")),
        Err(Error::Refused(_)) => Err(Error::Refused(target.absence())),
        Err(other) => Err(other),
    }
}

pub async fn read_view(
    gdb: &Gdb,
    focus: Focus,
    slot: Option<Slot>,
    reason: &StopReason,
    frame_limit: u32,
) -> Result<View> {
    if focus.gpu().is_none() {
        gdb.load_printers();
    }
    let place = focus.at_frame(0);
    let stack = gdb.at(place, format!("-stack-list-frames 0 {frame_limit}"));
    let device_pages = device_pages::find(gdb, focus);
    let culprit = faulting_instruction(reason).filter(|_| focus.gpu().is_some());
    let fault = culprit.map(|address| {
        let line = gdb.at(place, mi::console(&format!("info line *({address})")));
        (gdb.evaluate(place, address), line)
    });
    let mut frames: Vec<_> = match stack.await {
        Ok(stack) => stack.fields.items("stack").map(read_frame).collect(),
        // A smashed stack fails the whole list, and the innermost frame is still known.
        Err(Error::Refused(_)) => {
            let top = gdb.at(place, "-stack-info-frame").await.unwrap_or_default();
            top.fields
                .child("frame")
                .map(read_frame)
                .into_iter()
                .collect()
        }
        Err(other) => return Err(other),
    };
    device_pages.await;
    let has_more_frames = frames.len() > frame_limit as usize;
    frames.truncate(frame_limit as usize);
    let fault = match fault {
        Some((address, line)) => {
            let address = address.await.ok().and_then(|text| {
                // A pointer prints with its type first.
                text.split_whitespace().find_map(mi::parse_address)
            });
            let source = line
                .await
                .ok()
                .and_then(|it| read_info_line(&it.console, &frames));
            address.map(|address| Fault { address, source })
        }
        None => None,
    };
    let mut view = View {
        focus,
        slot,
        frames,
        has_more_frames,
        selected: 0,
        fault,
    };
    view.selected = view.frame_to_show(reason);
    Ok(view)
}

/// An expression for the address of the instruction that stopped a warp.
fn faulting_instruction(reason: &StopReason) -> Option<&'static str> {
    // A trap has no `$errorpc`. The warp stands one instruction past it.
    const LAST_INSTRUCTION: &str = "$pc-16";
    match reason {
        StopReason::Exception(name) if name == "Warp Assert" => Some(LAST_INSTRUCTION),
        StopReason::Signal { name, .. } if name == "SIGTRAP" => Some(LAST_INSTRUCTION),
        StopReason::Exception(_) => Some("$errorpc"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_api_error_shows_the_users_own_call() {
        let transcript = include_str!("../../../../tests/fixtures/transcripts/api.mi");
        let line = transcript.lines().find_map(|line| line.split_once("< 6^"));
        let answer = format!("^{}", line.unwrap().1);
        let Ok(mi::Record::Result { fields, .. }) = mi::parse(answer.as_bytes()) else {
            panic!("{answer}");
        };
        let mut view = View {
            focus: Focus::Host(1),
            slot: None,
            frames: fields.items("stack").map(read_frame).collect(),
            has_more_frames: false,
            selected: 0,
            fault: None,
        };
        view.selected = view.frame_to_show(&StopReason::ApiError(String::new()));
        assert_eq!(view.line().unwrap().to_string(), "faults.cu:52");
    }
}
