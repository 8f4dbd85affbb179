//! From what the user typed to an address, a memory space and a layout.

use futures_util::future::{OptionFuture, join_all, try_join, try_join_all};

use super::spaces;
use super::types::{Form, Type};
use crate::model::{
    ArrayLayout, ArrayRequest, ArraySpan, Element, Extent, LayoutOptions, LocatedArray,
    MemorySpace, Place, has_effects, split_list,
};
use crate::source::gdb::device_pages::refuse_host_twins;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi;
use crate::source::gdb::queries::{mentions_any, stale_names};
use crate::source::gdb::query::{Query, Scope};

/// Each container's pointer and length, by its members: many builds of cuda-gdb have no
/// pretty-printers, and `data()` is seldom compiled in. `$` is the container.
const CONTAINERS: [(&str, Option<&str>); 9] = [
    // std::vector, in libstdc++ and libc++
    (
        "$._M_impl._M_start",
        Some("$._M_impl._M_finish - $._M_impl._M_start"),
    ),
    ("$.__begin_", Some("$.__end_ - $.__begin_")),
    // thrust::device_vector, host_vector and device_ptr
    (
        "$.m_storage.m_begin.m_iterator.m_iterator",
        Some("$.m_size"),
    ),
    ("$.m_storage.m_begin.m_iterator", Some("$.m_size")),
    ("$.m_iterator", None),
    // std::array and cuda::std::array
    ("$._M_elems", None),
    ("$.__elems_", None),
    // std::shared_ptr and std::span
    ("$._M_ptr", None),
    ("$", None),
];

/// cuda-gdb 13 keeps an address's memory space in its top bits.
const SPACE_TAG: u64 = 0xff << 56;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LocateArray(pub ArrayRequest);

impl Query for LocateArray {
    type Output = LocatedArray;
    const SCOPE: Scope = Scope::Frame;

    async fn run(self, gdb: &Gdb, place: Place) -> Result<LocatedArray> {
        let request = self.0;
        let texts = [
            &request.expression,
            &request.shape,
            &request.strides,
            &request.first,
        ];
        if texts.iter().any(|text| has_effects(text)) {
            return Err(Error::refused(
                "It would change the program, again at every stop.",
            ));
        }
        let stale = stale_names(gdb, place);
        let numbers = |text: &str, what: &'static str| {
            let each = split_list(text).into_iter();
            try_join_all(
                each.map(|it| count(gdb, place, &it, what))
                    .collect::<Vec<_>>(),
            )
        };
        let typed = texts.map(String::as_str).join(" ");
        gdb.refuse_assigning_macros(place, &typed).await?;
        let shape = numbers(&request.shape, "the shape");
        let strides = numbers(&request.strides, "the stride");
        let first = numbers(&request.first, "the start");

        let source = Source::of(gdb, place, request.expression.trim()).await?;
        let twins = refuse_host_twins(gdb, place, &request.expression);
        let ((pointer, extent), ()) = try_join(source.evaluate(gdb, place), twins).await?;
        let options = LayoutOptions {
            element: request.element,
            shape: shape.await?,
            strides: strides.await?,
            first: match first.await?[..] {
                [] => 0,
                [first] => first,
                _ => return Err(Error::refused("The start is one number of elements.")),
            },
        };
        let layout = ArrayLayout::new(&extent, options).map_err(Error::refused)?;
        if pointer == 0 && request.space.or(source.kind.space).is_none() && layout.count() > 0 {
            return Err(Error::refused("It is a null pointer."));
        }
        let pointer = match source.kind.space {
            Some(_) => pointer & !SPACE_TAG,
            None => pointer,
        };
        let address = layout.start_from(pointer).map_err(Error::refused)?;
        let space = match request.space.or(source.kind.space) {
            Some(space) => space,
            None if layout.count() == 0 => MemorySpace::Host,
            None => spaces::find(gdb, place, pointer).await?,
        };
        let may_be_placeholder = space == MemorySpace::Host
            && place.focus.gpu().is_none()
            && spaces::may_be_placeholder(gdb, place, pointer).await;
        let stale = stale.await?;
        Ok(LocatedArray {
            span: ArraySpan {
                space,
                owner: space.is_per_thread().then_some(place.focus),
                address,
                layout,
            },
            extent,
            may_be_placeholder,
            may_be_stale: (texts.iter()).any(|it| !stale.is_empty() && mentions_any(it, &stale)),
        })
    }
}

/// The pointer or array inside an expression.
struct Source {
    data: String,
    length: Option<String>,
    kind: Type,
}

