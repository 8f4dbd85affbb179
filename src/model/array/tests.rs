use std::sync::Arc;

use proptest::prelude::*;

use super::layout::LayoutError;
use super::*;

fn extent(element: Option<Element>, item_size: u64, lengths: &[u64]) -> Extent {
    Extent {
        item_name: String::new(),
        item_size,
        element,
        length: lengths.first().copied(),
        inner_lengths: lengths.iter().skip(1).copied().collect(),
    }
}

fn options(shape: &[u64], strides: &[u64], first: u64) -> LayoutOptions {
    LayoutOptions {
        element: None,
        shape: shape.into(),
        strides: strides.into(),
        first,
    }
}

fn array(element: Element, options: LayoutOptions, memory: RawMemory) -> Arc<ArrayData> {
    let pointer = extent(Some(element), element.size() as u64, &[]);
    let span = ArraySpan {
        space: MemorySpace::Global,
        owner: None,
        address: 0x1000,
        layout: ArrayLayout::new(&pointer, options).unwrap(),
    };
    assert_eq!(span.layout.byte_length(), memory.len());
    Arc::new(ArrayData::new(span, memory))
}

fn memory(bytes: &[u8]) -> RawMemory {
    bytes.to_vec().into()
}

/// `None` is an element that could not be read.
fn floats(options: LayoutOptions, values: &[Option<f32>]) -> Arc<ArrayData> {
    let mut memory = RawMemory::default();
    for value in values {
        match value {
            Some(value) => memory.push(&value.to_le_bytes()),
            None => memory.push_gap(4, "gone"),
        }
    }
    array(Element::F32, options, memory)
}

fn list(values: &[Option<f32>]) -> Arc<ArrayData> {
    floats(options(&[values.len() as u64], &[], 0), values)
}

fn exported(format: ExportFormat, data: &ArrayData) -> std::io::Result<Vec<u8>> {
    let mut file = Vec::new();
    format.write(data, &mut file).map(|()| file)
}

#[test]
fn elements_read_as_the_debugger_prints_them() {
    use Element::*;
    for (element, bits, text) in [
        (F32, 0x3f80_2000_u64, "1.00097656"),
        (F32, 0x8000_0000, "-0"),
        (F32, 1, "1.40129846e-45"),
        (F32, 0x4e6e_6b28, "1e+09"),
        (F32, 0xff80_0000, "-Inf"),
        (F64, 0.1f64.to_bits(), "0.10000000000000001"),
        (F16, 0xcca0, "-18.5"),
        (F16, 0x7bff, "65504"),
        (Bf16, 0x4049, "3.140625"),
        (Bf16, 0x7fc0, "NaN"),
        (E4m3, 0x7e, "448"),
        (E4m3, 0x78, "256"),
        (E4m3, 0x81, "-0.001953125"),
        (E4m3, 0xff, "NaN"),
        (E5m2, 0x7b, "57344"),
        (E5m2, 0x7c, "Inf"),
        (E5m2, 0x01, "1.52587891e-05"),
        (I8, 0x80, "-128"),
        (U16, 0xffff, "65535"),
        (I64, u64::MAX, "-1"),
        (U64, u64::MAX, "18446744073709551615"),
    ] {
        assert_eq!(element.text(&bits.to_le_bytes()[..element.size()]), text);
    }
}

#[test]
fn shapes_read_as_people_type_them() {
    for (text, parts) in [
        ("64x32", &["64", "32"][..]),
        ("64 × 32", &["64", "32"]),
        ("(2, n)", &["2", "n"]),
        ("[4][n + 1]", &["4", "n + 1"]),
        ("blockDim.x x max", &["blockDim.x", "max"]),
        ("(a + 1) * (b + 1)", &["(a + 1) * (b + 1)"]),
        ("0x10", &["0x10"]),
        (" ", &[]),
    ] {
        assert_eq!(split_list(text), parts);
    }
}

