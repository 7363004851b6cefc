//! A team's own rules on who may do what, and the accounts that it trusts.

use serde_json::json;
use steadyiam_catalog::is_stand_in_account;
use steadyiam_policy::access::layered::{Naming, Term, fits};
use steadyiam_policy::{Arn, Service};

use crate::document::{DocumentPool, HeldPolicy};
use crate::rules::Reading;

#[derive(Default)]
pub struct Rulebook {
    pub trusted_accounts: Vec<String>,
    pub rules: Vec<Rule>,
}

/// Nobody may take one of the `actions` on one of the `resources`, but for the callers in `except`. All three lists
/// hold patterns.
pub struct Rule {
    pub name: String,
    pub actions: Vec<String>,
    pub resources: Vec<String>,
    pub except: Vec<String>,
}

impl Rule {
    pub(crate) fn requests(&self, is_minio: bool) -> Term<'static> {
        // MinIO checks a request about a bucket against `bucket/`.
        let buckets = self.resources.iter().filter(|arn| is_minio && !arn.contains('/')).map(|arn| format!("{arn}/"));
        Term::Actions(self.actions.clone())
            & Term::ResourceTypes(self.resources.iter().cloned().chain(buckets).collect())
    }

    /// Whether an exception fits the caller. If the caller's account is not known, it fits a pattern of any account.
    pub(crate) fn excepts(&self, caller: &str) -> bool {
        let stand_in = Arn::parse(caller).map(|arn| arn.account).filter(|account| is_stand_in_account(account));
        self.except.iter().any(|pattern| match stand_in.zip(Arn::parse(pattern).and_then(Arn::account_id)) {
            Some((own, named)) => fits(&pattern.replacen(named, own, 1), caller),
            None => fits(pattern, caller),
        })
    }

    /// A policy that allows the requests whose `aws:PrincipalArn` is excepted. It takes a policy, since the search can
    /// match a caller against a pattern only in a condition.
    pub(crate) fn exceptions(&self) -> Option<HeldPolicy> {
        let arns = Vec::from_iter(self.except.iter().filter(|pattern| pattern.starts_with("arn:")));
        let condition = json!({"ArnLike": {"aws:PrincipalArn": arns}});
        let statement = json!({"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": condition});
        let document =
            DocumentPool::default().document(&json!({"Statement": statement}).to_string(), Service::Identity);
        (!arns.is_empty()).then(|| HeldPolicy::new(document, "the exceptions", Vec::new()))
    }
}

/// The requests whose caller is not excepted. `exceptions` is from [`Rule::exceptions`].
pub(crate) fn not_excepted(exceptions: Option<&HeldPolicy>) -> Term<'_> {
    !Reading::PLAIN.grants(exceptions, Naming::Any)
}
