//! What the property tests of every module share.

use proptest::test_runner::{Config, RngSeed};

/// The same cases in every run, and no file of failures beside the source.
pub fn seeded(seed: u64, cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..Config::default()
    }
}