#[test]
fn a_layout_follows_the_type_until_the_user_says_otherwise() {
    let check = |extent: &Extent, options, expected: Result<(&[usize], &[usize]), LayoutError>| {
        match ArrayLayout::new(extent, options) {
            Ok(it) => assert_eq!(Ok((it.shape(), it.strides())), expected),
            Err(error) => assert_eq!(Err(error), expected),
        }
    };
    let float = Some(Element::F32);
    let (pointer, matrix) = (extent(float, 4, &[]), extent(float, 4, &[4, 8]));
    let plain = LayoutOptions::default;
    let halves = LayoutOptions {
        element: Some(Element::F16),
        ..plain()
    };
    check(&pointer, plain(), Ok((&[256], &[1])));
    check(&matrix, plain(), Ok((&[4, 8], &[8, 1])));
    check(&matrix, halves, Ok((&[64], &[1])));
    check(&matrix, options(&[], &[], 30), Ok((&[2], &[1])));
    check(
        &extent(float, 4, &[9]),
        options(&[], &[2], 0),
        Ok((&[5], &[2])),
    );
    check(&extent(float, 4, &[0]), plain(), Ok((&[0], &[1])));
    check(&extent(float, 16, &[3]), plain(), Ok((&[3, 4], &[4, 1])));
    check(&extent(None, 12, &[3]), plain(), Ok((&[3, 12], &[12, 1])));
    check(
        &pointer,
        options(&[2, 3], &[10], 0),
        Ok((&[2, 3], &[10, 1])),
    );
    for (shape, strides) in [
        (&[(64 << 20) + 1][..], &[][..]),
        (&[u64::MAX, u64::MAX], &[]),
        (&[2], &[u64::MAX]),
        (&[1 << 40], &[0]),
        (&[u64::MAX, 0], &[]),
    ] {
        check(
            &pointer,
            options(shape, strides, 0),
            Err(LayoutError::TooLarge),
        );
    }
    let (too_many, past) = (LayoutError::TooManyStrides, LayoutError::StartsPastTheEnd);
    check(&pointer, options(&[4], &[1, 1], 0), Err(too_many(2, 1)));
    check(&matrix, options(&[], &[], 32), Err(past(32, 32)));
}

#[test]
fn strides_transpose_and_subscripts_find_their_element_again() {
    let values: Vec<_> = (0..6).map(|it| Some(it as f32)).collect();
    let transposed = floats(options(&[3, 2], &[1, 3], 0), &values);
    let csv = exported(ExportFormat::Csv, &transposed).unwrap();
    assert_eq!(csv, b"0,3\n1,4\n2,5\n");
    let stepped = floats(options(&[2], &[5], 100), &values);
    for (data, index, subscript) in [(&transposed, 3, "[1][1]"), (&stepped, 1, "[105]")] {
        assert_eq!(data.layout().subscript(index, 2), subscript);
        assert_eq!(data.layout().index_of(subscript), Some(index));
    }
    assert_eq!(transposed.layout().index_of("0, 2"), None);
    assert_eq!(stepped.layout().index_of("101"), None);
}

#[test]
fn what_was_not_read_is_never_a_zero() {
    let data = floats(
        options(&[2, 2], &[], 0),
        &[Some(5.0), None, Some(7.0), None],
    );
    assert_eq!((data.value(1), data.text(3)), (None, None));
    assert_eq!(data.summary.range, Some([5.0, 7.0]));
    assert_eq!((data.summary.mean, data.summary.unreadable), (Some(6.0), 2));
    assert_eq!(exported(ExportFormat::Csv, &data).unwrap(), b"5,\n7,\n");
    assert!(exported(ExportFormat::Npy, &data).is_err());

    let mut torn = memory(&[1, 2, 3, 4, 5]);
    torn.push_gap(1, "gone");
    torn.push(&[0, 0]);
    let torn = array(Element::I32, options(&[2], &[], 0), torn);
    assert_eq!((torn.text(1), torn.summary.unreadable), (None, 1));
}

#[test]
fn huge_numbers_keep_their_order_and_their_mean() {
    let of = |element, bits: [u64; 3]| {
        let bytes = bits.map(u64::to_le_bytes);
        array(element, options(&[3], &[], 0), memory(bytes.as_flattened()))
    };
    let whole = of(Element::U64, [u64::MAX - 1, u64::MAX, u64::MAX - 2]);
    assert_eq!(whole.summary.extremes, Some([2, 1]));
    let doubles = of(
        Element::F64,
        [f64::MAX, f64::MAX, f64::MIN].map(f64::to_bits),
    );
    assert_eq!(doubles.summary.mean, Some(f64::MAX / 3.0));
    let counts = ArrayHistogram::of(&doubles).unwrap().counts;
    assert_eq!((counts[0], counts[63]), (1, 2));
}

#[test]
fn a_few_whole_numbers_get_a_bin_each() {
    let data = array(Element::I8, options(&[4], &[], 0), memory(&[255, 2, 2, 0]));
    let histogram = ArrayHistogram::of(&data).unwrap();
    assert_eq!(histogram.counts, [1, 1, 0, 2]);
    assert_eq!(histogram.bounds(3), [2.0, 2.0]);
}

#[test]
fn npy_has_numpy_s_header_and_widens_what_numpy_lacks() {
    let data = array(
        Element::Bf16,
        options(&[1, 2], &[], 0),
        memory(&[128, 63, 0, 192]),
    );
    let file = exported(ExportFormat::Npy, &data).unwrap();
    let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1,2,)}";
    assert_eq!(file[..10], *b"\x93NUMPY\x01\x00\x76\x00");
    assert_eq!(file[10..128], *format!("{header:117}\n").as_bytes());
    assert_eq!(
        file[128..],
        *[1f32, -2.0].map(f32::to_le_bytes).as_flattened()
    );
}

