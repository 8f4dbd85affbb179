//! Whatever becomes of the reading, the ranks run on as if nothing had happened.

use std::os::unix::fs::FileExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use object::{Object, ObjectSymbol};
use rustix::process::Signal;
use serde_json::json;

use super::cluster::Cluster;
use super::held_back::{HeldBack, MPIRUN};
use super::shell::Shell;
use super::{check_lines, is_free, stack_of, status_of, text, triage};
use crate::attach::fake_driver;
use crate::remote::sshd::{HOST, Sshd};
use crate::support::{PATIENCE, cuda_gdb, is_alive, script, signal, wait_until, warpscope_binary};

#[test]
fn no_wait_is_cut_short() {
    let shell = Shell::ranks(&["read", "epoll", "write", "spin"]);
    for _ in 0..3 {
        let lines = check_lines(
            &mut triage(&["--launcher", &shell.pid()]),
            (0..4).map(|it| json!({"rank": it})),
        );
        for (line, start) in lines.iter().zip([
            "read < in_read",
            "epoll_wait < in_epoll",
            "write < in_write",
            "in_spin",
        ]) {
            assert!(stack_of(line).starts_with(start), "{line}");
        }
        assert_eq!(lines[2]["stopped_ms"], 0.0);
    }
    shell.finish();
}

#[test]
fn a_rank_that_was_stopped_stays_so() {
    let shell = Shell::ranks(&["read", "spin"]);
    let is_stopped = |&pid: &u32| status_of(pid).state.starts_with('T');
    shell.pids.iter().for_each(|&it| signal(it, Signal::STOP));
    wait_until("they have stopped", || shell.pids.iter().all(is_stopped));
    let output = triage(&["--launcher", &shell.pid()]).output().unwrap();
    wait_until("they are still stopped", || {
        shell.pids.iter().all(is_stopped)
    });
    shell.pids.iter().for_each(|&it| signal(it, Signal::CONT));
    assert!(output.status.success(), "{}", text(&output));
    shell.finish();
}

