//! What a `*stopped` means, and whether the user gets to see it.

use super::breakpoints::{Others, Verdict};
use super::view::{self, FIRST_FRAMES, Located, read_view};
use super::{Control, Run};
use crate::model::{Ending, Focus, FocusTarget, Motion, StopReason};
use crate::source::gdb::connection::Reply;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::mi::Fields;
use crate::source::gdb::process::signals;

impl Control {
    /// A dump's stop comes in the answer to opening it.
    pub async fn show_dump(&mut self, opened: &Reply) -> Result<()> {
        let located = self.locate(&opened.fields).await?;
        self.gdb.first_thread.set(located.0.gpu().zip(located.1));
        let exception = match opened.fields.string("exception_name") {
            // cuda-gdb 13.2 has no name for it.
            _ if opened
                .fields
                .to_string()
                .contains("exceeds stack memory limit") =>
            {
                Some("Lane User Stack Overflow".to_owned())
            }
            None => self.lane_exception(located.0).await,
            name => name,
        };
        let reason = match exception {
            Some(name) => StopReason::Exception(name),
            None if opened.console.contains("SIGTRAP") => StopReason::Signal {
                name: "SIGTRAP".into(),
                meaning: "Trace/breakpoint trap".into(),
            },
            None => StopReason::Snapshot,
        };
        self.breakpoints.never_apply();
        self.report(reason, located).await
    }

    /// Only gdb's prose names the signal that ended the process.
    pub async fn show_host_core(&mut self, opened: &Reply) -> Result<()> {
        let mut lines = opened.console.lines();
        let said = lines.find_map(|it| it.strip_prefix("Program terminated with signal "));
        let reason = match said.and_then(|it| it.trim_end_matches('.').split_once(", ")) {
            Some((name, meaning)) => StopReason::Signal {
                name: name.into(),
                meaning: meaning.into(),
            },
            None => StopReason::Other("core file".into()),
        };
        let located = self.locate(&opened.fields).await?;
        self.breakpoints.never_apply();
        self.report(reason, located).await
    }

    /// An assert has no `$errorpc`, and then the answer names no exception.
    async fn lane_exception(&self, focus: Focus) -> Option<String> {
        let lanes = self
            .gdb
            .at(focus.at_frame(0), "-cuda-info-lanes")
            .await
            .ok()?;
        let mut names = lanes
            .fields
            .rows()
            .filter_map(|row| row.string("exception"));
        names.find(|name| name != "None")
    }

    pub(super) async fn on_stop(&mut self, fields: &Fields) -> Result<Option<Ending>> {
        if let Some(ending) = read_ending(fields) {
            if self.processes.program().is_none() {
                self.programs_ending.get_or_insert(ending.clone());
            }
            if self.processes.oldest().is_none() {
                return Ok(self.programs_ending.take().or(Some(ending)));
            }
            if !self.select_living_thread().await? {
                if self.programs_ending.is_none() {
                    let note = "The program has ended too, but the debugger does not tell how.";
                    self.gdb.reporter.note(note);
                }
                return Ok(self.programs_ending.take().or(Some(Ending::Stopped)));
            }
        }
        // Without a run, a function called in an expression has hit a breakpoint.
        if self.run.is_none() {
            self.begin_run(Run::new(Motion::Continue));
        }
        match self.handle_stop(fields).await {
            // cuda-gdb 13.2 can resume by itself after an attach. Another stop follows.
            Err(Error::Refused(_)) if self.gdb.is_running() => Ok(None),
            other => other.map(|()| None),
        }
    }

    /// With `detach-on-fork off` the end of each process stops the others. `false` if they
    /// are dead too: the debugger still lists a process that died while it was held.
    async fn select_living_thread(&self) -> Result<bool> {
        let listed = self.gdb.send("-thread-list-ids").await?.fields;
        let threads = listed.texts("thread-ids");
        let mut threads = Vec::from_iter(threads.filter_map(|it| it.parse::<u32>().ok()));
        let last = self.shown.as_ref().map(|it| it.1.focus);
        threads.sort_by_key(|&id| (Some(Focus::Host(id)) != last, id));
        for thread in threads {
            match self.gdb.send(format!("-thread-select {thread}")).await {
                Err(Error::Refused(cause)) if cause.contains("No such process") => {}
                selected => return selected.map(|_| true),
            }
        }
        Ok(false)
    }

