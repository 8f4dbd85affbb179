use super::open;
use crate::grid::{add_columns, rows, wait_for_all, wait_for_focus, wait_for_rows};

#[test]
fn a_block_is_read_in_the_selected_frame_and_the_focus_stays() {
    let mut window = open!("tiled");
    window.focus_thread("1,1,0", "5,3,0");
    add_columns(
        &mut window,
        &["index", "tileA[threadIdx.y][threadIdx.x]", "cell"],
    );
    window.wait_for_exactly("index: 2080 to 4095, possibly stale");
    window.wait_for_exactly(
        "Thread (5,3,0), faulted, line 32 | 2277 | 35.0361328 | {row = 35, col = 37}",
    );
    window.screenshot("lanes-tiled");
    window.panel("Console");
    window.submit("Debugger command", "print index * 10");
    window.wait_for("= 22770");
    wait_for_focus(&mut window, "1,1,0", "5,3,0");

    window.panel("Lanes");
    window.focus_thread("0,0,0", "5,3,0");
    window.submit("Add a column", "total");
    window.fill("Filter the lanes", "index == 197");
    let row =
        "Thread (5,3,0), faulted, line 32 | 197 | 3.03613281 | {row = 3, col = 5} | 6.00976562";
    wait_for_rows(&mut window, &[row]);
    window.click("#0 __trap");
    window.fill("Filter the lanes", "");
    window.wait_for(" | not in scope | ");
}

#[test]
fn the_first_columns_are_the_current_lines_variables() {
    let mut window = open!("address");
    window.focus_thread("2,1,0", "5,3,0");
    window.panel("Lanes");
    window.wait_for_exactly("Sort by offset");
    window.wait_for_exactly("Sort by index");
    window.wait_for_exactly("Sort by out");
    window.click("Block");
    window.fill(
        "Filter the lanes",
        "threadIdx.x == 5 && threadIdx.y % 4 == 3",
    );
    window.wait_for_exactly("2 of 128 threads");
    window.wait_for("Thread (5,3,0), faulted, line 12 | -17592186044416 | 821 | 0x");
    window.screenshot("lanes-line");
    window.submit("Add a column", "index + 1");
    window.wait_until("its own column alone", |it| !it.has("Sort by offset"));
    window.click("Columns for the current line");
    window.wait_for("Thread (5,3,0), faulted, line 12 | 822 | -17592186044416 | 821");
}

#[test]
fn sorting_finds_the_wild_offset_and_a_click_goes_there() {
    let mut window = open!("address");
    window.panel("Watch");
    window.submit("Add a watch", "offset");
    add_columns(&mut window, &[]);
    window.wait_for_exactly("offset: -17592186044416 to 895, 1 outlier");
    window.click("Sort by offset");
    window.click("Sort by offset");
    let highest = "Thread (15,7,0), active, line 14 | 895";
    window.wait_until("the highest first", |it| {
        rows(it).first().is_some_and(|row| row == highest)
    });
    window.click(highest);
    wait_for_focus(&mut window, "2,1,0", "15,7,0");
    window.fill("Filter the lanes", "outlier");
    wait_for_rows(
        &mut window,
        &["Thread (5,3,0), faulted, line 12 | -17592186044416"],
    );
    window.click("Remove the column offset");
    window.wait_until("no column", |it| !it.has("Sort by offset"));
}

#[test]
fn each_lane_answers_from_its_own_frame_of_the_selected_function() {
    let mut window = open!("grids-split");
    window.wait_at("grids.cu:60");
    add_columns(&mut window, &["rank"]);
    window.fill(
        "Filter the lanes",
        "rank == 0 || rank == 33 || rank == 34 || rank < 0",
    );
    let expected = [
        "Thread (0,0,0), active, line 58 | 0",
        "Thread (33,0,0), active, line 58 | 33",
        "Thread (34,0,0), divergent, line 58 | 34",
    ];
    wait_for_rows(&mut window, &expected);

    window.focus_thread("0,0,0", "33,0,0");
    window.fill("Filter the lanes", "");
    window.click("Warp");
    let expected = [
        "Thread (33,0,0), active, line 48 | -34",
        "Thread (34,0,0), divergent, line 58 | not in stay",
    ];
    wait_for_all(&mut window, &expected);
    window.screenshot("lanes-split");
}

#[test]
fn nan_infinity_and_outliers_are_counted_and_found() {
    let mut window = open!("grids-split");
    add_columns(&mut window, &["spike", "inverse", "ratio"]);
    window.wait_for("ratio: always 1, 1 NaN");
    window.wait_for("inverse: -1 to 1, 1 Inf");
    window.wait_for("spike: 10 to 1000000, 1 outlier");
    window.fill("Filter the lanes", "isnan");
    window.wait_for_exactly("1 of 96 threads");
    assert!(rows(&window)[0].starts_with("Thread (77,0,0), faulted, line 60 | 12 | inf | nan"));
    window.fill("Filter the lanes", "weight > 1");
    window.wait_for("\"weight\" is not a column");
    window.fill("Filter the lanes", "faulted");
    window.menu("View", "Switch between Dark and Light");
    window.screenshot("lanes-light");
}

#[test]
fn an_exited_lane_has_no_value_and_a_write_is_refused() {
    let mut window = open!("grids-partial");
    window.focus_thread("2,0,0", "3,3,1");
    add_columns(
        &mut window,
        &["threadIdx.x + 5 * threadIdx.y + 20 * threadIdx.z"],
    );
    window.wait_for(": 32 to 58");
    window.wait_for_exactly("Thread (3,3,1), active, line 16 | 38");
    window.screenshot("lanes-partial");
    window.fill("Filter the lanes", "exited");
    window.wait_for_exactly("35 of 60 threads");
    assert!(rows(&window).iter().all(|row| row.ends_with("), exited")));
    window.submit("Add a column", "rank = 1");
    window.wait_for("That would write to the program");
    assert!(!window.has("Sort by rank = 1"));
}
