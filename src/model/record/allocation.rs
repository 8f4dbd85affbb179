//! A recorded allocation, and where an address lies in relation to it.

use std::fmt;

use super::stack::HostStack;
use crate::model::byte_size;
use crate::text::{counted, named};

named! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum MemoryKind {
        Device = "device",
        Managed = "managed",
        Pinned = "pinned",
        StreamOrdered = "stream-ordered",
        Virtual = "virtual",
        Registered = "registered",
    }
}

/// When and from where a call was made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub serial: u64,
    pub time: u64,
    pub stack: HostStack,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub base: u64,
    pub bytes: u64,
    pub kind: MemoryKind,
    pub is_guarded: bool,
    /// It is one of the large blocks that PyTorch cuts its tensors from.
    pub is_pytorch_block: bool,
    pub allocated: CallSite,
    pub freed: Option<CallSite>,
}

impl Allocation {
    pub fn end(&self) -> u64 {
        self.base.saturating_add(self.bytes)
    }

    pub fn holds(&self, address: u64) -> bool {
        (self.base..self.end()).contains(&address)
    }

    pub fn was_live_at(&self, serial: u64) -> bool {
        self.allocated.serial < serial && self.freed.as_ref().is_none_or(|it| it.serial > serial)
    }

    pub fn distance(&self, address: u64) -> u64 {
        (self.base.saturating_sub(address)).max(address.saturating_sub(self.end()))
    }

    /// "4,000 bytes allocated at bugs.cu:144", "16 MiB freed at train.py:39".
    pub fn summary(&self) -> String {
        let size = exact_size(self.bytes);
        let kind = match self.kind {
            _ if self.is_pytorch_block => " (a block of PyTorch's)".to_owned(),
            MemoryKind::Device | MemoryKind::Virtual => String::new(),
            kind => format!(" of {} memory", kind.name()),
        };
        match &self.freed {
            Some(freed) => format!("{size}{kind} freed {}", freed.stack),
            None => format!("{size}{kind} {}", self.birth()),
        }
    }

    /// "allocated at bugs.cu:105 from bugs.cu:144": a helper's line alone would say little.
    pub fn birth(&self) -> String {
        let stack = &self.allocated.stack;
        let caller = stack.users().get(1).filter(|it| it.library.is_some());
        match caller
            .and_then(|it| it.source.as_ref())
            .filter(|_| stack.line().is_some())
        {
            Some(line) => format!("allocated {stack} from {line}"),
            None => format!("allocated {stack}"),
        }
    }
}

/// "4,000 bytes", "16 MiB". A size is rounded only where it is too long to read.
pub fn exact_size(bytes: u64) -> String {
    match bytes {
        _ if bytes >= 10 << 20 || (bytes > 0 && bytes.is_multiple_of(1 << 20)) => byte_size(bytes),
        4096..0x10_0000 if bytes.is_multiple_of(1024) => byte_size(bytes),
        _ => counted(bytes, "byte"),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MemoryPlace {
    /// With the address, which is in it, before it or past it.
    Near(Allocation, u64),
    Host,
}

impl MemoryPlace {
    pub fn allocation(&self) -> Option<&Allocation> {
        match self {
            Self::Near(allocation, _) => Some(allocation),
            Self::Host => None,
        }
    }

    /// The bytes from the address to the end of its live allocation.
    pub fn room(&self) -> Option<u64> {
        match self {
            Self::Near(it, address) if it.freed.is_none() && it.holds(*address) => {
                Some(it.end() - address)
            }
            _ => None,
        }
    }
}

/// It completes "The address is".
impl fmt::Display for MemoryPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Near(it, address) = self else {
            return f.write_str("host memory");
        };
        let (whole, far) = (it.summary(), exact_size(it.distance(*address)));
        match *address {
            at if at < it.base => write!(f, "{far} before the {whole}"),
            at if at == it.end() => write!(f, "just past the {whole}"),
            at if at > it.end() => write!(f, "{far} past the {whole}"),
            at if at == it.base || it.freed.is_some() => write!(f, "in {whole}"),
            at => write!(f, "{} into the {whole}", exact_size(at - it.base)),
        }
    }
}
