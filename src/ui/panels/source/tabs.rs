//! The open files.

use std::path::Path;
use std::sync::Arc;

use super::locate::LocateForm;
use crate::engine::sources::{Document, Resolution, SourceFile, Sources};
use crate::engine::{Host, Sessions};
use crate::model::SourceLine;
use crate::ui::command::Command;
use crate::ui::widgets::CodeView;

pub struct Tab {
    /// While it is missing, the one that the debugger named.
    pub file: SourceFile,
    pub is_missing: bool,
    /// The debugger's name for it, where that is another.
    pub built_as: Option<SourceFile>,
    /// Shown in place of the code.
    pub locating: Option<LocateForm>,
    pub view: CodeView,
}

impl Tab {
    pub fn line(&self, line: u32) -> SourceLine {
        let file = self.file.path.clone();
        SourceLine { file, line }
    }

    pub fn document(&self, sources: &Sources) -> Option<Arc<Document>> {
        (!self.is_missing).then(|| sources.document(&self.file)?.ok())?
    }

    /// Whether a path of the user's, or of the debugger on `host`, means this file.
    pub fn is_named(&self, path: &Path, host: &Host, sources: &Sources) -> bool {
        let built_as = self.built_as.as_ref().map(|file| file.path.as_path());
        let mut names = built_as.into_iter().chain([self.file.path.as_path()]);
        let resolves = || {
            sources
                .resolve(host, path)
                .is_some_and(|it| it.file() == Some(&self.file))
        };
        // To the debugger, a relative path means every file that ends with it.
        names.clone().any(|name| name.ends_with(path))
            // By name first, so that a thousand notes on other files start no search.
            || (names.any(|name| name.file_name() == path.file_name()) && resolves())
    }
}

struct Opening {
    wanted: SourceFile,
    line: Option<u32>,
    takes_keyboard: bool,
}

#[derive(Default)]
pub struct Tabs {
    pub list: Vec<Tab>,
    pub active: usize,
    /// Its file is still being looked for.
    opening: Option<Opening>,
}

impl Tabs {
    pub fn active(&self) -> Option<&Tab> {
        self.list.get(self.active)
    }

    pub fn active_mut(&mut self) -> Option<&mut Tab> {
        self.list.get_mut(self.active)
    }

    pub fn cursor(&self) -> Option<SourceLine> {
        let tab = self
            .active()
            .filter(|tab| !tab.is_missing && tab.file.host.is_local())?;
        Some(tab.line(tab.view.cursor_line()))
    }

    pub fn is_opening(&self) -> bool {
        self.opening.is_some()
    }

    /// Without a line, an open file stays where it is. It shows after the next [`Self::settle`].
    pub fn open(&mut self, wanted: SourceFile, line: Option<u32>, takes_keyboard: bool) {
        self.opening = Some(Opening {
            wanted,
            line,
            takes_keyboard,
        });
    }

    /// Takes in the files that have been found.
    pub fn settle(&mut self, sources: &Sources) {
        let resolve = |wanted: &SourceFile| sources.resolve(&wanted.host, &wanted.path);
        if let Some(tab) = self
            .active()
            .filter(|tab| tab.is_missing && self.opening.is_none())
            && resolve(&tab.file).is_some_and(|it| it.file().is_some())
        {
            self.open(tab.file.clone(), Some(tab.view.cursor_line()), false);
        }
        let resolution = self.opening.as_ref().and_then(|it| resolve(&it.wanted));
        if let Some(resolution) = resolution
            && let Some(opening) = self.opening.take()
        {
            self.add(opening, resolution);
        }
    }

    fn add(&mut self, opening: Opening, resolution: Resolution) {
        let wanted = opening.wanted;
        let is_missing = resolution.file().is_none();
        let file = resolution.file().unwrap_or(&wanted).clone();
        self.list
            .retain(|tab| is_missing || !tab.is_missing || tab.file != wanted);
        let known = self.list.iter().position(|tab| tab.file == file);
        self.active = known.unwrap_or(self.list.len());
        if known.is_none() {
            self.list.push(Tab {
                locating: is_missing.then(|| LocateForm::new(wanted.clone())),
                file,
                is_missing,
                built_as: None,
                view: CodeView::default(),
            });
        }
        let tab = &mut self.list[self.active];
        if !is_missing && tab.file.path != wanted.path {
            tab.built_as = matches!(resolution, Resolution::Elsewhere(_)).then_some(wanted);
        }
        if let Some(line) = opening.line {
            tab.view.go_to(line);
        }
        if opening.takes_keyboard {
            tab.view.focus();
        }
    }

    /// A file that is open already stays as it is.
    pub fn restore(&mut self, file: SourceFile, view: CodeView, is_active: bool) {
        if self.list.iter().any(|tab| tab.file == file) {
            return;
        }
        self.active = if is_active {
            self.list.len()
        } else {
            self.active
        };
        self.list.push(Tab {
            file,
            is_missing: false,
            built_as: None,
            locating: None,
            view,
        });
    }

    pub fn close(&mut self, index: usize, sources: &Sources) {
        if index < self.list.len() {
            sources.close(&self.list.remove(index).file);
            let active = self.active - usize::from(index < self.active);
            self.active = active.min(self.list.len().saturating_sub(1));
        }
    }

    pub fn cycle(&mut self, forward: bool) {
        let count = self.list.len().max(1);
        self.active = (self.active + if forward { 1 } else { count - 1 }) % count;
    }

    pub fn can_run(&self, command: Command, sessions: &Sessions) -> Option<bool> {
        let has_code = self.active().is_some_and(|tab| tab.locating.is_none());
        Some(match command {
            Command::CloseFile => !self.list.is_empty(),
            Command::NextFile | Command::PreviousFile => self.list.len() > 1,
            Command::QuickOpen => sessions.sources.folder().is_some() || !self.list.is_empty(),
            Command::Find | Command::GoToLine => has_code,
            Command::ToggleBreakpoint | Command::EditBreakpoint => has_code,
            Command::RunToCursor => has_code && sessions.active().is_some_and(|it| it.can_resume()),
            _ => return None,
        })
    }
}
