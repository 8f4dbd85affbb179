//! How many parameters a kernel has, by its mangled name. The driver only tells by failing.

/// Only plain types, pointers, classes and templates of those are understood. The count is of the
/// parameters before the first that is not, so it is never too high.
pub fn parameters(mangled: &[u8]) -> usize {
    let Some(mut rest) = mangled.strip_prefix(b"_Z") else {
        return 0;
    };
    let Some(is_template) = skip_type(&mut rest, 0) else {
        return 0;
    };
    // A template's name is followed by its return type.
    let Some(mut rest) = rest.strip_prefix(if is_template { &b"v"[..] } else { b"" }) else {
        return 0;
    };
    let mut count = 0;
    while !rest.starts_with(b"v") && skip_type(&mut rest, 0).is_some() {
        count += 1;
    }
    count
}

/// Returns whether it ends in template arguments.
fn skip_type(rest: &mut &[u8], depth: u32) -> Option<bool> {
    let past = |rest: &[u8], end| Some(rest.iter().position(|it| *it == end)? + 1);
    if depth > 16 {
        return None;
    }
    let length = match **rest {
        [b'P' | b'K' | b'V' | b'r', ..] | [b'L', b'1'..=b'9', ..]
            if depth == 0 || rest[0] != b'L' =>
        {
            *rest = &rest[1..];
            return skip_type(rest, depth + 1);
        }
        [b'N', ..] => {
            *rest = &rest[1..];
            return skip_list(rest, depth);
        }
        [b'L', b'a'..=b'y', ..] => past(rest, b'E')?,
        [b'S' | b'T', b'_' | b'0'..=b'9' | b'A'..=b'Z', ..] => past(rest, b'_')?,
        [b'1'..=b'9', ..] => {
            let digits = rest.iter().take_while(|it| it.is_ascii_digit()).count();
            let length: usize = core::str::from_utf8(&rest[..digits]).ok()?.parse().ok()?;
            length.checked_add(digits)?
        }
        [b'a'..=b'j' | b'l'..=b'o' | b's' | b't' | b'v'..=b'y', ..] => 1,
        _ => return None,
    };
    *rest = rest.get(length..)?;
    let Some(arguments) = rest.strip_prefix(b"I") else {
        return Some(false);
    };
    *rest = arguments;
    skip_list(rest, depth).map(|_| true)
}

fn skip_list(rest: &mut &[u8], depth: u32) -> Option<bool> {
    let mut is_template = false;
    while !rest.starts_with(b"E") {
        is_template = skip_type(rest, depth + 1)?;
    }
    *rest = &rest[1..];
    Some(is_template)
}
