//! The kernels of `programs/hangs`, each with one planted bug or with none. Undecided is allowed
//! where it is listed. Wrong never is.

use super::{hangs, rows, unpack, words};

/// The dump, where its threads wait, and what is said of the cause. With `?` it is undecided.
const STALLS: &str = "
    miscount | mbarrier@38 | set up at planted.cu:34 for 65 arrivals, and only 64 came
    early_exit | mbarrier@48 | Threads 80 to 95 have exited without arriving.
    wrong_parity | mbarrier@67 mbarrier@73 | A wait that is to pass at the start is for parity 1
    short_copy | mbarrier@67 mbarrier@73 | expect 1,024 bytes, and the copy at planted.cu:69 brought 768.
    no_copy | mbarrier@67 mbarrier@73 | expect 1,024 bytes, and no copy was started.
    long_copy | mbarrier@67 mbarrier@73 | `s.full[2]`, which has got 256 bytes more than it expects.
    tensor | barrier@92 mbarrier@90 | expect 4,096 bytes, and the copy at planted.cu:89 brought 2,048.
    pipeline | mbarrier@102 mbarrier@106 | Warp 2 has exited.
    wrong_order | barrier@120 mbarrier@118 | Warps 1 and 2 skipped the arrival at planted.cu:119 in turn 2.
    ping_pong | barrier@130 barrier@132 | Warp 0 skipped the arrival at planted.cu:129 in turn 4.
    teams | barrier@140 barrier@141 | barrier 4, which lacks 32 of 96 threads. No thread that is left
    half_shuffle | flag@153 warp@151 | in a shuffle, which lacks lanes 20 to 31 of the mask 0xffffffff.
    vote_or_barrier | barrier@160 warp@159 | in a vote, which lacks lanes 16 to 31
    warp_lock | flag@166 warp@167 | Thread 0, which would release it, waits at planted.cu:167 in `__syncwarp`
    leaked_lock | barrier@183 flag@178 | can still release the lock `mutex`. Block 2 has exited.
    two_locks | flag@194 | Block 1, which would release the lock
    tickets | flag@204 | which is 9 and must become 10.
    mailbox | flag@217 flag@219 | `sent`, which is 6 and must reach 7, and which thread 0 would set.
    look_back | flag@237 | The other 18 cannot start until one of them ends, because the GPU is full.
    remote_arrival | cluster@249 mbarrier@247 | Thread 0 of block 2 skipped the arrival at planted.cu:248 in turn 3.
    remote_flag | cluster@261 flag@260 | `done` of block 0, which is 4 and must become 5.
    semaphore | flag@268 | `permits`, which is 0 and must change.
    latch | flag@280 | which is 2 and must become 0.
    triton_lock | flag@15 | No thread on the GPU can still release the lock
    triton_count | flag@28 | which is 15 and must reach 16.
    ping_pong-G | barrier@130 barrier@132 | Warp 0 skipped the arrival at planted.cu:129 in turn 4.
    vote_or_barrier-G | barrier@160 warp@159 | in a vote, which lacks lanes 16 to 31
    remote_arrival-G | cluster@249 mbarrier@247 | Thread 0 of block 2 skipped the arrival at planted.cu:248 in turn 3.
    no_release | mbarrier@44 mbarrier@54 | skipped the arrival at pipelines.cu:57 in turn 4.
    extra_tile | mbarrier@54 | Thread 0 has exited without arriving.
    short_load | mbarrier@44 mbarrier@54 | expect 4,096 bytes, and the copy at pipelines.cu:45 brought 2,048.
    early_return | mbarrier@44 mbarrier@54 | Warps 8 to 11 have exited without arriving.
    no_epilogue | barrier@59 cluster@62 | barrier 9, which lacks 128 of 256 threads. No thread that is left
    paired | cluster@62 mbarrier@44 mbarrier@54 | Thread 256 of block 3 skipped the arrival at pipelines.cu:57 in turn 4.
    take_turns | barrier@70 | Warps 4 to 7, which are missing there, wait at pipelines.cu:70 for barrier 9
    split_k | flag@81 | `lock[0]`, which is 6 and must become 7.
    count_blocks | flag@92 | `arrived[0]`, which is 6 and must reach 7.
    shared_lock | barrier@106 flag@101 | No thread that is left is about to release the lock `lock`.
    tile_mask | barrier@113 warp@112 | in a shuffle, which lacks lane 5 of the mask 0x0000ffff.
    ?no_shared | mbarrier@67 mbarrier@73 | The dump was saved without shared memory
    ?grid_sync | barrier@229 flag@229 | Block 3 has exited.
    ?host_flag | flag@317 | It may be for the host or another GPU to write.
    ?lines | flag@292 | A loop that polls also counts its turns
    ?no_step | barrier@304 | Warp 0 runs in a loop at planted.cu:303.
