//! Whatever the recorder meets, the program runs as before.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use object::{Object, ObjectSymbol};

use super::{Folder, assert_has, line};
use crate::support::{fixture, tool};

#[test]
fn threads_lose_no_allocation_and_each_forked_child_has_a_record() {
    let folder = Folder::new();
    assert_eq!(folder.run("warpscope record ./program threads").0, "0\n");
    let records = folder.records();
    assert_eq!(
        (records[0].live.len(), records[0].freed.len()),
        (4001, 8000)
    );
    assert_eq!(records[0].process.launches, 12_000);
    let sizes = records[1..]
        .iter()
        .flat_map(|it| &it.live)
        .map(|it| it.bytes);
    assert_eq!(Vec::from_iter(sizes), Vec::from_iter(1..=10));
    assert!(records.iter().all(|it| it.gaps.is_empty()));
}

#[test]
fn a_child_that_leaves_cuda_alone_has_no_record_and_does_not_keep_its_parents() {
    let folder = Folder::new();
    assert_eq!(
        folder.run("warpscope record ./program idle-child").0,
        "0\n0\n"
    );
    assert_eq!(folder.records().len(), 1);
}

#[test]
fn an_exec_starts_another_record() {
    let folder = Folder::new();
    folder.run("warpscope record ./program exec");
    let commands = folder
        .records()
        .into_iter()
        .map(|it| it.process.command.join(" "));
    assert_eq!(
        Vec::from_iter(commands),
        ["./program exec", "./program plain"]
    );
}

#[test]
fn the_record_survives_sigkill_and_only_its_owner_reads_it() {
    let folder = Folder::new();
    let mut command = folder.shell("umask 0; exec warpscope record ./program killed");
    let output = command.output().unwrap();
    assert_eq!(output.status.signal(), Some(9));
    assert_has(&super::texts(&output).1, &["warpscope triage "]);
    let record = &folder.records()[0];
    assert_eq!(record.unfinished()[0].title(), "reduce");
    for path in [&record.path, record.path.parent().unwrap()] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o77, 0);
    }
}

#[test]
fn a_program_without_cuda_finds_none() {
    let folder = Folder::new();
    let (output, errors) = folder.run("warpscope record ./program probe");
    assert_eq!(output, folder.run("./program probe").0);
    assert_has(&errors, &["nothing was recorded"]);
    assert!(!folder.path().join("gpu-dumps").exists());
}

#[test]
fn a_record_that_cannot_grow_keeps_the_last_calls() {
    let folder = Folder::new();
    let record = folder.record("warpscope record sh -c 'ulimit -f 900; ./program flood 20000'");
    assert_has(&record.gaps.concat(), &["could not grow"]);
    assert!((100..5000).contains(&record.calls.len()) && record.live.len() == 1);
    assert_eq!(record.calls.last().unwrap().title(), "cuCtxSynchronize");
}

