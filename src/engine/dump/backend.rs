//! Takes a session's requests for a dump, and answers with the events that a debugger would send.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use super::debugger::Debugger;
use super::open::OpenDump;
use super::view::DumpView;
use crate::engine::record::Found;
use crate::host::{Cancel, Host};
use crate::model::{Ending, Focus, FocusTarget, Place, View};
use crate::source::GpuSource;
use crate::source::coredump::DumpError;
use crate::source::gdb::{
    Answer, ConsoleKind, ConsoleLine, Event, FAILED_INSIDE, FIRST_FRAMES, FoundFrame, Info, Kind,
    Query, Request, Setup, same_level,
};

/// Stands where a debugger's name and version would.
const READER: &str = "dump reader";

/// From the threads that read the file.
enum Message {
    Progress(String),
    Opened(Box<Result<(OpenDump, DumpView), Ending>>),
    Viewed(Result<DumpView, String>),
}

/// A line of the console on its way through cuda-gdb.
enum Command {
    /// cuda-gdb must first come to the frame that it was typed at.
    Placing(String, Box<DumpView>, Option<Answer<FoundFrame>>),
    /// From this place of cuda-gdb's.
    Running(Place),
}

struct Opened {
    dump: Arc<OpenDump>,
    shown: DumpView,
    debugger: Debugger,
}

pub struct DumpBackend {
    setup: Setup,
    path: PathBuf,
    cancel: Cancel,
    messages: (mpsc::Sender<Message>, mpsc::Receiver<Message>),
    events: VecDeque<Event>,
    opened: Option<Opened>,
    /// They are carried out one at a time: each starts where the last has left the focus.
    requests: VecDeque<Request>,
    is_moving_focus: bool,
    command: Option<Command>,
    debuggers_view: Option<View>,
    has_ended: bool,
}

impl DumpBackend {
    pub fn start(setup: Setup, path: PathBuf) -> Self {
        let backend = Self {
            setup,
            path: path.clone(),
            cancel: Cancel::default(),
            messages: mpsc::channel(),
            events: [Event::Progress("Reading the dump".into())].into(),
            opened: None,
            requests: VecDeque::new(),
            is_moving_focus: false,
            command: None,
            debuggers_view: None,
            has_ended: false,
        };
        let (debugger, cancel) = (backend.setup.plan.debugger.clone(), backend.cancel.clone());
        let tell = backend.teller();
        let open = move || {
            let progress = |bytes| {
                let text = format!("Unpacking the dump: {} MB", bytes / 1_000_000);
                tell(Message::Progress(text));
            };
            let failed = |cause| Ending::Failed(format!("Cannot open {}: {cause}", path.display()));
            let dump = OpenDump::open(&path, debugger.as_deref(), &cancel, &progress);
            let dump = dump.map_err(|error| match error {
                DumpError::Cancelled => Ending::Stopped,
                other => failed(other.to_string()),
            })?;
            let view = DumpView::first(&dump, FIRST_FRAMES).map_err(failed)?;
            Ok((dump, view))
        };
        let failure = Message::Opened(Box::new(Err(Ending::Failed(FAILED_INSIDE.into()))));
        backend.in_background(move || Message::Opened(Box::new(open())), failure);
        backend
    }

    fn teller(&self) -> impl Fn(Message) + Send + use<> {
        let (sender, wake) = (self.messages.0.clone(), self.setup.wake.clone());
        move |message| {
            if sender.send(message).is_ok() {
                wake();
            }
        }
    }

    fn in_background(&self, work: impl FnOnce() -> Message + Send + 'static, on_panic: Message) {
        let (work, tell) = (std::panic::AssertUnwindSafe(work), self.teller());
        std::thread::spawn(move || tell(std::panic::catch_unwind(work).unwrap_or(on_panic)));
    }

    pub fn source(&self) -> Option<Arc<dyn GpuSource>> {
        Some(self.opened.as_ref()?.dump.gpu.clone())
    }

    pub fn record(&self) -> Option<&Found> {
        Some(&self.opened.as_ref()?.dump.record)
    }

    /// Whether the focused thread's code was built with `-G`.
    pub fn has_variables(&self) -> bool {
        (self.opened.as_ref()).is_some_and(|it| it.shown.has_variables)
    }

    pub fn debugger(&self) -> Option<&Debugger> {
        Some(&self.opened.as_ref()?.debugger)
    }

