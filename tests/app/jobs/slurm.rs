//! `triage --job`, on a real cluster.

use std::os::fd::AsRawFd;

use rustix::process::Signal;
use serde_json::json;

use super::cluster::{Cluster, NODES};
use super::held_back::{HeldBack, MPIRUN, mpi_headline};
use super::{check_headline, check_lines, host_name, is_free, stack_of, status_of, text, triage};
use crate::support::{fixture, script, signal, succeed, tool, wait_until, warpscope_binary};

/// Returns once all ranks are in their places.
pub fn mpi_job(name: &str, size: u32, held: u32) -> Option<(Cluster, HeldBack, String)> {
    let (cluster, job) = (Cluster::start()?, HeldBack::mpi(size, held)?);
    let id = cluster.submit(
        name,
        size as usize / 2,
        &format!("{MPIRUN} {}", job.command),
    );
    job.pids();
    Some((cluster, job, id))
}

#[test]
fn one_of_32_ranks_is_held_back_and_the_job_finishes_once_it_is_released() {
    let Some((cluster, mut job, id)) = mpi_job("held", 32, 17) else {
        return;
    };
    let command = || cluster.enter(triage(&["--job", &id]));
    let text = check_headline(&mut command(), &mpi_headline(32, 17, "node2"), 0);
    assert!(text.contains("[31 ranks: 0-16, 18-31]"), "{text}");
    let line = |(rank, pid)| json!({"pid": pid, "rank": rank, "host": NODES[rank / 16], "odd": rank == 17});
    check_lines(&mut command(), job.pids().iter().enumerate().map(line));
    wait_until("its steps have ended", || cluster.own_steps().is_empty());
    job.release();
    cluster.check_completes(&id);
}

#[test]
fn a_torchrun_job_is_explained_with_python_lines() {
    let (Some(cluster), Some(torchrun)) = (Cluster::start(), tool("torchrun")) else {
        return;
    };
    let program = fixture("programs/held_back.py");
    let mut job = HeldBack::of(4, 3, |_| program.display().to_string());
    let port = super::spare_port();
    let options =
        format!("--nnodes 2 --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}");
    let line = format!(
        "{} {options} --node-rank $SLURM_NODEID {}",
        torchrun.display(),
        job.command
    );
    let id = cluster.submit(
        "train",
        1,
        &format!("GLOO_SOCKET_IFNAME=lo srun sh -c '{line}; exit'"),
    );
    let pids = job.pids();
    wait_until("all ranks wait", || {
        pids.iter().all(|&it| status_of(it).state.starts_with('S'))
    });
    let source = std::fs::read_to_string(&program).unwrap();
    let [waiting, held] = ["# waiting", "# held"]
        .map(|mark| source.lines().position(|it| it.ends_with(mark)).unwrap() + 1);
    let (waiting, held) = (
        format!("in `all_reduce` at held_back.py:{waiting}"),
        format!("held_back.py:{held}"),
    );
    let headline = format!("3 ranks wait {waiting}; rank 3 on node2 is in `read` at {held}");
    check_headline(&mut cluster.enter(triage(&["--job", &id])), &headline, 0);

    // The other node's ranks are not missing from one torchrun.
    let launcher = status_of(pids[3]).ppid.to_string();
    let lines = check_lines(
        &mut triage(&["--launcher", &launcher]),
        [2, 3].map(|it| json!({"rank": it, "odd": it == 3})),
    );
    assert!(
        stack_of(&lines[1]).starts_with(&format!("read < load_batch at {held} < train at")),
        "{}",
        lines[1]
    );
    let headline = format!(
        "rank 2 on {0} waits {waiting}; rank 3 on {0} is in `read` at {held}",
        host_name()
    );
    let text = check_headline(&mut triage(&["--launcher", &launcher]), &headline, 0);
    assert!(
        text.contains("The job has 2 more ranks on other machines."),
        "{text}"
    );
    job.release();
    cluster.check_completes(&id);
}

