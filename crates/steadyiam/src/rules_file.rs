//! A team's rules, trusted accounts and waivers, from a TOML file.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use regex::Regex;
use serde::Deserialize;
use serde_json::json;
use steadyiam_access::{Rule, Rulebook};
use steadyiam_policy::{Arn, Policy, Service, check};
use toml::Spanned;
use toml::value::Datetime;

use crate::input::{decode, is_account, name_of, read_at_most};
use crate::render::escape_controls;

const MOST_BYTES: u64 = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    trusted_accounts: Vec<Spanned<String>>,
    #[serde(default)]
    rule: Vec<WrittenRule>,
    #[serde(default)]
    waive: Vec<WrittenWaiver>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    name: Spanned<String>,
    actions: Spanned<Vec<Spanned<String>>>,
    resources: Spanned<Vec<Spanned<String>>>,
    #[serde(default)]
    except: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenWaiver {
    id: Spanned<String>,
    reason: Spanned<String>,
    until: Spanned<Datetime>,
}

#[derive(Clone)]
pub(crate) struct Waiver {
    id: String,
    pub(crate) reason: String,
    /// The last day on which the waiver applies, in UTC.
    pub(crate) until: Date,
    pub(crate) has_ended: bool,
}

#[derive(Default)]
pub(crate) struct RulesFile {
    pub(crate) rulebook: Rulebook,
    waivers: Vec<Waiver>,
}

/// A byte offset in the file's text, and what is wrong there.
type Flaw = (usize, String);

fn checked(text: Spanned<String>, is_valid: impl Fn(&str) -> bool, advice: &str) -> Result<String, Flaw> {
    let start = text.span().start;
    Some(text.into_inner()).filter(|text| is_valid(text)).ok_or((start, advice.to_owned()))
}

fn all_checked(all: Vec<Spanned<String>>, is_valid: fn(&str) -> bool, advice: &str) -> Result<Vec<String>, Flaw> {
    all.into_iter().map(|text| checked(text, is_valid, advice)).collect()
}

fn is_filled(text: &str) -> bool {
    !text.trim().is_empty()
}

fn is_action(text: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_*?".contains(c));
    text == "*" || text.split_once(':').is_some_and(|(service, name)| is_word(service) && is_word(name))
}

/// Whether `text` has an invisible character or ends in a space. Copying from a web page leaves these, and a resource
/// that has one would match nothing.
fn has_unseen_characters(text: &str) -> bool {
    static UNSEEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{C}\p{Z}--\x20]|\x20$").expect("a valid pattern"));
    UNSEEN.is_match(text)
}

fn is_resource(text: &str) -> bool {
    (text == "*" || Arn::parse(text).is_some()) && !text.contains("${")
}

/// Turns an account's id into a pattern for all its principals. Any other exception stays as it is.
fn widened(exception: String) -> String {
    if is_account(&exception) { format!("arn:*:*::{exception}:*") } else { exception }
}

/// What the policy checks say of a rule's actions and resources. These are only warnings, since the catalogue of
/// actions can be out of date.
fn warnings(rule: &Rule) -> Vec<String> {
    let statement = json!({"Effect": "Allow", "Action": rule.actions, "Resource": rule.resources});
    let policy = Policy::parse(&json!({"Version": "2012-10-17", "Statement": statement}).to_string());
    let found = policy.iter().flat_map(|policy| check(policy, Service::Identity, None));
    let is_of_minio = rule.actions.iter().any(|action| action.starts_with("admin:"));
    found.filter(|_| !is_of_minio).map(|finding| format!("{}. {}", finding.problem, finding.hint)).collect()
}

impl WrittenRule {
    /// Validates the rule. A rule that nothing can match could never be broken, so it is refused.
    fn checked(self) -> Result<Rule, Flaw> {
        let Self { name, actions, resources, except } = self;
        if let Some(empty) = [&actions, &resources].into_iter().find(|list| list.get_ref().is_empty()) {
            return Err((empty.span().start, "an empty list matches nothing; give \"*\" for all".to_owned()));
        }
        if let Some(odd) = resources.get_ref().iter().find(|one| has_unseen_characters(one.get_ref())) {
            return Err((
                odd.span().start,
                "this has a space at its end, or an invisible character; type it again".to_owned(),
            ));
        }
        Ok(Rule {
            name: checked(name, is_filled, "give the rule a name")?,
            actions: all_checked(actions.into_inner(), is_action, "give an action such as s3:Get*, or *")?,
            resources: all_checked(resources.into_inner(), is_resource, "give an ARN without variables, or *")?,
            except: all_checked(except, is_filled, "give a principal's ARN, a service, or a name on MinIO")?
                .into_iter()
                .map(widened)
                .collect(),
        })
    }
}

impl WrittenWaiver {
    fn checked(self, today: Date) -> Result<Waiver, Flaw> {
        let day = self.until.get_ref().date.filter(|_| self.until.get_ref().time.is_none());
        let until = day.and_then(|day| day.to_string().parse::<Date>().ok());
        let until =
            until.ok_or((self.until.span().start, "give a day such as 2027-03-01, without quotes".to_owned()))?;
        Ok(Waiver {
            id: checked(self.id, is_filled, "give the id of a finding")?,
            reason: checked(self.reason, is_filled, "give the reason for the waiver")?,
            until,
            has_ended: until < today,
        })
    }
}

impl RulesFile {
    pub(crate) fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let name = name_of(path);
        let bytes = read_at_most(path, MOST_BYTES)?;
        let bytes = bytes.with_context(|| format!("{name} is larger than 1 MiB, the limit for a rules file."))?;
        let text = decode(&bytes, &name)?;
        let file = Self::parse(&text).map_err(|(at, why)| {
            let line = 1 + text.bytes().take(at).filter(|byte| *byte == b'\n').count();
            anyhow!("cannot use {name} as a rules file: line {line}: {}.", escape_controls(why.trim_end()))
        })?;
        for (rule, warning) in
            file.rulebook.rules.iter().flat_map(|rule| warnings(rule).into_iter().map(move |one| (rule, one)))
        {
            anstream::eprintln!(
                "steadyiam: the rule {:?} may match less than you mean: {}",
                rule.name,
                escape_controls(&warning)
            );
        }
        Ok(file)
    }

    fn parse(text: &str) -> Result<Self, Flaw> {
        let flaw = |error: toml::de::Error| {
            (error.span().unwrap_or_default().start, error.message().replace("a TOML datetime", "a day without quotes"))
        };
        let File { trusted_accounts, rule, waive } = toml::from_str(text).map_err(flaw)?;
        let today = Timestamp::now().to_zoned(TimeZone::UTC).date();
        let rulebook = Rulebook {
            trusted_accounts: all_checked(trusted_accounts, is_account, "give an account's twelve digits")?,
            rules: rule.into_iter().map(WrittenRule::checked).collect::<Result<_, _>>()?,
        };
        Ok(Self { rulebook, waivers: waive.into_iter().map(|one| one.checked(today)).collect::<Result<_, _>>()? })
    }

    /// The waiver for a finding's id. If there are several, the one that lasts longest.
    pub(crate) fn waiver(&self, id: &str) -> Option<&Waiver> {
        self.waivers.iter().filter(|waiver| waiver.id == id).max_by_key(|waiver| waiver.until)
    }
}
