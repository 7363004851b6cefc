//! Which of IAM's refusals may pass with time. The table is drawn from users' reports, not from a recording of AWS.

use std::sync::atomic::Ordering;
use std::time::Duration;

use aws_runtime::retries::classifiers::THROTTLING_ERRORS;
use steadyiam_converge::settle::{Failure, Wait};

use steadyiam_policy::Arn;
use tokio::time::Instant;

use super::{Call, Iam, Subject, snapshot};

/// For something that this process has just created, however short the window.
const AFTER_OUR_CREATE: Duration = Duration::from_secs(120);
/// A large account's pages can use up the rate by themselves, and giving up then would cost thousands of calls.
const BETWEEN_PAGES: Wait = Wait { awaited: "the next page of the account", limit: Duration::from_secs(2) };

struct RetryRule {
    /// Whole names, or their starts if they end in an underscore.
    operations: &'static [&'static str],
    code: &'static str,
    /// Part of the message, where a permanent error has the same code.
    message: &'static str,
    awaited: &'static str,
    when: When,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum When {
    /// For as long as stock waits.
    Always,
    /// Stock does not wait at all, and it is probably a typo.
    Briefly,
    /// Otherwise the refusal is the answer.
    JustCreated,
    JustDeleted,
    JustWritten,
}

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
    /// For the removals from an object that was written earlier, and that IAM may not know for another `time`.
    pub(crate) fn after_write(&self, time: Duration) -> Self {
        Self { settled_at: Some(Instant::now() + time), ..self.clone() }
    }

    pub(super) fn retry_rule(&self, call: Call<'_>, failure: &Failure) -> Option<Wait> {
        if snapshot::OPERATIONS.contains(&call.operation) {
            let is_under_way = self.cache.is_snapshot_under_way.load(Ordering::Relaxed);
            return (is_under_way && THROTTLING_ERRORS.contains(&failure.code.as_str())).then_some(BETWEEN_PAGES);
        }
        let is_named =
            |name: &&str| call.operation == *name || (name.ends_with('_') && call.operation.starts_with(name));
        let applies = |row: &&RetryRule| {
            row.code == failure.code
                && failure.message.contains(row.message)
                && (row.operations.is_empty() || row.operations.iter().any(is_named))
        };
        let row = RULES.iter().find(applies)?;
        let window = self.settle.window();
        let propagation = self.settle.propagation();
        let name = call.about.name();
        let limit = match row.when {
            // AWS's own policies are never new, so a missing one is a typo.
            When::Briefly if failure.message.contains(":iam::aws:policy/") => None,
            When::Always if self.names_something_new(call) => Some(window.max(AFTER_OUR_CREATE)),
            When::Always => Some(propagation),
            When::Briefly if self.names_something_new(call) => Some(window.max(AFTER_OUR_CREATE)),
            When::Briefly => Some(window),
            When::JustCreated => self.recent.has(&call.about.to_string(), propagation).then_some(propagation),
            When::JustDeleted => self.recent.has(&deleted(name), window).then_some(propagation),
            When::JustWritten => self.settled_at.is_some_and(|at| Instant::now() < at).then_some(window),
        };
        limit.map(|limit| Wait { awaited: row.awaited, limit })
    }

    fn names_something_new(&self, call: Call<'_>) -> bool {
        let texts = call.names.iter().copied().chain([call.about.name()]);
        texts.flat_map(|text| text.split('"')).any(|word| self.is_new(word))
    }

    /// By name or ARN.
    fn is_new(&self, name: &str) -> bool {
        self.recent.has(name, AFTER_OUR_CREATE) || self.new_arns.has(name, AFTER_OUR_CREATE)
    }

    pub(super) fn note_new(&self, about: Subject<'_>, arn: &str) {
        [about.name(), arn, &about.to_string()].iter().for_each(|key| self.recent.note(key));
        if Arn::parse(arn).is_some() {
            self.new_arns.note(arn);
        }
    }

    pub(super) fn note_renamed(&self, about: Subject<'_>) {
        self.recent.note(&format!("renamed {about}"));
    }

    /// If so, "no such entity" need not mean that a grant is gone.
    pub(super) fn was_just_renamed(&self, about: Subject<'_>) -> bool {
        self.recent.has(&format!("renamed {about}"), self.settle.window())
    }

    pub(super) fn note_deleted(&self, about: Subject<'_>) {
        self.recent.forget(&about.to_string());
        self.recent.note(&deleted(about.name()));
    }
}

/// A policy is deleted by its ARN, and created by its name.
fn deleted(name: &str) -> String {
    format!("deleted {}", name.rsplit('/').next().unwrap_or_default())
}
