//! Every command, with the text and keys that the menus, the palette and the keyboard share.

use egui::{Event, Key, KeyboardShortcut, Modifiers};

use super::panel::Panel;
use crate::engine::{Engine, Kind, Phase, Session};

const NONE: Modifiers = Modifiers::NONE;
const ALT: Modifiers = Modifiers::ALT;
const SHIFT: Modifiers = Modifiers::SHIFT;
const CTRL: Modifiers = Modifiers::CTRL;
const ALT_SHIFT: Modifiers = ALT.plus(SHIFT);
const CTRL_SHIFT: Modifiers = CTRL.plus(SHIFT);
const CTRL_ALT: Modifiers = CTRL.plus(ALT);

macro_rules! commands {
    ($($menu:literal { $([$($name:ident $label:literal $($modifiers:ident $key:ident)*,)+])+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command {
            $($($($name,)+)+)+
            Show(Panel),
        }

        /// Each menu's title and its groups.
        pub const MENUS: &[(&str, &[&[Command]])] = &[$(($menu, &[$(&[$(Command::$name),+]),+])),+];

        impl Command {
            pub fn label(self) -> String {
                match self {
                    $($($(Self::$name => $label.into(),)+)+)+
                    Self::Show(panel) => format!("Show {}", panel.name()),
                }
            }

            fn shortcuts(self) -> &'static [KeyboardShortcut] {
                match self {
                    $($($(Self::$name => const {
                        &[$(KeyboardShortcut::new($modifiers, Key::$key)),*]
                    },)+)+)+
                    Self::Show(_) => &[],
                }
            }
        }
    };
}

commands! {
    "File" {
        [
            Open "Open…" CTRL O,
            QuickOpen "Go to File…" CTRL P,
            CloseFile "Close File" CTRL W,
        ]
        [
            Attach "Attach to Process…" CTRL_ALT P,
            OpenDumps "Open a Folder of Dumps…",
        ]
        [Quit "Quit" CTRL Q,]
    }
    "Run" {
        [
            Start "Start or Continue" NONE F5,
            StartAnother "Start Another Session",
            Pause "Pause" NONE F6,
            Restart "Restart" CTRL_SHIFT F5,
            Stop "Stop" SHIFT F5,
        ]
        [
            StepOver "Step Over" NONE F10,
            StepInto "Step Into" NONE F11,
            StepOut "Step Out" SHIFT F11,
            StepInstruction "Step One Instruction" CTRL F11,
            RunToCursor "Run to Cursor" CTRL F10,
        ]
        [
            ContinueAll "Continue All Sessions",
            PauseAll "Pause All Sessions",
        ]
        [
            CatchDump "Run and Catch a Dump",
            Sanitize "Run under compute-sanitizer…",
        ]
        [
            Build "Build" CTRL_SHIFT B,
            RunTask "Run Task…",
            CancelTask "Cancel Task",
            EditConfigurations "Edit Configurations…",
        ]
    }
    "Breakpoints" {
        [
            ToggleBreakpoint "Toggle Breakpoint" NONE F9,
            EditBreakpoint "Edit Breakpoint…" SHIFT F9,
            NewFunctionBreakpoint "New Function or Kernel Breakpoint…",
            NewWatchpoint "New Watchpoint…",
        ]
        [
            EnableBreakpoints "Enable All Breakpoints",
            DisableBreakpoints "Disable All Breakpoints",
            RemoveBreakpoints "Remove All Breakpoints",
        ]
    }
    "Go" {
        [
            Find "Find…" CTRL F,
            GoToLine "Go to Line…" CTRL G,
            NextFile "Next File" CTRL PageDown,
            PreviousFile "Previous File" CTRL PageUp,
        ]
        [
            FrameUp "Calling Frame" CTRL_ALT ArrowUp,
            FrameDown "Called Frame" CTRL_ALT ArrowDown,
        ]
        [
            HistoryBack "Step Back in History" NONE F7,
            HistoryForward "Step Forward in History" NONE F8,
            HistoryLeave "Back to the Stop" SHIFT F8,
        ]
        [
            EditFocus "Focus a GPU Thread…" CTRL T,
            NextLane "Next Lane" ALT ArrowRight,
            PreviousLane "Previous Lane" ALT ArrowLeft,
            NextWarp "Next Warp" ALT ArrowDown,
            PreviousWarp "Previous Warp" ALT ArrowUp,
            NextBlock "Next Block" ALT_SHIFT ArrowRight,
            PreviousBlock "Previous Block" ALT_SHIFT ArrowLeft,
        ]
    }
    "View" {
        [Palette "Command Palette…" CTRL_SHIFT P NONE F1,]
        [
            ToggleTheme "Switch between Dark and Light",
            ToggleHex "Show Integers in Hex" CTRL_SHIFT H,
            ZoomIn "Zoom In" CTRL Equals CTRL Plus CTRL_SHIFT Plus,
            ZoomOut "Zoom Out" CTRL Minus,
            ZoomReset "Actual Size" CTRL Num0,
            ResetLayout "Reset Layout",
        ]
    }
    "Help" {
        [
            Demo "Open the Demo",
            Doctor "Check This Machine",
            Devices "Inspect the GPUs",
        ]
    }
}

impl Command {
    pub fn all() -> impl Iterator<Item = Self> {
        let in_menus = MENUS.iter().flat_map(|(_, groups)| groups.concat());
        in_menus.chain(Panel::ALL.map(Self::Show))
    }

    /// Such as "Shift+F5", or empty.
    pub fn keys(self, ctx: &egui::Context) -> String {
        let first = self.shortcuts().first();
        first
            .map(|keys| ctx.format_shortcut(keys))
            .unwrap_or_default()
    }

    /// Takes this frame's commands out of the input. Modifiers match exactly: egui's own
    /// matching would take Shift+F5 for F5.
    pub fn take_pressed(ctx: &egui::Context, terminal_has_focus: bool) -> Vec<Self> {
        let mut commands = Vec::new();
        let mut take = |event: &Event| {
            let &Event::Key {
                key,
                modifiers,
                pressed: true,
                ..
            } = event
            else {
                return false;
            };
            let is_control_code = modifiers.matches_exact(CTRL) && key.name().len() == 1;
            if terminal_has_focus && is_control_code {
                return false;
            }
            let matches = |keys: &KeyboardShortcut| {
                keys.logical_key == key && modifiers.matches_exact(keys.modifiers)
            };
            let command = Self::all().find(|command| command.shortcuts().iter().any(matches));
            commands.extend(command);
            command.is_some()
        };
        ctx.input_mut(|input| input.events.retain(|event| !take(event)));
        commands
    }

    /// Whether the active session's phase and the open folder allow it.
    pub fn fits(self, engine: &Engine) -> bool {
        use Command::*;
        let holds = |test: fn(&Session) -> bool| engine.sessions().active().is_some_and(test);
        match self {
            Start => !holds(Session::is_live) || holds(Session::can_resume),
            Pause => holds(|it| *it.phase() == Phase::Running),
            StartAnother => holds(Session::is_live),
            Stop => holds(Session::is_live) || engine.launcher.is_starting(),
            Build | RunTask => engine.folder().is_chosen(),
            EditConfigurations => engine.folder().project().is_some(),
            CancelTask => engine.launcher.tasks.is_running(),
            CatchDump | Sanitize => engine
                .runs
                .outside
                .as_ref()
                .is_none_or(|run| run.end.is_some()),
            Restart => holds(|it| it.is_live() && it.kind() != Some(Kind::Dump)),
            StepOver | StepInto | StepOut | StepInstruction | RunToCursor => {
                holds(Session::can_resume)
            }
            FrameUp | FrameDown | EditFocus => holds(|it| it.view().is_some()),
            NextLane | PreviousLane | NextWarp | PreviousWarp | NextBlock | PreviousBlock => {
                holds(|it| it.view().is_some_and(|view| view.focus.gpu().is_some()))
            }
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_commands_share_keys_or_a_label() {
        let all: Vec<_> = Command::all().collect();
        for (index, first) in all.iter().enumerate() {
            for second in &all[index + 1..] {
                let clash = first
                    .shortcuts()
                    .iter()
                    .any(|it| second.shortcuts().contains(it));
                assert!(
                    !clash && first.label() != second.label(),
                    "{first:?}, {second:?}"
                );
            }
        }
    }
}
