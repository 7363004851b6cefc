//! Which of IAM's refusals may pass with time. The table is drawn from users' reports, not from a recording of AWS.

use std::time::Duration;

use steadyiam_converge::settle::{Failure, Wait};

use super::{Call, Iam};

/// For something that this process has just created. Anything else gets the shorter window, as it is probably a typo.
const AFTER_OUR_CREATE: Duration = Duration::from_secs(120);

struct Passing {
    /// The starts of the operations' names.
    operations: &'static [&'static str],
    code: &'static str,
    /// Part of the message, where a permanent error has the same code.
    message: &'static str,
    awaited: &'static str,
}

const WRITES: &[&str] = &["create_", "put_", "attach_", "add_", "update_", "set_", "tag_", "untag_"];
const ANY: &[&str] = &[""];

const PASSING: &[Passing] = &[
    Passing {
        operations: &["create_role", "update_assume_role_policy"],
        code: "MalformedPolicyDocument",
        message: "Invalid principal in policy",
        awaited: "IAM to know every principal in the trust policy",
    },
    Passing { operations: WRITES, code: "NoSuchEntity", message: "", awaited: "IAM to know what the request names" },
    Passing {
        operations: &["add_role_to_instance_profile"],
        code: "InvalidParameterValue",
        message: "Invalid IAM Instance Profile name",
        awaited: "IAM to know the instance profile",
    },
    Passing { operations: ANY, code: "ConcurrentModification", message: "", awaited: "another change to it to end" },
    Passing { operations: ANY, code: "EntityTemporarilyUnmodifiable", message: "", awaited: "it to become changeable" },
];

impl Iam {
    pub(super) fn patience(&self, call: Call<'_>, failure: &Failure) -> Option<Wait> {
        let applies = |row: &&Passing| {
            row.code == failure.code
                && failure.message.contains(row.message)
                && row.operations.iter().any(|start| call.operation.starts_with(start))
        };
        let row = PASSING.iter().find(applies)?;
        let window = self.settle.window();
        let limit = if self.names_something_new(call) { window.max(AFTER_OUR_CREATE) } else { window };
        // AWS's own policies are never new, so a missing one is a typo.
        (!failure.message.contains(":iam::aws:policy/")).then_some(Wait { awaited: row.awaited, limit })
    }

    fn names_something_new(&self, call: Call<'_>) -> bool {
        let texts = call.names.iter().copied().chain([call.about.name()]);
        texts.flat_map(|text| text.split('"')).any(|word| self.is_new(word))
    }

    /// By name or ARN.
    pub(crate) fn is_new(&self, name: &str) -> bool {
        self.recent.has(name, AFTER_OUR_CREATE)
    }

    pub(super) fn note_new(&self, name: &str, arn: &str) {
        self.recent.note(name);
        self.recent.note(arn);
    }
}
