use super::feature::Feature;
use crate::session::{Options, Sessions};

pub struct AttachFeature {}

impl AttachFeature {
    pub fn new(_: &Options, _: &mut Sessions) -> Self {
        Self {}
    }
}

impl Feature for AttachFeature {}
