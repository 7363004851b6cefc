//! The model that a search works on: each policy as statements, and each statement as tests on single dimensions of a
//! request. Also the plain evaluator, which decides one request.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;

use ipnet::IpNet;

use super::glob::Glob;
use super::principals::Principals;
use super::term::{Given, Layer};
use crate::Service;
use crate::grammar::Rules;

/// Numbers and times are stored multiplied by this, so that nine decimals stay exact.
pub(super) const UNIT: i128 = 1_000_000_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Dimension {
    Action,
    Resource,
    Principal,
    Key(String),
    /// A test that is not understood, with the reason. It can come out either way, but the same way in all policies.
    Free(String),
}

/// The condition keys that a request has, with their values. No key has an empty list.
pub(super) type Keys = BTreeMap<String, Vec<String>>;

/// A request, in the spelling that tests compare.
#[derive(Clone, Debug, Default)]
pub(super) struct Point {
    pub(super) action: String,
    pub(super) resource: String,
    pub(super) principal: String,
    pub(super) keys: Keys,
}

/// A list of text patterns, of which a value must match one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Texts {
    pub(super) literals: HashSet<String>,
    /// Every pattern without a variable, in the author's order.
    pub(super) patterns: Vec<Pattern>,
    pub(super) globs: Vec<Glob>,
    pub(super) open: Vec<VariablePattern>,
}

/// A pattern with a policy variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct VariablePattern {
    pub(super) identity: String,
    /// The pattern with `*` for each variable. It matches all that the pattern can, whatever the values.
    pub(super) bound: Glob,
    pub(super) shape: Glob,
    /// False if a variable leaves open where an ARN's fields end. `shape` may then be wider than the pattern.
    pub(super) is_exact: bool,
}

impl VariablePattern {
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.identity == other.identity || (self.is_exact && self.shape.covers(&other.shape))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Pattern {
    Literal(String),
    /// An index in [`Texts::globs`].
    Glob(usize),
}

/// Says whether one value is among those that a policy lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Matcher {
    Texts(Texts),
    Flags(Vec<bool>),
    /// Ranges that include both their ends.
    Numbers(Vec<(i128, i128)>),
    Times(Vec<(i128, i128)>),
    Networks(Vec<IpNet>),
    Principals(Principals),
    Anything,
}

/// A test of one dimension's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Test {
    pub(super) dimension: Dimension,
    pub(super) matcher: Matcher,
    /// Every value must pass, as with `ForAllValues`. Otherwise one is enough.
    pub(super) of_all: bool,
    /// Each value passes if it does not match.
    pub(super) inverted: bool,
    /// The result for all the values together is reversed.
    pub(super) negated: bool,
    /// The result if the request lacks the key.
    pub(super) if_absent: bool,
    /// The test fails if the key has several values, even when it is negated.
    pub(super) needs_one: bool,
}

/// A statement as indexes in [`Model::tests`], all of which must pass. Equal tests have one index in all policies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Statement {
    pub(super) action: usize,
    /// The tests other than that of the action, in ascending order.
    pub(super) rest: Vec<usize>,
}

#[derive(Default)]
pub(super) struct CompiledPolicy {
    pub(super) allows: Vec<Statement>,
    pub(super) denies: Vec<Statement>,
    /// For each of those statements, in the document's order: its position, and whether it allows.
    pub(super) positions: Vec<(usize, bool)>,
    /// The statements that cannot be read at all: their text, and why.
    pub(super) flaws: Vec<(String, String)>,
}

pub(super) struct Model<'a> {
    pub(super) compiler: Compiler<'a>,
    pub(super) tests: Vec<Test>,
    /// The compiled policies, one for each layer.
    pub(super) sides: Vec<CompiledPolicy>,
    /// Statements that describe the requests which the service never makes. The search avoids them.
    pub(super) impossible: Vec<Statement>,
    /// The test that every action passes.
    pub(super) any_action: usize,
    /// The keys that can have several values.
    pub(super) sets: HashSet<String>,
    /// Each condition key and variable, from its folded name to the spelling that was first seen.
    pub(super) spellings: BTreeMap<String, String>,
    /// The actions that a term names, as it spells them.
    pub(super) asked_actions: Vec<String>,
    pub(super) variables: Vec<String>,
    /// The values that were put in for the policy variables, if any were.
    pub(super) pinned: Option<Keys>,
}

pub(super) fn number(text: &str) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_plain = !whole.trim_start_matches(['-', '+']).is_empty() && fraction.len() <= 9 && whole.len() <= 24;
    format!("{whole}{fraction:0<9}").parse().ok().filter(|_| is_plain)
}

/// Parses a time. One without a zone is in UTC, and one without a day is the month's first. A bare number, even one
/// that looks like a year, counts seconds.
pub(super) fn time(text: &str) -> Option<i128> {
    let in_utc = || {
        let local = text.parse::<jiff::civil::DateTime>().or_else(|_| format!("{text}-01").parse());
        Some(local.ok()?.to_zoned(jiff::tz::TimeZone::UTC).ok()?.timestamp())
    };
    number(text).or_else(|| text.parse::<jiff::Timestamp>().ok().or_else(in_utc).map(|time| time.as_nanosecond()))
}

impl Texts {
    pub(super) fn matches(&self, value: &str) -> bool {
        self.literals.contains(value) || self.globs.iter().any(|glob| glob.matches(value))
    }
}

