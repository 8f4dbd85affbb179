//! SASS and host instructions.

use crate::model::{Instruction, Place, SourceLine};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::frames::read_frame;
use crate::source::gdb::mi::Fields;
use crate::source::gdb::query::{Query, Scope};

/// How far to read where there is no symbol to say where the function ends.
const BYTES_WITHOUT_SYMBOL: u64 = 512;

/// The function around an address, in the focused thread's kind of code.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Disassemble(pub u64);

impl Query for Disassemble {
    type Output = Vec<Instruction>;
    const SCOPE: Scope = Scope::Run;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<Self::Output> {
        let (start, end) = (self.0, self.0.saturating_add(BYTES_WITHOUT_SYMBOL));
        let whole = gdb.at(place, format!("-data-disassemble -a {start:#x} -- 4"));
        let reply = match whole.await {
            Err(Error::Refused(cause)) if cause.contains("No function") => {
                let range = format!("-data-disassemble -s {start:#x} -e {end:#x} -- 4");
                gdb.at(place, range).await
            }
            other => other,
        };
        let mut instructions = Vec::new();
        // Without a line table the instructions come bare, not grouped by line.
        for item in reply?.fields.items("asm_insns") {
            let source = read_frame(item).source;
            let members = item.items("line_asm_insn").chain([item]);
            instructions.extend(members.filter_map(|it| read_instruction(it, source.clone())));
        }
        if instructions.iter().all(|it| it.text.is_empty()) {
            return Err(Error::refused(
                "The debugger gave no instructions. For SASS it needs cuobjdump and nvdisasm \
                 that are as new as the program's toolkit.",
            ));
        }
        Ok(instructions)
    }
}

fn read_instruction(fields: &Fields, source: Option<SourceLine>) -> Option<Instruction> {
    Some(Instruction {
        address: fields.address("address")?,
        offset: fields.parsed("offset"),
        text: fields.text("inst")?.trim().replace('\t', " "),
        source,
    })
}
