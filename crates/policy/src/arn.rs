//! Amazon Resource Names.

/// The parts of `arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE`. Any can be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arn<'a> {
    pub partition: &'a str,
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut fields = text.strip_prefix("arn:")?.splitn(5, ':');
        let mut next = || fields.next();
        Some(Self { partition: next()?, service: next()?, region: next()?, account: next()?, resource: next()? })
    }

    /// The account, if it is twelve digits. AWS's own policies have `aws` there, and buckets nothing.
    pub fn account_id(self) -> Option<&'a str> {
        Some(self.account).filter(|account| is_account_id(account))
    }
}

/// Whether `text` is twelve digits.
pub(crate) fn is_account_id(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}
