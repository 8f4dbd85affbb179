//! A session on a dump needs cuda-gdb only for variables, expressions and the console.

mod agreement;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Window, cuda_gdb, fixture, script, succeed, tool, warpscope_binary};
use crate::window;

const ABSENT: &str = "/no/such/cuda-gdb";
const NEEDS_IT: &str = "Variables, expressions and the console need cuda-gdb.";

const HEADLINES: [(&str, &str); 3] = [
    (
        "address",
        "Illegal write to 0x3f166fe00000 by block (2,1,0) thread (5,3,0), at faults.cu:12",
    ),
    (
        "assert",
        "Failed assertion `key != limit` in block (1,0,0) thread (7,0,0), at faults.cu:19",
    ),
    (
        "hang",
        "1 thread spins at faults.cu:26; 95 wait at the barrier of line 27",
    ),
];

fn dump(name: &str) -> PathBuf {
    fixture(&format!("dumps/{name}.nvcudmp.xz"))
}

fn open(debugger: impl AsRef<OsStr>, what: impl AsRef<OsStr>) -> Window {
    Window::open(&["--debugger".as_ref(), debugger.as_ref(), what.as_ref()])
}

/// `triage` of the dumps of [`HEADLINES`], for a user who has only the programs in `home/bin`.
fn triage_at_home(home: &Path) -> String {
    let mut command = Command::new(warpscope_binary());
    let path = format!("{}/bin:/usr/bin:/bin", home.display());
    command.env_clear().env("HOME", home).env("PATH", path);
    succeed(command.arg("triage").args(HEADLINES.map(|it| dump(it.0))))
}

#[test]
fn triage_explains_dumps_with_no_cuda_gdb_and_starts_none() {
    let Some(nvdisasm) = tool("nvdisasm") else {
        return;
    };
    let home = TempDir::new().unwrap();
    let (bin, trace) = (home.path().join("bin"), home.path().join("started"));
    std::fs::create_dir(&bin).unwrap();
    std::os::unix::fs::symlink(nvdisasm, bin.join("nvdisasm")).unwrap();
    let text = triage_at_home(home.path());
    for (_, headline) in HEADLINES {
        assert!(text.contains(headline), "{headline} is not in {text}");
    }
    script(
        &bin.join("cuda-gdb"),
        &format!("touch '{}'", trace.display()),
    );
    assert_eq!(triage_at_home(home.path()), text);
    assert!(!trace.exists());
}

#[test]
fn triage_names_the_lines_with_no_tool_at_all() {
    let text = triage_at_home(TempDir::new().unwrap().path());
    for line in ["faults.cu:12", "faults.cu:19", "faults.cu:26"] {
        assert!(text.contains(line), "{line} is not in {text}");
    }
}

#[test]
fn the_window_explains_dumps_with_no_cuda_gdb() {
    if tool("nvdisasm").is_none() {
        return;
    }
    for (name, headline) in HEADLINES {
        open(ABSENT, dump(name)).wait_for_exactly(headline);
    }
}

#[test]
fn a_dump_needs_no_cuda_gdb_but_for_its_variables() {
    if tool("nvdisasm").is_none() {
        return;
    }
    let mut window = open(ABSENT, dump("address"));
    window.wait_for_exactly(HEADLINES[0].1);
    window.wait_for_exactly("threadIdx = {x = 5, y = 3, z = 0}");
    window.wait_for(NEEDS_IT);
    window.wait_for_exactly("#0 scatter faults.cu:12");
    window.wait_for_exactly("32 faulted");
    window.wait_for("ST.E desc[UR4][R8.64]");
    window.screenshot("demo-without-cuda-gdb");
    window.click("Expand blockIdx = {x = 2, y = 1, z = 0}");
    window.wait_for_exactly("y = 1");
    window.panel("Registers");
    window.wait_for_exactly("R8 = 0x6fe00000");
    window.panel("Lanes");
    window.submit("Add a column", "blockIdx.x");
    window.wait_for("Thread (5,3,0), faulted, line 12 | 2");
    window.panel("Console");
    window.submit("Debugger command", "print index");
    window.wait_until("the cause, once more", |it| {
        let texts = it.texts();
        let mut after = texts.iter().skip_while(|it| !it.contains("print index"));
        after.any(|it| it.contains(NEEDS_IT))
    });
}

#[test]
fn memory_of_every_space_is_read_by_address_with_no_cuda_gdb() {
    let mut window = open(ABSENT, dump("spaces"));
    window.wait_at("spaces.cu:16");
    window.focus_thread("1,0,0", "2,0,0");
    window.panel("Memory");
    window.submit("Array expression", "tile");
    window.wait_for(NEEDS_IT);
    for (space, address, cell) in [
        ("shared", "0x400", "[1] = 1801"),
        ("local", "0xfffca4", "[1] = 2901"),
        ("constant", "0", "[1] = 101"),
        // After four pointers.
        ("parameter", "0x230", "[1] = 2"),
        ("global", "0x7f54b9e00000", "[1] = 301"),
    ] {
        window.submit("Array expression", address);
        for label in ["Memory space", space, "Element type", "f32"] {
            window.click(label);
        }
        window.submit("Shape", "4");
        window.wait_for_exactly(&format!("{space} 4"));
        window.wait_for_exactly(cell);
    }
}

