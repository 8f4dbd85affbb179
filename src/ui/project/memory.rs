//! Restores what was saved, and saves what the user changes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::engine::project::Workbench;
use crate::engine::{Edit, Session, Sessions};
use crate::model::Catches;
use crate::ui::dock::Dock;
use crate::ui::feature::World;

#[derive(Default)]
pub(super) struct Memory {
    /// As this window last had them. Only a change is written, so that an idle window does not
    /// undo another's, nor replace a value that it could not read.
    settings: Option<BTreeMap<&'static str, Value>>,
    /// The configuration's `sourceFileMap`. It lives in launch.json, and is not saved again.
    source_map: Vec<(PathBuf, PathBuf)>,
}

impl Memory {
    /// The first call restores them.
    pub fn keep_settings(&mut self, workbench: &mut Workbench, world: &mut World) {
        let Some(known) = &mut self.settings else {
            self.settings = Some(restore_settings(&workbench.global.get().settings, world));
            return;
        };
        // A drag changes the layout in every frame.
        if world.ctx.input(|input| input.pointer.any_down()) {
            return;
        }
        for (key, value) in settings_of(world) {
            if known.insert(key, value.clone()).as_ref() != Some(&value) {
                workbench
                    .global
                    .update(|state| drop(state.settings.insert(key.to_owned(), value)));
            }
        }
    }

    pub fn keep_folder(&self, workbench: &mut Workbench, sessions: &Sessions) {
        if workbench.project().is_none() {
            return;
        }
        workbench.state.update(|state| {
            let breakpoints = sessions.breakpoints().all().iter();
            state.breakpoints = breakpoints
                .map(|(_, breakpoint)| breakpoint.clone())
                .collect();
            state.watches = sessions.watches().to_vec();
            state.source_mappings = self.own_mappings(sessions);
            // A live session's include its configuration's.
            if !sessions.active().is_some_and(Session::is_live) {
                state.stop_at_kernels = sessions.catches().kernel_launches;
                state.stop_at_api_errors = sessions.catches().api_errors;
            }
        });
    }

    /// The folder's breakpoints and watches go with it, unless a session still uses them.
    pub fn leave_folder(&mut self, workbench: &mut Workbench, world: &mut World) {
        let sessions = &mut world.sessions;
        self.keep_folder(workbench, sessions);
        if workbench.project().is_some() && !sessions.all().iter().any(Session::is_live) {
            sessions.edit(Edit::SetAllBreakpoints(Vec::new()));
            sessions.edit(Edit::SetAllWatches(Vec::new()));
            sessions.edit(Edit::SetCatches(Catches::default()));
            sessions.sources.set_mappings(Vec::new());
            self.source_map.clear();
        }
    }

    /// Adds to what the user set while the folder was being read.
    pub fn restore_folder(&self, workbench: &Workbench, world: &mut World) {
        let (saved, sessions) = (workbench.state.get(), &mut world.sessions);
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

    pub fn set_source_map(&mut self, mut map: Vec<(PathBuf, PathBuf)>, sessions: &mut Sessions) {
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

fn settings_of(world: &World) -> BTreeMap<&'static str, Value> {
    let theme = match world.ctx.options(|options| options.theme_preference) {
        egui::ThemePreference::Dark => "dark",
        egui::ThemePreference::Light => "light",
        egui::ThemePreference::System => "system",
    };
    let debugger = world.sessions.preferred_debugger.as_ref();
    BTreeMap::from([
        ("layout", json!(world.dock.layout())),
        ("theme", json!(theme)),
        ("zoom", json!(world.ctx.zoom_factor())),
        ("debugger", json!(debugger.and_then(|path| path.to_str()))),
    ])
}

fn restore_settings(
    saved: &BTreeMap<String, Value>,
    world: &mut World,
) -> BTreeMap<&'static str, Value> {
    fn read<T: DeserializeOwned>(saved: &BTreeMap<String, Value>, key: &str) -> Option<T> {
        T::deserialize(saved.get(key)?).ok()
    }
    if let Some(layout) = read(saved, "layout") {
        world.dock = Dock::new(&layout);
    }
    match read::<String>(saved, "theme").as_deref() {
        Some("dark") => world.ctx.set_theme(egui::Theme::Dark),
        Some("light") => world.ctx.set_theme(egui::Theme::Light),
        _ => {}
    }
    if let Some(zoom) = read::<f32>(saved, "zoom") {
        world.ctx.set_zoom_factor(zoom.clamp(0.5, 3.0));
    }
    world.sessions.preferred_debugger = read(saved, "debugger");
    settings_of(world)
}
