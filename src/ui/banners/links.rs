//! An explanation's text, in which every thread, address and line is a link.

use std::sync::LazyLock;

use egui::{RichText, Role, Sense, Ui, WidgetInfo};
use regex::{Captures, Regex};

use crate::diagnosis::{Finding, Hang};
use crate::model::{GpuThread, SourceLine};
use crate::text::pattern;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::panels::variables::arguments::view_memory;
use crate::ui::recorded::diagnosed;
use crate::ui::theme::{self, palette};

#[derive(Debug, PartialEq)]
enum Piece {
    Words,
    /// Between backticks.
    Code,
    Thread(GpuThread),
    Line(SourceLine),
    /// Of global memory: the offsets of code and of shared memory are shorter.
    Address(u64),
}

/// `kernel` and `lines` are what its threads and its file names mean.
fn pieces<'a>(text: &'a str, kernel: Option<u64>, lines: &[&SourceLine]) -> Vec<(&'a str, Piece)> {
    static LINKS: LazyLock<Regex> = LazyLock::new(|| {
        let at = r"\d+|\([\d,]+\)";
        pattern(&format!(
            r"`(?<code>[^`]+)`|[Tt]hread (?<t1>{at}) of block (?<b1>{at})|block (?<b2>{at}) thread (?<t2>{at})|\b0x(?<address>[0-9a-f]{{9,16}})\b|(?<file>[\w.+-]+):(?<line>\d+)"
        ))
    });
    let meaning = |found: &Captures| {
        let part = |name| found.name(name).map(|it| it.as_str());
        if let Some(address) = part("address") {
            return u64::from_str_radix(address, 16).ok().map(Piece::Address);
        }
        if let Some((name, line)) = part("file").zip(part("line")) {
            let named = || lines.iter().filter(|it| it.file.ends_with(name));
            let exact = named().find(|it| it.line.to_string() == line);
            let file = exact.or(named().next())?.file.clone();
            return Some(Piece::Line(SourceLine {
                file,
                line: line.parse().ok()?,
            }));
        }
        let position = |first, second| {
            part(first)
                .or(part(second))?
                .trim_matches(['(', ')'])
                .parse()
                .ok()
        };
        Some(Piece::Thread(GpuThread {
            kernel: kernel?,
            block: position("b1", "b2")?,
            thread: position("t1", "t2")?,
        }))
    };
    let (mut pieces, mut done) = (Vec::new(), 0);
    for found in LINKS.captures_iter(text) {
        let whole = found.get_match();
        pieces.push((&text[done..whole.start()], Piece::Words));
        pieces.push(match found.name("code") {
            Some(code) => (code.as_str(), Piece::Code),
            None => (whole.as_str(), meaning(&found).unwrap_or(Piece::Words)),
        });
        done = whole.end();
    }
    pieces.push((&text[done..], Piece::Words));
    pieces.retain(|(text, _)| !text.is_empty());
    pieces
}

/// What a text's threads and file names mean.
pub struct Subject<'a> {
    kernel: Option<u64>,
    lines: Vec<&'a SourceLine>,
}

impl<'a> From<&'a Finding> for Subject<'a> {
    fn from(finding: &'a Finding) -> Self {
        let named = finding.culprits.iter().chain(&finding.suspects);
        let mut named = named.map(|it| it.thread).chain(finding.warp.map(|it| it.0));
        let calls = finding.chain.iter().filter_map(|it| it.source.as_ref());
        Self {
            kernel: named.next().map(|it| it.kernel),
            lines: finding.line.iter().chain(calls).collect(),
        }
    }
}

impl<'a> From<&'a Hang> for Subject<'a> {
    fn from(hang: &'a Hang) -> Self {
        Self {
            kernel: hang.root.map(|it| it.kernel),
            lines: hang.lines.iter().collect(),
        }
    }
}

/// Returns the thread that was clicked.
pub fn paragraph<'a>(
    ui: &mut Ui,
    text: &str,
    is_title: bool,
    subject: impl Into<Subject<'a>>,
    cx: &Cx<'a>,
) -> Option<GpuThread> {
    let (p, Subject { kernel, mut lines }) = (palette(ui), subject.into());
    lines.extend(diagnosed(cx).into_iter().flat_map(|it| it.1.lines()));
    let mut clicked = None;
    let shown = ui.scope(|ui| {
        ui.spacing_mut().interact_size.y = 16.0;
        ui.spacing_mut().item_spacing.x = 0.0;
        ui.horizontal_wrapped(|ui| {
            for (words, piece) in pieces(text, kernel, &lines) {
                let styled = if is_title {
                    theme::strong(words)
                } else {
                    RichText::new(words).color(p.dim)
                };
                match piece {
                    Piece::Words => _ = ui.label(styled),
                    Piece::Code => _ = ui.label(styled.font(theme::mono_font())),
                    _ if !ui.link(styled.color(p.accent)).clicked() => {}
                    Piece::Thread(thread) => clicked = Some(thread),
                    Piece::Line(line) => cx.push(Action::OpenSource(line)),
                    Piece::Address(address) => cx.push(view_memory(cx, address, "", None)),
                }
            }
        });
    });
    // A screen reader gets the sentence whole.
    let whole = ui.interact(
        shown.response.rect,
        shown.response.id.with("whole"),
        Sense::hover(),
    );
    whole.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
    clicked
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Dim3;

    #[test]
    fn threads_addresses_and_known_lines_become_links() {
        let line = |line| SourceLine {
            file: "/src/a.cu".into(),
            line,
        };
        let thread = Piece::Thread(GpuThread {
            kernel: 7,
            block: Dim3::new(2, 1, 0),
            thread: Dim3::new(101, 0, 0),
        });
        for (text, expected) in [
            ("Thread 101 of block (2,1) read", &thread),
            ("by block (2,1,0) thread (101,0,0), once", &thread),
            ("at a.cu:23, because", &Piece::Line(line(23))),
            ("to 0x7f0000000010.", &Piece::Address(0x7f00_0000_0010)),
            ("past `a.cu:3`", &Piece::Code),
        ] {
            let found = pieces(text, Some(7), &[&line(1)]);
            let links = Vec::from_iter(
                found
                    .iter()
                    .map(|it| &it.1)
                    .filter(|it| **it != Piece::Words),
            );
            assert_eq!(links, [expected], "{text}");
            assert_eq!(
                String::from_iter(found.iter().map(|it| it.0)),
                text.replace('`', "")
            );
        }
        let plain = pieces("b.cu:4, offset 0x400", Some(7), &[&line(1)]);
        assert!(plain.iter().all(|it| it.1 == Piece::Words));
    }
}
