//! Keeps the debugger's breakpoints equal to the user's, and says whose a stop is.

mod entry;
mod locations;
mod paths;

use std::rc::Rc;

use futures_util::future::try_join_all;

pub use self::entry::Owner;

use self::entry::Entry;
use super::pinned::Coordinates;
use super::view::Located;
use crate::model::{
    Binding, Breakpoint, BreakpointId, Catches, OnApiError, Pin, Place, StopReason, Trigger,
};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::{BreakpointSet, SourcePaths};
use crate::source::gdb::mi::Fields;

/// What the warps that a stop does not name have done. Any that ran may stand at a breakpoint,
/// and the next resume takes it past without a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Others {
    StoodStill,
    Ran,
    /// cuda-gdb reports the interrupt, and not a breakpoint that a kernel has reached meanwhile.
    Interrupted,
}

pub enum Verdict {
    NotOurs,
    /// Only log messages, or threads that were not asked for.
    Pass,
    /// With our reason, where it says more than the debugger's.
    Stop(Option<StopReason>, Located),
}

pub struct Breakpoints {
    gdb: Rc<Gdb>,
    entries: Vec<Entry>,
    paths: SourcePaths,
    catches: Catches,
    quiet_api_errors: Option<OnApiError>,
    is_dump: bool,
}

impl Breakpoints {
    pub fn new(gdb: Rc<Gdb>) -> Self {
        Self {
            gdb,
            entries: Vec::new(),
            paths: SourcePaths::default(),
            catches: Catches::default(),
            quiet_api_errors: None,
            is_dump: false,
        }
    }

    pub fn never_apply(&mut self) {
        self.is_dump = true;
    }

    pub fn set_quiet_api_errors(&mut self, policy: Option<OnApiError>) {
        self.quiet_api_errors = policy;
        if policy.is_some() {
            self.send_api_policy(false);
        }
    }

    /// `place` is where a watchpoint's expression is looked up.
    pub async fn apply(&mut self, stops: BreakpointSet, place: Option<Place>) -> Result<()> {
        if self.is_dump {
            return Ok(());
        }
        self.apply_catches(stops.catches);
        self.paths = stops.paths;
        let wanted = stops.breakpoints.into_iter();
        let wanted: Vec<_> = wanted.map(|(id, it)| (Owner::User(id), it)).collect();
        self.remove(|entry| {
            let is_wanted = |(owner, it): &(Owner, Breakpoint)| entry.is(*owner, it);
            matches!(entry.owner, Owner::User(_)) && !wanted.iter().any(is_wanted)
        });
        // One that the console has disabled stays, and keeps its number.
        let missing = (wanted.into_iter().filter(|(_, it)| it.enabled))
            .filter(|(owner, it)| !self.entries.iter().any(|entry| entry.is(*owner, it)));
        let gdb = &self.gdb;
        let added =
            missing.map(|(owner, it)| Entry::insert(gdb, owner, it, None, place, &self.paths));
        let added = try_join_all(added).await?;
        self.entries.extend(added);
        Ok(())
    }

    fn apply_catches(&mut self, catches: Catches) {
        let before = std::mem::replace(&mut self.catches, catches);
        if catches.kernel_launches != before.kernel_launches {
            let which = if catches.kernel_launches {
                "application"
            } else {
                "none"
            };
            drop(
                self.gdb
                    .send(format!("-gdb-set cuda break_on_launch {which}")),
            );
        }
        if catches.api_errors != before.api_errors {
            self.send_api_policy(catches.api_errors);
        }
    }

    /// Plain gdb refuses CUDA settings, and the window already says that it sees no GPU.
    fn send_api_policy(&self, stop: bool) {
        let policy = match self.quiet_api_errors {
            _ if stop => "stop",
            Some(OnApiError::Hide) => "hide",
            _ => "ignore",
        };
        drop(
            self.gdb
                .send(format!("-gdb-set cuda api_failures {policy}")),
        );
    }

    pub async fn add_once(&mut self, owner: Owner, at: Breakpoint, pin: Option<Pin>) -> Result<()> {
        let entry =
            Entry::insert(&self.gdb, owner, at, pin.map(Into::into), None, &self.paths).await?;
        if let Binding::Refused(cause) = entry.binding() {
            return Err(Error::Refused(cause));
        }
        self.entries.push(entry);
        Ok(())
    }

    pub fn remove_once(&mut self) {
        self.remove(|entry| matches!(entry.owner, Owner::Entry | Owner::Cursor));
    }

    fn remove(&mut self, unwanted: impl Fn(&Entry) -> bool) {
        for entry in self.entries.extract_if(.., |entry| unwanted(entry)) {
            entry.delete(&self.gdb);
        }
    }

    pub fn on_modified(&mut self, fields: &Fields) {
        if let Some(breakpoint) = fields.child("bkpt") {
            for entry in &mut self.entries {
                entry.update(&self.gdb, breakpoint);
            }
        }
    }

