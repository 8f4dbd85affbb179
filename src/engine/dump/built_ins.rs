//! `threadIdx` and its like, which the dump's tables hold.

use crate::model::{
    Children, Dim3, GpuState, GpuThread, Page, Reading, ValuePath, Variable, WARP_SIZE,
};
use crate::source::{SourceError, SourceResult};

const VECTORS: [&str; 4] = ["threadIdx", "blockIdx", "blockDim", "gridDim"];
const AXES: [&str; 3] = ["x", "y", "z"];

#[derive(Clone, Copy)]
pub enum BuiltIn {
    WarpSize,
    /// Places in [`VECTORS`] and [`AXES`].
    Vector(usize, Option<usize>),
}

impl BuiltIn {
    pub fn named(expression: &str) -> Option<Self> {
        let place = |names: &[&str], name: &str| names.iter().position(|&it| it == name.trim());
        Some(match expression.split_once('.') {
            Some((name, axis)) => Self::Vector(place(&VECTORS, name)?, Some(place(&AXES, axis)?)),
            None if expression.trim() == "warpSize" => Self::WarpSize,
            None => Self::Vector(place(&VECTORS, expression)?, None),
        })
    }

    pub fn read(self, name: &str, state: &GpuState, thread: GpuThread) -> SourceResult<Variable> {
        let kernel = state.kernel(thread.kernel);
        let kernel = kernel.ok_or_else(|| SourceError::Unavailable("its kernel is lost".into()))?;
        let (expression, text, raw_type, children) = match self {
            Self::WarpSize => (
                "warpSize".into(),
                WARP_SIZE.to_string(),
                "int32_t",
                Children::None,
            ),
            Self::Vector(which, axis) => {
                let Dim3 { x, y, z } =
                    [thread.thread, thread.block, kernel.block, kernel.grid][which];
                let vector = VECTORS[which];
                match axis {
                    Some(axis) => {
                        let (path, number) = (format!("{vector}.{}", AXES[axis]), [x, y, z][axis]);
                        (path, number.to_string(), "unsigned int", Children::None)
                    }
                    None => {
                        let text = format!("{{x = {x}, y = {y}, z = {z}}}");
                        (vector.into(), text, "dim3", Children::Some)
                    }
                }
            }
        };
        Ok(Variable {
            name: name.to_owned(),
            value: Reading::Value(text),
            raw_type: raw_type.to_owned(),
            path: ValuePath::of(expression),
            children,
            elements: None,
            is_argument: false,
            is_shadowed: false,
            may_be_stale: false,
        })
    }

    pub fn members(self, state: &GpuState, thread: GpuThread) -> SourceResult<Page> {
        let mut variables = Vec::new();
        if let Self::Vector(which, None) = self {
            for (axis, name) in AXES.into_iter().enumerate() {
                variables.push(Self::Vector(which, Some(axis)).read(name, state, thread)?);
            }
        }
        Ok(Page {
            variables,
            has_more: false,
        })
    }
}