/// The nodes of a step share one command line, and their pids can be alike.
#[test]
fn a_rescue_on_another_node_does_not_wake_a_rank_with_the_same_pid() {
    let shell = Shell::ranks(&["read", "spin"]);
    let is_stopped = |pid: u32| status_of(pid).state.starts_with('T');
    let [own, other] = [shell.pids[0], shell.pids[1]];
    shell.pids.iter().for_each(|&it| signal(it, Signal::STOP));
    wait_until("they have stopped", || is_stopped(own) && is_stopped(other));
    let mut node = Command::new(warpscope_binary())
        .args(["probe-ranks", "--node=n1", "--launcher", &shell.pid()])
        .arg(concat!("--protocol=", env!("CARGO_PKG_VERSION"), "-2"))
        .args([
            format!("--rescue=n1:{own}"),
            format!("--rescue=n10:{other}"),
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let _open = node.stdin.take();
    assert!(node.wait().unwrap().success());
    let stopped = [own, other].map(is_stopped);
    shell.pids.iter().for_each(|&it| signal(it, Signal::CONT));
    assert_eq!(stopped, [false, true]);
    shell.finish();
}

/// Freezes the cuda-gdb that holds this rank, if one does.
fn freeze_debugger(rank: u32) -> Option<u32> {
    let holder = || status_of(rank).tracerpid as u32;
    let tracer = holder();
    let name = std::fs::read_to_string(format!("/proc/{tracer}/comm")).ok()?;
    name.contains("gdb").then(|| signal(tracer, Signal::STOP))?;
    // It can let go before the signal reaches it.
    wait_until("the debugger has stopped", || {
        let stat = std::fs::read_to_string(format!("/proc/{tracer}/stat"));
        holder() != tracer || stat.is_ok_and(|it| it.contains(") T "))
    });
    if holder() != tracer {
        signal(tracer, Signal::CONT);
        return None;
    }
    Some(tracer)
}

/// The first one that holds any. `None` if the reading was too quick.
fn catch_debugger(reading: &mut Child, ranks: &[u32]) -> Option<u32> {
    let start = Instant::now();
    while reading.try_wait().unwrap().is_none() {
        assert!(start.elapsed() < PATIENCE);
        if let Some(debugger) = ranks.iter().copied().find_map(freeze_debugger) {
            return Some(debugger);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    None
}

/// As a debugger that is killed can leave one, in a function of the program.
fn plant_breakpoint(pid: u32, function: &str) {
    let program = std::fs::read(format!("/proc/{pid}/exe")).unwrap();
    let offset = object::File::parse(&*program)
        .unwrap()
        .symbol_by_name(function)
        .unwrap()
        .address();
    let start = procfs::process::Process::new(pid as i32)
        .unwrap()
        .maps()
        .unwrap()
        .0[0]
        .address
        .0;
    let memory = std::fs::File::options()
        .write(true)
        .open(format!("/proc/{pid}/mem"));
    memory
        .unwrap()
        .write_all_at(&[0xcc], start + offset)
        .unwrap();
}

/// The ranks pass for users of a GPU, so a real cuda-gdb is attached to each.
#[test]
fn ranks_run_on_whatever_ends_the_reading_while_a_debugger_holds_one() {
    let (Some(debugger), Some(cluster), Some(mut job), Some(sshd)) = (
        cuda_gdb(),
        Cluster::start(),
        HeldBack::mpi(2, 1),
        Sshd::start(),
    ) else {
        return;
    };
    let driver = fake_driver();
    let body = format!(
        "cd {}; LD_PRELOAD=$PWD/libcuda.so.1 exec \"$@\" 9>nvidia-uvm",
        driver.path().display()
    );
    let wrapper = script(&driver.path().join("rank"), &body);
    let id = cluster.submit(
        "gpus",
        1,
        &format!("{MPIRUN} {} {}", wrapper.display(), job.command),
    );
    let ranks = job.pids();
    sshd.configure_server(
        "",
        &format!("{}:/usr/bin:/bin", cluster.programs().display()),
    );
    let local = || {
        cluster.enter(triage(&[
            "--job",
            &id,
            "--debugger",
            debugger.to_str().unwrap(),
        ]))
    };
    let over_ssh = || {
        let mut command = local();
        command
            .args(["--ssh", HOST, "--ssh-config"])
            .arg(sshd.path("ssh_config"));
        command
    };
    let check = |command: &dyn Fn() -> Command, end: &dyn Fn(u32)| {
        let mut attempts = (0..5).map(|_| {
            command()
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap()
        });
        let caught = attempts.find_map(|mut it| Some((catch_debugger(&mut it, &ranks)?, it)));
        let (debugger, reading) = caught.expect("a debugger that holds a rank");
        end(reading.id());
        signal(debugger, Signal::CONT);
        let output = reading.wait_with_output().unwrap();
        println!("{}", text(&output));
        wait_until("the ranks are free", || {
            !is_alive(debugger) && ranks.iter().copied().all(is_free)
        });
        wait_until("its steps have ended", || cluster.own_steps().is_empty());
        text(&output)
    };
    let said = check(&local, &|it| signal(it, Signal::INT));
    assert!(
        said.contains("`MPI_Allreduce`") && said.ends_with("interrupted\n"),
        "{said}"
    );
    check(&local, &|it| signal(it, Signal::KILL));
    let cancel = |_| {
        let step = cluster.own_steps().remove(0);
        cluster.run("scancel", &[&step]);
        wait_until("the step is gone", || !cluster.own_steps().contains(&step));
    };
    let said = check(&local, &cancel);
    assert!(
        said.contains("`MPI_Allreduce`") && !said.contains("not read"),
        "{said}"
    );
    // Where Slurm has cgroups, nothing of a cancelled step is left to detach.
    let kill = |_| {
        // A rank that its debugger has left in good order has no breakpoint, and gets no rescue.
        let held = ranks.iter().filter(|&&it| freeze_debugger(it).is_some());
        held.filter(|_| cfg!(target_arch = "x86_64"))
            .for_each(|&it| plant_breakpoint(it, "leave"));
        cluster.kill_where("WARPSCOPE_STEP");
    };
    let said = check(&local, &kill);
    assert!(
        said.contains("`MPI_Allreduce`") && !said.contains("not read"),
        "{said}"
    );
    let said = check(&over_ssh, &|_| sshd.cut());
    assert!(
        said.contains("connection") && !said.contains("killed"),
        "{said}"
    );

    let idle = json!({"summary": "No kernel is running on the GPU", "notes": []});
    check_lines(&mut local(), [idle.clone(), idle]);
    let unread = json!({"summary": "Its GPU was not read"});
    check_lines(local().arg("--no-gpu"), [unread.clone(), unread]);
    job.release();
    cluster.check_completes(&id);
}
