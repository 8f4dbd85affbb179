//! Finds problems in what nvcc, ptxas, gcc, clang, linkers and CMake print.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::{Problem, Severity, SourceLine};
use crate::workspace::fields::Fields;
use crate::workspace::jsonc::{FileResult, Node};
use crate::workspace::layers::whole_number;

const MAX_DETAILS: usize = 12;

/// The first that matches counts. All apply to every task, whatever its `problemMatcher` says.
const FORMATS: [&str; 8] = [
    // nvcc's front end
    r"^(?<file>[^\s(].*?)\((?<line>[0-9]+)\): (?:catastrophic |internal )?(?<severity>[Ee]rror|[Ww]arning|remark)(?: #[0-9A-Z-]+)?: (?<message>.*)",
    // gcc and clang
    r"^(?<file>[^\s:][^:]*):(?<line>[0-9]+):(?:(?<column>[0-9]+):)? +(?:fatal )?(?<severity>error|warning|note): (?<message>.*)",
    // ptxas, on PTX that is gone by now
    r"^(?<tool>ptxas) .*, line [0-9]+; (?<severity>error|warning|fatal) *: (?<message>.*)",
    r"^(?<tool>ptxas|nvcc|nvlink|fatbinary|cicc) (?<severity>error|warning|fatal) *: (?<message>.*)",
    // GNU ld, with and without debug information
    r"^(?:\S*ld(?:\.\w+)?: )?(?<file>[^:]+):(?:(?<line>[0-9]+):)?(?:\([^)]*\):)? (?<message>(?:undefined reference to|multiple definition of) .*)",
    r"^(?:\S*[/-])?(?<tool>ld(?:\.\w+)?|mold|gcc|g\+\+|cc|c\+\+|cc1|cc1plus|clang(?:\+\+)?)(?:-[0-9]+)?: (?:fatal )?(?<severity>error|warning): (?<message>.*)",
    r"^(?:\S*[/-])?(?<tool>ld(?:\.\w+)?): (?<message>(?:cannot |.*undefined reference).*)",
    r"^CMake (?<severity>Error|Warning)(?: at (?<file>[^:]+):(?<line>[0-9]+)(?: \(\w+\))?| in [^:]+)?: ?(?<message>.*)",
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    FORMATS
        .iter()
        .filter_map(|format| Regex::new(format).ok())
        .collect()
});

/// How one task's output is read.
#[derive(Clone, Debug, Default)]
pub(super) struct Matching {
    /// Where a relative file name may start.
    pub folders: Vec<PathBuf>,
    /// The line with which a background task says that it is ready.
    pub ready: Option<Regex>,
    own: Vec<OwnPattern>,
}

/// A task's own one-line `pattern`, with the numbers of its groups.
#[derive(Clone, Debug)]
struct OwnPattern {
    regex: Regex,
    groups: Vec<(String, usize)>,
}

impl Matching {
    pub fn read(fields: &Fields) -> FileResult<Self> {
        let mut matching = Self::default();
        // These are JavaScript's expressions. The rare one that Rust cannot read stops no build.
        let regex = |node: &Node| {
            let text = node.text_at("regexp").or(node.scalar())?;
            let warn = |_: &_| {
                fields
                    .resolver
                    .warn(node.error("this pattern is ignored").to_string())
            };
            Regex::new(text).inspect_err(warn).ok()
        };
        for matcher in fields.layers.items("problemMatcher") {
            if let [_, folder] = matcher.items_at("fileLocation")
                && folder.scalar().is_some()
            {
                matching
                    .folders
                    .push(fields.resolver.path(&fields.resolver.text(folder)?));
            }
            matching.ready = matcher
                .at("background.endsPattern")
                .and_then(regex)
                .or(matching.ready);
            if let [pattern] = matcher.items_at("pattern")
                && pattern.is_object()
                && let Some(regex) = regex(pattern)
            {
                let groups = (pattern.entries().iter())
                    .filter_map(|(name, n)| Some((name.clone(), whole_number(n.scalar()?)?)));
                let groups = groups.collect();
                matching.own.push(OwnPattern { regex, groups });
            }
        }
        Ok(matching)
    }
}

