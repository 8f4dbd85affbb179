//! "Stop here in block (3,9) thread (5,7)": asks for the line and the thread, and runs there.

use egui::{Grid, Ui};

use crate::engine::{Session, SessionAction};
use crate::model::{Dim3, GpuThread, Kernel, Motion, Pin, SourceLine};
use crate::ui::feature::Cx;
use crate::ui::theme::{GAP, GAP_LARGE, palette};
use crate::ui::widgets::{self, confirm_or_cancel, dialog_buttons};

#[derive(Default)]
pub struct RunTo(Option<Form>);

struct Form {
    place: SourceLine,
    /// The line, the block and the thread, as typed.
    texts: [String; 3],
    /// The field that is still to get the keyboard.
    first_field: Option<usize>,
}

const LABELS: [&str; 3] = ["Line", "Block", "Thread"];

impl RunTo {
    pub fn margin_item(
        &mut self,
        ui: &mut Ui,
        cx: &Cx,
        line: &SourceLine,
        focus: Option<GpuThread>,
    ) {
        let is_possible = |it: &Session| it.can_resume() && it.info().is_some_and(|it| it.sees_gpu);
        if cx.session().is_some_and(is_possible) && ui.button("Run to a Thread Here…").clicked() {
            let (block, thread) = focus.map(|it| (it.block, it.thread)).unwrap_or_default();
            self.open(line, Pin { block, thread }, 1);
        }
    }

    /// For a block or a lane of the picture. `line` is where the focus stands.
    pub fn grid_items(&mut self, ui: &mut Ui, cx: &Cx, line: &SourceLine, pin: Pin) {
        let Pin { block, thread } = pin;
        if ui
            .button(format!("Run to {line} in Block {block} Thread {thread}"))
            .clicked()
        {
            cx.push(SessionAction::Resume(Motion::RunTo(
                line.clone(),
                Some(pin),
            )));
        }
        if ui.button("Run to Another Line in This Thread…").clicked() {
            self.open(line, pin, 0);
        }
    }

    fn open(&mut self, line: &SourceLine, pin: Pin, first_field: usize) {
        let text = |it: Dim3| format!("{},{},{}", it.x, it.y, it.z);
        self.0 = Some(Form {
            place: line.clone(),
            texts: [line.line.to_string(), text(pin.block), text(pin.thread)],
            first_field: Some(first_field),
        });
    }

    pub fn dialog(&mut self, ctx: &egui::Context, cx: &Cx) {
        let session = cx.session().filter(|session| session.can_resume());
        let (Some(form), Some(session)) = (&mut self.0, session) else {
            return self.0 = None;
        };
        let kernels = session.kernels();
        let focus = session.view().and_then(|view| view.focus.gpu());
        let mut kernels = kernels.fresh().into_iter().flatten();
        let kernel = kernels.find(|kernel| focus.is_some_and(|it| it.kernel == kernel.id));
        let show = |ui: &mut Ui| form.show(ui, kernel);
        let (motion, is_dismissed) = widgets::dialog(ctx, "Run to a Thread", 380.0, show);
        if is_dismissed || motion.is_some() {
            self.0 = None;
        }
        if let Some(motion) = motion {
            cx.push(SessionAction::Resume(motion));
        }
    }
}

impl Form {
    fn show(&mut self, ui: &mut Ui, kernel: Option<&Kernel>) -> Option<Motion> {
        let file = self.place.file.file_name().unwrap_or_default().display();
        ui.weak(format!(
            "Stops in {file} when this one thread gets there. Its block need not have started."
        ));
        let mut is_submitted = false;
        let fields = Grid::new("run to").num_columns(2).spacing([GAP_LARGE, GAP]);
        fields.show(ui, |ui| {
            for (index, (label, text)) in LABELS.iter().zip(&mut self.texts).enumerate() {
                ui.label(*label);
                let name = format!("{label} to run to");
                let field = widgets::code_field(ui, &name, text, "");
                if !ui.is_sizing_pass() && self.first_field.take_if(|it| *it == index).is_some() {
                    field.request_focus();
                }
                is_submitted |= widgets::submitted(&field);
                ui.end_row();
            }
        });
        let target = self.read();
        match (&target, kernel) {
            (Err(problem), _) => _ = ui.colored_label(palette(ui).error, problem),
            // Not an error: the line may be another kernel's, or a later launch may be larger.
            (Ok((_, pin)), Some(it))
                if !pin.block.is_inside(it.grid) || !pin.thread.is_inside(it.block) =>
            {
                let text = format!(
                    "This launch has no such thread: it has {} blocks of {}.",
                    it.grid, it.block
                );
                ui.colored_label(palette(ui).warning, text);
            }
            _ => {}
        }
        is_submitted |= dialog_buttons(ui, |ui| confirm_or_cancel(ui, "Run There", target.is_ok()));
        let (line, pin) = target.ok().filter(|_| is_submitted)?;
        Some(Motion::RunTo(line, Some(pin)))
    }

    fn read(&self) -> Result<(SourceLine, Pin), String> {
        let [line, block, thread] = &self.texts;
        let number = line.trim().parse().ok().filter(|&number| number > 0);
        let line = SourceLine {
            file: self.place.file.clone(),
            line: number.ok_or(format!("\"{line}\" is not a line number."))?,
        };
        let position = |text: &str| text.parse::<Dim3>().map_err(|error| error.to_string());
        let (block, thread) = (position(block)?, position(thread)?);
        Ok((line, Pin { block, thread }))
    }
}