#[test]
fn one_nan_in_a_large_matrix_is_found_and_drawn() {
    let mut values = vec![Some(1.0); 1024 * 600];
    values[1024 * 555 + 77] = Some(f32::NAN);
    let data = floats(options(&[600, 1024], &[], 0), &values);
    assert_eq!(data.next_not_finite(None), Some(1024 * 555 + 77));
    let window = ArrayWindow {
        width: 1024,
        rows: 0..600,
        columns: 0..1024,
        step: [64, 100],
    };
    let picture = ArrayPicture::of(&data, None, window);
    let marked = picture.cells().enumerate().filter(|it| it.1.has_nan);
    assert_eq!(marked.map(|it| it.0).collect::<Vec<_>>(), [5 * 16 + 1]);
}

/// Long runs, so that they cross the chunks in which elements are decoded.
fn any_values() -> impl Strategy<Value = Vec<Option<f32>>> {
    let odd = prop::sample::select(&[None, Some(f32::NAN), Some(f32::NEG_INFINITY)][..]);
    let value = prop_oneof![odd, (-99..99).prop_map(|it| Some(it as f32))];
    let run = (value, prop_oneof![1..4usize, 1..3000usize]);
    let runs = prop::collection::vec(run.prop_map(|(value, n)| vec![value; n]), 1..8);
    runs.prop_map(|runs| runs.concat())
}

proptest! {
    #![proptest_config(crate::model::testing::seeded(1, 48))]

    #[test]
    fn statistics_agree_with_a_plain_count(values in any_values(), after in 0..3000usize) {
        let data = list(&values);
        let finite: Vec<f32> = values.iter().flatten().copied().filter(|it| it.is_finite()).collect();
        let position = |wanted: Option<f32>| values.iter().position(|it| it.is_some() && *it == wanted);
        let extremes = [f32::min, f32::max].map(|pick| position(finite.iter().copied().reduce(pick)));
        prop_assert_eq!(data.summary.extremes, extremes[0].zip(extremes[1]).map(<[_; 2]>::from));
        prop_assert_eq!(data.summary.nans, values.iter().flatten().filter(|it| it.is_nan()).count());
        prop_assert_eq!(data.summary.unreadable, values.iter().filter(|it| it.is_none()).count());
        let binned = ArrayHistogram::of(&data).map_or(0, |it| it.counts.iter().sum());
        prop_assert_eq!((data.summary.finite, binned), (finite.len(), finite.len()));
        let mut round = (after + 1..values.len()).chain(0..values.len());
        let next = round.find(|&at| values[at].is_some_and(|it| !it.is_finite()));
        prop_assert_eq!(data.next_not_finite(Some(after)), next);
    }

    #[test]
    fn a_picture_s_cell_holds_all_that_is_under_it(
        values in any_values(),
        mut before in any_values(),
        (width, left) in (5..3000usize, 0..5usize),
        step in [1..50usize, 1..4usize],
    ) {
        before.resize(values.len(), None);
        let data = list(&values);
        let changes = ArrayChanges::between(list(&before), data.clone()).unwrap();
        let differs = |at: usize| values[at].zip(before[at]).is_some_and(|(a, b)| a.to_bits() != b.to_bits());
        prop_assert_eq!(changes.count, (0..values.len()).filter(|&at| differs(at)).count());
        prop_assert_eq!(changes.next(None), (0..values.len()).find(|&at| differs(at)));

        let rows = 0..values.len().div_ceil(width);
        let window = ArrayWindow { width, rows, columns: left..width, step };
        let [across, down] = window.size();
        let mut under = vec![Vec::new(); across * down];
        for at in (0..values.len()).filter(|at| at % width >= left) {
            under[at / width / step[1] * across + (at % width - left) / step[0]].push(at);
        }
        let picture = ArrayPicture::of(&data, Some(&changes), window);
        prop_assert_eq!(picture.cells().count(), under.len());
        for (cell, under) in picture.cells().zip(under) {
            let read = || under.iter().filter_map(|&at| values[at].map(f64::from));
            let high = read().filter(|it| it.is_finite()).reduce(f64::max);
            prop_assert_eq!(cell.bounds().map(|it| it[1]), high);
            prop_assert_eq!(cell.has_nan, read().any(f64::is_nan));
            prop_assert_eq!(cell.has_infinity, read().any(f64::is_infinite));
            prop_assert_eq!(cell.has_unreadable, read().count() < under.len());
            prop_assert_eq!(cell.has_changed, under.iter().any(|&at| differs(at)));
        }
    }
}
