//! Amazon Resource Names.

pub(crate) struct Arn<'a> {
    pub(crate) partition: &'a str,
    pub(crate) service: &'a str,
    pub(crate) region: &'a str,
    pub(crate) account: &'a str,
    pub(crate) resource: &'a str,
}

impl<'a> Arn<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let mut fields = text.strip_prefix("arn:")?.splitn(5, ':');
        let mut next = || fields.next();
        Some(Self { partition: next()?, service: next()?, region: next()?, account: next()?, resource: next()? })
    }
}

/// A validator. An empty string passes, since it means "not set".
pub(crate) fn must_be_arn(text: &str) -> Option<String> {
    let valid =
        text.is_empty() || Arn::parse(text).is_some_and(|arn| !arn.partition.is_empty() && !arn.resource.is_empty());
    (!valid).then(|| format!("must be an ARN, such as arn:aws:iam::123456789012:policy/name, and {text:?} is not"))
}
