//! The real app without a display, driven as a user would: by what is on the screen.

use std::cell::{Ref, RefCell};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use egui::{Event, Key, Modifiers, PointerButton};
use egui_kittest::kittest::{By, NodeT, Queryable};
use egui_kittest::{Harness, Node};
use tempfile::TempDir;
use warpscope::testing::{self, App};

use super::{PATIENCE, cuda_gdb, warpscope_binary};

/// Dropping it closes the window.
pub struct Window {
    pub harness: Harness<'static, Option<App>>,
    /// Whether each key and click waits until no panel is reading.
    pub waits_for_panels: bool,
    /// The texts of one pass, since walking the accessibility tree is slow.
    texts: RefCell<(u64, Vec<String>)>,
    _state: Option<TempDir>,
    pub(super) project: Option<TempDir>,
}

const POLL: Duration = Duration::from_millis(5);
/// The longest pause between frames in which no text changes, as under a spinner.
const SLOWEST_FRAME: Duration = Duration::from_millis(80);

/// `window!["--demo"]` opens the app with the cuda-gdb under test, or skips the test.
#[macro_export]
macro_rules! window {
    ($($argument:expr),* $(,)?) => {
        match $crate::support::Window::with_cuda_gdb(&[$(::std::ffi::OsStr::new(&$argument)),*]) {
            Some(window) => window,
            None => return,
        }
    };
}

fn is_clutter(text: &str) -> bool {
    text.starts_with("Line ") || text.ends_with(" tab") || text.lines().count() > 20
}

impl Window {
    pub fn with_cuda_gdb(arguments: &[&OsStr]) -> Option<Self> {
        let debugger = cuda_gdb()?;
        if let ([dump], true) = (arguments, super::IS_THROUGH_CUDA_GDB.get()) {
            return Some(Self::through(&debugger, dump));
        }
        let choice = [OsStr::new("--debugger"), debugger.as_os_str()];
        Some(Self::open(&[&choice, arguments].concat()))
    }

    /// As `warpscope ARGUMENTS`, with nothing remembered from before.
    pub fn open(arguments: &[impl AsRef<OsStr>]) -> Self {
        let state = TempDir::new().unwrap();
        let mut window = Self::open_with_state(arguments, state.path());
        window._state = Some(state);
        window
    }

    pub fn open_with_state(arguments: &[impl AsRef<OsStr>], state: &Path) -> Self {
        testing::set_own_executable(warpscope_binary());
        let arguments: Vec<_> = arguments.iter().map(|it| it.as_ref().to_owned()).collect();
        let state = state.to_owned();
        let frame = move |ui: &mut egui::Ui, app: &mut Option<App>| {
            let app = app.get_or_insert_with(|| testing::open(ui, &arguments, &state).unwrap());
            app.update();
            // Without the harness's own margin.
            ui.set_clip_rect(ui.content_rect());
            let whole = egui::UiBuilder::new().max_rect(ui.content_rect());
            app.show(&mut ui.new_child(whole));
        };
        let harness = Harness::builder()
            .with_size([1440.0, 900.0])
            .with_context_setup(testing::install_theme)
            .allow_missing_glyphs()
            .build_ui_state(frame, None);
        Self {
            harness,
            waits_for_panels: false,
            texts: RefCell::default(),
            _state: None,
            project: None,
        }
    }

    /// Every label and value on the screen.
    pub fn texts(&self) -> Vec<String> {
        self.shown().clone()
    }

