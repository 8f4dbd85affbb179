//! compute-sanitizer's XML report, as problems.

use std::collections::HashMap;

use roxmltree::{Document, Node};

use crate::model::{Dim3, Problem, ProblemFrame, ProblemThread, Severity, SourceLine, is_library};
use crate::text::{named, shorten_name};

named! {
    /// Named as `--tool` takes it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Sanitizer {
        Memcheck = "memcheck",
        Racecheck = "racecheck",
        Initcheck = "initcheck",
        Synccheck = "synccheck",
    }
}

impl Sanitizer {
    pub fn finds(self) -> &'static str {
        match self {
            Self::Memcheck => "out-of-bounds and misaligned accesses",
            Self::Racecheck => "races in shared memory",
            Self::Initcheck => "reads of uninitialized global memory",
            Self::Synccheck => "misused barriers",
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("compute-sanitizer's report cannot be read: {0}")]
pub struct BadReport(String);

/// One problem for each kind of finding at each place, with the first thread that had it.
///
/// A run that was stopped leaves its report unfinished: the whole records in it still count.
pub fn read_findings(xml: &str, tool: Sanitizer) -> Result<Vec<Problem>, BadReport> {
    const END: &str = "</ComputeSanitizerOutput>";
    let mended = xml
        .rfind("</record>")
        .map(|last| format!("{}</record>{END}", &xml[..last]));
    let document = Document::parse(mended.as_deref().unwrap_or(xml))
        .map_err(|error| BadReport(error.to_string()))?;
    if !document
        .root_element()
        .has_tag_name("ComputeSanitizerOutput")
    {
        return Err(BadReport("it is another kind of XML".to_owned()));
    }
    let mut problems: Vec<Problem> = Vec::new();
    let mut seen = HashMap::new();
    for record in children(document.root_element(), "record") {
        let problem = problem(record, tool);
        let key = (
            problem.message.clone(),
            problem.place.clone(),
            text(record, &["where", "func"]),
        );
        match *seen.entry(key).or_insert(problems.len()) {
            index if index < problems.len() => problems[index].repeats += 1,
            _ => problems.push(problem),
        }
    }
    Ok(problems)
}

fn problem(record: Node, tool: Sanitizer) -> Problem {
    let what = |name| text(record, &["what", name]);
    let sides: Vec<_> = descend(record, &["what"])
        .into_iter()
        .flat_map(|what| {
            what.children()
                .filter(|side| descend(*side, &["where"]).is_some())
        })
        .collect();
    let origin = descend(record, &["where"]).or_else(|| descend(*sides.first()?, &["where"]));
    let device_stack: Vec<_> = origin
        .into_iter()
        .chain(frames(record, "deviceStack"))
        .map(frame)
        .collect();
    let host_stack = host_stack(record);
    let mut message = what("text")
        .or(what("exception"))
        .or(text(record, &["kind"]))
        .unwrap_or("Error")
        .to_owned();
    if let (Some("Synccheck"), Some(kind)) = (text(record, &["kind"]), what("type")) {
        message += &format!(": {kind}");
    }
    if !sides.is_empty() {
        message += &format!(
            ": {}",
            sides
                .iter()
                .map(|&side| race_side(side))
                .collect::<Vec<_>>()
                .join(" and ")
        );
    }
    let mut details: Vec<_> = what("address")
        .map(|address| format!("address {address}"))
        .into_iter()
        .collect();
    details.extend(device_stack.iter().map(|frame| match &frame.place {
        Some(place) => format!("in {} at {place}", frame.function),
        None => format!("in {}", frame.function),
    }));
    let stack = if device_stack.is_empty() {
        &host_stack
    } else {
        &device_stack
    };
    let places = || stack.iter().filter_map(|frame| frame.place.as_ref());
    let who = descend(record, &["who"]);
    let coordinates = |name| dim3(descend(who?, &[name])?);
    Problem {
        severity: match text(record, &["level"]) {
            Some("Warning") => Severity::Warning,
            Some("Info") => Severity::Note,
            _ => Severity::Error,
        },
        message,
        place: places()
            .find(|place| !is_library(place))
            .or_else(|| places().next())
            .cloned(),
        group: tool.name().to_owned(),
        details,
        gpu_thread: coordinates("blockIdx")
            .zip(coordinates("threadIdx"))
            .map(|(block, thread)| ProblemThread {
                kernel: device_stack.last().map(|frame| frame.function.clone()),
                block,
                thread,
            }),
        host_stack,
        ..Problem::default()
    }
}

/// "read at a.cu:7 (512 times)"
fn race_side(side: Node) -> String {
    let mut words = text(side, &["direction"])
        .unwrap_or("access")
        .to_lowercase();
    if let Some(frame) = descend(side, &["where"]).map(frame) {
        words += &frame
            .place
            .map_or(format!(" in {}", frame.function), |place| {
                format!(" at {place}")
            });
    }
    words + &text(side, &["count"]).map_or(String::new(), |count| format!(" ({count} hazards)"))
}

/// From the user's own call out to `main`. nvcc's launch stubs and the runtime are left out.
fn host_stack(record: Node) -> Vec<ProblemFrame> {
    let mut stack: Vec<_> = frames(record, "hostStack").map(frame).collect();
    if let Some(stub) = stack
        .iter()
        .rposition(|frame| frame.function.starts_with("__device_stub_"))
    {
        // The stub's caller is the host twin of the kernel, unless that was inlined.
        let twin = stack.get(stub + 1).filter(|twin| {
            let name = twin.function.split('<').next().unwrap_or_default();
            let name = name.rsplit("::").next().unwrap_or_default();
            stack[stub]
                .function
                .contains(&format!("{}{name}", name.len()))
        });
        stack.drain(..=stub + usize::from(twin.is_some()));
    }
    if let Some(main) = stack.iter().position(|frame| frame.function == "main") {
        stack.truncate(main + 1);
    }
    stack.retain(|frame| {
        !frame.function.is_empty() && !frame.function.starts_with("libcudart_static_")
    });
    stack
}

fn frame(node: Node) -> ProblemFrame {
    let function = text(node, &["func"]).unwrap_or_default();
    let line = text(node, &["line"])
        .and_then(|line| line.parse().ok())
        .filter(|&line| line > 0);
    ProblemFrame {
        function: match function.starts_with("__device_stub_") || function.starts_with("libcudart_")
        {
            true => function.to_owned(),
            false => shorten_name(function),
        },
        place: text(node, &["path"])
            .zip(line)
            .map(|(file, line)| SourceLine {
                file: file.into(),
                line,
            }),
    }
}

fn dim3(node: Node) -> Option<Dim3> {
    let axis = |name| text(node, &[name])?.parse().ok();
    Some(Dim3::new(axis("x")?, axis("y")?, axis("z")?))
}

fn frames<'a, 'x>(record: Node<'a, 'x>, stack: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    children(record, stack).flat_map(|stack| children(stack, "frame"))
}

fn children<'a, 'x>(node: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children()
        .filter(move |child| child.has_tag_name(name))
}

fn descend<'a, 'x>(node: Node<'a, 'x>, path: &[&'static str]) -> Option<Node<'a, 'x>> {
    path.iter()
        .try_fold(node, |node, name| children(node, name).next())
}

fn text<'a>(node: Node<'a, '_>, path: &[&'static str]) -> Option<&'a str> {
    descend(node, path)?.text().map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(name: &str) -> String {
        std::fs::read_to_string(format!("tests/fixtures/{name}.xml")).unwrap()
    }

    /// Each problem as: place | message | thread | repeats | host stack.
    #[track_caller]
    fn check(xml: &str, expected: &[&str]) {
        let problems = read_findings(xml, Sanitizer::Memcheck).unwrap();
        let lines = problems.iter().map(|problem| {
            let thread = problem.gpu_thread.as_ref().map_or(String::new(), |at| {
                format!("{} {} {}", at.kernel.as_ref().unwrap(), at.block, at.thread)
            });
            let callers: Vec<_> = problem
                .host_stack
                .iter()
                .map(|frame| frame.function.as_str())
                .collect();
            let place = problem.place.as_ref().unwrap();
            format!(
                "{place} | {} | {thread} | {} | {}",
                problem.message,
                problem.repeats,
                callers.join(" ")
            )
        });
        assert_eq!(lines.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn each_tool_leads_to_its_line_and_thread() {
        check(
            &report("sanitizer/memcheck-inlined"),
            &[
                "shapes.cu:78 | Invalid __global__ write of size 4 bytes is out of bounds | inlined (1,0,0) (37,0,0) | 0 | main",
            ],
        );
        check(
            &report("sanitizer/racecheck"),
            &[
                "shapes.cu:142 | Race condition: write at shapes.cu:142 and read at shapes.cu:143 (512 hazards) |  | 0 | ",
            ],
        );
        check(
            &report("sanitizer/initcheck"),
            &[
                "shapes.cu:147 | Uninitialized __global__ memory read of size 4 bytes | uninitialized (1,0,0) (37,0,0) | 0 | main",
            ],
        );
        check(
            &report("sanitizer/synccheck"),
            &[
                "shapes.cu:152 | Barrier error: Invalid arguments | barrier (0,0,0) (0,0,0) | 1 | main",
            ],
        );
    }

    #[test]
    fn an_api_error_is_placed_at_the_users_call() {
        let problems = read_findings(&report("memcheck"), Sanitizer::Memcheck).unwrap();
        let places: Vec<_> = problems
            .iter()
            .map(|problem| problem.place.as_ref().unwrap().to_string())
            .collect();
        assert_eq!(places, ["faults.cu:12", "faults.cu:54"]);
        assert_eq!(problems[0].details[0], "address 0x3fcce4800000");
        assert_eq!(problems[0].host_stack[0].place.as_ref().unwrap().line, 48);
    }

    #[test]
    fn an_unfinished_report_keeps_its_whole_records() {
        let xml = report("sanitizer/synccheck");
        check(
            &xml[..xml.len() - 100],
            &[
                "shapes.cu:152 | Barrier error: Invalid arguments | barrier (0,0,0) (0,0,0) | 0 | main",
            ],
        );
        check("<ComputeSanitizerOutput/>", &[]);
        for bad in ["", "<html/>", "<ComputeSanitizerOutput><record>"] {
            assert!(read_findings(bad, Sanitizer::Memcheck).is_err(), "{bad}");
        }
    }
}
