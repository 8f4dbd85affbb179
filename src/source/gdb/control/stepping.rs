//! Resuming, and keeping a step on its thread until it is complete.

use std::time::Instant;

use super::breakpoints::Owner;
use super::view::{self, Located};
use super::{Control, Run};
use crate::model::{
    Breakpoint, Focus, FocusTarget, Motion, Place, SourceLine, StopReason, Trigger, View,
};
use crate::source::gdb::driver_calls::{DriverCalls, STEP_TIMEOUT};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::frames::read_frame;

/// Other threads can keep ending a step. After this many tries it ends where it is.
const MAX_STRAYS: u32 = 100;

/// Where a step began.
pub struct Origin {
    focus: Focus,
    line: Option<SourceLine>,
    /// The step is complete with no more frames than this, if the stack's depth is known.
    goal_depth: Option<u32>,
    /// The step was cut short, and is being finished by other commands.
    is_detouring: bool,
    strays: u32,
    began: Instant,
}

impl Run {
    /// Where it began, if this is a step of a GPU thread.
    pub(super) fn gpu_step(&self) -> Option<&Origin> {
        (self.origin.as_ref()).filter(|it| self.is_step() && it.focus.gpu().is_some())
    }
}

impl Control {
    pub(super) async fn resume(&mut self, place: Place, motion: Motion) -> Result<()> {
        let place = self.settle(place);
        let Some((reason, mut view)) = self.shown.clone() else {
            return Ok(());
        };
        view.selected = place.frame;
        self.gdb.stop.set(None);
        let started = self.start_motion(&view, motion).await;
        if started.is_err() {
            self.breakpoints.remove_once();
            self.show(reason, view);
        }
        started
    }

    async fn start_motion(&mut self, view: &View, motion: Motion) -> Result<()> {
        // In a library without source, a step means: back to the code on the screen.
        let is_in_library = view.selected > 0 && view.line_of(0).is_none();
        let (motion, frame) = match motion {
            Motion::Over | Motion::Into if is_in_library => (Motion::Out, view.selected - 1),
            Motion::Out => (Motion::Out, view.selected),
            other => (other, 0),
        };
        let depth = (!view.has_more_frames).then_some(view.frames.len() as u32);
        let (command, goal_depth) = match &motion {
            Motion::Continue => ("-exec-continue", None),
            Motion::Over => ("-exec-next", depth),
            Motion::Into => ("-exec-step", None),
            Motion::Instruction => ("-exec-step-instruction", None),
            Motion::Out => ("-exec-finish", depth.map(|it| it.saturating_sub(frame + 1))),
            Motion::RunTo(line, pin) => {
                let goal = Breakpoint::new(Trigger::Line(line.clone()));
                self.breakpoints.add_once(Owner::Cursor, goal, *pin).await?;
                ("-exec-continue", None)
            }
        };
        self.execute(view.focus.at_frame(frame), command).await?;
        self.begin_run(Run {
            origin: Some(Origin {
                focus: view.focus,
                line: view.frames.first().and_then(|frame| frame.source.clone()),
                goal_depth,
                is_detouring: false,
                strays: 0,
                began: Instant::now(),
            }),
            ..Run::new(motion)
        });
        Ok(())
    }

    pub(super) async fn execute(&self, place: Place, command: &str) -> Result<()> {
        self.gdb.set_device_ranges(Vec::new());
        self.gdb.select(place).await?;
        let resumes_all = matches!(command, "-exec-continue" | "-exec-finish");
        match resumes_all {
            true => self.gdb.last_picture.forget(),
            false => self.gdb.last_picture.on_step(place.focus),
        }
        // A breakpoint's condition may call a function, but not in somebody's job.
        self.gdb.allow_calls(!self.processes.is_attached);
        self.gdb.send_aloud(command).await?;
        self.foreground.set(None);
        (self.deadlock.is_excused).set(!resumes_all && place.focus.gpu().is_some());
        self.gdb.doubts_registers.update(|it| it && !resumes_all);
        Ok(())
    }