    /// Asks cuda-gdb which of its frames is the selected one. `None` while it starts.
    pub fn find_frame(&self) -> Option<Answer<FoundFrame>> {
        let Opened {
            shown, debugger, ..
        } = self.opened.as_ref()?;
        debugger.find_frame(shown)
    }

    /// Asks at a frame that [`Self::find_frame`] has found.
    pub fn ask<Q: Query>(
        &self,
        query: Q,
        found: Result<&FoundFrame, &str>,
    ) -> Option<Answer<Q::Output>> {
        match found {
            Ok(found) => self.debugger()?.ask(query, found.place),
            Err(cause) => Some(self.debugger()?.refuse(cause)),
        }
    }

    pub fn request(&mut self, request: Request) {
        match (request, &mut self.opened) {
            // The session has selected it already.
            (Request::SelectFrame(level), Some(opened)) => opened.shown.view.selected = level,
            (Request::Assign(..) | Request::RunOnce(..), _) => {
                let note = "Nothing can be changed or called in a dump.";
                self.events.push_back(Event::Note(note.into()));
            }
            // It does not wait behind the console, whose cuda-gdb may be slow to start.
            (Request::Focus(target, frames), _) if !self.is_moving_focus => {
                return self.move_focus(target, frames, None);
            }
            (request @ (Request::Focus(..) | Request::Console(..)), _) => {
                self.requests.push_back(request);
            }
            _ => return,
        }
        (self.setup.wake)();
    }

    /// Its last event follows once cuda-gdb, if it was started, has ended.
    pub fn end(&mut self) {
        self.cancel.cancel();
        if let Some(opened) = &mut self.opened {
            opened.debugger.end();
        }
        (self.setup.wake)();
    }

    pub fn next_event(&mut self) -> Option<Event> {
        while self.events.is_empty() && !self.has_ended {
            if let Ok(message) = self.messages.1.try_recv() {
                self.on_message(message);
            } else if let Some(event) = self.opened.as_mut().and_then(|it| it.debugger.next_event())
            {
                self.on_debugger_event(event);
            } else if self.cancel.is_cancelled() {
                if self.debugger().is_some_and(Debugger::is_running) {
                    return None;
                }
                self.finish(Ending::Stopped);
            } else if !self.advance() {
                return None;
            }
        }
        self.events.pop_front()
    }

    fn finish(&mut self, ending: Ending) {
        (self.opened, self.has_ended) = (None, true);
        self.events.push_back(Event::Ended(ending));
    }

    fn info(&self, debugger: String) -> Event {
        Event::Ready(Box::new(Info {
            host: Host::local(),
            kind: Kind::Dump,
            debugger,
            sees_gpu: true,
            file: Some(Host::local().absolute(&self.path)),
            terminal: None,
        }))
    }

    fn on_message(&mut self, message: Message) {
        match message {
            Message::Progress(text) => self.events.push_back(Event::Progress(text)),
            Message::Opened(opened) => match *opened {
                Ok((dump, shown)) => self.on_opened(Arc::new(dump), shown),
                Err(ending) => self.finish(ending),
            },
            Message::Viewed(viewed) => {
                self.is_moving_focus = false;
                match (viewed, &mut self.opened) {
                    (Ok(shown), Some(opened)) => {
                        self.events.push_back(Event::Viewed(shown.view.clone()));
                        opened.shown = shown;
                    }
                    (Ok(_), None) => {}
                    (Err(cause), _) => self.events.push_back(Event::Note(cause)),
                }
            }
        }
    }

    fn on_opened(&mut self, dump: Arc<OpenDump>, shown: DumpView) {
        self.events.push_back(self.info(READER.into()));
        self.events.push_back(Event::Stopped {
            epoch: 1,
            reason: dump.reason.clone(),
            view: shown.view.clone(),
        });
        self.opened = Some(Opened {
            debugger: Debugger::new(self.setup.clone(), dump.clone()),
            dump,
            shown,
        });
    }

