//! The Job panel and the picker.

use super::held_back::{HeldBack, mpi_headline};
use super::shell::Shell;
use super::slurm::mpi_job;
use super::{generated, host_name, is_free, status_of};
use crate::remote::sshd::{HOST, Sshd};
use crate::support::{Window, marked, succeed, wait_until};
use crate::window;

const FILTER: &str = "Filter by rank, host or place";

fn wait_for_picture(window: &mut Window, headline: &str) {
    window.wait_for_exactly("Read again");
    window.wait_for_exactly(headline);
}

/// The session must be on the rank that reads, and on no other.
fn check_attached(window: &mut Window, pids: &[u32], held: usize) {
    window.wait_at(&marked("held_back.c", "held"));
    let traced = Vec::from_iter((0..pids.len()).filter(|&it| status_of(pids[it]).tracerpid != 0));
    assert_eq!(traced, [held]);
    window.press_with(egui::Modifiers::SHIFT, egui::Key::F5);
    window.wait_for("Detached");
    wait_until("it runs on", || is_free(pids[held]));
}

#[test]
fn a_job_is_picked_on_the_login_node_and_a_click_attaches_to_its_odd_rank() {
    let (Some((cluster, mut job, id)), Some(sshd)) = (mpi_job("a; $(b)", 32, 17), Sshd::start())
    else {
        return;
    };
    sshd.configure_server(
        "",
        &format!("{}:/usr/bin:/bin", cluster.programs().display()),
    );
    let mut window = window![
        "--ssh",
        HOST,
        "--ssh-config",
        sshd.path("ssh_config"),
        "--attach"
    ];
    window.wait_for_exactly("Your Slurm jobs");
    window.screenshot("job-picker");
    window.click(&format!("Job {id} a; $(b)"));
    wait_for_picture(&mut window, &mpi_headline(32, 17, "node2"));
    window.wait_for("32 ranks on 2 nodes");
    window.wait_for("31 ranks: 0-16, 18-31");
    window.screenshot("job");
    window.click("Map: Attach to rank 17 on node2");
    check_attached(&mut window, &job.pids(), 17);
    assert_eq!(sshd.logins(), 1);
    drop(window);
    wait_until("its steps have ended", || cluster.own_steps().is_empty());
    job.release();
    cluster.check_completes(&id);
}

/// The window finds the cluster by its environment, so it runs in a process of its own.
#[test]
fn a_window_on_the_login_node_attaches_from_the_tree() {
    const ORDERS: &str = "WARPSCOPE_TEST_JOB";
    if let Ok(orders) = std::env::var(ORDERS) {
        let (id, pids): (String, Vec<u32>) = serde_json::from_str(&orders).unwrap();
        let mut window = window!["--job", id];
        wait_for_picture(&mut window, &mpi_headline(4, 2, "node2"));
        window.click("Attach to rank 2 on node2");
        return check_attached(&mut window, &pids, 2);
    }
    let Some((cluster, mut job, id)) = mpi_job("local", 4, 2) else {
        return;
    };
    let mut own = cluster.command(std::env::current_exe().unwrap());
    own.args([
        std::thread::current().name().unwrap(),
        "--exact",
        "--nocapture",
    ]);
    let said = succeed(own.env(ORDERS, serde_json::json!([id, job.pids()]).to_string()));
    assert!(said.contains("1 passed"), "{said}");
    job.release();
    cluster.check_completes(&id);
}

#[test]
fn the_picker_reads_the_whole_job_of_a_rank() {
    let shell = Shell::ranks(&["read", "read"]);
    let mut window = Window::open(&["--attach"]);
    window.fill(
        "Search by name, user or pid",
        &format!("{} waits", shell.pids[0]),
    );
    window.wait_for_exactly(&format!("Process {} waits", shell.pids[0]));
    window.click("Read the whole job");
    wait_for_picture(
        &mut window,
        &format!("2 ranks are in `read` at {}", marked("waits.c", "read")),
    );
    shell.finish();
}

#[test]
fn the_ranks_of_an_mpirun_can_be_filtered_and_read_again() {
    let Some(mut job) = HeldBack::mpi(3, 1) else {
        return;
    };
    let (launcher, pids, host) = (job.mpirun(), job.pids(), host_name());
    let mut window = window!["--launcher", launcher];
    wait_for_picture(&mut window, &mpi_headline(3, 1, &host));
    window.click("Table");
    let row = |rank| format!("Row of rank {rank} on {host}");
    window.wait_for_exactly(&row(2));
    window.screenshot("job-table");
    window.fill(FILTER, "read");
    window.wait_until("one row", |it| it.has(&row(1)) && !it.has(&row(2)));
    window.click(&row(1));
    check_attached(&mut window, &pids, 1);
    job.release();
    window.panel("Job");
    window.click("Read again");
    window.wait_for(&format!("There is no process {launcher}."));
}

#[test]
fn ten_thousand_generated_ranks_fit_the_panel() {
    let mut window = Window::open(&[""; 0]);
    generated::show(&mut window, generated::training(10_000));
    window.wait_for_exactly(&generated::headline(10_000));
    window.wait_for_exactly("Map: Attach to rank 517 on node65");
    window.screenshot("job-generated");
    window.click("Table");
    window.fill(FILTER, "node1250");
    window.wait_for_exactly("Row of rank 9999 on node1250");
    window.click("Sort by Host");
    window.menu("View", "Switch between Dark and Light");
    window.screenshot("job-generated-light");
    window.harness.set_size(egui::vec2(720.0, 450.0));
    window.panel("Job");
    window.wait_for_exactly("Row of rank 9992 on node1250");
    window.screenshot("job-small");
}