    pub fn on_deleted(&mut self, fields: &Fields, is_typed: bool) {
        let (gdb, number) = (self.gdb.clone(), fields.parsed("id"));
        let found = self.entries.iter().position(|it| it.has_number(number));
        if let Some(index) = found
            && self.entries[index].on_deleted(&gdb, is_typed)
        {
            self.entries.remove(index).delete(&gdb);
        }
    }

    /// For a notice that a line in the console has caused.
    pub fn on_typed(&mut self, class: &str, fields: &Fields) {
        let Some(fields) = fields.child("bkpt") else {
            return self.on_deleted(fields, true);
        };
        let is_new = class == "breakpoint-created";
        (self.entries).extend(Entry::adopt(fields).filter(|_| is_new));
        for entry in &mut self.entries {
            entry.update(&self.gdb, fields);
            if entry.has_number(fields.parsed("number")) {
                entry.on_typed(&self.gdb, fields, is_new);
            }
        }
    }

    /// It takes the place of one that the list had there.
    pub fn list_as(&mut self, number: u32, id: BreakpointId, trigger: Trigger) {
        self.remove(|it| it.owner == Owner::User(id) && !it.has_number(Some(number)));
        if let Some(entry) = (self.entries.iter_mut()).find(|it| it.has_number(Some(number))) {
            entry.list_as(&self.gdb, id, trigger);
        }
    }

    /// Prints log messages, and decides whether a stop at our breakpoints is for the user.
    pub async fn judge(
        &mut self,
        stop: &Fields,
        located: Located,
        others: Others,
        edit: Option<&BreakpointSet>,
    ) -> Result<Verdict> {
        let others_ran = others != Others::StoodStill;
        let watchpoint = stop.child("wpt").and_then(|it| it.parsed("number"));
        let number = stop.parsed("bkptno").or(watchpoint);
        let address = stop.child("frame").and_then(|it| it.address("addr"));
        let mut verdict = Verdict::NotOurs;
        for entry in &mut self.entries {
            // A stop names one breakpoint, though several can share its address.
            let was_hit =
                entry.take_hit(&self.gdb, address) && number.is_some() || entry.has_number(number);
            if entry.has_number(number) && matches!(verdict, Verdict::NotOurs) {
                verdict = Verdict::Pass;
            }
            let was_hit = was_hit && !entry.take_foreign_hit(&self.gdb, address).await?;
            let thread = match entry.is_pinned() {
                true if was_hit || others_ran => {
                    entry.find_pinned(&self.gdb, located, others_ran).await?
                }
                false if was_hit => Some(located),
                _ => None,
            };
            if entry.log_message().is_some() {
                let may_be_unseen = others_ran && self.gdb.sees_gpu && !entry.is_pinned();
                if thread.is_some() || may_be_unseen && entry.is_due() {
                    entry.log(&self.gdb, located.0, was_hit, others_ran).await?;
                }
            } else if let Some(thread) = thread
                && (entry.is_pinned() || !matches!(verdict, Verdict::Stop(..)))
            {
                let reason = watchpoint.is_none().then(|| entry.owner.reason());
                verdict = Verdict::Stop(reason, thread);
            }
        }
        let is_unseen = match verdict {
            Verdict::Stop(..) => false,
            Verdict::Pass => others_ran,
            Verdict::NotOurs => others == Others::Interrupted,
        };
        if is_unseen && let Some(stop) = self.find_unreported(others, edit).await? {
            return Ok(stop);
        }
        Ok(verdict)
    }

    /// A GPU thread at a breakpoint that the stop did not name, and that `edit` keeps.
    async fn find_unreported(
        &mut self,
        others: Others,
        edit: Option<&BreakpointSet>,
    ) -> Result<Option<Verdict>> {
        let stays = |entry: &Entry| match (entry.owner, edit) {
            (Owner::User(_), Some(edit)) => {
                (edit.breakpoints.iter()).any(|(id, it)| entry.is(Owner::User(*id), it))
            }
            _ => true,
        };
        // Threads stand at a false condition all the time, and would end every log message's run.
        let is_wanted = |it: &&mut Entry| {
            it.stops_any_thread()
                && stays(it)
                && (others == Others::Interrupted || !it.has_condition())
        };
        let entries: Vec<_> = self.entries.iter_mut().filter(is_wanted).collect();
        let addresses: Vec<_> = entries.iter().flat_map(|it| it.addresses()).collect();
        let found = Coordinates::default()
            .find_at(&self.gdb, &addresses)
            .await?;
        let Some((thread, address)) = found else {
            return Ok(None);
        };
        let entry = entries
            .into_iter()
            .find(|it| it.addresses().contains(&address));
        Ok(entry.map(|entry| {
            if entry.has_condition() {
                self.gdb.reporter.note(
                    "Threads had just reached this breakpoint, and cuda-gdb will not test their condition.",
                );
                return Verdict::Stop(Some(StopReason::Paused), thread);
            }
            entry.count_unreported_hit(&self.gdb);
            Verdict::Stop(Some(entry.owner.reason()), thread)
        }))
    }
}
