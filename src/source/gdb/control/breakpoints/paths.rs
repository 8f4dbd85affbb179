//! Which of a program's source files is the user's, whatever it was called in the build.
//!
//! A line's breakpoint is set by its file's bare name, so that it binds in every library and
//! module that loads later. What else has that name is told apart here.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::SourcePaths;
use crate::source::gdb::mi;
use crate::text::is_word;
use crate::text::paths::{is_header, normalize, shared_names};

const LARGEST_SOURCE: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Other,
    /// The paths end in this many of the same names.
    Ends(usize),
    /// It is here under another path, with the user's text.
    Copy,
    Same,
}

pub struct UsersFile {
    path: PathBuf,
    mapped: Option<PathBuf>,
    project: Option<PathBuf>,
    /// Whether the debugger's paths are this machine's.
    is_local: bool,
    fits: HashMap<PathBuf, Fit>,
}

impl UsersFile {
    /// `None` for a relative path, which gdb itself matches by its end.
    pub fn new(path: &Path, paths: &SourcePaths, is_local: bool) -> Option<Self> {
        path.is_absolute().then(|| Self {
            path: path.to_owned(),
            mapped: paths.built_as.get(path).cloned(),
            project: paths.project.clone(),
            is_local,
            fits: HashMap::new(),
        })
    }

    pub fn name(&self) -> PathBuf {
        self.end(1)
    }

    /// The shortest end of its path that `other` does not have.
    pub fn end_unlike(&self, other: &Path) -> PathBuf {
        self.end(shared_names(&self.path, &normalize(other)) + 1)
    }

    fn end(&self, names: usize) -> PathBuf {
        let skipped = self.path.iter().count().saturating_sub(names);
        self.path.iter().skip(skipped).collect()
    }

    /// Those of the program's files of this name that are the user's.
    pub fn among(&mut self, mut built: Vec<PathBuf>) -> Vec<PathBuf> {
        built.sort();
        built.dedup();
        let fits: Vec<_> = built.iter().map(|it| self.fit(it)).collect();
        let best = fits.iter().copied().max().unwrap_or(Fit::Other);
        let is_a_guess = best == Fit::Ends(1) && fits.iter().filter(|&&it| it == best).count() > 1;
        if best == Fit::Other || is_a_guess {
            return Vec::new();
        }
        // One header is compiled into libraries that were built in different places.
        let least = match is_header(&self.path) {
            true => best.min(Fit::Ends(2)),
            false => best,
        };
        let pairs = built.into_iter().zip(fits);
        pairs.filter(|it| it.1 >= least).map(|it| it.0).collect()
    }

    /// The system's libraries have many a `malloc.c` and `init.c`. In C, a function that the
    /// user's text does not name cannot be from it.
    pub fn rules_out(&mut self, built: &Path, function: &str) -> bool {
        let lacks = |text: String| !text.split(|c| !is_word(c)).any(|word| word == function);
        self.path.extension().is_some_and(|it| it == "c")
            && self.fit(built) == Fit::Ends(1)
            && read(&self.path).is_some_and(lacks)
    }

    /// Its one path in what the debugger has loaded.
    pub async fn built_as(&mut self, gdb: &Gdb) -> Option<PathBuf> {
        // gdb's patterns are of the basic kind, so the exact name is checked below.
        let pattern = (self.name().to_str()?).replace(|c: char| !c.is_ascii_alphanumeric(), ".");
        let command = format!(
            "-file-list-exec-source-files --basename -- {}",
            mi::quote(&pattern)
        );
        let reply = gdb.send(command).await.ok()?.fields;
        let listed = reply.items("files").filter_map(|it| it.text("fullname"));
        let listed = (listed.map(PathBuf::from)).filter(|it| it.ends_with(self.name()));
        let listed = listed.collect();
        let [only] = self.among(listed).try_into().ok()?;
        Some(only)
    }

