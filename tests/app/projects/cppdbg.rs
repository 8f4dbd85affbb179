//! Configurations as VS Code's C++ extension and Nsight mean them.

use serde_json::json;
use warpscope::testing::*;

use super::configs::first_configuration;
use super::*;

const CPPDBG: &str = r#""type": "cppdbg", "MIMode": "gdb", "miDebuggerPath": "cuda-gdb""#;

fn run(project: &Project) -> Option<Vec<String>> {
    let mut engine = project.headless(&["--config", "run"])?;
    assert_eq!(engine.ending(), Ending::Exited(0));
    Some(project.take_seen())
}

#[test]
fn redirections_among_the_arguments_reach_the_shell() {
    let project = Project::with_recorder(&format!(
        r#"{CPPDBG}, "args": ["a b", "", "<", "${{workspaceFolder}}/in", ">out", "2>&1", "'$x'", "*.c"]"#
    ));
    project.write("in", "42");
    let copy = "    fclose(out); putchar(getchar()); fflush(stdout); fputs(\"!\", stderr);";
    project.write("main.c", &RECORDER.replace("    fclose(out);", copy));
    let Some(seen) = run(&project) else { return };
    assert_eq!(seen, ["a b", "", "$x", "main.c"]);
    assert_eq!(project.read("out"), "4!");
    assert_eq!(first_configuration(&project)["args"][2], "<");
}

#[test]
fn setup_commands_come_before_the_program_is_read() {
    let project = Project::with_recorder(&format!(
        r#"{CPPDBG}, "preLaunchTask": "", "setupCommands": [
            {{"text": "-enable-pretty-printing", "ignoreFailures": true}},
            {{"text": "set debug-file-directory debug"}}, {{"text": "set args early"}},
            {{"text": "break main.c:7"}}]"#
    ));
    let build = "cc -g -Wl,--build-id=0xabcdef01 main.c -o app; mkdir -p debug/.build-id/ab
        objcopy --only-keep-debug app debug/.build-id/ab/cdef01.debug; strip app";
    succeed(
        std::process::Command::new("sh")
            .args(["-ec", build])
            .current_dir(&project.folder),
    );
    let Some(mut engine) = project.headless(&["--config", "run"]) else {
        return;
    };
    engine.check(&[
        ("wait", "breakpoint at main.c:7"),
        ("print argv[1]", "…\"early\""),
    ]);
}

#[test]
fn any_key_can_have_variables() {
    let project = Project::with_recorder(
        r#""type": "cppdbg", "miDebuggerPath": "${config:tools.debugger}", "request": "${config:how}",
        "env": {"${config:name}": "1"}"#,
    );
    project.write(
        ".vscode/settings.json",
        r#"{"tools.debugger": "/opt/cuda/bin/cuda-gdb", "how": "launch", "name": "K"}"#,
    );
    let found = first_configuration(&project);
    assert_eq!(
        (&found["request"], &found["environment"]),
        (&json!("launch"), &json!({"K": "1"}))
    );
}

#[test]
fn quotes_in_an_env_file_stay_for_nsight_and_go_for_cppdbg() {
    for (keys, expected) in [("\"stopAtEntry\": false", "\"a b\" # c"), (CPPDBG, "a b")] {
        let project = Project::with_recorder(&format!(r#"{keys}, "envFile": ".env""#));
        project.write(".env", " K = \"a b\" # c \nexport L='d'\n");
        let environment = &first_configuration(&project)["environment"];
        assert_eq!(environment, &json!({"K": expected, "L": "d"}));
    }
}

#[test]
fn an_unknown_key_gets_a_close_suggestion_or_none() {
    for (keys, expected) in [
        (
            r#""port": 5858, "testMode": false, "visualizerFile": "v.natvis""#,
            json!([]),
        ),
        (
            r#""remarks": "x", "sort": 1"#,
            json!(["unknown key \"remarks\"", "unknown key \"sort\""]),
        ),
        (
            r#""progarm": "x""#,
            json!(["unknown key \"progarm\": did you mean \"program\"?"]),
        ),
        (
            r#""deploySteps": [{}]"#,
            json!(["Warpscope does not follow \"deploySteps\""]),
        ),
    ] {
        assert_eq!(
            first_configuration(&Project::with_recorder(keys))["warnings"],
            expected
        );
    }
}

#[test]
fn a_core_file_of_the_host_opens_with_its_program() {
    let Some(debugger) = cuda_gdb() else { return };
    let project = Project::with_recorder(&format!(
        r#"{CPPDBG}, "preLaunchTask": "", "program": "steps", "coreDumpPath": "host.core""#
    ));
    let program = build("steps.c", &project.folder);
    let mut write = std::process::Command::new(debugger);
    write.args([
        "-nx",
        "-batch",
        "-ex",
        "run crash",
        "-ex",
        "gcore host.core",
    ]);
    succeed(write.arg(program).current_dir(&project.folder));
    let mut window = open!(project, "--config", "run");
    window.wait_at(&marked("steps.c", "crash"));
    window.wait_for("SIGSEGV");
    window.wait_for_exactly("sum = 30");
    window.wait_for("Thread 1");
    picture(&mut window, "host-core");

    project.configure(r#""program": "", "coreDumpPath": "host.core""#);
    let error = first_configuration(&project)["error"].to_string();
    assert!(error.contains("a core file of the host: set"), "{error}");
}