    fn shown(&self) -> Ref<'_, Vec<String>> {
        let pass = self.harness.ctx.cumulative_pass_nr();
        if self.texts.borrow().0 != pass {
            let nodes = self.harness.root().children_recursive();
            let nodes = nodes.map(|node| node.accesskit_node());
            let shown = nodes.filter(|node| node.role() != egui::Role::TextRun);
            let texts = shown.flat_map(|node| [node.label(), node.value()]);
            self.texts.replace((pass, texts.flatten().collect()));
        }
        Ref::map(self.texts.borrow(), |(_, texts)| texts)
    }

    /// Whether some label or value contains `text`.
    pub fn shows(&self, text: &str) -> bool {
        self.shown().iter().any(|shown| shown.contains(text))
    }

    /// Whether some label or value is exactly `text`.
    pub fn has(&self, text: &str) -> bool {
        self.shown().iter().any(|shown| shown == text)
    }

    /// Whether some panel waits for the debugger.
    pub fn is_reading(&self) -> bool {
        let app = self.harness.state().as_ref().unwrap();
        app.sessions().active().is_some_and(|it| it.is_reading())
    }

    /// Waits until the panels have read all that they show. One answer can lead to a question.
    #[track_caller]
    pub fn wait_for_panels(&mut self) {
        let mut quiet = 0;
        while quiet < 3 {
            quiet = if self.is_reading() { 0 } else { quiet + 1 };
            self.wait_until("the panels", |window| !window.is_reading());
        }
    }

    /// Draws frames, when the app asks for them as in a real window, until `holds`.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        let patience = std::env::var("WARPSCOPE_PATIENCE")
            .ok()
            .and_then(|it| it.parse().ok());
        let deadline = Instant::now() + patience.map_or(PATIENCE, Duration::from_secs);
        self.harness.step();
        let (mut drawn, mut pause) = (Instant::now(), Duration::ZERO);
        while !holds(self) {
            if Instant::now() > deadline {
                let test = std::thread::current()
                    .name()
                    .unwrap_or("test")
                    .replace("::", "-");
                let mut texts = self.texts();
                texts.retain(|text| !text.is_empty() && !is_clutter(text));
                println!("On the screen: {}", texts.join(" | "));
                self.screenshot(&format!("failed-{test}"));
                panic!("gave up waiting for {what}");
            }
            std::thread::sleep(POLL);
            if self.harness.ctx.has_requested_repaint() && drawn.elapsed() >= pause {
                let before = self.texts();
                self.harness.step();
                drawn = Instant::now();
                pause = match before == *self.shown() {
                    true => (pause * 2).clamp(POLL, SLOWEST_FRAME),
                    false => Duration::ZERO,
                };
            }
        }
    }

    /// Waits until some label or value contains `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        self.wait_until(&format!("{text:?}"), |window| window.shows(text));
    }

    /// Waits until some label or value is exactly `text`, such as `index = 821`.
    #[track_caller]
    pub fn wait_for_exactly(&mut self, text: &str) {
        self.wait_until(&format!("exactly {text:?}"), |window| window.has(text));
    }

    /// Waits until the status bar says that the program stands at `line`, such as `tiled.cu:33`.
    #[track_caller]
    pub fn wait_at(&mut self, line: &str) {
        let place = format!("{line}  ·  ");
        self.wait_until(line, |window| {
            window.texts().iter().any(|it| it.starts_with(&place))
        });
    }

    /// The enabled control with exactly this label: the last, so a dialog's or a menu's wins.
    pub fn find<'a>(&'a self, label: &'a str) -> Option<Node<'a>> {
        let mut nodes = self.harness.query_all(By::new().label(label));
        nodes.rfind(|node| !node.accesskit_node().is_disabled())
    }

    #[track_caller]
    fn wait_for_control<'a>(&'a mut self, label: &'a str) -> Node<'a> {
        if self.waits_for_panels {
            self.wait_for_panels();
        }
        self.wait_until(&format!("the control {label:?}"), |it| {
            it.find(label).is_some()
        });
        // A menu or dialog that has just opened is not in its place yet.
        self.harness.step();
        self.wait_until(&format!("the control {label:?}"), |it| {
            it.find(label).is_some()
        });
        self.find(label).unwrap()
    }

    /// All in one frame. Over several, an answer that arrives could move the control away.
    #[track_caller]
    fn click_with(&mut self, button: PointerButton, label: &str) {
        let pos = self.wait_for_control(label).rect().center();
        let events = &mut self.harness.input_mut().events;
        events.push(Event::PointerMoved(pos));
        events.extend([true, false].map(|pressed| Event::PointerButton {
            pos,
            button,
            pressed,
            modifiers: Modifiers::NONE,
        }));
        self.harness.step();
    }

    #[track_caller]
    pub fn click(&mut self, label: &str) {
        self.click_with(PointerButton::Primary, label);
    }

    #[track_caller]
    pub fn right_click(&mut self, label: &str) {
        self.click_with(PointerButton::Secondary, label);
    }

    #[track_caller]
    pub fn hover(&mut self, label: &str) {
        self.wait_for_control(label).hover();
        self.harness.step();
    }

    /// Replaces a field's text.
    #[track_caller]
    pub fn fill(&mut self, label: &str, text: &str) {
        self.wait_for_control(label).focus();
        self.harness.step();
        self.press_with(Modifiers::COMMAND, Key::A);
        self.press(Key::Backspace);
        self.type_text(text);
    }

    pub fn type_text(&mut self, text: &str) {
        self.harness.event(Event::Text(text.to_owned()));
        self.harness.step();
    }

    /// The label of the control that has the keyboard, or nothing.
    pub fn focused(&self) -> String {
        let mut nodes = self.harness.root().children_recursive();
        let node = nodes.find(|node| node.is_focused());
        node.and_then(|it| it.accesskit_node().label())
            .unwrap_or_default()
    }

    /// Presses Tab until this control has the keyboard, and gives the way there.
    #[track_caller]
    pub fn tab_to(&mut self, label: &str) -> Vec<String> {
        let mut way = Vec::new();
        while way.last().is_none_or(|it| it != label) {
            self.press(Key::Tab);
            way.push(self.focused());
            assert!(way.len() < 200, "Tab does not reach {label}: {way:?}");
        }
        way
    }

    /// Replaces a field's text and presses Enter.
    #[track_caller]
    pub fn submit(&mut self, label: &str, text: &str) {
        self.fill(label, text);
        self.press(Key::Enter);
    }

    pub fn press(&mut self, key: Key) {
        self.press_with(Modifiers::NONE, key);
    }

    pub fn press_with(&mut self, modifiers: Modifiers, key: Key) {
        if self.waits_for_panels {
            self.wait_for_panels();
        }
        self.harness.key_press_modifiers(modifiers, key);
        self.harness.step();
    }

    /// Chooses from a menu. An item's label ends with its keys, which may be left out here.
    #[track_caller]
    pub fn menu(&mut self, menu: &str, item: &str) {
        self.click(menu);
        let with_keys = format!("{item} ");
        let is_item = |text: &String| text == item || text.starts_with(&with_keys);
        self.wait_until(item, |window| window.texts().iter().any(is_item));
        let label = self.texts().into_iter().rfind(is_item).unwrap();
        self.click(&label);
    }

    /// Brings a panel to the front, and opens it if need be.
    #[track_caller]
    pub fn panel(&mut self, title: &str) {
        let tab = format!("{title} tab");
        self.harness.step();
        if self.has(&tab) {
            return self.click(&tab);
        }
        self.menu("View", "Panels");
        self.click(title);
    }

    /// Types coordinates in the focus bar, and waits until that thread has the focus.
    #[track_caller]
    pub fn focus_thread(&mut self, block: &str, thread: &str) {
        self.fill("Focus block", block);
        self.submit("Focus thread", thread);
        // The status bar's whole text: a banner or a message can name the thread too.
        let focus = format!("block ({block}) thread ({thread})");
        let is_status = |text: &String| text.rsplit("  ·  ").next() == Some(&focus);
        self.wait_until(&focus, |window| window.texts().iter().any(is_status));
    }

    /// Adds a watch, and waits until it has this value.
    #[track_caller]
    pub fn watch(&mut self, expression: &str, expected: &str) {
        self.panel("Watch");
        self.submit("Add a watch", expression);
        self.wait_for_exactly(&format!("{expression} = {expected}"));
    }

    /// Sets one field of the breakpoint at `place`, such as its "Condition".
    #[track_caller]
    pub fn edit_breakpoint(&mut self, place: &str, field: &str, text: &str) {
        let start = format!("Breakpoint {place}: ");
        self.wait_for(&start);
        let row = self
            .texts()
            .into_iter()
            .find(|text| text.starts_with(&start));
        self.right_click(&row.unwrap());
        self.click("Edit…");
        self.submit(field, text);
    }

    /// The debugged program's, from the status bar.
    #[track_caller]
    pub fn pid(&mut self) -> u32 {
        let read = |window: &Self| {
            let texts = window.texts();
            let parts = texts.iter().flat_map(|text| text.split("  ·  "));
            parts
                .filter_map(|part| part.strip_prefix("pid ")?.parse().ok())
                .next()
        };
        self.wait_until("a pid", |window| read(window).is_some());
        read(self).unwrap()
    }

    /// Saves `NAME.png` in the folder that `WARPSCOPE_SCREENSHOTS` names, if it names one.
    pub fn screenshot(&mut self, name: &str) {
        let Some(folder) = std::env::var_os("WARPSCOPE_SCREENSHOTS").map(PathBuf::from) else {
            return;
        };
        std::fs::create_dir_all(&folder).unwrap();
        self.harness.remove_cursor();
        self.harness.run_steps(2);
        let picture = self.harness.render().unwrap();
        picture.save(folder.join(format!("{name}.png"))).unwrap();
    }
}
