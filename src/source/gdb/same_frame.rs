//! Finding in cuda-gdb a frame that was unwound without it.
//!
//! A level alone does not name a frame: cuda-gdb makes none for a call that was inlined into
//! optimized code. Nor is it trusted to be at the thread that it was sent to.

use std::ops::Range;

use super::control::{FOCUS_QUERY, gpu_focus};
use super::error::{Error, Result};
use super::focus::Gdb;
use super::frames::read_frame;
use super::query::{Query, Scope};
use crate::model::{Frame, Place, Slot, View};

/// How many more frames cuda-gdb may have before the same one.
const SPARE_FRAMES: usize = 16;

/// The selected frame of the thread that the query is asked at.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FindFrame {
    slot: Option<Slot>,
    frames: Vec<Frame>,
    has_variables: bool,
}

/// As cuda-gdb knows it.
pub struct FoundFrame {
    pub place: Place,
    pub function: Option<String>,
}

impl FindFrame {
    pub fn of(view: &View, has_variables: bool) -> Self {
        Self {
            slot: view.slot,
            frames: view.frames.clone(),
            has_variables,
        }
    }
}

impl Query for FindFrame {
    type Output = FoundFrame;
    const SCOPE: Scope = Scope::Frame;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<FoundFrame> {
        let (top, deepest) = (place.focus.at_frame(0), place.frame as usize + SPARE_FRAMES);
        let arrived = gdb.at(top, FOCUS_QUERY);
        let stack = gdb.at(top, format!("-stack-list-frames 0 {deepest}"));
        let attempt = format!("cuda-gdb does not go to {}", place.focus);
        let arrived = arrived.await.map_err(|error| error.during(&attempt))?;
        if gpu_focus(&arrived.fields) != Some((place.focus, self.slot)) {
            return Err(Error::Refused(format!("{attempt}, but to another thread.")));
        }
        let stack = match stack.await {
            // A smashed stack fails the whole list, and the innermost frame is still known.
            Err(Error::Refused(_)) => gdb.at(top, "-stack-info-frame").await?,
            other => other?,
        };
        let listed = stack
            .fields
            .items("stack")
            .chain(stack.fields.child("frame"));
        let frames: Vec<_> = listed.map(read_frame).collect();
        let level = same_level(&self.frames, place.frame, &frames, self.has_variables);
        let level = level.ok_or_else(|| {
            Error::refused("cuda-gdb does not have this frame: it unwinds the stack differently.")
        })?;
        Ok(FoundFrame {
            place: place.focus.at_frame(level),
            function: frames[level as usize].function.clone(),
        })
    }
}

/// The level in `to` of the frame that has `level` in `from`. Both are one thread's stack.
pub fn same_level(from: &[Frame], level: u32, to: &[Frame], has_variables: bool) -> Option<u32> {
    let level = level as usize;
    let pairs = runs(from).zip(runs(to));
    let mut pairs = pairs.take_while(|(a, b)| from[a.start].address == to[b.start].address);
    let (own, other) = pairs.find(|(own, _)| own.contains(&level))?;
    let line = |frame: &Frame| frame.source.as_ref().map(|it| it.line);
    let is_alike = |frame: &Frame| line(frame) == line(&from[level]);
    let found = if own.len() == other.len() {
        other.start + level - own.start
    } else if has_variables {
        let before = from[own.start..level].iter().filter(|it| is_alike(it));
        other.filter(|&it| is_alike(&to[it])).nth(before.count())?
    } else {
        // They all have the same registers, and there is nothing else to read.
        other.start
    };
    Some(found as u32)
}

/// The levels at each address: a function with the calls inlined into it, or a recursion.
fn runs(frames: &[Frame]) -> impl Iterator<Item = Range<usize>> {
    let runs = frames.chunk_by(|a, b| a.address == b.address);
    runs.scan(0, |end, run| {
        Some(std::mem::replace(end, *end + run.len())..*end)
    })
}

#[test]
fn a_frame_is_found_by_its_address_and_never_taken_for_another() {
    let stack = |frames: &[(u64, u32)]| {
        let frame = |&(address, line)| Frame {
            address,
            source: Some(crate::model::SourceLine {
                file: "a.cu".into(),
                line,
            }),
            ..Frame::default()
        };
        frames.iter().map(frame).collect::<Vec<_>>()
    };
    let check =
        |from: &[(u64, u32)], to: &[(u64, u32)], has_variables, expected: &[Option<u32>]| {
            let level = |level| same_level(&stack(from), level, &stack(to), has_variables);
            let levels: Vec<_> = (0..from.len() as u32).map(level).collect();
            assert_eq!(levels, expected, "{from:?} in {to:?}");
        };
    let (inlined, flat) = ([(16, 700), (16, 15), (96, 30)], [(16, 700), (96, 30)]);
    check(&inlined, &inlined, true, &[Some(0), Some(1), Some(2)]);
    check(&inlined, &flat, false, &[Some(0), Some(0), Some(1)]);
    check(&inlined, &flat, true, &[Some(0), None, Some(1)]);
    check(&flat, &inlined, true, &[Some(0), Some(2)]);
    // A recursion, of which cuda-gdb has listed less.
    let deep = [(16, 5), (48, 7), (48, 7), (48, 7)];
    check(&deep, &deep[..3], true, &[Some(0), Some(1), Some(2), None]);
    check(&flat, &[(32, 700), (96, 30)], false, &[None, None]);
}
