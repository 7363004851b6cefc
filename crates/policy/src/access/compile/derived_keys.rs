//! The condition keys that follow from a request's principal and resource, such as `aws:PrincipalAccount`.

use std::collections::BTreeSet;

use crate::access::model::{Dimension, Matcher, Model, Statement, Test, Texts};
use crate::access::principals::{ANONYMOUS, Who, account_of, is_of_aws};
use crate::arn::is_account_id;

pub(in crate::access) const PRINCIPAL_ARN: &str = "aws:principalarn";
pub(in crate::access) const PRINCIPAL_ACCOUNT: &str = "aws:principalaccount";
pub(in crate::access) const RESOURCE_ACCOUNT: &str = "aws:resourceaccount";

/// The values of the derived keys. A session has no `aws:PrincipalArn` here: that is its role's ARN, whose path is not
/// known.
pub(in crate::access) fn derived<'a>(principal: &'a str, resource: &'a str) -> [(&'static str, Option<&'a str>); 3] {
    let of_aws = Some(principal).filter(|name| is_of_aws(name));
    [
        (PRINCIPAL_ARN, of_aws.filter(|arn| !arn.contains(":assumed-role/"))),
        (PRINCIPAL_ACCOUNT, of_aws.and_then(account_of)),
        (RESOURCE_ACCOUNT, account_of(resource)),
    ]
}

fn is(who: Who, negated: bool) -> Test {
    Test::on(Dimension::Principal, Matcher::Principals([who].into_iter().collect()), negated)
}

fn equals(key: &str, value: &str, negated: bool) -> Test {
    let mut texts = Texts::default();
    texts.add_literal(value.to_owned());
    Test { if_absent: negated, ..Test::on(Dimension::Key(key.to_owned()), Matcher::Texts(texts), negated) }
}

impl Model<'_> {
    pub(in crate::access) fn names_principals(&self) -> bool {
        self.tests.iter().any(|test| test.dimension == Dimension::Principal)
    }

    /// Rules out requests whose derived keys contradict their principal. The search would otherwise take those keys as
    /// free, and find requests that cannot be made.
    pub(super) fn rule_out_contradictory_keys(&mut self) {
        let uses = |key: &str| self.spellings.contains_key(key);
        let is_derived = |key: &String| key.starts_with("aws:principal") || key.starts_with("aws:user");
        if !self.names_principals() || self.compiler.given.principal.is_some() || !self.spellings.keys().any(is_derived)
        {
            return;
        }
        let (mut names, mut patterned) = (BTreeSet::new(), BTreeSet::new());
        for test in &self.tests {
            match (&test.matcher, &test.dimension) {
                (Matcher::Principals(listed), _) => names.extend(listed.listed.iter().filter_map(|who| match who {
                    Who::Account(name) | Who::Named(name) => Some(name),
                    Who::Anyone | Who::AnyOfAws => None,
                })),
                (Matcher::Texts(texts), Dimension::Key(key)) if key == PRINCIPAL_ARN || key == PRINCIPAL_ACCOUNT => {
                    names.extend(&texts.literals);
                    let filled = texts.globs.iter().map(|glob| glob.filled('x', |_| "x".to_owned()));
                    patterned.extend(filled.filter_map(|arn| Some(account_of(&arn)?.to_owned())));
                }
                _ => {}
            }
        }
        let mut never = Vec::new();
        for name in names {
            let account = if is_account_id(name) { Some(name.as_str()) } else { derived(name, "")[1].1 };
            let arn = Some(name.as_str()).filter(|arn| arn.contains(":role/") || arn.contains(":user/"));
            let pairs = [
                account
                    .filter(|_| uses(PRINCIPAL_ACCOUNT))
                    .map(|id| (Who::Account(id.to_owned()), PRINCIPAL_ACCOUNT, id)),
                arn.filter(|_| uses(PRINCIPAL_ARN)).map(|arn| (Who::Named(arn.to_owned()), PRINCIPAL_ARN, arn)),
            ];
            for (who, key, value) in pairs.into_iter().flatten() {
                never.extend([false, true].map(|not| [is(who.clone(), not), equals(key, value, !not)]));
            }
        }
        for id in patterned.into_iter().filter(|_| uses(PRINCIPAL_ARN)) {
            let mut texts = Texts::default();
            texts.add_by_fields(&format!("arn:*:*:*:{id}:*"));
            never.push([
                is(Who::Account(id), true),
                Test::on(Dimension::Key(PRINCIPAL_ARN.to_owned()), Matcher::Texts(texts), false),
            ]);
        }
        let is_signed = |key: &&String| {
            ["aws:principalorg", "aws:principaltag", "aws:username"].iter().any(|start| key.starts_with(start))
        };
        for key in self.spellings.keys().filter(is_signed) {
            never.push([
                is(Who::Named(ANONYMOUS.to_owned()), false),
                Test::on(Dimension::Key(key.clone()), Matcher::Anything, false),
            ]);
        }
        for tests in never {
            let first = self.tests.len();
            self.tests.extend(tests);
            self.impossible.push(Statement { action: self.any_action, rest: vec![first, first + 1] });
        }
    }
}
