//! One breakpoint inside the debugger.

use std::path::PathBuf;

use super::paths;
use crate::model::{
    Binding, Breakpoint, BreakpointId, BreakpointStatus, Place, SourceLine, StopReason, Trigger,
};
use crate::source::gdb::control::pinned::Coordinates;
use crate::source::gdb::control::view::Located;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::{Event, Mappings};
use crate::source::gdb::mi::{self, Fields};
use crate::source::gdb::program::text;
use crate::source::gdb::side_effects::assigns;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    User(BreakpointId),
    /// These two last until the next stop that the user sees.
    Entry,
    Cursor,
}

impl Owner {
    pub fn reason(self) -> StopReason {
        match self {
            Self::User(id) => StopReason::Breakpoint(Some(id)),
            Self::Entry => StopReason::Entry,
            Self::Cursor => StopReason::Step,
        }
    }
}

pub struct Entry {
    pub owner: Owner,
    breakpoint: Breakpoint,
    number: Option<u32>,
    /// Stands in for the condition.
    pinned: Option<Coordinates>,
    locations: Vec<Location>,
    twin: Option<Twin>,
    refusal: Option<String>,
    hits: u32,
    /// Those that the debugger has not counted.
    unreported_hits: u32,
    is_hit: bool,
}

struct Location {
    address: u64,
    line: Option<u32>,
}

/// A disabled copy without the condition. A condition with a mistake in it leaves a breakpoint
/// pending for ever, in silence; if the twin binds and the breakpoint does not, that is why.
struct Twin {
    number: u32,
    is_bound: bool,
}

impl Entry {
    /// Only a debugger that is gone is an error: a refusal becomes the breakpoint's status.
    pub async fn insert(
        gdb: &Gdb,
        owner: Owner,
        breakpoint: Breakpoint,
        pinned: Option<Coordinates>,
        place: Option<Place>,
        mappings: &Mappings,
    ) -> Result<Self> {
        let is_watch = matches!(breakpoint.trigger, Trigger::Watch(_));
        let condition = breakpoint.condition.as_deref();
        let condition = condition.filter(|_| gdb.sees_gpu && !is_watch);
        let mut entry = Self {
            owner,
            pinned: pinned.or_else(|| Coordinates::of_condition(condition?)),
            breakpoint,
            number: None,
            locations: Vec::new(),
            twin: None,
            refusal: None,
            hits: 0,
            unreported_hits: 0,
            is_hit: false,
        };
        let inserted = match entry.breakpoint.trigger.clone() {
            _ if entry.breakpoint.condition.as_deref().is_some_and(assigns) => Err(Error::refused(
                "Its condition assigns, and would change the program. To compare, write ==.",
            )),
            Trigger::Watch(expression) => entry.watch(gdb, &expression, place).await,
            Trigger::Function(name) => {
                let location = format!("--function {}", mi::quote(&name));
                entry.break_at(gdb, &location).await
            }
            Trigger::Line(at) => entry.break_at_line(gdb, &at, mappings.get(&at.file)).await,
        };
        match inserted {
            Err(Error::Gone) => return Err(Error::Gone),
            Err(error) => {
                entry.delete(gdb);
                (entry.number, entry.refusal) = (None, Some(error.to_string()));
            }
            Ok(()) => {}
        }
        entry.publish(gdb);
        Ok(entry)
    }

    async fn break_at_line(
        &mut self,
        gdb: &Gdb,
        at: &SourceLine,
        mapped: Option<&PathBuf>,
    ) -> Result<()> {
        let location = |file| {
            Ok::<_, Error>(format!(
                "--source {} --line {}",
                mi::quote(text(file)?),
                at.line
            ))
        };
        self.break_at(gdb, &location(&at.file)?).await?;
        if self.locations.is_empty()
            && let Some(other) = paths::built_as(gdb, &at.file, mapped.map(PathBuf::as_path)).await
        {
            self.delete(gdb);
            (self.number, self.twin) = (None, None);
            self.break_at(gdb, &location(&other)?).await?;
        }
        Ok(())
    }

    /// Always `-f`: a kernel's code does not exist until its module loads.
    async fn break_at(&mut self, gdb: &Gdb, location: &str) -> Result<()> {
        let condition = self
            .breakpoint
            .condition
            .as_deref()
            .filter(|_| !self.is_pinned());
        let mut options = condition
            .map(|it| format!("-c {} ", mi::quote(it)))
            .unwrap_or_default();
        let has_condition = condition.is_some();
        if self.hits_to_skip() > 0 && !self.is_pinned() {
            options += &format!("-i {} ", self.hits_to_skip());
        }
        let reply = gdb
            .send(format!("-break-insert -f {options}{location}"))
            .await?;
        // Some versions answer `^done` and create nothing.
        let created = reply
            .fields
            .child("bkpt")
            .ok_or(Error::Missing("breakpoint"))?;
        self.number = created.parsed("number");
        self.locations = enabled_locations(created);
        if has_condition && self.locations.is_empty() {
            let reply = gdb.send(format!("-break-insert -f -d {location}")).await?;
            self.twin = reply.fields.child("bkpt").and_then(Twin::read);
        }
        Ok(())
    }

