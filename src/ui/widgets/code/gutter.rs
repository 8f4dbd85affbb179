//! The margin: breakpoints, line numbers, and where the program stands.

use egui::{
    Align2, Color32, CursorIcon, Id, Painter, Pos2, Rect, Response, Role, Sense, Shape, Stroke, Ui,
    WidgetInfo, pos2, vec2,
};

use crate::model::{Binding, Breakpoint};
use crate::ui::theme::{self, palette};
use crate::ui::widgets::Severity;

const MARKER_WIDTH: f32 = 22.0;
const ARROW_WIDTH: f32 = 20.0;

/// What the debugger has to show on one line.
#[derive(Default)]
pub struct LineMarks {
    pub breakpoint: Option<Marker>,
    pub arrow: Option<Arrow>,
    /// After the code.
    pub values: Vec<InlineValue>,
    /// What the line loaded and stored, by a retrace.
    pub recomputed: Vec<String>,
    pub problem: Option<(Severity, String)>,
    /// At the right edge, such as "128 threads".
    pub note: Option<String>,
    /// Some of the threads that the note counts have faulted.
    pub has_fault: bool,
}

pub struct InlineValue {
    pub name: String,
    pub value: String,
    pub is_changed: bool,
    /// It is being read again.
    pub is_stale: bool,
}

/// How a breakpoint is drawn. The shape tells its kind and the fill its state, so that no two
/// differ by colour alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marker {
    pub shape: MarkerShape,
    pub state: MarkerState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkerShape {
    Plain,
    /// With a condition or a hit count.
    Conditional,
    Log,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkerState {
    /// No program runs.
    Set,
    Bound,
    Pending,
    Disabled,
    Refused,
}

impl Marker {
    /// `binding` is `None` without a live session.
    pub fn of(breakpoint: &Breakpoint, binding: Option<&Binding>) -> Self {
        let is_conditional = breakpoint.condition.is_some() || breakpoint.from_hit.is_some();
        let shape = match (&breakpoint.log_message, is_conditional) {
            (Some(_), _) => MarkerShape::Log,
            (None, true) => MarkerShape::Conditional,
            (None, false) => MarkerShape::Plain,
        };
        let state = match binding {
            _ if !breakpoint.enabled => MarkerState::Disabled,
            None => MarkerState::Set,
            Some(Binding::Bound { .. }) => MarkerState::Bound,
            Some(Binding::Pending) => MarkerState::Pending,
            Some(Binding::Refused(_)) => MarkerState::Refused,
        };
        Self { shape, state }
    }

    fn words(self) -> String {
        let state = match self.state {
            MarkerState::Set => "",
            MarkerState::Bound => "bound ",
            MarkerState::Pending => "pending ",
            MarkerState::Disabled => "disabled ",
            MarkerState::Refused => "refused ",
        };
        let shape = match self.shape {
            MarkerShape::Plain => "breakpoint",
            MarkerShape::Conditional => "conditional breakpoint",
            MarkerShape::Log => "log point",
        };
        format!("{state}{shape}")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrow {
    Current,
    /// Where a step that is under way began.
    Stepping,
    /// A selected frame that is not the innermost.
    Caller,
    Fault,
    /// The step that History shows.
    Past,
}

pub(super) fn width(line_count: usize, column: f32) -> f32 {
    let digits = (line_count.ilog10() + 1).max(2);
    (MARKER_WIDTH + digits as f32 * column + ARROW_WIDTH).round()
}

/// A line's accessible value says what is drawn, such as "pending breakpoint, current line".
pub(super) fn show(
    ui: &Ui,
    id: Id,
    rect: Rect,
    number: u32,
    is_cursor: bool,
    marks: &LineMarks,
) -> Response {
    let (p, painter) = (palette(ui), ui.painter());
    let response = ui.interact(rect, id.with(("gutter", number)), Sense::CLICK);
    response.widget_info(|| {
        let arrow = marks.arrow.map(|arrow| match arrow {
            Arrow::Current => "current line".to_owned(),
            Arrow::Stepping => "stepping".to_owned(),
            Arrow::Caller => "calling line".to_owned(),
            Arrow::Past => "recomputed step".to_owned(),
            Arrow::Fault => "faulting line".to_owned(),
        });
        let words: Vec<_> = marks
            .breakpoint
            .map(Marker::words)
            .into_iter()
            .chain(arrow)
            .collect();
        WidgetInfo {
            current_text_value: Some(words.join(", ")),
            ..WidgetInfo::labeled(Role::Button, true, format!("Line {number}"))
        }
    });

    let center = rect.left_center() + vec2(MARKER_WIDTH / 2.0 + 1.0, 0.0);
    match marks.breakpoint {
        Some(marker) => paint_marker(painter, center, marker),
        None if response.hovered() => {
            painter.circle_filled(center, 5.0, p.breakpoint.gamma_multiply(0.35));
        }
        None => {}
    }
    let color = match &marks.problem {
        Some((severity, _)) => severity.color(p),
        None if is_cursor || marks.arrow.is_some() => p.text,
        None => p.faint,
    };
    let right = pos2(rect.right() - ARROW_WIDTH, center.y);
    painter.text(
        right,
        Align2::RIGHT_CENTER,
        number,
        theme::mono_font(),
        color,
    );
    if let Some(arrow) = marks.arrow {
        let (fill, edge) = match arrow {
            Arrow::Current => (p.current, p.current),
            Arrow::Stepping => (Color32::TRANSPARENT, p.current),
            Arrow::Caller => (Color32::TRANSPARENT, p.accent),
            Arrow::Past => (p.recomputed, p.recomputed),
            Arrow::Fault => (p.error, p.error),
        };
        let corners = [(6.0, -4.0), (13.0, 0.0), (6.0, 4.0)].map(|(x, y)| right + vec2(x, y));
        painter.add(Shape::convex_polygon(
            corners.into(),
            fill,
            Stroke::new(1.2, edge),
        ));
    }
    response.on_hover_cursor(CursorIcon::PointingHand)
}

/// About 11 points across.
pub fn paint_marker(painter: &Painter, center: Pos2, marker: Marker) {
    let p = palette(painter.ctx());
    let (color, is_filled) = match marker.state {
        MarkerState::Set | MarkerState::Bound => (p.breakpoint, true),
        MarkerState::Pending => (p.breakpoint, false),
        MarkerState::Disabled => (p.faint.gamma_multiply(0.8), true),
        MarkerState::Refused => (p.warning, false),
    };
    let (fill, stroke, inset) = match is_filled {
        true => (color, Stroke::NONE, 0.0),
        false => (Color32::TRANSPARENT, Stroke::new(1.5, color), 1.2),
    };
    if marker.shape == MarkerShape::Log {
        let r = 6.2 - inset;
        let corners = [(0.0, -r), (r, 0.0), (0.0, r), (-r, 0.0)].map(|(x, y)| center + vec2(x, y));
        painter.add(Shape::convex_polygon(corners.into(), fill, stroke));
    } else {
        painter.circle(center, 5.5 - inset, fill, stroke);
    }
    if marker.state == MarkerState::Refused {
        painter.line_segment([center + vec2(-5.0, 5.0), center + vec2(5.0, -5.0)], stroke);
    } else if marker.shape == MarkerShape::Conditional {
        let bars = Stroke::new(1.0, if is_filled { p.panel } else { color });
        for y in [-1.3, 1.3] {
            painter.hline(center.x - 2.6..=center.x + 2.6, center.y + y, bars);
        }
    }
}
