//! Builds, their problems, and folders without a configuration.

use egui::{Key, Modifiers};

use super::*;

const KERNEL: &str = "__global__ void fill(int *out) {
    out[threadIdx.x] = valeu;
}
int main() {
    int blocks = 4;
    fill<<<blocks, 32>>>(nullptr);
}
";

#[test]
fn a_cmake_project_goes_from_a_compile_error_to_a_breakpoint() {
    if tool("cmake").and(tool("nvcc")).is_none() {
        return;
    }
    let project = Project::new();
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.18)\nproject(demo CUDA)\n\
         add_executable(fill src/fill.cu)\nadd_executable(other src/fill.cu)\n",
    );
    project.write("src/fill.cu", KERNEL);
    project.write(
        ".vscode/launch.json",
        r#"{"configurations": [{"name": "target", "type": "cuda-gdb", "request": "launch",
            "program": "${command:cmake.launchTargetPath}", "cwd": "${command:cmake.launchTargetDirectory}"}]}"#,
    );
    let mut window = open!(project, "--break", "fill.cu:6");
    window.press(Key::F5);
    window.wait_for("cmake -S");
    assert!(!project.has("build"));
    window.click("Trust and run");
    window.wait_for("Which CMake target");
    picture(&mut window, "cmake-target");
    window.click("fill");
    window.wait_for("fill.cu:2: identifier \"valeu\" is undefined");
    picture(&mut window, "build-failed");
    window.click("Don't debug");
    window.click("identifier \"valeu\" is undefined");
    window.click("Expand identifier \"valeu\" is undefined");
    window.wait_for("= valeu;");
    window.wait_for("On line 2: identifier \"valeu\" is undefined");
    picture(&mut window, "problems");

    project.write("src/fill.cu", &KERNEL.replace("valeu", "1"));
    window.press(Key::F5);
    window.wait_at("fill.cu:6");
    window.panel("Problems");
    window.wait_for("No problems");
    assert!(
        project
            .read("build/CMakeCache.txt")
            .contains("CMAKE_CUDA_FLAGS_DEBUG:STRING=-g -G")
    );
    assert!(!project.has("build/other"));
}

#[test]
fn a_failed_build_starts_the_stale_program_only_when_told_to() {
    let project = Project::with_recorder(r#""args": ["stale"]"#);
    let mut window = open!(project, "--config", "run");
    project.seen(&mut window);
    project.write("main.c", "int main() { return nothing; }");
    window.press(Key::F5);
    window.wait_for("The task \"build\" failed with exit status 1.");
    assert!(!project.has("seen"));
    window.click("Debug anyway");
    assert_eq!(project.seen(&mut window), ["stale"]);
}

#[test]
fn output_streams_and_stop_or_closing_ends_the_build() {
    let project = Project::with_recorder("");
    project.write(
        ".vscode/tasks.json",
        r#"{"tasks": [{"label": "build", "type": "shell",
            "command": "sleep 300 & echo $! > pid; echo half $((20 + 1)) way; wait"}]}"#,
    );
    for by_closing in [false, true] {
        let mut window = open!(project, "--config", "run");
        window.wait_for("half 21 way");
        let pid = project.read("pid").trim().parse().unwrap();
        assert!(is_alive(pid));
        if by_closing {
            drop(window);
        } else {
            picture(&mut window, "tasks");
            window.press_with(Modifiers::SHIFT, Key::F5);
            window.wait_for("build: cancelled");
        }
        wait_until("the task's child has ended", || !is_alive(pid));
    }
}

#[test]
fn a_lone_source_is_offered_built_and_debugged() {
    if tool("nvcc").is_none() {
        return;
    }
    let project = Project::new();
    project.write("fill.cu", &KERNEL.replace("valeu", "1"));
    let mut window = open!(project, "--break", "fill.cu:6");
    window.press(Key::F5);
    window.wait_for("nvcc -g -G");
    picture(&mut window, "offer");
    assert!(!project.has(".vscode"));
    window.click("Debug fill.cu");
    window.click("Trust and run");
    window.wait_at("fill.cu:6");
}

#[test]
fn a_makefile_is_offered_built_and_debugged() {
    if tool("make").is_none() {
        return;
    }
    let project = Project::new();
    project.write("main.c", RECORDER);
    project.write("Makefile", "all: app\napp: main.c\n\tcc -g main.c -o app\n");
    let mut window = open!(project);
    window.wait_for("no debug configuration");
    picture(&mut window, "offer-banner");
    window.click("Set up debugging…");
    window.click("Build with Make and debug");
    window.click("Trust and run");
    assert_eq!(project.seen(&mut window), [""; 0]);
}

#[test]
fn a_background_task_outlives_the_build_and_is_replaced_at_the_next() {
    let project = Project::with_recorder(r#""preLaunchTask": "serve""#);
    project.write(
        ".vscode/tasks.json",
        r#"{"tasks": [{"label": "serve", "type": "shell", "isBackground": true,
            "command": "cc main.c -o app; echo $$ > pid; echo up; exec sleep 300",
            "problemMatcher": {"background": {"endsPattern": "^up"}}}]}"#,
    );
    let pid = || project.read("pid").trim().parse().unwrap();
    let mut window = open!(project, "--config", "run");
    project.seen(&mut window);
    let first = pid();
    assert!(is_alive(first));
    window.press(Key::F5);
    project.seen(&mut window);
    assert!(!is_alive(first) && is_alive(pid()));
    window.menu("Run", "Cancel Task");
    wait_until("the task has ended", || !is_alive(pid()));
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn the_offered_build_stops_inside_a_kernel() {
        let project = Project::new();
        std::fs::copy(
            fixture("programs/tiled.cu"),
            project.folder.join("tiled.cu"),
        )
        .unwrap();
        let mut window = open!(project, "--break", "tiled.cu:33");
        window.press(Key::F5);
        window.click("Debug tiled.cu");
        window.click("Trust and run");
        window.wait_at("tiled.cu:33");
        window.wait_for(") thread (");
    }
}
