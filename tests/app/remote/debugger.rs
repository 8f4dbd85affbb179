//! The whole debugger elsewhere: `--ssh` and `pipeTransport`.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::sshd::{HOST, Sshd};
use super::{
    Far, LINE, Owned, check_whole_run, far, merge, program_keys, start_configurations, text,
};
use crate::slow_start::SlowStart;
use crate::support::{Window, fixture, is_alive, succeed, wait_until, warpscope_binary};

fn through(far: &Far, program: &str, arguments: Value, mut keys: Value) -> Window {
    let transport = json!({"pipeProgram": program, "pipeArgs": arguments});
    merge(&mut keys, json!({"pipeTransport": transport}));
    far.start("cuda-gdb", keys)
}

#[test]
fn ssh_launches_a_program_by_its_path_there() {
    let far = far!();
    std::fs::copy(&far.program, far.sshd.path("home/my far")).unwrap();
    let mut window = far.over_ssh(&["--break", LINE, "./my far", "one two"]);
    window.wait_at(LINE);
    window.wait_for_exactly("number = 21");
    window.wait_for("int doubled = number * 2;");
    let is_debugger = |line: &String| line.contains("cuda-gdb --interpreter");
    assert!(far.sshd.processes().iter().any(is_debugger));
    window.screenshot("over-ssh");
    window.panel("Terminal");
    window.click("Continue");
    window.wait_for("Exited with status 7");
    window.wait_for("argument [one two]");
    assert_eq!(far.sshd.logins(), 1);
    far.close(window);
}

#[test]
fn the_terminal_there_may_be_used_while_the_program_starts() {
    let far = far!();
    let slow = SlowStart::new().unwrap();
    let mut window = Window::open(&[far.ssh_arguments(), slow.arguments.clone()].concat());
    slow.check_size_and_input_arrive(&mut window);
    far.close(window);
}

#[test]
fn a_pipe_program_may_take_words_or_a_line() {
    let far = far!();
    let config = far.sshd.path("ssh_config");
    let home = format!("HOME={}", far.sshd.path("home").display());
    for (program, arguments) in [("env", json!([home])), ("ssh", json!(["-F", config, HOST]))] {
        let mut window = through(&far, program, arguments, program_keys(&far));
        check_whole_run(&far, &mut window);
        far.close(window);
    }
}

#[test]
fn sessions_on_two_hosts_share_the_window_and_fail_apart() {
    let far = far!();
    let other = Sshd::start().unwrap();
    let on = |sshd: &Sshd, name: &str| {
        let transport =
            json!({"pipeProgram": "ssh", "pipeArgs": ["-F", sshd.path("ssh_config"), name]});
        far.configuration(
            "cuda-gdb",
            json!({"name": name, "pipeTransport": transport}),
        )
    };
    let configurations = [on(&far.sshd, "node1"), on(&other, "node2")];
    let mut window = start_configurations(far.project.path(), &configurations, &["--break", LINE]);
    window.wait_for("ssh node1");
    window.wait_at(LINE);
    window.click("Configuration");
    window.click("node2");
    window.menu("Run", "Start Another Session");
    window.click("Trust and run");
    window.wait_for("ssh node2");
    window.wait_at(LINE);

    far.sshd.cut();
    far.wait_until_tidy();
    window.click("Step over");
    window.wait_for_exactly("doubled = 42");
    window.click("Session");
    window.click("node1  ·  Failed");
    window.wait_for("The connection to ssh node1 was lost");
}

#[test]
fn a_pipe_programs_complaint_is_shown() {
    let far = far!();
    let docker = far.script("docker", "echo \"No such container: $3\" >&2; exit 1");
    let arguments = json!(["exec", "-i", "trainer"]);
    through(&far, text(&docker), arguments, json!({})).wait_for("No such container: trainer");
}

#[test]
fn ssh_opens_a_dump_that_lies_there() {
    let far = far!();
    let dump = far.sshd.path("home/core.xz");
    std::fs::copy(fixture("dumps/address.nvcudmp.xz"), &dump).unwrap();
    std::fs::copy(
        fixture("programs/faults.cu"),
        far.sshd.path("home/faults.cu"),
    )
    .unwrap();
    let mut window = far.over_ssh(&["~/core.xz"]);
    window.wait_at("faults.cu:12");
    window.focus_thread("2,1,0", "5,3,0");
    window.wait_for_exactly("index = 821");
    window.wait_for("out[offset] = index;");
    far.close(window);
}

#[test]
fn an_array_is_fetched_from_there() {
    let far = far!();
    let mut window = far.over_ssh(&[text(&fixture("dumps/tiled.nvcudmp.xz"))]);
    window.wait_at("tiled.cu:32");
    window.panel("Memory");
    window.fill("Shape", "n x n");
    window.submit("Array expression", "a");
    window.wait_for_exactly("[1][0] = 1");
    window.wait_for_exactly("max 63.0615234");
    far.close(window);
}