    /// SIGSTOP lands on the host, and a kernel that runs is what one pauses for.
    async fn prefer_gpu(&self, located: Located) -> Located {
        if !self.gdb.sees_gpu || located.0.gpu().is_some() {
            return located;
        }
        let kernels = self
            .gdb
            .send("-cuda-info-kernels")
            .await
            .unwrap_or_default();
        let mut active = kernels
            .fields
            .rows()
            .filter(|it| it.text("status") == Some("Active"));
        let Some(kernel) = active.find_map(|it| it.parsed("kernel")) else {
            return located;
        };
        let last = self
            .shown
            .as_ref()
            .map(|it| it.1.focus)
            .filter(|it| it.gpu().is_some());
        for target in last
            .map(FocusTarget::Thread)
            .into_iter()
            .chain([FocusTarget::Kernel(kernel)])
        {
            if let Ok(on_gpu) = view::switch_to(&self.gdb, target).await {
                return on_gpu;
            }
        }
        located
    }

    /// A resume failed after `^running`, as when a breakpoint cannot be inserted.
    pub(super) async fn on_abort(&mut self, fields: &Fields) -> Result<()> {
        let message = fields.text("msg").unwrap_or("The program cannot go on.");
        if self.run.as_ref().is_some_and(|run| run.is_attaching) {
            return Err(super::without_script_line(Error::refused(message)));
        }
        self.gdb.forget_place();
        let located = view::current_focus(&self.gdb).await;
        let located = located.map_err(|error| match error {
            Error::Gone => error,
            _ => Error::refused(message),
        })?;
        self.gdb.reporter.note(message);
        self.report(StopReason::Paused, located).await
    }

    async fn handle_stop(&mut self, fields: &Fields) -> Result<()> {
        let mut located = self.locate(fields).await?;
        let mut reason = read_reason(fields);
        self.check_for_timeout().await;
        let Some(run) = &mut self.run else {
            return Ok(());
        };
        let (user_paused, is_step) = (run.user_paused, run.is_step());
        // This stop serves as well as the interrupt that was waiting.
        run.held = None;
        let was_interrupted = run.interrupted_at.take().is_some();
        let is_interrupt = reason == StopReason::Paused;
        let is_expected = was_interrupted || self.interrupt_is_late;
        self.interrupt_is_late = is_expected && !is_interrupt;
        let is_gpu_step = run.gpu_step().is_some();
        // See `interrupts::end_gpu_step`.
        let ends_gpu_step =
            was_interrupted && is_gpu_step && reason == StopReason::Breakpoint(None);
        let mut is_unwanted = (is_interrupt && is_expected) || ends_gpu_step;
        if read_ending(fields).is_some() {
            (reason, is_unwanted) = (StopReason::Paused, true);
        }
        if run.is_attaching {
            self.contexts.forget_threads();
            self.deadlock.suspect(&self.contexts);
            drop(
                self.gdb
                    .send(signals::hide_wake_ups_command(self.contexts.has_cuda)),
            );
        }
        if run.is_attaching && !reason.is_failure() {
            reason = StopReason::Attached;
        }
        let others = match reason {
            _ if is_gpu_step => Others::StoodStill,
            _ if is_unwanted => Others::Interrupted,
            StopReason::Breakpoint(_) => Others::Ran,
            _ => Others::StoodStill,
        };
        if !is_gpu_step && (is_interrupt || self.processes.is_attached) {
            self.restart_waits();
        }
        let edit = self.waiting_stops.as_ref();
        let verdict = match self.breakpoints.judge(fields, located, others, edit).await {
            // A stop too many is better than the one that was waited for passing unseen.
            Err(Error::Refused(cause)) => {
                self.gdb
                    .reporter
                    .note(format!("Cannot tell whose stop this is: {cause}"));
                Verdict::Stop(None, located)
            }
            other => other?,
        };
        match verdict {
            Verdict::NotOurs => {}
            Verdict::Pass => is_unwanted = true,
            Verdict::Stop(ours, thread) => {
                (reason, located) = (ours.unwrap_or(reason), thread);
                is_unwanted = false;
            }
        }
        if let Some(stops) = self.waiting_stops.take() {
            let place = located.0.at_frame(0);
            self.breakpoints.apply(stops, Some(place)).await?;
        }
        if user_paused {
            if is_unwanted {
                located = self.prefer_gpu(located).await;
            }
            let reason = if is_unwanted {
                StopReason::Paused
            } else {
                reason
            };
            self.report(reason, located).await
        } else if is_step {
            match self.end_step(reason, located, is_unwanted).await {
                Err(Error::Refused(cause)) if !self.gdb.is_running() => {
                    self.gdb
                        .reporter
                        .note(format!("The step may not be complete: {cause}"));
                    self.report(StopReason::Step, located).await
                }
                other => other,
            }
        } else if is_unwanted {
            self.go_on(located, "-exec-continue", 0).await
        } else {
            self.report(reason, located).await
        }
    }

