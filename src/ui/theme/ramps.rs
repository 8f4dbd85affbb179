//! Colours for numbers. The same in both themes, so that a screenshot reads the same.

use egui::Color32;

use super::palette::{rgb, rgbs};

/// Viridis: even in lightness, and safe for colour-blind users.
const SEQUENTIAL: [Color32; 9] = rgbs([
    0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725,
]);

/// From low (0) to high (1).
pub fn ramp(t: f32) -> Color32 {
    let t = if t.is_nan() { 0.0 } else { t.clamp(0.0, 1.0) };
    let position = t * (SEQUENTIAL.len() - 1) as f32;
    let below = (position as usize).min(SEQUENTIAL.len() - 2);
    SEQUENTIAL[below].lerp_to_gamma(SEQUENTIAL[below + 1], position - below as f32)
}

/// Near black or white, whichever reads better on an opaque `background`.
pub fn text_on(background: Color32) -> Color32 {
    let dark = rgb(0x0d1117);
    match contrast(dark, background) > contrast(Color32::WHITE, background) {
        true => dark,
        false => Color32::WHITE,
    }
}

/// WCAG's contrast ratio, from 1 to 21.
pub(super) fn contrast(a: Color32, b: Color32) -> f32 {
    let [a, b] = [a, b].map(|color| {
        let linear = egui::Rgba::from(color);
        0.2126 * linear.r() + 0.7152 * linear.g() + 0.0722 * linear.b() + 0.05
    });
    a.max(b) / a.min(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ramp_clamps_and_reaches_its_ends() {
        assert_eq!(ramp(f32::NEG_INFINITY), SEQUENTIAL[0]);
        assert_eq!(ramp(f32::NAN), SEQUENTIAL[0]);
        assert_eq!(ramp(1.0), SEQUENTIAL[8]);
    }

    #[test]
    fn text_reads_on_the_whole_ramp() {
        for color in (0..=100).map(|step| ramp(step as f32 / 100.0)) {
            assert!(contrast(text_on(color), color) > 4.0, "{color:?}");
        }
    }
}
