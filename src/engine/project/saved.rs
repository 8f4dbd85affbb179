//! The breakpoints, watches and source mappings that are saved with a folder.

use std::path::PathBuf;

use super::Folder;
use crate::engine::{Edit, Session, Sessions};
use crate::model::Catches;

impl Folder {
    pub(in crate::engine) fn save(&mut self, sessions: &Sessions) {
        if self.project().is_none() {
            return;
        }
        let mappings = self.own_mappings(sessions);
        self.state.update(|state| {
            let breakpoints = sessions.breakpoints().all().iter();
            state.breakpoints = breakpoints
                .map(|(_, breakpoint)| breakpoint.clone())
                .collect();
            state.watches = sessions.watches().to_vec();
            state.source_mappings = mappings;
            // A live session's include its configuration's.
            if !sessions.active().is_some_and(Session::is_live) {
                state.stop_at_kernels = sessions.catches().kernel_launches;
                state.stop_at_api_errors = sessions.catches().api_errors;
            }
        });
    }

    /// The folder's breakpoints and watches go with it, unless a session still uses them.
    pub(in crate::engine) fn leave(&mut self, sessions: &mut Sessions) {
        self.save(sessions);
        if self.project().is_some() && !sessions.all().iter().any(Session::is_live) {
            sessions.edit(Edit::SetAllBreakpoints(Vec::new()));
            sessions.edit(Edit::SetAllWatches(Vec::new()));
            sessions.edit(Edit::SetCatches(Catches::default()));
            sessions.sources.set_mappings(Vec::new());
            self.source_map.clear();
        }
    }

    /// Adds to what the user set while the folder was being read.
    pub(super) fn restore(&self, sessions: &mut Sessions) {
        let saved = self.state.get();
        let present = sessions.breakpoints();
        let missing = saved
            .breakpoints
            .iter()
            .filter(|it| present.find(&it.trigger).is_none());
        let all = missing.chain(present.all().iter().map(|(_, breakpoint)| breakpoint));
        sessions.edit(Edit::SetAllBreakpoints(all.cloned().collect()));
        for watch in &saved.watches {
            sessions.edit(Edit::AddWatch(watch.clone()));
        }
        let mut mappings = saved.source_mappings.clone();
        mappings.extend(
            sessions
                .sources
                .mappings()
                .into_iter()
                .filter(|it| !saved.source_mappings.contains(it)),
        );
        sessions.sources.set_mappings(mappings);
        if saved.stop_at_kernels || saved.stop_at_api_errors {
            sessions.edit(Edit::SetCatches(Catches {
                kernel_launches: saved.stop_at_kernels,
                api_errors: saved.stop_at_api_errors,
            }));
        }
    }

    pub(super) fn set_source_map(
        &mut self,
        mut map: Vec<(PathBuf, PathBuf)>,
        sessions: &mut Sessions,
    ) {
        let own = self.own_mappings(sessions);
        map.retain(|pair| !own.contains(pair));
        if map != self.source_map {
            sessions.sources.set_mappings([map.clone(), own].concat());
            self.source_map = map;
        }
    }

    fn own_mappings(&self, sessions: &Sessions) -> Vec<(PathBuf, PathBuf)> {
        let mut mappings = sessions.sources.mappings();
        mappings.retain(|pair| !self.source_map.contains(pair));
        mappings
    }
}
