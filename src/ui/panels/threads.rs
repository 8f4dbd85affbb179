//! The panels that show many GPU threads at once: Grid, Where is everyone, and Lanes.

use std::collections::{HashMap, VecDeque};

use egui::Ui;

use super::grid::GridPanel;
use super::lanes::LanesPanel;
use super::lanes::past::PastLanes;
use super::where_is_everyone as everyone;
use crate::engine::grid::GridReader;
use crate::engine::{Session, SessionId, Sessions};
use crate::model::Stride;
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::dialogs::run_to_thread::RunTo;
use crate::ui::feature::{Cx, Feature, LineNote, Slot, World};
use crate::ui::panel::Panel;
use crate::ui::threads::{StoppedGpu, controls, focus_on};
use crate::ui::widgets::Icon;

#[derive(Default)]
pub struct ThreadPanels {
    grids: HashMap<SessionId, GridReader>,
    picture: GridPanel,
    lanes: LanesPanel,
    /// Shown in place of the lanes at the stop.
    past_lanes: Option<PastLanes>,
    stop: Option<(SessionId, u64)>,
    run_to: RunTo,
    /// Keys for the next lane, warp or block, which wait for the grid.
    strides: VecDeque<(Stride, bool)>,
}

fn gpu<'a>(
    grids: &'a mut HashMap<SessionId, GridReader>,
    sessions: &'a Sessions,
) -> Option<StoppedGpu<'a>> {
    let session = sessions.active()?;
    let view = session.last_view()?;
    let grid = grids.entry(session.id).or_default();
    grid.advance(session);
    grid.refine(session);
    Some(StoppedGpu {
        session,
        view,
        grid,
    })
}

impl Feature for ThreadPanels {
    fn update(&mut self, world: &mut World) {
        let is_live = |id: SessionId| world.sessions().get(id).is_some_and(Session::is_live);
        self.grids.retain(|&id, _| is_live(id));
        let stop = world
            .sessions()
            .active()
            .and_then(|it| Some((it.id, it.epoch()?)));
        if std::mem::replace(&mut self.stop, stop) != stop {
            self.past_lanes = None;
        }
        if self.strides.is_empty() {
            return;
        }
        let gpu = gpu(&mut self.grids, world.sessions());
        match gpu.filter(|it| it.session.view().is_some() && it.grid.error().is_none()) {
            Some(StoppedGpu { view, grid, .. }) if grid.is_fresh() => {
                let walk = |from, (stride, forward)| grid.state().neighbour(from?, stride, forward);
                if let Some(thread) = self.strides.drain(..).fold(view.focus.gpu(), walk) {
                    world.actions.push(focus_on(thread));
                }
            }
            Some(_) => {}
            None => self.strides.clear(),
        }
    }

    fn act(&mut self, action: &Action, world: &mut World) {
        let stride = match action {
            Action::Command(Command::NextLane) => (Stride::Lane, true),
            Action::Command(Command::PreviousLane) => (Stride::Lane, false),
            Action::Command(Command::NextWarp) => (Stride::Warp, true),
            Action::Command(Command::PreviousWarp) => (Stride::Warp, false),
            Action::Command(Command::NextBlock) => (Stride::Block, true),
            Action::Command(Command::PreviousBlock) => (Stride::Block, false),
            Action::ComparePast(register) => {
                self.past_lanes = world
                    .past
                    .as_ref()
                    .map(|past| PastLanes::new(past, register));
                return world.actions.push(Action::Show(Panel::Lanes));
            }
            Action::CompareLanes(expression) => {
                self.past_lanes = None;
                self.lanes.add(expression);
                return world.actions.push(Action::Show(Panel::Lanes));
            }
            Action::Command(Command::HistoryLeave) => return self.past_lanes = None,
            _ => return,
        };
        self.strides.push_back(stride);
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        if panel == Panel::Lanes && self.past_lanes.is_some() {
            return drop(self.past_lanes.take_if(|lanes| lanes.show(ui, cx)));
        }
        let (icon, what) = match panel {
            Panel::Grid => (Icon::Grid3x3, "its blocks, warps and lanes show here"),
            Panel::Everyone => (Icon::Users, "its threads are counted here by source line"),
            Panel::Lanes => (
                Icon::Table2,
                "expressions show here for a whole warp or block",
            ),
            _ => return,
        };
        let gpu = gpu(&mut self.grids, cx.sessions);
        let is_empty = controls::explains_absence(ui, icon, what, gpu.map(|it| it.grid));
        match (gpu.filter(|_| !is_empty), panel) {
            (None, _) => {}
            (Some(gpu), Panel::Grid) => self.picture.show(ui, cx, gpu, &mut self.run_to),
            (Some(gpu), Panel::Everyone) => everyone::show(ui, cx, gpu),
            (Some(gpu), _) => self.lanes.show(ui, cx, gpu),
        }
    }

    fn slot(&mut self, slot: &Slot, ui: &mut Ui, cx: &Cx) {
        let thread = cx.session().and_then(|session| session.view()?.focus.gpu());
        match slot {
            Slot::LineMenu(line) => self.run_to.margin_item(ui, cx, line, thread),
            Slot::VariableMenu(variable) if thread.is_some() => {
                if let Some(expression) = variable.expression()
                    && ui.button("Compare across Lanes").clicked()
                {
                    cx.push(Action::CompareLanes(expression.to_owned()));
                }
            }
            _ => {}
        }
    }

    fn dialogs(&mut self, ctx: &egui::Context, cx: &Cx) {
        self.run_to.dialog(ctx, cx);
    }

    fn annotate(&mut self, notes: &mut Vec<LineNote>, cx: &Cx) {
        if let Some(gpu) = gpu(&mut self.grids, cx.sessions).filter(|it| it.grid.is_fresh()) {
            notes.extend(everyone::margin_notes(gpu));
        }
    }
}
