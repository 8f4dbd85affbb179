use crate::window;

#[test]
fn the_demo_shows_the_faulting_line() {
    let mut window = window!["--demo"];
    window.wait_at("faults.cu:12");
    window.focus_thread("2,1,0", "5,3,0");
    window.screenshot("demo");
}