pub(super) struct Matcher<'a> {
    matching: &'a Matching,
    group: &'a str,
    /// The folders that make or ninja said it entered.
    entered: Vec<PathBuf>,
    /// The latest problem, while lines that belong to it may follow.
    open: Option<Problem>,
}

impl<'a> Matcher<'a> {
    pub fn new(matching: &'a Matching, group: &'a str) -> Self {
        Self {
            matching,
            group,
            entered: Vec::new(),
            open: None,
        }
    }

    /// Returns the problem that ended before this line.
    pub fn feed(&mut self, line: &str) -> Option<Problem> {
        self.follow_folders(line);
        let found = self.recognise(line);
        let belongs = match &found {
            Some(problem) => problem.severity == Severity::Note,
            None => line.is_empty() || line.starts_with([' ', '\t']) || line.starts_with(">>>"),
        };
        match &mut self.open {
            Some(open) if belongs => {
                if open.message.is_empty() {
                    open.message = line.trim().to_owned();
                } else if !line.trim().is_empty() && open.details.len() < MAX_DETAILS {
                    open.details.push(line.to_owned());
                }
                None
            }
            _ => std::mem::replace(&mut self.open, found),
        }
    }

    pub fn finish(&mut self) -> Option<Problem> {
        self.open.take()
    }

    fn follow_folders(&mut self, line: &str) {
        if !["make", "gmake", "ninja"]
            .iter()
            .any(|tool| line.starts_with(tool))
        {
            return;
        }
        if let Some((_, folder)) = line.split_once(": Entering directory ") {
            let base = self.matching.folders.first().cloned().unwrap_or_default();
            self.entered.truncate(64);
            self.entered
                .push(base.join(folder.trim_matches(['\'', '`', '‘', '’'])));
        } else if line.contains(": Leaving directory ") {
            self.entered.pop();
        }
    }

    fn recognise(&self, line: &str) -> Option<Problem> {
        let known = PATTERNS.iter().filter(|_| line.contains(':'));
        if let Some(found) = known.filter_map(|pattern| pattern.captures(line)).next() {
            return Some(self.problem(|name| Some(found.name(name)?.as_str())));
        }
        self.matching.own.iter().find_map(|own| {
            let found: Captures = own.regex.captures(line)?;
            Some(
                self.problem(|name| match own.groups.iter().find(|(n, _)| n == name) {
                    Some((_, number)) => Some(found.get(*number)?.as_str()),
                    None => (name == "message").then_some(line),
                }),
            )
        })
    }

