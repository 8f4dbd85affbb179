//! What an instruction's operands hold, and where one can go from there.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use egui::{Response, RichText, Ui};

use crate::diagnosis::retrace::History;
use crate::diagnosis::sass::{MemoryOperand, Operand, Sass, Term};
use crate::engine::history::HistoryReader;
use crate::engine::sass_value::{Format, SassValue, Storage};
use crate::engine::{Edit, Session};
use crate::model::{AccessSpace, ArrayRequest, Element, Focus, Instruction, MemorySpace, View};
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::past::{recomputed, transfer};
use crate::ui::theme::{self, palette};

/// The high halves that addresses have. Small numbers are counters far more often.
const HIGH_HALVES: Range<u64> = 0x100..0x1_0000;
/// Above these bits, a shared address names its block within the cluster.
const SHARED_OFFSET: u64 = 0xff_ffff;

pub struct Operands<'a> {
    pub cx: &'a Cx<'a>,
    pub session: &'a Session,
    pub view: &'a View,
    pub instruction: &'a Instruction,
    pub is_current: bool,
    pub history: &'a RefCell<HistoryReader>,
    /// Set by a read.
    pub may_be_stale: Cell<bool>,
}

/// Or why not.
type Read = Result<u64, String>;

/// A value after a step, as far as the retrace knows it.
fn after(history: &History, step: usize, value: SassValue) -> Option<u64> {
    value.join(|register| {
        let name = register.to_string();
        let writes = history.step(history.writer(step, &name)?).writes;
        writes.into_iter().find(|it| it.0 == name)?.1
    })
}

fn text_of(value: SassValue, bits: u64) -> String {
    match value {
        SassValue(storage, _) if storage.is_predicate() => (bits != 0).to_string(),
        SassValue(storage, Format::Integer) => {
            let [int, float] =
                [Format::Signed, Format::Float].map(|it| SassValue(storage, it).text(bits));
            format!("{bits:#x}  int {int}  float {float}")
        }
        _ => value.text(bits),
    }
}

/// As the SASS writes it.
fn name_of(value: SassValue) -> String {
    value.to_string().replace('$', "")
}

impl<'a> Operands<'a> {
    fn is_host_code(&self) -> bool {
        matches!(self.view.focus, Focus::Host(_))
    }

