use super::feature::Feature;
use crate::session::{Options, Sessions};

pub struct GridFeature {}

impl GridFeature {
    pub fn new(_: &Options, _: &mut Sessions) -> Self {
        Self {}
    }
}

impl Feature for GridFeature {}
