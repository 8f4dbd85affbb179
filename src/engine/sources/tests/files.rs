//! Finding, reading and watching real files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};

use crate::engine::sources::*;
use crate::host::Host;

struct Bench {
    sources: Sources,
    wakes: mpsc::Receiver<()>,
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Bench {
    fn with(files: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in files {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), file).unwrap();
        }
        let (wake, wakes) = mpsc::channel();
        Self {
            sources: Sources::new(Arc::new(move || wake.send(()).unwrap_or(()))),
            wakes,
            root,
            _folder: folder,
        }
    }

    /// Asks again only when woken, as the window does.
    fn until<T>(&self, ask: impl Fn(&Sources) -> Option<T>) -> T {
        loop {
            if let Some(answer) = ask(&self.sources) {
                return answer;
            }
            self.wakes.recv_timeout(Duration::from_secs(60)).unwrap();
        }
    }

    fn resolve(&self, path: impl AsRef<Path>) -> Resolution {
        self.until(|sources| sources.resolve(&Host::local(), path.as_ref()))
    }

    fn file(&self, name: &str) -> SourceFile {
        SourceFile::local(&self.root.join(name))
    }

    fn elsewhere(&self, name: &str) -> Resolution {
        Resolution::Elsewhere(self.file(name))
    }
}

#[test]
fn the_longest_suffix_wins_and_a_tie_is_not_broken() {
    let mut bench = Bench::with(&["p/a/k.cu", "p/b/k.cu", "dumps/d.cu", "dumps/src/e.cu"]);
    let root = bench.root.clone();
    bench.sources.set_folder(Some(&root.join("p")));
    bench
        .sources
        .note_program(&Host::local(), &root.join("dumps/core"));

    let as_is = Resolution::AsIs(bench.file("p/a/k.cu"));
    assert_eq!(bench.resolve(root.join("p/b/../a/k.cu")), as_is);
    assert_eq!(
        bench.resolve("/ci/out/../b/k.cu"),
        bench.elsewhere("p/b/k.cu")
    );
    assert_eq!(bench.resolve("/gone/d.cu"), bench.elsewhere("dumps/d.cu"));
    assert_eq!(
        bench.resolve("./src/e.cu"),
        bench.elsewhere("dumps/src/e.cu")
    );
    let tie = vec![root.join("p/a/k.cu"), root.join("p/b/k.cu")];
    assert_eq!(bench.resolve("/ci/c/k.cu"), Resolution::Missing(tie));
    // It exists where the test runs, which says nothing about the program.
    assert_eq!(bench.resolve("Cargo.toml"), Resolution::Missing(vec![]));
    assert_eq!(
        bench.sources.to_debugger(&root.join("p/a/k.cu")),
        Path::new("/ci/a/k.cu")
    );
}

#[test]
fn one_located_file_serves_its_siblings() {
    let mut bench = Bench::with(&["w/src/k.cu", "w/include/k.h", "renamed.cu"]);
    let root = bench.root.clone();
    assert_eq!(
        bench.resolve("/ci/include/k.h"),
        Resolution::Missing(vec![])
    );
    bench
        .sources
        .locate(Path::new("/ci/src/k.cu"), &root.join("w/src/k.cu"));
    bench
        .sources
        .locate(Path::new("/ci/old.cu"), &root.join("renamed.cu"));
    let header = Path::new("/ci/include/k.h");
    let found = bench.until(|sources| sources.resolve(&Host::local(), header)?.file().cloned());
    assert_eq!(found, bench.file("w/include/k.h"));
    assert_eq!(bench.resolve("/ci/old.cu"), bench.elsewhere("renamed.cu"));
    assert_eq!(bench.sources.mappings()[0], ("/ci".into(), root.join("w")));
}

#[test]
fn a_changed_file_is_read_again_and_is_newer_than_the_program() {
    let mut bench = Bench::with(&["k.cu", "program"]);
    let (file, program, host) = (
        bench.file("k.cu"),
        bench.root.join("program"),
        Host::local(),
    );
    let set_age = |path: &Path, seconds| {
        let time = SystemTime::now() - Duration::from_secs(seconds);
        fs::File::open(path).unwrap().set_modified(time).unwrap();
    };
    set_age(&file.path, 200);
    set_age(&program, 100);
    bench.sources.note_program(&host, &program);
    let read = |text: &str| bench.until(|s| s.document(&file)?.ok().filter(|d| d.line(0) == text));
    let before = read("k.cu");

    fs::write(&file.path, b"// caf\xe9\r\n").unwrap();
    let after = read("// caf\u{fffd}");
    bench.until(|sources| sources.is_newer(&after, &host, &program).then_some(()));
    assert!(!bench.sources.is_newer(&before, &host, &program));

    fs::remove_file(&file.path).unwrap();
    assert_eq!(
        bench.until(|sources| sources.document(&file)?.err()),
        LoadError::Gone
    );
    fs::write(&file.path, "back").unwrap();
    read("back");
}

#[test]
fn what_is_no_source_is_refused() {
    let bench = Bench::with(&["huge.cu"]);
    let huge = fs::File::options()
        .write(true)
        .open(bench.root.join("huge.cu"));
    huge.unwrap().set_len(33 << 20).unwrap();
    fs::write(bench.root.join("a.out"), b"\x7fELF\x02\x01\x01\0\0").unwrap();
    for (name, expected) in [
        ("huge.cu", LoadError::TooLarge),
        ("a.out", LoadError::Binary),
    ] {
        let loaded = bench.until(|sources| sources.document(&bench.file(name)));
        assert_eq!(loaded.err(), Some(expected));
    }
}

#[test]
fn the_index_is_in_tree_order_without_clutter() {
    let files = [
        "B.cu",
        "a.cu",
        "z/y/x.h",
        "z/a.h",
        "out/o",
        ".git/HEAD",
        ".vscode/launch.json",
    ];
    let bench = Bench::with(&files);
    fs::write(bench.root.join(".gitignore"), "out/").unwrap();
    let index = FileIndex::scan(&bench.root);
    let paths: Vec<_> = index
        .entries
        .iter()
        .map(|e| e.path.to_str().unwrap())
        .collect();
    let expected = ".vscode .vscode/launch.json z z/y z/y/x.h z/a.h .gitignore a.cu B.cu";
    assert_eq!(paths.join(" "), expected);
    assert!(!index.is_truncated);
    let cut = FileIndex::scan_at_most(&bench.root, 3);
    assert_eq!((cut.entries.len(), cut.is_truncated), (3, true));
}
