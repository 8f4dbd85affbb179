//! The product's look: fonts, colours and spacing. Nothing else in `ui` names a colour.

mod fonts;
mod palette;
mod ramps;
mod sizes;
mod style;
mod system_fonts;

pub use fonts::{body_font, icon_font, mono_font, small_font, strong, strong_font};
pub use lucide_icons::Icon;
pub use palette::{Palette, palette};
pub use ramps::{ramp, text_on};
pub use sizes::*;

/// Call once, before the first frame. `Context::set_theme` then picks dark or light.
pub fn install(ctx: &egui::Context) {
    ctx.set_fonts(fonts::definitions());
    ctx.add_font_provider(std::sync::Arc::new(system_fonts::SystemFonts::default()));
    for theme in [egui::Theme::Dark, egui::Theme::Light] {
        ctx.set_style_of(theme, style::style(theme));
    }
}
