//! What must hold of each parser, for any input.
//!
//! The parsers' modules are compiled in from their sources. They do not depend on the window,
//! which would take most of the build's time, and they stay private to Warpscope.

#![allow(unused, reason = "only the parsers are called")]

#[path = "../../tests/app/coredump/answers.rs"]
mod answers;
#[path = "../../src/diagnosis/mod.rs"]
mod diagnosis;
#[path = "../../src/host/mod.rs"]
mod host;
#[path = "../../src/source/gdb/mi/mod.rs"]
mod mi;
#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../src/diagnosis/sass/mod.rs"]
mod sass;
#[path = "../../src/source/mod.rs"]
mod source;
#[path = "../../src/text/mod.rs"]
mod text;
#[path = "../../src/workspace/mod.rs"]
mod workspace;

use model::{AddressSpace, GpuThread, lanes_of};
use source::GpuSource;
use source::coredump::{CoreDump, Disassembler};
pub use workspace::fuzzing::{compiler_output, env_file, variables};

pub fn coredump(data: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, data).unwrap();
    let cancel = host::Cancel::default();
    if let Ok(dump) = CoreDump::open(file.path(), Disassembler::default(), &cancel, &|_| {}) {
        answers::Answers::of(&dump);
        let state = dump.state().unwrap();
        for (index, warp) in state.warps.iter().enumerate() {
            for lane in lanes_of(warp.live()) {
                assert_eq!(state.locate(warp.id.thread(lane)), Some((index, lane)));
                assert!(state.site_of(warp, lane).is_some());
            }
        }
    }
}

pub fn mi(data: &[u8]) {
    mi::parse(data).ok();
    if let Ok(text) = str::from_utf8(data) {
        let line = format!("~{}", mi::quote(text));
        assert!(
            !line.contains(['\n', '\r']),
            "a quoted text would end its command"
        );
        let expected = mi::Record::Stream(mi::Stream::Console, text.to_owned());
        assert_eq!(mi::parse(line.as_bytes()), Ok(expected));
    }
}

pub fn sass(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let instruction = sass::Sass::parse(&text);
    instruction.next();
    instruction.local_callee();
    if let Some(operand) = instruction.memory_operand() {
        assert!(operand.bytes > 0);
        assert!(operand.address(|_| Some(u32::MAX)).is_some());
        let is_constant = operand.registers().next().is_none();
        assert_eq!(operand.address(|_| None).is_some(), is_constant);
        for register in operand.registers() {
            instruction.may_write(register);
        }
    }
}
