mod editing;
mod variables;

use std::time::Duration;

use crate::model::*;
use crate::workspace::testing::Folder;
use crate::workspace::*;

fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|&item| item.to_owned()).collect()
}

#[test]
fn every_launch_key() {
    let folder = Folder::new();
    folder.write(".env", "export A='from file'\r\nunset B\r\nnonsense\r\n");
    let launch = folder.launch(
        r#""program": "${workspaceFolder}/build/app", "args": ["1", "a b", "q\"x", "$HOME", "x;y", "", 1.50],
        "cwd": "~", "stopAtEntry": true, "environment": [{"name": "A", "value": "1"}], "env": {"B": ""},
        "envFile": ".env", "debuggerPath": "/loses", "miDebuggerPath": "tools/cuda-gdb",
        "miDebuggerArgs": "--nx -ex 'set x'", "initCommands": ["one"],
        "setupCommands": [{"text": "two", "description": "", "ignoreFailures": true}],
        "breakOnLaunch": true, "onAPIError": "stop", "sysroot": "/root", "additionalSOLibSearchPath": "/a:lib;/c",
        "logFile": "log", "verboseLogging": true, "preLaunchTask": "pre", "postDebugTask": "post""#,
    );
    let command = |text: &str, ignore_failures| SetupCommand {
        text: text.into(),
        ignore_failures,
    };
    let unset = EnvChange {
        name: "B".into(),
        value: None,
    };
    let expected = Plan {
        name: "run".into(),
        program: Some(folder.path.join("build/app")),
        arguments: Arguments::Literal(strings(&["1", "a b", "q\"x", "$HOME", "x;y", "", "1.50"])),
        cwd: dirs::home_dir(),
        environment: vec![
            EnvChange::set("A", "1"),
            EnvChange::set("B", ""),
            EnvChange::set("A", "from file"),
            unset,
        ],
        debugger: Some(folder.path.join("tools/cuda-gdb")),
        debugger_arguments: strings(&["--nx", "-ex", "set x"]),
        setup_commands: vec![command("one", false), command("two", true)],
        stop_at_entry: true,
        break_on_launch: true,
        on_api_error: Some(OnApiError::Stop),
        sysroot: Some("/root".into()),
        library_search_path: vec!["/a".into(), folder.path.join("lib"), "/c".into()],
        log_file: Some(folder.path.join("log")),
        verbose_logging: true,
        pre_launch_task: Some("pre".into()),
        post_debug_task: Some("post".into()),
        ..Plan::default()
    };
    assert_eq!(launch.plan, expected);
    assert!(matches!(&launch.warnings[..], [warning] if warning.contains(".env:3:")));
    let shown = format!("{:?}", launch.commands());
    for part in ["tools/cuda-gdb", "set x", "one\\ntwo", "from file", "'x;y'"] {
        assert!(shown.contains(part), "{part} in {shown}");
    }
}