impl Source {
    /// Asks only for types, so nothing is evaluated.
    async fn of(gdb: &Gdb, place: Place, expression: &str) -> Result<Self> {
        let candidates: Vec<_> = match split_repeat(expression) {
            Some((first, length)) => vec![(format!("&({first})"), Some(length.to_owned()))],
            None => {
                let fill = |pattern: &str| pattern.replace('$', &format!("({expression})"));
                let filled = CONTAINERS.map(|(data, length)| (fill(data), length.map(fill)));
                filled.into()
            }
        };
        let ptype = |data| gdb.at(place, mi::console(&format!("ptype/rmt {data}")));
        let answers = join_all(candidates.iter().map(|(data, _)| ptype(data))).await;
        // The last candidate is the expression itself, so that is whose error is kept.
        let mut last = Err(Error::Missing("type"));
        for ((data, length), answer) in candidates.into_iter().zip(answers) {
            last = answer.and_then(|answer| {
                let mut kind = Type::parse(&answer.console).ok_or_else(|| {
                    Error::refused("Its lengths are not in its type. Give its first element's address, and a shape.")
                })?;
                let is_address = is_address(&data, &kind);
                // Where the number is kept says nothing of where it leads.
                kind.space.take_if(|_| is_address);
                Ok(Self { data, length, kind })
            });
            if last.as_ref().is_ok_and(|it| it.kind.form != Form::Single) {
                break;
            }
        }
        last.map_err(|error| match error {
            Error::Refused(cause) if expression.starts_with('(') && cause.contains("Cannot access") => {
                let advice = "cuda-gdb cannot cast a kernel's pointer argument: leave the cast out, and choose the type.";
                Error::Refused(format!("{cause}. {advice}"))
            }
            other => other,
        })
    }

    async fn evaluate(&self, gdb: &Gdb, place: Place) -> Result<(u64, Extent)> {
        let Self { data, length, kind } = self;
        let is_address = is_address(data, kind);
        let depth = kind.inner_lengths.len() + usize::from(kind.form != Form::Single);
        let ampersand = if kind.form == Form::Pointer || is_address {
            ""
        } else {
            "&"
        };
        let pointer = gdb.evaluate(place, &format!("(unsigned long long){ampersand}({data})"));
        let size = format!("sizeof({}({data}))", "*".repeat(depth));
        let is_bytes = is_address || kind.item == "void";
        let size = (!is_bytes).then(|| count(gdb, place, &size, "an element's size"));
        let length = length
            .as_ref()
            .map(|it| count(gdb, place, it, "the length"));

        let pointer = pointer.await.map_err(|error| match error {
            Error::Refused(cause)
                if cause.contains("register") || cause.contains("not located") =>
            {
                Error::Refused(format!("It is not in memory. {cause}"))
            }
            other => other,
        })?;
        let pointer = whole_number(&pointer)
            .ok_or_else(|| Error::Refused(format!("Its address is {pointer}.")))?;
        let item_size = OptionFuture::from(size).await.unwrap_or(Ok(1))?.max(1);
        let extent = Extent {
            item_name: if is_bytes {
                "bytes".into()
            } else {
                kind.item.clone()
            },
            item_size,
            element: Element::of_type(&kind.item, item_size).filter(|_| !is_bytes),
            length: match kind.form {
                Form::Array(length) => length,
                Form::Single if !is_address => Some(1),
                _ => OptionFuture::from(length).await.transpose()?,
            },
            inner_lengths: kind.inner_lengths.clone(),
        };
        Ok((pointer, extent))
    }
}

/// A literal, a register or a 64-bit integer, such as a `CUdeviceptr`.
fn is_address(expression: &str, kind: &Type) -> bool {
    let is_integer = Element::of_type(&kind.item, 8).is_some_and(|it| !it.is_float());
    let text = expression.trim_start_matches('(');
    let is_literal = text.starts_with(|c: char| c.is_ascii_digit() || c == '$');
    kind.form == Form::Single && is_integer && (is_literal || kind.item.contains("long"))
}

/// gdb's `first@length`. Left to gdb, it would read every element just to give their address.
fn split_repeat(expression: &str) -> Option<(&str, &str)> {
    let (first, length) = expression.rsplit_once('@')?;
    let is_outside = first.matches(['(', '[']).count() == first.matches([')', ']']).count();
    (is_outside && !first.is_empty()).then_some((first, length))
}

fn count(
    gdb: &Gdb,
    place: Place,
    expression: &str,
    what: &'static str,
) -> impl Future<Output = Result<u64>> + use<> {
    let asked = (expression.parse::<u64>()).map_err(|_| gdb.evaluate(place, expression));
    async move {
        let answer = match asked {
            Ok(number) => return Ok(number),
            Err(answer) => answer.await,
        };
        let number = answer.and_then(|text| {
            whole_number(&text).ok_or_else(|| Error::Refused(format!("{text} is not a count.")))
        });
        number.map_err(|error| error.during(format_args!("Cannot evaluate {what}")))
    }
}

/// Also reads `32 ' '`, and `(cached) 32`.
fn whole_number(text: &str) -> Option<u64> {
    let text = text.strip_prefix("(cached)").unwrap_or(text);
    text.split_whitespace().next()?.parse().ok()
}
