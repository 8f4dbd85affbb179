//! libstdc++'s vectors and strings, for the many builds of cuda-gdb that have no Python.

use super::reading::reading;
use crate::model::{Children, Place, Reading, ValuePath, Variable};
use crate::source::gdb::focus::Gdb;
use crate::text::is_word;

/// As many as gdb prints of an array.
const SUMMARY_ELEMENTS: u64 = 200;
/// A longer one has not been constructed yet.
const MOST_ELEMENTS: u64 = 1 << 32;

/// Shows a container's elements in place of its pointers. If they cannot be read, it stays as it is.
pub async fn unwrap(gdb: &Gdb, place: Place, variable: &mut Variable) {
    // It is evaluated again, so it must have no effects.
    let is_plain = |it: &&str| {
        it.replace("->", ".")
            .chars()
            .all(|c| is_word(c) || ".[]*".contains(c))
    };
    let Some((own, text)) = (variable.expression().filter(is_plain)).zip(variable.value.text())
    else {
        return;
    };
    // A class that derives from one has more to show, and its text begins otherwise.
    let is_vector = text.starts_with("{<std::_Vector_base<");
    let (first, length) = if is_vector {
        let first = format!("({own})._M_impl._M_start");
        let length = format!("({own})._M_impl._M_finish - {first}");
        (first, length)
    } else if text.starts_with("{_M_dataplus = ") {
        let first = format!("({own})._M_dataplus._M_p");
        (first, format!("({own})._M_string_length"))
    } else {
        return;
    };
    let length = gdb.evaluate(place, &length).await.ok();
    let length = length.and_then(|it| it.parse::<u64>().ok());
    let Some(length) = length.filter(|&it| it <= MOST_ELEMENTS) else {
        return;
    };
    let shown = length.min(SUMMARY_ELEMENTS);
    let elements = match shown {
        0 => Ok(if is_vector { "{}" } else { "\"\"" }.to_owned()),
        _ => gdb.evaluate(place, &format!("*{first}@{shown}")).await,
    };
    let Ok(Reading::Value(elements)) = elements.map(|it| reading(&it)) else {
        return;
    };
    let more = if shown < length { "..." } else { "" };
    if is_vector {
        variable.value =
            Reading::Value(format!("std::vector of length {length} = {elements}{more}"));
        variable.children = match length {
            0 => Children::None,
            _ => Children::Elements(length),
        };
        variable.elements = Some(ValuePath::of(first));
    } else {
        variable.value = Reading::Value(format!("{elements}{more}"));
    }
}
