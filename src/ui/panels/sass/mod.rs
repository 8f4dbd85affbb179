//! The selected frame's instructions, each run of them under its source line.

pub mod operands;

use std::cell::RefCell;
use std::rc::Rc;

use egui::text::{CCursor, LayoutJob};
use egui::{Align2, Color32, Rect, ScrollArea, Sense, TextFormat, Ui, vec2};

use self::operands::Operands;
use crate::engine::history::HistoryReader;
use crate::engine::{Fetched, Session, SessionId};
use crate::model::{Instruction, SourceLine};
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::panels::empty;
use crate::ui::theme::{self, GAP, ICON_SIZE, LINE_HEIGHT, Palette};
use crate::ui::widgets::{self, Icon};

const GUTTER: f32 = 26.0;

#[derive(Default)]
pub struct SassPanel {
    listing: Rc<Vec<Instruction>>,
    /// Whose listing it is.
    session: Option<SessionId>,
    /// Each row's instruction, and whether the row is the source line above it.
    rows: Vec<(usize, bool)>,
    /// The stop and the address that were last scrolled to.
    followed: Option<(Option<u64>, u64)>,
    /// Its row, and the panel's height then.
    row_and_height: (usize, f32),
    /// In another layout the panel scrolls anew.
    place: Option<egui::Id>,
    visible: std::ops::Range<usize>,
    /// Asked only while an operand is pointed at.
    history: RefCell<HistoryReader>,
}

impl SassPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let contents = "the instructions around the current one";
        let Some((session, view)) = empty::stopped(ui, cx, Icon::Braces, contents) else {
            return;
        };
        let past = cx
            .past
            .map(|past| (past.history.thread.kernel, past.instruction().address));
        let fetched = match past {
            Some((kernel, address)) => self.code_of_past(session, kernel, address),
            None => session.instructions(),
        };
        let Some(listing) = &fetched.value else {
            let text = fetched.fresh_error().unwrap_or("Disassembling…");
            return widgets::empty_state(ui, Icon::Braces, text);
        };
        self.take(listing);
        self.session = Some(session.id);
        let palette = theme::palette(ui);
        let mark = match (view.fault_in(view.selected), view.is_caller(view.selected)) {
            _ if past.is_some() => (
                Icon::History,
                palette.recomputed,
                palette.tint(palette.recomputed),
                " (recomputed step)",
            ),
            (Some(_), _) => (Icon::X, palette.error, palette.fault_line, " (faulted)"),
            (None, false) => (
                Icon::ArrowRight,
                palette.current,
                palette.current_line,
                " (next)",
            ),
            _ => (
                Icon::CornerDownRight,
                palette.dim,
                palette.caller_line,
                " (returns here)",
            ),
        };
        let address = past
            .map(|it| it.1)
            .or(view.address())
            .filter(|_| !fetched.is_stale);
        if fetched.is_stale {
            ui.multiply_opacity(0.55);
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        if self.place.replace(ui.scope_id()) != Some(ui.scope_id()) {
            (self.followed, self.visible) = (None, 0..0);
        }
        // One for each function: egui would spring back from an offset past the last one's end.
        let function = listing.first().map(|first| first.address);
        let mut area = ScrollArea::vertical()
            .id_salt(("instructions", function))
            .auto_shrink(false);
        if let Some(offset) =
            address.and_then(|it| self.offset_to_follow(session, it, ui.available_height()))
        {
            area = area.vertical_scroll_offset(offset);
        }
        area.show_rows(ui, LINE_HEIGHT, self.rows.len(), |ui, visible| {
            self.visible = visible.clone();
            for &(index, is_heading) in &self.rows[visible] {
                let instruction = &listing[index];
                match instruction.source.as_ref().filter(|_| is_heading) {
                    Some(source) => source_row(ui, source, session, cx),
                    None => {
                        let is_current = address == Some(instruction.address);
                        let operands = Operands {
                            cx,
                            session,
                            view,
                            instruction,
                            is_current,
                            history: &self.history,
                            may_be_stale: false.into(),
                        };
                        instruction_row(ui, &operands, is_current.then_some(mark));
                    }
                }
            }
        });
    }

    /// A step within the function that is shown needs no reading.
    fn code_of_past(
        &self,
        session: &Session,
        kernel: u64,
        address: u64,
    ) -> Fetched<Vec<Instruction>> {
        match self
            .listing
            .binary_search_by_key(&address, |it| it.address)
            .is_ok()
            && self.session == Some(session.id)
        {
            true => Fetched {
                value: Some(self.listing.clone()),
                is_stale: false,
                ..Fetched::default()
            },
            false => session.code_at(kernel, address),
        }
    }

    fn take(&mut self, listing: &Rc<Vec<Instruction>>) {
        if Rc::ptr_eq(listing, &self.listing) {
            return;
        }
        (self.listing, self.followed, self.visible) = (listing.clone(), None, 0..0);
        self.rows.clear();
        for (index, instruction) in listing.iter().enumerate() {
            let above = index
                .checked_sub(1)
                .and_then(|above| listing[above].source.as_ref());
            if instruction.source.is_some() && instruction.source.as_ref() != above {
                self.rows.push((index, true));
            }
            self.rows.push((index, false));
        }
    }

    /// Scrolls once for each stop, or if a shrinking panel would lose the instruction, and only if
    /// that is out of sight.
    fn offset_to_follow(&mut self, session: &Session, address: u64, height: f32) -> Option<f32> {
        let now = Some((session.epoch(), address));
        let is_shrinking = height < self.row_and_height.1;
        let may_be_lost = is_shrinking && self.visible.contains(&self.row_and_height.0);
        self.row_and_height.1 = height;
        if std::mem::replace(&mut self.followed, now) == now && !may_be_lost {
            return None;
        }
        let row = self
            .rows
            .iter()
            .rposition(|&(index, _)| self.listing[index].address == address)?;
        self.row_and_height.0 = row;
        let fitting = self.visible.start + (height / LINE_HEIGHT) as usize + 2;
        let is_in_sight = self.visible.start < row && row + 3 < self.visible.end.min(fitting);
        let above = (height / LINE_HEIGHT / 2.0).floor();
        let end = self.rows.len() as f32 * LINE_HEIGHT - height;
        (!is_in_sight).then(|| ((row as f32 - above) * LINE_HEIGHT).min(end).max(0.0))
    }
}

