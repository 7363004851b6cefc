//! Calls that get no answer, so that a test can kill their sender at an exact point.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// The call never takes effect.
    BeforeEffect,
    /// The call takes its whole effect first.
    AfterEffect,
}

/// Keeps matching calls unanswered. Dropping it closes their connections, and lets later calls through.
pub struct Hold(Arc<Rule>);

pub(super) struct Rule {
    patterns: Vec<String>,
    pub(super) moment: Moment,
    /// How many matching calls are still let through.
    passes: AtomicUsize,
    waiting: AtomicUsize,
    lifted: AtomicBool,
}

#[derive(Default)]
pub(super) struct Holds(Mutex<Vec<Arc<Rule>>>);

impl Hold {
    /// How many calls are being held, or have been.
    pub fn waiting(&self) -> usize {
        self.0.waiting.load(Ordering::SeqCst)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.lifted.store(true, Ordering::SeqCst);
    }
}

impl Rule {
    /// Counts a call as waiting, and blocks until the hold is dropped.
    pub(super) fn wait(&self) {
        self.waiting.fetch_add(1, Ordering::SeqCst);
        while !self.is_lifted() {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn take_pass(&self) -> bool {
        self.passes.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1)).is_ok()
    }

    fn is_lifted(&self) -> bool {
        self.lifted.load(Ordering::SeqCst)
    }
}

impl Holds {
    pub(super) fn add(&self, patterns: &[&str], passes: usize, moment: Moment) -> Hold {
        let patterns = patterns.iter().map(|pattern| (*pattern).to_owned()).collect();
        let rule = Arc::new(Rule {
            patterns,
            moment,
            passes: passes.into(),
            waiting: AtomicUsize::new(0),
            lifted: AtomicBool::new(false),
        });
        self.0.lock().expect("no panic").push(rule.clone());
        Hold(rule)
    }

    /// The rule that holds this call: the first in force with a pattern that `matches`. `None` if that rule has a pass
    /// left, which the call uses up.
    pub(super) fn find(&self, matches: impl Fn(&str) -> bool) -> Option<Arc<Rule>> {
        let rules = self.0.lock().expect("no panic");
        let rule =
            rules.iter().find(|rule| !rule.is_lifted() && rule.patterns.iter().any(|pattern| matches(pattern)))?;
        (!rule.take_pass()).then(|| rule.clone())
    }
}
