//! A kernel's arguments, which are known in any build.

use egui::{Align, Layout, RichText, Ui};

use crate::model::{Argument, ArrayRequest, Element, MemorySpace, Pointer, PointerTarget};
use crate::text::shorten_name;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::panel::Panel;
use crate::ui::recorded;
use crate::ui::theme::{self, palette};
use crate::ui::widgets::{self, Row};

/// An argument, or a word of one that is a struct.
pub struct ArgumentRow {
    pub name: String,
    /// The struct that it is a word of.
    pub parent: Option<String>,
    pub type_name: String,
    pub value: String,
    pub pointer: Option<Pointer>,
    pub has_words: bool,
}

impl ArgumentRow {
    /// Each argument, followed by its words.
    pub fn all(arguments: &[Argument]) -> Vec<Self> {
        let mut rows = Vec::new();
        for (ordinal, argument) in arguments.iter().enumerate() {
            let name = (argument.name.clone()).unwrap_or(format!("argument {ordinal}"));
            let value = match &argument.value {
                _ if !argument.words.is_empty() => format!("{{{} bytes}}", argument.size),
                value => value.clone().unwrap_or("not known".to_owned()),
            };
            rows.push(Self {
                name: name.clone(),
                parent: None,
                type_name: argument.type_name.clone().unwrap_or_default(),
                value,
                pointer: argument.pointer,
                has_words: !argument.words.is_empty(),
            });
            rows.extend(argument.words.iter().map(|word| Self {
                name: format!("+{}", word.offset),
                parent: Some(name.clone()),
                type_name: String::new(),
                value: word.value.clone(),
                pointer: word.pointer,
                has_words: false,
            }));
        }
        rows
    }

    /// "table", or "params+16".
    pub fn full_name(&self) -> String {
        format!(
            "{}{}",
            self.parent.as_deref().unwrap_or_default(),
            self.name
        )
    }

    /// Returns whether it was opened or closed.
    pub fn show(&self, ui: &mut Ui, cx: &Cx, is_open: bool) -> bool {
        let p = palette(ui);
        let target = self
            .pointer
            .map(|it| it.target)
            .filter(|it| *it != PointerTarget::Unknown);
        let place = self
            .pointer
            .and_then(|it| recorded::place_of(cx, it.address));
        let words = place.as_ref().map(ToString::to_string).unwrap_or_default();
        let notes = [
            self.type_name.as_str(),
            target.map_or("", PointerTarget::name),
            &words,
        ];
        let notes = String::from_iter(
            notes
                .iter()
                .filter(|it| !it.is_empty())
                .map(|it| format!(" | {it}")),
        );
        let label = format!("Argument {}: {}{notes}", self.full_name(), self.value);
        let mono = |text: &str, color| RichText::new(text).font(theme::mono_font()).color(color);
        let row = Row::new(&label)
            .depth(self.parent.is_some().into())
            .expanded(self.has_words.then_some(is_open))
            .text(mono(&self.name, p.syntax.function))
            .detail(mono(&self.value, p.strong));
        let shown = row.show_with(ui, |ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                if let Some(place) = &place {
                    recorded::badge(ui, place);
                } else if let Some(target) = target {
                    let color = if target == PointerTarget::Mapped {
                        p.dim
                    } else {
                        p.warning
                    };
                    widgets::badge(ui, target.name(), color);
                }
                ui.label(
                    RichText::new(shorten_name(&self.type_name))
                        .small()
                        .color(p.faint),
                );
            });
        });
        let response = shown.response.on_hover_text(&label);
        response.context_menu(|ui| {
            if ui.button("Copy Value").clicked() {
                ui.copy_text(self.value.clone());
            }
            if let Some(pointer) = self.pointer {
                if ui.button("View as Array").clicked() {
                    cx.push(view_memory(cx, pointer.address, &self.type_name, None));
                }
                if ui.button("Show on the Memory Map").clicked() {
                    cx.push(Action::Show(Panel::MemoryMap));
                }
            }
            if let Some(place) = &place {
                recorded::menu(ui, cx, place);
            }
        });
        shown.toggled || (response.clicked() && self.has_words)
    }
}

/// Opens global memory as what a pointer of this type points at, up to its allocation's end.
/// Without a record, `room` is how many bytes may follow.
pub fn view_memory(cx: &Cx, address: u64, pointer_type: &str, room: Option<u64>) -> Action {
    /// Where an allocation's size is not known, this is a first look.
    const MOST_ELEMENTS: u64 = 4096;
    let element = Element::of_pointer(pointer_type);
    let size = element.map_or(4, Element::size) as u64;
    let known = recorded::place_of(cx, address).and_then(|it| recorded::viewed_bytes(&it));
    let room = known.or(room.map(|room| room.min(MOST_ELEMENTS * size)));
    let count = room.map(|room| (room / size).max(1).to_string());
    Action::ViewMemory(ArrayRequest {
        expression: format!("{address:#x}"),
        space: Some(MemorySpace::Global),
        element: element.or(Some(Element::U32)),
        shape: count.unwrap_or_default(),
        ..ArrayRequest::default()
    })
}
