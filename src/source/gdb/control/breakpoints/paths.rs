//! The name of the user's source file in a program that was built somewhere else.

use std::path::{Path, PathBuf};

use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi;

/// `None` where the program has the user's own path, or nothing that is surely the same file.
pub async fn built_as(gdb: &Gdb, file: &Path, mapped: Option<&Path>) -> Option<PathBuf> {
    // gdb itself matches a relative path by its end.
    let name = file.file_name().filter(|_| file.is_absolute())?.to_str()?;
    // gdb's patterns are of the basic kind, so the exact name is checked below.
    let pattern: String = name
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '.' })
        .collect();
    let command = format!(
        "-file-list-exec-source-files --basename -- {}",
        mi::quote(&pattern)
    );
    let reply = gdb.send(command).await.ok()?.fields;
    let listed = reply
        .items("files")
        .filter_map(|it| it.text("fullname"))
        .map(PathBuf::from);
    let mut listed: Vec<_> = listed.filter(|it| it.ends_with(name)).collect();
    listed.sort();
    listed.dedup();
    let is_own = |other: &PathBuf| other == file || other.canonicalize().is_ok_and(|it| it == file);
    if listed.iter().any(is_own) {
        return None;
    }
    if let Some(mapped) = mapped {
        return Some(mapped.to_owned());
    }
    // Then it is another file of the same name.
    listed.retain(|other| !(gdb.host.is_local() && other.exists()));
    best_match(file, listed, Path::exists)
}

fn best_match(
    file: &Path,
    listed: Vec<PathBuf>,
    exists: impl Fn(&Path) -> bool,
) -> Option<PathBuf> {
    let shared = |other: &Path| {
        let pairs = file.iter().rev().zip(other.iter().rev());
        pairs.take_while(|(a, b)| a == b).count()
    };
    let most = listed.iter().map(|it| shared(it)).max()?;
    let mut best = listed.into_iter().filter(|it| shared(it) == most);
    let (found, None) = (best.next()?, best.next()) else {
        return None;
    };
    // `/build/a/main.cu` is not the user's `b/main.cu` if they have an `a/main.cu` too.
    let parts: Vec<_> = found.iter().skip(1).collect();
    let longer: PathBuf = parts[parts.len().saturating_sub(most + 1)..]
        .iter()
        .collect();
    let mut others = file.ancestors().skip(1).map(|folder| folder.join(&longer));
    (!others.any(|other| other != file && exists(&other))).then_some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(listed: &[&str], expected: Option<&str>) {
        let listed = listed.iter().map(PathBuf::from).collect();
        let exists = |path: &Path| path == Path::new("/home/p/a/main.cu");
        let found = best_match(Path::new("/home/p/b/main.cu"), listed, exists);
        assert_eq!(found.as_deref(), expected.map(Path::new));
    }

    #[test]
    fn a_file_is_matched_only_where_no_other_fits_as_well() {
        check(&["/build/main.cu"], Some("/build/main.cu"));
        check(
            &["/build/a/main.cu", "/build/b/main.cu"],
            Some("/build/b/main.cu"),
        );
        check(&["/build/a/main.cu"], None);
        check(&["/one/main.cu", "/two/main.cu"], None);
    }
}
