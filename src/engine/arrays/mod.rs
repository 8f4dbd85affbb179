//! An array of a session, and what is computed from it away from the window's thread.

mod arguments;
mod compare;
mod computed;
mod export;
mod from_dump;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

pub use arguments::with_arguments;
pub use compare::{Comparer, Reading, Readings, load_npy};
pub use export::{ExportError, export};

use self::computed::{ByIdentity, Computed};
use self::from_dump::ByAddress;
use super::sass_value::SassValue;
use super::{Fetched, Session, Wake};
use crate::model::{
    ArrayChanges, ArrayData, ArrayHistogram, ArrayPicture, ArrayRequest, ArraySpan, ArrayWindow,
    LocatedArray,
};
use crate::source::gdb::Scope;
use crate::source::gdb::arrays::{LocateArray, ReadArray, ReadProgress};

/// Each can be hundreds of megabytes, so a session keeps only the last few.
const ARRAYS_KEPT: usize = 3;

/// What there is to show for a request, now.
#[derive(Default)]
pub struct ArrayState {
    pub located: Option<Rc<LocatedArray>>,
    pub data: Option<Arc<ArrayData>>,
    /// The data is of an earlier stop or another thread: show it dimmed.
    pub is_stale: bool,
    pub changes: Option<Arc<ArrayChanges>>,
    pub error: Option<String>,
    /// From 0 to 1, while memory is being read.
    pub progress: Option<f32>,
}

type PictureKey = (
    ByIdentity<ArrayData>,
    Option<ByIdentity<ArrayChanges>>,
    ArrayWindow,
);

pub struct ArrayReader {
    progress: ReadProgress,
    /// The newest first. Readers of one session share its cache, and so this.
    spans: Rc<RefCell<VecDeque<ArraySpan>>>,
    span: Option<ArraySpan>,
    /// What was last shown, by the request as the user typed it.
    shown: Option<(ArrayRequest, Rc<LocatedArray>, Arc<ArrayData>)>,
    changes: Computed<[ByIdentity<ArrayData>; 2], Option<Arc<ArrayChanges>>>,
    histogram: Computed<ByIdentity<ArrayData>, Option<Arc<ArrayHistogram>>>,
    picture: Computed<PictureKey, Arc<ArrayPicture>>,
}

impl ArrayReader {
    pub fn new(wake: &Wake) -> Self {
        Self {
            progress: ReadProgress::default(),
            spans: Rc::default(),
            span: None,
            shown: None,
            changes: Computed::new(wake),
            histogram: Computed::new(wake),
            picture: Computed::new(wake),
        }
    }

    /// For a second array that is read at the same time.
    pub fn beside(&self, wake: &Wake) -> Self {
        Self {
            spans: self.spans.clone(),
            ..Self::new(wake)
        }
    }

    /// Call it every frame: a read that is no longer asked for is cancelled.
    pub fn read(&mut self, session: &Session, request: &ArrayRequest) -> ArrayState {
        // The debugger has no name for a pair of registers or a constant.
        let Some(value) = SassValue::parse(&request.expression) else {
            return self.read_expression(session, request);
        };
        let fetched = session.bits_of(value);
        let Some(address) = fetched.fresh() else {
            let error = fetched.fresh_error().map(str::to_owned);
            return ArrayState {
                error,
                ..ArrayState::default()
            };
        };
        let expression = format!("{:#x}", address.bits);
        let mut state = self.read_expression(
            session,
            &ArrayRequest {
                expression,
                ..request.clone()
            },
        );
        if let Some(located) = state.located.as_mut().filter(|_| address.may_be_stale) {
            Rc::make_mut(located).may_be_stale = true;
        }
        state
    }

