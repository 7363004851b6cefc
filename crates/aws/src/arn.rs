//! The check for an argument that takes an ARN.

use steadyiam_policy::Arn;

/// A validator. An empty string passes, since it means "not set".
pub(crate) fn must_be_arn(text: &str) -> Option<String> {
    let valid =
        text.is_empty() || Arn::parse(text).is_some_and(|arn| !arn.partition.is_empty() && !arn.resource.is_empty());
    (!valid).then(|| format!("must be an ARN, such as arn:aws:iam::123456789012:policy/name, and {text:?} is not"))
}
