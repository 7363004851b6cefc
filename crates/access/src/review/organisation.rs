//! What changes in the control policies above each level of the organisation.

use steadyiam_policy::access::layered::{Given, Term};
use steadyiam_policy::access::{Answer, Callers};

use super::comparison::{Comparison, NEW, OLD, unreadable};
use super::finding::{Finding, Kind, Severity};
use crate::document::{HeldPolicy, beyond};
use crate::estate::Level;
use crate::rules::{FullAccess, Reading, always_allowed};

fn controls(levels: &[&Level]) -> Vec<HeldPolicy> {
    levels.iter().flat_map(|level| level.service_controls.iter().chain(&level.resource_controls)).cloned().collect()
}

fn is_unchanged(old: &Level, new: &Level) -> bool {
    let [had, has] = [old, new].map(|level| controls(&[level]));
    old.parent == new.parent && beyond(&had, &has).is_empty() && beyond(&has, &had).is_empty()
}

pub(super) fn review(comparison: &Comparison<'_>) -> Vec<Finding> {
    let [old, new] = comparison.estates.map(|estate| &estate.organisation);
    let mut all = Vec::new();
    for (id, level) in new.levels.iter().filter(|(id, _)| new.management.as_ref() != Some(id)) {
        let before = old.levels.get(id);
        if before.is_some_and(|before| is_unchanged(before, level)) {
            continue;
        }
        let mut found = compare(comparison, [old.above(id), new.above(id)], before.is_some());
        let left = before.filter(|before| before.parent != level.parent).and_then(|before| before.parent.as_ref());
        if left.is_some_and(|unit| {
            !unit.starts_with("r-") && old.levels.get(unit).is_none_or(|unit| unit.origin.is_none())
        }) {
            found.push(Finding::unknown(
                "its move",
                "no source describes the unit that it leaves; add that stack with --with",
            ));
        }
        all.extend(found.into_iter().map(|finding| attributed(comparison, finding, id, level)));
    }
    // A policy that is attached nowhere in view is rated as if an account had it.
    for (id, level) in new.policies.iter().filter(|(id, _)| !new.attached.contains(*id)) {
        let before = old.policies.get(id);
        if before.is_none_or(|before| !is_unchanged(before, level)) {
            let found = compare(comparison, [Vec::from_iter(before), vec![level]], before.is_some());
            all.extend(found.into_iter().map(|finding| attributed(comparison, finding, id, level)));
        }
    }
    all
}

fn attributed(comparison: &Comparison<'_>, finding: Finding, id: &str, level: &Level) -> Finding {
    let finding = Finding { subjects: vec![level.label.clone()], resources: vec![id.to_owned()], ..finding };
    finding.changed_at(comparison.moment, level.origin.clone())
}

fn compare(comparison: &Comparison<'_>, levels: [Vec<&Level>; 2], existed: bool) -> Vec<Finding> {
    let [old, new] = [OLD, NEW].map(|at| controls(&levels[at]));
    let (came, went) = (beyond(&new, &old), beyond(&old, &new));
    let changed = [&came[..], &went].concat();
    let unknown = unreadable(&old, &new, true).concat();
    if !unknown.is_empty() {
        return unknown;
    }
    let ask = |term: Term<'_>| comparison.ask(&(term & !always_allowed()), &Given::default(), Callers::All, &changed);
    let of_callers = |at: usize, full_access: FullAccess| {
        let denied = Reading::PLAIN.denies(levels[at].iter().flat_map(|level| &level.service_controls));
        denied | !Reading::PLAIN.within_levels(&levels[at], full_access)
    };
    let of_resources = |at: usize| Reading::PLAIN.denies(levels[at].iter().flat_map(|level| &level.resource_controls));
    let of_callers_strictly = |at: usize| of_callers(at, FullAccess::ReplacedByAllows);
    let difference = |to: usize| {
        (of_callers_strictly(to) & !of_callers_strictly(1 - to)) | (of_resources(to) & !of_resources(1 - to))
    };
    let mut found = Vec::new();
    match if existed { ask(difference(OLD)) } else { Answer::No } {
        Answer::No => {}
        Answer::Unknown(why) => found.push(Finding::unknown("a change to a control policy", &why)),
        Answer::Yes(request) => {
            let finding = Finding::new(Severity::High, Kind::Guardrail, "will be under weaker control policies");
            let finding =
                finding.citing_deny(went.iter().copied(), &request).citing_allow(came.iter().copied(), &request);
            found.push(Finding { unbarred: Some(*request), ..finding });
        }
    }
    let is_locked = |at: usize| ask(!of_callers(at, FullAccess::Attached)) == Answer::No;
    let lost = match is_locked(NEW) && !is_locked(OLD) {
        true => {
            Some(Finding::new(Severity::High, Kind::Lockout, "will be locked out: the control policies allow nothing"))
        }
        false => existed.then(|| Finding::new(Severity::Low, Kind::Loss, "will be under stricter control policies")),
    };
    if let Some((finding, Answer::Yes(request))) = lost.map(|finding| (finding, ask(difference(NEW)))) {
        found.push(finding.citing_deny(came.iter().copied(), &request).showing(&request));
    }
    let with_causes = |finding: Finding| finding.caused_by(changed.iter().copied()).hidden_if(old.iter().chain(&new));
    found.into_iter().map(with_causes).collect()
}
