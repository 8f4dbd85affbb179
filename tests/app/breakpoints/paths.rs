//! A breakpoint binds however its file was named in the build, and in no other file of its name.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Headless, succeed};

/// `p/src` has `main.c`, and `twice.c`, which doubles. `p/other/twice.c` is the same but triples.
const SOURCES: &str = r#"mkdir -p p/src p/other p/build && cd p
printf 'int twice(int n) {\n    int r = n * 2;\n    return r;\n}\n' > src/twice.c
sed 's/twice/thrice/; s/2/3/' src/twice.c > other/twice.c
printf 'int twice(int), thrice(int) __attribute__((weak));\nint main(void) {
    if (thrice) thrice(5);\n    return twice(21) - 42;\n}\n' > src/main.c
library() { name=$1; shift; cc -shared -fPIC "$@" -o "build/lib$name.so"; }
program() { cc "$@" src/main.c -Wl,--no-as-needed -Lbuild -ltwice -Wl,-rpath,'$ORIGIN' -o build/app; }
"#;

struct Built {
    _root: TempDir,
    /// The project's folder: where `commands` ended.
    folder: PathBuf,
}

fn build(commands: &str) -> Built {
    let root = TempDir::new().unwrap();
    let script = format!("{SOURCES}{commands}\npwd -P");
    let mut shell = Command::new("sh");
    let folder = succeed(shell.args(["-ec", &script]).current_dir(root.path()));
    let folder = PathBuf::from(folder.trim_end());
    std::fs::create_dir(folder.join(".vscode")).unwrap();
    let launch =
        r#"{"configurations": [{"name": "a", "type": "cuda-gdb", "program": "build/app"}]}"#;
    std::fs::write(folder.join(".vscode/launch.json"), launch).unwrap();
    Built {
        _root: root,
        folder,
    }
}

impl Built {
    fn debug(&self, place: &str) -> Option<Headless> {
        let (place, folder) = (self.folder.join(place), self.folder.as_os_str());
        let line = [
            "--config".as_ref(),
            "a".as_ref(),
            "-b".as_ref(),
            place.as_os_str(),
            folder,
        ];
        Headless::with_cuda_gdb(&line, None)
    }
}

/// It stops once, in the user's `src/twice.c`, and that is the file that is shown.
#[track_caller]
fn check_binds(commands: &str) {
    let built = build(commands);
    let Some(mut engine) = built.debug("src/twice.c:2") else {
        return;
    };
    engine.check(&[("wait", "breakpoint at twice.c:2"), ("local n", "21")]);
    let shown = engine.wait("the source", |engine| {
        let session = engine.sessions().active()?;
        let (host, file) = (&session.info()?.host, &session.view()?.line()?.file);
        let found = engine.sessions().sources.resolve(host, file)?;
        Some(found.file().map(|it| it.path.clone()))
    });
    assert_eq!(shown, Some(built.folder.join("src/twice.c")));
    let status = format!("status {}/src/twice.c:2", built.folder.display());
    engine.check(&[
        (&status, "bound, 1 hits"),
        ("continue", "Exited with status 0"),
    ]);
}

#[test]
fn in_a_library_that_was_built_elsewhere() {
    check_binds(
        r#"library twice -g -fdebug-prefix-map="$PWD"=/built/elsewhere "$PWD/src/twice.c"; program"#,
    );
}

