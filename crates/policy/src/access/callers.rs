//! Limits a search to requests from the public, or from other accounts.

use ipnet::IpNet;

use super::glob::{Glob, Token};
use super::model::{Dimension, Matcher, Model, Test, Texts};
use super::principals::{Who, is_of_aws};

/// Whose requests a question is about.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Callers<'a> {
    All,
    /// Callers that neither policy names, and that give no proof of who or where they are. That includes anyone who can
    /// get a token from a public identity provider.
    Public,
    /// AWS principals that are in none of these accounts.
    Outside(&'a [String]),
}

const STRANGE_ACCOUNT: &[&str] = &["918273645546"];
const STRANGE_ARN: &[&str] =
    &["arn:aws:iam::918273645546:role/example", "arn:*:*:*:918273645546:*", "arn:*:s3:::stranger"];
/// Prefixes of the condition keys that identify a caller, each with the values that a stranger has. A policy admits
/// those values only by a wildcard. User names and tags are not here, since anybody can choose them.
const IDENTIFYING_KEYS: [(&str, &[&str]); 16] = [
    ("aws:principalaccount", STRANGE_ACCOUNT),
    ("aws:principalarn", STRANGE_ARN),
    ("aws:principalisawsservice", &["false"]),
    ("aws:principalorg", &["o-stranger", "o-stranger/*"]),
    ("aws:principalservice", &["stranger"]),
    ("aws:sourcearn", STRANGE_ARN),
    ("aws:sourceaccount", STRANGE_ACCOUNT),
    ("aws:sourceowner", STRANGE_ACCOUNT),
    ("aws:sourceorg", &["o-stranger", "o-stranger/*"]),
    ("aws:sourcevpc", &["vpc-0stranger", "vpce-0stranger"]),
    ("aws:vpceaccount", STRANGE_ACCOUNT),
    ("aws:vpceorg", &["o-stranger", "o-stranger/*"]),
    ("aws:userid", &["AIDASTRANGER", "AROASTRANGER:*"]),
    ("kms:calleraccount", STRANGE_ACCOUNT),
    ("s3:dataaccesspointaccount", STRANGE_ACCOUNT),
    ("s3:dataaccesspointarn", STRANGE_ARN),
];
const STRANGE_ADDRESSES: [&str; 2] = ["198.19.77.77/32", "2001:2::7777/128"];
/// The keys that name the account on whose behalf a service calls.
const ON_BEHALF_KEYS: [&str; 4] = ["aws:sourcearn", "aws:sourceaccount", "aws:sourceowner", "kms:calleraccount"];

/// An identity provider with which anybody can sign up.
struct Issuer {
    name: &'static str,
    /// What the `sub` claim starts with, and the character that ends the owner's name in it.
    subject: (&'static str, char),
    /// Prefixes of the other claims that identify an owner.
    identifying_claims: &'static [&'static str],
}

const ISSUERS: [Issuer; 9] = [
    Issuer {
        name: "token.actions.githubusercontent.com",
        subject: ("repo:", '/'),
        identifying_claims: &["repository", "job_workflow_ref", "workflow_ref", "actor", "enterprise"],
    },
    Issuer {
        name: "gitlab.com",
        subject: ("project_path:", '/'),
        identifying_claims: &["namespace", "project", "user_"],
    },
    Issuer { name: "app.terraform.io", subject: ("organization:", ':'), identifying_claims: &[] },
    Issuer { name: "agent.buildkite.com", subject: ("organization:", ':'), identifying_claims: &["organization"] },
    Issuer { name: "api.pulumi.com/oidc", subject: ("pulumi:", '/'), identifying_claims: &["aud"] },
    Issuer { name: "cognito-identity.amazonaws.com", subject: ("", '/'), identifying_claims: &["aud"] },
    Issuer { name: "accounts.google.com", subject: ("", '/'), identifying_claims: &["aud", "oaud", "email"] },
    Issuer { name: "graph.facebook.com", subject: ("", '/'), identifying_claims: &["app_id", "id"] },
    Issuer { name: "www.amazon.com", subject: ("", '/'), identifying_claims: &["app_id", "user_id"] },
];

fn is_public_issuer(principal: &str) -> bool {
    let host = principal.split_once(":oidc-provider/").map_or(principal, |(_, host)| host);
    !is_of_aws(principal) && ISSUERS.iter().any(|issuer| issuer.name == host)
}

fn among(listed: impl IntoIterator<Item = Who>) -> Test {
    Test::on(Dimension::Principal, Matcher::Principals(listed.into_iter().collect()), false)
}

