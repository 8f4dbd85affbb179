use super::feature::Feature;
use crate::session::{Options, Sessions};

pub struct ArraysFeature {}

impl ArraysFeature {
    pub fn new(_: &Options, _: &mut Sessions) -> Self {
        Self {}
    }
}

impl Feature for ArraysFeature {}
