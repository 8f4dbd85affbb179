//! Small things about text that every layer needs.

/// `65,536`.
pub fn thousands(number: impl Into<i128>) -> String {
    let number = number.into();
    match number / 1000 {
        0 => number.to_string(),
        upper => format!("{},{:03}", thousands(upper), (number % 1000).abs()),
    }
}

/// Whether it can be part of a name in C.
pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[test]
fn digits_are_grouped_in_threes() {
    let numbers = [0, 999, 1000, -1005, 65_536, 1_000_001].map(thousands);
    assert_eq!(
        numbers,
        ["0", "999", "1,000", "-1,005", "65,536", "1,000,001"]
    );
    let numbers = [-100, -1000, 123_456, 1_234_567].map(thousands);
    assert_eq!(numbers, ["-100", "-1,000", "123,456", "1,234,567"]);
}
