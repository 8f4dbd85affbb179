//! Just enough of SFTP version 3 to write one file. The `sftp` program shows no progress without
//! a terminal, and cannot name every path.

use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::channel::{Broken, Channel, Incoming, Patience, find};
use crate::host::{HostError, Spawn};

const INIT: u8 = 1;
const OPEN: u8 = 3;
const CLOSE: u8 = 4;
const WRITE: u8 = 6;
const STATUS: u8 = 101;
const HANDLE: u8 = 102;
const WRITE_CREATE_EXCLUSIVE: u32 = 0x02 | 0x08 | 0x20;
const HAS_PERMISSIONS: u32 = 0x04;
/// The most that every server takes in one packet.
const CHUNK: u64 = 32 * 1024;
/// Writes on their way at a time, so that a round trip is not paid for each.
const WINDOW: usize = 32;

pub struct Sftp {
    pub channel: Channel,
    incoming: Incoming,
}

fn failure(text: impl Into<String>) -> Broken {
    Broken::Interrupted(HostError::Other(text.into()))
}

fn string(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn number(bytes: &[u8]) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.first_chunk()?) as usize)
}

impl Sftp {
    pub fn open(spawn: &Spawn) -> Result<Self, HostError> {
        let (channel, stdout) = Channel::open(spawn)?;
        let incoming = Incoming::new(stdout);
        Ok(Self { channel, incoming })
    }

    /// Creates `path` as an executable that holds `source`.
    pub fn put(
        &mut self,
        mut source: impl Read,
        path: &Path,
        progress: &mut dyn FnMut(u64),
        patience: Patience<'_>,
    ) -> Result<(), Broken> {
        self.greet(patience)?;
        let flags = [WRITE_CREATE_EXCLUSIVE, HAS_PERMISSIONS, 0o700].map(u32::to_be_bytes);
        let path = string(path.as_os_str().as_bytes());
        self.send(OPEN, 0, &[&path, flags.as_flattened()]);
        let handle = self.receive(patience)?;

        let (mut offset, mut unanswered) = (0u64, 0);
        loop {
            let mut chunk = Vec::new();
            let read = source.by_ref().take(CHUNK).read_to_end(&mut chunk);
            if read.map_err(|error| failure(error.to_string()))? == 0 {
                break;
            }
            if unanswered == WINDOW {
                self.receive(patience)?;
                unanswered -= 1;
                progress(offset.saturating_sub(unanswered as u64 * CHUNK));
            }
            let id = (offset / CHUNK) as u32;
            self.send(
                WRITE,
                id,
                &[&handle, &offset.to_be_bytes(), &string(&chunk)],
            );
            offset += chunk.len() as u64;
            unanswered += 1;
        }
        self.send(CLOSE, u32::MAX, &[&handle]);
        (0..=unanswered).try_for_each(|_| self.receive(patience).map(drop))
    }

    fn greet(&mut self, patience: Patience<'_>) -> Result<(), Broken> {
        // The version packet's type and number. A login script may print ahead of it.
        const VERSION: &str = "\x02\0\0\0\x03";
        self.send(INIT, 3, &[]);
        let has_version = |bytes: &[u8]| find(bytes, VERSION).is_some();
        self.incoming.wait(has_version, patience)?;
        let version = find(&self.incoming.bytes, VERSION).unwrap_or_default();
        self.incoming.bytes.drain(..version.saturating_sub(4));
        self.packet(patience).map(drop)
    }

    fn send(&self, kind: u8, id: u32, fields: &[&[u8]]) {
        let body = [&[kind][..], &id.to_be_bytes(), &fields.concat()].concat();
        self.channel.input().send(string(&body));
    }

    fn packet(&mut self, patience: Patience<'_>) -> Result<Vec<u8>, Broken> {
        let is_whole = |bytes: &[u8]| number(bytes).is_some_and(|len| bytes.len() >= 4 + len);
        self.incoming.wait(is_whole, patience)?;
        let len = number(&self.incoming.bytes).unwrap_or_default();
        Ok(self.incoming.bytes.drain(..4 + len).skip(4).collect())
    }

    /// A handle as it is sent back, or nothing for a plain success.
    fn receive(&mut self, patience: Patience<'_>) -> Result<Vec<u8>, Broken> {
        match &self.packet(patience)?[..] {
            [HANDLE, _, _, _, _, handle @ ..] => Ok(handle.to_vec()),
            [STATUS, _, _, _, _, 0, 0, 0, 0, ..] => Ok(Vec::new()),
            [STATUS, _, _, _, _, _, _, _, _, rest @ ..] => {
                let text = number(rest).and_then(|len| rest.get(4..4 + len));
                Err(failure(String::from_utf8_lossy(text.unwrap_or(b"Failure"))))
            }
            _ => Err(failure("the SFTP server's answer makes no sense")),
        }
    }
}
