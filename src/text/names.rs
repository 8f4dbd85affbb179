//! C++ names and types, made short enough to read.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::words::pattern;

/// A name of up to this many characters keeps its template arguments and namespaces.
const ROOM: usize = 44;

/// Template arguments that are nearly always defaults.
const DEFAULTS: [&str; 6] = [
    "std::allocator<",
    "std::char_traits<",
    "std::default_delete<",
    "std::equal_to<",
    "std::hash<",
    "std::less<",
];

/// Replaces each mangled name in `text`. cuda-gdb prints many device types mangled.
pub fn demangle(text: &str) -> Cow<'_, str> {
    static MANGLED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b_Z\w+"));
    MANGLED.replace_all(text, |found: &Captures| {
        cpp_demangle::Symbol::new(&found[0])
            .ok()
            .and_then(|symbol| symbol.demangle().ok())
            .unwrap_or_else(|| found[0].to_owned())
    })
}

/// Makes base classes readable in a value or a member's name. To nvcc's device code, a base is a
/// member called `__b_` and its mangled type.
pub fn name_bases(text: &str) -> Cow<'_, str> {
    // Quoted text is the program's own.
    static BASE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#""(\\.|[^"\\])*"|\b__b_([NS0-9]\w+)"#));
    BASE.replace_all(text, |found: &Captures| {
        let mangled = found.get(2).map(|base| format!("_Z{}", base.as_str()));
        match mangled.filter(|mangled| demangle(mangled) != *mangled) {
            Some(mangled) => format!("<{}>", shorten_name(&mangled)),
            None => found[0].to_owned(),
        }
    })
}

/// A function or a type for a narrow column. Show the whole on hover.
///
/// A function loses its return type and parameters. What is still too long loses its template
/// arguments, the deepest first, and then its namespaces.
pub fn shorten_name(name: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(\(anonymous namespace\)|<unnamed>|\b(__cxx11|__[0-9]|(_V|CUB|THRUST)_[0-9]+_\w+|_(INTERNAL|GLOBAL__N)_\w+))::| ?\[(abi:|clone )[^\]]*\]",
        )
    });
    static NAMESPACES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[^\w:])([a-z_]\w*::)+"));
    let name = demangle(name);
    let name = NOISE.replace_all(&name, "");
    let mut name = without_defaults(without_signature(&name))
        .replace(" >", ">")
        .replace("std::basic_string<char>", "std::string");
    let fits = |name: &str| name.chars().count() <= ROOM;
    for depth in (0..3).rev() {
        if fits(&name) {
            return name;
        }
        let bare = NAMESPACES.replace_all(&name, "$1");
        if depth == 0 && fits(&bare) {
            return bare.into_owned();
        }
        name = fold_templates(&name, depth);
    }
    match fits(&name) {
        true => name,
        false => NAMESPACES.replace_all(&name, "$1").into_owned(),
    }
}

/// Each character with its offset and the number of brackets around it. A bracket is outside itself.
fn nesting(name: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let mut depth = 0_usize;
    name.char_indices().map(move |(offset, character)| {
        let before = &name[..offset];
        if before
            .trim_end_matches(['<', '>', '-', '='])
            .ends_with("operator")
            && matches!(character, '<' | '>')
        {
            return (offset, ' ', depth);
        }
        match character {
            '<' | '(' | '{' | '[' => {
                depth += 1;
                (offset, character, depth - 1)
            }
            '>' | ')' | '}' | ']' => {
                depth = depth.saturating_sub(1);
                (offset, character, depth)
            }
            _ => (offset, character, depth),
        }
    })
}

/// A function's qualified name, from its signature. Anything else stays as it is.
pub fn without_signature(name: &str) -> &str {
    let signature = name.trim_end_matches(" const");
    let outermost = |wanted: char, text: &str| {
        nesting(text)
            .filter(|&(_, character, depth)| character == wanted && depth == 0)
            .last()
            .map(|(offset, ..)| offset)
    };
    let Some(open) = outermost('(', signature).filter(|_| signature.ends_with(')')) else {
        return name;
    };
    let head = &signature[..open];
    let is_outermost = |(at, _)| nesting(head).any(|(offset, _, depth)| offset == at && depth == 0);
    if head.match_indices("operator").any(is_outermost) {
        return head.strip_suffix("operator").map_or(head, |_| name);
    }
    // `void (int)` and `void (*)(int)` are types.
    if !head.ends_with(|last: char| last.is_alphanumeric() || matches!(last, '_' | '>')) {
        return name;
    }
    outermost(' ', head).map_or(head, |space| &head[space + 1..])
}

