//! What a line in the console did to breakpoints, in the user's terms.

use super::{Entry, Location, Locations, Owner};
use crate::model::{Breakpoint, BreakpointId, SourceLine, Trigger};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::{Event, TypedBreakpoint};
use crate::source::gdb::mi::Fields;

impl Entry {
    /// One that the debugger already has, from the console.
    pub fn adopt(created: &Fields) -> Option<Self> {
        let breakpoint = read_breakpoint(created)?;
        let mut locations = Locations::read(created, None);
        if matches!(breakpoint.trigger, Trigger::Watch(_)) {
            locations.own.push(Location::default());
        }
        Some(Self {
            number: created.parsed("number"),
            is_temporary: created.text("disp") == Some("del"),
            locations,
            ..Self::new(Owner::Console, breakpoint)
        })
    }

    /// Takes what the console has made of it, and tells the list.
    pub fn on_typed(&mut self, gdb: &Gdb, fields: &Fields, is_new: bool) {
        let before = self.breakpoint.clone();
        self.breakpoint.enabled = fields.text("enabled") != Some("n");
        let condition = fields.string("cond");
        // The debugger does not have a pinned one's.
        if condition.is_some() || !self.is_pinned() {
            (self.breakpoint.condition, self.pinned) = (condition, None);
        }
        if let Some(skipped) = fields.parsed::<u32>("ignore") {
            self.breakpoint.from_hit = Some(self.hits.saturating_add(skipped).saturating_add(1));
        }
        if is_new || self.breakpoint != before {
            self.tell_list(gdb, false);
        }
    }

    /// Returns whether it leaves the list too. A watchpoint that went out of scope stays.
    pub fn on_deleted(&mut self, gdb: &Gdb, is_typed: bool) -> bool {
        let leaves = is_typed || self.is_temporary;
        if leaves {
            self.tell_list(gdb, true);
        }
        let cause = match self.breakpoint.trigger {
            Trigger::Watch(_) => "It went out of scope.",
            _ => "It was deleted in the debugger.",
        };
        (self.number, self.refusal) = (None, Some(cause.into()));
        self.publish(gdb);
        leaves
    }

    fn tell_list(&self, gdb: &Gdb, is_deleted: bool) {
        let listed = match self.owner {
            Owner::User(id) => Some(id),
            Owner::Console => None,
            Owner::Entry | Owner::Cursor => return,
        };
        if let Some(number) = self.number {
            gdb.reporter.send(Event::Typed(TypedBreakpoint {
                number,
                listed,
                breakpoint: self.breakpoint.clone(),
                is_deleted,
            }));
        }
    }

    pub fn list_as(&mut self, gdb: &Gdb, id: BreakpointId, trigger: Trigger) {
        (self.owner, self.breakpoint.trigger) = (Owner::User(id), trigger);
        self.publish(gdb);
    }
}

/// `None` for what the list has no row for: a catchpoint, a `dprintf`, a watch for reads.
fn read_breakpoint(fields: &Fields) -> Option<Breakpoint> {
    let trigger = match fields.text("type")? {
        "breakpoint" | "hw breakpoint" => read_place(fields)?,
        "watchpoint" | "hw watchpoint" => Trigger::Watch(fields.string("what")?),
        _ => return None,
    };
    Some(Breakpoint {
        condition: fields.string("cond"),
        ..Breakpoint::new(trigger)
    })
}

fn read_place(fields: &Fields) -> Option<Trigger> {
    let typed = fields.text("original-location")?;
    let line = typed.rsplit_once(':').or(typed.split_once(" -line "));
    let Some((file, Ok(line))) = line.map(|(file, line)| (file, line.parse())) else {
        // `main.cu:scale` and `-source main.cu -function scale` name a function too.
        let in_file = typed
            .split_once(':')
            .filter(|it| it.0.contains('.') && !it.1.starts_with(':'));
        let name = typed
            .split_once("-function ")
            .or(in_file)
            .map_or(typed, |it| it.1);
        return Some(Trigger::Function(name.to_owned()));
    };
    let mut locations = [fields].into_iter().chain(fields.items("locations"));
    let full = locations.find_map(|it| it.text("fullname"));
    let file = full.unwrap_or(file.trim_start_matches("-source ")).into();
    Some(Trigger::Line(SourceLine { file, line }))
}