    fn fit(&mut self, built: &Path) -> Fit {
        if let Some(&known) = self.fits.get(built) {
            return known;
        }
        let plain = normalize(built);
        let is_here = self.is_local && built.is_absolute();
        let fit = match is_here.then(|| built.canonicalize().ok()).flatten() {
            _ if plain == self.path || Some(&plain) == self.mapped.as_ref() => Fit::Same,
            Some(real) => self.fit_of_existing(&real),
            None if has_closer_namesake(&self.path, &plain) => Fit::Other,
            None => Fit::Ends(shared_names(&self.path, &plain)),
        };
        self.fits.insert(built.to_owned(), fit);
        fit
    }

    /// A project that was copied with its build still names the original's files.
    fn fit_of_existing(&self, real: &Path) -> Fit {
        if self.path.canonicalize().is_ok_and(|it| it == real) {
            return Fit::Same;
        }
        let Some((own, other)) = read(&self.path).zip(read(real)) else {
            return Fit::Other;
        };
        let project = self.project.as_ref();
        let is_in_project = project.is_some_and(|it| real.starts_with(it));
        let in_project = project.and_then(|it| self.path.strip_prefix(it).ok());
        let has_its_place = !is_in_project && in_project.is_some_and(|it| real.ends_with(it));
        match own == other {
            // The build may have copied it into its own folder.
            true if is_in_project => Fit::Ends(1),
            _ if has_closer_namesake(&self.path, real) => Fit::Other,
            true => Fit::Copy,
            false if has_its_place && is_edit_of(&own, &other) => Fit::Copy,
            false => Fit::Other,
        }
    }
}

fn read(file: &Path) -> Option<String> {
    let bytes = Host::local().read(file, LARGEST_SOURCE).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether most of the original's lines are still there.
fn is_edit_of(text: &str, original: &str) -> bool {
    let lines: HashSet<_> = text.lines().map(str::trim).collect();
    let telling = || original.lines().map(str::trim).filter(|it| it.len() > 2);
    4 * telling().filter(|it| lines.contains(it)).count() >= 3 * telling().count()
}

/// `/build/a/main.cu` is not the user's `b/main.cu` if they have an `a/main.cu` too.
fn has_closer_namesake(file: &Path, built: &Path) -> bool {
    let names: Vec<_> = built
        .iter()
        .filter(|it| *it != "/" && *it != "..")
        .collect();
    let starts = 0..names.len().saturating_sub(shared_names(file, built));
    let mut ends = starts.map(|start| PathBuf::from_iter(&names[start..]));
    ends.any(|end| {
        let mut others = file.ancestors().skip(1).map(|folder| folder.join(&end));
        others.any(|other| other != file && other != built && other.exists())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(name: &str, built: &[&str], expected: &[&str]) {
        let home = tempfile::tempdir().unwrap();
        let other = home.path().join("p/a").join(name);
        std::fs::create_dir_all(other.parent().unwrap()).unwrap();
        std::fs::write(other, "").unwrap();
        let own = home.path().join("p/b").join(name);
        let mut file = UsersFile::new(&own, &SourcePaths::default(), true).unwrap();
        let found = file.among(built.iter().map(|it| Path::new(it).join(name)).collect());
        let folders: Vec<_> = found.iter().filter_map(|it| it.parent()).collect();
        assert_eq!(folders, Vec::from_iter(expected.iter().map(Path::new)));
    }

    #[test]
    fn a_file_is_matched_only_where_no_other_fits_as_well() {
        check("main.cu", &["/built"], &["/built"]);
        check("main.cu", &["/built/a", "/built/b"], &["/built/b"]);
        check("main.cu", &["/built/a"], &[]);
        check("main.cu", &["/one", "/two"], &[]);
        check("main.cu", &["./out/../a", "./out/../b"], &["./out/../b"]);
        check("main.cu", &["/one/p/b", "/two/b"], &["/one/p/b"]);
        check("k.cuh", &["/one/p/b", "/two/b"], &["/one/p/b", "/two/b"]);
    }
}