#[test]
fn an_optimized_kernel_starts_cuda_gdb_only_for_an_expression() {
    let Some(debugger) = cuda_gdb() else { return };
    let folder = TempDir::new().unwrap();
    let trace = folder.path().join("started");
    let (started, real) = (trace.display(), debugger.display());
    let body = format!("echo >> '{started}'; exec '{real}' \"$@\"");
    let watched = script(&folder.path().join("cuda-gdb"), &body);
    let mut window = open(watched, dump("field/paged"));
    window.wait_at("bugs.cu:15");
    window.focus_thread("5,0,0", "70,0,0");
    window.wait_for_exactly("threadIdx = {x = 70, y = 0, z = 0}");
    for panel in [
        "Registers",
        "Where is everyone",
        "Lanes",
        "Devices",
        "Ranks",
    ] {
        window.panel(panel);
        window.wait_until(panel, |it| !it.is_reading());
    }
    assert!(!trace.exists());
    // The selected frame is one that cuda-gdb does not have: it shows no inlined calls here.
    window.watch("threadIdx.x + 100 * blockIdx.x", "570");
    window.focus_thread("5,0,0", "3,0,0");
    window.wait_for_exactly("threadIdx.x + 100 * blockIdx.x = 503");
    assert_eq!(std::fs::read(trace).unwrap(), b"\n");
}

#[test]
fn lanes_does_not_bring_one_dumps_variables_to_the_next() {
    let mut window = window![dump("address")];
    window.wait_at("faults.cu:12");
    window.panel("Lanes");
    window.wait_for_exactly("Sort by offset");
    window.menu("File", "Open…");
    window.submit("Program or dump", &dump("field/paged").to_string_lossy());
    window.wait_until("the next dump's registers", |it| {
        assert!(!(it.shows("bugs.cu:15") && it.has("Sort by offset")));
        it.shows("Sort by $R")
    });
}

#[test]
fn a_fault_whose_warp_has_exited_opens_at_its_line() {
    let mut window = window![dump("field/atomic")];
    window.wait_at("bugs.cu:45");
    window.wait_for("Warp Illegal Address");
    window.wait_for("no thread");
    window.wait_until("the faulting instruction", |it| {
        let is_it = |text: &String| text.starts_with("RED") && text.ends_with("(faulted)");
        it.texts().iter().any(is_it)
    });
    window.screenshot("atomic");
    // cuda-gdb 13.2 aborts on this dump, and 12.9 focuses an innocent warp.
    window.panel("Watch");
    window.submit("Add a watch", "threadIdx.x + 1");
    window.wait_until("no value", |it| {
        it.shows(NEEDS_IT) || it.shows("No thread has the focus")
    });
    window.wait_at("bugs.cu:45");
}

#[test]
fn a_cuda_gdb_that_dies_takes_only_the_variables_with_it() {
    let mut window = window![dump("hang")];
    window.focus_thread("3,0,0", "37,0,0");
    window.wait_for_exactly("rank = 325");
    window.panel("Console");
    window.submit("Debugger command", "shell kill -KILL $PPID");
    window.wait_until("no variables", |it| {
        it.shows(NEEDS_IT) && !it.shows("rank = 3")
    });
    window.focus_thread("3,0,0", "38,0,0");
    window.wait_at("faults.cu:27");
    window.wait_for_exactly("threadIdx = {x = 38, y = 0, z = 0}");
}

#[test]
fn a_cuda_gdb_that_goes_to_another_thread_gives_no_values() {
    let Some(debugger) = cuda_gdb() else { return };
    let folder = TempDir::new().unwrap();
    let real = debugger.display();
    let body = format!("sed -u 's/thread (38,0,0)/thread (39,0,0)/' | '{real}' \"$@\"");
    let astray = script(&folder.path().join("cuda-gdb"), &body);
    let mut window = open(astray, dump("hang"));
    window.focus_thread("3,0,0", "37,0,0");
    window.wait_for_exactly("rank = 325");
    window.focus_thread("3,0,0", "38,0,0");
    window.wait_for("cuda-gdb does not go to block (3,0,0) thread (38,0,0), but to another thread");
    window.wait_until("every answer", |it| !it.is_reading());
    assert!(!window.shows("rank = 3"));
}

#[test]
fn the_selected_frame_follows_the_console() {
    let mut window = window![dump("tiled")];
    window.wait_at("tiled.cu:32");
    window.panel("Console");
    // The second and third wait for cuda-gdb to start, and each begins where the last ended.
    for line in ["cuda block (1,1,0) thread (5,3,0)", "up", "print index"] {
        window.submit("Debugger command", line);
    }
    window.wait_for_exactly("$1 = 2277");
    window.wait_for("index = 2277");
    window.submit("Debugger command", "down");
    window.wait_for("This frame has no debug information.");
    window.panel("Registers");
    window.wait_for_exactly("R4 = 0x1594");
    window.click("#1 multiply<32> tiled.cu:32");
    window.wait_for_exactly("R4 = unreadable");
}

#[test]
fn a_dump_that_is_replaced_before_cuda_gdb_starts_is_still_the_one_read() {
    let folder = TempDir::new().unwrap();
    let [path, other] = ["core", "other"].map(|name| folder.path().join(name));
    std::fs::copy(dump("field/paged"), &path).unwrap();
    std::fs::copy(dump("hang"), &other).unwrap();
    let mut window = window![path];
    window.wait_at("bugs.cu:15");
    window.focus_thread("5,0,0", "70,0,0");
    std::fs::rename(other, &path).unwrap();
    window.watch("threadIdx.x + 100 * blockIdx.x", "570");
}
