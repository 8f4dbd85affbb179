//! What every table can do, tried on the Registers of a dump.

use egui::{Event, OutputCommand, PointerButton};

use crate::dumps::dump;
use crate::support::Window;
use crate::window;

fn registers(window: &Window) -> Vec<String> {
    let mut texts = window.texts();
    texts.retain(|text| text.starts_with('R') && text.contains(" = 0x"));
    texts
}

#[test]
fn a_table_sorts_resizes_copies_and_exports() {
    let mut window = window![dump("address")];
    window.focus_thread("2,1,0", "5,3,0");
    window.panel("Registers");
    window.wait_for_exactly("R8 = 0x6fe00000");
    let in_view = registers(&window);
    assert!(in_view[0].starts_with("R0 = "));

    window.click("Sort by Name");
    window.click("Sort by Name");
    window.wait_until("the last register first", |it| {
        registers(it)[0].starts_with("R13 = ")
    });
    window.click("Sort by Name");
    window.wait_until("the first order", |it| registers(it) == in_view);

    let title = window.find("Sort by Name").unwrap().rect();
    let (from, to) = (
        title.right_center() + egui::vec2(0.0, 50.0),
        egui::vec2(40.0, 0.0),
    );
    let button = |pos, pressed| Event::PointerButton {
        pos,
        button: PointerButton::Primary,
        pressed,
        modifiers: egui::Modifiers::NONE,
    };
    let moves = [from, from + to].map(Event::PointerMoved);
    for event in [
        moves[0].clone(),
        button(from, true),
        moves[1].clone(),
        button(from + to, false),
    ] {
        window.harness.event(event);
        window.harness.run_steps(2);
    }
    assert_eq!(
        window.find("Sort by Name").unwrap().rect().width().round(),
        title.width() + 40.0
    );

    window.find("R8 = 0x6fe00000").unwrap().focus();
    window.harness.step();
    window.harness.event(Event::Copy);
    window.harness.step();
    let row = "R8\t0x6fe00000\t1876951040\t1.3864928e29";
    let commands = &window.harness.output().platform_output.commands;
    assert_eq!(commands, &[OutputCommand::CopyText(row.into())]);

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("registers.csv");
    window.right_click("R8 = 0x6fe00000");
    window.click("Export as CSV…");
    window.submit("File to write", file.to_str().unwrap());
    window.wait_for("Saved ");
    let written = std::fs::read_to_string(file).unwrap();
    assert!(written.starts_with("Group,Name,Value,Integer,Float\nGeneral,R0,"));
    assert!(written.contains(&row.replace('\t', ",")));
    assert_eq!(written.lines().count(), 1 + 14);
}
