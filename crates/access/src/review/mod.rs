//! What changes between two estates, by principal and by resource.
//!
//! A request's answer can change only if the caller's side does, or the resource's. Each side is searched alone, and whatever
//! is found is then put to both.

mod comparison;
mod credentials;
mod finding;
mod organisation;
mod principals;
mod resources;
mod standing;

use crate::estate::Estate;
use crate::inventory::Moment;
use comparison::Comparison;
pub use finding::{Finding, Kind, Severity};

/// `after` is the estate at `moment`: after the plan for its own changes, and before it for drift.
pub fn review(before: &Estate, after: &Estate, moment: Moment) -> Vec<Finding> {
    let comparison = Comparison::new(before, after, moment);
    let mut all = principals::review(&comparison);
    all.extend(resources::review(&comparison, &all));
    all.extend(organisation::review(&comparison));
    all.extend(credentials::review(&comparison));
    for (had, has, severity, kind, predicate) in [
        (
            before,
            after,
            Severity::Medium,
            Kind::Gain,
            "will grant something in a system of permissions that is not evaluated",
        ),
        (after, before, Severity::Low, Kind::Loss, "will no longer grant anything"),
    ] {
        for (_, origin) in has.unevaluated.iter().filter(|(grant, _)| !had.unevaluated.contains_key(*grant)) {
            let (subjects, origins) = (vec![format!("the resource {}", origin.address)], vec![origin.clone()]);
            all.push(Finding { subjects, origins, ..Finding::new(severity, kind, predicate) });
        }
    }
    finding::grouped(all)
}
