//! `warpscope devices`, `processes` and `doctor`, run as a user runs them.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{Running, fake_driver, fake_library};
use crate::support::{
    cuda_gdb, fixture, is_alive, script, succeed, tool, wait_until, warpscope_binary,
};

/// The JSON and the exit status, with the libraries of `folder` in place of the machine's.
fn devices(folder: &Path, mode: &str, flags: &[&str]) -> (Value, i32) {
    let mut command = Command::new(warpscope_binary());
    command.args(["devices", "--json"]).args(flags);
    command
        .env("LD_LIBRARY_PATH", folder)
        .env("FAKE_CUDA", mode);
    let output = command
        .env("FAKE_CUDA_PID_FILE", folder.join("pid"))
        .output()
        .unwrap();
    (
        serde_json::from_slice(&output.stdout).unwrap(),
        output.status.code().unwrap(),
    )
}

fn check_fields(object: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(object.get(key), Some(value), "{key}");
    }
}

fn check_problem((report, status): (Value, i32), expected: &str) {
    assert_eq!((&report["devices"], status), (&json!([]), 1));
    assert!(
        report["problem"].as_str().unwrap().contains(expected),
        "{report}"
    );
}

/// Checks a device against each line that `props.cu` printed, and returns how many there were.
pub fn compare_with_props(device: &Value, reference: &str) -> usize {
    // The stand-in's attribute N is 10 N, which shows under which name each one is reported.
    let folder = fake_driver();
    let numbered = devices(folder.path(), "all", &[]).0["devices"][0].take();
    let by_number = |number: u64| {
        numbered
            .as_object()
            .unwrap()
            .iter()
            .find_map(|(name, value)| match value.as_array() {
                Some(list) => Some(&device[name][list.iter().position(|it| *it == 10 * number)?]),
                None => (*value == 10 * number).then(|| &device[name]),
            })
    };
    let lines = reference.lines().filter(|line| !line.starts_with("sizeof"));
    for (key, expected) in lines.clone().map(|line| line.split_once('=').unwrap()) {
        let found = match key.strip_prefix("attribute ") {
            Some(number) => by_number(number.parse().unwrap()).unwrap(),
            None => &device[key],
        };
        assert_eq!(found.to_string().trim_matches('"'), expected, "{key}");
    }
    lines.count()
}

#[test]
fn a_report_from_an_h100_agrees_with_what_its_runtime_printed() {
    let read = |name| std::fs::read_to_string(fixture(name)).unwrap();
    let report: Value = serde_json::from_str(&read("h100-devices.json")).unwrap();
    // The two were made on cards of different subsystem ids.
    let reference = read("h100-properties.txt").replace("attribute 140=381685982\n", "");
    assert_eq!(compare_with_props(&report["devices"][0], &reference), 154);
}

#[test]
fn the_runtime_answers_and_the_driver_adds_what_it_lacks() {
    let folder = fake_driver();
    fake_library(folder.path(), "libcudart.so.11.0");
    let (report, status) = devices(folder.path(), "", &[]);
    assert_eq!(status, 0);
    check_fields(
        &report,
        json!({"problem": null, "driverVersion": "13.0", "runtimeVersion": "11.8"}),
    );
    assert_eq!(report["devices"].as_array().unwrap().len(), 2);
    let second = json!({
        "name": "Test GPU 1",
        "uuid": "e0e1e2e3-e4e5-e6e7-e8e9-eaebecedeeef",
        "luid": "0102030405060708",
        "totalGlobalMem": 32_u64 << 30,
        "freeMemory": 8_u64 << 30,
        "usedMemory": 24_u64 << 30,
        "multiProcessorCount": 161,
        "maxThreadsDim": [21, 31, 41],
        "mpsEnabled": 1331,
        "hostNumaId": null,
    });
    check_fields(&report["devices"][1], second);
}