fn allocate_row(ui: &mut Ui, label: &str) -> (Rect, egui::Response) {
    let size = vec2(ui.available_width(), LINE_HEIGHT);
    let (rect, response) = ui.allocate_exact_size(size, Sense::CLICK);
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, label));
    response.context_menu(|ui| {
        if ui.button("Copy").clicked() {
            ui.copy_text(label.to_owned());
        }
    });
    (rect, response)
}

fn source_row(ui: &mut Ui, source: &SourceLine, session: &Session, cx: &Cx) {
    let text = session
        .info()
        .and_then(|info| cx.sessions.sources.line(&info.host, source));
    let text = format!("{source}   {}", text.unwrap_or_default().trim());
    let (rect, response) = allocate_row(ui, &text);
    let at = rect.left_center() + vec2(GAP, 0.0);
    ui.painter().text(
        at,
        Align2::LEFT_CENTER,
        text,
        theme::mono_font(),
        theme::palette(ui).syntax.comment,
    );
    if response.clicked() {
        cx.push(Action::OpenSource(source.clone()));
    }
}

fn instruction_row(ui: &mut Ui, operands: &Operands, mark: Option<(Icon, Color32, Color32, &str)>) {
    let instruction = operands.instruction;
    let label = format!("{}{}", instruction.text, mark.map_or("", |mark| mark.3));
    let (rect, response) = allocate_row(ui, &label);
    if let Some((icon, color, background, _)) = mark {
        ui.painter().rect_filled(rect, 0.0, background);
        let centre = rect.left_center() + vec2(GUTTER / 2.0, 0.0);
        widgets::paint_icon(ui.painter(), centre, icon, ICON_SIZE, color);
    }
    let palette = theme::palette(ui);
    let galley = ui.painter().layout_job(coloured(instruction, palette));
    let corner = rect.left_center() + vec2(GUTTER, -galley.size().y / 2.0);
    let (text, position) = (&instruction.text, position_of(instruction));
    for operand in operands.all() {
        // The opcode is padded, so a guard is counted from the start and the rest from the end.
        let start = operand.as_ptr() as usize - text.as_ptr() as usize;
        let start = match start {
            1 => position.len() + 3,
            _ => galley.text().len().saturating_sub(text.len() - start),
        };
        let x = |at| corner.x + galley.pos_from_cursor(CCursor::new(at)).left();
        let place = Rect::from_x_y_ranges(x(start)..=x(start + operand.len()), rect.y_range());
        let sensed = ui.interact(place, response.id.with(start), Sense::CLICK);
        let name = || format!("Operand {operand} at {position}");
        sensed.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, name()));
        if sensed.hovered() || sensed.context_menu_opened() {
            ui.painter()
                .rect_filled(place.expand2(vec2(1.0, 0.0)), 2, palette.selection);
        }
        operands.attach(operand, sensed);
    }
    ui.painter().galley(corner, galley, palette.text);
    response.on_hover_text(format!("{:#x}", instruction.address));
}

fn position_of(instruction: &Instruction) -> String {
    match instruction.offset {
        Some(offset) => format!("+{offset:04x}"),
        None => format!("{:#x}", instruction.address),
    }
}

fn coloured(instruction: &Instruction, palette: &Palette) -> LayoutJob {
    let mut job = LayoutJob::default();
    let mut add =
        |text: &str, color| job.append(text, 0.0, TextFormat::simple(theme::mono_font(), color));
    add(&format!("{}  ", position_of(instruction)), palette.faint);
    let mut text = instruction.text.as_str();
    if let Some((predicate, rest)) = text.split_once(' ').filter(|_| text.starts_with('@')) {
        add(&format!("{predicate} "), palette.syntax.cuda);
        text = rest.trim_start();
    }
    let (opcode, operands) = text.split_once(' ').unwrap_or((text, ""));
    add(&format!("{opcode:<9} "), palette.syntax.keyword);
    for piece in operands.trim_start().split_inclusive([',', '[', '+', '(']) {
        let is_number = piece
            .trim_start_matches([' ', '-', '$'])
            .starts_with(|c: char| c.is_ascii_digit());
        add(
            piece,
            if is_number {
                palette.syntax.number
            } else {
                palette.text
            },
        );
    }
    job
}