impl Matcher {
    /// Whether `value` is of the type that this matcher compares.
    pub(super) fn can_read(&self, value: &str) -> bool {
        match self {
            Self::Flags(_) => Self::Flags(vec![true, false]).matches(value),
            Self::Numbers(_) => number(value).is_some(),
            Self::Times(_) => time(value).is_some(),
            Self::Networks(_) => value.parse::<IpAddr>().is_ok(),
            Self::Texts(_) | Self::Principals(_) | Self::Anything => true,
        }
    }

    pub(super) fn matches(&self, value: &str) -> bool {
        let within = |ranges: &[(i128, i128)], value: Option<i128>| {
            value.is_some_and(|value| ranges.iter().any(|(least, most)| (*least..=*most).contains(&value)))
        };
        match self {
            Self::Texts(texts) => texts.matches(value),
            Self::Flags(flags) => {
                flags.iter().any(|flag| value.eq_ignore_ascii_case(if *flag { "true" } else { "false" }))
            }
            Self::Numbers(ranges) => within(ranges, number(value)),
            Self::Times(ranges) => within(ranges, time(value)),
            Self::Networks(networks) => {
                value.parse::<IpAddr>().is_ok_and(|address| networks.iter().any(|network| network.contains(&address)))
            }
            Self::Principals(listed) => listed.covers(value),
            Self::Anything => true,
        }
    }
}

impl Test {
    pub(super) fn on(dimension: Dimension, matcher: Matcher, negated: bool) -> Self {
        Self { dimension, matcher, of_all: false, inverted: false, negated, if_absent: false, needs_one: false }
    }

    pub(super) fn has_variable(&self) -> bool {
        matches!(&self.matcher, Matcher::Texts(texts) if !texts.open.is_empty())
    }

    pub(super) fn passes(&self, values: &[String]) -> bool {
        if values.is_empty() {
            return self.if_absent;
        } else if self.needs_one && values.len() > 1 {
            return false;
        }
        let one = |value: &String| self.matcher.matches(value) != self.inverted;
        self.negated != if self.of_all { values.iter().all(one) } else { values.iter().any(one) }
    }
}

impl Point {
    pub(super) fn values(&self, dimension: &Dimension) -> &[String] {
        match dimension {
            Dimension::Action => std::slice::from_ref(&self.action),
            Dimension::Resource => std::slice::from_ref(&self.resource),
            Dimension::Principal => std::slice::from_ref(&self.principal),
            Dimension::Key(name) => self.keys.get(name).map_or(&[], Vec::as_slice),
            Dimension::Free(_) => &[],
        }
    }
}

impl Statement {
    pub(super) fn tests(&self) -> impl Iterator<Item = usize> + Clone {
        [self.action].into_iter().chain(self.rest.iter().copied())
    }
}

impl Model<'_> {
    pub(super) fn service(&self) -> Service {
        self.compiler.rules.service
    }

    pub(super) fn side_of(&self, layer: &Layer<'_>) -> &CompiledPolicy {
        let at = self.compiler.layers.iter().position(|known| known.is(layer));
        &self.sides[at.expect("the model has the term's layers")]
    }

    /// The given condition keys that some policy tests.
    pub(super) fn fixed_keys(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        let given = self.compiler.given.context.iter();
        given
            .filter(|(key, values)| !values.is_empty() && self.spellings.contains_key(*key))
            .map(|(key, values)| (key.clone(), values.clone()))
    }

    /// Why some statement of the layer at index `side` cannot be read.
    pub(super) fn flaw(&self, side: usize) -> Option<&str> {
        self.sides[side].flaws.first().map(|(_, why)| why.as_str())
    }

    /// Whether any of `statements` matches. The error says which test is not understood, if the answer depends on one.
    pub(super) fn any_matches(&self, statements: &[Statement], point: &Point) -> Result<bool, String> {
        let mut doubt = None;
        for tests in statements.iter().map(|statement| statement.tests().map(|index| &self.tests[index])) {
            let why_free =
                |test: &Test| if let Dimension::Free(why) = &test.dimension { Some(why.clone()) } else { None };
            if tests.clone().all(|test| why_free(test).is_some() || test.passes(point.values(&test.dimension))) {
                let Some(why) = tests.clone().find_map(why_free) else { return Ok(true) };
                doubt = Some(why);
            }
        }
        doubt.map_or(Ok(false), Err)
    }
}

/// The `nth` plausible value of a key.
pub(super) fn example_for(key: &str, nth: usize) -> String {
    match key.to_ascii_lowercase() {
        key if key.ends_with("account") => (111_122_223_333 + nth).to_string(),
        key if key.ends_with("arn") => format!("arn:aws:iam::111122223333:role/example{}", "2".repeat(nth)),
        _ if nth == 0 => "example".to_owned(),
        _ => format!("example{}", nth + 1),
    }
}

/// What a model is compiled from.
#[derive(Clone, Copy)]
pub(super) struct Compiler<'a> {
    pub(super) rules: Rules<'a>,
    pub(super) layers: &'a [Layer<'a>],
    pub(super) given: &'a Given,
    /// The resource is given and not searched for, so patterns must also match ARNs that no service makes.
    pub(super) is_for_one_request: bool,
}
