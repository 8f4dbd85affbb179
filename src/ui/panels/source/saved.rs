//! The open files and the places in them, from one visit of a folder to the next.

use super::tabs::Tabs;
use crate::engine::Command;
use crate::engine::sources::{Resolution, SourceFile};
use crate::ui::feature::World;
use crate::ui::widgets::CodeView;
use crate::workspace::OpenFile;

/// As this window last had them, once they are restored. Only a change is written, so that an idle
/// window does not undo another's.
#[derive(Default)]
pub struct SavedTabs(Option<Vec<OpenFile>>);

impl SavedTabs {
    pub fn keep(&mut self, tabs: &mut Tabs, world: &mut World) {
        if world.engine.folder().project().is_none() {
            return self.0 = None;
        }
        let Some(known) = &mut self.0 else {
            let before = listed(tabs);
            // What was opened before the folder was read is a change too.
            self.0 = restore(tabs, world).map(|()| match before.is_empty() {
                true => listed(tabs),
                false => Vec::new(),
            });
            return;
        };
        let files = listed(tabs);
        let is_moving = world
            .ctx
            .input(|it| it.pointer.any_down() || it.is_scrolling());
        if files != *known && is_moving {
            world.ctx.request_repaint_after_secs(0.3);
        } else if files != *known {
            known.clone_from(&files);
            world.engine.send(Command::SaveOpenFiles(files));
        }
    }
}

fn listed(tabs: &Tabs) -> Vec<OpenFile> {
    let own = tabs.list.iter().enumerate().filter(|(_, tab)| {
        // JSON cannot hold any other name.
        !tab.is_missing && tab.file.host.is_local() && tab.file.path.to_str().is_some()
    });
    Vec::from_iter(own.map(|(index, tab)| OpenFile {
        path: tab.file.path.clone(),
        line: tab.view.cursor_line(),
        top: tab.view.top_line(),
        is_active: index == tabs.active,
    }))
}

/// `None` while some are being looked for. Those that are gone are left out.
fn restore(tabs: &mut Tabs, world: &World) -> Option<()> {
    let saved = &world.engine.folder().state.get().open_files;
    let files = Vec::from_iter(saved.iter().map(|it| SourceFile::local(&it.path)));
    let resolve = |file: &SourceFile| world.sessions().sources.resolve(&file.host, &file.path);
    let found = Vec::from_iter(files.iter().map(resolve));
    let found: Vec<Resolution> = found.into_iter().collect::<Option<_>>()?;
    let may_choose = tabs.list.is_empty();
    for ((saved, file), found) in saved.iter().zip(files).zip(found) {
        if found.file() == Some(&file) {
            let view = CodeView::at(saved.line, saved.top);
            tabs.restore(file, view, may_choose && saved.is_active);
        }
    }
    Some(())
}
