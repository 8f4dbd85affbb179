//! Mending an attached process whose debugger has died in it, on this machine.

mod code;
#[cfg(target_arch = "x86_64")]
mod threads;

use self::code::Patches;

/// What the session knew when the debugger died.
#[derive(Clone, Copy, Default)]
pub struct Circumstances {
    pub has_context: bool,
    pub was_in_call: bool,
}

/// Made before the attach: a process's code can differ from its files for reasons of its own.
#[derive(Clone)]
pub struct Repair {
    pid: u32,
    /// `None` on another machine, or where the process's memory is not ours to read.
    before: Option<Patches>,
}

#[derive(Default)]
struct Removed {
    breakpoints: usize,
    watchpoints: bool,
}

/// For a process of this machine whose debugger was killed together with the Warpscope that ran it.
pub fn remove_stray_breakpoints(pid: u32) -> std::io::Result<()> {
    Patches::of(pid)?
        .cleared()
        .remove_later_breakpoints()
        .map(drop)
}

impl Repair {
    pub fn prepare(pid: u32, is_local: bool) -> Self {
        let before = is_local.then(|| Patches::of(pid).ok()).flatten();
        Self { pid, before }
    }

    /// Call it before killing the debugger: the process then never meets a breakpoint.
    pub fn remove_breakpoints(&self) {
        if let Some(before) = &self.before {
            let _ = before.remove_later_breakpoints();
        }
    }

    /// Mends what it can, and says how the process stands. Give it a thread that ends afterwards:
    /// that lets go of any of the process's threads that never stopped.
    pub fn run(&self, circumstances: Circumstances) -> String {
        let pid = self.pid;
        let mended = self
            .before
            .as_ref()
            .map(|before| (before, self.mend(before)));
        let mut dangers = Vec::new();
        let mut done = String::new();
        match mended {
            Some((before, _)) if !before.is_alive() => {
                return format!("Process {pid} has ended too.");
            }
            Some((_, Ok(removed))) => done = removed.describe(),
            Some((_, Err(error))) => {
                dangers.push(format!("{BREAKPOINTS} Removing them failed: {error}."))
            }
            None => dangers.push(format!(
                "{BREAKPOINTS} Warpscope cannot reach them from here."
            )),
        }
        if circumstances.was_in_call {
            dangers.push(
                "It was in a function that you called, and crashes when that returns.".into(),
            );
        }
        if circumstances.has_context {
            dangers.push(GPU.into());
        }
        match dangers.is_empty() {
            true => format!("Process {pid} runs on.{done}"),
            false => format!("Process {pid} is in danger. {}{done}", dangers.join(" ")),
        }
    }

    #[cfg(target_arch = "x86_64")]
    fn mend(&self, before: &Patches) -> std::io::Result<Removed> {
        let held = threads::Held::all_of(self.pid)?;
        let breakpoints = before.remove_later_breakpoints()?;
        Ok(Removed {
            watchpoints: held.release(&breakpoints, before.is_stopped)?,
            breakpoints: breakpoints.len(),
        })
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn mend(&self, _: &Patches) -> std::io::Result<Removed> {
        Err(std::io::Error::other("that needs an x86-64 processor"))
    }
}

const BREAKPOINTS: &str = "The debugger's breakpoints and watchpoints may still be in it, its own \
    among them, and the first that it meets ends it with SIGTRAP. Have it save its work now.";
const GPU: &str = "Its kernels may stay suspended, or halt at a breakpoint in GPU code. If it \
    hangs, attach again and detach: that resumes the GPU.";

impl Removed {
    fn describe(&self) -> String {
        match (self.breakpoints > 0, self.watchpoints) {
            (true, true) => {
                " Warpscope removed the breakpoints and watchpoints left in its host code."
            }
            (true, false) => " Warpscope removed the breakpoints left in its host code.",
            (false, true) => " Warpscope removed the watchpoints left in it.",
            (false, false) => " No breakpoint is left in its host code.",
        }
        .to_owned()
    }
}
