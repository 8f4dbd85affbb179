//! Shapes and strides.

use super::Element;
use crate::model::byte_size;

/// The most memory that one array may span.
pub(super) const MAX_BYTES: u64 = 256 << 20;
const MAX_DIMENSIONS: usize = 8;
/// How many items a pointer shows until the user gives a shape.
const ITEMS_OF_A_POINTER: u64 = 256;

/// What an expression's type tells about the memory behind it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The innermost type, as the source writes it.
    pub item_name: String,
    pub item_size: u64,
    /// What an item is made of, where that is one kind of number.
    pub element: Option<Element>,
    /// The outermost length. A pointer has none.
    pub length: Option<u64>,
    pub inner_lengths: Vec<u64>,
}

/// The user's choices, evaluated. All count in elements.
#[derive(Clone, Debug, Default)]
pub struct LayoutOptions {
    pub element: Option<Element>,
    pub shape: Vec<u64>,
    /// For the leading dimensions. The others are packed.
    pub strides: Vec<u64>,
    pub first: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayLayout {
    pub element: Element,
    shape: Vec<usize>,
    strides: Vec<usize>,
    /// How far the first element is from where the expression points.
    pub first: u64,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LayoutError {
    #[error(
        "That is more than the {} that one array may span. Give a smaller shape.",
        byte_size(MAX_BYTES)
    )]
    TooLarge,
    #[error("A shape has at most {MAX_DIMENSIONS} dimensions.")]
    TooDeep,
    #[error("There are more strides ({0}) than dimensions ({1}). Give one for each at most.")]
    TooManyStrides(usize, usize),
    #[error("It has {0} elements, so there is no element {1} to start from.")]
    StartsPastTheEnd(u64, u64),
    #[error("That lies past the last address.")]
    PastTheLastAddress,
}

impl Extent {
    /// Behind a bare address.
    pub fn of_bytes() -> Self {
        Self {
            item_name: "bytes".into(),
            item_size: 1,
            element: None,
            length: None,
            inner_lengths: Vec::new(),
        }
    }

    /// Its size in bytes, where it is known.
    pub fn size(&self) -> Option<u64> {
        let outer = self.length?.saturating_mul(self.item_size);
        Some(product(&self.inner_lengths).saturating_mul(outer))
    }

    fn default_shape(&self, element: Element, first: u64) -> Result<Vec<u64>, LayoutError> {
        let size = element.size() as u64;
        let items = (ITEMS_OF_A_POINTER / product(&self.inner_lengths).max(1)).max(1);
        let mut shape = vec![self.length.unwrap_or(items)];
        shape.extend(&self.inner_lengths);
        let count = product(&shape).saturating_mul(self.item_size) / size;
        if self.length.is_some() && first > 0 {
            let rest = count.checked_sub(first).filter(|&rest| rest > 0);
            return Ok(vec![
                rest.ok_or(LayoutError::StartsPastTheEnd(count, first))?,
            ]);
        }
        let is_a_number = self.element.map(|it| it.size() as u64) == Some(self.item_size);
        if self.item_size > size && self.item_size.is_multiple_of(size) && !is_a_number {
            shape.push(self.item_size / size);
        } else if self.item_size != size {
            shape = vec![count];
        }
        Ok(shape)
    }
}

fn product(lengths: &[u64]) -> u64 {
    lengths.iter().fold(1, |all, &it| all.saturating_mul(it))
}

impl ArrayLayout {
    pub fn new(extent: &Extent, options: LayoutOptions) -> Result<Self, LayoutError> {
        let element = options.element.or(extent.element).unwrap_or(Element::U8);
        let (mut shape, mut strides) = (options.shape, options.strides);
        if shape.is_empty() {
            shape = extent.default_shape(element, options.first)?;
            // Stepping through a known array stays inside it.
            if let ([length], &[step @ (1..)], Some(_)) = (&mut *shape, &*strides, extent.length) {
                *length = length.div_ceil(step);
            }
        }
        if shape.len() > MAX_DIMENSIONS {
            return Err(LayoutError::TooDeep);
        }
        if strides.len() > shape.len() {
            return Err(LayoutError::TooManyStrides(strides.len(), shape.len()));
        }
        strides.extend((strides.len()..shape.len()).map(|axis| product(&shape[axis + 1..])));
        let reach = shape.iter().zip(&strides).fold(1, |reach: u64, (n, step)| {
            reach.saturating_add(n.saturating_sub(1).saturating_mul(*step))
        });
        let longest = shape.iter().fold(product(&shape), |all, &it| all.max(it));
        if reach.max(longest) > MAX_BYTES / element.size() as u64 {
            return Err(LayoutError::TooLarge);
        }
        let sizes = |list: Vec<u64>| list.into_iter().map(|it| it as usize).collect();
        Ok(Self {
            element,
            shape: sizes(shape),
            strides: sizes(strides),
            first: options.first,
        })
    }

