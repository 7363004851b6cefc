//! Warnings that rest on the catalogue of AWS's actions: names that it lacks, and actions that cannot match their
//! resources.

use std::collections::HashMap;

use super::keys::did_you_mean;
use super::{Checker, Severity};
use crate::access::actions::{self, Action, fits};
use crate::json::{Member, Node};
use crate::{Arn, Service};

/// The prefix of MinIO's own actions. They can turn up in a policy that was wrongly guessed to be for AWS.
const MINIO_PREFIX: &str = "admin";
/// The services whose resource types the catalogue is trusted to have in full. For others it lacks many that AWS's own
/// policies use.
const FULLY_LISTED_SERVICES: [&str; 10] =
    ["dynamodb", "ecr", "iam", "kms", "lambda", "s3", "secretsmanager", "sns", "sqs", "sts"];

fn out_of_date() -> String {
    format!("If it is newer than our list of {}, ignore this.", actions::date())
}

/// The pattern with `*` for each policy variable.
fn without_variables(pattern: &str) -> String {
    let mut parts = pattern.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| text + "*" + part.split_once('}').map_or("", |(_, rest)| rest))
}

/// Whether the pattern names a resource without a wildcard. Only then can an action that takes no resource never match
/// it, since AWS checks many such actions against an ARN without a name, such as `user/`.
fn names_something(pattern: &str) -> bool {
    let Some(Arn { service, resource, .. }) = Arn::parse(pattern) else { return false };
    let name = resource.split_once(['/', ':']).filter(|_| service != "s3").map_or(resource, |(_, name)| name);
    !name.contains('*')
}

/// Whether `pattern` could be of a resource type that the action takes, and that the catalogue lacks.
fn may_be_unlisted(action: &Action, pattern: &str) -> bool {
    let is_fully_listed = FULLY_LISTED_SERVICES.contains(&action.service()) || is_ec2_describe(action);
    let mut services = action.arns.iter().filter_map(|arn| Some(Arn::parse(arn)?.service)).chain([action.service()]);
    !is_fully_listed && Arn::parse(pattern).is_some_and(|arn| services.any(|service| fits(arn.service, service)))
}

fn is_ec2_describe(action: &Action) -> bool {
    action.arns.is_empty() && action.folded.starts_with("ec2:describe")
}

impl Checker<'_> {
    fn is_on_aws(&self) -> bool {
        !self.service.is_minio() && self.has_room(Severity::Warning)
    }

    /// A hint with the nearest known name. That would give the value away, so it is left out if values are not shown.
    fn nearest(&self, word: &str, known: impl Iterator<Item = String>) -> String {
        self.shows_values.then(|| did_you_mean(word, known)).flatten().unwrap_or_else(out_of_date)
    }

    pub(super) fn action_name(&mut self, at: usize, action: &str) {
        let folded = action.to_ascii_lowercase();
        let Some((service, name)) = folded.split_once(':').filter(|_| self.is_on_aws()) else { return };
        let Some(listed) = actions::listed(service) else {
            if service != MINIO_PREFIX && !service.contains(['*', '?']) {
                let written = &action[service.len()..];
                let hint = self.nearest(action, actions::services().map(|known| format!("{known}{written}")));
                self.warn(at, format!("the service of {} is not known", self.quote(action)), hint);
            }
            return;
        };
        let is_unlisted = || listed.unlisted.iter().any(|known| fits(known, name) || fits(name, known));
        if actions::matching(&folded).is_some_and(|all| all.is_empty()) && !is_unlisted() && !listed.actions.is_empty()
        {
            let hint = self.nearest(action, listed.actions.iter().map(|known| known.name.clone()));
            self.warn(at, format!("{} matches no known action", self.quote(action)), hint);
        }
    }

    /// Warns of an unknown condition key of a known service. Other prefixes pass, since an identity provider's keys
    /// start with its own name.
    pub(super) fn key_name(&mut self, key: &Member) {
        let folded = key.name().to_ascii_lowercase();
        let Some((service, name)) = folded.split_once(':').filter(|_| self.is_on_aws()) else { return };
        let known = match actions::listed(service) {
            _ if service == "aws" => actions::global_keys().collect(),
            Some(listed) if !listed.keys.is_empty() => listed.keys.clone(),
            _ => return,
        };
        if !known.iter().any(|pattern| fits(&pattern.to_ascii_lowercase(), name)) {
            let tag = key.name().split_once('/').map_or("", |(_, tag)| tag);
            let hint = self.nearest(key.name(), known.iter().map(|one| format!("{service}:{}", one.replace('*', tag))));
            self.warn(key.at, format!("the condition key {} is not known", self.quote(key.name())), hint);
        }
    }

    pub(super) fn actions_on(&mut self, actions: &Node, resources: &Node) {
        let patterns = Vec::from_iter(resources.items().iter().filter_map(Node::string).map(without_variables));
        let is_arn = |pattern: &String| Arn::parse(pattern).is_some();
        // The other services' own policies are reported to read Resource each in its own way.
        if ![Service::Identity, Service::S3].contains(&self.service)
            || patterns.is_empty()
            || !patterns.iter().all(is_arn)
        {
            return;
        }
        let mut known = HashMap::new();
        let mut can_match = |action: &&'static Action| match &action.arns[..] {
            _ if patterns.iter().any(|pattern| may_be_unlisted(action, pattern)) => true,
            [] => !is_ec2_describe(action) && !patterns.iter().all(|one| names_something(one)),
            arns => arns.iter().any(|arn| {
                *known.entry(*arn).or_insert_with(|| patterns.iter().any(|pattern| actions::may_match(arn, pattern)))
            }),
        };
        for (at, action) in actions.items().iter().filter_map(|item| Some((item.at, item.string()?))) {
            let all = actions::matching(&action.to_ascii_lowercase()).unwrap_or_default();
            let Some(first) = all.first().filter(|_| self.is_on_aws() && !all.iter().any(&mut can_match)) else {
                continue;
            };
            let hint = match first.arns.iter().min_by_key(|arn| arn.len()) {
                _ if !self.shows_values => "Give it a resource of its own kind.".to_owned(),
                Some(arn) => {
                    format!("{} takes a resource such as {:?}.", first.name, arn.replacen("arn:*", "arn:aws", 1))
                }
                None => format!("{} takes no resource, so it needs \"*\".", first.name),
            };
            self.warn(at, format!("{} can never match this statement's resources", self.quote(action)), hint);
        }
    }
}
