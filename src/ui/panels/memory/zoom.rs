//! Zooming and panning along one axis, in 64 bits: an axis can have 2^28 elements.

use std::ops::Range;

use egui::{Rangef, Response, Ui};

#[derive(Clone, Copy)]
pub struct Zoom {
    /// 1 shows everything.
    factor: f64,
    /// The element in the middle.
    centre: f64,
}

impl Default for Zoom {
    fn default() -> Self {
        Self {
            factor: 1.0,
            centre: 0.0,
        }
    }
}

/// Where elements lie on the screen, along one axis.
#[derive(Clone, Copy)]
pub struct Axis {
    pub screen: Rangef,
    pub count: usize,
    /// Points for each element.
    pub scale: f64,
    centre: f64,
}

impl Zoom {
    /// Follows the wheel, a drag and a double click. Unzoomed, an element takes `fit` points.
    pub fn steer(&mut self, steering: &Steering, screen: Rangef, count: usize, fit: f64) -> Axis {
        let axis = |zoom: &Self| Axis {
            screen,
            count,
            scale: fit * zoom.factor,
            centre: zoom.centre,
        };
        let under_pointer = axis(self).element_at(steering.pointer);
        self.factor = (self.factor * steering.growth).clamp(1.0, steering.limit.max(1.0));
        let scale = axis(self).scale;
        self.centre =
            under_pointer - f64::from(steering.pointer + steering.drag - screen.center()) / scale;
        let half = (f64::from(screen.span()) / scale).min(count as f64) / 2.0;
        if let Some(at) = steering.reveal.map(|it| it as f64 + 0.5)
            && (at - self.centre).abs() + 0.5 > half
        {
            self.centre = at;
        }
        self.centre = self.centre.clamp(half, count as f64 - half);
        axis(self)
    }
}

/// What the user does to one axis in this frame.
pub struct Steering {
    pointer: f32,
    drag: f32,
    growth: f64,
    /// The greatest zoom.
    limit: f64,
    reveal: Option<usize>,
}

impl Steering {
    pub fn of(ui: &Ui, picture: &Response, axis: usize, limit: f64, reveal: Option<usize>) -> Self {
        let wheel = ui.input(|it| it.zoom_delta() * (it.smooth_scroll_delta().y / 200.0).exp());
        Self {
            pointer: picture.hover_pos().unwrap_or(picture.rect.center())[axis],
            drag: picture.drag_delta()[axis],
            growth: match picture.hovered() {
                _ if picture.double_clicked() => 0.0,
                true => wheel.into(),
                false => 1.0,
            },
            limit,
            reveal,
        }
    }
}

impl Axis {
    /// Where this element begins.
    pub fn point_of(&self, element: f64) -> f32 {
        self.screen.center() + ((element - self.centre) * self.scale) as f32
    }

    pub fn points_of(&self, elements: Range<usize>) -> Rangef {
        Rangef::new(
            self.point_of(elements.start as f64),
            self.point_of(elements.end as f64),
        )
    }

    fn element_at(&self, point: f32) -> f64 {
        self.centre + f64::from(point - self.screen.center()) / self.scale
    }

    pub fn index_at(&self, point: f32) -> Option<usize> {
        let element = self.element_at(point);
        (0.0..self.count as f64)
            .contains(&element)
            .then_some(element as usize)
    }

    /// How many elements share a cell, so that a cell takes a point or more.
    pub fn step(&self) -> usize {
        const MOST_CELLS: f32 = 800.0;
        let smallest = f64::from(self.screen.span() / MOST_CELLS).max(1.0);
        ((smallest / self.scale).ceil() as usize).max(1)
    }

    /// In whole cells, so that panning does not regroup them.
    pub fn in_sight(&self) -> Range<usize> {
        let (start, end) = (
            self.element_at(self.screen.min),
            self.element_at(self.screen.max),
        );
        let end = (end.ceil() as usize).next_multiple_of(self.step());
        start as usize / self.step() * self.step()..end.min(self.count)
    }

    /// Round indices in sight, at least `apart` points from each other.
    /// They are multiples of `unit`, where that is not too far.
    pub fn ticks(&self, apart: f64, unit: usize) -> impl Iterator<Item = (usize, f32)> {
        let least = (apart / self.scale).ceil() as usize;
        let unit = if unit <= 2 * least { unit } else { 1 };
        let every = least.div_ceil(unit).next_power_of_two() * unit;
        let sight = self.in_sight();
        let indices = (sight.start.next_multiple_of(every)..sight.end).step_by(every);
        let ticks = indices.map(|index| (index, self.point_of(index as f64 + 0.5)));
        ticks.filter(|(_, point)| self.screen.contains(*point))
    }
}