    /// After a step that timed out, cuda-gdb 13.0 has given one warp's register for another's.
    pub(super) async fn check_for_timeout(&self) {
        let step = self.run.as_ref().and_then(Run::gpu_step);
        if step.is_none_or(|it| it.began.elapsed() < STEP_TIMEOUT) {
            return;
        }
        self.gdb.last_picture.forget();
        if DriverCalls::read(&self.gdb)
            .await
            .is_some_and(|it| it.has_timed_out())
            && !self.gdb.doubts_registers.replace(true)
        {
            self.gdb.reporter.note(
                "The driver timed out in a step, as it can when other debuggers use the GPU. Until \
                 you continue, a register may be another warp's: such values are marked.",
            );
        }
    }

    /// Ends a step, or goes on with one that something else cut short.
    pub(super) async fn end_step(
        &mut self,
        reason: StopReason,
        mut located: Located,
        is_unwanted: bool,
    ) -> Result<()> {
        let Some(Run {
            motion,
            origin: Some(origin),
            ..
        }) = &mut self.run
        else {
            return self.report(reason, located).await;
        };
        let has_strayed = located.0 != origin.focus;
        let is_complete = matches!(reason, StopReason::Step | StopReason::Returned(_));
        // `finish` lets every warp run, so one of them is often at a breakpoint before ours is back.
        let was_overtaken = has_strayed
            && *motion == Motion::Out
            && located.0.gpu().is_some()
            && matches!(reason, StopReason::Breakpoint(_));
        let needs_work = is_unwanted || was_overtaken || (is_complete && origin.is_detouring);
        let ended_elsewhere = is_complete && has_strayed;
        if !needs_work && !ended_elsewhere {
            if has_strayed && !reason.is_failure() {
                let (from, to) = (origin.focus, located.0);
                let note = format!("The step of {from} stopped in another thread: {to}.");
                self.gdb.reporter.note(note);
            }
            return self.report(reason, located).await;
        }
        if has_strayed {
            origin.strays += u32::from(!is_unwanted);
            match view::switch_to(&self.gdb, FocusTarget::Thread(origin.focus)).await {
                Ok(followed) => located = followed,
                Err(Error::Refused(_)) => {
                    let (from, to) = (origin.focus, located.0);
                    let note = format!("The step ended {from}. The focus is now on {to}.");
                    self.gdb.reporter.note(note);
                    return self.report(StopReason::Step, located).await;
                }
                Err(other) => return Err(other),
            }
        }
        let place = located.0.at_frame(0);
        let depth = self.gdb.at(place, "-stack-info-depth");
        let top = self.gdb.at(place, "-stack-info-frame");
        let depth: Option<u32> = depth.await?.fields.parsed("depth");
        let line = top
            .await?
            .fields
            .child("frame")
            .and_then(|it| read_frame(it).source);
        let excess = depth
            .zip(origin.goal_depth)
            .and_then(|(now, goal)| now.checked_sub(goal));
        if origin.strays > MAX_STRAYS {
            self.gdb
                .reporter
                .note("Other threads kept stopping first: the step is not complete.");
        } else if let Some(excess @ 1..) = excess {
            origin.is_detouring = true;
            return self.go_on(located, "-exec-finish", excess - 1).await;
        } else if needs_work && line.is_some() && line == origin.line {
            origin.is_detouring = false;
            match motion {
                Motion::Over if excess == Some(0) => {
                    return self.go_on(located, "-exec-next", 0).await;
                }
                Motion::Into if reason == StopReason::Paused => {
                    return self.go_on(located, "-exec-step", 0).await;
                }
                _ => {}
            }
        }
        // A value returned on another thread, or from a detour, is not this step's.
        let is_own = is_complete && !has_strayed && *motion == Motion::Out;
        let reason = if is_own { reason } else { StopReason::Step };
        self.report(reason, located).await
    }
}