    /// Those that have a value, as parts of the instruction's text.
    pub fn all(&self) -> Vec<&'a str> {
        let text = self.instruction.text.as_str();
        if self.is_host_code() {
            let words = text.split([' ', ',', '(', ')', ':', '*']);
            return words.filter(|it| it.starts_with('%')).collect();
        }
        let guard = text.split(' ').next().and_then(|it| it.strip_prefix('@'));
        let has_value = |it: &&str| {
            matches!(
                Operand::parse(it).term,
                Term::Register(_) | Term::Constant { .. } | Term::Address(_)
            )
        };
        (guard.into_iter().chain(Sass::parse(text).operands))
            .filter(has_value)
            .collect()
    }

    pub fn attach(&self, operand: &str, response: Response) {
        if self.is_host_code() {
            return drop(response.on_hover_ui(|ui| self.host_tooltip(ui, operand)));
        }
        response.context_menu(|ui| self.menu(ui, operand));
        response.on_hover_ui(|ui| self.tooltip(ui, operand));
    }

    fn read(&self, value: SassValue) -> Read {
        if let (Some(past), Storage::Register(_)) = (self.cx.past, value.0) {
            return after(&past.history, past.step, value).ok_or("not known".into());
        }
        let fetched = self.session.bits_of(value);
        let read = fetched
            .fresh()
            .ok_or(fetched.fresh_error().unwrap_or("…"))?;
        self.may_be_stale.update(|it| it || read.may_be_stale);
        Ok(read.bits)
    }

    /// What an operand is made of, and the memory that it names.
    fn parts(&self, operand: &str) -> (Vec<SassValue>, Option<MemoryOperand>) {
        let sass = Sass::parse(&self.instruction.text);
        let storage = match Operand::parse(operand).term {
            Term::Register(register) => Storage::Register(register),
            Term::Constant {
                bank,
                index,
                offset,
            } => {
                let index = index.map(SassValue::word);
                let Ok(start) = index.map_or(Ok(0), |it| self.read(it)) else {
                    return (Vec::from_iter(index), None);
                };
                let offset = start.wrapping_add_signed(offset) & u64::from(u32::MAX);
                Storage::Constant { bank, offset }
            }
            Term::Address(sum) => {
                return (SassValue::of_address(&sass, sum), sass.memory_operand());
            }
            _ => return (Vec::new(), None),
        };
        let mut parts = vec![SassValue(storage, Format::Integer)];
        if storage.starts_a_pair() {
            let pair = SassValue(storage, Format::Address);
            let is_address = || {
                self.read(pair)
                    .is_ok_and(|it| HIGH_HALVES.contains(&(it >> 32)))
            };
            if matches!(sass.opcode, "DADD" | "DMUL" | "DFMA" | "DSETP") {
                parts.push(SassValue(storage, Format::Double));
            } else if sass.has("64") || operand.ends_with(".64") || is_address() {
                parts.push(pair);
            }
        }
        (parts, None)
    }

    /// The step at which the thread last came to this instruction.
    fn last_run(&self) -> Option<(Rc<History>, usize)> {
        let (history, end) = match self.cx.past {
            Some(past) => (past.history.clone(), past.step),
            None if self.is_next() => return None,
            None => {
                let (mut reader, thread) = (self.history.borrow_mut(), self.view.focus.gpu()?);
                let history = reader.read(self.cx.sessions, self.session, thread)?.ok()?;
                let end = history.len().checked_sub(1)?;
                (history, end)
            }
        };
        let step = history.last_at(end, self.instruction.address)?;
        (history.step(step).ran == Some(true)).then_some((history, step))
    }

    /// Only then are the registers those that it will read.
    fn is_next(&self) -> bool {
        let is_innermost = !self.view.is_caller(self.view.selected);
        self.is_current && is_innermost && self.view.fault.is_none() && self.cx.past.is_none()
    }

    /// What it will access, or last did. Registers that were written since would give a wrong one.
    fn address(&self, memory: &MemoryOperand) -> Option<u64> {
        if self.is_next() {
            return memory.address(|it| Some(self.read(SassValue::word(it)).ok()? as u32));
        }
        let (history, step) = self.last_run()?;
        history.step(step).access?.address
    }

    /// What the instruction read and wrote of these registers when it last ran.
    fn then(&self, ui: &mut Ui, parts: &[SassValue], memory: Option<&MemoryOperand>) {
        let Some((history, step)) = self.last_run() else {
            return;
        };
        let mut lines = Vec::new();
        if let Some(address) = memory.and_then(|it| self.address(it)) {
            lines.push(format!("address = {address:#x}"));
            lines.extend(transfer(&history, step));
        }
        let read = Vec::from_iter(history.origins(step).into_iter().map(|it| it.name));
        let written = Vec::from_iter(history.step(step).writes.into_iter().map(|it| it.0));
        for &value in parts.iter().filter(|_| memory.is_none()) {
            for (verb, names, step) in [
                ("read", &read, step.checked_sub(1)),
                ("wrote", &written, Some(step)),
            ] {
                let is_among = value.join(|it| names.contains(&it.to_string()).then_some(0));
                let bits = is_among.and_then(|_| after(&history, step?, value));
                let text = |bits| format!("{verb} {} = {}", name_of(value), text_of(value, bits));
                lines.extend(bits.map(text));
            }
        }
        if !lines.is_empty() {
            ui.weak(format!(
                "Recomputed for step {}, when it last ran:",
                step + 1
            ));
            for line in lines {
                ui.label(recomputed(ui, line));
            }
            ui.separator();
        }
    }

    fn tooltip(&self, ui: &mut Ui, operand: &str) {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        let (parts, memory) = self.parts(operand);
        let has_registers = parts.iter().any(|it| matches!(it.0, Storage::Register(_)));
        if has_registers || memory.is_some() {
            self.then(ui, &parts, memory.as_ref());
        }
        let address = (memory.filter(|_| self.is_next())).and_then(|it| self.address(&it));
        let values = parts.iter().map(|&value| match self.read(value) {
            Ok(bits) => format!("{} = {}", name_of(value), text_of(value, bits)),
            Err(cause) => format!("{}: {cause}", name_of(value)),
        });
        let address = address.map(|it| format!("address = {it:#x}"));
        for line in address.into_iter().chain(values) {
            ui.label(match self.cx.past.is_some() && has_registers {
                true => recomputed(ui, line),
                false => RichText::new(line)
                    .font(theme::mono_font())
                    .color(palette(ui).strong),
            });
        }
        if has_registers {
            self.moment(ui);
        }
        ui.weak("Right-click to watch it, compare lanes, or open memory.");
    }

    /// Says when the registers held these values.
    fn moment(&self, ui: &mut Ui) {
        let text = match self.cx.past {
            Some(past) => format!("Recomputed, after step {}.", past.step + 1),
            None if self.may_be_stale.get() => {
                "Possibly stale: a register may have been reused.".into()
            }
            None if !self.is_current => "As it is now, not as this instruction met it.".into(),
            None if self.view.fault.is_some() && !self.is_host_code() => {
                "As it is now: a warp runs on a little after its fault.".into()
            }
            None => return,
        };
        ui.colored_label(palette(ui).warning, text);
    }

    fn host_tooltip(&self, ui: &mut Ui, operand: &str) {
        let fetched = self.session.hover_value(&operand.replace('%', "$"));
        let value = fetched.fresh().and_then(|it| it.text(self.cx.sessions.hex));
        let value = value.as_deref().or(fetched.fresh_error()).unwrap_or("…");
        ui.monospace(format!("{operand} = {value}"));
        self.moment(ui);
    }

    fn menu(&self, ui: &mut Ui, operand: &str) {
        let (parts, memory) = self.parts(operand);
        let accessed = memory.as_ref().and_then(|it| Some((it, self.address(it)?)));
        if let Some((memory, address)) = accessed
            && ui.button("View as Array").clicked()
        {
            let (space, address) = match memory.space {
                AccessSpace::Global => (Some(MemorySpace::Global), address),
                AccessSpace::Shared => (Some(MemorySpace::Shared), address & SHARED_OFFSET),
                AccessSpace::Local => (Some(MemorySpace::Local), address),
                AccessSpace::Generic => (None, address),
            };
            self.cx.push(view_memory(address, space, memory.bytes));
        }
        for value in parts {
            let address =
                (value.1 == Format::Address && accessed.is_none()).then(|| self.read(value).ok());
            value_menu(ui, self.cx, value, address.flatten());
        }
    }
}

/// The type is not known, so its elements are integers of the access's size.
fn view_memory(address: u64, space: Option<MemorySpace>, bytes: u32) -> Action {
    Action::ViewMemory(ArrayRequest {
        expression: format!("{address:#x}"),
        space,
        element: Element::integer(false, bytes.into()).or(Some(Element::U32)),
        shape: "256".into(),
        ..ArrayRequest::default()
    })
}

/// The items for a register or a constant. A pair can come with the address that it holds.
pub fn value_menu(ui: &mut Ui, cx: &Cx, value: SassValue, address: Option<u64>) {
    let name = name_of(value);
    if let Some(address) = address
        && ui.button(format!("View {name} as Array")).clicked()
    {
        cx.push(view_memory(address, None, 4));
    }
    if ui.button(format!("Watch {name}")).clicked() {
        cx.push(Edit::AddWatch(value.to_string()));
    }
    if matches!(value.0, Storage::Register(_))
        && ui.button(format!("Compare {name} across Lanes")).clicked()
    {
        cx.push(match cx.past.filter(|_| value.1 == Format::Integer) {
            Some(_) => Action::ComparePast(name),
            None => Action::CompareLanes(value.to_string()),
        });
    }
}