fn check_node_is_lost(lose: impl FnOnce(&Cluster, &mut std::process::Command), cause: &str) {
    let Some((cluster, mut job, id)) = mpi_job("lost", 4, 1) else {
        return;
    };
    let mut command = cluster.enter(triage(&["--job", &id]));
    lose(&cluster, &mut command);
    let expected = [
        json!({"rank": 0, "host": "node1", "odd": false}),
        json!({"rank": 1, "host": "node1", "odd": true}),
        json!({"rank": null, "host": "node2", "kind": null}),
    ];
    let lines = check_lines(&mut command, expected);
    assert!(
        lines[2]["error"].as_str().unwrap().contains(cause),
        "{}",
        lines[2]
    );
    assert!(job.pids().into_iter().all(is_free));
    job.release();
}

#[test]
fn a_slurmd_that_is_killed_halfway_costs_only_its_own_ranks() {
    // Slurm has listed the job's nodes by then.
    let lose = |cluster: &Cluster, command: &mut std::process::Command| {
        let (folder, srun) = (cluster.path("dying"), tool("srun").unwrap());
        std::fs::create_dir(&folder).unwrap();
        let (pid, once) = (cluster.slurmd("node2"), cluster.path("killed"));
        let kill = format!("mkdir {} 2>/dev/null && kill -s KILL {pid}", once.display());
        script(
            &folder.join("srun"),
            &format!("{kill}\nexec {} \"$@\"", srun.display()),
        );
        command.env(
            "PATH",
            format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()),
        );
    };
    check_node_is_lost(lose, "node2");
}

#[test]
fn a_node_that_hangs_is_given_up_at_the_time_limit() {
    let lose = |cluster: &Cluster, command: &mut std::process::Command| {
        signal(cluster.slurmd("node2"), Signal::STOP);
        command.args(["--timeout", "12"]);
    };
    check_node_is_lost(lose, "within 12 s");
}

#[test]
fn a_binary_that_the_nodes_lack_is_sent_to_them_and_removed() {
    let Some((cluster, mut job, id)) = mpi_job("carried", 4, 3) else {
        return;
    };
    let (copy, scratch) = (cluster.path("warpscope"), cluster.path("scratch"));
    succeed(
        std::process::Command::new("strip")
            .arg("-o")
            .arg(&copy)
            .arg(warpscope_binary()),
    );
    let open = std::fs::File::open(&copy).unwrap();
    std::fs::remove_file(&copy).unwrap();
    std::fs::create_dir(&scratch).unwrap();
    let mut command = cluster.command(format!(
        "/proc/{}/fd/{}",
        std::process::id(),
        open.as_raw_fd()
    ));
    command
        .args(["triage", "--job", &id])
        .env("PATH", "/usr/bin:/bin")
        .env("TMPDIR", &scratch);
    let untouched = scratch.metadata().unwrap().modified().unwrap();
    check_headline(&mut command, &mpi_headline(4, 3, "node2"), 0);
    assert!(scratch.metadata().unwrap().modified().unwrap() > untouched);
    wait_until("the copies are gone", || {
        scratch.read_dir().unwrap().next().is_none()
    });
    job.release();
}

#[test]
fn plain_tasks_steps_and_jobs_that_cannot_be_read() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let ranks = "srun --kill-on-bad-exit=0 sh -c '[ $SLURM_PROCID = 5 ] || exec sleep 900'";
    let id = cluster.submit("$(touch owned)\n9|9|0|RUNNING|0|node1|forged", 16, ranks);
    let command = |id: &str| cluster.enter(triage(&["--job", id]));
    let step = format!("{id}.0");
    wait_until("all but one task sleep", || {
        text(&command(&step).output().unwrap())
            .starts_with("rank 5 is missing; 31 ranks are in `nanosleep`")
    });
    let waiting = cluster.submit("second", 16, "true");
    for (id, cause) in [
        ("9", "Slurm knows no job 9"),
        (&waiting, "is pending, not running"),
        (&format!("{id}.77"), "runs no step"),
    ] {
        let output = command(id).output().unwrap();
        assert!(
            output.status.code() == Some(1) && text(&output).contains(cause),
            "{}",
            text(&output)
        );
    }

    // As another user would see it.
    let folder = cluster.path("stranger");
    std::fs::create_dir(&folder).unwrap();
    script(&folder.join("id"), "echo 54321");
    let output = command(&id)
        .env("PATH", format!("{}:/usr/bin:/bin", folder.display()))
        .output()
        .unwrap();
    assert!(
        text(&output).contains("is another user's"),
        "{}",
        text(&output)
    );
}
