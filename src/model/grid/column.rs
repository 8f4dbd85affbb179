//! One expression over many threads, summed up.

use super::{LaneValue, Number};

/// Fewer values say too little about what is usual.
const FEWEST_FOR_OUTLIERS: usize = 8;
/// An outlier is further from the middle four fifths than this many times their spread.
const FENCE: f64 = 3.0;
/// More different values than this get a scale in place of a list.
const MOST_LISTED: usize = 12;
const MOST_CAUSES: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnSummary {
    /// The lowest and the highest finite value.
    pub range: Option<(Number, Number)>,
    pub nans: usize,
    pub infinities: usize,
    pub outliers: usize,
    pub doubtful: usize,
    /// Why some have no number, each cause once.
    pub without_number: Vec<String>,
    /// Every finite value, lowest first, where they are few enough to list.
    pub few: Vec<Number>,
    /// The range without the outliers, which would leave all others in one colour.
    pub usual: Option<(Number, Number)>,
}

impl ColumnSummary {
    pub fn of<'a>(values: impl Iterator<Item = &'a LaneValue> + Clone) -> Self {
        let (mut finite, odd): (Vec<_>, Vec<_>) = values
            .clone()
            .filter_map(LaneValue::number)
            .partition(|number| number.real().is_finite());
        finite.sort_by(Number::order);
        let ends = |values: &[Number]| values.first().copied().zip(values.last().copied());
        let usual = without_outliers(&finite);
        let nans = odd.iter().filter(|it| it.real().is_nan()).count();
        let different = finite.chunk_by(Number::eq).map(|same| same[0]);
        let few = Vec::from_iter(different.take(MOST_LISTED + 1));
        let mut without_number = Vec::new();
        for value in values.clone().filter(|it| it.number().is_none()) {
            let cause = match value {
                LaneValue::Absent(cause) => cause,
                LaneValue::Known { .. } => "not a number",
            };
            if without_number.len() < MOST_CAUSES && !without_number.iter().any(|it| it == cause) {
                without_number.push(cause.to_owned());
            }
        }
        Self {
            range: ends(&finite),
            nans,
            infinities: odd.len() - nans,
            outliers: finite.len() - usual.len(),
            doubtful: values.clone().filter(|it| it.is_doubtful()).count(),
            without_number,
            few: if few.len() > MOST_LISTED {
                Vec::new()
            } else {
                few
            },
            usual: ends(usual),
        }
    }

    pub fn is_outlier(&self, number: Number) -> bool {
        let is_beyond = |(low, high)| number < low || number > high;
        number.real().is_finite() && self.usual.is_some_and(is_beyond)
    }

    /// Where a finite value lies in the usual range, from 0 to 1. Few values are spread evenly.
    pub fn fraction(&self, number: Number) -> f32 {
        if let ([_, _, ..], Some(at)) = (&*self.few, self.few.iter().position(|it| *it == number)) {
            return at as f32 / (self.few.len() - 1) as f32;
        }
        match self.usual {
            Some((low, _)) if number < low => 0.0,
            Some((_, high)) if number > high => 1.0,
            Some((low, high)) if low < high => (number.minus(low) / high.minus(low)) as f32,
            _ => 0.5,
        }
    }
}

fn without_outliers(sorted: &[Number]) -> &[Number] {
    if sorted.len() < FEWEST_FOR_OUTLIERS {
        return sorted;
    }
    let cut = (sorted.len() / 10).max(1);
    let (low, high) = (sorted[cut], sorted[sorted.len() - 1 - cut]);
    let reach = FENCE * high.minus(low);
    let start = sorted.partition_point(|number| low.minus(*number) > reach);
    let end = sorted.partition_point(|number| number.minus(high) <= reach);
    &sorted[start..end.max(start)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(value: impl Fn(i32) -> String) -> ColumnSummary {
        let values: Vec<_> = (0..32).map(|i| LaneValue::read(&value(i), false)).collect();
        ColumnSummary::of(values.iter())
    }

    #[test]
    fn only_rare_and_far_values_are_outliers() {
        let check = |value: fn(i32) -> i32, expected| {
            assert_eq!(summary(|i| value(i).to_string()).outliers, expected);
        };
        check(|i| i, 0);
        check(|i| i * i, 0);
        check(|i| i % 2, 0);
        check(|i| i32::from(i < 6), 0);
        check(|i| i32::from(i == 6), 1);
        check(|i| if i % 16 == 3 { -900 } else { i }, 2);
    }

    #[test]
    fn nan_and_infinity_are_counted_and_stay_out_of_the_range() {
        let summary = summary(|i| match i {
            0 => "nan(0x7fffff)".into(),
            1 | 2 => "-inf".into(),
            31 => "1e+30".into(),
            _ => i.to_string(),
        });
        let counts = (summary.nans, summary.infinities, summary.outliers);
        assert_eq!(counts, (1, 2, 1));
        let range = (Number::Integer(3), Number::Real(1e30));
        assert_eq!(summary.range, Some(range));
        assert_eq!(summary.fraction(Number::Integer(12)), 1.0 / 3.0);
    }
}
