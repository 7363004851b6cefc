//! `cargo xtask verify-account`, on moto.

use std::sync::atomic::{AtomicBool, Ordering};

use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::verify::verify;
use steadyiam_testkit::{Cloud, Faults};

use crate::support::{ALL_WRITES, respelling, stale_until_repeated};

/// Runs `verify`, and interrupts it after `most` findings. Gives the texts of those that do not hold, and the number
/// that do.
fn tried(cloud: &Cloud, window: &str, most: usize) -> (Vec<String>, usize) {
    let (interrupted, mut all) = (AtomicBool::new(false), Vec::new());
    let environment =
        cloud.environment().into_iter().chain([("STEADYIAM_SETTLE_SECONDS".to_owned(), window.to_owned())]);
    let mut note = |finding| {
        all.push(finding);
        interrupted.store(all.len() >= most, Ordering::Relaxed);
    };
    verify(environment.collect(), &cloud.account, &interrupted, &mut note).unwrap();
    assert_eq!(cloud.inventory(), [""; 0]);
    let (right, wrong): (Vec<_>, Vec<_>) = all.into_iter().partition(|finding| finding.holds);
    (wrong.into_iter().map(|finding| finding.text).collect(), right.len())
}

#[test]
fn every_assumption_holds_on_our_model_and_nothing_is_left() {
    assert_eq!(tried(&Cloud::start(respelling(Respelling::Everything)), "30", usize::MAX), (Vec::new(), 7));
}

#[test]
fn lag_past_the_window_is_reported_and_an_interruption_cleans_up() {
    // The pause before a second read is longer than this window.
    let (wrong, right) = tried(&Cloud::start(stale_until_repeated(ALL_WRITES)), "0.02", 1);
    assert!(right == 0 && wrong.len() == 1 && wrong[0].contains("past the window"), "{wrong:?}");
}

#[test]
fn a_snapshot_that_lacks_something_is_reported() {
    let (wrong, _) =
        tried(&Cloud::start(Faults { left_out_of_bulk: Some("Tags"), ..Faults::default() }), "3", usize::MAX);
    assert!(
        wrong.concat().contains("differs in a user's attributes, a role's attributes, so it could hide drift"),
        "{wrong:?}"
    );
}

#[test]
fn nothing_is_written_to_another_account_than_the_one_named() {
    let cloud = Cloud::start(Faults::default());
    for (account, words) in [("", "not an account id"), ("444455556666", "is not allowed")] {
        let error = verify(cloud.environment(), account, &AtomicBool::new(false), &mut |_| ()).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(cloud.take_writes(), [""; 0]);
}