    async fn watch(&mut self, gdb: &Gdb, expression: &str, place: Option<Place>) -> Result<()> {
        // cuda-gdb accepts one on the device, and it never triggers.
        if place.is_some_and(|place| place.focus.gpu().is_some()) {
            return Err(Error::refused(
                "The GPU has no watchpoints. To watch host memory, select a host thread first.",
            ));
        }
        let command = format!("-break-watch {}", mi::quote(&format!(" {expression}")));
        let reply = match place {
            Some(place) => gdb.at(place, command).await?,
            None => gdb.send(command).await?,
        };
        let number = reply.fields.child("wpt").and_then(|it| it.parsed("number"));
        let number = *self
            .number
            .insert(number.ok_or(Error::Missing("watchpoint"))?);
        if let Some(condition) = &self.breakpoint.condition {
            gdb.send(mi::console(&format!("condition {number} {condition}")))
                .await?;
        }
        gdb.send(format!("-break-after {number} {}", self.hits_to_skip()))
            .await?;
        self.locations = vec![Location {
            address: 0,
            line: None,
        }];
        Ok(())
    }

    pub fn delete(&self, gdb: &Gdb) {
        for number in self
            .number
            .iter()
            .chain(self.twin.as_ref().map(|it| &it.number))
        {
            drop(gdb.send(format!("-break-delete {number}")));
        }
    }

    pub fn is(&self, owner: Owner, breakpoint: &Breakpoint) -> bool {
        self.owner == owner && self.breakpoint == *breakpoint
    }

    pub fn has_number(&self, number: Option<u32>) -> bool {
        number.is_some() && number == self.number
    }

    pub fn is_pinned(&self) -> bool {
        self.pinned.is_some()
    }

    pub fn log_message(&self) -> Option<&str> {
        self.breakpoint.log_message.as_deref()
    }

    fn hits_to_skip(&self) -> u32 {
        self.breakpoint.from_hit.unwrap_or(1).saturating_sub(1)
    }

    pub fn addresses(&self) -> Vec<u64> {
        let addresses = self.locations.iter().map(|it| it.address);
        // A watchpoint has none.
        addresses.filter(|&address| address != 0).collect()
    }

    pub fn has_condition(&self) -> bool {
        self.breakpoint.condition.is_some()
    }

    /// Whether the next thread to arrive stops the program, its condition aside.
    pub fn stops_any_thread(&self) -> bool {
        let is_due = self.hits >= self.hits_to_skip();
        self.number.is_some() && is_due && !self.is_pinned() && self.log_message().is_none()
    }

    pub fn count_unreported_hit(&mut self, gdb: &Gdb) {
        self.unreported_hits += 1;
        self.publish(gdb);
    }

    /// Whether the debugger has counted a hit since the last call.
    pub fn take_hit(&mut self) -> bool {
        std::mem::take(&mut self.is_hit)
    }

    /// The thread that this breakpoint waits for, if it has arrived. In a step the other warps
    /// have not moved, so only the stepped thread can have.
    pub async fn find_pinned(
        &mut self,
        gdb: &Gdb,
        stopped: Located,
        others_ran: bool,
    ) -> Result<Option<Located>> {
        let found = match self.pinned {
            Some(pinned) => pinned.find_at(gdb, &self.addresses()).await?,
            None => None,
        };
        let found = found.map(|(thread, _)| thread);
        let Some(found) = found.filter(|found| others_ran || found.0 == stopped.0) else {
            return Ok(None);
        };
        self.hits += 1;
        self.publish(gdb);
        Ok((self.hits > self.hits_to_skip()).then_some(found))
    }

    pub fn update(&mut self, gdb: &Gdb, modified: &Fields) {
        let number = modified.parsed("number");
        if number.is_some() && number == self.twin.as_ref().map(|twin| twin.number) {
            self.twin = Twin::read(modified);
        } else if self.has_number(number) {
            if !matches!(self.breakpoint.trigger, Trigger::Watch(_)) {
                self.locations = enabled_locations(modified);
            }
            let hits = modified.parsed("times").filter(|_| !self.is_pinned());
            let hits = hits.unwrap_or(self.hits);
            self.is_hit |= hits > self.hits.max(self.hits_to_skip());
            self.hits = hits;
        } else {
            return;
        }
        self.publish(gdb);
    }

    pub fn on_deleted(&mut self, gdb: &Gdb, number: Option<u32>) {
        if self.has_number(number) {
            let cause = match self.breakpoint.trigger {
                Trigger::Watch(_) => "It went out of scope.",
                _ => "It was deleted in the console.",
            };
            (self.number, self.refusal) = (None, Some(cause.into()));
            self.publish(gdb);
        }
    }

    pub fn binding(&self) -> Binding {
        match (&self.refusal, self.locations.iter().map(|it| it.line).min()) {
            (Some(cause), _) => Binding::Refused(cause.clone()),
            (None, Some(line)) => Binding::Bound { line },
            _ if self.twin.as_ref().is_some_and(|twin| twin.is_bound) => Binding::Refused(
                "Its condition cannot be evaluated there. Check the names in it.".into(),
            ),
            _ => Binding::Pending,
        }
    }

    fn publish(&self, gdb: &Gdb) {
        if let Owner::User(id) = self.owner {
            let (binding, hits) = (self.binding(), self.hits + self.unreported_hits);
            gdb.reporter
                .send(Event::Breakpoint(id, BreakpointStatus { binding, hits }));
        }
    }
}

impl Twin {
    fn read(breakpoint: &Fields) -> Option<Self> {
        Some(Self {
            number: breakpoint.parsed("number")?,
            is_bound: !enabled_locations(breakpoint).is_empty(),
        })
    }
}

/// A kernel's breakpoint first gets a disabled location on the host's stub, at a later line.
fn enabled_locations(breakpoint: &Fields) -> Vec<Location> {
    let listed = breakpoint
        .items("locations")
        .filter(|it| it.text("enabled") == Some("y"));
    let read = |fields: &Fields| {
        Some(Location {
            address: fields.address("addr")?,
            line: fields.parsed("line"),
        })
    };
    listed.chain([breakpoint]).filter_map(read).collect()
}