#[test]
fn either_library_serves_alone() {
    let expected = json!({"name": "Test GPU 0", "warpSize": 100, "totalGlobalMem": 32_u64 << 30, "freeMemory": 8_u64 << 30});
    for (working, broken) in [
        ("libcuda.so.1", "libcudart.so"),
        ("libcudart.so", "libcuda.so.1"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fake_library(folder.path(), working);
        std::fs::write(folder.path().join(broken), "not a library").unwrap();
        check_fields(
            &devices(folder.path(), "", &[]).0["devices"][0],
            expected.clone(),
        );
    }
}

#[test]
fn without_a_driver_or_a_gpu_the_cause_is_the_problem() {
    let folder = fake_driver();
    check_problem(devices(folder.path(), "100", &[]), "sees no GPU");
    std::fs::write(folder.path().join("libcuda.so.1"), "").unwrap();
    check_problem(devices(folder.path(), "", &[]), "No NVIDIA driver");
}

#[test]
fn a_library_that_crashes_takes_only_the_probe_down() {
    let folder = fake_driver();
    fake_library(folder.path(), "libcudart.so");
    check_problem(devices(folder.path(), "crash", &[]), "SIGSEGV");
}

#[test]
fn a_library_that_hangs_is_ended_at_the_limit() {
    let folder = fake_driver();
    fake_library(folder.path(), "libcudart.so");
    // On a loaded machine, a short limit can pass before the library is reached.
    let pid = ["1", "4", "16"].into_iter().find_map(|limit| {
        check_problem(
            devices(folder.path(), "hang", &["--timeout", limit]),
            "did not answer",
        );
        std::fs::read_to_string(folder.path().join("pid"))
            .ok()?
            .parse()
            .ok()
    });
    wait_until("the probe has ended", || !is_alive(pid.unwrap()));
}

/// A field that a toolkit has and Warpscope lacks shows here.
#[test]
fn every_field_of_the_toolkits_struct_is_reported() {
    let Some(nvcc) = tool("nvcc") else { return };
    let folder = fake_driver();
    let source = folder.path().join("empty.cu");
    std::fs::write(&source, "").unwrap();
    let header = succeed(Command::new(nvcc).arg("-E").arg(source));
    let body = regex::Regex::new(r"(?s)struct[^;{]* cudaDeviceProp\s*\{(.*?)\};").unwrap();
    let body = &body.captures(&header).unwrap()[1];
    let field = regex::Regex::new(r"(\w+)(?:\[(\d+)\])?;").unwrap();
    let report = devices(folder.path(), "", &[]).0;
    let fields = Vec::from_iter(
        field
            .captures_iter(body)
            .filter(|field| !field[1].starts_with("reserved") || field.get(2).is_none()),
    );
    assert!(fields.len() > 70);
    for field in fields {
        let value = report["devices"][0].get(&field[1]);
        assert!(value.is_some(), "{}", &field[1]);
        if let Some(list) = value.and_then(Value::as_array) {
            assert_eq!(list.len().to_string(), field[2], "{}", &field[1]);
        }
    }
}

#[test]
fn processes_are_listed_with_cuda_first_and_their_ranks() {
    let folder = fake_driver();
    let start = |variables: &[(&str, &str)]| {
        let mut command = Command::new("setsid");
        command.args(["sh", "-c", "echo ready; read line", "\x1b[2J\nname"]);
        Running::start(command.envs(variables.iter().copied()))
    };
    let driver = folder.path().join("libcuda.so.1");
    let with_cuda = start(&[
        ("LD_PRELOAD", driver.to_str().unwrap()),
        ("OMPI_COMM_WORLD_RANK", "3"),
    ]);
    let plain = start(&[("RANK", "none")]);

    let list = |flags: &[&str]| {
        succeed(
            Command::new(warpscope_binary())
                .arg("processes")
                .args(flags),
        )
    };
    let all: Vec<Value> = serde_json::from_str(&list(&["--json"])).unwrap();
    let find = |running: &Running| {
        all.iter()
            .find(|process| process["pid"] == running.pid())
            .unwrap()
    };
    check_fields(
        find(&with_cuda),
        json!({"cuda": true, "rank": 3, "gpus": []}),
    );
    let command = "sh -c echo ready; read line \x1b[2J\nname";
    let user = succeed(Command::new("id").arg("-un"));
    check_fields(
        find(&plain),
        json!({"cuda": false, "rank": null, "command": command, "user": user.trim()}),
    );
    assert!(all.is_sorted_by_key(|process| process["cuda"] == false));

    let table = list(&[]);
    let row = table
        .lines()
        .find(|row| row.starts_with(&format!("{} ", plain.pid())));
    assert!(row.unwrap().ends_with("read line  [2J name"), "{row:?}");
}

#[test]
fn doctor_tells_a_debugger_that_starts_from_one_that_does_not() {
    let Some(real) = cuda_gdb() else { return };
    let folder = fake_driver();
    let broken = folder.path().join("bin/cuda-gdb");
    std::fs::create_dir(folder.path().join("bin")).unwrap();
    script(&broken, "echo libncursesw.so.5: no such file >&2; exit 127");

    let mut doctor = Command::new(warpscope_binary());
    doctor
        .arg("doctor")
        .env("CUDA_HOME", folder.path())
        .env("LD_LIBRARY_PATH", folder.path());
    doctor.env(
        "PATH",
        format!("{}:/usr/bin:/bin", real.parent().unwrap().display()),
    );
    let output = doctor
        .env("XDG_STATE_HOME", folder.path())
        .env("FAKE_CUDA", "803")
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let has_line = |start: &str, words: &str| {
        let found = text
            .lines()
            .any(|line| line.trim().starts_with(start) && line.contains(words));
        assert!(found, "{start} {words}:\n{text}");
    };
    has_line("ok", &format!("at {} (PATH, in use)", real.display()));
    has_line("warning", "(CUDA_HOME) does not start: libncursesw.so.5");
    has_line("problem", "different releases");
    has_line("Fix:", "Reboot");
    assert_eq!(output.status.code(), Some(1));
}
