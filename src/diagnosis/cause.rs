//! What each of the GPU's exceptions means.

use Cause::{Assert, BadAccess, HostAccess, Other, StackOverflow};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    BadAccess(Flaw),
    StackOverflow,
    Assert,
    Trap,
    /// The host touched managed memory. No GPU thread did anything wrong.
    HostAccess,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Illegal,
    /// Outside the block's shared memory or the thread's stack.
    OutOfRange,
    Misaligned,
    /// In memory that the instruction may not use. The GPU says the same of some wild addresses.
    WrongSpace,
}

/// Words of the name, the cause, and what the name leaves unsaid. The first match counts.
#[rustfmt::skip]
const EXCEPTIONS: [(&str, Cause, &str); 30] = [
    ("assert", Assert, ""),
    ("user stack overflow", StackOverflow, ""),
    ("misaligned address", BadAccess(Flaw::Misaligned), ""),
    ("cluster out of range", BadAccess(Flaw::OutOfRange), "The access was to the shared memory of a block of the cluster."),
    ("out of range address", BadAccess(Flaw::OutOfRange), ""),
    ("device illegal address", BadAccess(Flaw::Illegal), "The device noticed it, not the warp: it can come long after the access."),
    ("illegal address", BadAccess(Flaw::Illegal), ""),
    ("mmu fault", BadAccess(Flaw::Illegal), ""),
    ("managed memory access", HostAccess, "On Jetson, WSL2 and Windows the host may not touch managed memory while any kernel runs."),
    ("invalid address space", BadAccess(Flaw::WrongSpace), ""),
    ("syscall error", Other, "A call into the driver failed, as free() does for a pointer that malloc() did not give."),
    ("system atomic", Other, "A system-wide atomic went to memory that does not support it on this machine."),
    ("constant address", Other, "An index into constant memory, or into an array among the kernel's parameters, is out of range."),
    ("block not present", Other, "A block used the shared memory or the barrier of another in its cluster, which has exited or has yet to start."),
    ("hardware stack overflow", Other, "Calls or divergent branches are nested deeper than the warp's hardware can follow."),
    ("api stack error", Other, "The warp went past the limit of its stack."),
    ("stack canary", Other, "Something wrote past the end of a local array, and the function found that out as it returned."),
    ("invalid pc", Other, BAD_JUMP),
    ("misaligned pc", Other, BAD_JUMP),
    ("pc overflow", Other, BAD_JUMP),
    ("instruction encoding", Other, BAD_CODE),
    ("instruction parameter", Other, "An operand has a value that the instruction does not allow, such as a barrier's count or a tensor copy's coordinates."),
    ("illegal instruction", Other, "The GPU says this of code that is not for it, of an operand that is not allowed, and of an access at an address far beyond all memory."),
    ("misaligned register", Other, BAD_CODE),
    ("out of range register", Other, "The code uses a register that the warp does not have, as after setmaxnreg has taken it away."),
    ("memory access check", Other, "The warp used tensor memory that it has not allocated, or lanes of it that are another warp's."),
    ("memory leak", Other, "The block ended without freeing its tensor memory."),
    ("newer driver", Other, "The kernel calls a function that this driver does not have."),
    ("arrival mismatch", Other, "An mbarrier got more arrivals than it expects, or was used while locked."),
    ("shared memory issue", Other, "An access to a cluster's shared memory met an error that the hardware could not correct."),
];
const BAD_JUMP: &str = "The warp jumped to where there is no instruction: a function pointer, a virtual table or a return address is damaged.";
const BAD_CODE: &str =
    "The instruction is not valid on this GPU: the code is damaged, or was built for another.";

/// Versions of cuda-gdb spell the exceptions differently, and dumps differently again.
fn look_up(exception: &str) -> (Cause, &'static str) {
    let exception = exception.to_lowercase().replace('-', " ");
    let found = EXCEPTIONS
        .iter()
        .find(|(words, ..)| exception.contains(words));
    found.map_or((Other, ""), |&(_, cause, meaning)| (cause, meaning))
}

pub fn meaning(exception: &str) -> Option<&'static str> {
    Some(look_up(exception).1).filter(|meaning| !meaning.is_empty())
}

impl Cause {
    pub fn of(exception: Option<&str>) -> Self {
        exception.map_or(Self::Trap, |exception| look_up(exception).0)
    }

    /// Whether the warp stops right after the instruction, and no `$errorpc` is recorded.
    pub fn stops_at_once(self) -> bool {
        matches!(self, Self::Assert | Self::Trap | Self::StackOverflow)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnosis::Report;
    use crate::model::{Evidence, Incident, exception_name};

    #[test]
    fn exceptions_are_known_however_they_are_spelled() {
        for (exception, cause) in [
            (
                Some("Warp Out-of-range Address"),
                Cause::BadAccess(Flaw::OutOfRange),
            ),
            (
                Some("Warp Out of range Address"),
                Cause::BadAccess(Flaw::OutOfRange),
            ),
            (
                Some("Device Illegal Address"),
                Cause::BadAccess(Flaw::Illegal),
            ),
            (Some("Lane User Stack Overflow"), Cause::StackOverflow),
            (Some("Warp Illegal Instruction"), Cause::Other),
            (Some("Warp Misaligned PC"), Cause::Other),
            (None, Cause::Trap),
        ] {
            assert_eq!(Cause::of(exception), cause, "{exception:?}");
        }
    }

    #[test]
    fn the_hosts_access_to_managed_memory_is_no_fault_of_a_warp() {
        let incident = Incident {
            exception: Some("Invalid Managed Memory Access".to_owned()),
            ..Incident::default()
        };
        let evidence = Evidence {
            incident: Some(incident),
            ..Evidence::default()
        };
        let text = Report::new(&evidence).to_string();
        assert!(text.starts_with("The host touched managed memory while a kernel ran\n"));
        assert!(
            text.contains("cudaDeviceSynchronize") && !text.contains("warp"),
            "{text}"
        );
    }

    #[test]
    fn every_code_of_the_debugger_api_has_its_cause_and_is_explained() {
        for code in 1..=35 {
            let name = exception_name(code).unwrap();
            let cause = match code {
                5 | 17 => BadAccess(Flaw::OutOfRange),
                6 | 11 => BadAccess(Flaw::Misaligned),
                7 => BadAccess(Flaw::WrongSpace),
                1 | 10 | 14 | 30 => BadAccess(Flaw::Illegal),
                12 => Assert,
                2 | 35 => StackOverflow,
                _ => Other,
            };
            assert_eq!(Cause::of(Some(&name)), cause, "{name}");
            assert!(cause != Other || meaning(&name).is_some(), "{name}");
        }
        let unknown = exception_name(99).unwrap();
        assert_eq!(look_up(&unknown), (Other, ""));
    }
}
