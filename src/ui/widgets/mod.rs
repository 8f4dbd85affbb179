//! The parts that panels and dialogs are made of. None knows a session.

mod buttons;
mod dialog;
mod fields;
mod labels;
mod picker;
mod row;

pub use buttons::{IconButton, icon_button, icon_toggle, primary_button, text_button};
pub use dialog::{dialog, dialog_buttons};
pub use fields::{Browse, code_field, path_field, search_field, submitted, text_field};
pub use labels::{
    Severity, badge, banner, banner_with, card, empty_state, icon, icon_label, padded, paint_icon,
    section_header, toolbar,
};
pub use picker::{Picked, Picker, PickerItem};
pub use row::{Row, RowResponse, rows};

pub use super::theme::Icon;
