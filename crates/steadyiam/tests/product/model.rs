//! A few seeds of the model-based test of ownership. `cargo xtask model` runs many, and shrinks those that fail.
//!
//! Each of these seeds has found a fault. After a change to the generator, choose them again with `--binary`.

use steadyiam_testkit::model::{Outcome, Platform, Worker};

use crate::support::{STEADYIAM, mirror};

fn passes(platform: Platform, seeds: &[u64]) {
    let mut worker = Worker::start(platform, STEADYIAM.as_ref(), mirror());
    let mut discarded = 0;
    for &seed in seeds {
        let report = worker.check(seed);
        assert!(
            report.outcome.failure().is_none(),
            "{report}\nTo shrink it: cargo xtask model --{platform} {seed} --shrink"
        );
        discarded += usize::from(matches!(report.outcome, Outcome::Discarded));
    }
    assert!(discarded < seeds.len() / 2, "{discarded} seeds were discarded");
}

#[test]
fn edited_stacks_leave_what_they_declare_on_aws() {
    passes(Platform::Aws, &[1, 10, 15, 37, 41, 42]);
}

#[test]
fn edited_stacks_leave_what_they_declare_on_minio() {
    passes(Platform::Minio, &[0, 13, 15, 21, 31]);
}
