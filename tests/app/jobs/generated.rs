//! Made-up reports, for jobs larger than any that can be started here.

use std::sync::Arc;
use std::time::Duration;

use warpscope::testing::job::{FrameCode, HostFrame, Numbering, RankProcess, RankReport, Reading};
use warpscope::testing::{Command, SourceLine};

use crate::support::Window;

/// Outermost first, with ` > ` between the frames: `main@a.c:3`, `train@a.py:3`, `read!libc.so.6`.
pub fn stack(text: &str) -> Vec<HostFrame> {
    let frame = |(depth, text): (usize, &str)| {
        let (name, place) = text.split_once(['@', '!']).unwrap_or((text, ""));
        let source = place.split_once(':').map(|(file, line)| SourceLine {
            file: file.into(),
            line: line.parse().unwrap(),
        });
        HostFrame {
            function: Some(name.to_owned()).filter(|it| it != "?"),
            code: match place {
                _ if place.contains(".py:") => FrameCode::Python,
                _ if text.contains('!') => FrameCode::Library(place.to_owned(), 16 * depth as u64),
                _ => FrameCode::Program(16 * depth as u64),
            },
            source,
        }
    };
    let mut frames = Vec::from_iter(text.split(" > ").enumerate().map(frame));
    frames.reverse();
    frames
}

/// Eight to a node. Further looks follow the first after ` | `.
pub fn rank(rank: u32, size: u32, looks: &str) -> RankReport {
    let mut stacks = looks.split(" | ").map(stack);
    let process = RankProcess {
        pid: 4000 + rank % 8,
        name: "generated".to_owned(),
        numberings: vec![Numbering {
            size: Some(size),
            ..Numbering::alone(rank)
        }],
        ..RankProcess::default()
    };
    RankReport {
        host: Some(format!("node{}", rank / 8 + 1)),
        reading: Reading::Done,
        stack: stacks.next().unwrap(),
        other_stacks: stacks.collect(),
        stopped: Duration::from_micros(u64::from(100 + rank * 7919 % 400)),
        ..RankReport::of_process(process)
    }
}

/// Some forty frames each, as in PyTorch. Rank 517 reads, and the others poll in several helpers.
pub fn training(size: u32) -> Vec<Arc<RankReport>> {
    let torch = "/env/lib/python3.12/site-packages/torch";
    let layers = (0..10).map(|it| {
        format!(
            "Module._call_impl@{torch}/nn/modules/module.py:1750 > forward@model.py:{}",
            20 + it
        )
    });
    let start = format!(
        "<module>@train.py:120 > train@train.py:70 > {}",
        Vec::from_iter(layers).join(" > ")
    );
    let wait = format!(
        "step@train.py:88 > _exception_logger.<locals>.wrapper@{torch}/distributed/c10d_logger.py:81 > \
         all_reduce@{torch}/distributed/distributed_c10d.py:2811 > {} > cudaEventSynchronize!libcudart.so.13",
        ["?!libtorch_python.so"; 6].join(" > ")
    );
    let report = |number: u32| {
        let end = match number {
            517 => "step@train.py:80 > next_batch@loader.py:31 > read!libc.so.6".to_owned(),
            _ => format!(
                "{wait}{}",
                " > ?!libcuda.so.1".repeat(6 + number as usize % 5)
            ),
        };
        Arc::new(rank(number, size, &format!("{start} > {end}")))
    };
    (0..size).map(report).collect()
}

pub fn headline(size: u32) -> String {
    let (thousands, rest) = ((size - 1) / 1000, (size - 1) % 1000);
    let count = if thousands > 0 {
        format!("{thousands},{rest:03}")
    } else {
        rest.to_string()
    };
    format!(
        "{count} ranks wait in `all_reduce` at train.py:88; rank 517 on node65 is in `read` at loader.py:31"
    )
}

pub fn show(window: &mut Window, reports: Vec<Arc<RankReport>>) {
    let app = window.harness.state_mut().as_mut().unwrap();
    app.send(Command::MergeReports(reports));
}
