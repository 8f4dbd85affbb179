//! The layout, the theme and the zoom, from one start to the next.

use egui::ThemePreference;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::engine::Command;
use crate::ui::feature::World;
use crate::ui::layout::Layout;

/// As this window last had them. Only a change is written, so that an idle window does not undo
/// another's, nor replace a value that it could not read.
#[derive(Default)]
pub struct Settings(Option<Values>);

#[derive(PartialEq)]
struct Values {
    layouts: [Layout; 2],
    theme: ThemePreference,
    zoom: f32,
}

impl Settings {
    /// The first call restores them.
    pub fn keep(&mut self, world: &mut World) {
        let known = self.0.get_or_insert_with(|| restore(world));
        let now = Values::of(world);
        // A drag changes the layout in every frame.
        if now == *known || world.ctx.input(|input| input.pointer.any_down()) {
            return;
        }
        for (before, (key, value)) in known.to_json().into_iter().zip(now.to_json()) {
            if before.1 != value {
                world.engine.send(Command::SaveSetting(key.into(), value));
            }
        }
        *known = now;
    }
}

impl Values {
    fn of(world: &World) -> Self {
        Self {
            layouts: world.dock.layouts(),
            theme: world.ctx.options(|options| options.theme_preference),
            zoom: world.ctx.zoom_factor(),
        }
    }

    fn to_json(&self) -> [(&'static str, Value); 4] {
        let theme = match self.theme {
            ThemePreference::Dark => "dark",
            ThemePreference::Light => "light",
            ThemePreference::System => "system",
        };
        [
            ("layout", json!(self.layouts[0])),
            ("small_layout", json!(self.layouts[1])),
            ("theme", json!(theme)),
            ("zoom", json!(self.zoom)),
        ]
    }
}

fn restore(world: &mut World) -> Values {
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
    Values::of(world)
}
