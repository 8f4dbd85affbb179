//! The layout, the theme and the zoom, from one start to the next.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::engine::Command;
use crate::ui::feature::World;
use crate::ui::layout::Layout;

/// As this window last had them. Only a change is written, so that an idle window does not undo
/// another's, nor replace a value that it could not read.
#[derive(Default)]
pub struct Settings(Option<BTreeMap<&'static str, Value>>);

impl Settings {
    /// The first call restores them.
    pub fn keep(&mut self, world: &mut World) {
        let known = self.0.get_or_insert_with(|| restore(world));
        // A drag changes the layout in every frame.
        if world.ctx.input(|input| input.pointer.any_down()) {
            return;
        }
        for (key, value) in current(world) {
            if known.insert(key, value.clone()).as_ref() != Some(&value) {
                world.engine.send(Command::SaveSetting(key.into(), value));
            }
        }
    }
}

fn current(world: &World) -> BTreeMap<&'static str, Value> {
    let theme = match world.ctx.options(|options| options.theme_preference) {
        egui::ThemePreference::Dark => "dark",
        egui::ThemePreference::Light => "light",
        egui::ThemePreference::System => "system",
    };
    let [large, small] = world.dock.layouts();
    BTreeMap::from([
        ("layout", json!(large)),
        ("small_layout", json!(small)),
        ("theme", json!(theme)),
        ("zoom", json!(world.ctx.zoom_factor())),
    ])
}

fn restore(world: &mut World) -> BTreeMap<&'static str, Value> {
    fn read<T: DeserializeOwned>(world: &World, key: &str) -> Option<T> {
        T::deserialize(world.engine.settings().get(key)?).ok()
    }
    let saved = ["layout", "small_layout"].map(|key| read::<Layout>(world, key));
    world.dock.restore(saved);
    match read::<String>(world, "theme").as_deref() {
        Some("dark") => world.ctx.set_theme(egui::Theme::Dark),
        Some("light") => world.ctx.set_theme(egui::Theme::Light),
        _ => {}
    }
    if let Some(zoom) = read::<f32>(world, "zoom") {
        world.ctx.set_zoom_factor(zoom.clamp(0.5, 3.0));
    }
    current(world)
}
