//! What a node sends back.
//!
//! srun mixes the nodes' output, and keeps only short lines whole. So a message goes in pieces,
//! each on a line of its own behind its node's name.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::diagnosis::job::{GpuReport, RankReport};

/// Changes with the messages, and with how places are told apart.
pub const PROTOCOL: &str = concat!(env!("CARGO_PKG_VERSION"), "-2");
/// What `node.sh` calls a machine that is no node of Slurm's.
pub const UNNAMED: &str = "-";
const PIECE: usize = 700;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    /// Whether the node has Warpscope. These two are `node.sh`'s.
    Hello(bool),
    /// Why the binary that it was sent does not run there.
    Unfit(String),
    /// The machine's own name.
    Named(String),
    /// It replaces an earlier one with its pid.
    Rank(Box<RankReport>),
    /// Some ranks use a GPU. The node waits for a line, and then reads those.
    StacksRead,
    /// Of the rank with this pid, and how long that took.
    Gpu(u32, Result<Box<GpuReport>, String>, Duration),
    Alive,
    Done(Result<(), String>),
}

pub fn lines(node: &str, message: &Message) -> String {
    let json = serde_json::to_string(message).unwrap_or_default();
    let (mut rest, mut lines) = (json.as_str(), String::new());
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE));
        let sign = if rest.is_empty() { '.' } else { '+' };
        lines += &format!("warpscope {node} {sign}{piece}\n");
    }
    lines
}

/// Each node's unfinished message.
#[derive(Default)]
pub struct Pieces(HashMap<String, String>);

impl Pieces {
    /// The node and its message, if this line ends one. A prolog may print lines of its own.
    pub fn add<'a>(&mut self, line: &'a str) -> Option<(&'a str, Message)> {
        let (node, text) = line.strip_prefix("warpscope ")?.split_once(' ')?;
        if let Some(piece) = text.strip_prefix('+') {
            *self.0.entry(node.to_owned()).or_default() += piece;
            return None;
        }
        let message = match text {
            "ready" | "lacking" => Message::Hello(text == "ready"),
            _ if let Some(why) = text.strip_prefix("unfit ") => Message::Unfit(why.to_owned()),
            _ => {
                let last = text.strip_prefix('.')?;
                serde_json::from_str(&(self.0.remove(node).unwrap_or_default() + last)).ok()?
            }
        };
        Some((node, message))
    }
}

#[test]
fn long_messages_of_two_nodes_can_be_mixed() {
    let message = |text: &str| Message::Named(text.repeat(1000));
    let [first, second] =
        [("a", "é\n"), ("b", "warpscope a .")].map(|it| lines(it.0, &message(it.1)));
    assert!(
        first
            .lines()
            .chain(second.lines())
            .all(|it| it.len() < 1000)
    );
    let mut others = second.lines();
    let mixed = first
        .lines()
        .flat_map(|it| [it, "a prolog's words", others.next().unwrap()]);
    let mixed = Vec::from_iter(mixed).into_iter().chain(others);
    let mut pieces = Pieces::default();
    let heard = Vec::from_iter(mixed.filter_map(|line| pieces.add(line)));
    assert_eq!(
        heard,
        [("a", message("é\n")), ("b", message("warpscope a ."))]
    );
}