#[test]
fn with_relative_paths() {
    check_binds(r#"library twice -g -ffile-prefix-map="$PWD"=. src/twice.c; program -g"#);
    check_binds(
        r#"(cd build; cc -g -ffile-prefix-map="$PWD"=. -shared -fPIC ../src/twice.c -o libtwice.so); program"#,
    );
}

#[test]
fn through_a_link_and_as_bazel_and_distributions_name_it() {
    for commands in [
        r#"ln -s p ../link; library twice -g "$PWD/../link/src/twice.c""#,
        r#"PWD=/proc/self/cwd library twice -g src/twice.c"#,
        r#"library twice -g -fdebug-prefix-map="$PWD/"= "$PWD/src/twice.c""#,
        r#"rm -r other; library twice -g -fdebug-prefix-map="$PWD/src"=/flat "$PWD/src/twice.c""#,
        r#"cc -g -gsplit-dwarf -fPIC -c src/twice.c -o build/twice.o; library twice build/twice.o"#,
    ] {
        check_binds(&format!("{commands}; program"));
    }
}

#[test]
fn with_a_separate_debug_file() {
    check_binds(
        r#"library twice -g -fdebug-prefix-map="$PWD"=/usr/src/debug/p-1.0 src/twice.c; program
        objcopy --only-keep-debug build/libtwice.so build/libtwice.debug
        objcopy --strip-all --add-gnu-debuglink=build/libtwice.debug build/libtwice.so"#,
    );
}

#[test]
fn in_a_project_that_was_moved_or_copied() {
    for command in ["mv", "cp -a"] {
        check_binds(&format!(
            "library twice -g src/twice.c; program -g; cd ..; {command} p q; cd q"
        ));
    }
}

#[test]
fn in_a_library_that_is_opened_while_the_program_runs() {
    check_binds(
        r#"library twice -g -fdebug-prefix-map="$PWD"=/ci src/twice.c
        echo '#include <dlfcn.h>
        int main(void) { int (*f)(int) = dlsym(dlopen("build/libtwice.so", RTLD_NOW), "twice"); return f(21) - 42; }' |
            cc -xc - -ldl -o build/app"#,
    );
}

#[test]
fn not_in_another_file_of_its_name() {
    for map in ["", r#"-fdebug-prefix-map="$PWD"=/ci"#] {
        let own = format!("library twice -g {map} src/twice.c");
        check_binds(&format!(
            "{own}; library other -g {map} other/twice.c; program -Lbuild -Wl,--no-as-needed -lother"
        ));
        check_binds(&format!("{own}; program -g {map} other/twice.c"));
    }
}

#[test]
fn a_namesake_that_loads_first_is_passed() {
    check_binds(
        r#"library twice -g -fdebug-prefix-map="$PWD"=/ci src/twice.c; library other -g other/twice.c
        echo '#include <dlfcn.h>
        int call(char *file, char *name, int n) { return ((int (*)(int))dlsym(dlopen(file, RTLD_NOW), name))(n); }
        int main(void) {
            for (int i = 0; i < 100000; ++i) call("build/libother.so", "thrice", i);
            return call("build/libtwice.so", "twice", 21) - 42;
        }' | cc -xc - -ldl -o build/app"#,
    );
}

#[test]
fn the_reason_for_a_miss_names_the_library() {
    let separate = "library twice -g src/twice.c; program -g; cd build
        objcopy --only-keep-debug libtwice.so twice.debug
        objcopy --strip-debug --add-gnu-debuglink=twice.debug libtwice.so; rm twice.debug; cd ..";
    for (commands, place, cause) in [
        (
            "library twice src/twice.c; program -g",
            "src/twice.c:2",
            "libtwice.so has no debug information for host code.",
        ),
        (
            separate,
            "src/twice.c:2",
            "libtwice.so has its debug information in twice.debug, which was not found.",
        ),
        (
            "library twice -g src/twice.c; program; cp other/twice.c unused.c",
            "unused.c:2",
            "Neither the program nor a library that it loaded was built from this file.",
        ),
    ] {
        let built = build(commands);
        let Some(mut engine) = built.debug(place) else {
            return;
        };
        engine.check(&[("wait", "Exited with status 0")]);
        engine.wait(cause, |engine| {
            let advice = engine.missed_breakpoints.advice.first()?;
            (advice.explanation.cause == cause).then_some(())
        });
    }
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn in_a_kernel_of_a_moved_library_and_not_in_its_namesake() {
        let built = build(
            r#"printf '__global__ void twice_kernel(int n, int *out) {\n    *out = n * 2;\n}
            extern "C" int twice(int n) { int *out; cudaMallocManaged(&out, 4);
                twice_kernel<<<1, 1>>>(n, out); cudaDeviceSynchronize(); return *out; }\n' > src/twice.cu
            sed 's/twice/thrice/g; s/2/3/; s/<<<1, 1/<<<4096, 256/' src/twice.cu > other/twice.cu
            cuda() { nvcc -g -G -arch=native -shared -Xcompiler -fPIC "$1/twice.cu" -o "build/lib$2.so"; }
            cuda src twice; cuda other other; program -Lbuild -Wl,--no-as-needed -lother
            cd ..; mv p q; cd q"#,
        );
        built.debug("src/twice.cu:2").unwrap().check(&[
            ("wait", "breakpoint at twice.cu:2"),
            ("print n + threadIdx.x", "21"),
            ("continue", "Exited with status 0"),
        ]);
    }
}
