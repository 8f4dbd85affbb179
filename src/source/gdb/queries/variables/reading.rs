//! A value as the debugger prints it, or why it has none.

use crate::model::Reading;

pub fn reading(text: &str) -> Reading {
    let wrapped = |prefix| text.strip_prefix(prefix)?.strip_suffix('>');
    match text {
        "<optimized out>" => Reading::OptimizedOut,
        "<unavailable>" => Reading::Unreadable("unavailable".into()),
        _ => match wrapped("<error reading variable: ").or_else(|| wrapped("<error: ")) {
            Some(cause) => Reading::Unreadable(cause.to_owned()),
            None => Reading::Value(crate::text::name_bases(text).into_owned()),
        },
    }
}
