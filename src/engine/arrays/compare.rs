//! References to hold an array against, and the comparison with one.

use std::collections::VecDeque;
use std::io::BufReader;
use std::sync::Arc;

use super::computed::{ByIdentity, Computed};
use crate::engine::{Session, SessionId};
use crate::host::{Job, Wake, background, expand_home};
use crate::model::{ArrayComparison, ArrayData, Tolerance, read_npy};

const MOST_READINGS: usize = 64;
/// The latest two are kept whatever their size.
const MOST_BYTES: usize = 256 << 20;

/// The error is a whole message.
pub fn load_npy(wake: &Wake, typed: &str) -> Job<Result<Arc<ArrayData>, String>> {
    let path = expand_home(typed);
    background(wake.clone(), move || {
        let file = match path.metadata() {
            // Opening a pipe would wait for good.
            Ok(found) if !found.is_file() => Err(std::io::Error::other("it is not a plain file")),
            _ => std::fs::File::open(&path),
        };
        let file = file.map_err(|error| format!("Cannot open {}: {error}.", path.display()))?;
        let data = read_npy(BufReader::new(file));
        data.map(Arc::new)
            .map_err(|cause| format!("{}: {cause}", path.display()))
    })
}

#[derive(Clone)]
pub struct Reading {
    /// "out at tiled.cu:33, stop 2"
    pub name: String,
    pub expression: String,
    pub stop: (SessionId, u64),
    pub data: Arc<ArrayData>,
}

/// The arrays that were shown at the last stops, the latest first. They outlive their sessions,
/// so that a run can be compared with the one before it.
#[derive(Default)]
pub struct Readings {
    all: VecDeque<Reading>,
    /// Of those at which an array was shown.
    stops: usize,
}

impl Readings {
    pub fn all(&self) -> impl Iterator<Item = &Reading> {
        self.all.iter()
    }

    /// `data` must be of the session's present stop. A stop keeps the last reading of each expression.
    pub fn keep(&mut self, session: &Session, expression: &str, data: &Arc<ArrayData>) {
        let (Some(epoch), Some(view)) = (session.epoch(), session.view()) else {
            return;
        };
        let (stop, latest) = ((session.id, epoch), self.all.front());
        if latest.is_some_and(|it| Arc::ptr_eq(&it.data, data)) {
            return;
        }
        self.stops += usize::from(latest.is_none_or(|it| it.stop != stop));
        self.all
            .retain(|it| it.stop != stop || it.expression != expression);
        let place = view
            .line()
            .map(|it| format!(" at {it}"))
            .unwrap_or_default();
        self.all.push_front(Reading {
            name: format!("{expression}{place}, stop {}", self.stops),
            expression: expression.to_owned(),
            stop,
            data: data.clone(),
        });
        let mut bytes = 0;
        let fitting = self.all.iter().take_while(|it| {
            bytes += it.data.memory.len();
            bytes <= MOST_BYTES
        });
        let count = fitting.count().clamp(2, MOST_READINGS);
        self.all.truncate(count);
    }
}

type Compared = Result<Arc<ArrayComparison>, String>;

pub struct Comparer(Computed<([ByIdentity<ArrayData>; 2], Tolerance), Compared>);

impl Comparer {
    pub fn new(wake: &Wake) -> Self {
        Self(Computed::new(wake))
    }

    /// `None` until it is ready.
    pub fn compare(
        &mut self,
        actual: &Arc<ArrayData>,
        reference: &Arc<ArrayData>,
        tolerance: Tolerance,
    ) -> Option<Compared> {
        let key = (
            [actual, reference].map(|it| ByIdentity(it.clone())),
            tolerance,
        );
        let found = self.0.get(
            key,
            actual.layout().count(),
            |([actual, reference], tolerance)| {
                ArrayComparison::of(actual.0, reference.0, tolerance).map(Arc::new)
            },
        )?;
        found.is_current.then_some(found.value)
    }
}