    /// The first element's address, where the expression points at `pointer`.
    pub fn start_from(&self, pointer: u64) -> Result<u64, LayoutError> {
        (self.first.checked_mul(self.element.size() as u64))
            .and_then(|offset| pointer.checked_add(offset))
            .filter(|it| it.checked_add(self.byte_length() as u64).is_some())
            .ok_or(LayoutError::PastTheLastAddress)
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// "64×64"
    pub fn shape_text(&self) -> String {
        Vec::from_iter(self.shape.iter().map(usize::to_string)).join("×")
    }

    /// The same shape, of other elements and with nothing between them.
    pub(super) fn packed_as(&self, element: Element) -> Self {
        let stride = |axis: usize| self.shape[axis + 1..].iter().product();
        Self {
            element,
            shape: self.shape.clone(),
            strides: (0..self.shape.len()).map(stride).collect(),
            first: 0,
        }
    }

    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The length of a row. A list has none, and views wrap it as they like.
    pub fn columns(&self) -> Option<usize> {
        self.shape[1..].last().copied()
    }

    /// From the first element's first byte to the last one's last.
    pub fn byte_length(&self) -> usize {
        let last = self.count().checked_sub(1);
        last.map_or(0, |last| self.byte_offset(last) + self.element.size())
    }

    pub fn is_packed(&self) -> bool {
        let mut expected = 1;
        let mut axes = self.shape.iter().zip(&self.strides).rev();
        axes.all(|(&length, &stride)| {
            let fits = stride == expected || length == 1;
            expected *= length;
            fits
        })
    }

    /// Elements are numbered row by row, whatever the strides.
    pub fn byte_offset(&self, mut index: usize) -> usize {
        let mut offset = 0;
        for (&length, &stride) in self.shape.iter().zip(&self.strides).rev() {
            offset += index % length * stride;
            index /= length;
        }
        offset * self.element.size()
    }

    /// `[3][5]`, or of its first `axes` only. In a list it is the source's own index.
    pub fn subscript(&self, mut index: usize, axes: usize) -> String {
        if let [stride] = self.strides[..] {
            let steps = (index * stride) as u64;
            return format!("[{}]", self.first.saturating_add(steps));
        }
        let mut positions = vec![0; self.shape.len()];
        for (position, &length) in positions.iter_mut().zip(&self.shape).rev() {
            (*position, index) = (index % length, index / length);
        }
        let shown = positions.iter().take(axes);
        shown.map(|position| format!("[{position}]")).collect()
    }

    /// The element that a user means by `3, 5`, `[3][5]` or one number: `subscript`'s inverse.
    pub fn index_of(&self, text: &str) -> Option<usize> {
        let words = text.split([',', ' ', '[', ']']).filter(|it| !it.is_empty());
        let positions: Vec<usize> = words.map(|it| it.parse().ok()).collect::<Option<_>>()?;
        let index = match (&positions[..], &self.strides[..]) {
            (&[position], &[stride]) => {
                let steps = position.checked_sub(self.first as usize)?;
                steps
                    .is_multiple_of(stride)
                    .then(|| steps / stride.max(1))?
            }
            (&[index], _) => index,
            _ if positions.len() != self.shape.len() => return None,
            _ => (positions.iter().zip(&self.shape)).try_fold(0, |index, (&at, &length)| {
                (at < length).then(|| index * length + at)
            })?,
        };
        (index < self.count()).then_some(index)
    }
}

/// The expressions in `64x64`, `rows x n`, `(2, n)` or `[4][n + 1]`.
pub fn split_list(text: &str) -> Vec<String> {
    let text = text.trim();
    let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    let text = (inside('[', ']').map(|it| it.replace("][", ",")))
        .or_else(|| Some(inside('(', ')').filter(|it| !it.contains(')'))?.to_owned()))
        .unwrap_or_else(|| text.to_owned());
    let mut parts = Vec::new();
    for part in text.replace(" x ", ",").split([',', '×']).map(str::trim) {
        let is_number = |it: &str| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit());
        match part.split(['x', 'X']).all(is_number) && !part.starts_with('0') {
            true => parts.extend(part.split(['x', 'X']).map(str::to_owned)),
            false if part.is_empty() => {}
            false => parts.push(part.to_owned()),
        }
    }
    parts
}
