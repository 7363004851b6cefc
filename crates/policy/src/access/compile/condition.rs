//! Compiles a statement's conditions into tests, by each operator's rules for absent keys and for several values.

use std::net::IpAddr;

use ipnet::IpNet;

use super::patterns::Syntax;
use super::{Builder, scalars};
use crate::access::model::{Dimension, Matcher, Test, number, time};
use crate::grammar::{Kind, Slot};
use crate::json::Node;
use crate::{operator, quoted};

/// Keys that have several values, whatever operator tests them.
const MULTIVALUED_KEYS: [&str; 5] =
    ["aws:tagkeys", "aws:principalorgpaths", "aws:resourceorgpaths", "aws:calledvia", "aws:principalservicenameslist"];

/// Prefixes of the keys that have one value, whatever operator tests them.
const SINGLE_VALUED_KEYS: [&str; 17] = [
    "aws:principalaccount",
    "aws:principalarn",
    "aws:principalorgid",
    "aws:principaltag/",
    "aws:requestedregion",
    "aws:requesttag/",
    "aws:resourceaccount",
    "aws:resourceorgid",
    "aws:resourcetag/",
    "aws:sourceaccount",
    "aws:sourcearn",
    "aws:sourceip",
    "aws:sourcevpc",
    "aws:user",
    "iam:awsservicename",
    "iam:passedtoservice",
    "kms:viaservice",
];

/// Whether a request is known to be able to have several values for `key`.
pub(in crate::access) fn is_known_set(key: &str) -> bool {
    MULTIVALUED_KEYS.contains(&key)
}

fn ranges(base: &str, bounds: Vec<i128>) -> Vec<(i128, i128)> {
    let range = |bound: i128| match base.trim_start_matches("Numeric").trim_start_matches("Date") {
        "LessThan" => (i128::MIN, bound - 1),
        "LessThanEquals" => (i128::MIN, bound),
        "GreaterThan" => (bound + 1, i128::MAX),
        "GreaterThanEquals" => (bound, i128::MAX),
        _ => (bound, bound),
    };
    bounds.into_iter().map(range).collect()
}

impl Builder<'_, '_> {
    /// The indexes of the tests in a `Condition` block. `None` if the block has the wrong shape.
    pub(super) fn conditions(&mut self, block: &Node) -> Option<Vec<usize>> {
        let (rules, mut tests) = (self.model.compiler.rules, Vec::new());
        for operator in rules.entries(Slot::Condition, block)?.iter().filter(|entry| !entry.void) {
            for key in rules.entries(operator.slot, &operator.member.node)?.iter().filter(|entry| !entry.void) {
                let Slot::Values(kind) = key.slot else { return None };
                self.model.spellings.entry(key.key.clone()).or_insert_with(|| key.member.name().to_owned());
                tests.push(self.condition(&operator.key, &key.key, &scalars(&key.member.node)?, kind));
            }
        }
        Some(tests)
    }

    fn condition(&mut self, name: &str, key: &str, values: &[&str], kind: Kind) -> usize {
        let identity = self.identity(&format!("condition {name} {key:?}"), values);
        if let Some(index) = self.known.get(&identity) {
            return *index;
        }
        let Some(base) = operator::base(name) else {
            return self.free(format!("the operator {} is not known", quoted(name)), &identity);
        };
        let Some(matcher) = self.matcher(base, values, kind) else {
            return self.free(format!("a value of {} under {name} cannot be read", quoted(key)), &identity);
        };
        let (for_all, for_any) = (name.starts_with("ForAllValues:"), name.starts_with("ForAnyValue:"));
        let is_single = key.contains(":resourcetag/") || SINGLE_VALUED_KEYS.iter().any(|start| key.starts_with(start));
        if ((for_all || for_any) && !is_single) || is_known_set(key) {
            self.model.sets.insert(key.to_owned());
        }
        let (not, if_exists, minio) =
            (base.contains("Not"), name.ends_with("IfExists"), self.model.compiler.is_minio());
        let mut test = Test::on(Dimension::Key(key.to_owned()), matcher, not);
        if let ("Null", Matcher::Flags(flags)) = (base, &test.matcher) {
            (test.if_absent, test.negated) = (flags.contains(&true), !flags.contains(&false));
            test.matcher = Matcher::Anything;
            if !minio && (for_all || for_any) {
                test.if_absent = for_all;
            }
        } else if minio || !(for_all || for_any) {
            // With a negated operator, MinIO negates the test of the whole set, and AWS the test of each member.
            (test.of_all, test.if_absent) = (for_all, if_exists || (not != for_all));
            test.needs_one = !minio;
        } else {
            (test.of_all, test.inverted, test.negated, test.if_absent) = (for_all, not, false, for_all);
        }
        // On MinIO a test of a number or a time fails on an absent key, even when it is negated.
        if minio && matches!(test.matcher, Matcher::Numbers(_) | Matcher::Times(_)) {
            test.if_absent = if_exists;
        }
        self.test(identity, |_| test)
    }

    fn matcher(&mut self, base: &str, values: &[&str], kind: Kind) -> Option<Matcher> {
        let rules = self.model.compiler.rules;
        let as_stored = || values.iter().map(move |value| rules.value(kind, value));
        let network = |text: String| {
            // MinIO appends /32 to any bare address.
            let host = |address: IpAddr| {
                IpNet::new(address, if address.is_ipv4() || rules.service.is_minio() { 32 } else { 128 }).ok()
            };
            text.parse().ok().or_else(|| host(text.parse().ok()?)).map(|network: IpNet| network.trunc())
        };
        Some(match base {
            "Bool"
                if self.has_variables && !rules.service.is_minio() && values.iter().any(|one| one.contains("${")) =>
            {
                Matcher::Texts(self.texts(values, Syntax::AnyCase))
            }
            "Bool" | "Null" => {
                Matcher::Flags(as_stored().map(|value| value.to_lowercase().parse().ok()).collect::<Option<_>>()?)
            }
            "IpAddress" | "NotIpAddress" => Matcher::Networks(as_stored().map(network).collect::<Option<_>>()?),
            _ if base.starts_with("Numeric") => {
                Matcher::Numbers(ranges(base, as_stored().map(|text| number(&text)).collect::<Option<_>>()?))
            }
            _ if base.starts_with("Date") => {
                Matcher::Times(ranges(base, as_stored().map(|text| time(&text)).collect::<Option<_>>()?))
            }
            _ if base.starts_with("Arn") => Matcher::Texts(self.texts(values, Syntax::Arn)),
            _ if base.ends_with("Like") => Matcher::Texts(self.texts(values, Syntax::Glob)),
            _ if base.ends_with("IgnoreCase") => Matcher::Texts(self.texts(values, Syntax::AnyCase)),
            _ => Matcher::Texts(self.texts(values, Syntax::Exact)),
        })
    }
}
