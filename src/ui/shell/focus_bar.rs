//! The focused GPU thread, as fields to type in: by grid coordinates or by hardware.

use egui::{ComboBox, Ui, vec2};

use crate::engine::{Kind, Session, SessionAction};
use crate::model::{Dim3, Focus, FocusTarget, GpuThread, Kernel, Slot, View};
use crate::text::shorten_name;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, CONTROL_HEIGHT, GAP_LARGE};
use crate::ui::widgets::{self, Icon, Severity};

#[derive(Default)]
pub struct FocusBar {
    by_hardware: bool,
    texts: Vec<String>,
    /// The texts follow the focus until the user types.
    is_editing: bool,
    wants_keyboard: bool,
    width: f32,
}

impl FocusBar {
    pub fn take_keyboard(&mut self) {
        self.wants_keyboard = true;
    }

    /// Whether the rest of this line has room for it, as it was last drawn.
    pub fn fits(&self, ui: &Ui) -> bool {
        self.width == 0.0 || self.width + GAP_LARGE <= ui.available_width()
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &Cx, follows_buttons: bool) {
        let last_width = std::mem::take(&mut self.width);
        let Some((session, view)) = cx.session().and_then(|it| Some((it, it.last_view()?))) else {
            return;
        };
        let kernels = session.kernels().value.unwrap_or_default();
        let focused = view.focus.gpu().map(|thread| thread.kernel);
        let Some(kernel) = focused.or(kernels.first().map(|kernel| kernel.id)) else {
            self.wants_keyboard = false;
            return;
        };
        if follows_buttons {
            ui.separator();
        }
        let left = ui.cursor().left();
        kernel_choice(ui, &kernels, focused, cx);
        let fields = self.fields(view);
        if !self.is_editing || self.texts.len() != fields.len() {
            self.texts = fields.iter().map(|(_, text, _)| text.clone()).collect();
        }
        let (mut has_keyboard, mut is_submitted) = (false, false);
        for ((label, _, width), text) in fields.iter().zip(&mut self.texts) {
            ui.colored_label(theme::palette(ui).dim, *label);
            let name = format!("Focus {label}");
            let field = |ui: &mut Ui| widgets::code_field(ui, &name, text, "");
            let field = ui.allocate_ui(vec2(*width, CONTROL_HEIGHT), field).inner;
            if std::mem::take(&mut self.wants_keyboard) {
                widgets::focus::select_all(ui, field.id);
            }
            has_keyboard |= field.has_focus() || field.lost_focus();
            is_submitted |= widgets::submitted(&field);
        }
        self.is_editing = has_keyboard && !is_submitted;
        if is_submitted {
            cx.push(match self.target(kernel) {
                Ok(target) => SessionAction::Focus(target).into(),
                Err(problem) => Action::Notify(Severity::Warning, problem),
            });
        }
        let last = widgets::icon_toggle(
            ui,
            Icon::Cpu,
            "Focus by device, SM, warp and lane",
            &mut self.by_hardware,
        );
        self.width = last.rect.right() - left;
        if (self.width - last_width).abs() > 1.0 {
            ui.request_repaint();
        }
    }

    /// Each field's label, present text and width.
    fn fields(&self, view: &View) -> Vec<(&'static str, String, f32)> {
        if self.by_hardware {
            let slot = view.slot.map(|it| [it.device, it.sm, it.warp, it.lane]);
            let labels = ["device", "SM", "warp", "lane"].into_iter().enumerate();
            let text = |index: usize| slot.map(|slot| slot[index].to_string()).unwrap_or_default();
            return labels
                .map(|(index, label)| (label, text(index), 44.0))
                .collect();
        }
        let text = |part: fn(GpuThread) -> Dim3| {
            let position = view.focus.gpu().map(part);
            position
                .map(|it| format!("{},{},{}", it.x, it.y, it.z))
                .unwrap_or_default()
        };
        vec![
            ("block", text(|it| it.block), 100.0),
            ("thread", text(|it| it.thread), 84.0),
        ]
    }

    /// An empty field means 0.
    fn target(&self, kernel: u64) -> Result<FocusTarget, String> {
        let texts = self.texts.iter().map(|text| {
            if text.trim().is_empty() {
                "0"
            } else {
                text.trim()
            }
        });
        if self.by_hardware {
            let number = |text: &str| {
                text.parse()
                    .map_err(|_| format!("\"{text}\" is not a number."))
            };
            let numbers: Vec<u32> = texts.map(number).collect::<Result<_, _>>()?;
            return Ok(FocusTarget::Slot(Slot {
                device: numbers[0],
                sm: numbers[1],
                warp: numbers[2],
                lane: numbers[3],
            }));
        }
        let positions: Result<Vec<Dim3>, _> = texts.map(str::parse).collect();
        let positions = positions.map_err(|error| format!("{error}."))?;
        Ok(FocusTarget::Thread(Focus::Gpu(GpuThread {
            kernel,
            block: positions[0],
            thread: positions[1],
        })))
    }
}

fn kernel_choice(ui: &mut Ui, kernels: &[Kernel], focused: Option<u64>, cx: &Cx) {
    let current = kernels.iter().find(|kernel| Some(kernel.id) == focused);
    let text = match (current, focused) {
        (Some(kernel), _) => shorten_name(&kernel.name),
        (None, Some(id)) => format!("kernel {id}"),
        (None, None) if cx.session().and_then(Session::kind) == Some(Kind::Dump) => {
            "No thread".to_owned()
        }
        (None, None) => "Host".to_owned(),
    };
    let combo = ComboBox::from_id_salt("kernel").width(130.0).truncate();
    let shown = ui.allocate_ui(vec2(150.0, CONTROL_HEIGHT), |ui| {
        combo.selected_text(text).show_ui(ui, |ui| {
            for kernel in kernels {
                let text = format!("{}  {}", kernel.id, shorten_name(&kernel.name));
                if ui
                    .selectable_label(Some(kernel.id) == focused, text)
                    .clicked()
                {
                    cx.push(SessionAction::Focus(FocusTarget::Kernel(kernel.id)));
                }
            }
        })
    });
    let info = || egui::WidgetInfo::labeled(egui::Role::ComboBox, true, "Focus kernel");
    shown.inner.response.widget_info(info);
}
