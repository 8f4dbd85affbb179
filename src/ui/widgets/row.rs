//! One full-width row of a list or tree.

use egui::{
    Align, Color32, Layout, Rect, Response, Role, ScrollArea, Sense, TextStyle, TextWrapMode, Ui,
    UiBuilder, WidgetInfo, WidgetText, pos2, vec2,
};

use super::{Icon, paint_icon};
use crate::ui::theme::{GAP, ICON_SIZE, INDENT, ROW_HEIGHT, palette};

const ARROW_WIDTH: f32 = 16.0;
const SPACING: f32 = 6.0;

/// Always [`ROW_HEIGHT`] high. From the left: indent, arrow, icon, text, detail, the content of
/// [`Row::show_with`], and at the right end `trailing`.
#[must_use]
#[derive(Default)]
pub struct Row<'a> {
    label: &'a str,
    depth: usize,
    selected: bool,
    /// `Some(None)` is a leaf, which keeps the arrow's room.
    tree: Option<Option<bool>>,
    icon: Option<(Icon, Color32)>,
    text: Option<WidgetText>,
    detail: Option<WidgetText>,
    trailing: Option<WidgetText>,
    reserved: f32,
}

pub struct RowResponse<R> {
    /// Of the whole row, but for the arrow and the controls in it.
    pub response: Response,
    /// The arrow was clicked, or Left or Right pressed on the focused row.
    pub toggled: bool,
    pub inner: R,
}

impl<'a> Row<'a> {
    /// `label` is the accessible name. The arrow's is "Expand LABEL" or "Collapse LABEL".
    pub fn new(label: &'a str) -> Self {
        Self {
            label,
            ..Self::default()
        }
    }

    pub fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    pub fn selected(self, selected: bool) -> Self {
        Self { selected, ..self }
    }

    /// Makes it a node of a tree: open, closed, or with `None` a leaf.
    pub fn expanded(mut self, expanded: Option<bool>) -> Self {
        self.tree = Some(expanded);
        self
    }

    pub fn icon(mut self, icon: Icon, color: Color32) -> Self {
        self.icon = Some((icon, color));
        self
    }

    pub fn text(mut self, text: impl Into<WidgetText>) -> Self {
        self.text = Some(text.into());
        self
    }

    /// Dim, unless it has its own colour.
    pub fn detail(mut self, text: impl Into<WidgetText>) -> Self {
        self.detail = Some(text.into());
        self
    }

    /// Dim, unless it has its own colour. Gets at most half the row.
    pub fn trailing(mut self, text: impl Into<WidgetText>) -> Self {
        self.trailing = Some(text.into());
        self
    }

    /// Cuts the text short to leave this width for what follows, or at most three fifths of the row.
    pub fn reserve(self, reserved: f32) -> Self {
        Self { reserved, ..self }
    }

    /// Shows the label, if there is no `text`.
    pub fn show(mut self, ui: &mut Ui) -> RowResponse<()> {
        self.text.get_or_insert_with(|| self.label.into());
        self.show_with(ui, |_| ())
    }

