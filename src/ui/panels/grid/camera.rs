//! Panning and zooming. In `f64`: a grid can be two billion blocks wide.

use egui::{Pos2, Rect, Vec2, pos2};

const FLIGHT_SECONDS: f64 = 0.3;

/// A rectangle in the picture. At zoom 1, a unit is a point on the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Area {
    pub min: [f64; 2],
    pub size: [f64; 2],
}

/// `f(0)` for x and `f(1)` for y.
pub fn both<T>(f: impl FnMut(usize) -> T) -> [T; 2] {
    std::array::from_fn(f)
}

impl Area {
    pub fn max(self) -> [f64; 2] {
        both(|a| self.min[a] + self.size[a])
    }

    pub fn center(self) -> [f64; 2] {
        both(|a| self.min[a] + self.size[a] / 2.0)
    }

    pub fn union(self, other: Self) -> Self {
        let min = both(|a| self.min[a].min(other.min[a]));
        let size = both(|a| self.max()[a].max(other.max()[a]) - min[a]);
        Self { min, size }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Shot {
    /// What is at the viewport's top left corner.
    corner: [f64; 2],
    zoom: f64,
}

const WHOLE: Shot = Shot {
    corner: [0.0; 2],
    zoom: 1.0,
};

pub struct Camera {
    shot: Shot,
    /// From, to, and when it began.
    flight: Option<(Shot, Shot, Option<f64>)>,
    viewport: Rect,
}

impl Default for Camera {
    fn default() -> Self {
        Self {
            shot: WHOLE,
            flight: None,
            viewport: Rect::ZERO,
        }
    }
}

impl Camera {
    /// Call it once a frame, after the input. Returns whether it is still moving.
    pub fn settle(&mut self, viewport: Rect, picture: [f64; 2], most_zoom: f64, now: f64) -> bool {
        self.viewport = viewport;
        let limit = |shot: Shot| {
            let zoom = shot.zoom.clamp(1.0, most_zoom.max(1.0));
            let room = both(|a| (picture[a] - f64::from(viewport.size()[a]) / zoom).max(0.0));
            let corner = both(|a| shot.corner[a].clamp(0.0, room[a]));
            Shot { corner, zoom }
        };
        if let Some((from, to, began)) = &mut self.flight {
            let elapsed = (now - *began.get_or_insert(now)) / FLIGHT_SECONDS;
            self.shot = between(*from, limit(*to), 1.0 - (1.0 - elapsed.min(1.0)).powi(3));
            self.flight.take_if(|_| elapsed >= 1.0);
        }
        self.shot = limit(self.shot);
        self.flight.is_some()
    }

    pub fn zoom(&self) -> f64 {
        self.shot.zoom
    }

    pub fn visible(&self) -> Area {
        Area {
            min: self.shot.corner,
            size: both(|a| f64::from(self.viewport.size()[a]) / self.shot.zoom),
        }
    }

    /// Cut off far outside the viewport, where `f32` could not hold it.
    pub fn rect_of(&self, area: Area) -> Rect {
        let point = |at: [f64; 2]| {
            let [x, y] =
                both(|a| ((at[a] - self.shot.corner[a]) * self.shot.zoom).clamp(-1e5, 1e5));
            pos2(x as f32, y as f32) + self.viewport.min.to_vec2()
        };
        Rect::from_min_max(point(area.min), point(area.max()))
    }

    pub fn point_at(&self, screen: Pos2) -> [f64; 2] {
        let offset = screen - self.viewport.min;
        both(|a| self.shot.corner[a] + f64::from(offset[a]) / self.shot.zoom)
    }

    pub fn pan(&mut self, by: Vec2) {
        self.flight = None;
        self.shot.corner = self.point_at(self.viewport.min - by);
    }

    /// What is under `anchor` stays there.
    pub fn zoom_at(&mut self, anchor: Pos2, factor: f64, most_zoom: f64) {
        self.flight = None;
        let (fixed, offset) = (self.point_at(anchor), anchor - self.viewport.min);
        let zoom = (self.shot.zoom * factor).clamp(1.0, most_zoom.max(1.0));
        let corner = both(|a| fixed[a] - f64::from(offset[a]) / zoom);
        self.shot = Shot { corner, zoom };
    }

    pub fn fly_home(&mut self) {
        self.flight = Some((self.shot, WHOLE, None));
    }

    pub fn fly_to(&mut self, center: [f64; 2], zoom: f64) {
        let corner = both(|a| center[a] - f64::from(self.viewport.size()[a]) / zoom / 2.0);
        self.flight = Some((self.shot, Shot { corner, zoom }, None));
    }

    /// The zoom at which `area` nearly fills the viewport.
    pub fn zoom_to_fit(&self, area: Area) -> f64 {
        let [x, y] = both(|a| f64::from(self.viewport.size()[a]) / area.size[a]);
        (x.min(y) * 0.78).max(1.0)
    }
}

/// The zoom changes evenly, and one point of the screen stands still.
fn between(from: Shot, to: Shot, t: f64) -> Shot {
    let zoom = from.zoom * (to.zoom / from.zoom).powf(t);
    let left = match 1.0 / from.zoom - 1.0 / to.zoom {
        span if (span * zoom).abs() < 1e-6 => 1.0 - t,
        span => (1.0 / zoom - 1.0 / to.zoom) / span,
    };
    let corner = both(|a| to.corner[a] + (from.corner[a] - to.corner[a]) * left);
    Shot { corner, zoom }
}
