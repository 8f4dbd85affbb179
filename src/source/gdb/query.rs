//! Reads of a stopped program. They run side by side, so their commands share round trips.

use std::hash::Hash;
use std::rc::Rc;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::sync::{mpsc, oneshot};

use super::error::Result;
use super::focus::Gdb;
use crate::model::Place;

/// A step waits behind the commands already sent, so only about this many are.
const COMMANDS_IN_FLIGHT: usize = 48;

/// What an answer depends on, besides the query's own fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Nothing that a step changes, such as code.
    Run,
    Stop,
    Frame,
}

/// A question about the stopped program. Equal queries share one answer.
///
/// A query can be dropped at any `await`: when the program resumes, or nobody wants it any more.
/// Commands that belong together (make and delete, set and restore) go out with no `await`
/// between them. Long work is cut into many queries of at most some 64 commands.
pub trait Query: Clone + Eq + Hash + Send + 'static {
    type Output: Send + 'static;
    const SCOPE: Scope;

    /// `place` is the user's: the focused thread and the selected frame.
    fn run(self, gdb: &Gdb, place: Place) -> impl Future<Output = Result<Self::Output>>;
}

/// Closed without a value when the stop is over. Dropping it cancels the query.
pub type Answer<T> = oneshot::Receiver<Result<T>>;

pub struct Read(Box<dyn FnOnce(Rc<Gdb>) -> LocalBoxFuture<'static, ()> + Send>);

impl Read {
    pub fn new<Q: Query>(query: Q, epoch: u64, place: Place) -> (Self, Answer<Q::Output>) {
        Self::of(async move |gdb| query.run(gdb, place).await, epoch, true)
    }

    /// An answer that a thread waits for need not wake the window.
    pub fn of<T: Send + 'static>(
        work: impl AsyncFnOnce(&Gdb) -> Result<T> + Send + 'static,
        epoch: u64,
        wakes: bool,
    ) -> (Self, Answer<T>) {
        let (sender, answer) = oneshot::channel();
        let start = move |gdb: Rc<Gdb>| {
            async move {
                let mut work = std::pin::pin!(work(&gdb));
                let result = std::future::poll_fn(|context| {
                    match gdb.stop.get() == Some(epoch) && !sender.is_closed() {
                        true => work.as_mut().poll(context).map(Some),
                        false => Poll::Ready(None),
                    }
                });
                let is_news = match result.await {
                    Some(result) => sender.send(result).is_ok(),
                    // A question about code outlasts its stop, and must be asked again at this one.
                    None => {
                        let is_wanted = !sender.is_closed();
                        drop(sender);
                        is_wanted && gdb.stop.get().is_some()
                    }
                };
                if is_news && wakes {
                    (gdb.reporter.wake)();
                }
            }
            .boxed_local()
        };
        (Self(Box::new(start)), answer)
    }
}

pub async fn serve(gdb: Rc<Gdb>, mut reads: mpsc::UnboundedReceiver<Read>) {
    while let Some(Read(start)) = reads.recv().await {
        gdb.until_unanswered_below(COMMANDS_IN_FLIGHT).await;
        let mut read = start(gdb.clone());
        // The first poll sends its first commands, which the next turn must count.
        if futures_util::poll!(&mut read).is_pending() {
            tokio::task::spawn_local(read);
        }
    }
}
