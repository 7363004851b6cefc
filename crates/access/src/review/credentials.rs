//! Findings on new ways to act as a principal: access keys, passwords, and whatever gets a role's credentials.

use super::comparison::{Comparison, NEW, OLD};
use super::finding::{Finding, Kind, Severity};
use crate::powers::Powers;
use crate::rules::Assume;

const IMPORTED: &str = "the plan imports it or one of its groups without showing all their policies; add the account's authorisation details with --with";

pub(super) fn review(comparison: &Comparison<'_>) -> Vec<Finding> {
    let [old, new] = comparison.estates;
    let mut all = Vec::new();
    for ((of, id), credential) in &new.credentials {
        let had = old.credentials.contains_key(&(new.renamed.get(of).unwrap_or(of).clone(), id.clone()));
        let (Some(user), Some(acting)) =
            (new.principals.get(of), new.principals.get(credential.key.as_ref().unwrap_or(of)))
        else {
            continue;
        };
        // A new principal's access has its own finding.
        if had || comparison.principal(of)[OLD].is_none() {
            continue;
        }
        let is_administrator = |assume| Powers::of(acting, &comparison.levels(NEW, acting), assume).as_administrator();
        let is_imported = [of].into_iter().chain(&user.groups).any(|id| new.imported.contains(id));
        let what =
            credential.bearer.map_or("get new credentials".to_owned(), |bearer| format!("lend its access to {bearer}"));
        let finding = if let Some(requests) = is_administrator(Assume::Neutral) {
            let finding =
                Finding::new(Severity::High, Kind::Credentials, format!("will {what}, with administrator access"));
            Finding { origins: Vec::new(), ..finding.citing_allow(&acting.identity, &requests[0]) }
        } else if comparison.escalation.has_path(&acting.arn) {
            Finding::new(Severity::High, Kind::Credentials, format!("will {what}, with a path to administrator access"))
        } else if is_administrator(Assume::Widest).is_some() || is_imported {
            let unread = acting.identity.iter().find_map(|held| held.document.read().err());
            let why = unread.unwrap_or(if is_imported {
                IMPORTED
            } else {
                "no source describes it; add its stack with --with"
            });
            Finding::new(
                Severity::Unknown,
                Kind::Unknown,
                format!("will {what}, and may have administrator access: {why}"),
            )
        } else if credential.bearer.is_some() {
            Finding::new(Severity::Medium, Kind::Gain, format!("will {what}"))
        } else {
            continue;
        };
        let (subjects, principals) = (vec![user.label.clone()], vec![user.arn.clone()]);
        all.push(
            Finding { subjects, principals, origins: vec![credential.origin.clone()], ..finding }
                .hidden_if(acting.policies()),
        );
    }
    all
}
