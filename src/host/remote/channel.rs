//! A local child that carries a remote program's input and output, and the shell on top of it.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::host::job::{POLL, lock};
use crate::host::process::kill_group;
use crate::host::shell::word;
use crate::host::{HostError, Spawn};

/// A word that no file or output holds by chance.
pub fn random_token() -> String {
    let state = RandomState::new();
    format!("{:016x}{:016x}", state.hash_one(0), state.hash_one(1))
}

/// Writing to it never blocks. Dropping it kills the child.
pub struct Channel {
    child: Option<Child>,
    input: Input,
    errors: Errors,
}

#[derive(Clone)]
pub struct Input(Sender<Option<Vec<u8>>>);

impl Input {
    pub fn send(&self, bytes: impl Into<Vec<u8>>) {
        self.0.send(Some(bytes.into())).ok();
    }

    pub fn close(&self) {
        self.0.send(None).ok();
    }
}

/// The end of what a child has written to its stderr.
#[derive(Clone, Default)]
pub struct Errors(Arc<Mutex<(Vec<u8>, bool)>>);

impl Errors {
    fn fill(&self, mut stream: impl Read) {
        const KEPT: usize = 8 * 1024;
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = stream.read(&mut buffer) {
            let bytes = &mut lock(&self.0).0;
            bytes.extend(&buffer[..count]);
            bytes.drain(..bytes.len().saturating_sub(KEPT));
        }
        lock(&self.0).1 = true;
    }

    pub fn so_far(&self) -> String {
        let text = String::from_utf8_lossy(&lock(&self.0).0).replace('\r', "");
        text.trim().to_owned()
    }

    /// On a busy machine the words can wait in the pipe for a while, so a no takes a second.
    pub fn has(&self, words: &str) -> bool {
        let is_there = || self.so_far().contains(words);
        wait_until(Duration::from_secs(1), is_there);
        is_there()
    }

    /// For a child that has ended. Its own children may hold the stream open, hence the limit.
    pub fn last_words(&self) -> String {
        wait_until(Duration::from_secs(2), || lock(&self.0).1);
        self.so_far()
    }
}

fn wait_until(limit: Duration, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() && start.elapsed() < limit {
        std::thread::sleep(POLL);
    }
}

impl Channel {
    pub fn open(spawn: &Spawn) -> Result<(Self, ChildStdout), HostError> {
        let mut command = spawn.local_command();
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        // In a group of its own, Ctrl+C in our terminal does not cut the link before we are done.
        let spawned = command.stderr(Stdio::piped()).process_group(0).spawn();
        let mut child = spawned.map_err(|error| no_program(spawn, &error))?;
        let streams = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(stderr)) = streams else {
            unreachable!("all three are piped");
        };
        let (input, queued) = mpsc::channel::<Option<Vec<u8>>>();
        std::thread::spawn(move || {
            while let Ok(Some(bytes)) = queued.recv()
                && stdin.write_all(&bytes).is_ok()
            {}
        });
        let errors = Errors::default();
        let filled = errors.clone();
        std::thread::spawn(move || filled.fill(stderr));
        let channel = Self {
            child: Some(child),
            input: Input(input),
            errors,
        };
        Ok((channel, stdout))
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    pub fn errors(&self) -> &Errors {
        &self.errors
    }

    /// The child's exit code, if it ends within `limit`.
    pub fn exit_code(&mut self, limit: Duration) -> Option<i32> {
        let start = Instant::now();
        loop {
            match self.child.as_mut()?.try_wait().ok()? {
                Some(status) => return status.code(),
                None if start.elapsed() > limit => return None,
                None => std::thread::sleep(POLL),
            }
        }
    }

    /// Asks the child's whole group to end.
    pub fn terminate(&mut self) {
        if let Some(child) = &mut self.child
            && matches!(child.try_wait(), Ok(None))
        {
            kill_process_group(Pid::from_child(child), Signal::TERM).ok();
        }
    }

    pub fn kill(&mut self) {
        self.input.close();
        if let Some(child) = self.child.take() {
            kill_group(child);
        }
    }