#[test]
fn without_a_place_for_the_record_the_program_runs_and_is_still_guarded() {
    let folder = Folder::new();
    let (output, errors) =
        folder.run("warpscope record --guard sh -c 'ulimit -f 1; ./program tail'");
    assert_eq!(output, "700\n");
    assert_has(&errors, &["is not recorded: cannot write in"]);
    let (output, errors) = folder.run("warpscope record --output program/no ./program kinds");
    assert_eq!(output, "0\n");
    assert_has(&errors, &["the program runs unrecorded: program/no"]);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_full_disk_breaks_nothing() {
    let folder = Folder::new();
    let script = "mkdir -p gpu-dumps && mount -t tmpfs -o size=400k none gpu-dumps && \
                  warpscope record ./program flood 20000 && warpscope record ./program kinds";
    let (output, errors) = folder.run(&format!("unshare -rm sh -c '{script}'"));
    assert_eq!(output, "0\n0\n");
    assert_has(&errors, &["could not grow", "No space left"]);
}

#[test]
fn a_record_that_is_truncated_under_the_program_ends_only_the_recording() {
    let folder = Folder::new();
    for options in ["", "--guard"] {
        let (output, errors) =
            folder.run(&format!("warpscope record {options} ./program truncated"));
        assert_eq!(output, "0\n");
        assert_has(&errors, &["is no longer recorded"]);
    }
}

#[test]
fn the_programs_own_sigbus_stays_its_own() {
    let folder = Folder::new();
    let status = |case| {
        let mut command = folder.shell(&format!(
            "ulimit -c 0; exec warpscope record ./program {case}"
        ));
        command.output().unwrap().status
    };
    assert_eq!(status("sigbus").signal(), Some(7));
    assert_eq!(status("handled-sigbus").code(), Some(42));
}

#[test]
fn the_program_may_close_every_descriptor() {
    let record = Folder::new().record("warpscope record ./program closes");
    assert!(record.calls.len() > 5000 && record.gaps.is_empty());
}

#[test]
fn an_older_or_a_newer_driver_gets_less_recorded_and_the_record_says_so() {
    let folder = Folder::new();
    let record = folder.record("warpscope record ./program future");
    assert_eq!(record.live.len(), 1);
    assert_has(&record.gaps.concat(), &["newer variants"]);
    folder.library("driver.c", "libcuda.so.1", &["-DOLD"]);
    let record = folder.record("warpscope record ./program tail");
    assert!(record.calls.iter().any(|it| it.title() == "fill"));
    assert_has(&record.gaps.concat(), &["arguments of some kernels"]);
}

#[test]
fn where_failed_calls_are_reported_the_recorder_makes_none() {
    let folder = Folder::new();
    let (_, errors) = folder.run("CUDA_LOG_FILE=stderr warpscope record ./program tail");
    assert_eq!(errors, "");
    let record = &folder.records()[0];
    let launch = record.calls.iter().find_map(|it| it.launch()).unwrap();
    assert_eq!(launch.values().len(), 2);
}

#[test]
fn a_linked_driver_is_recorded_before_or_after_another_preloaded_library() {
    let folder = Folder::new();
    folder.build("linked.c", &["-L.", "-l:libcuda.so.1"]);
    folder.library("other_preload.c", "other.so", &[]);
    for command in [
        "LD_PRELOAD=./other.so warpscope record ./linked",
        "warpscope record sh -c 'LD_PRELOAD=$LD_PRELOAD:./other.so ./linked'",
    ] {
        assert_eq!(folder.run(command).0, "saw 4000\n0\n");
        let record = folder.records().pop().unwrap();
        assert_eq!(record.calls.len(), 1);
        assert_has(&record.live[0].summary(), &[&line("linked.c/allocate")]);
    }
}

#[test]
fn a_stub_with_the_drivers_name_still_gets_the_driver_loaded() {
    let Some(_) = tool("python3") else { return };
    let folder = Folder::new();
    folder.library("stub.c", "libstub.so", &[]);
    let script = fixture("programs/recorded/script.py");
    let record = folder.record(&format!(
        "warpscope record python3 {} stub && echo 0",
        script.display()
    ));
    assert_eq!(record.live[0].bytes, 4000);
}

#[test]
fn sanitizers_start_although_they_are_not_first() {
    let folder = Folder::new();
    // They cannot lay out their memory among the most random addresses of newer kernels.
    let fixed = "setarch -R true 2>/dev/null && fixed='setarch -R'";
    for flags in [
        &["-fsanitize=address"][..],
        &["-fsanitize=address", "-static-libasan"],
        &["-fsanitize=undefined"],
    ] {
        folder.build("program.c", flags);
        let run = "warpscope record $fixed env ASAN_OPTIONS=detect_leaks=0 ./program tail";
        assert_eq!(
            folder.record(&format!("{fixed}; {run}")).process.launches,
            1
        );
    }
}

#[test]
fn the_library_asks_only_for_what_glibc_2_17_has() {
    const ALLOWED: &str = "__cxa_atexit __errno_location __register_atfork abort bcmp clock_gettime close \
        dl_iterate_phdr dladdr dlerror dlopen dlvsym getenv gethostname getpid getrlimit memcmp memcpy \
        memmove memset mkdir mmap munmap open poll posix_fallocate pread process_vm_readv \
        pthread_getspecific pthread_key_create pthread_mutex_lock pthread_mutex_unlock pthread_once \
        pthread_setcancelstate pthread_setspecific raise read readlink realpath sbrk sigaction strerror \
        strlen syscall unlink usleep write getauxval";
    let folder = Folder::empty();
    let (path, _) = folder.run("warpscope record printenv LD_PRELOAD");
    let bytes = std::fs::read(path.trim().rsplit(':').next().unwrap()).unwrap();
    let library = object::read::elf::ElfFile64::<object::Endianness>::parse(&*bytes).unwrap();
    let needed = library.dynamic_symbols().filter(|it| it.is_undefined());
    let needed = Vec::from_iter(needed.map(|it| it.name().unwrap()));
    let is_allowed = |name: &&str| ALLOWED.split(' ').any(|it| it == *name);
    assert!(
        needed.len() > 20 && needed.iter().all(is_allowed),
        "{needed:?}"
    );
    let versions = regex::bytes::Regex::new(r"GLIBC_2\.(1[89]|[2-9]\d)|GLIBC_ABI").unwrap();
    assert!(!versions.is_match(&bytes) && bytes.len() < 400_000);
}
