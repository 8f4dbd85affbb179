//! Which rows of the lanes table to show: `isnan`, `ratio > 1`, `isinf(x) || outlier`.

use std::cmp::Ordering;

use super::{ColumnSummary, LaneState, LaneValue, Number};

/// A row passes if it passes all the tests of one alternative.
#[derive(Clone, Debug, PartialEq)]
pub struct LaneFilter(Vec<Vec<Clause>>);

#[derive(Clone, Debug, PartialEq)]
struct Clause {
    is_negated: bool,
    /// Without one, any column will do.
    column: Option<usize>,
    test: Test,
}

#[derive(Clone, Debug, PartialEq)]
enum Test {
    State(LaneState),
    IsNan,
    IsInf,
    IsFinite,
    Outlier,
    /// With the orderings that pass. NaN has none.
    Compare(&'static [Option<Ordering>], Number),
}

const COMPARISONS: [(&str, &[Option<Ordering>]); 7] = {
    use Ordering::{Equal, Greater, Less};
    [
        ("<=", &[Some(Less), Some(Equal)]),
        (">=", &[Some(Greater), Some(Equal)]),
        ("==", &[Some(Equal)]),
        ("!=", &[Some(Less), Some(Greater), None]),
        ("<", &[Some(Less)]),
        (">", &[Some(Greater)]),
        ("=", &[Some(Equal)]),
    ]
};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadFilter {
    #[error("\"{0}\" is not a column. Add it as an expression first.")]
    Column(String),
    #[error("\"{0}\" is not a test. Try isnan, isinf(x), outlier, x > 3 or divergent.")]
    Test(String),
}

impl LaneFilter {
    pub fn parse(text: &str, columns: &[String]) -> Result<Self, BadFilter> {
        let all = |text: &str| {
            let clauses = text.split("&&").map(str::trim).filter(|it| !it.is_empty());
            clauses.map(|it| Clause::parse(it, columns)).collect()
        };
        // A half-typed `a ||` must not let every row through.
        let alternatives = text.trim().trim_end_matches('|').split("||");
        alternatives.map(all).collect::<Result<_, _>>().map(Self)
    }

    pub fn admits(&self, state: LaneState, row: &[LaneValue], columns: &[ColumnSummary]) -> bool {
        let passes = |clause: &Clause| clause.admits(state, row, columns);
        self.0.iter().any(|clauses| clauses.iter().all(passes))
    }
}

impl Clause {
    fn parse(text: &str, columns: &[String]) -> Result<Self, BadFilter> {
        let column = |name: &str| {
            let squeeze = |text: &str| text.split_whitespace().collect::<String>();
            match columns.iter().position(|it| squeeze(it) == squeeze(name)) {
                None if !name.trim().is_empty() => Err(BadFilter::Column(name.trim().into())),
                found => Ok(found),
            }
        };
        let comparison = COMPARISONS.iter().find_map(|(sign, orderings)| {
            let (left, right) = text.rsplit_once(sign)?;
            Some((left, Test::Compare(orderings, Number::read(right)?)))
        });
        let is_negated = comparison.is_none() && text.starts_with('!');
        let named = || {
            let call = text.strip_prefix('!').unwrap_or(text);
            let (name, argument) = call.split_once('(').unwrap_or((call, ")"));
            Some((argument.strip_suffix(')')?, Test::named(name.trim())?))
        };
        let (name, test) = (comparison.or_else(named)).ok_or(BadFilter::Test(text.into()))?;
        Ok(Self {
            is_negated,
            column: column(name)?,
            test,
        })
    }

    fn admits(&self, state: LaneState, row: &[LaneValue], columns: &[ColumnSummary]) -> bool {
        if let Test::State(wanted) = self.test {
            return (state == wanted) != self.is_negated;
        }
        let mut results = (row.iter().zip(columns).enumerate())
            .filter(|(index, _)| self.column.is_none_or(|column| column == *index))
            .filter_map(|(_, (value, column))| Some(self.test.holds(value.number()?, column)))
            .peekable();
        // A lane without a value passes neither a test nor its opposite.
        results.peek().is_some() && results.any(|holds| holds) != self.is_negated
    }
}

impl Test {
    fn named(name: &str) -> Option<Self> {
        Some(match name.to_lowercase().as_str() {
            "isnan" | "nan" => Self::IsNan,
            "isinf" | "inf" => Self::IsInf,
            "isfinite" => Self::IsFinite,
            "outlier" | "outliers" => Self::Outlier,
            "barrier" => Self::State(LaneState::AtBarrier),
            name => Self::State(LaneState::ALL.into_iter().find(|it| it.name() == name)?),
        })
    }

    fn holds(&self, number: Number, column: &ColumnSummary) -> bool {
        match self {
            Self::State(_) => false,
            Self::IsNan => number.real().is_nan(),
            Self::IsInf => number.real().is_infinite(),
            Self::IsFinite => number.real().is_finite(),
            Self::Outlier => column.is_outlier(number),
            Self::Compare(orderings, other) => orderings.contains(&number.partial_cmp(other)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passing(filter: &str) -> Result<Vec<usize>, BadFilter> {
        let filter = LaneFilter::parse(filter, &["x".into(), "p->y + 1".into()])?;
        let rows = [
            (LaneState::Active, ["1", "5"]),
            (LaneState::Active, ["nan(0x1)", "-2.5"]),
            (LaneState::Divergent, ["3", "inf"]),
            (LaneState::Exited, ["exited", "exited"]),
        ];
        let columns = [ColumnSummary::default(), ColumnSummary::default()];
        let passes = |&index: &usize| {
            let (state, texts) = rows[index];
            filter.admits(state, &texts.map(|it| LaneValue::read(it, false)), &columns)
        };
        Ok((0..rows.len()).filter(passes).collect())
    }

    #[test]
    fn filters_pick_their_rows() {
        let check = |filter, expected: &[usize]| {
            assert_eq!(passing(filter).as_deref(), Ok(expected), "{filter}");
        };
        check("", &[0, 1, 2, 3]);
        check("isnan", &[1]);
        check("!isnan(x)", &[0, 2]);
        check("isinf(p->y+1) || isnan", &[1, 2]);
        check("isnan ||", &[1]);
        check("< 0", &[1]);
        check("x != 1", &[1, 2]);
        check("p->y + 1 > -3 && x <= 1", &[0]);
        check("!active", &[2, 3]);
    }

    #[test]
    fn a_bad_filter_names_its_bad_part() {
        assert_eq!(passing("z > 1"), Err(BadFilter::Column("z".into())));
        assert_eq!(passing("x > y"), Err(BadFilter::Test("x > y".into())));
    }
}
