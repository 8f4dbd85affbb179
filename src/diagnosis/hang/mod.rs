//! What a GPU's threads wait for, and whether that can still come. `docs/hangs.md` has the rules.

mod absent;
mod analysis;
mod build;
mod causes;
mod drawing;
mod due;
mod ending;
mod evidence;
mod explain;
mod flags;
mod gpu;
mod graph;
mod groups;
mod history;
mod lines;
mod mbarrier;
mod names;
mod rows;
mod run;
mod samples;
mod statements;
mod story;
mod summary;
mod survey;
mod words;

pub use drawing::{Drawing, DrawnGroup, DrawnObject, draw_block};
pub use explain::explain_hang;
pub use groups::{Activity, Group, barrier_at, groups, summary, users_call, wait_at, with_waits};
pub use samples::Motion;
pub use summary::{Hang, Verdict, WaitKind};