    /// `content` is laid out from left to right. Its labels are cut short and take no clicks.
    pub fn show_with<R>(self, ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> RowResponse<R> {
        let p = palette(ui);
        let size = vec2(ui.available_width(), ROW_HEIGHT);
        let (rect, response) = ui.allocate_exact_size(size, Sense::click());
        response.widget_info(|| {
            WidgetInfo::selected(Role::Button, ui.is_enabled(), self.selected, self.label)
        });
        if self.selected {
            ui.painter().rect_filled(rect, 0, p.selection);
        } else if response.contains_pointer() || response.has_focus() {
            ui.painter().rect_filled(rect, 0, p.hover);
        }

        let mut free = rect.shrink2(vec2(GAP, 0.0));
        free.min.x += self.depth as f32 * INDENT;
        let mut toggled = false;
        if let Some(expanded) = self.tree {
            free.min.x -= 3.0;
            let place = Rect::from_min_size(free.min, vec2(ARROW_WIDTH, ROW_HEIGHT));
            toggled = expanded.is_some_and(|open| arrow(ui, &response, place, open, self.label));
            free.min.x += ARROW_WIDTH + 2.0;
        }
        if let Some((icon, color)) = self.icon {
            let center = free.left_center() + vec2(ICON_SIZE / 2.0, 0.0);
            paint_icon(ui.painter(), center, icon, ICON_SIZE, color);
            free.min.x += ICON_SIZE + SPACING;
        }

        let painter = ui.painter_at(rect);
        let fit = |text: WidgetText, width: f32| {
            let cut = Some(TextWrapMode::Truncate);
            let galley = text.into_galley(ui, cut, width.max(0.0), TextStyle::Body);
            (rect.center().y - galley.size().y / 2.0, galley)
        };
        if let Some(text) = self.trailing {
            let (top, galley) = fit(text, free.width() / 2.0);
            free.max.x -= galley.size().x;
            painter.galley(pos2(free.max.x, top), galley, p.dim);
            free.max.x -= GAP;
        }
        let reserved = self.reserved.min(free.width() * 0.6);
        for (text, color, spare) in [(self.text, p.text, reserved), (self.detail, p.dim, 0.0)] {
            let Some(text) = text.filter(|_| free.width() > GAP) else {
                continue;
            };
            let (top, galley) = fit(text, free.width() - spare);
            let left = free.min.x;
            free.min.x += galley.size().x + GAP;
            painter.galley(pos2(left, top), galley, color);
        }

        free.min.x = free.min.x.min(free.max.x);
        let layout = Layout::left_to_right(Align::Center);
        let mut inner = ui.new_child(UiBuilder::new().max_rect(free).layout(layout));
        inner.shrink_clip_rect(rect);
        let style = inner.style_mut();
        style.wrap_mode = Some(TextWrapMode::Truncate);
        style.interaction.selectable_labels = false;
        style.spacing.item_spacing.x = SPACING;
        style.spacing.interact_size.y = ROW_HEIGHT - 4.0;
        style.spacing.button_padding.y = 1.0;
        RowResponse {
            inner: content(&mut inner),
            response,
            toggled,
        }
    }
}

fn arrow(ui: &Ui, row: &Response, place: Rect, open: bool, label: &str) -> bool {
    let p = palette(ui);
    let (icon, verb, key) = match open {
        true => (Icon::ChevronDown, "Collapse", egui::Key::ArrowLeft),
        false => (Icon::ChevronRight, "Expand", egui::Key::ArrowRight),
    };
    let response = ui.interact(place, row.id.with("arrow"), Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("{verb} {label}")));
    let color = if response.hovered() { p.strong } else { p.dim };
    paint_icon(ui.painter(), place.center(), icon, 12.0, color);
    if row.has_focus() {
        let filter = egui::EventFilter {
            horizontal_arrows: true,
            ..Default::default()
        };
        ui.memory_mut(|memory| memory.set_focus_lock_filter(row.id, filter));
    }
    response.clicked() || (row.has_focus() && ui.input(|input| input.key_pressed(key)))
}

/// Fills the panel with a scrolling list of `count` [`Row`]s, and calls `row` for the visible ones.
pub fn rows(ui: &mut Ui, id_salt: &str, count: usize, row: impl FnMut(&mut Ui, usize)) {
    rows_revealing(ui, id_salt, count, None, row);
}

/// [`rows`] that scroll at once, as little as it takes to show `reveal` and its neighbours.
pub fn rows_revealing(
    ui: &mut Ui,
    id_salt: &str,
    count: usize,
    reveal: Option<usize>,
    mut row: impl FnMut(&mut Ui, usize),
) {
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut area = ScrollArea::vertical().id_salt(id_salt).auto_shrink(false);
        let (id, height) = (ui.scope_id().with(id_salt), ui.available_height());
        let last = ui.data(|data| data.get_temp::<(f32, f32, Option<usize>)>(id));
        let (offset, last_height, revealed) = last.unwrap_or_default();
        // A footer that grows must not cover the row.
        if let Some(row) = reveal.or(revealed.filter(|_| height != last_height)) {
            let (top, end) = (row as f32 * ROW_HEIGHT, count as f32 * ROW_HEIGHT - height);
            let offset = offset
                .min(top - ROW_HEIGHT)
                .max(top + 2.0 * ROW_HEIGHT - height);
            area = area.vertical_scroll_offset(offset.min(end).max(0.0));
        }
        let shown = area.show_rows(ui, ROW_HEIGHT, count, |ui, visible| {
            for index in visible {
                // Ids follow the index, so that a menu or focus stays with its row while scrolling.
                let id = ui.scope_id().with(index);
                ui.scope_builder(UiBuilder::new().scope_id(id), |ui| row(ui, index));
            }
        });
        let now = (shown.state.clamped_offset().y, height, reveal.or(revealed));
        ui.data_mut(|data| data.insert_temp(id, now));
    });
}
