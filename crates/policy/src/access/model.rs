//! Two policies as statements of tests, each on one dimension of a request, and the plain evaluator.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;

use ipnet::IpNet;

use super::glob::Glob;
use crate::grammar::Rules;
use crate::{Policy, Service};

/// Numbers and times are whole multiples of this, so that no digit is lost.
pub(super) const UNIT: i128 = 1_000_000_000;
pub(super) const ANONYMOUS: &str = "anonymous";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Dimension {
    Action,
    Resource,
    Principal,
    Key(String),
    /// A test that is not understood, with why. It can come out either way, but the same way in both policies.
    Free(String),
}

/// The keys that a request has. None has an empty list.
pub(super) type Keys = BTreeMap<String, Vec<String>>;

/// A request, in the spelling that tests compare.
#[derive(Clone, Debug, Default)]
pub(super) struct Point {
    pub(super) action: String,
    pub(super) resource: String,
    pub(super) principal: String,
    pub(super) keys: Keys,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Texts {
    pub(super) literals: HashSet<String>,
    /// Every pattern without a variable, in the author's order. A literal is kept as text only.
    pub(super) patterns: Vec<Pattern>,
    pub(super) globs: Vec<Glob>,
    pub(super) open: Vec<Open>,
}

/// A pattern with a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Open {
    pub(super) identity: String,
    /// With `*` for each variable, so the pattern cannot exceed it.
    pub(super) bound: Glob,
    pub(super) shape: Glob,
    /// False if a variable leaves open where an ARN's fields end. `shape` may then be wider than the pattern.
    pub(super) is_exact: bool,
}

impl Open {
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Who {
    Anyone,
    AnyOfAws,
    Account(String),
    Named(String),
}

/// Whether one value is among those listed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Matcher {
    Texts(Texts),
    Flags(Vec<bool>),
    /// Closed ranges.
    Numbers(Vec<(i128, i128)>),
    Times(Vec<(i128, i128)>),
    Networks(Vec<IpNet>),
    Principals(Vec<Who>),
    Anything,
}

/// A test of a dimension's values: `negated` applies to the whole, and `inverted` to each value.
#[derive(Clone, Debug)]
pub(super) struct Test {
    pub(super) dimension: Dimension,
    pub(super) matcher: Matcher,
    pub(super) of_all: bool,
    pub(super) inverted: bool,
    pub(super) negated: bool,
    pub(super) if_absent: bool,
}

/// Indexes in [`Model::tests`]. Equal tests have one index, across both policies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Statement {
    pub(super) action: usize,
    /// Ascending.
    pub(super) rest: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Side {
    pub(super) allows: Vec<Statement>,
    pub(super) denies: Vec<Statement>,
    /// The statements that cannot be read at all: their text, and why.
    pub(super) flaws: Vec<(String, String)>,
}

pub(super) struct Model<'a> {
    pub(super) compiler: Compiler<'a>,
    pub(super) tests: Vec<Test>,
    pub(super) sides: [Side; 2],
    /// Requests that the service never makes.
    pub(super) impossible: Vec<Statement>,
    /// The test that every action passes.
    pub(super) any_action: usize,
    /// The keys that can have several values.
    pub(super) sets: HashSet<String>,
    /// Each key and variable, as it was first written.
    pub(super) spellings: BTreeMap<String, String>,
    pub(super) variables: Vec<String>,
    /// The keys whose values were put in for the variables.
    pub(super) pinned: Option<Keys>,
}

pub(super) fn number(text: &str) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_plain = !whole.trim_start_matches(['-', '+']).is_empty() && fraction.len() <= 9 && whole.len() <= 24;
    format!("{whole}{fraction:0<9}").parse().ok().filter(|_| is_plain)
}

pub(super) fn time(text: &str) -> Option<i128> {
    let day = || {
        text.parse::<jiff::civil::Date>()
            .ok()
            .filter(|_| text.len() == 10)?
            .to_zoned(jiff::tz::TimeZone::UTC)
            .ok()
            .map(|day| day.timestamp())
    };
    number(text).or_else(|| text.parse::<jiff::Timestamp>().ok().or_else(day).map(|time| time.as_nanosecond()))
}

pub(super) fn account_of(arn: &str) -> Option<&str> {
    crate::Arn::parse(arn)?.account_id()
}

pub(super) fn is_of_aws(principal: &str) -> bool {
    principal.starts_with("arn:") && !principal.contains("-provider/")
}

impl Who {
    fn covers(&self, principal: &str) -> bool {
        match self {
            Self::Anyone => true,
            Self::AnyOfAws => is_of_aws(principal),
            Self::Account(account) => is_of_aws(principal) && account_of(principal) == Some(account),
            Self::Named(name) => {
                // A role stands for its sessions, whose ARNs lack its path.
                let session = principal.split_once(":assumed-role/").and_then(|(_, rest)| rest.split_once('/'));
                let is_its_session = |(role, _)| {
                    name.contains(":role/")
                        && name.rsplit('/').next() == Some(role)
                        && account_of(name) == account_of(principal)
                };
                name == principal || session.is_some_and(is_its_session)
            }
        }
    }
}

impl Texts {
    pub(super) fn matches(&self, value: &str) -> bool {
        self.literals.contains(value) || self.globs.iter().any(|glob| glob.matches(value))
    }
}

impl Matcher {
    /// Whether `value` is of the type that this compares.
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
            Self::Principals(listed) => listed.iter().any(|who| who.covers(value)),
            Self::Anything => true,
        }
    }
}

impl Test {
    pub(super) fn on(dimension: Dimension, matcher: Matcher, negated: bool) -> Self {
        Self { dimension, matcher, of_all: false, inverted: false, negated, if_absent: false }
    }

    pub(super) fn passes(&self, values: &[String]) -> bool {
        if values.is_empty() {
            return self.if_absent;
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

    /// Why one of a side's statements cannot be read.
    pub(super) fn flaw(&self, side: usize) -> Option<&str> {
        self.sides[side].flaws.first().map(|(_, why)| why.as_str())
    }

    /// Whether any of `statements` matches. The error is a test that is not understood, and on which that depends.
    fn any_matches(&self, statements: &[Statement], point: &Point) -> Result<bool, String> {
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

    /// With `given_all`, as if another policy allowed everything.
    pub(super) fn allows(&self, side: usize, point: &Point, given_all: bool) -> Result<bool, String> {
        let Side { allows, denies, .. } = &self.sides[side];
        match (if given_all { Ok(true) } else { self.any_matches(allows, point) }, self.any_matches(denies, point)) {
            (Ok(false), _) | (_, Ok(true)) => Ok(false),
            (allowed, denied) => Ok(allowed? && !denied?),
        }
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
    pub(super) policies: [&'a Policy; 2],
}
