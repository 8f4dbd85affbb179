//! An array's contents at one stop. Every way in skips what could not be read.

mod summary;

use std::ops::Range;

pub use self::summary::ArrayHistogram;
use self::summary::ArraySummary;
use super::{ArrayLayout, ArraySpan};

/// How many elements are decoded at a time.
pub(super) const CHUNK: usize = 2048;

/// A stretch of memory as it was read.
#[derive(Debug, Default)]
pub struct RawMemory {
    bytes: Vec<u8>,
    /// Sorted and apart. What `bytes` holds there means nothing.
    gaps: Vec<Range<usize>>,
    /// Why the first gap could not be read.
    cause: Option<String>,
}

impl From<Vec<u8>> for RawMemory {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }
}

impl RawMemory {
    pub fn with_capacity(capacity: usize) -> Self {
        Vec::with_capacity(capacity).into()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn push_gap(&mut self, length: usize, cause: &str) {
        let gap = self.bytes.len()..self.bytes.len() + length;
        self.bytes.resize(gap.end, 0);
        match self.gaps.last_mut() {
            Some(last) if last.end == gap.start => last.end = gap.end,
            _ => self.gaps.push(gap),
        }
        self.cause.get_or_insert_with(|| cause.to_owned());
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    pub fn get(&self, range: Range<usize>) -> Option<&[u8]> {
        let is_whole = self.gaps_from(range.start).first();
        let is_whole = is_whole.is_none_or(|gap| gap.start >= range.end);
        self.bytes.get(range).filter(|_| is_whole)
    }

    fn gaps_from(&self, offset: usize) -> &[Range<usize>] {
        &self.gaps[self.gaps.partition_point(|gap| gap.end <= offset)..]
    }
}

#[derive(Debug)]
pub struct ArrayData {
    pub span: ArraySpan,
    /// All of the span, with what lies between strided elements.
    pub memory: RawMemory,
    /// The elements alone, where they are strided.
    gathered: Option<RawMemory>,
    pub summary: ArraySummary,
}

impl ArrayData {
    /// Takes a pass over the elements: not for the window's thread.
    pub fn new(span: ArraySpan, memory: RawMemory) -> Self {
        let gathered = (!span.layout.is_packed()).then(|| gather(&span.layout, &memory));
        let mut data = Self {
            span,
            memory,
            gathered,
            summary: ArraySummary::default(),
        };
        data.summary = ArraySummary::of(&data);
        data
    }

    pub fn layout(&self) -> &ArrayLayout {
        &self.span.layout
    }

    fn packed(&self) -> &RawMemory {
        self.gathered.as_ref().unwrap_or(&self.memory)
    }

    /// These elements' bytes, if every one was read.
    pub fn bytes(&self, elements: Range<usize>) -> Option<&[u8]> {
        let size = self.layout().element.size();
        self.packed()
            .get(elements.start * size..elements.end * size)
    }

    pub fn value(&self, index: usize) -> Option<f64> {
        Some(self.layout().element.value(self.bytes(index..index + 1)?))
    }

    pub fn text(&self, index: usize) -> Option<String> {
        Some(self.layout().element.text(self.bytes(index..index + 1)?))
    }

    /// The runs of `elements` that were read, none longer than [`CHUNK`].
    pub(super) fn readable(&self, elements: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let size = self.layout().element.size();
        let mut at = elements.start;
        std::iter::from_fn(move || {
            while at < elements.end {
                let gap = self.packed().gaps_from(at * size).first();
                let end = gap.map_or(usize::MAX, |gap| gap.start / size);
                if end > at {
                    let run = at..end.min(elements.end).min(at + CHUNK);
                    at = run.end;
                    return Some(run);
                }
                at = gap?.end.div_ceil(size);
            }
            None
        })
    }

    /// Calls `visit` with each readable run's first index and values.
    pub(super) fn scan(&self, elements: Range<usize>, mut visit: impl FnMut(usize, &[f64])) {
        let mut buffer = vec![0.0; CHUNK.min(elements.len())];
        for run in self.readable(elements) {
            let (start, values) = (run.start, &mut buffer[..run.len()]);
            if let Some(bytes) = self.bytes(run) {
                self.layout().element.decode(bytes, values);
                visit(start, values);
            }
        }
    }
}

fn gather(layout: &ArrayLayout, memory: &RawMemory) -> RawMemory {
    let size = layout.element.size();
    let mut packed = RawMemory::with_capacity(layout.count() * size);
    for offset in (0..layout.count()).map(|index| layout.byte_offset(index)) {
        match memory.get(offset..offset + size) {
            Some(bytes) => packed.push(bytes),
            None => packed.push_gap(size, ""),
        }
    }
    packed
}

/// The first index after `after` that `matches`, going round. All such lie in `runs`.
pub(super) fn next_in(
    runs: &[Range<usize>],
    after: Option<usize>,
    matches: impl Fn(usize) -> bool,
) -> Option<usize> {
    let from = |start: usize| {
        let later = &runs[runs.partition_point(|run| run.end <= start)..];
        let mut indices = later.iter().flat_map(|run| run.start.max(start)..run.end);
        indices.find(|&index| matches(index))
    };
    after.and_then(|it| from(it + 1)).or_else(|| from(0))
}

/// Shares `0..count` out among some threads, if it stands for enough `elements` to pay.
pub(super) fn in_parallel<T: Send>(
    count: usize,
    elements: usize,
    work: impl Fn(Range<usize>) -> T + Sync,
) -> Vec<T> {
    const ELEMENTS_PER_THREAD: usize = 1 << 18;
    if elements < 2 * ELEMENTS_PER_THREAD {
        return vec![work(0..count)];
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let share = count.div_ceil(cores.min(8).min(elements / ELEMENTS_PER_THREAD));
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = ((0..count).step_by(share.max(1)))
            .map(|start| scope.spawn(move || work(start..count.min(start + share))))
            .collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
