use std::io::Read;

use proptest::prelude::*;

use super::*;

fn fields(line: &str) -> Fields {
    match parse(line.as_bytes()) {
        Ok(Record::Result { fields, .. } | Record::Notice { fields, .. }) => fields,
        other => panic!("{line}: {other:?}"),
    }
}

#[test]
fn reads_what_cuda_gdb_writes_against_the_grammar() {
    let nameless = fields(r#"7^done,"CUDA focus unchanged.\n""#);
    assert_eq!(nameless.text(""), Some("CUDA focus unchanged.\n"));
    assert_eq!(parse(b"9^done,\"kernel 0\n"), Err(ParseError::OpenString));
    assert_eq!(fields("9^done,\"kernel 0\n\"").text(""), Some("kernel 0\n"));
    let script = fields(r#"^done,script={"a","b"}"#);
    assert_eq!(script.texts("script").collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(fields(r#"*stopped,a="1",a="2""#).parsed("a"), Some(1));
}

#[test]
fn octal_escapes_are_bytes_of_utf8() {
    assert_eq!(fields(r#"^done,a="\303\251\e1""#).text("a"), Some("é\x1b1"));
}

#[test]
fn other_text_is_not_a_record() {
    for line in ["", "12", "done: 0 wrong", "= 3", "*** abort", "^C", "~x"] {
        assert_eq!(parse(line.as_bytes()), Err(ParseError::NotMi), "{line}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let line = format!("^done,a={}", "[".repeat(1_000_000));
    assert_eq!(parse(line.as_bytes()), Err(ParseError::TooDeep));
}

#[test]
fn every_recorded_record_parses() {
    let mut records = 0;
    for entry in std::fs::read_dir("tests/fixtures/transcripts").unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        if path.extension().is_some_and(|extension| extension == "xz") {
            let packed = std::mem::take(&mut bytes);
            let mut reader = lzma_rust2::XzReader::new(packed.as_slice(), true);
            reader.read_to_end(&mut bytes).unwrap();
        }
        for line in String::from_utf8_lossy(&bytes).lines() {
            let Some(("<", text)) = line.split_once(' ').and_then(|x| x.1.split_once(' ')) else {
                continue;
            };
            // The rest is the program's own output.
            let body = text.trim_start_matches(|c: char| c.is_ascii_digit());
            if body.starts_with(['^', '*', '=', '~', '&', '@']) {
                assert!(parse(text.as_bytes()).is_ok(), "{}: {text}", path.display());
                records += 1;
            }
        }
    }
    assert!(records > 3000, "only {records} records");
}

fn write(fields: &Fields) -> String {
    let entries = fields.0.iter().map(|(name, value)| {
        let equals = if name.is_empty() { "" } else { "=" };
        match value {
            Value::Text(text) => format!("{name}{equals}{}", quote(text)),
            Value::Fields(list) if list.0.len() % 2 == 0 => {
                format!("{name}{equals}[{}]", write(list))
            }
            Value::Fields(tuple) => format!("{name}{equals}{{{}}}", write(tuple)),
        }
    });
    entries.collect::<Vec<_>>().join(",")
}

fn any_text() -> impl Strategy<Value = String> {
    prop::collection::vec(any::<char>(), 0..12).prop_map(String::from_iter)
}

fn any_fields() -> impl Strategy<Value = Fields> {
    let name = || prop::sample::select(&["", "a", "thread-id", "Cuda_2"]).prop_map(str::to_owned);
    let value = any_text().prop_map(Value::Text);
    let value = value.prop_recursive(4, 32, 5, move |inner| {
        prop::collection::vec((name(), inner), 0..5).prop_map(|list| Value::Fields(Fields(list)))
    });
    prop::collection::vec((name(), value), 1..5).prop_map(Fields)
}

proptest! {
    #![proptest_config(crate::model::testing::seeded(1, 256))]

    #[test]
    fn written_fields_read_back(original in any_fields()) {
        prop_assert_eq!(fields(&format!("1^done,{}", write(&original))), original);
    }

    #[test]
    fn quoted_text_stays_on_one_line(text in any_text()) {
        prop_assert!(!console(&text).contains(['\n', '\r', '\0']));
    }

    #[test]
    fn a_record_cut_inside_its_list_is_an_error(original in any_fields(), cut: prop::sample::Index) {
        let list = write(&original);
        let line = [b"^done,a=[", &list.as_bytes()[..cut.index(list.len())]].concat();
        prop_assert!(parse(&line).is_err());
    }
}
