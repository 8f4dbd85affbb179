//! Many questions for one run of cuda-gdb, each with the answer that it must give.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;

/// With the names that cuda-gdb has had for exceptions since 13. It gives no code that it does not know.
pub fn renamed(text: &str) -> String {
    text.replace("Out-of-range", "Out of range")
        .replace("Lane User Stack Overflow", "Device Unknown Exception")
        .replace("Unknown Exception 2", "Unknown Exception")
}

pub type Row<'a> = BTreeMap<&'a str, &'a str>;

/// An MI result, after what the command printed.
pub struct Reply<'a>(pub &'a str);

impl<'a> Reply<'a> {
    /// Each row starts at a field called `first`.
    pub fn rows(&self, first: &str) -> Vec<Row<'a>> {
        let (mut rows, mut rest) = (Vec::<Row>::new(), self.0);
        while let Some((before, after)) = rest.split_once("=\"") {
            let name = before.rsplit([',', '{', '[']).next().unwrap();
            let value;
            (value, rest) = after.split_once('"').unwrap_or((after, ""));
            if name == first {
                rows.push(Row::new());
            }
            if let Some(row) = rows.last_mut() {
                row.entry(name).or_insert(value);
            }
        }
        rows
    }

    pub fn error(&self) -> Option<String> {
        Some(self.0.split_once("^error")?.1.to_owned())
    }
}

/// Gives what cuda-gdb said and what the reader did, in one form. It may look at earlier replies.
type Check<'a> = Box<dyn Fn(&Reply, &[Reply]) -> [Vec<String>; 2] + 'a>;

#[derive(Default)]
pub struct Script<'a>(Vec<(String, Check<'a>)>);

impl<'a> Script<'a> {
    /// Gives the command's place among the replies.
    pub fn ask(
        &mut self,
        command: impl Into<String>,
        check: impl Fn(&Reply, &[Reply]) -> [Vec<String>; 2] + 'a,
    ) -> usize {
        self.0.push((command.into(), Box::new(check)));
        self.0.len() - 1
    }

    pub fn expect(
        &mut self,
        command: impl Into<String>,
        ours: Vec<String>,
        read: impl Fn(&Reply) -> Vec<String> + 'a,
    ) {
        self.ask(command, move |reply, _| [read(reply), ours.clone()]);
    }

    /// The first difference of each command.
    pub fn run(self, debugger: &Path, folder: &Path) -> Vec<String> {
        static RESULT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^1\^.*$").unwrap());
        let input = folder.join("commands");
        let commands = self.0.iter().map(|(command, _)| format!("1{command}\n"));
        std::fs::write(&input, commands.collect::<String>()).unwrap();
        let output = Command::new(debugger)
            .args(["--quiet", "--nx", "--interpreter=mi3"])
            .current_dir(folder)
            .env("TMPDIR", folder)
            .stdin(std::fs::File::open(input).unwrap())
            .output();
        let output = renamed(&String::from_utf8_lossy(&output.unwrap().stdout));
        let mut start = 0;
        let reply = |found: regex::Match| {
            Reply(&output[std::mem::replace(&mut start, found.end())..found.end()])
        };
        let replies: Vec<_> = RESULT.find_iter(&output).map(reply).collect();
        let unanswered = self
            .0
            .get(replies.len())
            .map(|(command, _)| format!("cuda-gdb ended at {command}"));
        let difference = |((command, check), reply): (&(String, Check), &Reply)| {
            let [theirs, ours] = check(reply, &replies);
            let at =
                (0..theirs.len().max(ours.len())).find(|&at| theirs.get(at) != ours.get(at))?;
            Some(format!(
                "{command}: cuda-gdb has {:?} and the reader {:?}",
                theirs.get(at),
                ours.get(at)
            ))
        };
        self.0
            .iter()
            .zip(&replies)
            .filter_map(difference)
            .chain(unanswered)
            .collect()
    }
}
