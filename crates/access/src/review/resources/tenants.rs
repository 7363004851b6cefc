//! Outsiders who come in through a caller that is shared by all: a service, or a public identity provider.

use std::collections::BTreeSet;

use steadyiam_catalog::is_stand_in_account;
use steadyiam_policy::access::layered::{Given, Term};
use steadyiam_policy::access::{Callers, Request};

use super::Review;
use crate::document::Safeguard;
use crate::review::comparison::{NEW, OLD};
use crate::review::finding::{Finding, Kind, Severity};
use crate::rules::{ANONYMOUS, Reading};

const COGNITO: &str = "cognito-identity.amazonaws.com";
const GITHUB_SUBJECT: &str = "token.actions.githubusercontent.com:sub";
/// The most values of one condition key that are tried.
const MOST_VALUES: usize = 100;

/// The account in a value that is an account id or an ARN.
fn account_in(value: &str) -> Option<&str> {
    let field = if value.starts_with("arn:") { value.split(':').nth(4)? } else { value };
    Some(field).filter(|id| id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_digit()))
}

fn owner_in(subject: &str) -> Option<&str> {
    Some(subject.strip_prefix("repo:")?.split_once('/')?.0)
}

impl Review<'_, '_> {
    fn values(&self, at: usize, key: &str) -> BTreeSet<String> {
        self.grants[at].iter().flat_map(|held| held.document.values_of(key)).collect()
    }

    /// A newly allowed request in which `key` has a value that fits `pattern`.
    fn gained_with(&self, key: &str, pattern: &str, callers: Term<'_>) -> Option<Request> {
        let mut given: Given = self.given.clone();
        given.context.insert(key.to_owned(), vec![pattern.replace(['*', '?'], "x")]);
        self.ask_given(self.difference(NEW, Reading::PLAIN) & callers, &given, Callers::All).witness().cloned()
    }

    /// A finding on a role that newly admits a Cognito identity pool's guests. Anybody can get a guest's token.
    pub(super) fn guests(&self) -> Option<Finding> {
        self.grants[NEW].iter().find(|held| held.document.mentions(COGNITO))?;
        let request =
            self.gained_with(&format!("{COGNITO}:amr"), "unauthenticated", Term::Named(vec![COGNITO.to_owned()]))?;
        Some(
            Finding::new(Severity::Critical, Kind::Public, "will be open to an identity pool's guests")
                .showing(&request),
        )
    }

    pub(super) fn tenants(&self) -> Vec<Finding> {
        let (owner, mut found) = (&self.latest().owner, Vec::new());
        let shared = || !Term::OfAws & !Term::Named(vec![ANONYMOUS.to_owned()]);
        let mut add = |whom: String, request: Option<Request>| {
            let finding = Finding::new(
                Severity::High,
                Kind::CrossAccount,
                self.admitting(&self.unless_sensitive(whom, "another account")),
            );
            found.extend(request.map(|request| finding.showing(&request)));
        };
        for key in Safeguard::Source.keys().iter().filter(|_| !is_stand_in_account(owner)) {
            for value in self.values(NEW, key).iter().take(MOST_VALUES) {
                if let Some(id) =
                    account_in(value).filter(|id| id != owner && !is_stand_in_account(id) && !self.is_trusted(id))
                {
                    add(
                        format!("a service that acts for another account, {id}"),
                        self.gained_with(key, value, shared()),
                    );
                }
            }
        }
        // The team's own GitHub owners are not known, so they are taken to be those that the role trusted before.
        let had = self.values(OLD, GITHUB_SUBJECT);
        let known = BTreeSet::from_iter(had.iter().filter_map(|subject| owner_in(subject)).map(str::to_lowercase));
        for subject in self.values(NEW, GITHUB_SUBJECT).iter().filter(|_| !known.is_empty()).take(MOST_VALUES) {
            if let Some(other) = owner_in(subject).filter(|other| !known.contains(&other.to_lowercase())) {
                add(format!("another owner on GitHub, {other:?}"), self.gained_with(GITHUB_SUBJECT, subject, shared()));
            }
        }
        found
    }
}
