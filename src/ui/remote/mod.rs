use super::feature::Feature;
use crate::session::{Options, Sessions};

pub struct RemoteFeature {}

impl RemoteFeature {
    pub fn new(_: &Options, _: &mut Sessions) -> Self {
        Self {}
    }
}

impl Feature for RemoteFeature {}
