//! A breakpoint's log message: text with `{expression}` in it.

use futures_util::future::join_all;

use crate::model::{Focus, Place};
use crate::source::gdb::device_pages::{self, with_global_pointers};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::ConsoleKind;

#[derive(Debug, PartialEq, Eq)]
enum Piece<'a> {
    Text(&'a str),
    Expression(&'a str),
}

pub async fn print_on_host(gdb: &Gdb, focus: Focus, message: &str) {
    // Listing the mappings would slow every hit down, and only a pointer can lead to the GPU.
    if message.contains(['[', '*', '>']) {
        device_pages::find(gdb, focus).await;
    }
    (gdb.reporter).say(ConsoleKind::Log, line(gdb, focus, message).await);
}

pub async fn line(gdb: &Gdb, focus: Focus, message: &str) -> String {
    let thread = focus.gpu().map(|thread| format!("[{thread}] "));
    let parts = pieces(message).into_iter().map(async |piece| match piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Expression(expression) => value(gdb, focus.at_frame(0), expression).await,
    });
    thread.unwrap_or_default() + &join_all(parts).await.concat() + "\n"
}

async fn value(gdb: &Gdb, place: Place, expression: &str) -> String {
    let value = async {
        gdb.refuse_assigning_macros(place, expression).await?;
        let global = with_global_pointers(gdb, place, expression).await;
        gdb.evaluate(place, global.as_deref().unwrap_or(expression))
            .await
    };
    value.await.unwrap_or_else(|error| format!("<{error}>"))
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
