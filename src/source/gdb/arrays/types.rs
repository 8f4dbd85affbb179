//! What `ptype` says of a pointer or an array.

use crate::model::MemorySpace;

#[derive(Debug, PartialEq, Eq)]
pub enum Form {
    Pointer,
    /// With its length. `extern __shared__ float x[]` has none.
    Array(Option<u64>),
    /// Neither: a number or a structure.
    Single,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Type {
    pub form: Form,
    /// Of the arrays that it holds or points to.
    pub inner_lengths: Vec<u64>,
    /// The innermost type that is no array.
    pub item: String,
    /// Where the items are, if cuda-gdb knows.
    pub space: Option<MemorySpace>,
}

impl Type {
    pub fn parse(ptype: &str) -> Option<Self> {
        let text = without_members(ptype.trim().strip_prefix("type = ")?);
        let name_end = text.rfind('>').map_or(0, |at| at + 1);
        let name_end = match text[name_end..].find(['*', '&', '[', '(']) {
            Some(at) => name_end + at,
            None => text.len(),
        };
        let (name, declarator) = text.split_at(name_end);
        let (stars, lengths) =
            declarator.split_at(declarator.find('[').unwrap_or(declarator.len()));
        let mut lengths = (lengths.split('[').skip(1))
            .map(|it| it.split(']').next().and_then(|it| it.parse().ok()));
        // `float (*)[4]` points to arrays, and `float *[4]` is an array of pointers.
        let (item_stars, form) = match stars.rsplit_once('*') {
            Some((before, _)) if before.contains('(') || !declarator.contains('[') => {
                (before, Form::Pointer)
            }
            _ => match lengths.next() {
                Some(length) => (stars, Form::Array(length.filter(|&it| it > 0))),
                None => (stars, Form::Single),
            },
        };
        let words = name.split(' ').filter(|word| {
            let is_keyword = ["const", "volatile", "struct", "class", "union"].contains(word);
            !(word.is_empty() || word.starts_with('@') || is_keyword)
        });
        let item = words.collect::<Vec<_>>().join(" ");
        let (item, marks) = match item_stars.rsplit_once('*') {
            Some((_, marks)) => (format!("{item} *"), marks),
            None => (item, name.split('<').next().unwrap_or(name)),
        };
        Some(Self {
            form,
            inner_lengths: lengths.collect::<Option<_>>()?,
            item,
            space: marks.split(' ').find_map(marked_space),
        })
    }
}

/// `struct A : public B { ... } *` is `struct A *`.
fn without_members(text: &str) -> String {
    let (Some((head, _)), Some((_, tail))) = (text.split_once('{'), text.rsplit_once('}')) else {
        return text.to_owned();
    };
    let name = head.split(" : ").next().unwrap_or(head);
    format!("{name}{tail}")
}

fn marked_space(word: &str) -> Option<MemorySpace> {
    Some(match word.strip_prefix('@')? {
        "global" | "managed_global" => MemorySpace::Global,
        "shared" => MemorySpace::Shared,
        "local" => MemorySpace::Local,
        "constant" => MemorySpace::Constant,
        "parameter" => MemorySpace::Parameter,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Element;

    #[test]
    fn types_tell_their_form_and_where_their_items_are() {
        // The form, the inner lengths, the item and the space.
        for (text, expected) in [
            ("const @generic float * @parameter", "Pointer [] float"),
            ("@shared float [4][8]", "Array(Some(4)) [8] float @shared"),
            ("@shared float (*)[4][8]", "Pointer [4, 8] float @shared"),
            ("@shared float []", "Array(None) [] float @shared"),
            (
                "@generic float * @parameter *",
                "Pointer [] float * @parameter",
            ),
            ("@shared int *[3]", "Array(Some(3)) [] int *"),
            ("unsigned int (&)[3]", "Array(Some(3)) [] unsigned int"),
            ("int *&", "Pointer [] int"),
            (
                "@local struct A {\n  int *b[2];\n} *",
                "Pointer [] A @local",
            ),
            ("class A<int*> : public B<int> {\n} &", "Single [] A<int*>"),
            ("unsigned long", "Single [] unsigned long"),
        ] {
            let it = Type::parse(&format!("type = {text}\n")).unwrap();
            assert!(!it.item.contains('@'), "{it:?}");
            let mut found = format!("{:?} {:?} {}", it.form, it.inner_lengths, it.item);
            found.extend(it.space.map(|space| format!(" @{}", space.name())));
            assert_eq!(found, expected, "{text}");
        }
    }

    #[test]
    fn names_give_elements() {
        use Element::*;
        for (name, size, expected) in [
            ("float", 4, Some(F32)),
            ("float4", 16, Some(F32)),
            ("std::complex<double>", 16, Some(F64)),
            ("__half2", 4, Some(F16)),
            ("c10::Half", 2, Some(F16)),
            ("__nv_bfloat16", 2, Some(Bf16)),
            ("__nv_bfloat162", 4, Some(Bf16)),
            ("__nv_fp8_e4m3", 1, Some(E4m3)),
            ("c10::Float8_e5m2", 1, Some(E5m2)),
            ("c10::Float8_e5m2fnuz", 1, None),
            ("unsigned long long", 8, Some(U64)),
            ("short", 2, Some(I16)),
            ("uchar4", 4, Some(U8)),
            ("int3", 12, Some(I32)),
            ("bool", 1, Some(U8)),
            ("float *", 8, Some(U64)),
            ("long double", 16, None),
            ("std::pair<float, float>", 8, None),
            ("Cell", 8, None),
        ] {
            assert_eq!(Element::of_type(name, size), expected, "{name}");
        }
    }
}
