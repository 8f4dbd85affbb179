//! Where a rank is: the part of its stack that stays the same while it waits.
//!
//! A rank that polls is in another of MPI's helpers at every look, and one that computes is on
//! another line. Neither sets it apart from its peers.

use super::frames::{
    familiarity, function_label, is_entry, is_plumbing, is_python, is_runtime, is_wait, line_label,
};
use crate::model::{FrameCode, HostFrame};

/// Outermost first.
pub type Place = Vec<HostFrame>;

/// From `main` inwards.
pub fn from_main(stack: &[HostFrame]) -> Vec<&HostFrame> {
    let end = stack.iter().position(HostFrame::is_start);
    let frames = stack[..end.unwrap_or(stack.len())].iter().rev();
    Vec::from_iter(frames.skip_while(|it| end.is_some() && is_runtime(it)))
}

/// The frames down to the last that is no runtime's, and the function that this has called.
pub fn place_of(stack: &[HostFrame], is_asleep: bool) -> Place {
    let frames = from_main(stack);
    let entry = frames.iter().position(|it| is_entry(it));
    let has_python = frames.iter().any(|it| is_python(it));
    // An extension module without lines is a runtime too.
    let counts =
        |it: &&HostFrame| is_python(it) || !(is_runtime(it) || (has_python && it.source.is_none()));
    let last = frames[..entry.unwrap_or(frames.len())]
        .iter()
        .rposition(counts);
    let (callers, inside) = frames.split_at(last.map_or(0, |it| it + 1));
    let mut place = Vec::from_iter(callers.iter().map(|&it| match it.source {
        Some(_) => without_address(it),
        None => it.clone(),
    }));
    let named = inside.iter().find(|it| !is_plumbing(it));
    match entry.map(|it| &frames[it]).or(named).or(inside.first()) {
        Some(callee) => place.push(HostFrame {
            source: None,
            ..without_address(callee)
        }),
        None if is_asleep => {}
        None => place
            .last_mut()
            .into_iter()
            .for_each(|it| *it = on_any_line(it)),
    }
    place
}

pub fn is_same_place(one: &[HostFrame], other: &[HostFrame]) -> bool {
    place_of(one, false) == place_of(other, false)
}

/// What the places of a rank that moves have in common.
pub fn common_part(places: &[Place]) -> Place {
    let mut common = Place::new();
    for (depth, frame) in places.first().into_iter().flatten().enumerate() {
        let all = |fits: &dyn Fn(&HostFrame) -> bool| {
            places.iter().all(|it| it.get(depth).is_some_and(fits))
        };
        if all(&|it| it == frame) {
            common.push(frame.clone());
            continue;
        }
        let function = on_any_line(frame);
        common.extend(all(&|it| on_any_line(it) == function).then_some(function.clone()));
        break;
    }
    common
}

fn without_address(frame: &HostFrame) -> HostFrame {
    let mut frame = frame.clone();
    if let FrameCode::Program(address) | FrameCode::Library(_, address) = &mut frame.code {
        *address = 0;
    }
    frame
}

fn on_any_line(frame: &HostFrame) -> HostFrame {
    let mut frame = without_address(frame);
    frame.source.iter_mut().for_each(|it| it.line = 0);
    frame
}

/// The frame whose line the user would look at.
pub fn users_frame(place: &[HostFrame]) -> Option<usize> {
    let best = (0..place.len()).max_by_key(|&at| familiarity(&place[at]))?;
    (familiarity(&place[best]) > 0).then_some(best)
}

/// "in `all_reduce` at train.py:88", and whether that waits for others.
pub fn describe(place: &[HostFrame]) -> (String, bool) {
    let own = users_frame(place);
    let inside = &place[own.map_or(0, |it| it + 1)..];
    let wait = inside.iter().find(|it| is_wait(it));
    let callee = match own {
        Some(_) => wait.or(inside.iter().find(|it| !is_plumbing(it))),
        None => wait.or(place.last()),
    };
    let name = |frame| format!("in `{}`", function_label(frame));
    let text = match (callee, own) {
        (Some(callee), Some(own)) => name(callee) + &line_label(&place[own]),
        (None, Some(own)) => name(&place[own]) + &line_label(&place[own]),
        (Some(callee), None) => {
            let mut callers = place.iter().take_while(|it| !std::ptr::eq(*it, callee));
            let caller = callers.by_ref().filter(|it| !is_runtime(it)).last();
            let from = caller.map(|it| format!(", called from `{}`", function_label(it)));
            name(callee) + &from.unwrap_or_default()
        }
        (None, None) => "in no one place".to_owned(),
    };
    (text, wait.is_some())
}

/// The outermost frame that `other` does not share, for two places with one description.
pub fn difference(place: &[HostFrame], other: &[HostFrame]) -> Option<String> {
    let shared = place.iter().zip(other).take_while(|(a, b)| a == b).count();
    let frame = place.get(shared)?;
    let label = match frame.code {
        FrameCode::Program(offset @ 1..) if frame.function.is_some() => format!(" at {offset:#x}"),
        _ => line_label(frame),
    };
    Some(format!(" (through `{}`{label})", function_label(frame)))
}
