use super::feature::Feature;
use crate::session::{Options, Sessions};

pub struct EditorFeature {}

impl EditorFeature {
    pub fn new(_: &Options, _: &mut Sessions) -> Self {
        Self {}
    }
}

impl Feature for EditorFeature {}