    /// While the same request is read for another stop or thread, the last reading stands in.
    pub fn or_last(&mut self, typed: &ArrayRequest, state: ArrayState) -> ArrayState {
        self.shown
            .take_if(|it| it.0 != *typed || state.error.is_some());
        match (&state.located, &state.data, &self.shown) {
            (Some(located), Some(data), _) => {
                self.shown = Some((typed.clone(), located.clone(), data.clone()));
                state
            }
            (_, _, Some((_, located, data))) => ArrayState {
                located: Some(located.clone()),
                data: Some(data.clone()),
                is_stale: true,
                ..state
            },
            _ => state,
        }
    }

    /// Where an array lies, without its contents.
    pub fn locate(&self, session: &Session, request: &ArrayRequest) -> Fetched<LocatedArray> {
        let query = LocateArray(request.clone());
        match ByAddress::of(request) {
            Some(request) => session.read(query, |gpu, view| request.locate(gpu, view.focus)),
            None => session.fetch(query),
        }
    }

    fn read_expression(&mut self, session: &Session, request: &ArrayRequest) -> ArrayState {
        let located = self.locate(session, request);
        let Some(span) = located.value.as_ref().map(|it| it.span.clone()) else {
            return ArrayState {
                error: located.error,
                ..ArrayState::default()
            };
        };
        self.keep(session, &span);
        let length = span.layout.byte_length();
        let query = ReadArray(span.clone(), self.progress.clone());
        let read = match session.dump() {
            Some(_) => session.compute_if(!located.is_stale, query, Scope::Stop, |gpu, _| {
                from_dump::read(gpu, span)
            }),
            None => session.fetch_if(!located.is_stale, query),
        };
        let is_reading = read.is_stale && !located.is_stale;
        let mut state = ArrayState {
            located: located.value,
            data: read.value.as_deref().cloned(),
            is_stale: located.is_stale || read.is_stale,
            changes: None,
            error: read.fresh_error().map(str::to_owned),
            progress: is_reading.then(|| self.progress.bytes() as f32 / length.max(1) as f32),
        };
        if !is_reading {
            self.progress = ReadProgress::default();
        }
        if let Some((before, now)) = read.previous.zip(read.value) {
            let key = [ByIdentity((*before).clone()), ByIdentity((*now).clone())];
            let found = self
                .changes
                .get(key, now.layout().count(), |[before, now]| {
                    ArrayChanges::between(before.0, now.0).map(Arc::new)
                });
            state.changes = found.filter(|it| it.is_current).and_then(|it| it.value);
        }
        state
    }

    fn keep(&mut self, session: &Session, span: &ArraySpan) {
        let mut spans = self.spans.borrow_mut();
        if self.span.replace(span.clone()).as_ref() != Some(span) || !spans.contains(span) {
            spans.retain(|it| it != span);
            spans.push_front(span.clone());
            spans.truncate(ARRAYS_KEPT);
            (session.cache).retain::<ReadArray, Arc<ArrayData>>(|query| spans.contains(&query.0));
        }
    }

    /// `None` until it is ready, and if no element is finite.
    pub fn histogram(&mut self, data: &Arc<ArrayData>) -> Option<Arc<ArrayHistogram>> {
        let (key, count) = (ByIdentity(data.clone()), data.layout().count());
        let found =
            (self.histogram).get(key, count, |it| ArrayHistogram::of(&it.0).map(Arc::new))?;
        found.value.filter(|_| found.is_current)
    }

    /// Until the picture of `window` is ready, this gives the last one of the same data.
    pub fn picture(
        &mut self,
        data: &Arc<ArrayData>,
        changes: Option<&Arc<ArrayChanges>>,
        window: ArrayWindow,
    ) -> Option<Arc<ArrayPicture>> {
        let (width, count) = (window.width, window.rows.len() * window.columns.len());
        let key = (
            ByIdentity(data.clone()),
            changes.cloned().map(ByIdentity),
            window,
        );
        let found = self.picture.get(key, count, |(data, changes, window)| {
            let changes = changes.as_ref().map(|it| &*it.0);
            Arc::new(ArrayPicture::of(&data.0, changes, window))
        })?;
        let (of, _, window) = found.key;
        (Arc::ptr_eq(&of.0, data) && window.width == width).then_some(found.value)
    }
}
