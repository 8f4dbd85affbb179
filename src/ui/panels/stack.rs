//! Kernels and host threads, with the focused thread's frames under it.

use egui::{RichText, Ui};

use crate::engine::{Kind, Session, SessionAction};
use crate::model::{Focus, FocusTarget, Frame, HostStack, HostThread, Kernel, View};
use crate::text::shorten_name;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::panels::empty;
use crate::ui::widgets::{self, Icon, Row};
use crate::ui::{recorded, theme};

#[derive(Default)]
pub struct StackPanel {
    /// Drivers put dozens of nameless frames over the user's call, so runs of them are folded.
    shows_library_frames: bool,
}

enum Line<'a> {
    Kernel(&'a Kernel),
    Thread(&'a HostThread),
    Frame(u32),
    Folded(usize),
    More,
    /// The host's stack when it launched the kernel above.
    Launch(HostStack),
}

impl StackPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let contents = "its threads and their calls";
        let Some((session, view)) = empty::stopped(ui, cx, Icon::Layers, contents) else {
            return;
        };
        let kernels = session.kernels().value.unwrap_or_default();
        // A GPU dump has no host threads. gdb's one is a stand-in for the GPU's.
        let has_threads = session.kind() != Some(Kind::Dump) || session.plan.is_host_core;
        let threads = has_threads.then(|| session.host_threads().value);
        let threads = threads.flatten().unwrap_or_default();
        let mut lines: Vec<_> = kernels.iter().map(Line::Kernel).collect();
        lines.extend(threads.iter().map(Line::Thread));
        let owner = lines.iter().position(|line| is_focused(line, view));
        let at = owner.map_or(0, |owner| owner + 1);
        lines.splice(at..at, self.frame_lines(view));
        for kernel in kernels.iter() {
            let own = |line: &Line| matches!(line, Line::Kernel(it) if it.id == kernel.id);
            let start = lines.iter().position(own).map_or(0, |at| at + 1);
            let frames = lines[start..]
                .iter()
                .take_while(|it| !matches!(it, Line::Kernel(_) | Line::Thread(_)));
            let end = start + frames.count();
            lines.splice(
                end..end,
                recorded::launch_site(cx, kernel).map(Line::Launch),
            );
        }
        if session.view().is_none() {
            ui.multiply_opacity(0.55);
        }
        widgets::rows(ui, "stack", lines.len(), |ui, index| {
            let line = &lines[index];
            let is_focused = is_focused(line, view);
            match *line {
                Line::Kernel(kernel) => kernel_row(ui, kernel, is_focused, cx),
                Line::Thread(thread) => thread_row(ui, thread, is_focused, cx),
                Line::Frame(level) => frame_row(ui, session, view, level, cx),
                Line::Folded(count) => {
                    let label = format!("{count} frames without source");
                    self.shows_library_frames |= link_row(ui, &label);
                }
                Line::Launch(ref stack) => launch_row(ui, stack, cx),
                Line::More => {
                    if link_row(ui, "Show all frames") {
                        cx.push(SessionAction::ListAllFrames);
                    }
                }
            }
        });
    }

    fn frame_lines(&self, view: &View) -> Vec<Line<'static>> {
        let is_foldable = |&level: &u32| {
            !self.shows_library_frames && level != view.selected && view.line_of(level).is_none()
        };
        let levels: Vec<_> = (0..view.frames.len() as u32).collect();
        let mut lines = Vec::new();
        for run in levels.chunk_by(|a, b| is_foldable(a) && is_foldable(b)) {
            match run {
                // The outermost of a run is the function that the user called.
                [folded @ .., last] if folded.len() > 2 => {
                    lines.extend([Line::Folded(folded.len()), Line::Frame(*last)]);
                }
                _ => lines.extend(run.iter().copied().map(Line::Frame)),
            }
        }
        lines.extend(view.has_more_frames.then_some(Line::More));
        lines
    }
}

fn is_focused(line: &Line, view: &View) -> bool {
    match (line, view.focus) {
        (Line::Kernel(kernel), Focus::Gpu(thread)) => kernel.id == thread.kernel,
        (Line::Thread(thread), Focus::Host(id)) => thread.id == id,
        _ => false,
    }
}

fn title(text: String, is_focused: bool) -> RichText {
    if is_focused {
        theme::strong(text)
    } else {
        text.into()
    }
}

