//! Which of IAM's refusals may pass with time. The table is drawn from users' reports, not from a recording of AWS.

use std::sync::atomic::Ordering;
use std::time::Duration;

use aws_runtime::retries::classifiers::THROTTLING_ERRORS;
use steadyiam_converge::settle::{Failure, Wait};

use super::{Iam, Subject, snapshot};
use crate::call::{Call, RetryRule, When};

/// A large account's pages can use up the rate by themselves, and giving up then would cost thousands of calls.
const BETWEEN_PAGES: Wait = Wait { awaited: "the next page of the account", limit: Duration::from_secs(2) };

const WRITES: &[&str] = &["create_", "put_", "attach_", "add_", "update_", "set_", "tag_", "untag_"];
const REMOVALS: &[&str] = &["delete_", "detach_", "remove_"];
const ANY: &[&str] = &[];

const RULES: &[RetryRule] = &[
    RetryRule {
        operations: &["create_role", "update_assume_role_policy"],
        code: "MalformedPolicyDocument",
        message: "Invalid principal in policy",
        awaited: "IAM to know every principal in the trust policy",
        when: When::Always,
    },
    RetryRule {
        operations: &["add_role_to_instance_profile"],
        code: "NoSuchEntity",
        message: "",
        awaited: "IAM to know what the request names",
        when: When::Always,
    },
    RetryRule {
        operations: WRITES,
        code: "NoSuchEntity",
        message: "",
        awaited: "IAM to know what the request names",
        when: When::Briefly,
    },
    RetryRule {
        operations: &["add_role_to_instance_profile"],
        code: "InvalidParameterValue",
        message: "Invalid IAM Instance Profile name",
        awaited: "IAM to know the instance profile",
        when: When::Always,
    },
    RetryRule {
        operations: REMOVALS,
        code: "NoSuchEntity",
        message: "",
        awaited: "IAM to know what was just written",
        when: When::JustWritten,
    },
    RetryRule {
        operations: &["get_user", "get_group", "get_role", "get_policy"],
        code: "NoSuchEntity",
        message: "",
        awaited: "IAM to show what was just created",
        when: When::JustCreated,
    },
    RetryRule {
        operations: &["create_"],
        code: "EntityAlreadyExists",
        message: "",
        awaited: "IAM to forget what was just deleted",
        when: When::JustDeleted,
    },
    RetryRule {
        operations: ANY,
        code: "ConcurrentModification",
        message: "",
        awaited: "another change to it to end",
        when: When::Always,
    },
    RetryRule {
        operations: ANY,
        code: "EntityTemporarilyUnmodifiable",
        message: "",
        awaited: "it to become changeable",
        when: When::Always,
    },
];

impl Iam {
    /// A copy for removing from an object whose last write IAM may not know of for another `time`.
    pub(crate) fn after_write(&self, time: Duration) -> Self {
        self.through(self.calls.after_write(time))
    }

    pub(super) fn retry_rule(&self, call: Call<'_>, failure: &Failure) -> Option<Wait> {
        if snapshot::OPERATIONS.contains(&call.operation) {
            let is_under_way = self.snapshots.is_snapshot_under_way.load(Ordering::Relaxed);
            return (is_under_way && THROTTLING_ERRORS.contains(&failure.code.as_str())).then_some(BETWEEN_PAGES);
        }
        // AWS's own policies are never new, so a missing one is a typo.
        let is_typo = |rule: &&RetryRule| rule.when == When::Briefly && failure.message.contains(":iam::aws:policy/");
        self.calls.wait_for(RULES.iter().filter(|rule| !is_typo(rule)), call, failure)
    }

    pub(super) fn note_new(&self, about: Subject<'_>, arn: &str) {
        self.calls.note_new((&about, about.name()), arn);
    }

    pub(super) fn note_renamed(&self, about: Subject<'_>) {
        self.calls.recent.note(&format!("renamed {about}"));
    }

    /// Just after a rename, `NoSuchEntity` need not mean that a grant is gone.
    pub(super) fn was_just_renamed(&self, about: Subject<'_>) -> bool {
        self.calls.recent.has(&format!("renamed {about}"), self.settle().window())
    }

    pub(super) fn note_deleted(&self, about: Subject<'_>) {
        self.calls.note_deleted((&about, about.name()));
    }
}
