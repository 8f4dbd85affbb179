//! A dump's session shows the same, whether the reader or cuda-gdb drives it.

use std::path::Path;

use warpscope::testing::{
    Command, Engine, GridReader, Options, Plan, SessionAction, SetupCommand, Target,
};

use super::dump;
use crate::support::{Headless, cuda_gdb, fixture};

fn start(dump: &Path, is_through_cuda_gdb: bool) -> Option<Headless> {
    let mut engine = Headless::with_cuda_gdb(&[], None)?;
    engine.engine = Engine::new(Options {
        debugger: cuda_gdb(),
        // One would move the focus.
        skips_diagnoses: true,
        ..Options::default()
    });
    let command = SetupCommand {
        text: "set confirm off".into(),
        ignore_failures: false,
    };
    engine.send(Command::Debug(Box::new(Plan {
        target: Target::Dump(dump.to_owned()),
        setup_commands: Vec::from_iter(is_through_cuda_gdb.then_some(command)),
        ..Plan::default()
    })));
    engine.stop();
    Some(engine)
}

/// Each warp's faults, and where its lanes are shown.
fn grid(engine: &mut Headless) -> Vec<String> {
    let mut grid = GridReader::default();
    engine.read("the grid", |session| {
        grid.advance(session);
        grid.refine(session);
        (grid.is_fresh() && grid.refining().is_none()).then_some(())
    });
    let state = grid.state();
    let describe = |warp: &warpscope::testing::Warp| {
        let mut parts = warp.parts.clone();
        parts.sort_by_key(|part| part.lanes);
        let parts = parts.iter().map(|part| {
            let site = &state.sites[part.site];
            let line = site.line.as_ref().map(ToString::to_string);
            (part.lanes, site.pc, line, site.at_barrier)
        });
        let parts: Vec<_> = parts.collect();
        format!("{:?} {:x?} {parts:x?}", warp.id, warp.faults)
    };
    state.warps.iter().map(describe).collect()
}

/// The address, the line and the variables of each of the first few frames that has variables.
fn variables(engine: &mut Headless) -> Vec<String> {
    let count = engine.session().view().unwrap().frames.len().min(6);
    let of_frame = |level| {
        engine.send(SessionAction::SelectFrame(level as u32));
        let locals = engine.read("locals", |it| Some(it.locals()).filter(|it| !it.is_stale));
        let locals = locals.value.unwrap_or_else(|| panic!("{:?}", locals.error));
        let view = engine.session().view().unwrap();
        let line = view.line().map(ToString::to_string);
        (!locals.is_empty()).then(|| format!("{:x?} {line:?} {locals:?}", view.address()))
    };
    (0..count).filter_map(of_frame).collect()
}

/// Gives the number of frames with variables.
fn compare(dump: &Path) -> Option<usize> {
    let (mut reader, mut debugger) = (start(dump, false)?, start(dump, true)?);
    let name = dump.display();
    assert_eq!(
        reader.session().reason(),
        debugger.session().reason(),
        "{name}"
    );
    assert_eq!(grid(&mut reader), grid(&mut debugger), "{name}");
    let focus = debugger.session().view().unwrap().focus;
    assert_eq!(reader.session().view().unwrap().focus, focus, "{name}");
    let frames = variables(&mut reader);
    assert_eq!(frames, variables(&mut debugger), "{name}");
    Some(frames.len())
}

#[test]
fn each_frame_has_its_own_variables() {
    for name in ["spaces", "field/atomic-G"] {
        assert!(
            compare(&dump(name)).is_none_or(|frames| frames > 1),
            "{name}"
        );
    }
}

#[test]
#[ignore = "takes minutes"]
fn every_dump_agrees() {
    let files = ignore::Walk::new(fixture("dumps")).map(|entry| entry.unwrap().into_path());
    let dumps = files.filter(|path| path.extension().is_some_and(|it| it == "xz"));
    // cuda-gdb crashes on the first, and has no line for an instruction of the second.
    let unfit = ["atomic.nvcudmp.xz", "cluster.nvcudmp.xz"];
    let dumps = dumps.filter(|path| !unfit.iter().any(|name| path.ends_with(name)));
    let differs = |path: &std::path::PathBuf| std::panic::catch_unwind(|| compare(path)).is_err();
    assert_eq!(
        dumps.filter(differs).collect::<Vec<_>>(),
        [""; 0].map(Path::new)
    );
}
