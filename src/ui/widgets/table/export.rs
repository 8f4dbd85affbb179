//! A table as text, for the clipboard and for spreadsheets.

use super::content::{Group, Rows};

/// The titles, and then every row of `groups`, also of those that are folded.
pub fn whole(rows: &impl Rows, groups: &[Group], delimiter: u8) -> String {
    let has_titles = groups.iter().any(|group| !group.title.is_empty());
    let first = |text: &str| has_titles.then(|| text.to_owned()).into_iter();
    let titles = rows.columns().into_iter().map(|column| column.title);
    let mut lines = vec![first("Group").chain(titles).collect()];
    for group in groups {
        let line = |&row| first(&group.title).chain(cells(rows, row)).collect();
        lines.extend(group.rows.iter().map(line));
    }
    delimited(lines, delimiter)
}

pub fn row(rows: &impl Rows, row: usize) -> String {
    delimited(vec![cells(rows, row)], b'\t')
        .trim_end_matches('\n')
        .to_owned()
}

fn cells(rows: &impl Rows, row: usize) -> Vec<String> {
    let text = |column| match rows.cell(row, column) {
        cell if cell.text.is_empty() => cell.badge.map_or("", |it| it.0).to_owned(),
        cell => cell.text,
    };
    (0..rows.columns().len()).map(text).collect()
}

fn delimited(lines: Vec<Vec<String>>, delimiter: u8) -> String {
    let mut writer = (csv::WriterBuilder::new().delimiter(delimiter)).from_writer(Vec::new());
    for line in lines {
        // Memory takes every write.
        _ = writer.write_record(line.into_iter().map(as_text));
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

/// A spreadsheet would run a file's name or a command line that begins like a formula.
fn as_text(field: String) -> String {
    match field.trim_start().starts_with(['=', '+', '-', '@']) && field.parse::<f64>().is_err() {
        true => format!("'{field}"),
        false => field,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text_and_numbers_stay_numbers() {
        let fields = ["=cmd()", "\t@a", "-x", "-1.5e3", "a,\"b\"\nc", "+"];
        assert_eq!(
            super::delimited(vec![fields.map(String::from).into()], b','),
            "'=cmd(),'\t@a,'-x,-1.5e3,\"a,\"\"b\"\"\nc\",'+\n"
        );
    }
}
