use super::feature::Feature;
use crate::session::{Options, Sessions};

pub struct TriageFeature {}

impl TriageFeature {
    pub fn new(_: &Options, _: &mut Sessions) -> Self {
        Self {}
    }
}

impl Feature for TriageFeature {}
