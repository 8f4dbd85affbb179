//! Python programs: which GPU frameworks one uses, and what each needs to be debugged.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::model::EnvChange;
use crate::text::outline::{Side, function_at};
use crate::text::pattern;

#[derive(Debug, PartialEq, Eq)]
pub struct Framework {
    pub name: &'static str,
    /// What its settings do.
    pub effect: &'static str,
    /// Text by which a script shows that it uses it.
    signs: &'static [&'static str],
    /// Each variable, its value, and whether that is also what it does when unset.
    settings: &'static [(&'static str, &'static str, bool)],
}

/// `DISABLE_PTXAS_OPT` is not here: with it Triton 3.6 leaves no line to stop at. Nor is
/// `LLVM_EXTRACT_DI_LOCAL_VARIABLES`, whose variables show floats as integers.
const FRAMEWORKS: [Framework; 4] = [
    Framework {
        name: "Triton",
        effect: "keeps its kernels' lines",
        signs: &["import triton", "from triton"],
        settings: &[
            ("TRITON_DISABLE_LINE_INFO", "0", true),
            ("DISABLE_PTXAS_OPT", "0", true),
        ],
    },
    Framework {
        name: "CuPy",
        effect: "compiles kernels for debugging and keeps their source",
        signs: &["import cupy", "from cupy"],
        settings: &[
            ("CUPY_CUDA_COMPILE_WITH_DEBUG", "1", false),
            ("CUPY_CACHE_SAVE_CUDA_SOURCE", "1", false),
        ],
    },
    Framework {
        name: "Numba",
        effect: "compiles kernels for debugging, unoptimized",
        signs: &["from numba import cuda", "numba.cuda"],
        settings: &[
            ("NUMBA_CUDA_DEBUGINFO", "1", false),
            ("NUMBA_OPT", "0", false),
        ],
    },
    Framework {
        name: "PyTorch",
        effect: "compiles extensions with -g -G from now on; delete one's build folder to have it rebuilt",
        signs: &["cpp_extension"],
        settings: &[("NVCC_APPEND_FLAGS", "-g -G", false)],
    },
];

impl Framework {
    pub fn settings(&self) -> impl Iterator<Item = EnvChange> {
        self.settings
            .iter()
            .map(|&(name, value, _)| EnvChange::set(name, value))
    }
}

/// The frameworks that `scripts` use and whose settings the environment lacks.
pub fn unprepared(
    scripts: &[String],
    variable: impl Fn(&str) -> Option<String>,
) -> Vec<&'static Framework> {
    let is_used = |framework: &Framework| {
        let mut code = scripts
            .iter()
            .flat_map(|script| script.lines())
            .filter(|line| !line.trim_start().starts_with('#'));
        code.any(|line| framework.signs.iter().any(|sign| line.contains(sign)))
    };
    let is_set = |&(name, wanted, by_default): &(&str, &str, bool)| {
        variable(name).map_or(by_default, |value| value.contains(wanted))
    };
    FRAMEWORKS
        .iter()
        .filter(|framework| is_used(framework) && !framework.settings.iter().all(is_set))
        .collect()
}

/// The kernel, if `line` of a script is inside CUDA source that it holds in a string.
///
/// Such code is compiled under a generated file name, so a breakpoint on the script never binds.
pub fn embedded_kernel(script: &str, line: u32) -> Option<String> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?s)"""(.*?)"""|'''(.*?)'''"#));
    STRING.captures_iter(script).find_map(|found| {
        let string = found.get(1).or(found.get(2))?;
        let lines_before = script[..string.start()].matches('\n').count() as u32;
        let function = function_at(string.as_str(), line.checked_sub(lines_before)?)?;
        (function.side == Side::Kernel).then_some(function.name)
    })
}

/// CuPy compiles in a folder that it deletes. It saves the source here, under the same name.
pub fn cupy_cache(variable: impl Fn(&str) -> Option<String>) -> Option<PathBuf> {
    let default = || Some(Path::new(&variable("HOME")?).join(".cupy/kernel_cache"));
    variable("CUPY_CACHE_DIR")
        .map(PathBuf::from)
        .or_else(default)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(name: &str) -> String {
        std::fs::read_to_string(format!("tests/fixtures/programs/py_{name}.py")).unwrap()
    }

    #[track_caller]
    fn check(name: &str, environment: &[(&str, &str)], expected: &[&str]) {
        let variable = |wanted: &str| {
            environment
                .iter()
                .find(|(name, _)| *name == wanted)
                .map(|(_, value)| (*value).to_owned())
        };
        let names: Vec<_> = unprepared(&[script(name)], variable)
            .iter()
            .map(|it| it.name)
            .collect();
        assert_eq!(names, expected);
    }

    #[test]
    fn settings_are_offered_only_where_they_are_lacking() {
        check("cupy", &[], &["CuPy"]);
        check(
            "cupy",
            &[
                ("CUPY_CUDA_COMPILE_WITH_DEBUG", "1"),
                ("CUPY_CACHE_SAVE_CUDA_SOURCE", "1"),
            ],
            &[],
        );
        check("numba", &[], &["Numba"]);
        check("triton", &[], &[]);
        check("triton", &[("TRITON_DISABLE_LINE_INFO", "1")], &["Triton"]);
        check("torch", &[], &[]);
    }

    #[test]
    fn a_kernel_in_a_string_is_found() {
        let lines = [1, 6, 9].map(|line| embedded_kernel(&script("cupy"), line));
        assert_eq!(lines, [None, Some("scale".to_owned()), None]);
    }
}