    async fn locate(&self, fields: &Fields) -> Result<Located> {
        self.gdb.forget_place();
        // An attach or an API error does not name the GPU thread even where one has the focus.
        let names_its_thread = fields
            .text("reason")
            .is_some_and(|it| it != "signal-received");
        let on_host = fields.parsed("thread-id").filter(|_| names_its_thread);
        let named = view::gpu_focus(fields).or(on_host.map(|id| (Focus::Host(id), None)));
        let located = match named {
            Some(located) => located,
            None => view::current_focus(&self.gdb).await?,
        };
        self.gdb.assume_place(located.0.at_frame(0));
        self.gdb.last_picture.on_stop(located.0);
        self.gdb.exception_pc.set(fields.address("pc"));
        Ok(located)
    }

    /// Resumes from a stop that the user does not see. If that fails, the user sees it after all.
    pub(super) async fn go_on(
        &mut self,
        located: Located,
        command: &str,
        frame: u32,
    ) -> Result<()> {
        match self.execute(located.0.at_frame(frame), command).await {
            Err(Error::Refused(cause)) => {
                self.gdb.reporter.note(cause);
                self.report(StopReason::Paused, located).await
            }
            other => other,
        }
    }

    pub(super) async fn report(&mut self, reason: StopReason, located: Located) -> Result<()> {
        self.breakpoints.remove_once();
        let mut view = read_view(&self.gdb, located.0, located.1, &reason, FIRST_FRAMES).await?;
        // An interrupt lands on any thread, often on one of the driver's.
        let is_a_helper = matches!(view.focus, Focus::Host(2..)) && !view.has_users_frame();
        if reason == StopReason::Paused && is_a_helper {
            let last = self.shown.as_ref().map(|(_, view)| view.focus);
            let focus = last
                .filter(|it| it.gpu().is_none())
                .unwrap_or(Focus::Host(1));
            let other = read_view(&self.gdb, focus, None, &reason, FIRST_FRAMES).await;
            view = other
                .ok()
                .filter(|it| !it.frames.is_empty())
                .unwrap_or(view);
        }
        if !self.gdb.is_running() {
            self.show(reason, view);
        }
        Ok(())
    }
}

fn read_ending(fields: &Fields) -> Option<Ending> {
    match fields.text("reason")? {
        "exited-normally" => Some(Ending::Exited(0)),
        "exited" => {
            let octal = fields.text("exit-code").unwrap_or_default();
            Some(i32::from_str_radix(octal, 8).map_or(Ending::Stopped, Ending::Exited))
        }
        "exited-signalled" => Some(Ending::Killed(
            fields.text("signal-name").unwrap_or("a signal").to_owned(),
        )),
        _ => None,
    }
}

fn read_reason(fields: &Fields) -> StopReason {
    let text = |name| fields.string(name).unwrap_or_default();
    match fields.text("reason") {
        Some("breakpoint-hit") if fields.text("bkptno").is_none() => StopReason::KernelLaunch,
        Some("breakpoint-hit") => StopReason::Breakpoint(None),
        Some("end-stepping-range" | "location-reached") => StopReason::Step,
        Some("function-finished") => StopReason::Returned(fields.string("return-value")),
        Some("watchpoint-scope") => StopReason::WatchOutOfScope,
        Some("watchpoint-trigger") => StopReason::Watchpoint {
            expression: fields
                .child("wpt")
                .and_then(|it| Some(it.text("exp")?.trim().to_owned()))
                .unwrap_or_default(),
            old: fields.child("value").and_then(|value| value.string("old")),
            new: fields.child("value").and_then(|value| value.string("new")),
        },
        Some("signal-received") => match text("signal-name").as_str() {
            "SIGSTOP" | "SIGINT" | "0" => StopReason::Paused,
            "CUDA API ERROR" => StopReason::ApiError(text("signal-meaning")),
            name if name.starts_with("CUDA_EXCEPTION") => {
                StopReason::Exception(text("signal-meaning"))
            }
            name => StopReason::Signal {
                name: name.to_owned(),
                meaning: text("signal-meaning"),
            },
        },
        Some(other) => StopReason::Other(other.replace('-', " ")),
        // Returning from an inlined function gives no reason.
        None => StopReason::Step,
    }
}
