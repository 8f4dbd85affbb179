//! A program that is told things, and answers in lines.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use super::remote::{Channel, Role};
use super::{Host, HostError, RemoteProgram, Spawn};

/// Ctrl+C in the terminal does not reach it. If Warpscope is killed, it sees its input end.
pub struct Conversation {
    channel: Channel,
    running: RemoteProgram,
}

impl Conversation {
    /// `hear` gets each line on another thread, and then `None`.
    pub fn start(
        host: &Host,
        spawn: &Spawn,
        mut hear: impl FnMut(Option<&str>) + Send + 'static,
    ) -> Result<Self, HostError> {
        let (carrier, running) = host.carrier(spawn, Role::Debugger);
        let (channel, output) = Channel::open(&carrier)?;
        std::thread::spawn(move || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                hear(Some(&String::from_utf8_lossy(&line)));
            }
            hear(None);
        });
        Ok(Self { channel, running })
    }

    /// Does not block.
    pub fn say(&self, bytes: impl Into<Vec<u8>>) {
        self.channel.input().send(bytes);
    }

    pub fn close_input(&self) {
        self.channel.input().close();
    }

    /// Its standard error, once its output has ended.
    pub fn last_words(&self) -> String {
        self.channel.errors().last_words()
    }

    /// Ends its input, and after `patience` the program.
    pub fn end(mut self, patience: Duration) {
        self.close_input();
        if self.channel.exit_code(patience).is_none() {
            // srun then takes its step with it, which it cannot if it is killed.
            self.channel.terminate();
            self.channel.exit_code(Duration::from_secs(1));
        }
    }

    /// Ends its input, and leaves it to finish what must not be cut short.
    pub fn leave(mut self) {
        self.channel.close(Duration::from_secs(3600));
        self.running.release();
    }
}
