//! The parts that panels and dialogs are made of. None knows a session.

mod buttons;
pub mod cells;
mod code;
mod dialog;
mod fields;
mod file_tree;
pub mod focus;
mod labels;
mod log;
mod picker;
mod row;
pub mod table;
mod terminal;

pub use buttons::{IconButton, icon_button, icon_toggle, menu_item, primary_button, text_button};
pub use code::*;
pub use dialog::{cancel_button, confirm_or_cancel, dialog, dialog_buttons};
pub use fields::{Browse, add_field, code_field, path_field, search_field, submitted, text_field};
pub use file_tree::{FileTree, file_icon};
pub use labels::{
    Severity, badge, banner, banner_around, banner_with, card, empty_state, icon, icon_label,
    padded, paint_icon, section_header, sentence, shorten, toolbar,
};
pub use log::Log;
pub use picker::{Picked, Picker, PickerItem};
pub use row::{Row, rows, rows_revealing};
pub use terminal::{TerminalView, terminal_has_focus};

pub use super::theme::Icon;
