//! The policy of one REST API, in which `execute-api:` is spelling for that API's own ARN.

use steadyiam_plugin::stand_in::Relayed;
use steadyiam_policy::Dialect;
use steadyiam_terraform::{Diagnostic, Meaning};

use crate::PolicyText;

pub struct ApiPolicy {
    pub text: PolicyText,
    /// Such as `arn:aws:execute-api:us-east-1:111122223333:a1b2c3`.
    pub execution_arn: String,
}

impl Meaning for ApiPolicy {
    fn respell(&self, text: &str, like: &str, partition: Option<&str>) -> String {
        self.text.respell_in(Dialect::new(self.text.service(), partition).on_api(&self.execution_arn), text, like)
    }

    fn check(&self, text: &str, subject: &str, partition: Option<&str>) -> Vec<Diagnostic> {
        self.text.check(text, subject, partition)
    }
}

impl Relayed for ApiPolicy {
    fn is_blank(&self, text: &str) -> bool {
        self.text.is_blank(text)
    }

    fn for_stock(&self, text: &str) -> String {
        self.text.for_stock(text)
    }

    fn decoy(&self) -> &'static str {
        self.text.decoy()
    }
}
