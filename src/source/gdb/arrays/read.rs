//! Reads memory in slices, through typed values.
//!
//! `-data-read-memory-bytes` and `dump binary memory` ask the host's process, where device
//! memory is reserved and empty: on a live GPU they give zeros. Only a value whose type names
//! its memory space is read from the device.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, ready};
use tokio::task::{spawn_blocking, spawn_local};

use super::spaces::{self, Route};
use crate::model::{ArrayData, ArraySpan, Place, RawMemory};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::query::{Query, Scope};

/// Up to this many bytes come as text, which saves a remote host the trip for a file.
const PRINTED: u64 = 4 << 10;
const FIRST_SLICE: u64 = 256 << 10;
const LARGEST_SLICE: u64 = 2 << 20;
/// A step waits for one slice at most. Slices are sized to take the debugger about this long.
const SLICE_TIME: Duration = Duration::from_millis(20);
/// How many slices' files may be on their way from the debugger's machine.
const FILES_IN_FLIGHT: usize = 4;

/// How many bytes of a read are done. It is no part of the question, so all are equal.
#[derive(Clone, Debug, Default)]
pub struct ReadProgress(Arc<AtomicUsize>);

impl ReadProgress {
    pub fn bytes(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

impl PartialEq for ReadProgress {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for ReadProgress {}

impl Hash for ReadProgress {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ReadArray(pub ArraySpan, pub ReadProgress);

enum Piece {
    Bytes(Vec<u8>),
    Gap { length: u64, cause: String },
}

impl Query for ReadArray {
    type Output = Arc<ArrayData>;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<Self::Output> {
        let Self(span, progress) = self;
        progress.0.store(0, Ordering::Relaxed);
        let length = span.layout.byte_length();
        // `dump` ends a file's name at a space, and knows no quotes.
        let folder = gdb.scratch.path().to_str();
        let can_dump = folder.is_some_and(|it| !it.contains(char::is_whitespace));
        let place = span
            .owner
            .filter(|&it| it != place.focus)
            .map_or(place, |it| it.at_frame(0));
        let mut reader = Reader {
            route: Route::to(gdb, place, span.space, span.address).await?,
            slice: if can_dump { FIRST_SLICE } else { PRINTED },
            pieces: VecDeque::new(),
            memory: RawMemory::with_capacity(length),
            progress,
        };
        let (mut at, end) = (span.address, span.address + length as u64);
        let open = reader.route.open_parts(at..end).await?;
        for part in open.into_iter().chain(std::iter::once(end..end)) {
            if at < part.start {
                reader.skip(at..part.start, "Nothing is allocated there.".into());
            }
            at = part.end;
            reader.read(part).await?;
        }
        reader.collect(0).await?;
        let memory = reader.memory;
        let data = spawn_blocking(move || Arc::new(ArrayData::new(span, memory)));
        data.await.map_err(Error::refused)
    }
}

struct Reader<'a> {
    route: Route<'a>,
    slice: u64,
    /// In the order of their addresses.
    pieces: VecDeque<LocalBoxFuture<'static, Result<Piece>>>,
    memory: RawMemory,
    progress: ReadProgress,
}

impl Reader<'_> {
    async fn read(&mut self, mut rest: Range<u64>) -> Result<()> {
        while !rest.is_empty() {
            let end = rest.end.min(rest.start.saturating_add(self.slice));
            let mut parts = Vec::new();
            parts.push(std::mem::replace(&mut rest.start, end)..end);
            // One bad byte fails a whole read, so what fails is halved until it is all bad.
            while let Some(part) = parts.pop() {
                let Some(cause) = self.try_part(part.clone()).await? else {
                    continue;
                };
                let [first, last] = [part.start, part.end - 1].map(|at| self.route.can_read(at));
                if part.end - part.start > 1 && (first.await? || last.await?) {
                    let middle = roundest(&part);
                    parts.extend([middle..part.end, part.start..middle]);
                } else {
                    self.skip(part, spaces::explain(&cause));
                }
            }
        }
        Ok(())
    }

    fn skip(&mut self, part: Range<u64>, cause: String) {
        let length = part.end - part.start;
        let gap = ready(Ok(Piece::Gap { length, cause }));
        self.pieces.push_back(gap.boxed_local());
    }

    /// Queues the part's bytes, or gives the debugger's reason not to.
    async fn try_part(&mut self, part: Range<u64>) -> Result<Option<String>> {
        // A place that is gone is the whole read's error, and no gap.
        let arrival = self.route.gdb.select(self.route.place);
        let sent = match part.end - part.start <= PRINTED {
            true => self.print(part).await,
            false => self.dump(part).await,
        };
        arrival.await?;
        match sent {
            Ok(()) => Ok(None),
            Err(Error::Refused(cause)) if spaces::is_about_memory(&cause) => Ok(Some(cause)),
            Err(other) => Err(other),
        }
    }

    async fn print(&mut self, part: Range<u64>) -> Result<()> {
        let piece = Piece::Bytes(self.route.read(part).await?);
        self.pieces.push_back(ready(Ok(piece)).boxed_local());
        Ok(())
    }

    async fn dump(&mut self, part: Range<u64>) -> Result<()> {
        let (gdb, length) = (self.route.gdb, part.end - part.start);
        // Writing over a file makes some file systems flush it, which takes longer than the read.
        static FILES: AtomicU64 = AtomicU64::new(0);
        let name = format!("array-{}", FILES.fetch_add(1, Ordering::Relaxed));
        let file = gdb.scratch.path().join(name);
        // Its answer marks the start of the debugger's work, whatever the connection's delay.
        let begun = gdb.at(self.route.place, "-list-features");
        let written = self
            .route
            .send(&format!("dump binary value {}", file.display()), part);
        let (report, reported) = tokio::sync::oneshot::channel();
        let host = gdb.host.clone();
        // A task of its own, so that the file goes even if this read is cancelled.
        let fetched = spawn_local(async move {
            let start = begun.map(|_| Instant::now()).await;
            let written = written.await.map(|_| start.elapsed());
            let _ = report.send(written.clone());
            written?;
            let bytes = spawn_blocking(move || host.take(file, length)).await;
            whole_piece(bytes.map_err(Error::refused)??, length)
        });
        self.collect(FILES_IN_FLIGHT).await?;
        let took = reported.await.unwrap_or(Err(Error::Gone))?;
        if took > SLICE_TIME {
            self.slice = (self.slice / 2).max(2 * PRINTED);
        } else if took < SLICE_TIME / 3 {
            self.slice = (self.slice * 2).min(LARGEST_SLICE);
        }
        let fetched = fetched.map(|result| result.map_err(Error::refused)?);
        self.pieces.push_back(fetched.boxed_local());
        Ok(())
    }

    /// Moves in the pieces that have come, and waits until at most `left` have not.
    async fn collect(&mut self, left: usize) -> Result<()> {
        while let Some(mut next) = self.pieces.pop_front() {
            let piece = match (&mut next).now_or_never() {
                Some(piece) => piece,
                None if self.pieces.len() >= left => next.await,
                None => {
                    self.pieces.push_front(next);
                    break;
                }
            };
            match piece? {
                Piece::Bytes(bytes) => self.memory.push(&bytes),
                Piece::Gap { length, cause } => self.memory.push_gap(length as usize, &cause),
            }
            self.progress.0.store(self.memory.len(), Ordering::Relaxed);
        }
        Ok(())
    }
}

fn whole_piece(bytes: Vec<u8>, length: u64) -> Result<Piece> {
    match bytes.len() as u64 == length {
        true => Ok(Piece::Bytes(bytes)),
        false => Err(Error::Refused(format!(
            "The debugger gave {} bytes for {length}. Is its temporary folder full?",
            bytes.len()
        ))),
    }
}

/// The address inside `part` with the most trailing zeros: allocations end at such.
fn roundest(part: &Range<u64>) -> u64 {
    let last = part.end - 1;
    last & u64::MAX << (part.start ^ last).ilog2()
}
