//! The bundled fonts. `resources/fonts/README.md` says how they were cut down.

use std::sync::Arc;

use egui::{FontData, FontDefinitions, FontFamily, FontId, RichText};

const BODY_SIZE: f32 = 13.0;
const STRONG: &str = "strong";
const ICONS: &str = "icons";

pub fn body_font() -> FontId {
    FontId::proportional(BODY_SIZE)
}

pub fn small_font() -> FontId {
    FontId::proportional(11.0)
}

pub fn mono_font() -> FontId {
    FontId::monospace(12.5)
}

pub fn strong_font(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(STRONG.into()))
}

pub fn icon_font(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(ICONS.into()))
}

/// Semibold text. egui's own `strong` changes only the colour.
pub fn strong(text: impl Into<String>) -> RichText {
    RichText::new(text).font(strong_font(BODY_SIZE)).strong()
}

pub(super) fn definitions() -> FontDefinitions {
    let regular = include_bytes!("../../../resources/fonts/Inter-Regular.otf");
    let semibold = include_bytes!("../../../resources/fonts/Inter-SemiBold.otf");
    let mono = include_bytes!("../../../resources/fonts/JetBrainsMono-Regular.ttf");
    let files: [(&str, &'static [u8]); 4] = [
        ("regular", regular),
        (STRONG, semibold),
        ("mono", mono),
        (ICONS, lucide_icons::LUCIDE_FONT_BYTES),
    ];

    let mut fonts = FontDefinitions::default();
    for (name, bytes) in files {
        let data = Arc::new(FontData::from_static(bytes));
        fonts.font_data.insert(name.to_owned(), data);
    }
    // egui's own fonts stay, for the characters that ours lack.
    let fallback = fonts.families.remove(&FontFamily::Monospace);
    let fallback = fallback.unwrap_or_default();
    let families: [(FontFamily, &[&str]); 4] = [
        (FontFamily::Proportional, &["regular", "mono", ICONS]),
        (FontFamily::Monospace, &["mono", "regular"]),
        (FontFamily::Name(STRONG.into()), &[STRONG, "mono", ICONS]),
        (FontFamily::Name(ICONS.into()), &[ICONS]),
    ];
    for (family, ours) in families {
        let ours = ours.iter().map(|name| name.to_string());
        let names = ours.chain(fallback.iter().cloned()).collect();
        fonts.families.insert(family, names);
    }
    fonts
}
