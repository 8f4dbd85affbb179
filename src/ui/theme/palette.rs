//! Every colour, by what it means.

use egui::{Color32, Theme};

pub struct Palette {
    /// Titles, and what stands out from `text`.
    pub strong: Color32,
    pub text: Color32,
    /// Secondary text: types, paths, a value that is being read again.
    pub dim: Color32,
    /// What may be overlooked: line numbers, hints.
    pub faint: Color32,

    pub accent: Color32,
    /// Text on a surface of `accent`.
    pub on_accent: Color32,
    pub error: Color32,
    pub warning: Color32,
    pub success: Color32,
    /// A value that differs from the last stop's.
    pub changed: Color32,
    /// What a retrace has computed, as against what was read from the GPU.
    pub recomputed: Color32,
    pub gpu: Color32,
    pub host: Color32,
    pub breakpoint: Color32,
    /// The marker of where the program stands.
    pub current: Color32,

    /// Behind the line where the program stands. Translucent, like the next four.
    pub current_line: Color32,
    pub caller_line: Color32,
    pub fault_line: Color32,
    /// Behind selected text or a selected row.
    pub selection: Color32,
    /// Behind what the pointer is on.
    pub hover: Color32,

    /// Toolbars, tab bars and the status bar.
    pub bar: Color32,
    pub panel: Color32,
    /// Cards, menus and dialogs.
    pub raised: Color32,
    /// Text fields.
    pub sunken: Color32,
    /// Buttons, and empty cells of a chart.
    pub control: Color32,
    pub border: Color32,
    /// Over the window, behind a dialog.
    pub backdrop: Color32,

    pub syntax: Syntax,
    /// For groups without order. After Okabe and Ito, so colour-blind users tell them apart.
    pub categories: [Color32; 8],
    /// A terminal's sixteen colours.
    pub ansi: [Color32; 16],
}

pub struct Syntax {
    pub keyword: Color32,
    pub type_name: Color32,
    pub function: Color32,
    pub number: Color32,
    pub string: Color32,
    pub comment: Color32,
    pub preprocessor: Color32,
    /// `__global__`, `threadIdx`, `<<<`.
    pub cuda: Color32,
    pub punctuation: Color32,
}

/// The colours of the theme in use. Takes a `&Ui` too.
pub fn palette(ctx: &egui::Context) -> &'static Palette {
    Palette::of(ctx.theme())
}

impl Palette {
    pub(super) fn of(theme: Theme) -> &'static Self {
        match theme {
            Theme::Dark => &DARK,
            Theme::Light => &LIGHT,
        }
    }

    /// The colour of group `index`. The first eight are the easiest to tell apart.
    pub fn category(&self, index: usize) -> Color32 {
        // Past those, steps of the golden angle keep neighbours' hues far apart.
        let (hue, value) = (index as f32 * 0.618_034 % 1.0, [0.3, 0.75, 0.5][index % 3]);
        let more = || egui::ecolor::Hsva::new(hue, 0.75, value, 1.0).into();
        self.categories.get(index).copied().unwrap_or_else(more)
    }

    /// A wash of `color`, as a background for text in that colour.
    pub fn tint(&self, color: Color32) -> Color32 {
        color.gamma_multiply(0.13)
    }
}

pub(super) const fn rgb(hex: u32) -> Color32 {
    let [_, r, g, b] = hex.to_be_bytes();
    Color32::from_rgb(r, g, b)
}

const fn rgba(hex: u32, alpha: u8) -> Color32 {
    let [_, r, g, b] = hex.to_be_bytes();
    Color32::from_rgba_unmultiplied_const(r, g, b, alpha)
}

pub(super) const fn rgbs<const N: usize>(hexes: [u32; N]) -> [Color32; N] {
    let mut colors = [Color32::BLACK; N];
    let mut index = 0;
    while index < N {
        colors[index] = rgb(hexes[index]);
        index += 1;
    }
    colors
}