    /// Ends the input, and gives the child `limit` to end by itself. Does not block.
    pub fn close(&mut self, limit: Duration) {
        self.input.close();
        let mut closing = Self {
            child: self.child.take(),
            input: self.input.clone(),
            errors: self.errors.clone(),
        };
        std::thread::spawn(move || closing.exit_code(limit));
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn no_program(spawn: &Spawn, error: &io::Error) -> HostError {
    HostError::NoProgram {
        program: spawn.program.display().to_string(),
        cause: error.to_string(),
    }
}

/// Why a wait for output ended without it.
pub enum Broken {
    Ended,
    TimedOut,
    Interrupted(HostError),
}

/// Decides, given the time since the last byte, whether a wait goes on.
pub type Patience<'a> = &'a mut dyn FnMut(Duration) -> Result<(), Broken>;

/// A child's output, read with a way out.
pub struct Incoming {
    chunks: Receiver<Vec<u8>>,
    pub bytes: Vec<u8>,
}

impl Incoming {
    pub fn new(mut stream: ChildStdout) -> Self {
        let (sender, chunks) = mpsc::sync_channel(64);
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 * 1024];
            while let Ok(count @ 1..) = stream.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {}
        });
        let bytes = Vec::new();
        Self { chunks, bytes }
    }

    /// All that is still to come.
    pub fn rest(self) -> impl Iterator<Item = Vec<u8>> {
        self.chunks.into_iter()
    }

    /// Adds to `bytes` until they are complete.
    pub fn wait(
        &mut self,
        is_complete: impl Fn(&[u8]) -> bool,
        patience: Patience<'_>,
    ) -> Result<(), Broken> {
        let mut heard = Instant::now();
        while !is_complete(&self.bytes) {
            patience(heard.elapsed())?;
            match self.chunks.recv_timeout(POLL) {
                Ok(chunk) => {
                    self.bytes.extend_from_slice(&chunk);
                    heard = Instant::now();
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Broken::Ended),
            }
        }
        Ok(())
    }
}

pub fn find(bytes: &[u8], wanted: &str) -> Option<usize> {
    let mut windows = bytes.windows(wanted.len());
    windows.position(|window| window == wanted.as_bytes())
}

/// A remote `sh` that reads commands from its input. A request takes one round trip, where a new
/// SSH channel takes two and a login shell's start, and a new `srun` step takes seconds.
pub struct Shell {
    pub channel: Channel,
    pub incoming: Incoming,
}

pub struct Reply {
    pub code: i32,
    pub output: Vec<u8>,
    pub errors: String,
}

impl Shell {
    pub fn open(spawn: &Spawn) -> Result<Self, HostError> {
        let (channel, stdout) = Channel::open(spawn)?;
        let incoming = Incoming::new(stdout);
        Ok(Self { channel, incoming })
    }

    /// Runs `script` in a subshell. After an error the shell is of no more use.
    pub fn ask(&mut self, script: &str, patience: Patience<'_>) -> Result<Reply, Broken> {
        let token = random_token();
        // The reply ends in a newline because srun passes on whole lines only.
        self.channel.input().send(format!(
            "printf %s {token}; \
             {{ warpscope_errors=$( (eval {}) 2>&1 >&3 3>&- </dev/null ); }} 3>&1; \
             printf '%s%s %s%s.\\n' {token} $? \"$warpscope_errors\" {token}\n",
            word(script)
        ));
        let end = format!("{token}.\n");
        // Output that merely is `.\n` must not pass for the end.
        let is_complete = |bytes: &[u8]| {
            let body = bytes.strip_suffix(end.as_bytes());
            body.is_some_and(|body| find(body, &token).is_some())
        };
        self.incoming.wait(is_complete, patience)?;
        let mut bytes = std::mem::take(&mut self.incoming.bytes);
        bytes.truncate(bytes.len() - end.len());
        Reply::parse(bytes, &token).ok_or(Broken::Ended)
    }
}

impl Reply {
    /// `bytes` are: whatever a login script printed, the token, the output, the token, the exit
    /// code, a space and the errors.
    fn parse(mut bytes: Vec<u8>, token: &str) -> Option<Self> {
        bytes.drain(..find(&bytes, token)? + token.len());
        let mut windows = bytes.windows(token.len());
        let middle = windows.rposition(|window| window == token.as_bytes())?;
        let tail = String::from_utf8_lossy(&bytes[middle + token.len()..]).into_owned();
        let (code, errors) = tail.split_once(' ')?;
        bytes.truncate(middle);
        Some(Self {
            code: code.parse().ok()?,
            output: bytes,
            errors: errors.to_owned(),
        })
    }
}
