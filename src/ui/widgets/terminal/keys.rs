//! What a key sends to a program, as xterm has it. The function keys stay with the debugger.

use egui::{Event, Key, Modifiers};
use vt100::Screen;

use crate::ui::widgets::focus::pressed_key;

pub(super) fn bytes(event: &Event, screen: &Screen) -> String {
    match event {
        Event::Text(text) | Event::Ime(egui::ImeEvent::Commit(text)) => text.clone(),
        Event::Paste(text) | Event::MiddleClickPaste { text, .. } => paste(text, screen),
        // egui has turned Ctrl+C and Ctrl+X into these.
        Event::Copy => "\x03".into(),
        Event::Cut => "\x18".into(),
        _ if let Some((key, held)) = pressed_key(event) => {
            key_bytes(key, held, screen.application_cursor())
        }
        _ => String::new(),
    }
}

fn paste(text: &str, screen: &Screen) -> String {
    // An escape in the text could end the paste early, and the rest would pass for typing.
    let text = text.replace('\n', "\r").replace('\x1b', "");
    match screen.bracketed_paste() {
        true => format!("\x1b[200~{text}\x1b[201~"),
        false => text,
    }
}

fn key_bytes(key: Key, modifiers: Modifiers, application_cursor: bool) -> String {
    let Modifiers {
        shift, alt, ctrl, ..
    } = modifiers;
    let cursor = |letter: char| match 1 + u8::from(shift) + 2 * u8::from(alt) + 4 * u8::from(ctrl) {
        1 if application_cursor => format!("\x1bO{letter}"),
        1 => format!("\x1b[{letter}"),
        held => format!("\x1b[1;{held}{letter}"),
    };
    match key {
        Key::ArrowUp => cursor('A'),
        Key::ArrowDown => cursor('B'),
        Key::ArrowRight => cursor('C'),
        Key::ArrowLeft => cursor('D'),
        Key::Home => cursor('H'),
        Key::End => cursor('F'),
        Key::Enter => "\r".into(),
        Key::Tab if !shift => "\t".into(),
        Key::Backspace => "\x7f".into(),
        Key::Escape => "\x1b".into(),
        Key::Insert => "\x1b[2~".into(),
        Key::Delete => "\x1b[3~".into(),
        Key::PageUp => "\x1b[5~".into(),
        Key::PageDown => "\x1b[6~".into(),
        _ if ctrl && !shift && !alt => match key.symbol_or_name().as_bytes() {
            &[letter @ b'A'..=b']'] => char::from(letter & 0x1f).into(),
            _ => String::new(),
        },
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_send_what_xterm_sends() {
        let check = |key, modifiers, application, expected: &str| {
            assert_eq!(key_bytes(key, modifiers, application), expected, "{key:?}");
        };
        check(Key::ArrowUp, Modifiers::NONE, false, "\x1b[A");
        check(Key::ArrowUp, Modifiers::NONE, true, "\x1bOA");
        check(Key::ArrowLeft, Modifiers::CTRL, true, "\x1b[1;5D");
        check(Key::D, Modifiers::CTRL, false, "\x04");
        check(Key::Backslash, Modifiers::CTRL, false, "\x1c");
        check(Key::D, Modifiers::NONE, false, "");
        check(Key::P, Modifiers::CTRL | Modifiers::SHIFT, false, "");
        check(Key::F10, Modifiers::CTRL, false, "");
    }
}
