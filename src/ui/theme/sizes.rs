//! Heights, gaps and corners.

/// One row of a list, tree or table.
pub const ROW_HEIGHT: f32 = 22.0;
/// A button or text field.
pub const CONTROL_HEIGHT: f32 = 24.0;
/// A tab bar, a panel's own toolbar, or the status bar.
pub const BAR_HEIGHT: f32 = 28.0;
/// One line of code or of the terminal.
pub const LINE_HEIGHT: f32 = 19.0;
/// One level of a tree.
pub const INDENT: f32 = 14.0;
pub const ICON_SIZE: f32 = 14.0;

/// Between the parts of one control.
pub const GAP_SMALL: f32 = 4.0;
/// Between controls, and from a panel's edge to its content.
pub const GAP: f32 = 8.0;
/// Between groups of controls.
pub const GAP_LARGE: f32 = 16.0;

/// The corners of a control.
pub const RADIUS: u8 = 4;
/// The corners of a card, menu or dialog.
pub const RADIUS_LARGE: u8 = 8;
