//! A row for each rank or dump, under its group.

use std::collections::HashMap;

use super::look::severity;
use crate::diagnosis::job::{Member, Picture, milliseconds, utc_time};
use crate::text::{counted, file_name, thousands};
use crate::ui::theme::Palette;
use crate::ui::widgets::table::{Cell, Column, Group, Rows};

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Dump,
    Rank,
    Host,
    Process,
    Time,
    Collectives,
    Stopped,
    Finding,
}

/// What is worked out once for a picture.
#[derive(Default)]
pub struct Layout {
    /// Those that some row has a value for.
    fields: Vec<Field>,
    /// Each member's node, as its place among the sorted names.
    nodes: Vec<usize>,
    /// No two are the same.
    titles: Vec<String>,
}

impl Layout {
    pub fn of(picture: &Picture) -> Self {
        let any = |has: fn(&Member) -> bool| picture.members.iter().any(has);
        let are_dumps = any(|it| it.report.is_file());
        let fields = [
            (Field::Dump, are_dumps),
            (Field::Rank, !are_dumps || any(|it| it.rank.is_some())),
            (Field::Host, any(|it| it.report.host.is_some())),
            (Field::Process, !are_dumps),
            (Field::Time, any(|it| it.report.time().is_some())),
            (
                Field::Collectives,
                any(|it| it.report.collectives > Some(0)),
            ),
            (Field::Stopped, !are_dumps),
            (Field::Finding, true),
        ];
        let mut nodes = vec![0; picture.members.len()];
        for (node, (_, members)) in picture.nodes.iter().enumerate() {
            members.iter().for_each(|&it| nodes[it] = node);
        }
        let mut counts = HashMap::<&str, usize>::new();
        let titles = picture.groups.iter().map(|group| {
            let title = &group.title;
            match *counts.entry(title).and_modify(|it| *it += 1).or_insert(1) {
                1 => title.clone(),
                count => format!("{title} ({count})"),
            }
        });
        Self {
            fields: fields
                .into_iter()
                .filter(|it| it.1)
                .map(|it| it.0)
                .collect(),
            titles: titles.collect(),
            nodes,
        }
    }

    pub fn groups(&self, picture: &Picture, matches: &[bool], p: &Palette) -> Vec<Group> {
        let groups = picture
            .groups
            .iter()
            .enumerate()
            .filter_map(|(index, group)| {
                let rows = Vec::from_iter(group.members.iter().copied().filter(|&it| matches[it]));
                let (first, severity) =
                    (&picture.members[*rows.first()?], severity(picture, index));
                Some(Group {
                    title: self.titles[index].clone(),
                    detail: counted(rows.len() as u64, first.noun()),
                    icon: Some((severity.icon(), severity.color(p))),
                    tooltip: first
                        .report
                        .gpu()
                        .map(|it| it.kernels.join("\n"))
                        .unwrap_or_default(),
                    ..Group::of(rows)
                })
            });
        groups.collect()
    }
}

pub struct Members<'a> {
    pub picture: &'a Picture,
    pub layout: &'a Layout,
    pub is_open: &'a dyn Fn(&Member) -> bool,
}

fn finding(member: &Member) -> &str {
    let report = &member.report;
    let of_gpu = report.gpu().map(|it| it.finding.as_str());
    report
        .error()
        .or(of_gpu)
        .or(report.remarks().next())
        .unwrap_or_default()
}

impl Rows for Members<'_> {
    fn columns(&self) -> Vec<Column> {
        let column = |field: &Field| match field {
            Field::Dump => Column::new("Dump", 120.0).up_to(220.0),
            Field::Rank => Column::new("Rank", 62.0).right(),
            Field::Host => Column::new("Host", 76.0).up_to(140.0),
            Field::Process => Column::new("Process", 110.0).up_to(170.0),
            Field::Time => Column::new("Time (UTC)", 146.0),
            Field::Collectives => Column::new("Collectives", 96.0).right(),
            Field::Stopped => Column::new("Stopped", 84.0).right().largest_first(),
            Field::Finding => Column::new("Finding", 140.0).wide(),
        };
        self.layout.fields.iter().map(column).collect()
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let member = &self.picture.members[row];
        let report = &member.report;
        let process = Some(&report.process).filter(|it| it.pid > 0);
        let cell = match self.layout.fields[column] {
            Field::Dump => Some(Cell::new(file_name(report.input.as_ref()))),
            Field::Rank => member.rank.map(|it| Cell::new(it).sorted_as(it)),
            Field::Host => (report.host.as_ref())
                .map(|it| Cell::new(it).sorted_as(self.layout.nodes[row] as u64)),
            Field::Process => {
                process.map(|it| Cell::new(format!("{} ({})", it.name, it.pid)).sorted_as(it.pid))
            }
            Field::Time => report
                .time()
                .map(|it| Cell::new(utc_time(it)).sorted_as(it.as_micros() as u64)),
            Field::Collectives => report
                .collectives
                .map(|it| Cell::new(thousands(it)).sorted_as(it)),
            Field::Stopped => (!report.stack.is_empty()).then(|| {
                Cell::new(milliseconds(report.stopped)).sorted_as(report.stopped.as_micros() as u64)
            }),
            Field::Finding => Some(Cell::new(finding(member))),
        };
        cell.unwrap_or_default()
    }

    fn label(&self, row: usize) -> String {
        let member = &self.picture.members[row];
        match member.report.is_file() {
            true => format!("{}: {}", self.cell(row, 0).text, finding(member)),
            false => format!("Row of {}", member.name_and_host()),
        }
    }

    fn is_selected(&self, row: usize) -> bool {
        (self.is_open)(&self.picture.members[row])
    }

    /// So a click begun before the picture has grown cannot end on another rank.
    fn id(&self, row: usize) -> egui::Id {
        let report = &self.picture.members[row].report;
        let is_anonymous = !report.is_file() && report.host.is_none();
        egui::Id::unique((&report.input, &report.host, is_anonymous.then_some(row)))
    }
}
