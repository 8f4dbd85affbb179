//! CMake's presets and build folders, and a program that is not where its configuration says.

use egui::Key;
use serde_json::{Value, json};

use super::configs::{configs, first_configuration};
use super::*;

const TARGET: &str = r#"{"configurations": [{"name": "target", "type": "cuda-gdb",
    "request": "launch", "program": "${command:cmake.launchTargetPath}"}]}"#;

fn with_presets(presets: Value) -> Project {
    let project = Project::new();
    project.write(".vscode/launch.json", TARGET);
    project.write("CMakeLists.txt", "");
    let presets = json!({"version": 3, "configurePresets": presets});
    project.write("CMakePresets.json", &presets.to_string());
    project
}

/// The build folder within the project, and the command that configures it.
#[track_caller]
fn check_build(project: &Project, folder: &str, command_part: &str) {
    let launch = TARGET.replace(
        "\"program\"",
        r#""cwd": "${command:cmake.buildDirectory}", "program""#,
    );
    project.write(".vscode/launch.json", &launch);
    let found = first_configuration(project);
    assert_eq!(found["cwd"], json!(project.folder.join(folder)), "{found}");
    assert!(
        found["build"][0].as_str().unwrap().contains(command_part),
        "{found}"
    );
}

#[test]
fn the_preset_for_debugging_on_this_machine_is_taken_and_the_users_own_first() {
    let windows = json!({"type": "equals", "lhs": "${hostSystemName}", "rhs": "Windows"});
    let project = with_presets(json!([
        {"name": "base", "hidden": true, "binaryDir": "${sourceDir}/out/$env{KIND}/${presetName}",
         "environment": {"KIND": "gpu"}},
        {"name": "slow", "hidden": true,
         "cacheVariables": {"CMAKE_BUILD_TYPE": {"type": "STRING", "value": "Debug"}}},
        {"name": "fast", "inherits": "base", "cacheVariables": {"CMAKE_BUILD_TYPE": "Release"}},
        {"name": "cl", "inherits": ["slow", "base"], "condition": windows},
        {"name": "x64-windows-debug", "inherits": ["slow", "base"]},
        {"name": "dev", "inherits": ["slow", "fast"]},
    ]));
    check_build(
        &project,
        "out/gpu/dev",
        "--preset dev '-DCMAKE_CUDA_FLAGS_DEBUG=-g -G'",
    );

    assert!(!first_configuration(&project).to_string().contains("Which"));

    project.write(
        "CMakeUserPresets.json",
        r#"{"version": 4, "configurePresets": [{"name": "mine", "inherits": "dev",
            "environment": {"KIND": "a100"}, "cacheVariables": {"CMAKE_CUDA_FLAGS_DEBUG": "-G"}}]}"#,
    );
    check_build(&project, "out/a100/mine", "--preset mine");
    assert!(
        !first_configuration(&project)
            .to_string()
            .contains("-DCMAKE")
    );
    project.write(
        ".vscode/settings.json",
        r#"{"cmake.configurePreset": "fast"}"#,
    );
    check_build(&project, "out/gpu/fast", "--preset fast");
    project.write(
        ".vscode/settings.json",
        r#"{"cmake.useCMakePresets": "never"}"#,
    );
    check_build(&project, "build", " -B ");
}

#[test]
fn presets_can_be_included_and_an_open_choice_is_asked() {
    let project = with_presets(json!([]));
    project.write(
        "CMakePresets.json",
        r#"{"version": 4, "include": ["cmake/all.json"]}"#,
    );
    project.write(
        "cmake/all.json",
        r#"{"version": 4, "configurePresets": [{"name": "a", "binaryDir": "b/a"}, {"name": "b"}]}"#,
    );
    check_build(&project, "b/a", "--preset a");
    let warnings = first_configuration(&project)["warnings"].to_string();
    assert!(warnings.contains("Which CMake preset"), "{warnings}");
}

#[test]
fn a_mistake_in_the_presets_has_its_place() {
    let project = with_presets(json!([{"name": "a", "inherits": "gone"}]));
    let (status, _, errors) = configs(&project, &[]);
    assert_eq!(status, 1);
    assert!(
        errors.contains("CMakePresets.json:1:") && errors.contains("\"gone\""),
        "{errors}"
    );
}

