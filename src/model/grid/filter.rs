//! Which rows of the lanes table to show: `isnan`, `ratio > 1`, `threadIdx.x == 3`.

use std::cmp::Ordering;

use super::{ColumnSummary, LaneState, LaneValue, Number};
use crate::model::GpuThread;

/// A row of the table.
#[derive(Clone, Copy)]
pub struct FilteredLane<'a> {
    pub thread: GpuThread,
    /// Its warp within its block, and its lane there.
    pub position: (u32, u32),
    pub line: Option<u32>,
    pub state: LaneState,
    pub values: &'a [LaneValue],
}

/// What every row has, with no column.
const BUILT_INS: [&str; 9] = [
    "threadIdx.x",
    "threadIdx.y",
    "threadIdx.z",
    "blockIdx.x",
    "blockIdx.y",
    "blockIdx.z",
    "warp",
    "lane",
    "line",
];

/// A row passes if it passes all the tests of one alternative.
#[derive(Clone, Debug, PartialEq)]
pub struct LaneFilter(Vec<Vec<Clause>>);

#[derive(Clone, Debug, PartialEq)]
struct Clause {
    is_negated: bool,
    /// Without one, any column will do.
    subject: Option<Operand>,
    test: Test,
}

#[derive(Clone, Debug, PartialEq)]
enum Operand {
    Number(Number),
    Column(usize),
    /// An index into [`BUILT_INS`].
    BuiltIn(usize),
    Remainder(Box<Operand>, i128),
}

#[derive(Clone, Debug, PartialEq)]
enum Test {
    State(LaneState),
    IsNan,
    IsInf,
    IsFinite,
    Outlier,
    /// With the orderings that pass. NaN has none.
    Compare(&'static [Option<Ordering>], Operand),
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
    #[error("\"{0}\" is not a test. Try threadIdx.x == 3, x > 3, isnan, outlier or divergent.")]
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

    pub fn admits(&self, lane: FilteredLane, columns: &[ColumnSummary]) -> bool {
        let passes = |clause: &Clause| clause.admits(lane, columns);
        self.0.iter().any(|clauses| clauses.iter().all(passes))
    }
}

impl Operand {
    fn parse(text: &str, columns: &[String]) -> Option<Self> {
        let squeeze = |text: &str| text.split_whitespace().collect::<String>();
        let name = squeeze(text);
        // A register's column has a `$`.
        let is_named =
            |column: &String| [name.clone(), format!("${name}")].contains(&squeeze(column));
        let remainder = || {
            let (left, right) = name.rsplit_once('%')?;
            let divisor = right.parse().ok().filter(|&it| it > 0)?;
            Some(Self::Remainder(
                Box::new(Self::parse(left, columns)?),
                divisor,
            ))
        };
        (Number::read(text).map(Self::Number))
            .or(columns.iter().position(is_named).map(Self::Column))
            .or(BUILT_INS
                .iter()
                .position(|it| *it == name)
                .map(Self::BuiltIn))
            .or_else(remainder)
    }

    fn value(&self, row: FilteredLane) -> Option<Number> {
        match *self {
            Self::Number(number) => Some(number),
            Self::Column(index) => row.values.get(index)?.number(),
            Self::BuiltIn(index) => {
                let (
                    GpuThread {
                        thread: own, block, ..
                    },
                    (warp, lane),
                ) = (row.thread, row.position);
                let always = [own.x, own.y, own.z, block.x, block.y, block.z, warp, lane];
                Some(Number::Integer(
                    always.get(index).copied().or(row.line)?.into(),
                ))
            }
            Self::Remainder(ref of, divisor) => {
                Some(Number::Integer(of.value(row)?.exact()? % divisor))
            }
        }
    }
}

impl Clause {
    fn parse(text: &str, columns: &[String]) -> Result<Self, BadFilter> {
        let subject = |name: &str| match Operand::parse(name, columns) {
            None if !name.trim().is_empty() => Err(BadFilter::Column(name.trim().into())),
            found => Ok(found),
        };
        let comparison = COMPARISONS.iter().find_map(|(sign, orderings)| {
            let (left, right) = text.rsplit_once(sign)?;
            Some((
                left,
                Test::Compare(orderings, Operand::parse(right, columns)?),
            ))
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
            subject: subject(name)?,
            test,
        })
    }

    fn admits(&self, lane: FilteredLane, columns: &[ColumnSummary]) -> bool {
        if let Test::State(wanted) = self.test {
            return (lane.state == wanted) != self.is_negated;
        }
        let any_column = (0..columns.len())
            .filter(|_| self.subject.is_none())
            .map(Operand::Column);
        let subjects = self.subject.clone().into_iter().chain(any_column);
        let mut results = subjects
            .filter_map(|it| self.test.holds(&it, lane, columns))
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

    fn holds(
        &self,
        subject: &Operand,
        lane: FilteredLane,
        columns: &[ColumnSummary],
    ) -> Option<bool> {
        let number = subject.value(lane)?;
        Some(match (self, subject) {
            (Self::IsNan, _) => number.real().is_nan(),
            (Self::IsInf, _) => number.real().is_infinite(),
            (Self::IsFinite, _) => number.real().is_finite(),
            (Self::Outlier, &Operand::Column(index)) => columns.get(index)?.is_outlier(number),
            (Self::Outlier | Self::State(_), _) => false,
            (Self::Compare(orderings, other), _) => {
                orderings.contains(&number.partial_cmp(&other.value(lane)?))
            }
        })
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
            let own = crate::model::Dim3::new(index as u32, 2, 0);
            let lane = FilteredLane {
                thread: GpuThread {
                    kernel: 0,
                    block: Default::default(),
                    thread: own,
                },
                position: (0, index as u32),
                line: None,
                state,
                values: &texts.map(|it| LaneValue::read(it, false)),
            };
            filter.admits(lane, &columns)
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
        check("threadIdx.x == 3", &[3]);
        check("threadIdx.x == threadIdx.y", &[2]);
        check("lane % 2 == 0 && x > lane", &[0, 2]);
        check("line != 1", &[]);
    }

    #[test]
    fn a_bad_filter_names_its_bad_part() {
        assert_eq!(passing("z > 1"), Err(BadFilter::Column("z".into())));
        assert_eq!(passing("x > y"), Err(BadFilter::Test("x > y".into())));
    }
}