static DARK: Palette = Palette {
    strong: rgb(0xf3f5f8),
    text: rgb(0xd2d6de),
    dim: rgb(0x969eac),
    faint: rgb(0x6a7280),
    accent: rgb(0x6aa5ff),
    on_accent: rgb(0x0a1424),
    error: rgb(0xff7a7a),
    warning: rgb(0xedb95e),
    success: rgb(0x5fd0a0),
    changed: rgb(0xffa657),
    recomputed: rgb(0x5fd7d7),
    gpu: rgb(0x8fd460),
    host: rgb(0xb1a2ff),
    breakpoint: rgb(0xf2555a),
    current: rgb(0xf7cd52),
    current_line: rgba(0xf7cd52, 34),
    caller_line: rgba(0x6aa5ff, 30),
    fault_line: rgba(0xf2555a, 44),
    selection: rgba(0x4f8ff7, 62),
    hover: rgba(0xc8d4f0, 14),
    bar: rgb(0x0f1114),
    panel: rgb(0x16181d),
    raised: rgb(0x1e2128),
    sunken: rgb(0x101216),
    control: rgb(0x2a2e37),
    border: rgb(0x2b2f38),
    backdrop: rgba(0x000000, 120),
    syntax: Syntax {
        keyword: rgb(0xc79bf2),
        type_name: rgb(0x62c9d6),
        function: rgb(0x82b4ff),
        number: rgb(0xf0a878),
        string: rgb(0xdcc584),
        comment: rgb(0x7d8696),
        preprocessor: rgb(0xe890b4),
        cuda: rgb(0x8fd460),
        punctuation: rgb(0x9fa7b5),
    },
    categories: rgbs([
        0x56b4e9, 0xe69f00, 0x1fb88a, 0xcc79a7, 0xf0e442, 0x3d86d6, 0xe5702a, 0xa8aeb8,
    ]),
    ansi: rgbs([
        0x3b404a, 0xf47076, 0x7fce72, 0xe5c070, 0x6aa5ff, 0xc79bf2, 0x5cc6d0, 0xd2d6de, 0x7d8696,
        0xff9598, 0xa2e596, 0xf7d98e, 0x97c1ff, 0xdcbaff, 0x88e0e8, 0xffffff,
    ]),
};

static LIGHT: Palette = Palette {
    strong: rgb(0x0d1117),
    text: rgb(0x272d37),
    dim: rgb(0x5a6371),
    faint: rgb(0x858d9a),
    accent: rgb(0x1f66dc),
    on_accent: rgb(0xffffff),
    error: rgb(0xc62832),
    warning: rgb(0x946000),
    success: rgb(0x0d7a52),
    changed: rgb(0xb24a00),
    recomputed: rgb(0x00707a),
    gpu: rgb(0x38780c),
    host: rgb(0x6648d0),
    breakpoint: rgb(0xe0343c),
    current: rgb(0xc98a00),
    current_line: rgba(0xffc61a, 62),
    caller_line: rgba(0x1f66dc, 24),
    fault_line: rgba(0xe0343c, 34),
    selection: rgba(0x2f7bf5, 46),
    hover: rgba(0x1c2c50, 13),
    bar: rgb(0xeff1f4),
    panel: rgb(0xfcfcfd),
    raised: rgb(0xffffff),
    sunken: rgb(0xffffff),
    control: rgb(0xe5e8ed),
    border: rgb(0xd9dde3),
    backdrop: rgba(0x1a2030, 60),
    syntax: Syntax {
        keyword: rgb(0x8438c9),
        type_name: rgb(0x08737f),
        function: rgb(0x1c5bc4),
        number: rgb(0xb04d0c),
        string: rgb(0x846200),
        comment: rgb(0x6b7482),
        preprocessor: rgb(0xb5306e),
        cuda: rgb(0x38780c),
        punctuation: rgb(0x5a6371),
    },
    categories: rgbs([
        0x0072b2, 0xd98f00, 0x009e73, 0xc2649a, 0xa39800, 0x45a5dd, 0xd55e00, 0x6f7682,
    ]),
    ansi: rgbs([
        0x272d37, 0xc62832, 0x23792b, 0x8a6100, 0x1c5bc4, 0x8438c9, 0x08737f, 0xa9b0ba, 0x5a6371,
        0xe0343c, 0x2e9438, 0xa87700, 0x2f7bf5, 0x9f55e3, 0x0e8e9c, 0xc9ced6,
    ]),
};

#[cfg(test)]
mod tests {
    use super::super::ramps::contrast;
    use super::*;

    #[test]
    fn text_meets_wcag_aa_on_every_surface() {
        for p in [&DARK, &LIGHT] {
            let s = &p.syntax;
            let words = [p.text, p.dim, p.accent, p.error, p.warning, p.success];
            let marks = [p.changed, p.recomputed, p.gpu, p.host];
            let code = [s.keyword, s.type_name, s.function, s.number, s.string];
            let more_code = [s.comment, s.preprocessor, s.cuda, s.punctuation];
            let check = |colors: &[Color32], surface: Color32| {
                for &color in colors {
                    let ratio = contrast(color, surface);
                    assert!(ratio >= 4.5, "{color:?} on {surface:?}: {ratio}");
                }
            };
            for surface in [p.bar, p.panel, p.raised, p.sunken] {
                check(&words, surface);
                check(&marks, surface);
            }
            check(&code, p.panel);
            check(&more_code, p.panel);
            check(&[p.on_accent], p.accent);
        }
    }
}
