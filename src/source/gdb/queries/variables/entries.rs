//! An expression for each element of a container. The program's own functions are never called.

use std::ops::Range;

use super::layouts::{Layout, Links, Nodes};
use crate::model::Place;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;

const WORD: u64 = 8;
/// A red-black tree is at most twice as deep as a perfect one.
const DEEPEST_TREE: usize = 128;

pub struct Entry {
    /// Of a map's.
    pub key: Option<String>,
    pub value: String,
}

pub async fn entries(
    gdb: &Gdb,
    place: Place,
    layout: &Layout,
    range: Range<u64>,
) -> Result<Vec<Entry>> {
    let each = |element: &dyn Fn(u64) -> String| {
        let values = range.clone().map(element);
        Ok(values.map(|value| Entry { key: None, value }).collect())
    };
    match layout {
        Layout::Row(first) | Layout::DeviceRow(first) | Layout::Text(first) => {
            each(&|index| format!("{first}[{index}]"))
        }
        Layout::Bits(first) => {
            each(&|index| format!("(bool)({first}[{}] >> {} & 1)", index / 64, index % 64))
        }
        Layout::Deque(start) => {
            let size = number(gdb, place, &format!("{start}._M_last - {start}._M_first")).await?;
            let skip = number(gdb, place, &format!("{start}._M_cur - {start}._M_first")).await?;
            let size = size.max(1);
            each(&|index| {
                let at = index.saturating_add(skip);
                format!("{start}._M_node[{}][{}]", at / size, at % size)
            })
        }
        Layout::Nodes(nodes) => linked(gdb, place, nodes, range).await,
    }
}

pub async fn number(gdb: &Gdb, place: Place, expression: &str) -> Result<u64> {
    let text = gdb.evaluate(place, expression).await?;
    text.parse().map_err(|_| broken())
}

fn broken() -> Error {
    Error::refused("The container is not constructed yet, or is being changed.")
}

async fn linked(gdb: &Gdb, place: Place, nodes: &Nodes, range: Range<u64>) -> Result<Vec<Entry>> {
    // gdb parses only some names of templates, and looks up only a class's in quotes.
    let mut element = nodes.element.clone();
    let mut alignment = number(gdb, place, &format!("alignof({element})")).await;
    if alignment.is_err() {
        element = format!("'{element}'");
        alignment = number(gdb, place, &format!("alignof({element})")).await;
    }
    let links = match nodes.links {
        Links::Tree => 4,
        Links::List => 2,
        Links::Next => 1,
    };
    let offset = (links * WORD).next_multiple_of(alignment?.max(1));
    let mut node = number(gdb, place, &format!("(unsigned long){}", nodes.first)).await?;
    let mut entries = Vec::new();
    for index in 0..range.end {
        if index > 0 {
            node = match nodes.links {
                Links::Tree => next_in_tree(gdb, place, node).await?,
                Links::List | Links::Next => link(gdb, place, node, 0).await?,
            };
        }
        if node == 0 {
            return Err(broken());
        }
        let held = format!("(*({element} *){:#x})", node.wrapping_add(offset));
        entries.extend(range.contains(&index).then(|| match nodes.is_map {
            true => Entry {
                key: Some(format!("{held}.first")),
                value: format!("{held}.second"),
            },
            false => Entry {
                key: None,
                value: held,
            },
        }));
    }
    Ok(entries)
}

async fn link(gdb: &Gdb, place: Place, node: u64, word: u64) -> Result<u64> {
    number(gdb, place, &format!("((unsigned long *){node:#x})[{word}]")).await
}

/// The leftmost node of the right branch, else the first ancestor that has this one to its left.
async fn next_in_tree(gdb: &Gdb, place: Place, mut node: u64) -> Result<u64> {
    const PARENT: u64 = 1;
    const LEFT: u64 = 2;
    const RIGHT: u64 = 3;
    let mut below = link(gdb, place, node, RIGHT).await?;
    let descends = below != 0;
    for _ in 0..DEEPEST_TREE {
        if descends {
            (node, below) = (below, link(gdb, place, below, LEFT).await?);
            if below == 0 {
                return Ok(node);
            }
        } else {
            (below, node) = (node, link(gdb, place, node, PARENT).await?);
            if link(gdb, place, node, LEFT).await? == below {
                return Ok(node);
            }
        }
    }
    Err(broken())
}
