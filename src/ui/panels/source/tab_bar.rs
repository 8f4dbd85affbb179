//! The strip of open files above the source.

use egui::scroll_area::ScrollBarVisibility;
use egui::{
    Align, Id, Layout, Rect, Response, Role, ScrollArea, Sense, Stroke, Ui, UiBuilder, Vec2,
    WidgetInfo, pos2, vec2,
};

use super::locate::LocateForm;
use super::tabs::{Tab, Tabs};
use crate::text::file_name;
use crate::ui::command::Command;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, BAR_HEIGHT, GAP_SMALL, ICON_SIZE, RADIUS, palette};
use crate::ui::widgets::{self, Icon, IconButton, menu_item};

const TEXT_LEFT: f32 = 30.0;
const CLOSE_WIDTH: f32 = 28.0;

enum Wish {
    Activate,
    Close,
    CloseOthers,
}

pub fn show(ui: &mut Ui, tabs: &mut Tabs, cx: &Cx) {
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), BAR_HEIGHT));
    ui.painter().rect_filled(rect, 0, palette(ui).bar);
    let builder = UiBuilder::new().max_rect(rect.with_max_x(rect.right() - GAP_SMALL));
    let ui = &mut ui.new_child(builder.layout(Layout::right_to_left(Align::Center)));
    ui.spacing_mut().item_spacing = Vec2::ZERO;
    if let Some(tab) = tabs.active_mut() {
        relocate_button(ui, tab);
    }

    let mut wish = None;
    let area = ScrollArea::horizontal()
        .auto_shrink(false)
        .scroll_bar_visibility(ScrollBarVisibility::AlwaysHidden);
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        ui.style_mut().always_scroll_the_only_direction = true;
        area.show(ui, |ui| {
            for index in 0..tabs.list.len() {
                wish = one(ui, tabs, index)
                    .map(|wish| (index, wish))
                    .or(wish.take());
            }
        });
    });
    let sources = &cx.sessions.sources;
    match wish {
        Some((index, Wish::Activate)) => tabs.active = index,
        Some((index, Wish::Close)) => tabs.close(index, sources),
        Some((kept, Wish::CloseOthers)) => {
            for index in (0..tabs.list.len()).rev().filter(|&index| index != kept) {
                tabs.close(index, sources);
            }
        }
        None => {}
    }
}

/// A file that was matched by its name may be the wrong one.
fn relocate_button(ui: &mut Ui, tab: &mut Tab) {
    let Some(built_as) = &tab.built_as else {
        return;
    };
    let label = format!(
        "Stands in for {}. Choose another file…",
        built_as.path.display()
    );
    let button = IconButton::new(Icon::FileSymlink, &label).on(tab.locating.is_some());
    if ui.add(button).clicked() && tab.locating.take().is_none() {
        tab.locating = Some(LocateForm::new(built_as.clone()));
    }
}

/// The name, with what tells it from an open file of the same name.
fn title(tabs: &Tabs, tab: &Tab) -> String {
    let name = file_name(&tab.file.path);
    let is_namesake = |other: &&Tab| other.file.path.ends_with(&name);
    let has_twin = tabs.list.iter().filter(is_namesake).count() > 1;
    let folder = tab.file.path.parent().and_then(|folder| folder.file_name());
    match folder.filter(|_| has_twin) {
        _ if !tab.file.host.is_local() => format!("{name} on {}", tab.file.host.label()),
        Some(folder) => format!("{}/{name}", folder.display()),
        None => name,
    }
}

fn one(ui: &mut Ui, tabs: &Tabs, index: usize) -> Option<Wish> {
    let (p, tab, is_active) = (palette(ui), &tabs.list[index], index == tabs.active);
    let title = title(tabs, tab);
    let color = if is_active { p.strong } else { p.dim };
    let galley = ui
        .painter()
        .layout_no_wrap(title.clone(), theme::body_font(), color);
    let size = vec2(TEXT_LEFT + galley.size().x + CLOSE_WIDTH, BAR_HEIGHT);
    let (rect, response) = ui.allocate_exact_size(size, Sense::click());
    response
        .widget_info(|| WidgetInfo::selected(Role::Tab, true, is_active, format!("{title} tab")));

    let painter = ui.painter();
    if is_active {
        painter.rect_filled(rect, 0, p.panel);
        painter.hline(rect.x_range(), rect.top() + 1.0, Stroke::new(1.5, p.accent));
        keep_in_view(&response, tab);
    } else if response.contains_pointer() || response.has_focus() {
        painter.rect_filled(rect, 0, p.hover);
    }
    let (icon, tint) = match tab.is_missing {
        true => (Icon::FileQuestionMark, p.warning),
        false => widgets::file_icon(&tab.file.path, p),
    };
    widgets::paint_icon(
        painter,
        rect.left_center() + vec2(17.0, 0.0),
        icon,
        ICON_SIZE,
        tint,
    );
    let top = rect.center().y - galley.size().y / 2.0;
    painter.galley(pos2(rect.left() + TEXT_LEFT, top), galley, color);

    let center = rect.right_center() - vec2(CLOSE_WIDTH / 2.0, 0.0);
    let place = Rect::from_center_size(center, Vec2::splat(18.0));
    let close = ui.interact(place, response.id.with("close"), Sense::CLICK);
    close.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Close {title}")));
    if close.hovered() {
        painter.rect_filled(place, RADIUS, p.control);
    }
    if is_active || response.contains_pointer() {
        widgets::paint_icon(painter, center, Icon::X, 12.0, p.dim);
    }

    let mut wish = response.clicked().then_some(Wish::Activate);
    if close.clicked() || response.middle_clicked() {
        wish = Some(Wish::Close);
    }
    let path = tab.file.path.display().to_string();
    response.on_hover_text(&path).context_menu(|ui| {
        if menu_item(ui, true, "Close", &Command::CloseFile.keys(ui)) {
            wish = Some(Wish::Close);
        }
        if menu_item(ui, tabs.list.len() > 1, "Close Others", "") {
            wish = Some(Wish::CloseOthers);
        }
        if menu_item(ui, true, "Copy Path", "") {
            ui.copy_text(path);
        }
    });
    wish
}

/// Once for each change of the active tab, so that the strip can still be scrolled away.
fn keep_in_view(response: &Response, tab: &Tab) {
    let (slot, file) = (Id::unique("active file"), Id::unique(&tab.file));
    if response.ctx.data(|data| data.get_temp(slot)) != Some(file) {
        response.ctx.data_mut(|data| data.insert_temp(slot, file));
        response.scroll_to_me(None);
    }
}
