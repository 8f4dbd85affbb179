//! One breakpoint inside the debugger.

mod typed;

use std::path::Path;

use super::locations::{Location, Locations};
use super::paths::UsersFile;
use crate::model::{
    Binding, Breakpoint, BreakpointId, BreakpointStatus, Focus, Place, SourceLine, StopReason,
    Trigger,
};
use crate::source::gdb::control::kernel_log::{Arrival, KernelLog};
use crate::source::gdb::control::log_message;
use crate::source::gdb::control::pinned::Coordinates;
use crate::source::gdb::control::view::Located;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::{Event, SourcePaths};
use crate::source::gdb::mi::{self, Fields};
use crate::source::gdb::program::text;
use crate::source::gdb::side_effects::assigns;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    User(BreakpointId),
    /// Until it is listed.
    Console,
    /// These two last until the next stop that the user sees.
    Entry,
    Cursor,
}

impl Owner {
    pub fn reason(self) -> StopReason {
        match self {
            Self::User(id) => StopReason::Breakpoint(Some(id)),
            Self::Console => StopReason::Breakpoint(None),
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
    /// Where it is set by its file's bare name.
    file: Option<UsersFile>,
    locations: Locations,
    twin: Option<Twin>,
    refusal: Option<String>,
    hits: u32,
    /// Those that the debugger has not counted.
    unreported_hits: u32,
    /// Those that it has counted twice, or in another file of the same name.
    false_hits: u32,
    /// Those since the last stop, past the ones to skip. The next stop shows which was real.
    new_hits: u32,
    /// A `tbreak`.
    is_temporary: bool,
    kernel_log: KernelLog,
}

/// A disabled copy without the condition. A condition with a mistake in it leaves a breakpoint
/// pending for ever, in silence; if the twin binds and the breakpoint does not, that is why.
struct Twin {
    number: u32,
    is_bound: bool,
}

impl Entry {
    fn new(owner: Owner, breakpoint: Breakpoint) -> Self {
        Self {
            owner,
            breakpoint,
            number: None,
            pinned: None,
            file: None,
            locations: Locations::default(),
            twin: None,
            refusal: None,
            hits: 0,
            unreported_hits: 0,
            false_hits: 0,
            new_hits: 0,
            is_temporary: false,
            kernel_log: KernelLog::default(),
        }
    }

    /// Only a debugger that is gone is an error: a refusal becomes the breakpoint's status.
    pub async fn insert(
        gdb: &Gdb,
        owner: Owner,
        breakpoint: Breakpoint,
        pinned: Option<Coordinates>,
        place: Option<Place>,
        paths: &SourcePaths,
    ) -> Result<Self> {
        let is_watch = matches!(breakpoint.trigger, Trigger::Watch(_));
        let condition = breakpoint.condition.as_deref();
        let condition = condition.filter(|_| gdb.sees_gpu && !is_watch);
        let mut entry = Self {
            pinned: pinned.or_else(|| Coordinates::of_condition(condition?)),
            ..Self::new(owner, breakpoint)
        };
        let inserted = match entry.breakpoint.trigger.clone() {
            _ if entry.breakpoint.condition.as_deref().is_some_and(assigns) => Err(Error::refused(
                "Its condition assigns, and would change the program. To compare, write ==.",
            )),
            Trigger::Watch(expression) => entry.watch(gdb, &expression, place).await,
            // After a build it could lie inside an instruction, which a breakpoint would break.
            Trigger::Function(name) if name.starts_with('*') => Err(Error::refused(
                "An address holds only for the session in whose console it was set.",
            )),
            Trigger::Function(name) => {
                let location = format!("--function {}", mi::quote(&name));
                entry.break_at(gdb, &location).await
            }
            Trigger::Line(at) => entry.break_at_line(gdb, &at, paths).await,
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
        paths: &SourcePaths,
    ) -> Result<()> {
        self.file = UsersFile::new(&at.file, paths, gdb.host.is_local());
        let name = self.file.as_ref().map_or(at.file.clone(), UsersFile::name);
        let inserted = self.break_in(gdb, &name).await;
        let is_in_doubt = inserted.is_err() || !self.locations.foreign.is_empty();
        let Some(file) = self.file.as_mut().filter(|_| is_in_doubt) else {
            return inserted;
        };
        // Another file of its name can refuse the condition, or take a line that has no code here.
        match (file.built_as(gdb).await, inserted) {
            (None, Ok(())) => self.shut_out_foreign(gdb).await,
            (exact, _) => {
                self.file = None;
                self.break_in(gdb, exact.as_ref().unwrap_or(&at.file)).await
            }
        }
    }

    /// In place of what the debugger has of it.
    async fn break_in(&mut self, gdb: &Gdb, file: &Path) -> Result<()> {
        self.delete(gdb);
        (self.number, self.twin) = (None, None);
        (self.hits, self.false_hits, self.new_hits) = (0, 0, 0);
        let line = self.breakpoint.line().map_or(0, |at| at.line);
        let location = format!("--source {} --line {line}", mi::quote(text(file)?));
        self.break_at(gdb, &location).await
    }

    /// To disable a breakpoint's only location is to disable those that are still to load too.
    /// Such a one is set again, by as much of its path as tells the two files apart.
    async fn shut_out_foreign(&mut self, gdb: &Gdb) -> Result<()> {
        for location in std::mem::take(&mut self.locations.foreign) {
            if let Some(number) = location.number {
                drop(gdb.send(format!("-break-disable {number}")));
            } else if let Some(file) = &self.file {
                let end = file.end_unlike(&location.file);
                self.break_in(gdb, &end).await?;
            }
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
        self.locations = Locations::read(created, self.file.as_mut());
        if has_condition && self.locations.own.is_empty() {
            let reply = gdb.send(format!("-break-insert -f -d {location}")).await?;
            let twin = reply.fields.child("bkpt");
            self.twin = twin.and_then(|it| Twin::read(it, self.file.as_mut()));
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
        self.locations.own = vec![Location::default()];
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
        let addresses = self.locations.own.iter().map(|it| it.address);
        // A watchpoint has none.
        addresses.filter(|&address| address != 0).collect()
    }

    pub fn has_condition(&self) -> bool {
        self.breakpoint.condition.is_some()
    }

    /// Whether the next thread to arrive stops the program, its condition aside.
    pub fn stops_any_thread(&self) -> bool {
        self.is_due() && !self.is_pinned() && self.log_message().is_none()
    }

    pub fn is_due(&self) -> bool {
        self.number.is_some() && self.breakpoint.enabled && self.hits >= self.hits_to_skip()
    }

    /// Whether a hit at `address` is in another file of the same name. It is then the last.
    pub async fn take_foreign_hit(&mut self, gdb: &Gdb, address: Option<u64>) -> Result<bool> {
        let is_foreign = (self.locations.foreign.iter()).any(|it| Some(it.address) == address);
        if is_foreign {
            self.false_hits += u32::from(!self.is_pinned());
            self.shut_out_foreign(gdb).await?;
            self.publish(gdb);
        }
        Ok(is_foreign)
    }

    /// Prints the log message: for a hit on the host, else for the GPU's threads that stand here.
    pub async fn log(
        &mut self,
        gdb: &Gdb,
        stopped: Focus,
        was_hit: bool,
        others_ran: bool,
    ) -> Result<()> {
        let message = self.breakpoint.log_message.as_deref().unwrap_or_default();
        if was_hit && stopped.gpu().is_none() && !self.is_pinned() {
            log_message::print_on_host(gdb, stopped, message).await;
            return Ok(());
        }
        let arrival = Arrival {
            addresses: self.addresses(),
            pinned: self.pinned,
            condition: self.breakpoint.condition.as_deref(),
            stopped: stopped.gpu(),
            was_hit,
            others_ran,
        };
        self.kernel_log.print(gdb, message, &arrival).await
    }

    pub fn count_unreported_hit(&mut self, gdb: &Gdb) {
        self.unreported_hits += 1;
        self.publish(gdb);
    }

    /// Whether the debugger has counted a hit for the stop at `address`. It also counts one, and
    /// runs on, for each signal that a thread takes as it leaves a breakpoint.
    pub fn take_hit(&mut self, gdb: &Gdb, address: Option<u64>) -> bool {
        let counted = std::mem::take(&mut self.new_hits);
        if counted == 0 {
            return false;
        }
        let mut places = self.locations.own.iter().chain(&self.locations.foreign);
        let is_here = matches!(self.breakpoint.trigger, Trigger::Watch(_))
            || address.is_none_or(|address| places.any(|it| it.address == address));
        self.false_hits += counted - u32::from(is_here);
        self.publish(gdb);
        is_here
    }

    /// The thread that this breakpoint waits for, if it has arrived. In a step the other warps
    /// have not moved, so only the stepped thread can have.
    pub async fn find_pinned(
        &mut self,
        gdb: &Gdb,
        stopped: Located,
        others_ran: bool,
    ) -> Result<Option<Located>> {
        let found = match self.pinned.filter(|_| self.breakpoint.enabled) {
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
            self.twin = Twin::read(modified, self.file.as_mut());
        } else if self.has_number(number) {
            if !matches!(self.breakpoint.trigger, Trigger::Watch(_)) {
                self.locations = Locations::read(modified, self.file.as_mut());
            }
            let hits = modified.parsed("times").filter(|_| !self.is_pinned());
            let hits = hits.unwrap_or(self.hits);
            self.new_hits += hits.saturating_sub(self.hits.max(self.hits_to_skip()));
            self.hits = hits;
        } else {
            return;
        }
        self.publish(gdb);
    }

    pub fn binding(&self) -> Binding {
        match (
            &self.refusal,
            self.locations.own.iter().map(|it| it.line).min(),
        ) {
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
            let counted = self.hits + self.unreported_hits;
            let hits = counted.saturating_sub(self.false_hits + self.new_hits);
            let binding = self.binding();
            gdb.reporter
                .send(Event::Breakpoint(id, BreakpointStatus { binding, hits }));
        }
    }
}

impl Twin {
    fn read(breakpoint: &Fields, file: Option<&mut UsersFile>) -> Option<Self> {
        Some(Self {
            number: breakpoint.parsed("number")?,
            is_bound: !Locations::read(breakpoint, file).own.is_empty(),
        })
    }
}