fn kernel_row(ui: &mut Ui, kernel: &Kernel, is_focused: bool, cx: &Cx) {
    let name = shorten_name(&kernel.name);
    let label = format!("Kernel {name}");
    let row = Row::new(&label).icon(Icon::Grid3x3, theme::palette(ui).gpu);
    let row = row
        .text(title(name, is_focused))
        .detail(format!("GPU {}", kernel.device));
    let Kernel {
        grid,
        block,
        status,
        ..
    } = kernel;
    let about = format!("{}\ngrid {grid}, block {block}\n{status}", kernel.name);
    if row.show(ui).response.on_hover_text(about).clicked() && !is_focused {
        cx.push(SessionAction::Focus(FocusTarget::Kernel(kernel.id)));
    }
}

fn launch_row(ui: &mut Ui, stack: &HostStack, cx: &Cx) {
    let label = format!("Launched {stack}");
    let text = RichText::new("launched from").color(theme::palette(ui).dim);
    let place = stack.line().map(ToString::to_string);
    let function = || stack.users().first().map(function_name);
    let row = Row::new(&label).depth(1).text(text.italics());
    let row = row.trailing(place.or_else(function).unwrap_or_default());
    let response = row.show(ui).response;
    if response
        .on_hover_ui(|ui| recorded::stack(ui, cx, "Called from", stack))
        .clicked()
    {
        recorded::open(cx, stack);
    }
}

fn thread_row(ui: &mut Ui, thread: &HostThread, is_focused: bool, cx: &Cx) {
    let label = format!("Thread {}", thread.id);
    let row = Row::new(&label).icon(Icon::Cpu, theme::palette(ui).host);
    let mut row = row.text(title(label.clone(), is_focused));
    if let Some(name) = &thread.name {
        row = row.detail(name);
    }
    let response = row.show(ui).response;
    if response
        .on_hover_text(format!("in {}", function_name(&thread.frame)))
        .clicked()
    {
        cx.push(SessionAction::Focus(FocusTarget::Thread(Focus::Host(
            thread.id,
        ))));
    }
}

fn function_name(frame: &Frame) -> String {
    let name = frame.function.as_deref();
    name.map_or_else(|| format!("{:#x}", frame.address), shorten_name)
}

fn frame_row(ui: &mut Ui, session: &Session, view: &View, level: u32, cx: &Cx) {
    let palette = theme::palette(ui);
    let frame = &view.frames[level as usize];
    let (name, source) = (function_name(frame), view.line_of(level));
    let library = frame
        .library
        .as_deref()
        .and_then(|path| path.rsplit('/').next());
    let place = source
        .map(ToString::to_string)
        .or(library.map(str::to_owned))
        .unwrap_or_default();
    let label = format!("#{level} {name} {place}");
    let color = if source.is_some() {
        palette.text
    } else {
        palette.faint
    };
    let row = Row::new(label.trim_end())
        .depth(1)
        .selected(level == view.selected);
    let response = row
        .text(RichText::new(name).color(color))
        .trailing(place)
        .show(ui)
        .response;
    let response = response.on_hover_ui(|ui| {
        ui.monospace(frame.function.as_deref().unwrap_or("no symbol"));
        let file = source.map(|it| format!("{}:{}", it.file.display(), it.line));
        ui.label(file.or(frame.library.clone()).unwrap_or_default());
        ui.colored_label(palette.dim, format!("{:#x}", frame.address));
    });
    if response.clicked() && session.view().is_some() {
        cx.push(SessionAction::SelectFrame(level));
        if let Some(source) = source {
            cx.push(Action::OpenSource(source.clone()));
        }
    }
    response.context_menu(|ui| {
        if ui.button("Copy the stack").clicked() {
            ui.copy_text(stack_text(view));
        }
    });
}

fn stack_text(view: &View) -> String {
    let lines = (0..).zip(&view.frames).map(|(level, frame)| {
        let place = view.line_of(level).map(|line| format!(" at {line}"));
        format!(
            "#{level} {}{}\n",
            function_name(frame),
            place.unwrap_or_default()
        )
    });
    format!("{}\n{}", view.focus, lines.collect::<String>())
}

fn link_row(ui: &mut Ui, label: &str) -> bool {
    let text = RichText::new(label)
        .color(theme::palette(ui).faint)
        .italics();
    Row::new(label)
        .depth(1)
        .text(text)
        .show(ui)
        .response
        .clicked()
}
