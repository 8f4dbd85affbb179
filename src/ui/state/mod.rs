use super::feature::Feature;
#[derive(Default)]
pub struct StateFeature {}
impl Feature for StateFeature {}