    fn on_debugger_event(&mut self, event: Event) {
        match event {
            Event::Ready(info) => {
                let both = self.info(format!("{READER} and {}", info.debugger));
                self.events.push_back(both);
            }
            Event::Stopped { view, .. } | Event::Viewed(view) => self.debuggers_view = Some(view),
            // The console has made it start a program, which is no part of this session.
            Event::Running => self.opened.iter_mut().for_each(|it| it.debugger.end()),
            Event::Echo => {
                if let Some(Command::Running(from)) = self.command.take() {
                    self.follow_debugger(from);
                }
                self.events.push_back(Event::Changed);
            }
            Event::Ended(_) if !self.cancel.is_cancelled() => {
                self.command = None;
                let cause = self.debugger().and_then(Debugger::failure);
                self.say(ConsoleKind::Error, &cause.unwrap_or_default());
                // What it has left unanswered is asked again, and then gets the cause.
                self.events.extend([Event::Silent(None), Event::Changed]);
            }
            Event::Console(_) | Event::Note(_) | Event::Silent(_) => self.events.push_back(event),
            _ => {}
        }
    }

    fn say(&mut self, kind: ConsoleKind, text: &str) {
        let text = format!("{text}\n");
        (self.events).push_back(Event::Console(ConsoleLine { kind, text }));
    }

    /// With `like`, it selects the frame that cuda-gdb has selected there.
    fn move_focus(&mut self, target: FocusTarget, frames: u32, like: Option<View>) {
        let Some(dump) = self.opened.as_ref().map(|it| it.dump.clone()) else {
            return;
        };
        self.is_moving_focus = true;
        let look = move || {
            let mut shown = DumpView::of(&dump, target, frames)?;
            let level = like.and_then(|it| {
                let (own, has_variables) = (&shown.view.frames, shown.has_variables);
                same_level(&it.frames, it.selected, own, has_variables)
            });
            shown.view.selected = level.unwrap_or(shown.view.selected);
            Ok(shown)
        };
        let failure = Message::Viewed(Err(FAILED_INSIDE.into()));
        self.in_background(move || Message::Viewed(look()), failure);
    }

    fn follow_debugger(&mut self, from: Place) {
        let moved = self.debuggers_view.clone().filter(|it| it.place() != from);
        if let Some(view) = moved.filter(|it| matches!(it.focus, Focus::Gpu(_))) {
            let target = (view.slot).map_or(FocusTarget::Thread(view.focus), FocusTarget::Slot);
            let frames = FIRST_FRAMES.max(view.frames.len() as u32);
            self.move_focus(target, frames, Some(view));
        }
    }

    /// Takes the next step of the requests, and says whether there was one.
    fn advance(&mut self) -> bool {
        let Some(opened) = self.opened.as_ref().filter(|_| !self.is_moving_focus) else {
            return false;
        };
        match &mut self.command {
            None => match self.requests.pop_front() {
                Some(Request::Focus(target, frames)) => self.move_focus(target, frames, None),
                Some(Request::Console(_, line)) => {
                    self.command =
                        Some(Command::Placing(line, Box::new(opened.shown.clone()), None));
                }
                _ => return false,
            },
            Some(Command::Placing(line, shown, answer)) => {
                *answer = answer.take().or_else(|| opened.debugger.find_frame(shown));
                // One that is closed is followed by the debugger's end.
                let Some(Ok(found)) = answer.as_mut().map(|it| it.try_recv()) else {
                    return false;
                };
                let line = std::mem::take(line);
                self.command = None;
                self.run(line, found.map_err(|error| error.to_string()));
            }
            Some(Command::Running(_)) => return false,
        }
        true
    }

    fn run(&mut self, line: String, found: Result<FoundFrame, String>) {
        let failure = self.debugger().and_then(Debugger::failure);
        let own = self.debuggers_view.as_ref().map(View::place);
        let place = match (found, own.filter(|_| failure.is_none())) {
            (Ok(found), Some(_)) => found.place,
            // Many commands need no thread, and some choose one.
            (Err(cause), Some(own)) => {
                let text = format!("{cause} This runs in cuda-gdb's own focus, {}.", own.focus);
                self.say(ConsoleKind::Warning, &text);
                own
            }
            (_, None) => return self.say(ConsoleKind::Error, &failure.unwrap_or_default()),
        };
        if let Some(debugger) = self.debugger() {
            if own.is_some_and(|own| own.focus != place.focus) {
                debugger.request(Request::Focus(
                    FocusTarget::Thread(place.focus),
                    FIRST_FRAMES,
                ));
            }
            debugger.request(Request::Console(Some(place), line));
            debugger.request(Request::Echo);
            self.command = Some(Command::Running(place));
        }
    }
}

impl Drop for DumpBackend {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}