#[test]
fn a_build_folder_can_be_named_after_the_build_type() {
    let project = with_presets(json!([]));
    for name in ["command:cmake.buildType", "buildType", "variant:buildType"] {
        let settings =
            json!({"cmake.buildDirectory": format!("${{workspaceFolder}}/out/${{{name}}}")});
        project.write(".vscode/settings.json", &settings.to_string());
        check_build(&project, "out/Debug", "-DCMAKE_BUILD_TYPE=Debug");
    }
}

/// As a clone has it: `source` is built only with the option that a hidden preset turns on.
fn fresh_clone(language: &str, source: &str) -> Project {
    let project = with_presets(json!([
        {"name": "base", "hidden": true, "binaryDir": "${sourceDir}/out/${presetName}",
         "cacheVariables": {"WITH_APP": true, "CMAKE_CUDA_ARCHITECTURES": "OFF", "CMAKE_CUDA_FLAGS": "-arch=native"}},
        {"name": "release", "inherits": "base", "cacheVariables": {"CMAKE_BUILD_TYPE": "Release"}},
        {"name": "debug", "inherits": "base", "cacheVariables": {"CMAKE_BUILD_TYPE": "Debug"}},
    ]));
    let lists = format!(
        "cmake_minimum_required(VERSION 3.21)\nproject(p {language})\n\
         if(WITH_APP)\n  add_executable(app src/{source})\n  \
         target_compile_definitions(app PRIVATE SIZE=${{SIZE}}0)\nendif()\n"
    );
    project.write("CMakeLists.txt", &lists);
    let text = std::fs::read_to_string(fixture(&format!("programs/{source}"))).unwrap();
    project.write(&format!("src/{source}"), &text);
    project
}

/// F5, and the question of trust that every new folder asks.
fn start_to(project: &Project, place: &str) -> Option<Window> {
    tool("cmake")?;
    let breakpoint = format!("{}/src/{place}", project.folder.display());
    let mut window = project.open(&["--break", &breakpoint])?;
    window.press(Key::F5);
    window.wait_for("--preset debug");
    window.click("Trust and run");
    window.wait_at(place);
    assert!(project.has("out/debug/app") && !project.has("build"));
    Some(window)
}

#[test]
fn one_key_builds_a_fresh_clone_and_a_changed_preset_configures_again() {
    let project = fresh_clone("C", "steps.c");
    let place = marked("steps.c", "report");
    let Some(mut window) = start_to(&project, &place) else {
        return;
    };
    window.press(Key::F5);
    window.wait_for("Exited with status 0");
    let presets = project.read("CMakePresets.json");
    project.write(
        "CMakePresets.json",
        &presets.replace("\"WITH_APP\"", r#""SIZE":"6","WITH_APP""#),
    );
    window.press(Key::F5);
    window.wait_at(&place);
    assert!(
        project
            .read("out/debug/CMakeFiles/app.dir/flags.make")
            .contains("SIZE=60")
    );
}

#[test]
fn a_program_that_is_not_found_can_be_built_and_is_offered_where_it_was_made() {
    let project = Project::with_recorder(
        r#""program": "${workspaceFolder}/matrixMul", "preLaunchTask": "", "args": "x""#,
    );
    project.write(
        ".vscode/tasks.json",
        r#"{"tasks": [{"label": "build", "type": "shell", "group": "build",
            "command": "mkdir -p build && cc -g main.c -o build/matrixMul && cp build/matrixMul build/other"}]}"#,
    );
    let mut window = open!(project);
    window.press(Key::F5);
    window.click("Trust and run");
    window.wait_for("it does not exist");
    window.click("Edit configuration…");
    window.wait_for("Program");
    window.press(Key::Escape);
    window.click("Build");
    window.wait_for("Debug build/matrixMul");
    assert!(!window.shows("Debug build/other"));
    picture(&mut window, "program-not-found");
    window.click("Debug build/matrixMul");
    assert_eq!(project.seen(&mut window), ["x"]);
    assert!(
        project
            .read(".vscode/launch.json")
            .contains("${workspaceFolder}/build/matrixMul")
    );
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn one_key_builds_a_fresh_clone_and_stops_in_its_kernel() {
        let project = fresh_clone("CUDA", "tiled.cu");
        let mut window = start_to(&project, "tiled.cu:33").unwrap();
        window.focus_thread("1,1,0", "5,3,0");
        window.wait_for_exactly("index = 2277");
    }
}