/// The claim values that a stranger can have. A stranger can register any free name, even one that starts like the
/// owner's, so `repo:acme*` is public and `repo:acme/*` is not.
fn strange_name((start, end): (&str, char)) -> Matcher {
    let mut texts = Texts::default();
    let parts = [Glob::exactly(start).0, vec![Token::Many(Some(end))], Glob::exactly("stranger").0];
    texts.add(Glob([&parts.concat()[..], &[Token::Many(None)]].concat()));
    Matcher::Texts(texts)
}

/// The addresses that a stranger can have. As in S3, a network counts as public if it is wider than /8, or in IPv6
/// wider than /32 and not private.
fn strange_networks(model: &Model<'_>) -> Matcher {
    let is_wide = |network: &&IpNet| match network {
        IpNet::V4(network) => network.prefix_len() < 8,
        IpNet::V6(network) => network.prefix_len() < 32 && !network.network().is_unique_local(),
    };
    let listed = model.tests.iter().filter_map(|test| match &test.matcher {
        Matcher::Networks(networks) => Some(networks),
        _ => None,
    });
    let wide = listed.flatten().filter(is_wide).filter(|network| network.prefix_len() > 0);
    let middles = wide
        .filter_map(|network| Some(IpNet::from(network.subnets(network.prefix_len() + 1).ok()?.next()?.broadcast())));
    Matcher::Networks(STRANGE_ADDRESSES.iter().filter_map(|address| address.parse().ok()).chain(middles).collect())
}

/// The values that a stranger can have for `key`. `None` if the key does not identify a caller.
fn strange_values(model: &Model<'_>, key: &str) -> Option<Matcher> {
    let name = key.to_ascii_lowercase();
    let claim = ISSUERS.iter().find_map(|issuer| Some((issuer, name.strip_prefix(issuer.name)?.strip_prefix(':')?)));
    match claim {
        Some((issuer, "sub")) => Some(strange_name(issuer.subject)),
        Some((issuer, claim)) => {
            issuer.identifying_claims.iter().any(|start| claim.starts_with(start)).then(|| strange_name(("", '/')))
        }
        None if name == "aws:sourceip" => Some(strange_networks(model)),
        None => IDENTIFYING_KEYS.iter().find(|(start, _)| name.starts_with(start)).map(|(_, values)| {
            let mut texts = Texts::default();
            values.iter().for_each(|value| texts.add_by_fields(value));
            Matcher::Texts(texts)
        }),
    }
}

impl Callers<'_> {
    /// The tests that mark a request of these callers, each with whether the request must pass it or fail it.
    pub(super) fn tests(self, model: &Model<'_>) -> Vec<(Test, bool)> {
        let on = |key: &String, matcher: Matcher| Test::on(Dimension::Key(key.clone()), matcher, false);
        match self {
            Self::All => Vec::new(),
            Self::Outside(accounts) => {
                // A bucket's ARN has no account. A policy that names a bucket as the source usually means one of its
                // own.
                let own =
                    || Matcher::like(accounts.iter().map(|id| format!("*{id}*")).chain(["arn:*:s3:::*".to_owned()]));
                let keys = model.spellings.keys().filter(|key| ON_BEHALF_KEYS.contains(&key.as_str()));
                let of_services = model.spellings.keys().filter_map(|key| match key.as_str() {
                    "aws:principalisawsservice" => Some(on(key, Matcher::Flags(vec![true]))),
                    name => name.starts_with("aws:principalservicename").then(|| on(key, Matcher::Anything)),
                });
                let inside = keys.map(|key| on(key, own())).chain(of_services);
                let inside = inside.chain([among(accounts.iter().cloned().map(Who::Account))]);
                inside.map(|test| (test, false)).chain([(among([Who::AnyOfAws]), true)]).collect()
            }
            Self::Public => {
                let statements = model.sides.iter().flat_map(|side| side.allows.iter().chain(&side.denies));
                let listed = statements.flat_map(|one| one.tests()).filter_map(|at| match &model.tests[at].matcher {
                    Matcher::Principals(principals) => Some(&principals.listed),
                    _ => None,
                });
                let is_particular = |who: &&Who| match who {
                    Who::Named(name) => !is_public_issuer(name),
                    other => matches!(other, Who::Account(_)),
                };
                let named = among(listed.flatten().filter(is_particular).cloned());
                let unproved =
                    |key| Some((Test { of_all: true, if_absent: true, ..on(key, strange_values(model, key)?) }, true));
                model.spellings.keys().filter_map(unproved).chain([(named, false)]).collect()
            }
        }
    }
}
