//! Containers by their elements: libstdc++'s for the many builds of cuda-gdb that have no Python,
//! and Thrust's for all.

use std::ops::Range;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, OptionFuture, join_all};

use super::entries::{Entry, entries, number};
use super::layouts::{Container, Layout, holds_container, recognize};
use super::objects::{describe, needs_summary};
use super::reading::reading;
use crate::model::{Children, Page, Place, Reading, ValuePath, Variable};
use crate::source::gdb::device_pages::as_global;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::text::{counted, is_word};

/// As many as gdb prints of an array.
const SUMMARY_ELEMENTS: u64 = 200;
/// Where each takes a round trip or more.
const SUMMARY_ENTRIES: u64 = 8;
/// Of containers in containers, in one line.
const SUMMARY_DEPTH: u32 = 2;
/// A longer one has not been constructed yet.
const MOST_ELEMENTS: u64 = 1 << 32;

/// Replaces `{...}` with the members' values, or with a container's elements.
pub async fn with_summary(
    gdb: &Gdb,
    place: Place,
    variable: Variable,
    summary: Result<String>,
) -> Variable {
    let summary = match (summary, variable.expression()) {
        (Ok(text), Some(own)) => Ok(behind_reference(gdb, place, own, text).await),
        (other, _) => other,
    };
    let value = match summary {
        Ok(text) => reading(&text),
        Err(Error::Refused(cause)) if cause.contains("max-value-size") => variable.value,
        Err(error) => Reading::Unreadable(error.to_string()),
    };
    let mut variable = Variable { value, ..variable };
    unwrap(gdb, place, &mut variable, 0).await;
    variable
}

/// A reference prints as its address alone.
async fn behind_reference(gdb: &Gdb, place: Place, own: &str, text: String) -> String {
    match text.starts_with("@0x") && !text.contains(' ') {
        true => (gdb.evaluate(place, &format!("*&({own})")).await).unwrap_or(text),
        false => text,
    }
}

/// Shows a container's elements in place of its pointers. If they cannot be read, it stays as it is.
pub async fn unwrap(gdb: &Gdb, place: Place, variable: &mut Variable, depth: u32) -> Option<()> {
    let (own, text) = (variable.expression()?, variable.value.text()?);
    let Some(Container {
        name,
        length,
        mut layout,
    }) = recognize(own, text)
    else {
        variable.value =
            Reading::Value(with_members_unwrapped(gdb, place, own, text, depth).await?);
        return Some(());
    };
    let length = number(gdb, place, &length).await.ok();
    let length = length.filter(|&it| it <= MOST_ELEMENTS)?;
    let heading = match layout {
        Layout::Nodes(_) | Layout::Deque(_) => {
            format!("{name} with {}", counted(length, "element"))
        }
        _ => format!("{name} of length {length}"),
    };
    let row = match &layout {
        Layout::Row(first) | Layout::DeviceRow(first) => Some(ValuePath::of(first)),
        _ => None,
    };
    if let (Layout::DeviceRow(first), 1..) = (&layout, length) {
        // Read as the host's, device memory is zeros.
        let Some(global) = as_global(gdb, place, first).await else {
            variable.value = Reading::Value(format!("{heading}, whose memory cannot be read here"));
            return Some(());
        };
        layout = Layout::Row(global);
    }
    let elements = summarize(gdb, place, &layout, length, depth).await?;
    if let Layout::Text(_) = layout {
        variable.value = Reading::Value(elements);
        return Some(());
    }
    variable.value = Reading::Value(format!("{heading} = {elements}"));
    variable.children = match row {
        _ if length == 0 => Children::None,
        Some(_) => Children::Elements(length),
        None => Children::Entries(length),
    };
    variable.elements = row;
    Some(())
}

/// The text of a struct with containers in it. `None` for any other value.
async fn with_members_unwrapped(
    gdb: &Gdb,
    place: Place,
    own: &str,
    text: &str,
    depth: u32,
) -> Option<String> {
    if !text.starts_with('{') || !holds_container(text) {
        return None;
    }
    let (mut shown, mut copied) = (String::new(), 0);
    for group in inner_groups(text)
        .into_iter()
        .filter(|it| holds_container(&text[it.clone()]))
    {
        let before = &text[copied..group.start];
        let name = before
            .strip_suffix(" = ")
            .and_then(|it| it.rsplit([' ', '{']).next());
        let name = name.filter(|it| it.chars().all(is_word) && depth < SUMMARY_DEPTH);
        let member = name.map(|name| text_of(gdb, place, format!("({own}).{name}"), depth + 1));
        let member = OptionFuture::from(member).await.flatten();
        shown = shown + before + member.as_deref().unwrap_or("{...}");
        copied = group.end;
    }
    Some(shown + &text[copied..])
}

