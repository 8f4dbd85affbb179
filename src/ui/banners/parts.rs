//! What the banners share.

use egui::{Frame, Ui};

use crate::ui::theme::GAP_SMALL;
use crate::ui::widgets::{Icon, icon_button};

/// Keeps a banner off the edges and off its neighbours.
pub fn inset<R>(ui: &mut Ui, banner: impl FnOnce(&mut Ui) -> R) -> R {
    Frame::new().inner_margin(GAP_SMALL).show(ui, banner).inner
}

pub fn dismissed(ui: &mut Ui, what: &str) -> bool {
    icon_button(ui, Icon::X, &format!("Dismiss {what}")).clicked()
}
