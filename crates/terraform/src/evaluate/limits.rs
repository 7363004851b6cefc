//! The budget of an evaluation. It counts steps and not time, so every machine gives the same answer.
//!
//! A step is one expression, or about [`BYTES_PER_STEP`] bytes of a value that is read or built. Steps therefore bound
//! memory too.

use super::outcome::{Gap, Outcome, Stop};

pub(super) const BYTES_PER_STEP: usize = 32;
const STEPS_PER_QUESTION: usize = 1_000_000;
const STEPS_PER_PLAN: usize = 4_000_000;
const STEPS_PER_RESOURCE: usize = 5_000;
/// The deepest nesting of expressions and references within each other.
const DEEPEST_EVALUATION: usize = 1_000;
/// The deepest nesting of collections in a value.
pub(super) const DEEPEST_NESTING: usize = 100;
pub const LARGEST_VALUE: usize = 8 << 20;
/// The stack that a thread needs to reach these depths, with room to spare in a debug build.
pub const STACK_BYTES: usize = 256 << 20;

pub(super) fn past_limit<T>(what: &str) -> Outcome<T> {
    Err(Stop::Spent(Gap::new(&format!("it is past the limit of {what}"))))
}

/// Fails if a value that is about to be built would be too large.
pub(super) fn allow_size(bytes: usize) -> Outcome<()> {
    if bytes > LARGEST_VALUE { past_limit("8 MiB for a value") } else { Ok(()) }
}

pub(super) struct Budget {
    spent: usize,
    question_began: usize,
    total: usize,
    depth: usize,
}

impl Budget {
    pub(super) fn for_plan(resources: usize) -> Self {
        Self { spent: 0, question_began: 0, total: STEPS_PER_PLAN + resources * STEPS_PER_RESOURCE, depth: 0 }
    }

    pub(super) fn begin_question(&mut self) {
        self.question_began = self.spent;
    }

    pub(super) fn spent(&self) -> usize {
        self.spent
    }

    /// Whether the work since `earlier` took most of a question's steps, and so is not worth trying again.
    pub(super) fn was_drained_since(&self, earlier: usize) -> bool {
        self.spent - earlier > STEPS_PER_QUESTION / 2
    }

    pub(super) fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.spent += steps;
        if self.spent - self.question_began > STEPS_PER_QUESTION {
            past_limit("1,000,000 steps for a value")
        } else if self.spent > self.total {
            past_limit("steps for a plan")
        } else {
            Ok(())
        }
    }

    pub(super) fn spend_bytes(&mut self, bytes: usize) -> Outcome<()> {
        self.spend(bytes / BYTES_PER_STEP)
    }

    /// Enters one more level of nesting. On success, [`Self::ascend`] must follow.
    pub(super) fn descend(&mut self) -> Outcome<()> {
        self.spend(1)?;
        if self.depth == DEEPEST_EVALUATION {
            return past_limit("1,000 expressions and references within each other");
        }
        self.depth += 1;
        Ok(())
    }

    pub(super) fn ascend(&mut self) {
        self.depth -= 1;
    }
}