/// Where the braces stand that lie directly inside those of a printed value.
fn inner_groups(text: &str) -> Vec<Range<usize>> {
    let (mut groups, mut opened) = (Vec::new(), Vec::new());
    let (mut quote, mut is_escaped) = (None, false);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = Some(open).filter(|_| c != open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '{') => opened.push(at),
            (None, '}') => groups.extend(
                opened
                    .pop()
                    .filter(|_| opened.len() == 1)
                    .map(|it| it..at + 1),
            ),
            _ => {}
        }
    }
    groups
}

async fn summarize(
    gdb: &Gdb,
    place: Place,
    layout: &Layout,
    length: u64,
    depth: u32,
) -> Option<String> {
    let more = |shown| if shown < length { "..." } else { "" };
    match layout {
        Layout::Text(_) if length == 0 => return Some("\"\"".into()),
        _ if length == 0 => return Some("{}".into()),
        Layout::Row(first) | Layout::Text(first) => {
            let shown = length.min(SUMMARY_ELEMENTS);
            let text = gdb.evaluate(place, &format!("*{first}@{shown}")).await;
            let text = reading(&text.ok()?).text()?.to_owned();
            if matches!(layout, Layout::Text(_)) || !holds_container(&text) {
                return Some(text + more(shown));
            }
        }
        _ => {}
    }
    if depth == SUMMARY_DEPTH {
        return Some("{...}".into());
    }
    let shown = length.min(SUMMARY_ENTRIES);
    let entries = entries(gdb, place, layout, 0..shown).await.ok()?;
    let texts = entries.into_iter().map(async |Entry { key, value }| {
        let value = text_of(gdb, place, value, depth + 1).await?;
        Some(match key {
            Some(key) => format!("[{}] = {value}", text_of(gdb, place, key, depth + 1).await?),
            None => value,
        })
    });
    let texts: Option<Vec<_>> = join_all(texts).await.into_iter().collect();
    Some(format!("{{{}{}}}", texts?.join(", "), more(shown)))
}

fn text_of(
    gdb: &Gdb,
    place: Place,
    expression: String,
    depth: u32,
) -> LocalBoxFuture<'_, Option<String>> {
    async move {
        let mut variable = Variable {
            value: reading(&gdb.evaluate(place, &expression).await.ok()?),
            ..Variable::unreadable(&expression, String::new())
        };
        unwrap(gdb, place, &mut variable, depth).await;
        variable.text(false)
    }
    .boxed_local()
}

/// Of the container `own`, which has [`Children::Entries`].
pub async fn page(gdb: &Gdb, place: Place, own: &str, from: u64, count: u64) -> Result<Page> {
    let text = behind_reference(gdb, place, own, gdb.evaluate(place, own).await?).await;
    let container = recognize(own, &text);
    let container = container.ok_or(Error::Missing("container"))?;
    // `count` can be from the last stop.
    let count = count.min(number(gdb, place, &container.length).await?);
    let range = from..count.min(from + Page::SIZE);
    let entries = entries(gdb, place, &container.layout, range.clone()).await?;
    let variables = range.zip(entries).map(async |(index, entry)| {
        let key = match entry.key {
            Some(key) => text_of(gdb, place, key, 1).await,
            None => None,
        };
        let described = describe(gdb, place, &entry.value).await;
        let mut variable =
            described.unwrap_or_else(|it| Variable::unreadable(&entry.value, it.to_string()));
        if needs_summary(&variable) {
            let summary = gdb.evaluate(place, &entry.value).await;
            variable = with_summary(gdb, place, variable, summary).await;
        }
        variable.name = format!("[{}]", key.unwrap_or_else(|| index.to_string()));
        variable
    });
    Ok(Page {
        variables: join_all(variables).await,
        has_more: from + Page::SIZE < count,
    })
}
