//! The value of the expression under the pointer.

use egui::{Grid, Id, Label, RichText, Sense, Tooltip, Ui};

use super::menus;
use crate::engine::Session;
use crate::engine::sources::{Document, Expression, Scope};
use crate::model::{Children, Reading, Variable};
use crate::ui::feature::{Cx, Slot};
use crate::ui::theme::{GAP_LARGE, GAP_SMALL, palette};
use crate::ui::widgets::{self, CodeResponse, Icon, IconButton};

const MOST_MEMBERS: usize = 12;
const MOST_CHARS: usize = 400;

#[derive(Default)]
pub struct Hover {
    /// Kept while the pointer crosses to its tooltip.
    open: Option<Expression>,
}

impl Hover {
    pub fn show(
        &mut self,
        ui: &Ui,
        code: &CodeResponse,
        document: &Document,
        scope: &Scope,
        cx: &Cx,
    ) {
        let under = code.hovered.and_then(|at| document.expression_at(at));
        let expression = under.or(self.open.take()).filter(|it| scope.can_read(it));
        self.open = expression.filter(|it| tooltip(ui, code, it, cx) == Some(true));
    }
}

/// Returns whether it is open.
fn tooltip(ui: &Ui, code: &CodeResponse, expression: &Expression, cx: &Cx) -> Option<bool> {
    let session = cx.session().filter(|_| !code.text.context_menu_opened())?;
    let rect = code.rect_of(expression.line, expression.bytes.clone())?;
    let value = session.hover_value(&expression.text);
    // A type's or a macro's name gives an error, which is no news to the user.
    let variable = value.fresh()?;
    let id = Id::unique(("hover", expression.line, &expression.bytes));
    let response = ui.interact(rect, id, Sense::hover());
    // A slow pointer would lose the tooltip in a gap.
    let tooltip = Tooltip::for_enabled(&response).gap(0.0);
    let shown = tooltip.show(|ui| card(ui, &expression.text, variable, session, cx));
    let is_open = shown.is_some();
    if is_open {
        ui.painter()
            .rect_filled(rect, 2, palette(ui).selection.gamma_multiply(0.6));
    }
    Some(is_open)
}

fn value_text(variable: &Variable, ui: &Ui, cx: &Cx) -> RichText {
    let p = palette(ui);
    let value = variable.text(cx.sessions.hex).unwrap_or_default();
    let (text, color) = match &variable.value {
        Reading::Value(_) => (value.as_str(), p.strong),
        Reading::OptimizedOut => ("<optimized out>", p.dim),
        Reading::Unreadable(cause) => (cause.as_str(), p.warning),
    };
    RichText::new(widgets::shorten(text, MOST_CHARS))
        .monospace()
        .color(color)
}

fn card(ui: &mut Ui, expression: &str, variable: &Variable, session: &Session, cx: &Cx) {
    let p = palette(ui);
    ui.spacing_mut().interact_size.y = 18.0;
    let name = RichText::new(format!("{expression} = "))
        .monospace()
        .color(p.dim);
    ui.label(egui::WidgetText::concat(
        ui,
        [name, value_text(variable, ui, cx)],
    ));
    ui.horizontal(|ui| {
        let type_name = widgets::shorten(&variable.type_name(), 56);
        ui.label(RichText::new(type_name).small().color(p.syntax.type_name));
        if let Some(storage) = variable.storage() {
            widgets::badge(ui, storage, p.gpu);
        }
        if variable.may_be_stale {
            widgets::badge(ui, "possibly stale", p.warning);
        }
        if ui
            .add(IconButton::new(Icon::Eye, "Add to Watch").small())
            .clicked()
        {
            menus::watch(expression.to_owned(), cx);
        }
    });
    if variable.children != Children::None {
        members(ui, variable, session, cx);
    }
    cx.slot(ui, Slot::VariableDetail(variable));
}

fn members(ui: &mut Ui, variable: &Variable, session: &Session, cx: &Cx) {
    let page = session.members(variable, 0);
    let Some(page) = page.fresh().filter(|page| !page.variables.is_empty()) else {
        return;
    };
    ui.add_space(GAP_SMALL);
    Grid::new("members")
        .spacing([GAP_LARGE, 0.0])
        .show(ui, |ui| {
            for member in page.variables.iter().take(MOST_MEMBERS) {
                ui.label(RichText::new(&member.name).monospace().weak());
                ui.add(Label::new(value_text(member, ui, cx)).extend());
                ui.end_row();
            }
        });
    if page.has_more || page.variables.len() > MOST_MEMBERS {
        ui.label(
            RichText::new("Add it to Watch for the rest.")
                .small()
                .weak(),
        );
    }
}