/// The types of a mangled function's parameters, as a source would write them.
pub fn parameter_types(symbol: &str) -> Option<Vec<String>> {
    static POINTER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(.*?)((?: const| volatile)*)((?:[*&]+(?: const| volatile| restrict)*)+)$")
    });
    let signature = demangle(symbol);
    let outermost = nesting(&signature).filter(|&(_, it, depth)| it == '(' && depth == 0);
    let list = signature[outermost.last()?.0 + 1..].strip_suffix(')')?;
    let commas = nesting(list).filter(|&(_, it, depth)| it == ',' && depth == 0);
    let mut start = 0;
    let types = (commas.map(|(offset, ..)| offset).chain([list.len()])).map(|end| {
        let written = list[std::mem::replace(&mut start, end + 1)..end].trim();
        POINTER
            .replace(written, "$2 $1 $3")
            .trim()
            .replace("* const*", "*const *")
            .replace("* const", "*const")
    });
    Some(types.filter(|it| !it.is_empty()).collect())
}

fn without_defaults(name: &str) -> String {
    let mut name = name.to_owned();
    for default in DEFAULTS {
        while let Some(start) = name.find(&format!(", {default}")) {
            let close = nesting(&name[start..])
                .find(|&(_, character, depth)| character == '>' && depth == 0);
            let Some((length, ..)) = close else { break };
            name.replace_range(start..=start + length, "");
        }
    }
    name
}

/// Puts `…` in place of the arguments of each template that is inside `keep` brackets.
fn fold_templates(name: &str, keep: usize) -> String {
    let mut folded = String::new();
    let mut folding = false;
    for ((_, character, depth), original) in nesting(name).zip(name.chars()) {
        folding &= depth > keep;
        if !folding {
            folded.push(original);
        }
        if character == '<' && depth == keep {
            folded.push('…');
            folding = true;
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[track_caller]
    fn check(name: &str, expected: &str) {
        assert_eq!(shorten_name(name), expected);
    }

    #[test]
    fn short_names_and_types_stay() {
        for name in [
            "scatter",
            "multiply<32>",
            "??",
            "@global float * @register",
            "@shared float [32][32]",
            "void (*)(int)",
            "unsigned long",
            "Grid::operator()",
            "operator<<",
        ] {
            check(name, name);
        }
    }

    #[test]
    fn functions_lose_their_signature() {
        check("scatter(float*)", "scatter");
        check("_Z7scatterPf", "scatter");
        check("descend(int) [clone overflow(int*, long)]", "descend");
        check(
            "__main__::scale[abi:v1][abi:cw51cX](Array<float, 1, C>)",
            "__main__::scale",
        );
        check("void multiply<32>(float const*, int)", "multiply<32>");
        check("Grid::operator()(int) const", "Grid::operator()");
        check(
            "void at::native::(anonymous namespace)::indexSelectSmallIndex<float, long, unsigned int, 2, 2, -2>(at::cuda::detail::TensorInfo<float, unsigned int>, int, long)",
            "at::native::indexSelectSmallIndex<…>",
        );
        check(
            "at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>, std::array<char*, 1ul> >",
            "at::native::vectorized_elementwise_kernel<…>",
        );
    }

    #[test]
    fn types_are_demangled_and_lose_their_defaults() {
        check("std::vector<int, std::allocator<int> >", "std::vector<int>");
        check(
            "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
            "std::string",
        );
        check(
            "std::map<int, float, std::less<int>, std::allocator<std::pair<int const, float> > > &",
            "std::map<int, float> &",
        );
        check(
            "@shared _ZN3cub17CUB_300001_SM_90011BlockReduceIiLi64ELNS0_20BlockReduceAlgorithmE2ELi1ELi1EE11TempStorageE",
            "@shared cub::BlockReduce<…>::TempStorage",
        );
    }

    #[test]
    fn parameters_have_the_types_that_the_source_wrote() {
        for (symbol, expected) in [
            (
                "_Z6gatherPKfPKiPfi",
                Some("const float *; const int *; float *; int"),
            ),
            (
                "_Z1kPKPfPViPPKc",
                Some("float *const *; volatile int *; const char **"),
            ),
            (
                "_Z1kI4PairIifEEvT_jb",
                Some("Pair<int, float>; unsigned int; bool"),
            ),
            ("_ZN12_GLOBAL__N_11kEPFviiE", Some("void (*)(int, int)")),
            ("_Z1kv", Some("")),
            ("triton_kernel", None),
        ] {
            let types = parameter_types(symbol).map(|all| all.join("; "));
            assert_eq!(types.as_deref(), expected, "{symbol}");
        }
    }

    #[test]
    fn base_classes_are_named() {
        let base = "__b_N3cub17CUB_300001_SM_90013UninitializedINS0_6detail25BlockReduceWarpReductionsIiLi64ELi1ELi1EE11TempStorageEEE";
        let value = format!("{{{base} = {{a = 1}}, __b_4Base = \"__b_4Base\", __b_x = 2}}");
        let expected = "{<cub::Uninitialized<…>> = {a = 1}, <Base> = \"__b_4Base\", __b_x = 2}";
        assert_eq!(name_bases(&value), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn unbalanced_text_is_no_trouble(name in r"(_Z|operator|, std::less<|[a-c<>(), :é]){0,60}") {
            prop_assert!(name.trim().is_empty() || !shorten_name(&name).is_empty());
        }
    }
}