    fn problem<'t>(&self, part: impl Fn(&str) -> Option<&'t str>) -> Problem {
        let number = |name| part(name)?.parse().ok().filter(|&n: &u32| n > 0);
        let place = part("file")
            .zip(number("line"))
            .map(|(file, line)| SourceLine {
                file: self.locate(file),
                line,
            });
        let message = part("message").unwrap_or_default().trim();
        Problem {
            severity: match part("severity").map(str::to_lowercase).as_deref() {
                Some("warning") => Severity::Warning,
                Some("note" | "remark" | "info") => Severity::Note,
                _ => Severity::Error,
            },
            message: match part("tool").or(part("file").filter(|_| place.is_none())) {
                Some(source) => format!("{source}: {message}"),
                None => message.to_owned(),
            },
            place,
            column: number("column"),
            group: self.group.to_owned(),
            ..Problem::default()
        }
    }

    fn locate(&self, file: &str) -> PathBuf {
        let folders = self.entered.iter().rev().chain(&self.matching.folders);
        let mut candidates = folders.map(|folder| folder.join(file));
        let found = candidates.clone().find_map(|path| path.canonicalize().ok());
        found
            .or_else(|| candidates.next())
            .unwrap_or_else(|| file.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problems(output: &str) -> Vec<Problem> {
        let matching = Matching {
            folders: vec!["/p".into()],
            ..Matching::default()
        };
        let mut matcher = Matcher::new(&matching, "build");
        let mut found: Vec<_> = output
            .lines()
            .filter_map(|line| matcher.feed(line))
            .collect();
        found.extend(matcher.finish());
        found
    }

    #[track_caller]
    fn check(output: &str, expected: &[&str]) {
        let describe = |problem: Problem| {
            let place = problem
                .place
                .map(|p| format!("{}:{} ", p.file.display(), p.line));
            format!(
                "{}{}: {}",
                place.unwrap_or_default(),
                problem.severity,
                problem.message
            )
        };
        assert_eq!(
            problems(output)
                .into_iter()
                .map(describe)
                .collect::<Vec<_>>(),
            expected
        );
    }

    #[test]
    fn the_cuda_tools() {
        assert_eq!(PATTERNS.len(), FORMATS.len());
        check(
            "a.cu(2): error: identifier \"x\" is undefined\n\
             1 error detected in the compilation of \"a.cu\".\n\
             /a b (1)/k.cuh(7): warning #177-D: variable \"v\" was declared but never referenced\n\
             ptxas /tmp/tmpxft_0-6_c.ptx, line 30; error   : Not a name of any known instruction\n\
             ptxas fatal   : Unresolved extern function '_Z1gi'\n\
             ptxas info    : Used 8 registers\n\
             nvcc fatal   : Unsupported gpu architecture 'sm_11'\n\
             nvlink error   : Undefined reference to '_Z1gi' in 'b.o'",
            &[
                "/p/a.cu:2 error: identifier \"x\" is undefined",
                "/a b (1)/k.cuh:7 warning: variable \"v\" was declared but never referenced",
                "error: ptxas: Not a name of any known instruction",
                "error: ptxas: Unresolved extern function '_Z1gi'",
                "error: nvcc: Unsupported gpu architecture 'sm_11'",
                "error: nvlink: Undefined reference to '_Z1gi' in 'b.o'",
            ],
        );
    }

    #[test]
    fn host_compilers_linkers_and_cmake() {
        check(
            "make[1]: Entering directory '/p/sub'\n\
             m.cu:1:10: fatal error: nope.h: No such file or directory\n\
             make[1]: Leaving directory '/p/sub'\n\
             e.cpp:2:6: warning: unused variable 'z' [-Wunused-variable]\n\
             /usr/bin/ld: /tmp/cc.o: in function `main':\n\
             /p/l.cpp:2: undefined reference to `g()'\n\
             /usr/bin/ld: /p/l.cpp:3:(.text+0x9): undefined reference to `h()'\n\
             l.cpp:(.text+0x5): undefined reference to `g()'\n\
             /usr/bin/ld: cannot find -lnope: No such file or directory\n\
             collect2: error: ld returned 1 exit status\n\
             ld.lld: error: undefined symbol: g()\n\
             clang++-17: error: no such file or directory: 'x.cpp'\n\
             CMake Error at CMakeLists.txt:4 (add_executable):\n  Cannot find source file:\n\n    x.cu\n\
             make: *** [Makefile:2: all] Error 1",
            &[
                "/p/sub/m.cu:1 error: nope.h: No such file or directory",
                "/p/e.cpp:2 warning: unused variable 'z' [-Wunused-variable]",
                "/p/l.cpp:2 error: undefined reference to `g()'",
                "/p/l.cpp:3 error: undefined reference to `h()'",
                "error: l.cpp: undefined reference to `g()'",
                "error: ld: cannot find -lnope: No such file or directory",
                "error: ld.lld: undefined symbol: g()",
                "error: clang++: no such file or directory: 'x.cpp'",
                "/p/CMakeLists.txt:4 error: Cannot find source file:",
            ],
        );
    }

    #[test]
    fn quoted_source_and_notes_stay_with_their_problem() {
        let found = problems("e.c:2:9: error: no f\n    2 | f(1)\ne.h:1:1: note: see g\ndone\n  x");
        assert_eq!(found.len(), 1);
        assert_eq!(found[0].column, Some(9));
        assert_eq!(found[0].details, ["    2 | f(1)", "e.h:1:1: note: see g"]);
    }
}
