//! A breakpoint's log message: text with `{expression}` in it.

use crate::model::Focus;
use crate::source::gdb::device_pages::{self, with_global_pointers};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::ConsoleKind;

#[derive(Debug, PartialEq, Eq)]
enum Piece<'a> {
    Text(&'a str),
    Expression(&'a str),
}

pub async fn print(gdb: &Gdb, focus: Focus, message: &str) {
    let mut line = focus
        .gpu()
        .map(|thread| format!("[{thread}] "))
        .unwrap_or_default();
    let place = focus.at_frame(0);
    // Listing the mappings would slow every hit down, and only a pointer can lead to the GPU.
    if message.contains(['[', '*', '>']) {
        device_pages::find(gdb, focus).await;
    }
    for piece in pieces(message) {
        match piece {
            Piece::Text(text) => line.push_str(text),
            Piece::Expression(expression) => {
                let value = async {
                    gdb.refuse_assigning_macros(place, expression).await?;
                    let global = with_global_pointers(gdb, place, expression).await;
                    gdb.evaluate(place, global.as_deref().unwrap_or(expression))
                        .await
                };
                let value = value.await;
                line.push_str(&value.unwrap_or_else(|error| format!("<{error}>")));
            }
        }
    }
    gdb.reporter.say(ConsoleKind::Log, line + "\n");
}

fn pieces(mut message: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((text, rest)) = message.split_once('{')
        && let Some(end) = closing_brace(rest)
    {
        pieces.extend([Piece::Text(text), Piece::Expression(&rest[..end])]);
        message = &rest[end + 1..];
    }
    pieces.push(Piece::Text(message));
    pieces
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::Piece::{Expression, Text};

    #[test]
    fn braces_nest_and_an_open_one_is_text() {
        let expected = [Text("é="), Expression("{int}p"), Text(" 100% {x")];
        assert_eq!(super::pieces("é={{int}p} 100% {x"), expected);
    }
}
