//! egui's own widgets, in our colours and spacing.

use egui::style::WidgetVisuals;
use egui::{Color32, Margin, Shadow, Stroke, Style, TextStyle, Theme, Visuals, vec2};

use super::fonts::*;
use super::palette::Palette;
use super::sizes::*;

pub(super) fn style(theme: Theme) -> Style {
    let mut style = theme.default_style();
    style.visuals = visuals(theme);
    style.text_styles = [
        (TextStyle::Small, small_font()),
        (TextStyle::Body, body_font()),
        (TextStyle::Button, body_font()),
        (TextStyle::Monospace, mono_font()),
        (TextStyle::Heading, strong_font(17.0)),
    ]
    .into();
    style.interaction.tooltip_delay = 0.35;
    #[cfg(debug_assertions)]
    {
        style.debug.show_unaligned = false;
    }

    let spacing = &mut style.spacing;
    spacing.item_spacing = vec2(GAP, GAP_SMALL);
    spacing.button_padding = vec2(GAP, 3.0);
    spacing.interact_size = vec2(CONTROL_HEIGHT, ROW_HEIGHT);
    spacing.window_margin = Margin::same(GAP_LARGE as i8);
    spacing.menu_margin = Margin::same(6);
    spacing.indent = INDENT;
    spacing.icon_spacing = 6.0;
    spacing.tooltip_width = 520.0;
    spacing.combo_height = 360.0;
    spacing.scroll.bar_width = 8.0;
    spacing.scroll.floating_width = 4.0;
    spacing.scroll.foreground_color = true;
    spacing.scroll.dormant_handle_opacity = 0.15;
    spacing.scroll.active_handle_opacity = 0.3;
    spacing.scroll.interact_handle_opacity = 0.5;
    spacing.scroll.active_background_opacity = 0.0;
    spacing.scroll.handle_min_length = 24.0;
    spacing.scroll.fade.strength = 0.0;
    style
}

fn visuals(theme: Theme) -> Visuals {
    let p = Palette::of(theme);
    let border = Stroke::new(1.0, p.border);
    let widget = |fill: Color32, bg_stroke: Stroke, text: Color32| WidgetVisuals {
        bg_fill: fill,
        weak_bg_fill: fill,
        bg_stroke,
        corner_radius: RADIUS.into(),
        fg_stroke: Stroke::new(1.0, text),
        expansion: 0.0,
    };
    let lifted = |amount: f32| p.control.lerp_to_gamma(p.text, amount);
    let shadow = |drop: i8, blur: u8| Shadow {
        offset: [0, drop],
        blur,
        spread: 0,
        color: p.backdrop.gamma_multiply(0.7),
    };

    let mut v = theme.default_visuals();
    v.widgets.noninteractive = widget(p.panel, border, p.text);
    v.widgets.inactive = widget(p.control, border, p.text);
    v.widgets.hovered = widget(lifted(0.08), Stroke::new(1.0, lifted(0.16)), p.strong);
    v.widgets.active = widget(lifted(0.14), Stroke::new(1.0, p.accent), p.strong);
    v.widgets.open = widget(lifted(0.08), border, p.strong);
    v.selection.bg_fill = p.selection;
    v.selection.stroke = Stroke::new(1.0, p.accent);
    v.weak_text_color = Some(p.dim);
    v.hyperlink_color = p.accent;
    v.warn_fg_color = p.warning;
    v.error_fg_color = p.error;
    v.panel_fill = p.panel;
    v.faint_bg_color = p.hover.gamma_multiply(0.5);
    v.extreme_bg_color = p.sunken;
    v.code_bg_color = p.control;
    v.window_fill = p.raised;
    v.window_stroke = border;
    v.window_corner_radius = RADIUS_LARGE.into();
    v.menu_corner_radius = RADIUS_LARGE.into();
    v.window_shadow = shadow(10, 32);
    v.popup_shadow = shadow(4, 14);
    v.indent_has_left_vline = false;
    v.slider_trailing_fill = true;
    v.disabled_alpha = 0.4;
    v.text_cursor.stroke = Stroke::new(1.5, p.accent);
    // A blinking cursor would repaint an idle window.
    v.text_cursor.blink = false;
    v
}