";

/// Caught at a random moment. Most have 16 blocks, and one that is called stuck gives the verdict.
const HEALTHY: &str = "
    miscount early_exit wrong_parity tensor pipeline wrong_order ping_pong teams half_shuffle vote_or_barrier warp_lock
    leaked_lock two_locks tickets mailbox grid_sync look_back remote_arrival remote_flag semaphore latch lines no_step
    slow_producer two_streams delay until_told hash_until_told add_by_swap scan reduce triton_lock triton_count reduce-G
    no_release split_k count_blocks shared_lock every_lane_locks count_unless_stopped server
";

fn judge(names: impl Iterator<Item = String>) -> Option<Vec<serde_json::Value>> {
    let names = Vec::from_iter(names);
    let (_folder, dumps) = unpack(&Vec::from_iter(names.iter().map(String::as_str)));
    hangs(&dumps).inspect(|all| assert_eq!(all.len(), names.len()))
}

#[test]
fn each_stall_is_explained_or_left_undecided() {
    let stalls = STALLS
        .trim()
        .lines()
        .map(|it| Vec::from_iter(it.trim().split(" | ")));
    let stalls = Vec::from_iter(stalls);
    let Some(all) = judge(
        stalls
            .iter()
            .map(|it| format!("{}-stuck", it[0].trim_start_matches('?'))),
    ) else {
        return;
    };
    let mut misses = Vec::new();
    for (stall, hang) in stalls.iter().zip(&all) {
        let verdict = if stall[0].starts_with('?') {
            "unknown"
        } else {
            "stuck"
        };
        if hang["verdict"] != verdict || rows(hang) != stall[1] || !words(hang).contains(stall[2]) {
            misses.push(format!("{}: {} | {}", stall[0], rows(hang), words(hang)));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn no_healthy_kernel_is_called_stuck() {
    let names = HEALTHY.split_whitespace();
    let all = judge(names.clone().map(|it| format!("{it}-healthy")));
    for (name, hang) in names.zip(all.into_iter().flatten()) {
        assert_eq!(hang["verdict"], "unknown", "{name}: {hang}");
    }
}

/// Taken 4 seconds apart by cuda-gdb's `gcore`, while warp 0 computes.
#[test]
fn the_later_of_two_dumps_of_a_process_shows_what_moved() {
    let names = ["twice-2", "twice-1", "slow_producer-healthy"];
    let Some(all) = judge(names.into_iter().map(str::to_owned)) else {
        return;
    };
    let verdicts = Vec::from_iter(all.iter().map(|it| &it["verdict"]));
    assert_eq!(verdicts, ["progressing", "unknown", "unknown"]);
    let moved = "Across 2 dumps, 4 seconds apart, the registers or the waits of warp 0 of block 0 moved on.";
    assert_eq!(all[0]["evidence"][0], moved);
}

/// Its device is renamed, as no other GPU's dump is at hand.
#[test]
fn an_mbarrier_is_not_read_on_an_architecture_where_it_was_never_checked() {
    let (_folder, dumps) = unpack(&["short_copy-stuck"]);
    let bytes = std::fs::read(&dumps[0]).unwrap();
    let name = regex::bytes::Regex::new("\0sm_90\0").unwrap();
    std::fs::write(&dumps[0], name.replace_all(&bytes, &b"\0sm_91\0"[..])).unwrap();
    for hang in hangs(&dumps).into_iter().flatten() {
        assert_eq!(hang["verdict"], "unknown", "{hang}");
        assert!(words(&hang).contains("checked only on sm_90"), "{hang}");
        assert!(hang["waits"][0]["pending"].is_null(), "{hang}");
    }
}