#[test]
fn other_spellings_read_like_the_clean_one() {
    let folder = Folder::new();
    for (clean, other) in [
        (
            "",
            r#""args": "", "cwd": "", "envFile": "", "miDebuggerPath": "", "sysroot": null, "onAPIError": """#,
        ),
        (
            r#""cwd": "/a""#,
            r#""cwd": "/b", "linux": {"cwd": "/a"}, "windows": {"cwd": "C:"}"#,
        ),
        (
            r#""cwd": "/a""#,
            "/* größe */ \"cwd\": \"/b\", // why\r\n \"cwd\": \"/a\",",
        ),
        (
            r#""miDebuggerPath": "/g", "args": "x y""#,
            r#""gdb": "/g", "arguments": "x y""#,
        ),
        (r#""env": {"K": "1"}"#, r#""environment": [{"K": "1"}]"#),
        (
            r#""env": {"K": "1"}"#,
            r#""environment": {"name": "K", "value": 1}"#,
        ),
        (r#""env": {"K": "1"}"#, r#""environment": "K=1""#),
        (r#""initCommands": ["a b"]"#, r#""initCommands": "a b""#),
        (
            r#""initCommands": ["a b"]"#,
            r#""setupCommands": {"text": "a b"}"#,
        ),
        (
            r#""miDebuggerArgs": ["-a", "b"]"#,
            r#""miDebuggerArgs": "-a b""#,
        ),
        (r#""stopAtEntry": true"#, r#""stopAtEntry": "true""#),
        (
            r#""miDebuggerPath": "/cuda-gdb""#,
            r#""type": "cppdbg", "MIMode": "gdb", "miDebuggerPath": "/cuda-gdb""#,
        ),
    ] {
        let launch = folder.launch(other);
        assert_eq!(launch.warnings, [""; 0], "{other}");
        assert_eq!(launch.plan, folder.launch(clean).plan, "{other}");
    }
}

#[test]
fn encodings_read_like_the_clean_one() {
    let folder = Folder::new();
    folder.write(".env", "K=größe\n");
    folder.write(
        ".vscode/tasks.json",
        "// é\n{\"tasks\": [{\"label\": \"é\", \"command\": \"make\"}]}",
    );
    let clean = folder.launch(r#""envFile": ".env", "preLaunchTask": "é""#);
    let files = [".env", ".vscode/tasks.json", ".vscode/launch.json"].map(|f| (f, folder.read(f)));
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into_bytes(),
        |text| text.replace('\n', "\r\n").into_bytes(),
        |text| text.replace('\n', "\r").into_bytes(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    for encode in encodings {
        for (file, text) in &files {
            folder.write(file, encode(text));
        }
        let launch = folder.resolve(&Context::default()).unwrap();
        assert_eq!(
            (launch.commands(), launch.plan),
            (clean.commands(), clean.plan.clone())
        );
    }
}

#[test]
fn process_ids() {
    let folder = Folder::new();
    for (keys, pid) in [
        ("", None),
        (r#""processId": 12"#, Some(12)),
        (r#""processId": "12""#, Some(12)),
        (r#""processId": "12:app""#, Some(12)),
        (r#""processId": "${command:cuda.pickProcess}""#, None),
        (r#""processId": "${command:pickProcess}""#, None),
    ] {
        let launch = folder.launch(&format!(r#""request": "attach", {keys}"#));
        assert_eq!(
            (launch.plan.target, launch.questions),
            (Target::Attach(pid), vec![])
        );
    }
}

#[test]
fn every_server_key() {
    let folder = Folder::new();
    let launch = folder.launch(
        r#""type": "cuda-qnx-gdbserver", "cwd": "~/run", "sysroot": "/qnx", "server": "/loses",
        "target": {"host": "board", "port": "7", "connectCommands": "c", "server": "/s", "type": "qnx",
            "parameters": ["p"], "serverPortRegExp": "r", "serverStartupDelay": "20"},
        "preRunCommands": ["go"], "executableUploadPath": "/up",
        "imageAndSymbols": {"symbolFileName": "/sym", "symbolOffset": "0x1", "imageFileName": "/img", "imageOffset": 2},
        "autostart": {"mode": "qnx-remote-upload", "sshUsername": "me", "sshKeyPath": "key", "sshPort": 22,
            "remoteUploadPath": "/to", "localCudaGdbServerPath": "/local",
            "serverEnvironment": [{"name": "K", "value": "V"}]}"#,
    );
    let expected = Server {
        qnx: true,
        host: "board".into(),
        port: 7,
        path: "/s".into(),
        connect_commands: strings(&["c"]),
        target_type: Some("qnx".into()),
        target_parameters: strings(&["p"]),
        ready_pattern: Some("r".into()),
        startup_limit: Duration::from_millis(20),
        pre_run_commands: strings(&["go"]),
        image_and_symbols: ImageAndSymbols {
            symbol_file: Some("/sym".into()),
            symbol_offset: Some("0x1".into()),
            image_file: Some("/img".into()),
            image_offset: Some("2".into()),
        },
        executable_upload_path: Some("/up".into()),
        autostart: Some(Autostart {
            mode: AutostartMode::QnxRemoteUpload,
            login: SshLogin {
                host: "board".into(),
                user: Some("me".into()),
                port: Some(22),
                key: Some(folder.path.join("key")),
                ..SshLogin::default()
            },
            remote_executable: None,
            remote_upload_path: Some("/to".into()),
            local_server_path: Some("/local".into()),
            server_environment: vec![EnvChange::set("K", "V")],
        }),
    };
    assert_eq!(launch.warnings, [""; 0]);
    assert_eq!(launch.plan.target, Target::Server(Box::new(expected)));
    assert_eq!(launch.plan.cwd, Some("~/run".into()));
    assert_eq!(launch.plan.debugger, Some("cuda-qnx-gdb".into()));
}

#[test]
fn server_defaults_and_modes() {
    use AutostartMode::*;
    let folder = Folder::new();
    for (kind, mode, port, expected) in [
        ("cuda-gdbserver", "", 2345, None),
        ("cuda-gdbserver", "local", 2345, Some(Local)),
        ("cuda-gdbserver", "linux-remote", 2345, Some(LinuxRemote)),
        (
            "cuda-gdbserver",
            "linux-remote-upload",
            2345,
            Some(LinuxRemoteUpload),
        ),
        ("cuda-qnx-gdbserver", "qnx-remote", 2346, Some(QnxRemote)),
    ] {
        let keys = format!(
            r#""type": "{kind}", "autostart": {{"mode": "{mode}", "remoteExecutable": "/r"}}"#
        );
        let Target::Server(server) = folder.launch(&keys).plan.target else {
            panic!("{keys}");
        };
        assert_eq!(
            (&*server.host, server.port, &*server.path),
            ("localhost", port, "cuda-gdbserver")
        );
        assert_eq!(server.startup_limit, Duration::from_secs(15));
        let start = server
            .autostart
            .map(|start| (start.mode, start.remote_executable));
        assert_eq!(start, expected.map(|mode| (mode, Some("/r".into()))));
    }
}

#[test]
fn paths_behind_a_pipe_stay_as_written() {
    let folder = Folder::new();
    let launch = folder.launch(
        r#""type": "cppdbg", "cwd": "~", "sourceFileMap": {"/src": "${workspaceFolder}"},
        "pipeTransport": {"pipeProgram": "docker", "pipeArgs": ["exec", "${debuggerCommand}"],
            "debuggerPath": "bin/cuda-gdb", "pipeEnv": {"K": "V"}, "quoteArgs": false}"#,
    );
    let pipe = PipeTransport {
        program: "docker".into(),
        arguments: strings(&["exec", "${debuggerCommand}"]),
        cwd: Some(folder.path.clone()),
        environment: vec![EnvChange::set("K", "V")],
        quote_arguments: Some(false),
    };
    let Plan {
        machine,
        program,
        cwd,
        debugger,
        ..
    } = launch.plan;
    assert_eq!((machine, launch.questions), (Machine::Pipe(pipe), vec![]));
    assert_eq!(
        [program, cwd, debugger],
        ["app", "~", "bin/cuda-gdb"].map(|p| Some(p.into()))
    );
    assert_eq!(launch.source_map, [("/src".into(), folder.path.clone())]);
}

#[test]
fn unknown_keys_name_the_nearest() {
    let folder = Folder::new();
    for (keys, near) in [
        (r#""pid": 1"#, "processId"),
        (r#""stopOnEntry": true"#, "stopAtEntry"),
        (r#""enviroment": []"#, "environment"),
        (r#""linux": {"prelaunchtask": ""}"#, "preLaunchTask"),
        (r#""target": {"hostname": ""}"#, "target.host"),
    ] {
        let warnings = folder.launch(keys).warnings.join("\n");
        assert!(
            warnings.ends_with(&format!("did you mean \"{near}\"?")),
            "{warnings}"
        );
    }
}

#[test]
fn other_debuggers_break_nothing() {
    let folder = Folder::new();
    folder.write(
        ".vscode/launch.json",
        r#"{"configurations": [{"type": "cppdbg", "miDebuggerPath": "/usr/bin/gdb"},
        {"type": "debugpy", "args": {"a": 1}}, {"type": "lldb"}, {"type": "cuda-gdb"}]}"#,
    );
    let kinds: Vec<_> = folder
        .project()
        .configurations()
        .iter()
        .map(|c| c.kind)
        .collect();
    assert_eq!(kinds, [None, None, None, Some(Kind::Launch)]);
}

#[test]
fn errors_have_a_place_and_a_cause() {
    let folder = Folder::new();
    let doubling =
        (0..40).map(|n| format!(r#""d{n}": "${{config:d{0}}}${{config:d{0}}}","#, n + 1));
    let doubling: String = doubling.collect();
    let settings =
        format!(r#"{{"a": "${{config:b}}", "b": "${{config:a}}", {doubling} "d40": ""}}"#);
    folder.write(".vscode/settings.json", settings);
    let deep = format!("\"x\": {}", "[".repeat(100_000));
    let large = format!("\"x\": \"{}\"", "x".repeat(8 << 20));
    for (keys, expected) in [
        (r#""cwd": "a" "x": 1"#, "launch.json:2:11: Expected comma"),
        (
            r#""cwd": ["a"]"#,
            "launch.json:2:8: expected a string, found a list",
        ),
        (
            r#""onAPIError": "halt""#,
            ":2:15: expected one of hide, ignore, stop",
        ),
        (
            r#""request": "attach", "processId": -1"#,
            "expected a process id",
        ),
        (
            r#""type": "cuda-gdbserver", "target": {"port": 70000}"#,
            "expected a port",
        ),
        (
            r#""cwd": "${config:a}""#,
            "cycle: ${config:a} -> ${config:b} -> ${config:a}",
        ),
        (r#""cwd": "${config:d0}""#, "100,000 uses"),
        (&deep, ":2:131: nested deeper than the limit of 128"),
        (&large, ":1:1: the file is larger than the limit of 8 MiB"),
    ] {
        folder.configure(keys);
        let error = folder.resolve(&Context::default()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let error = folder
        .launch(r#""envFile": "none""#)
        .env_file_error
        .unwrap();
    assert!(
        error.cause.contains("none does not exist") && error.line == 2,
        "{error}"
    );
}

#[test]
fn a_half_typed_file_keeps_the_last_good_configurations() {
    let folder = Folder::new();
    folder.configure("");
    let project = folder.project();
    folder.configure("\"cwd\": ");
    let project = project.reload();
    assert_eq!(project.configurations()[0].name, "run");
    assert_eq!(
        project
            .errors()
            .map(|e| (e.line, e.column))
            .collect::<Vec<_>>(),
        [(2, 8)]
    );
}