#[test]
fn a_server_that_allows_few_channels_is_logged_in_to_again() {
    let far = far!();
    far.sshd.configure_server("MaxSessions 2", "/usr/bin:/bin");
    let mut engine = far.engine_over_ssh(&["--break", LINE, text(&far.program)]);
    engine.check(&[("wait", "breakpoint at far.c:9"), ("local number", "21")]);
    assert!(far.sshd.logins() > 1);
    far.close(engine);
}

#[test]
fn subcommands_work_there() {
    let far = far!();
    let spinner = Spinner::start(&far);
    let run = |words: &[&str]| {
        let mut command = Command::new(warpscope_binary());
        command.args(words).args(far.ssh_arguments());
        succeed(command.arg("--debugger").arg(&far.debugger))
    };
    assert!(run(&["processes"]).contains(&spinner.0.id().to_string()));
    assert_eq!(far.sshd.logins(), 1);
    far.wait_until_tidy();
}

pub struct Spinner(pub(super) Owned);

impl Spinner {
    pub fn start(far: &Far) -> Self {
        let mut command = Command::new(&far.program);
        // As from a shell. A server interrupts by signalling the group of that id.
        command.process_group(0);
        Self(Owned(
            command.arg("spin").stdout(Stdio::null()).spawn().unwrap(),
        ))
    }

    /// Attaches over SSH, and goes on to the breakpoint.
    fn attach(&self, far: &Far) -> Window {
        let keys = json!({"request": "attach", "processId": self.0.id()});
        let ssh = far.ssh_arguments();
        let arguments: Vec<_> = ssh
            .iter()
            .map(String::as_str)
            .chain(["--break", LINE])
            .collect();
        let configurations = [far.configuration("cuda-gdb", keys)];
        let mut window = start_configurations(far.project.path(), &configurations, &arguments);
        window.wait_for("Stopped");
        window.click("Continue");
        window.wait_for_exactly("number = 5000");
        window
    }

    /// It passes the breakpoint's line a hundred times a second, so a forgotten trap would end it.
    pub fn check_runs_free(&self) {
        let process = procfs::process::Process::new(self.0.id() as i32).unwrap();
        let naps = || process.status().unwrap().voluntary_ctxt_switches.unwrap();
        wait_until("it is let go", || process.status().unwrap().tracerpid == 0);
        let before = naps();
        wait_until("it runs on", || {
            assert!(is_alive(self.0.id()));
            naps() > before + 20
        });
    }
}

/// Leaves the program running, with the breakpoint inserted and the debugger reporting each pass.
pub fn run_past_breakpoint(window: &mut Window) {
    window.panel("Console");
    window.submit("Debugger command", "ignore 1 1000000");
    window.wait_for("Will ignore next");
    window.click("Continue");
    window.wait_for_exactly("Running");
}

#[test]
fn an_attached_process_survives_a_cut_link_and_can_be_attached_again() {
    let far = far!();
    let spinner = Spinner::start(&far);
    let mut window = spinner.attach(&far);
    run_past_breakpoint(&mut window);
    far.sshd.cut();
    window.wait_for("The connection to gpu-box was lost");
    window.screenshot("link-lost");
    spinner.check_runs_free();
    far.wait_until_tidy();

    window.click("Start again");
    window.click("Detach");
    window.wait_until("the end", |it| it.has("Detached") || it.has("Ended"));
    spinner.check_runs_free();
}

#[test]
fn an_attached_process_survives_a_link_that_falls_silent_mid_step() {
    let far = far!();
    let lines = "IdentityFile {}/key\nServerAliveInterval 2\nServerAliveCountMax 2";
    far.sshd.configure_client(lines);
    let spinner = Spinner::start(&far);
    let mut window = spinner.attach(&far);
    // Mere idleness, for longer than the far end's twelve seconds, must end nothing.
    let later = Instant::now() + Duration::from_secs(15);
    wait_until("heartbeats have passed", || far.sshd.last_heard() > later);
    window.click("Step over");
    window.wait_for_exactly("doubled = 10000");

    far.sshd.set_silent(true);
    window.click("Step over");
    window.wait_for("The connection to gpu-box was lost");
    spinner.check_runs_free();
    far.wait_until_tidy();
}

#[test]
fn a_launched_program_ends_with_its_link() {
    let far = far!();
    let mut engine = far.engine_over_ssh(&[text(&far.program), "spin"]);
    engine.check(&[("phase", "Running")]);
    let is_program = |line: &String| line.ends_with("far spin");
    wait_until("it runs", || far.sshd.processes().iter().any(is_program));
    far.sshd.cut();
    engine.check_fails("The connection to gpu-box was lost");
    far.wait_until_tidy();
}

#[test]
fn a_debugger_that_crashes_there_is_not_taken_for_a_lost_link() {
    let far = far!();
    let mut window = far.over_ssh(&["--break", LINE, text(&far.program)]);
    window.wait_at(LINE);
    window.panel("Console");
    window.submit("Debugger command", "shell kill -KILL $PPID");
    window.wait_for("The debugger ended");
    window.click("Start again");
    window.wait_at(LINE);
    assert_eq!(far.sshd.logins(), 1);
    far.close(window);
}
