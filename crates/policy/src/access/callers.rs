//! What it takes for a request to be public, or from another account.

use super::Callers;
use super::model::{Dimension, Matcher, Model, Test, Texts, Who};

/// The starts of the keys that tell a caller from just anybody, if a policy asks for a particular value.
const PROOFS: [&str; 16] = [
    "aws:principalaccount",
    "aws:principalarn",
    "aws:principalisawsservice",
    "aws:principalorg",
    "aws:principalservice",
    "aws:principaltag",
    "aws:sourcearn",
    "aws:sourceaccount",
    "aws:sourceowner",
    "aws:sourceorg",
    "aws:sourcevpc",
    "aws:userid",
    "aws:username",
    "kms:calleraccount",
    "s3:dataaccesspoint",
    "aws:calledvia",
];
/// Values that a policy admits only by admitting all.
const STRANGERS: [&str; 2] = ["999988887777", "arn:aws:iam::999988887777:role/example"];
const STRANGE_ADDRESSES: [&str; 2] = ["198.19.77.77/32", "2001:2::7777/128"];
/// The keys that name the account on whose behalf a service calls.
const ON_BEHALF: [&str; 4] = ["aws:sourcearn", "aws:sourceaccount", "aws:sourceowner", "kms:calleraccount"];

fn among(listed: Vec<Who>) -> Test {
    Test::on(Dimension::Principal, Matcher::Principals(listed), false)
}

fn like(patterns: impl IntoIterator<Item = String>) -> Matcher {
    let mut texts = Texts::default();
    patterns.into_iter().for_each(|pattern| texts.add_plain(pattern));
    Matcher::Texts(texts)
}

impl Callers<'_> {
    /// Tests, each with whether such a request passes it.
    pub(super) fn tests(self, model: &Model<'_>) -> Vec<(Test, bool)> {
        let on = |key: &String, matcher: Matcher| Test::on(Dimension::Key(key.clone()), matcher, false);
        match self {
            Self::All => Vec::new(),
            Self::Outside(accounts) => {
                // A bucket's ARN has no account, and a policy that names one usually means its own.
                let own = || like(accounts.iter().map(|id| format!("*{id}*")).chain(["arn:*:s3:::*".to_owned()]));
                let keys = model.spellings.keys().filter(|key| ON_BEHALF.contains(&key.as_str()));
                let inside =
                    keys.map(|key| on(key, own())).chain([among(accounts.iter().cloned().map(Who::Account).collect())]);
                inside.map(|test| (test, false)).chain([(among(vec![Who::AnyOfAws]), true)]).collect()
            }
            Self::Public => {
                let listed = model
                    .sides
                    .iter()
                    .flat_map(|side| side.allows.iter().chain(&side.denies))
                    .flat_map(|one| one.tests());
                let listed = listed.filter_map(|at| {
                    if let Matcher::Principals(listed) = &model.tests[at].matcher { Some(listed) } else { None }
                });
                let named =
                    listed.flatten().filter(|who| matches!(who, Who::Account(_) | Who::Named(_))).cloned().collect();
                let strange = |key: &String| match key.to_ascii_lowercase() {
                    name if name == "aws:sourceip" => Some(Matcher::Networks(
                        STRANGE_ADDRESSES.iter().filter_map(|address| address.parse().ok()).collect(),
                    )),
                    name => {
                        PROOFS.iter().any(|start| name.starts_with(start)).then(|| like(STRANGERS.map(str::to_owned)))
                    }
                };
                let unproved = |key| Some((Test { of_all: true, if_absent: true, ..on(key, strange(key)?) }, true));
                model.spellings.keys().filter_map(unproved).chain([(among(named), false)]).collect()
            }
        }
    }
}
