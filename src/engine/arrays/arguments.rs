//! A kernel without variables still has its arguments, by the names that the diagnosis uses.

use crate::engine::{Session, Sessions};
use crate::model::{ArrayRequest, Element, split_list};

/// The request with values in place of those names. `None` until they are read.
pub fn with_arguments(
    request: &ArrayRequest,
    session: &Session,
    sessions: &Sessions,
) -> Option<ArrayRequest> {
    let is_on_gpu = session.view().is_some_and(|it| it.focus.gpu().is_some());
    let is_name = request
        .expression
        .chars()
        .all(|it| it == '_' || it.is_alphanumeric());
    let mut request = request.clone();
    if !is_name || !(is_on_gpu || session.dump().is_some()) {
        return Some(request);
    }
    let has_variables = match session.dump() {
        Some(dump) => dump.has_variables(),
        None => Some(session.locals())
            .filter(|it| !it.is_stale)?
            .fresh()
            .is_some_and(|it| !it.is_empty()),
    };
    if has_variables {
        return Some(request);
    }
    let arguments = Some(sessions.arguments(session)).filter(|it| !it.is_stale)?;
    let find = |name: &str| {
        let mut all = arguments.fresh()?.iter().enumerate();
        let found =
            all.find(|(at, it)| it.name.as_deref() == Some(name) || name == format!("arg{at}"));
        Some(found?.1)
    };
    if let Some((argument, pointer)) =
        find(&request.expression).and_then(|it| Some((it, it.pointer?)))
    {
        request.element = request
            .element
            .or(argument.type_name.as_deref().and_then(Element::of_pointer));
        request.expression = format!("{:#x}", pointer.address);
    }
    for list in [&mut request.shape, &mut request.strides, &mut request.first] {
        let items = split_list(list).into_iter().map(|item| {
            let value = find(item.trim()).and_then(|it| it.value.clone());
            value.unwrap_or_else(|| item.to_string())
        });
        *list = Vec::from_iter(items).join(",");
    }
    Some(request)
}
